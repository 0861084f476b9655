/* A draft's global and local sizes. */
#include "client/cli/init/drafting.h"

#include <math.h>

static const char *const side_names[] = {"width", "height", "depth"};

/* The limit of the variable that holds the work-item's index in this dimension. */
static const struct poly *find_guard(struct draft *draft, size_t dim)
{
    const struct code *code = draft->code;
    AUTO(free) char *global = str_format("get_global_id ( %zu )", dim),
                    *group = str_format("get_group_id ( %zu ) *", dim);
    for (size_t call = code->first; call < code->last; call++) {
        size_t variable = call - (code_says(code, call - 1, ")") ? 5 : 2);
        if (!code_says(code, variable + 1, "=") ||
            !(code_says(code, call, global) || code_says(code, call, group)))
            continue;
        for (size_t at = call; at < code->last; at++) {
            if (!str_eq(code->words[at], code_word(code, variable)) || !is_limited_at(code, at))
                continue;
            const struct poly *limit = bound_of(&draft->bounds, at + 2);
            if (limit && draft_extent_degree(draft, limit))
                return poly_plus(&draft->arena, limit, -poly_constant_term(limit));
            if (limit && poly_constant_term(limit) >= 64)
                return limit;
        }
    }
    return NULL;
}

static void choose_global(struct draft *draft)
{
    bool has_image = false;
    draft->dims = draft->code->dims;
    for (size_t i = 0; i < json_array_size(draft->subject->args); i++)
        has_image |= str_starts(json_get_text(json_array_get(draft->subject->args, i), "type"), "image");
    for (size_t dim = 0; dim < 3; dim++)
        if (draft->subject->required[dim] > 1)
            draft->dims = MAX(draft->dims, dim + 1);
    for (size_t dim = 0; dim < MIN(draft->dims, 3); dim++) {
        const struct poly *size = find_guard(draft, dim);
        draft->guarded[dim] = size;
        const char *name = draft->dims > 1 ? draft_find_extent(draft, side_patterns[dim], 0) : NULL;
        name = name ? name : draft_find_extent(draft, "^size$", 0);
        for (size_t skip = dim + 1; !name && !has_image && skip--;)
            name = draft_find_extent(draft, ".", skip);
        if (!size && !name)
            name = draft_add_name(draft, draft->dims > 1 ? side_names[dim] : "n", EXTENT);
        draft->bounds.global[dim] = size ? size : poly_name(&draft->arena, name);
    }
}

/* The value of one word, or 0. */
static double number_at(struct draft *draft, size_t at)
{
    const char *name = code_word(draft->code, at);
    const struct known *known = bounds_known(&draft->bounds, name);
    size_t body = code_macro(draft->code, name);
    const struct poly *value = known ? known->value : bound_of(&draft->bounds, body ? body : at);
    return value && !poly_degree(value) ? poly_constant_term(value) : 0;
}

/* Where the source names the work-group size of this dimension, or 0. */
static size_t find_group_size(struct draft *draft, size_t dim)
{
    const struct code *code = draft->code;
    size_t found = 0;
    for (size_t at = code->first; at < code->last; at++) {
        const char *word = code->words[at];
        if (code_says(code, at, "reqd_work_group_size (")) {
            for (at += 2; dim; dim--)
                at = code_next(code, at, ",") + 1;
            return code_next(code, at, ",") == at + 1 ? at : 0;
        }
        if (!(bounds_known(&draft->bounds, word) || code_macro(code, word)) ||
            !name_matches(word, GROUP_MACROS) || number_at(draft, at) < 2 ||
            pow(number_at(draft, at), (double)draft->dims) > 1024)
            continue;
        if (!found || name_matches(word, axis_patterns[dim]))
            found = at;
    }
    return found;
}

/* hone tunes the work-group size itself, unless the kernel depends on it. */
static void choose_local(struct draft *draft)
{
    const struct subject *subject = draft->subject;
    if (!subject->required[0] && !draft_reaches(draft, "get_local_id") &&
        !draft_reaches(draft, "get_group_id"))
        return;
    draft->local = json_array();
    for (size_t dim = 0; dim < MIN(draft->dims, 3); dim++) {
        size_t at = find_group_size(draft, dim);
        const char *name = code_word(draft->code, at);
        double size = subject->required[0] ? (double)subject->required[dim]
                      : at                 ? number_at(draft, at)
                                           : (double[]){64, 16, 4}[draft->dims - 1];
        draft->bounds.local[dim] = poly_number(&draft->arena, size);
        json_array_append_new(draft->local, at && json_object_get(subject->parameters, name)
                                                ? json_string(name)
                                                : json_integer((json_int_t)size));
    }
}

json_t *draft_launch(struct draft *draft)
{
    choose_global(draft);
    choose_local(draft);
    json_t *sizes = json_array();
    for (size_t dim = 0; dim < MIN(draft->dims, 3); dim++) {
        AUTO_JSON *size = draft_expression(draft, draft->bounds.global[dim]);
        AUTO(free) char *items = poly_text(draft->bounds.global[dim]);
        AUTO(free) char *number = draft->local ? poly_text(draft->bounds.local[dim]) : NULL;
        const char *macro = json_string_value(json_array_get(draft->local, dim));
        json_array_append_new(sizes, number && draft->guarded[dim]
                                         ? json_sprintf("round_up(%s, %s)", items, macro ? macro : number)
                                         : json_incref(size));
    }
    return sizes;
}
