/* The problem's names, and what the names in the facts stand for. */
#include "client/cli/init/drafting.h"

enum { SMALL = 4 };

void draft_mean(struct draft *draft, const struct poly *value, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *name;
    if (vasprintf(&name, format, args) < 0)
        name = NULL;
    va_end(args);
    PUSH(draft->meanings, draft->meaning_count) =
        (struct meaning){arena_own(&draft->algebra.arena, mem_must(name)), value};
}

const struct poly *draft_meaning(const struct draft *draft, const char *name)
{
    for (size_t i = draft->meaning_count; i--;)
        if (str_eq(draft->meanings[i].name, name))
            return draft->meanings[i].value;
    return NULL;
}

bool json_mentions(const json_t *json, const char *name)
{
    const char *key;
    size_t i;
    json_t *item;
    json_array_foreach (json, i, item)
        if (json_mentions(item, name))
            return true;
    json_object_foreach ((json_t *)json, key, item)
        if (json_mentions(item, name))
            return true;
    return str_eq(json_string_value(json), name);
}

/* It gets another name if that one is taken. Expressions have words of their own. */
static const struct poly *add_name(struct draft *draft, const char *wanted, int value)
{
    AUTO_BUF name = {0};
    buf_puts(&name, wanted);
    while (name_matches(name.data, "^(i|in|or|and|not|min|max|abs|true|false|.*_mem_size|compute_units)$") ||
           json_object_get(draft->values, name.data))
        buf_puts(&name, "_");
    json_object_set_new(draft->values, name.data, json_integer(value));
    struct algebra *algebra = &draft->algebra;
    const struct poly *poly = poly_name(algebra, "%s", name.data);
    if (value == EXTENT) {
        json_object_set_new(draft->extents, name.data, json_true());
        algebra->given = premise_add(algebra, algebra->given, poly_plus(algebra, poly, -LEAST_EXTENT));
    }
    return poly;
}

const struct poly *draft_add_extent(struct draft *draft, const char *wanted)
{
    return add_name(draft, wanted, EXTENT);
}

const struct poly *draft_find_extent(struct draft *draft, const char *pattern, size_t skip)
{
    const char *name;
    json_t *value;
    json_object_foreach (draft->extents, name, value)
        if (name_matches(name, pattern) && !skip--)
            return poly_name(&draft->algebra, "%s", name);
    return NULL;
}

const struct poly *draft_spare_extent(struct draft *draft)
{
    for (const struct meaning *meaning = draft->meanings; meaning < draft->meanings + draft->meaning_count;
         meaning++) {
        size_t symbol = poly_as_symbol(meaning->value);
        const char *word = poly_lone_symbol(&draft->algebra, meaning->value).name;
        bool is_spare = word && json_object_get(draft->extents, word) &&
                        !name_matches(meaning->name, PITCH_NAMES) &&
                        !json_mentions(json_object_get(draft->launch, "turns"), meaning->name);
        for (size_t dim = 0; dim < draft->dims && is_spare; dim++)
            is_spare = !poly_depends(&draft->algebra, draft->along[dim].groups, symbol);
        if (is_spare)
            return meaning->value;
    }
    return NULL;
}

const struct poly *draft_side(struct draft *draft, size_t side)
{
    static const char *const names[] = {"width", "height", "depth"};
    const struct poly *extent = draft_find_extent(draft, side_patterns[side], 0);
    return extent ? extent : draft_add_extent(draft, names[side]);
}

/* Whether a polynomial of the facts, or any in a list of them, grows with that name. */
static bool grows_with(const json_t *json, const char *name)
{
    const json_t *head = json_array_get(json, 0);
    if (json_is_string(head)) /* an operator */
        return !str_eq(json_string_value(head), "exp2") && grows_with(json_array_get(json, 1), name);
    if (json_integer_value(head) < 0)
        return false;
    for (size_t i = 0; i < json_array_size(json); i++)
        if (grows_with(json_array_get(json, i), name))
            return true;
    return str_eq(json_string_value(json), name);
}

/* `name` is the one in the facts, and `word` the one that it goes by. */
static int guess_value(const struct draft *draft, const char *name, const char *word)
{
    if (name_matches(word, SMALL_NAMES))
        return SMALL;
    if (name_matches(word, ZERO_NAMES))
        return 0;
    bool is_limit = grows_with(json_object_get(draft->launch, "turns"), name);
    size_t dim;
    json_t *signs;
    json_array_foreach (json_object_get(draft->launch, "dims"), dim, signs)
        is_limit |= grows_with(json_object_get(signs, "groups"), name) ||
                    grows_with(json_object_get(signs, "rows"), name);
    return is_limit || name_matches(word, EXTENT_NAMES) || str_eq(word, "K") ? EXTENT : 1;
}

/* How many lanes of an integer type the facts have names for. */
static size_t named_lanes(const json_t *type)
{
    enum scalar scalar;
    size_t lanes = type_lanes_named(json_string_value(type), &scalar);
    return lanes && lanes <= 4 && !scalar_is_float(scalar) ? lanes : 0;
}

static void name_scalar(struct draft *draft, const json_t *type, const char *name, const char *word)
{
    if (name_matches(json_string_value(type), "char|short"))
        draft_mean(draft, poly_number(&draft->algebra, 1), "%s", name);
    else
        draft_mean(draft, add_name(draft, word, guess_value(draft, name, word)), "%s", name);
}

void draft_name_scalars(struct draft *draft)
{
    size_t i, f;
    json_t *arg, *field;
    json_array_foreach (draft->subject->args, i, arg) {
        const char *name = json_get_text(arg, "name");
        const json_t *type = json_object_get(arg, "element");
        if (!*name || !str_eq(json_get_text(arg, "space"), "private"))
            continue;
        size_t lanes = named_lanes(type);
        if (lanes == 1)
            name_scalar(draft, type, name, name);
        for (size_t lane = 0; lanes > 1 && lane < lanes; lane++) {
            AUTO(free) char *whole = str_format("%s.%c", name, "xyzw"[lane]),
                            *word = str_format("%s_%c", name, "xyzw"[lane]);
            name_scalar(draft, type, whole, word);
        }
        json_array_foreach (type, f, field) {
            const char *word = json_get_text(field, "name");
            if (!word || named_lanes(json_object_get(field, "type")) != 1 || json_get_int(field, "count") > 1)
                continue;
            AUTO(free) char *whole = str_format("%s.%s", name, word);
            name_scalar(draft, json_object_get(field, "type"), whole, word);
        }
    }
}

static json_t *value_of(struct draft *draft, const json_t *type, const char *name)
{
    const struct poly *value = draft_meaning(draft, name);
    const char *word = poly_lone_symbol(&draft->algebra, value).name;
    if (word && !json_object_get(draft->extents, word) && !json_object_get(draft->used, word))
        return json_incref(json_object_get(draft->values, word));
    if (value)
        return draft_expression(draft, value);
    if (json_is_array(type)) {
        json_t *fields = json_object(), *field;
        size_t i;
        json_array_foreach (type, i, field) {
            AUTO(free) char *whole = str_format("%s.%s", name, json_get_text(field, "name"));
            json_object_set_new(fields, json_get_text(field, "name"),
                                value_of(draft, json_object_get(field, "type"), whole));
        }
        return fields;
    }
    size_t lanes = named_lanes(type);
    if (lanes < 2)
        return json_is_string(type) && name_matches(json_string_value(type), INTEGER_TYPES) ? json_integer(1)
                                                                                            : json_real(0.5);
    json_t *values = json_array();
    for (size_t lane = 0; lane < lanes; lane++) {
        AUTO(free) char *whole = str_format("%s.%c", name, "xyzw"[lane]);
        AUTO_JSON *scalar = json_string("int");
        json_array_append_new(values, value_of(draft, scalar, whole));
    }
    return values;
}

json_t *draft_value(struct draft *draft, const json_t *arg)
{
    return value_of(draft, json_object_get(arg, "element"), json_get_text(arg, "name"));
}
