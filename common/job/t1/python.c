/* The Python in T1 files that goes beyond hone's expressions, which have no lists to speak of. It is
 * translated as text: a list is an array of expressions' texts, and a comprehension's variable is replaced by
 * each of its items in turn.
 *
 *     all(n % x == 0 for x in [A, B])   becomes   (not not ((n % (A) == 0) and (n % (B) == 0))) */
#include "common/job/t1/parts.h"

#include <ctype.h>
#include <limits.h>

#define SPACE " \t\r\n"
#define OPENING "([{"
#define CLOSING ")]}"

/* Work is counted in characters read and written, and comes to about a second for a whole file. */
enum { MAX_NESTING = 48, MAX_ITEMS = 65536, MAX_WORK = 48 << 20, STEP_WORK = 64 };

struct binding {
    const char *name, *text;
    const struct binding *outer;
};

/* Passed by value, so that bindings and depth end with the call that added them. */
struct python {
    struct translation *t1;
    struct error *err;
    const struct binding *bindings;
    unsigned depth;
};

static bool spend(struct python py, size_t characters)
{
    py.t1->work += STEP_WORK + characters;
    return py.t1->work <= MAX_WORK ||
           FAIL(py.err, ERR_BAD_JOB, "the file's lists take too long to work out; write the values out");
}

static bool descend(struct python *py, const char *text)
{
    return (++py->depth <= MAX_NESTING ||
            FAIL(py->err, ERR_BAD_JOB, "lists are nested too deep; write the values out")) &&
           spend(*py, strlen(text));
}

static const char *bound_text(struct python py, const char *name)
{
    for (const struct binding *binding = py.bindings; binding; binding = binding->outer)
        if (str_eq(binding->name, name))
            return binding->text;
    return NULL;
}

/* Text */

/* Of a name, a number, a string or else one character. */
static size_t token_length(const char *text)
{
    if (*text == '\'' || *text == '"') {
        const char *end = strchr(text + 1, *text);
        return end ? (size_t)(end + 1 - text) : strlen(text);
    }
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return MAX(length, 1);
}

/* The first of these tokens outside brackets, or NULL. */
static const char *find_outer(const char *text, const char *token)
{
    int depth = 0;
    for (const char *at = text; *at; at += token_length(at)) {
        if (depth == 0 && str_starts(at, token) && token_length(at) == strlen(token))
            return at;
        depth += (strchr(OPENING, *at) != NULL) - (strchr(CLOSING, *at) != NULL);
    }
    return NULL;
}

/* Just after the bracket that closes the one at `text`; NULL if there is no such pair. */
static const char *after_brackets(const char *text)
{
    const char *kind = *text ? strchr(OPENING, *text) : NULL;
    const char *close = kind ? find_outer(text + 1, (char[]){CLOSING[kind - OPENING], '\0'}) : NULL;
    return close ? close + 1 : NULL;
}

static const char *skip_space(const char *text)
{
    return text + strspn(text, SPACE);
}

/* A copy without the space around it. The caller frees. */
static char *slice(const char *start, const char *end)
{
    while (start < end && strchr(SPACE, *start))
        start++;
    while (end > start && strchr(SPACE, end[-1]))
        end--;
    return mem_dup(start, end - start);
}

/* Returns what precedes the first outer `token` and leaves `*text` after it; without one, all and NULL. The
 * caller frees. */
static char *cut(const char **text, const char *token)
{
    const char *start = *text, *found = find_outer(start, token);
    *text = found ? found + strlen(token) : NULL;
    return slice(start, found ? found : start + strlen(start));
}

/* What lies within the brackets, if they enclose the whole text; or else NULL. The caller frees. */
static char *inside(const char *text)
{
    const char *end = after_brackets(text);
    return end && !*end ? slice(text + 1, end - 1) : NULL;
}

static const char *item_at(const json_t *items, size_t index)
{
    return json_string_value(json_array_get(items, index));
}

static void join(const json_t *items, const char *between, struct buf *out)
{
    for (size_t i = 0; i < json_array_size(items); i++)
        buf_printf(out, "%s(%s)", i ? between : "", item_at(items, i));
}

/* The caller frees. */
static char *literal_of(const json_t *json)
{
    struct value value;
    if (value_from_json(json, &value) && value.kind != VALUE_TEXT)
        return str_dup(value_show(value).text);
    return json_compact(json);
}

/* Values */

static bool translate(struct python py, const char *text, struct buf *out);
static bool add_list(struct python py, const char *text, json_t *items);

/* Of a text that is translated already. NULL if it fails. */
static json_t *value_of(struct python py, const char *text)
{
    AUTO_ARENA arena = {0};
    struct value value;
    const struct expr *expr = spend(py, strlen(text)) ? expr_parse(&arena, text, NULL, 0, py.err) : NULL;
    return expr && expr_eval(expr, NULL, &value, py.err) ? value_to_json(value) : NULL;
}

static json_t *evaluate(struct python py, const char *text)
{
    AUTO_BUF translated = {0};
    return translate(py, text, &translated) ? value_of(py, buf_text(&translated)) : NULL;
}

/* Lists */

static bool add_item(struct python py, const char *text, json_t *items)
{
    if (json_array_size(items) == MAX_ITEMS)
        return FAIL(py.err, ERR_BAD_JOB, "a list has over %d items; no parameter has more than %d values",
                    MAX_ITEMS, JOB_MAX_VALUES);
    json_array_append_new(items, json_from_text(text));
    return spend(py, strlen(text));
}

static bool add_expression(struct python py, const char *text, json_t *items)
{
    AUTO_BUF translated = {0};
    return translate(py, text, &translated) && add_item(py, buf_text(&translated), items);
}

static bool add_each(struct python py, const char *text, json_t *items)
{
    while (text) {
        AUTO(free) char *item = cut(&text, ",");
        if ((*item || text) && !add_expression(py, item, items))
            return false;
    }
    return true;
}

static bool add_literals(struct python py, const json_t *values, json_t *items)
{
    for (size_t i = 0; i < json_array_size(values); i++) {
        AUTO(free) char *literal = literal_of(json_array_get(values, i));
        if (!add_item(py, literal, items))
            return false;
    }
    return true;
}

static json_t *values_of(struct python py, const json_t *items)
{
    AUTO_JSON *values = JSON("[]");
    for (size_t i = 0; i < json_array_size(items); i++)
        if (json_array_append_new(values, value_of(py, item_at(items, i))) < 0)
            return NULL;
    return TAKE(values);
}

static bool add_range(struct python py, const char *text, json_t *items)
{
    AUTO_JSON *operands = JSON("[]");
    AUTO_JSON *given = add_each(py, text, operands) ? values_of(py, operands) : NULL;
    if (!given)
        return false;
    json_int_t start = 0, stop = 0, step = 1;
    if (json_array_size(given) == 1)
        json_array_insert_new(given, 0, json_integer(start));
    if (json_array_size(given) == 2)
        json_array_append_new(given, json_integer(step));
    if (json_unpack(given, "[III!]", &start, &stop, &step) < 0 || step == 0)
        return FAIL(py.err, ERR_BAD_JOB, "range(%.200s) needs one to three integers, and a step other than 0",
                    text);
    for (__int128 at = start; step > 0 ? at < stop : at > stop; at += step)
        if (!add_item(py, value_show(value_int(at)).text, items))
            return false;
    return true;
}

static int by_value(const void *left, const void *right)
{
    struct value a = value_int(0), b = value_int(0);
    value_from_json(*(json_t *const *)left, &a);
    value_from_json(*(json_t *const *)right, &b);
    enum order order = value_compare(a, b);
    return (order == ORDER_GREATER) - (order == ORDER_LESS);
}

/* Whatever order Python's sets have is an accident, so here they are sorted. */
static bool add_sorted(struct python py, const json_t *unsorted, bool is_set, json_t *items)
{
    AUTO_JSON *values = values_of(py, unsorted);
    if (!values)
        return false;
    AUTO_JSON *sorted = json_array_sorted(values, by_value), *kept = JSON("[]");
    for (size_t i = 0; i < json_array_size(sorted); i++)
        if (!is_set || !i || !json_equal(json_array_get(sorted, i), json_array_get(sorted, i - 1)))
            json_array_append(kept, json_array_get(sorted, i));
    return add_literals(py, kept, items);
}

struct comprehension {
    const char *element;
    json_t *items;
};

static bool add_loop(struct python py, const char *clauses, const struct comprehension *comprehension);

/* `rest` is what follows the next `for`, or NULL. */
static bool add_turn(struct python py, const char *conditions, const char *rest,
                     const struct comprehension *comprehension)
{
    while (conditions) {
        AUTO(free) char *condition = cut(&conditions, "if");
        AUTO_JSON *json = evaluate(py, condition);
        struct value value;
        if (!json)
            return false;
        if (value_from_json(json, &value) && !expr_is_true(value))
            return true;
    }
    return rest ? add_loop(py, rest, comprehension)
                : add_expression(py, comprehension->element, comprehension->items);
}

/* Binds a name to the item, or several names to its parts. `arena` keeps the bindings. */
static bool bind(struct python *py, const char *target, const char *item, struct arena *arena)
{
    AUTO(free) char *bare = inside(target);
    const char *names = bare ? bare : target;
    AUTO_JSON *parts = JSON("[]");
    if (!(find_outer(names, ",") ? add_list : add_expression)(
            (struct python){py->t1, py->err, NULL, py->depth}, item, parts))
        return false;
    size_t count = 0;
    for (; names && *skip_space(names); count++) {
        const char *name = arena_own(arena, cut(&names, ",")), *part = item_at(parts, count);
        if (!*name || name[expr_name_length(name)])
            return FAIL(py->err, ERR_BAD_JOB, "expected a name after \"for\", not \"%.200s\"", name);
        struct binding *binding = ARENA_ARRAY(arena, struct binding, 1);
        *binding = (struct binding){name, arena_own(arena, str_dup(part ? part : "")), py->bindings};
        py->bindings = binding;
    }
    return count == json_array_size(parts) ||
           FAIL(py->err, ERR_BAD_JOB, "\"%.200s\" does not have an item for each of \"%.200s\"", item,
                target);
}

/* TARGET in LIST [if CONDITION]... [for ...] */
static bool add_loop(struct python py, const char *clauses, const struct comprehension *comprehension)
{
    if (!descend(&py, clauses))
        return false;
    AUTO(free) char *clause = cut(&clauses, "for");
    const char *rest = clause;
    AUTO(free) char *target = cut(&rest, "in");
    if (!rest)
        return FAIL(py.err, ERR_BAD_JOB, "expected \"in\" after \"for %.200s\"", target);
    AUTO(free) char *list = cut(&rest, "if");
    AUTO_JSON *turns = JSON("[]");
    if (!add_list(py, list, turns))
        return false;
    for (size_t i = 0; i < json_array_size(turns); i++) {
        AUTO_ARENA arena = {0};
        struct python inner = py;
        if (!bind(&inner, target, item_at(turns, i), &arena) ||
            !add_turn(inner, rest, clauses, comprehension))
            return false;
    }
    return true;
}

static bool add_comprehension(struct python py, const char *text, json_t *items)
{
    AUTO(free) char *element = cut(&text, "for");
    return add_loop(py, text, &(struct comprehension){element, items});
}

static bool add_named(struct python py, const char *name, json_t *items)
{
    const char *bound = bound_text(py, name);
    const json_t *values = json_object_get(json_object_get(py.t1->document, "parameters"), name);
    if (bound)
        return add_list((struct python){py.t1, py.err, NULL, py.depth}, bound, items);
    if (str_eq(name, "ProblemSize"))
        return json_array_extend(items, py.t1->problem_sizes) == 0;
    return values ? add_literals(py, values, items)
                  : FAIL(py.err, ERR_BAD_JOB, "\"%.200s\" is not a list, a range or a comprehension", name);
}

static bool add_call(struct python py, const char *function, const char *operand, json_t *items)
{
    if (str_eq(function, "range"))
        return add_range(py, operand, items);
    if (str_eq(function, "list") || str_eq(function, "tuple"))
        return add_list(py, operand, items);
    bool is_set = str_eq(function, "set"), is_reversed = str_eq(function, "reversed");
    if (!is_set && !is_reversed && !str_eq(function, "sorted"))
        return FAIL(
            py.err, ERR_BAD_JOB,
            "\"%.200s\" makes no list that hone knows (known: range, list, tuple, set, sorted, reversed)",
            function);
    AUTO_JSON *given = JSON("[]");
    if (!add_list(py, operand, given))
        return false;
    for (size_t i = json_array_size(given); is_reversed && i-- > 0;)
        json_array_append(items, json_array_get(given, i));
    return is_reversed || add_sorted(py, given, is_set, items);
}

/* One of a slice's three numbers. Leaves `*out` as it is if that one is left out. */
static bool read_bound(struct python py, const char **bounds, json_int_t *out)
{
    AUTO(free) char *text = *bounds ? cut(bounds, ":") : NULL;
    if (!text || !*text)
        return true;
    AUTO_JSON *json = evaluate(py, text);
    if (!json)
        return false;
    *out = json_integer_value(json);
    return json_is_integer(json) || FAIL(py.err, ERR_BAD_JOB, "a slice needs integers, not %.200s", text);
}

/* A negative index counts from the end. One beyond the list stops where a walk in that direction would. */
static json_int_t index_within(json_int_t index, json_int_t count, bool is_backward)
{
    if (index < 0)
        index += count;
    return MAX(MIN(index, count - is_backward), -(json_int_t)is_backward);
}

static bool add_slice(struct python py, const char *list, const char *bounds, json_t *items)
{
    const json_int_t unset = LLONG_MIN;
    json_int_t start = unset, stop = unset, step = 1;
    AUTO_JSON *all = JSON("[]");
    if (!add_list(py, list, all) || !read_bound(py, &bounds, &start) || !read_bound(py, &bounds, &stop) ||
        !read_bound(py, &bounds, &step))
        return false;
    if (bounds || step == 0)
        return FAIL(py.err, ERR_BAD_JOB, "a slice is [start:stop:step], with a step other than 0");
    json_int_t count = (json_int_t)json_array_size(all);
    bool is_backward = step < 0;
    /* `unset` lies before the first item. */
    if (is_backward && start == unset)
        start = count;
    if (!is_backward && stop == unset)
        stop = count;
    stop = index_within(stop, count, is_backward);
    for (__int128 at = index_within(start, count, is_backward); is_backward ? at > stop : at < stop;
         at += step)
        if (!add_item(py, item_at(all, (size_t)at), items))
            return false;
    return true;
}

/* The opening bracket of a slice that ends the text, or NULL. */
static const char *last_slice(const char *text)
{
    const char *last = NULL, *at = text + expr_name_length(text);
    for (const char *end; (end = after_brackets(skip_space(at))); at = end)
        last = skip_space(at);
    return last && last != text && !*at && *last == '[' && find_outer(last + 1, ":") ? last : NULL;
}

static bool add_term(struct python py, const char *text, json_t *items)
{
    const char *bracket = last_slice(text);
    if (bracket) {
        AUTO(free) char *list = slice(text, bracket), *bounds = inside(bracket);
        return add_slice(py, list, bounds, items);
    }
    AUTO(free) char *function = mem_dup(text, expr_name_length(text));
    AUTO(free) char *inner = inside(skip_space(text + strlen(function)));
    if (!inner)
        return add_named(py, text, items);
    if (*function)
        return add_call(py, function, inner, items);
    /* Parentheses around a list only group it. */
    const char *after_name = skip_space(inner + expr_name_length(inner));
    bool groups = *text == '(' && (after_brackets(after_name) || bound_text(py, inner));
    return groups || find_outer(inner, "for") ? add_list(py, inner, items) : add_each(py, inner, items);
}

static bool add_list(struct python py, const char *text, json_t *items)
{
    if (!descend(&py, text))
        return false;
    if (find_outer(text, "for"))
        return add_comprehension(py, text, items);
    if (find_outer(text, ","))
        return add_each(py, text, items);
    while (text) {
        AUTO(free) char *term = cut(&text, "+");
        if (!add_term(py, term, items))
            return false;
    }
    return true;
}

/* Expressions */

/* The functions of one list. The outcome is `start`, the items joined, and `end`. */
static const struct reducer {
    const char *name, *start, *between, *end;
} reducers[] = {
    {"min", "min(", ", ", ")"},           {"max", "max(", ", ", ")"},          {"sum", "(0 + ", " + ", ")"},
    {"all", "(not not (", " and ", "))"}, {"any", "(not not (", " or ", "))"}, {"len"},
};

/* Only where its one argument is a list: min(a, b) is an expression as it stands. */
static const struct reducer *reducer_of(const char *name, const char *operand)
{
    for (size_t i = 0; i < COUNT(reducers); i++)
        if (str_eq(name, reducers[i].name) && (find_outer(operand, "for") || !find_outer(operand, ",")))
            return &reducers[i];
    return NULL;
}

static bool reduce(struct python py, const struct reducer *reducer, const char *operand, struct buf *out)
{
    AUTO_JSON *items = JSON("[]");
    if (!add_list(py, operand, items))
        return false;
    size_t count = json_array_size(items);
    bool is_extreme = str_eq(reducer->between, ", ");
    if (!count && is_extreme)
        return FAIL(py.err, ERR_BAD_JOB, "%s(%.200s) is of an empty list", reducer->name, operand);
    if (!count || !reducer->start) {
        buf_printf(out, "%zu", count + (!count && str_eq(reducer->name, "all")));
        return true;
    }
    /* Numbers are folded here, since a parameter can have more values than one expression holds. */
    AUTO_JSON *values = is_extreme ? values_of(py, items) : NULL;
    if (values) {
        AUTO_JSON *sorted = json_array_sorted(values, by_value);
        AUTO(free) char *literal =
            literal_of(json_array_get(sorted, str_eq(reducer->name, "min") ? 0 : count - 1));
        buf_printf(out, "(%s)", literal);
        return true;
    }
    buf_puts(out, is_extreme && count == 1 ? "(" : reducer->start);
    join(items, reducer->between, out);
    buf_puts(out, reducer->end);
    return true;
}

static bool translate_problem_size(struct python py, const char *operand, struct buf *out)
{
    AUTO_JSON *json = evaluate(py, operand);
    json_int_t count = (json_int_t)json_array_size(py.t1->problem_sizes), index = json_integer_value(json);
    if (!json)
        return false;
    if (!json_is_integer(json) || index < -count || index >= count)
        return FAIL(py.err, ERR_BAD_JOB, "there is no ProblemSize[%.200s]: the file gives %lld", operand,
                    (long long)count);
    buf_puts(out, item_at(py.t1->problem_sizes, (size_t)((index + count) % count)));
    return true;
}

/* The end of the sum of lists that starts at `text`. */
static const char *after_list(const char *text)
{
    for (;;) {
        const char *end = text + expr_name_length(text), *closed = after_brackets(skip_space(end));
        end = closed ? closed : end;
        if (*skip_space(end) != '+')
            return end;
        text = skip_space(skip_space(end) + 1);
    }
}

/* What follows `in`. A lone range is left to hone's expressions, so that its bounds may read parameters. */
static bool translate_members(struct python py, const char **at, struct buf *out)
{
    const char *end = after_list(skip_space(*at));
    AUTO(free) char *list = slice(*at, end);
    buf_puts(out, "in");
    if (!*list || (str_starts(list, "range") && !find_outer(list, "+")))
        return true;
    AUTO_JSON *items = JSON("[]");
    if (!add_list(py, list, items))
        return false;
    buf_puts(out, " [");
    for (size_t i = 0; i < json_array_size(items); i++)
        buf_printf(out, "%s%s", i ? ", " : "", item_at(items, i));
    buf_puts(out, "]");
    *at = end;
    return true;
}

/* `*at` is just after the name, and is moved past whatever else this takes. */
static bool translate_name(struct python py, const char *name, const char **at, struct buf *out)
{
    const char *bound = bound_text(py, name), *open = skip_space(*at);
    if (bound) {
        buf_printf(out, "(%s)", bound);
        return spend(py, strlen(bound));
    }
    if (str_eq(name, "in"))
        return translate_members(py, at, out);
    const char *end = after_brackets(open);
    AUTO(free) char *operand = end ? slice(open + 1, end - 1) : NULL;
    const struct reducer *reducer = end && *open == '(' ? reducer_of(name, operand) : NULL;
    bool is_size = end && *open == '[' && str_eq(name, "ProblemSize");
    if (!reducer && !is_size) {
        buf_puts(out, name);
        return spend(py, end ? (size_t)(end - open) : 0);
    }
    *at = end;
    return reducer ? reduce(py, reducer, operand, out) : translate_problem_size(py, operand, out);
}

static bool translate(struct python py, const char *text, struct buf *out)
{
    if (!descend(&py, text))
        return false;
    while (*text) {
        AUTO(free) char *token = mem_dup(text, token_length(text));
        text += strlen(token);
        if (!expr_name_length(token))
            buf_puts(out, token);
        else if (!translate_name(py, token, &text, out))
            return false;
    }
    return true;
}

json_t *t1_expression(struct translation *t1, json_t *json, const char *place)
{
    if (!json)
        (void)REFUSE(t1->reader, place, "missing");
    if (!json_is_string(json) || json_string_length(json) > EXPR_MAX_LENGTH)
        return json_incref(json);
    AUTO_BUF out = {0};
    if (translate((struct python){t1, t1->reader->err}, json_string_value(json), &out))
        return json_from_text(buf_text(&out));
    reader_blame(t1->reader, place);
    return NULL;
}

/* A tuple is passed on as Python prints it. */
static json_t *parameter_value(struct python py, const char *item)
{
    AUTO(free) char *inner = *item == '(' ? inside(item) : NULL;
    if (inner && !find_outer(inner, ","))
        return descend(&py, inner) ? parameter_value(py, inner) : NULL;
    if (!inner)
        return value_of(py, item);
    AUTO_JSON *parts = JSON("[]");
    AUTO_JSON *values = add_each(py, inner, parts) ? values_of(py, parts) : NULL;
    AUTO_BUF text = {0};
    for (size_t i = 0; i < json_array_size(values); i++) {
        AUTO(free) char *literal = literal_of(json_array_get(values, i));
        buf_printf(&text, "%s%s", i ? ", " : "(", literal);
    }
    buf_puts(&text, ")");
    return values ? json_from_text(buf_text(&text)) : NULL;
}

bool t1_values(struct translation *t1, const char *python, const char *place, json_t *values)
{
    if (strlen(python) > 4 * EXPR_MAX_LENGTH)
        return REFUSE(t1->reader, place, "longer than %d characters", 4 * EXPR_MAX_LENGTH);
    struct python py = {t1, t1->reader->err};
    AUTO_JSON *items = JSON("[]"), *seen = JSON("{}");
    if (!add_list(py, python, items))
        return FAIL_AT(py.err, "%s", place);
    for (size_t i = 0; i < json_array_size(items); i++) {
        AUTO_JSON *value = parameter_value(py, item_at(items, i));
        if (!value)
            return FAIL_AT(py.err, "%s", place);
        AUTO(free) char *text = json_compact(value);
        if (!json_object_get(seen, text))
            json_array_append(values, value);
        json_object_set_new(seen, text, json_true());
    }
    return json_array_size(values) <= JOB_MAX_VALUES ||
           REFUSE(t1->reader, place, "more than %d values", JOB_MAX_VALUES);
}
