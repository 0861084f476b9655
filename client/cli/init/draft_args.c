/* A draft's arguments: how many elements each buffer needs, and what to fill it with. */
#include "client/cli/init/drafting.h"

#include <math.h>

enum { DATA_MAX = 100, MAX_LOOP_DEPTH = 16 };

static const struct poly *product(struct draft *draft, const struct poly *const sizes[3])
{
    const struct poly *all = poly_number(&draft->arena, 1);
    for (size_t dim = 0; dim < MIN(draft->dims, 3); dim++)
        all = poly_multiply(&draft->arena, all, sizes[dim]);
    return all;
}

static const struct poly *first_extent(struct draft *draft)
{
    const char *name = draft_find_extent(draft, ".", 0);
    return name ? poly_name(&draft->arena, name) : draft->bounds.global[0];
}

/* Integer buffers may hold indices, which are then kept below the first extent. */
static void name_index_buffers(struct draft *draft)
{
    size_t i;
    json_t *arg;
    json_array_foreach (draft->subject->args, i, arg) {
        if (str_eq(json_get_text(arg, "space"), "private") || !arg_has_integers(arg, true))
            continue;
        bool narrow = name_matches(json_get_text(arg, "element"), "char|short");
        draft_add_known(draft, json_get_text(arg, "name"),
                        narrow ? poly_number(&draft->arena, 127)
                               : poly_plus(&draft->arena, first_extent(draft), -1),
                        true);
    }
}

/* How many elements the use of a pointer at `at` needs. */
static const struct poly *need_at(struct draft *draft, size_t at)
{
    const struct code *code = draft->code;
    if (code_says(code, at + 1, "["))
        return poly_plus(&draft->arena, bound_of(&draft->bounds, at + 2), 1);
    if (code_says(code, at + 1, "->") || (code_says(code, at - 1, "*") && !code_says(code, at + 1, "+")) ||
        (code_says(code, at - 1, "(") && str_starts(code_word(code, at - 2), "atom") &&
         !code_says(code, at + 1, "+")))
        return poly_number(&draft->arena, 1);
    for (size_t call = at; code_says(code, at - 1, ", _ )") && call-- > code->first;) {
        const char *name = code->words[call];
        if (!code_says(code, call + 1, "(") || code_closing(code, call + 1) != at + 1)
            continue;
        if (!name_matches(name, "^v(load|store)[0-9]+$"))
            break;
        size_t offset = name[1] == 's' ? code_next(code, call + 2, ",") + 1 : call + 2;
        return poly_multiply(&draft->arena, poly_plus(&draft->arena, bound_of(&draft->bounds, offset), 1),
                             poly_number(&draft->arena, strtod(name + strcspn(name, "123468"), NULL)));
    }
    return NULL;
}

/* `otherwise` stands for each use that cannot be followed. */
static const struct poly *count_elements(struct draft *draft, const char *name, const struct poly *otherwise,
                                         bool *is_read)
{
    const struct code *code = draft->code;
    const struct poly *count = NULL;
    for (size_t at = code_next(code, code->first, "{"); at < code->last; at++) {
        if (!str_eq(code->words[at], name) || code_says(code, at - 1, "."))
            continue;
        const struct poly *need = need_at(draft, at);
        count = draft_larger(draft, count, need ? need : otherwise);
        *is_read |= !code_says(code, at + 1, "[") || !code_says(code, code_closing(code, at + 1) + 1, "=");
    }
    return count ? count : otherwise;
}

/* An element for each work-item, or a matrix or a volume where the extents make a larger one. */
static const struct poly *generous_count(struct draft *draft)
{
    const struct poly *items = product(draft, draft->bounds.global);
    const char *second = draft_find_extent(draft, ".", 1);
    if (!items)
        return first_extent(draft);
    if (second)
        items =
            draft_larger(draft, items,
                         poly_multiply(&draft->arena, first_extent(draft), poly_name(&draft->arena, second)));
    const struct poly *volume = poly_number(&draft->arena, 1);
    for (size_t dim = 0; dim < 3; dim++) {
        const char *side = draft_find_extent(draft, axis_patterns[dim], 0);
        volume = poly_multiply(&draft->arena, volume, side ? poly_name(&draft->arena, side) : NULL);
    }
    return draft_larger(draft, items, volume);
}

static void measure_loops(struct draft *draft, size_t first, size_t last, const struct poly *turns, int depth)
{
    const struct code *code = draft->code;
    draft->work = draft_larger(draft, draft->work, turns);
    for (size_t at = first; at < last && depth < MAX_LOOP_DEPTH; at++) {
        if (!code_says(code, at, "for ("))
            continue;
        size_t test = code_next(code, at + 2, ";") + 1, body = code_closing(code, at + 1) + 1;
        test += code_says(code, test, "(");
        const struct poly *limit = is_limited_at(code, test) ? bound_of(&draft->bounds, test + 2) : NULL;
        at = code_statement_end(code, body);
        measure_loops(draft, body, at, limit ? poly_multiply(&draft->arena, turns, limit) : turns, depth + 1);
    }
}

static const char *pixel_type(const struct code *code, const char *image)
{
    for (size_t at = code->first; at < code->last; at++)
        if (str_eq(code_word(code, at + 2), image) &&
            name_matches(code->words[at], "^(read|write)_imageu?i$"))
            return str_ends(code->words[at], "ui") ? "uint4" : "int4";
    return "float4";
}

static json_t *draft_image(struct draft *draft, const char *name, size_t dims)
{
    json_t *size = json_array();
    for (size_t dim = 0; dim < dims; dim++)
        json_array_append_new(size, dim < draft->dims && draft->dims > 1
                                        ? draft_expression(draft, draft->bounds.global[dim])
                                        : json_integer(64));
    draft->degree = MAX(draft->degree, draft->dims > 1 ? MIN(dims, draft->dims) : 0);
    const char *type = pixel_type(draft->code, name);
    return JSON("{s:s, s:o, s:o*}", "type", type, "image", size, "fill",
                str_eq(type, "float4") ? NULL : JSON("{s:i, s:i}", "min", 0, "max", DATA_MAX));
}

static json_t *draft_value(struct draft *draft, const json_t *arg)
{
    const struct known *known = bounds_known(&draft->bounds, json_get_text(arg, "name"));
    if (known)
        return json_string(known->value->terms->names[0]);
    return json_get_text(arg, "element") && !arg_has_integers(arg, false) ? json_real(0.5) : json_integer(1);
}

static json_t *draft_local(struct draft *draft, const char *name)
{
    const struct poly *items = product(draft, draft->bounds.local);
    bool is_read = false;
    const struct poly *count = count_elements(draft, name, items, &is_read);
    if (!count || !items)
        return json_integer(1024);
    /* What fills it in a loop is limited by the group, not by the problem. */
    if (poly_degree(count))
        count = items;
    const char *macro = json_string_value(json_array_get(draft->local, 0));
    double share = ceil(poly_constant_term(count) / poly_constant_term(items));
    if (!macro || draft->dims > 1)
        return draft_expression(draft, count);
    return share > 1 ? json_sprintf("%.0f * %s", share, macro) : json_string(macro);
}

static json_t *draft_arg(struct draft *draft, const json_t *arg)
{
    const char *name = json_get_text(arg, "name"), *space = json_get_text(arg, "space");
    json_t *element = json_object_get(arg, "element");
    if (str_eq(json_get_text(arg, "type"), "sampler_t"))
        return JSON("{s:{s:s, s:s}}", "sampler", "addressing", "clamp_to_edge", "filter", "nearest");
    if (!element)
        return draft_image(draft, name, str_eq(json_get_text(arg, "type"), "image3d_t") ? 3 : 2);
    if (str_eq(space, "private"))
        return JSON("{s:O, s:o}", "type", element, "value", draft_value(draft, arg));
    if (str_eq(space, "local"))
        return JSON("{s:O, s:o}", "type", element, "local", draft_local(draft, name));
    bool is_read = false;
    const struct poly *otherwise =
        str_eq(space, "constant") ? poly_number(&draft->arena, 256) : generous_count(draft);
    const struct poly *rows = count_elements(draft, name, otherwise, &is_read);
    /* A pointer to arrays, as in `float (*m)[3]`. */
    for (const char *at = json_get_text(arg, "type"); (at = strchr(at, '[')); at++)
        rows = poly_multiply(&draft->arena, rows, poly_number(&draft->arena, strtod(at + 1, NULL)));
    json_t *count = draft_expression(draft, rows);
    return JSON("{s:O, s:o, s:o*}", "type", element, "count", count, "fill",
                is_read && arg_has_integers(arg, false) ? JSON("{s:i, s:i}", "min", 0, "max", DATA_MAX)
                                                        : NULL);
}

/* Once every count is known: so is which buffers hold indices, and which scalars belong to the problem. */
static void settle_arg(struct draft *draft, json_t *arg)
{
    const struct known *known = bounds_known(&draft->bounds, json_get_text(arg, "name"));
    const char *name = json_get_text(arg, "value");
    json_t *fill = json_object_get(arg, "fill");
    if (name && json_get_int(draft->values, name) != EXTENT && !json_object_get(draft->used, name))
        json_object_set(arg, "value", json_object_get(draft->values, name));
    else if (name)
        json_object_set_new(draft->used, name, json_true());
    if (fill && known && known->was_read && poly_degree(known->value)) {
        AUTO(free) char *extent = poly_text(known->value);
        json_decref(draft_expression(draft, known->value));
        json_object_set_new(fill, "max", json_sprintf("%s - 1", extent));
    }
}

json_t *draft_args(struct draft *draft)
{
    name_index_buffers(draft);
    json_t *args = json_array(), *arg;
    size_t i;
    json_array_foreach (draft->subject->args, i, arg) {
        const char *name = json_get_text(arg, "name");
        json_t *entry = JSON("{s:s*}", "name", *name ? name : NULL);
        json_object_update_new(entry, draft_arg(draft, arg));
        json_array_append_new(args, entry);
    }
    measure_loops(draft, draft->code->first, draft->code->last, product(draft, draft->bounds.global), 0);
    json_array_foreach (args, i, arg)
        settle_arg(draft, arg);
    return args;
}
