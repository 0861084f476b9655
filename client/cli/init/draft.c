/* Guesses a job's sizes. The integer arguments that limit an index are the problem's extents; they all get
 * one value, the largest at which the buffers and the work stay modest. */
#include "client/cli/init/draft.h"

#include "client/cli/init/drafting.h"

#include <math.h>

enum { SMALL = 4, LEAST_EXTENT = 16 };

bool draft_reaches(const struct draft *draft, const char *word)
{
    return json_object_get(draft->code->reached, word);
}

/* Expressions have words of their own. */
const char *draft_add_name(struct draft *draft, const char *wanted, int value)
{
    char *name = arena_own(&draft->arena, str_dup(wanted));
    while (name_matches(name, "^(i|in|or|and|not|min|max|abs|true|false|.*_mem_size|compute_units)$") ||
           json_object_get(draft->values, name) || json_object_get(draft->subject->parameters, name))
        name = arena_own(&draft->arena, str_format("%s_", name));
    json_object_set_new(draft->values, name, json_integer(value));
    return name;
}

static bool is_extent(const struct draft *draft, const char *name)
{
    return json_get_int(draft->values, name) == EXTENT;
}

const char *draft_find_extent(const struct draft *draft, const char *pattern, size_t skip)
{
    const char *name;
    json_t *value;
    json_object_foreach (draft->values, name, value)
        if (is_extent(draft, name) && name_matches(name, pattern) && !skip--)
            return name;
    return NULL;
}

size_t draft_extent_degree(const struct draft *draft, const struct poly *poly)
{
    size_t most = 0;
    for (const struct term *term = poly->terms; term < poly->terms + poly->count; term++) {
        size_t degree = 0;
        for (size_t i = 0; i < term->degree; i++)
            degree += is_extent(draft, term->names[i]);
        most = MAX(most, degree);
    }
    return most;
}

/* Without what is subtracted, for this value of every extent. */
static double size_at(const struct draft *draft, const struct poly *poly, double extent)
{
    double sum = 0;
    for (size_t i = 0; poly && i < poly->count; i++) {
        const struct term *term = &poly->terms[i];
        double size = fmax(term->factor, 0);
        for (size_t n = 0; n < term->degree; n++)
            size *= is_extent(draft, term->names[n]) ? extent
                                                     : (double)json_get_int(draft->values, term->names[n]);
        sum += size;
    }
    return sum;
}

const struct poly *draft_larger(const struct draft *draft, const struct poly *a, const struct poly *b)
{
    return !a || size_at(draft, b, 4096) > size_at(draft, a, 4096) ? b : a;
}

json_t *draft_expression(struct draft *draft, const struct poly *poly)
{
    for (const struct term *term = poly->terms; term < poly->terms + poly->count; term++)
        for (size_t i = 0; i < term->degree && term->factor > 0; i++)
            json_object_set_new(draft->used, term->names[i], json_true());
    draft->degree = MAX(draft->degree, draft_extent_degree(draft, poly));
    AUTO(free) char *text = poly_text(poly);
    return poly_degree(poly) ? json_string(text) : json_integer(strtoll(text, NULL, 10));
}

bool arg_has_integers(const json_t *arg, bool scalar_only)
{
    const char *type = json_get_text(arg, "element");
    return type && name_matches(type, scalar_only ? "^u?(char|short|int|long)$|signed"
                                                  : "char|short|int|long|signed");
}

static bool is_limit(const struct code *code, const char *name)
{
    for (size_t at = code->first; at < code->last; at++)
        if (is_limited_at(code, at) && str_eq(code_word(code, at + 2 + code_says(code, at + 2, "(")), name))
            return true;
    return false;
}

void draft_add_known(struct draft *draft, const char *name, const struct poly *value, bool is_buffer)
{
    PUSH(draft->bounds.known, draft->bounds.known_count) = (struct known){name, value, is_buffer};
}

static void name_scalars(struct draft *draft)
{
    const char *name;
    json_t *item;
    size_t i;
    json_object_foreach (draft->subject->parameters, name, item)
        draft_add_known(draft, name, poly_number(&draft->arena, json_number_value(item)), false);
    json_array_foreach (draft->subject->args, i, item) {
        name = json_get_text(item, "name");
        if (!*name || !str_eq(json_get_text(item, "space"), "private") || !arg_has_integers(item, true) ||
            name_matches(json_get_text(item, "element"), "char|short"))
            continue;
        int value = name_matches(name, SMALL_NAMES)  ? SMALL
                    : name_matches(name, ZERO_NAMES) ? 0
                    : name_matches(name, EXTENT_NAMES) || str_eq(name, "K") || is_limit(draft->code, name)
                        ? EXTENT
                        : 1;
        draft_add_known(draft, name, poly_name(&draft->arena, draft_add_name(draft, name, value)), false);
    }
}

static json_t *draft_problem(struct draft *draft)
{
    bool on_gpu = draft->subject->on_gpu;
    /* A CPU has no hardware to read images with. */
    double most_work = on_gpu ? 0x1p30 : draft_reaches(draft, "read_imagef") ? 0x1p18 : 0x1p24;
    json_int_t extent = 1LL << (on_gpu ? 24 : 20) / MAX(draft->degree, 1);
    while (extent > LEAST_EXTENT && size_at(draft, draft->work, (double)extent) > most_work)
        extent /= 2;
    for (size_t dim = 0; draft->local && dim < MIN(draft->dims, 3); dim++) {
        json_int_t group = (json_int_t)poly_constant_term(draft->bounds.local[dim]);
        extent = (extent + group - 1) / group * group;
    }
    json_t *problem = json_object(), *value;
    const char *name;
    json_object_foreach (draft->values, name, value)
        if (json_object_get(draft->used, name))
            json_object_set_new(problem, name,
                                is_extent(draft, name) ? json_integer(extent) : json_incref(value));
    return problem;
}

/* The author's value comes first, which makes it the baseline. */
static json_t *draft_parameters(const struct draft *draft)
{
    json_t *parameters = json_object(), *item;
    const char *name;
    json_object_foreach (draft->subject->parameters, name, item) {
        json_int_t value = json_integer_value(item);
        json_t *values = name_matches(name, EXTENT_MACROS) || name_matches(name, "precision") || value > 1024
                             ? JSON("[I]", value)
                         : value == 0 ? JSON("[i, i]", 0, 1)
                         : value % 2  ? JSON("[I, I, I]", value, 2 * value, 4 * value)
                                      : JSON("[I, I, I, I]", value, value / 2, 2 * value, 4 * value);
        json_object_set_new(parameters, name, values);
    }
    return parameters;
}

void draft_write(const struct subject *subject, json_t *document)
{
    AUTO_JSON *values = json_object(), *used = json_object();
    struct draft draft = {
        subject, &subject->code, {&subject->code, &draft.arena}, .values = values, .used = used};
    name_scalars(&draft);
    json_t *global = draft_launch(&draft);
    json_t *args = draft_args(&draft);
    AUTO_JSON *problem = draft_problem(&draft), *parameters = draft_parameters(&draft);
    json_object_update_new(document, JSON("{s:O*, s:o, s:O*, s:o, s:o*}", "problem",
                                          json_object_size(problem) ? problem : NULL, "args", args,
                                          "parameters", json_object_size(parameters) ? parameters : NULL,
                                          "global", global, "local", draft.local));
    free(draft.bounds.known);
    arena_clear(&draft.arena);
}
