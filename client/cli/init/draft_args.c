/* A draft's arguments: how many elements each buffer needs, and what to fill it with. */
#include "client/cli/init/drafting.h"
#include "client/cli/terminal.h"

#include <math.h>

enum {
    DATA_MAX = 100,
    ENTRIES_PER_ROW = 8, /* between two offsets */
    SHUFFLE = 7919,      /* a prime, so that i * SHUFFLE % n takes each value once */
    MOST_CONSTANT_BYTES = 64 << 10,
    MOST_LOCAL_BYTES = 16 << 10,
    MOST_IMAGE_SIDE = 8192,
};

static const json_t *arg_at(const struct draft *draft, size_t index)
{
    return json_array_get(draft->subject->args, index);
}

static const struct poly *first_extent(struct draft *draft)
{
    const struct poly *extent = draft_find_extent(draft, ".", 0);
    return extent ? extent : draft_items(draft, 0);
}

static double most_elements(const struct draft *draft)
{
    return draft->subject->on_gpu ? 0x1p25 : 0x1p21;
}

/* Counts */

/* What a list of bounds needs, in elements of `bytes` each. False if that is not all. */
static bool add_needs(struct draft *draft, const json_t *bounds, int64_t bytes, struct size *out)
{
    struct algebra *algebra = &draft->algebra;
    bool is_all = json_array_size(bounds);
    for (size_t i = 0; i < json_array_size(bounds); i++) {
        const struct poly *end = draft_read_least(draft, json_array_get(bounds, i), -INFINITY);
        const struct poly *count = draft_simplify(
            draft, poly_quotient(algebra, poly_plus(algebra, end, bytes - 1), poly_number(algebra, bytes)));
        is_all &= count != NULL;
        if (draft_measure(draft, count) >= 1)
            size_add(draft, out, count);
    }
    return is_all && out->count;
}

static bool add_buffer_needs(struct draft *draft, size_t index, struct size *out)
{
    const json_t *extent = draft_extent_facts(draft, index);
    return add_needs(draft, json_object_get(extent, "ends"), json_get_int(arg_at(draft, index), "size"),
                     out) &&
           !json_get_bool(extent, "unknown");
}

/* An element for each work-item, or a matrix or a volume where the extents make a larger one. */
static const struct poly *generous_count(struct draft *draft)
{
    struct algebra *algebra = &draft->algebra;
    struct size count = {0};
    size_add(draft, &count, draft_all_items(draft));
    size_add(draft, &count, poly_multiply(algebra, first_extent(draft), draft_find_extent(draft, ".", 1)));
    const struct poly *volume = poly_number(algebra, 1);
    for (size_t dim = 0; dim < 3; dim++)
        volume = poly_multiply(algebra, volume, draft_find_extent(draft, axis_patterns[dim], 0));
    size_add(draft, &count, volume);
    return size_largest(draft, &count);
}

static void note_doubts(struct draft *draft, size_t index)
{
    const json_t *extent = draft_extent_facts(draft, index);
    const char *name = json_get_text(arg_at(draft, index), "name");
    const char *source = json_string_value(json_array_get(json_object_get(extent, "indexed_by"), 0));
    if (json_get_bool(extent, "unknown") && source)
        say(stderr, "hone: note: the size of %s is a guess: an index comes from what is in %s\n", name,
            source);
    else if (json_get_bool(extent, "unknown"))
        say(stderr, "hone: note: the size of %s is a guess: an index could not be followed\n", name);
    size_t i;
    json_t *bound;
    json_array_foreach (json_object_get(extent, "before"), i, bound) {
        if (draft_measure(draft, draft_read_least(draft, bound, -INFINITY)) > 0) {
            say(stderr, "hone: note: with the draft's values, the kernel may reach before the start of %s\n",
                name);
            return;
        }
    }
}

/* Contents */

/* The name in the facts for the largest number in a buffer, if any buffer's size depends on that. The caller
 * frees. */
static char *name_if_indices(const struct draft *draft, size_t index)
{
    AUTO(free) char *name = str_format(NAME_MOST, json_get_text(arg_at(draft, index), "name"));
    for (size_t i = 0; i < json_array_size(draft->subject->args); i++)
        if (json_mentions(draft_extent_facts(draft, i), name))
            return TAKE(name);
    return NULL;
}

/* Of its narrowest integer, if that has fewer than 32 bits; otherwise 0. */
static int64_t narrow_max(const json_t *type)
{
    enum scalar scalar;
    if (type_lanes_named(json_string_value(type), &scalar))
        return !scalar_is_float(scalar) && scalar_size(scalar) < 4 ? (int64_t)scalar_max(scalar) : 0;
    int64_t least = 0;
    for (size_t i = 0; i < json_array_size(type); i++) {
        int64_t most = narrow_max(json_object_get(json_array_get(type, i), "type"));
        least = most && (!least || most < least) ? most : least;
    }
    return least;
}

static bool has_only_integers(const json_t *type)
{
    for (size_t i = 0; i < json_array_size(type); i++)
        if (!has_only_integers(json_object_get(json_array_get(type, i), "type")))
            return false;
    return !json_is_string(type) || name_matches(json_string_value(type), INTEGER_TYPES);
}

static bool holds_offsets(const struct draft *draft, size_t index)
{
    const json_t *type = json_object_get(arg_at(draft, index), "element");
    return json_get_bool(draft_extent_facts(draft, index), "is_offsets") && json_is_string(type) &&
           name_matches(json_string_value(type), "^u?(int|long)$");
}

/* Indices stay below an extent. Offsets rise evenly, so the last depends on how many there are. */
static void choose_ranges(struct draft *draft)
{
    struct algebra *algebra = &draft->algebra;
    const struct poly *extent = draft_spare_extent(draft);
    const struct poly *last = poly_plus(algebra, extent ? extent : first_extent(draft), -1);
    size_t i;
    json_t *arg;
    json_array_foreach (draft->subject->args, i, arg) {
        AUTO(free) char *name = name_if_indices(draft, i);
        int64_t narrow = narrow_max(json_object_get(arg, "element"));
        draft_mean(draft, name && !narrow ? last : poly_number(algebra, name ? narrow : DATA_MAX), NAME_MOST,
                   json_get_text(arg, "name"));
    }
    json_array_foreach (draft->subject->args, i, arg) {
        struct size count = {0};
        if (holds_offsets(draft, i) && add_buffer_needs(draft, i, &count))
            draft_mean(
                draft,
                poly_times(algebra, poly_plus(algebra, size_largest(draft, &count), -1), ENTRIES_PER_ROW),
                NAME_MOST, json_get_text(arg, "name"));
    }
}

static json_t *draft_fill(struct draft *draft, size_t index, const struct size *count)
{
    const json_t *arg = arg_at(draft, index);
    AUTO(free) char *name = name_if_indices(draft, index);
    const struct facts *facts = draft->subject->facts;
    if (!name) {
        bool is_input = !facts || (facts->args[index].uses & (USE_READ | USE_ATOMIC)) == USE_READ;
        return is_input && has_only_integers(json_object_get(arg, "element"))
                   ? JSON("{s:i, s:i}", "min", 0, "max", DATA_MAX)
                   : NULL;
    }
    const struct poly *most = draft_meaning(draft, name);
    /* A single one is a size or a count, rather than an index. */
    if (draft_measure(draft, size_largest(draft, count)) == 1)
        return draft_expression(draft, most);
    if (holds_offsets(draft, index)) {
        AUTO(free) char *last = draft_text(draft, most);
        return JSON("{s:o}", "expr", json_sprintf("min(%d * i, %s)", ENTRIES_PER_ROW, last));
    }
    if (json_get_bool(draft_extent_facts(draft, index), "scatters") && !poly_is_number(most)) {
        AUTO(free) char *range = draft_text(draft, poly_plus(&draft->algebra, most, 1));
        return JSON("{s:o}", "expr",
                    json_sprintf(strchr(range, ' ') ? "i * %d %% (%s)" : "i * %d %% %s", SHUFFLE, range));
    }
    return JSON("{s:i, s:o}", "min", 0, "max", draft_expression(draft, most));
}

/* Each kind */

static json_t *draft_buffer(struct draft *draft, size_t index)
{
    const json_t *arg = arg_at(draft, index);
    bool is_constant = str_eq(json_get_text(arg, "space"), "constant");
    struct size count = {0};
    if (!add_buffer_needs(draft, index, &count))
        size_add(draft, &count, is_constant ? poly_number(&draft->algebra, 256) : generous_count(draft));
    double bytes = fmax(json_get_number(arg, "size"), 1);
    for (size_t i = 0; i < count.count; i++)
        draft_limit(draft, count.parts[i],
                    is_constant ? MOST_CONSTANT_BYTES / bytes : most_elements(draft) * fmin(1, 32 / bytes));
    note_doubts(draft, index);
    return JSON("{s:O, s:o, s:o*}", "type", json_object_get(arg, "element"), "count",
                size_expression(draft, &count), "fill", draft_fill(draft, index, &count));
}

/* Makes each size of the work-group mean its parameter, or its number again. Returns their product. */
static const struct poly *mean_local_sizes(struct draft *draft, bool as_macros)
{
    struct algebra *algebra = &draft->algebra;
    const struct poly *items = poly_number(algebra, 1);
    for (size_t dim = 0; dim < draft->dims; dim++) {
        const struct dimension *along = &draft->along[dim];
        const struct poly *size = as_macros && along->macro ? poly_name(algebra, "%s", along->macro)
                                                            : poly_number(algebra, along->local);
        draft_mean(draft, size, NAME_LOCAL_SIZE, dim);
        items = poly_multiply(algebra, items, size);
    }
    return items;
}

/* It grows with the parameters that give the work-group's size. */
static json_t *draft_local(struct draft *draft, size_t index)
{
    struct algebra *algebra = &draft->algebra;
    const struct poly *items = mean_local_sizes(draft, true);
    struct size needs = {0}, count = {0};
    if (!add_buffer_needs(draft, index, &needs))
        size_add(draft, &needs, draft->has_local ? items : poly_number(algebra, 1024));
    for (size_t i = 0; i < needs.count; i++) {
        const struct poly *need = needs.parts[i];
        /* The macro was a number in the tree. */
        if (poly_is_number(need) && !poly_is_number(items))
            need = poly_times(algebra, items,
                              (int64_t)ceil(draft_measure(draft, need) / draft_measure(draft, items)));
        size_add(draft, &count, need);
        draft_limit(draft, need, MOST_LOCAL_BYTES / fmax(json_get_number(arg_at(draft, index), "size"), 1));
    }
    mean_local_sizes(draft, false);
    note_doubts(draft, index);
    return size_expression(draft, &count);
}

static const struct poly *image_side(struct draft *draft, size_t index, size_t side)
{
    const json_t *extent = draft_extent_facts(draft, index);
    AUTO(free) char *name = str_format(NAME_SIDE, json_get_text(arg_at(draft, index), "name"), side);
    if (draft_meaning(draft, name))
        return draft_meaning(draft, name);
    struct size needs = {0};
    bool is_known = add_needs(draft, json_array_get(json_object_get(extent, "sides"), side), 1, &needs);
    const struct poly *largest = size_largest(draft, &needs);
    /* The sampler stands in for a halo. */
    if (json_get_bool(extent, "is_sampled") && draft_has_extent(draft, largest))
        return draft_leading_terms(draft, largest);
    if (!is_known || json_get_bool(extent, "unknown"))
        size_add(draft, &needs,
                 side < draft->dims && draft->dims > 1 ? draft_items(draft, side)
                                                       : poly_number(&draft->algebra, 64));
    return size_largest(draft, &needs);
}

static json_t *draft_image(struct draft *draft, size_t index)
{
    const struct image_shape *shape = image_shape_declared(json_get_text(arg_at(draft, index), "type"));
    if (!shape)
        shape = image_shape_with(2, false, false);
    size_t sides = shape->dims;
    const struct poly *pixels = poly_number(&draft->algebra, 1);
    json_t *size = json_array();
    for (size_t side = 0; side < sides; side++) {
        const struct poly *length = image_side(draft, index, side);
        draft_limit(draft, length, sides == 3 ? MOST_IMAGE_SIDE / 4 : MOST_IMAGE_SIDE);
        pixels = poly_multiply(&draft->algebra, pixels, length);
        json_array_append_new(size, draft_expression(draft, length));
    }
    draft_limit(draft, pixels, most_elements(draft));
    const char *type = json_get_text(draft_extent_facts(draft, index), "pixel");
    bool has_integers = type && !str_eq(type, "float4");
    return JSON("{s:s, s:o, s:o*, s:o*, s:o*}", "type", has_integers ? type : "float4", "image", size,
                "array", shape->is_array ? json_true() : NULL, "buffer",
                shape->is_buffer ? json_true() : NULL, "fill",
                has_integers ? JSON("{s:i, s:i}", "min", 0, "max", DATA_MAX) : NULL);
}

/* But for the value of one that is passed by value. */
static json_t *draft_arg(struct draft *draft, size_t index)
{
    const json_t *arg = arg_at(draft, index);
    json_t *element = json_object_get(arg, "element");
    if (arg_is_image(arg))
        return draft_image(draft, index);
    if (!element)
        return JSON("{s:{s:s, s:s}}", "sampler", "addressing", "clamp_to_edge", "filter", "nearest");
    if (str_eq(json_get_text(arg, "space"), "private"))
        return JSON("{s:O}", "type", element);
    if (str_eq(json_get_text(arg, "space"), "local"))
        return JSON("{s:O, s:o}", "type", element, "local", draft_local(draft, index));
    return draft_buffer(draft, index);
}

json_t *draft_args(struct draft *draft)
{
    choose_ranges(draft);
    json_t *args = json_array(), *arg;
    size_t i;
    json_array_foreach (draft->subject->args, i, arg) {
        const char *name = json_get_text(arg, "name");
        json_t *entry = JSON("{s:s*}", "name", *name ? name : NULL);
        json_object_update_new(entry, draft_arg(draft, i));
        json_array_append_new(args, entry);
    }
    json_array_foreach (draft->subject->args, i, arg)
        if (json_object_get(arg, "element") && str_eq(json_get_text(arg, "space"), "private"))
            json_object_set_new(json_array_get(args, i), "value", draft_value(draft, arg));
    return args;
}
