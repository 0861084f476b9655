/* Guesses a job's sizes. The integer arguments that limit an index are the problem's extents; they all get
 * one value, the largest at which the buffers and the work stay modest. */
#include "client/cli/init.h"
#include "client/cli/init_bounds.h"

#include <math.h>
#include <regex.h>

#define EXTENT_NAMES                                                                                      \
    "^([mnwh]|n[a-z]|ld[a-z]?|.*_ld)$|size|width|height|depth|rows|cols|columns|len|count|num|dim|pitch|" \
    "stride"
#define EXTENT_MACROS "^([MNK]|N[A-Z]|SIZE|WIDTH|HEIGHT|ROWS|COLS)$"
#define SMALL_NAMES                                                                                       \
    "^rad$|radius|iter|steps|rounds|passes|filter|kernel|mask|window|cluster|feature|channel|batch|halo|" \
    "border|"                                                                                             \
    "pad"
#define ZERO_NAMES "offset|^off|start|begin|first|base"
#define GROUP_MACROS "block|^tile(_?(size|dim|width))?$|group|thread|local|^wg|^[tb]s$"

enum { EXTENT = -1, SMALL = 4, DATA_MAX = 100, LEAST_EXTENT = 16, MAX_LOOP_DEPTH = 16 };

static const char *const side_names[] = {"width", "height", "depth"};
static const char *const axis_patterns[] = {"x$", "y$", "z$"};
static const char *const side_patterns[] = {"width|cols|columns|^w$|x$", "height|rows|^h$|y$", "depth|z$"};

struct draft {
    const struct subject *subject;
    const struct code *code;
    struct bounds bounds;
    struct arena arena;
    json_t *values; /* for each name that may enter the problem: its value, or EXTENT */
    json_t *used;   /* those that do, as keys */
    size_t dims;
    bool guarded[3];         /* the kernel tests its index in this dimension */
    json_t *local;           /* NULL leaves it to hone */
    size_t degree;           /* of the largest buffer, in extents */
    const struct poly *work; /* turns of the busiest loop, in all work-items together */
};

static bool matches(const char *name, const char *pattern)
{
    regex_t regex;
    bool found = regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0 &&
                 regexec(&regex, name, 0, NULL, 0) == 0;
    regfree(&regex);
    return found;
}

int macro_guess(const char *name)
{
    return matches(name, EXTENT_MACROS) ? 256 : matches(name, GROUP_MACROS) ? 16 : 1;
}

static bool reaches(const struct draft *draft, const char *word)
{
    return json_object_get(draft->code->reached, word);
}

/* Expressions have words of their own. */
static const char *add_name(struct draft *draft, const char *wanted, int value)
{
    char *name = arena_own(&draft->arena, str_dup(wanted));
    while (matches(name, "^(i|in|or|and|not|min|max|abs|true|false|.*_mem_size|compute_units)$") ||
           json_object_get(draft->values, name) || json_object_get(draft->subject->parameters, name))
        name = arena_own(&draft->arena, str_format("%s_", name));
    json_object_set_new(draft->values, name, json_integer(value));
    return name;
}

static bool is_extent(const struct draft *draft, const char *name)
{
    return json_get_int(draft->values, name) == EXTENT;
}

/* The `skip`th extent whose name matches, or NULL. */
static const char *find_extent(const struct draft *draft, const char *pattern, size_t skip)
{
    const char *name;
    json_t *value;
    json_object_foreach (draft->values, name, value)
        if (is_extent(draft, name) && matches(name, pattern) && !skip--)
            return name;
    return NULL;
}

static size_t extent_degree(const struct draft *draft, const struct poly *poly)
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

static const struct poly *larger(const struct draft *draft, const struct poly *a, const struct poly *b)
{
    return !a || size_at(draft, b, 4096) > size_at(draft, a, 4096) ? b : a;
}

static json_t *expression(struct draft *draft, const struct poly *poly)
{
    for (const struct term *term = poly->terms; term < poly->terms + poly->count; term++)
        for (size_t i = 0; i < term->degree && term->factor > 0; i++)
            json_object_set_new(draft->used, term->names[i], json_true());
    draft->degree = MAX(draft->degree, extent_degree(draft, poly));
    AUTO(free) char *text = poly_text(poly);
    return poly_degree(poly) ? json_string(text) : json_integer(strtoll(text, NULL, 10));
}

static bool has_integers(const json_t *arg, bool scalar_only)
{
    const char *type = json_get_text(arg, "element");
    return type &&
           matches(type, scalar_only ? "^u?(char|short|int|long)$|signed" : "char|short|int|long|signed");
}

static bool is_limit(const struct code *code, const char *name)
{
    for (size_t at = code->first; at < code->last; at++)
        if (is_limited_at(code, at) && str_eq(code_word(code, at + 2 + code_says(code, at + 2, "(")), name))
            return true;
    return false;
}

static void add_known(struct draft *draft, const char *name, const struct poly *value, bool is_buffer)
{
    PUSH(draft->bounds.known, draft->bounds.known_count) = (struct known){name, value, is_buffer};
}

static void name_scalars(struct draft *draft)
{
    const char *name;
    json_t *item;
    size_t i;
    json_object_foreach (draft->subject->parameters, name, item)
        add_known(draft, name, poly_number(&draft->arena, json_number_value(item)), false);
    json_array_foreach (draft->subject->args, i, item) {
        name = json_get_text(item, "name");
        if (!*name || !str_eq(json_get_text(item, "space"), "private") || !has_integers(item, true) ||
            matches(json_get_text(item, "element"), "char|short"))
            continue;
        int value = matches(name, SMALL_NAMES)                                                        ? SMALL
                    : matches(name, ZERO_NAMES)                                                       ? 0
                    : matches(name, EXTENT_NAMES) || str_eq(name, "K") || is_limit(draft->code, name) ? EXTENT
                                                                                                      : 1;
        add_known(draft, name, poly_name(&draft->arena, add_name(draft, name, value)), false);
    }
}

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
            if (limit && extent_degree(draft, limit))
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
        const char *name = draft->dims > 1 ? find_extent(draft, side_patterns[dim], 0) : NULL;
        name = name ? name : find_extent(draft, "^size$", 0);
        for (size_t skip = dim + 1; !name && !has_image && skip--;)
            name = find_extent(draft, ".", skip);
        if (!size && !name)
            name = add_name(draft, draft->dims > 1 ? side_names[dim] : "n", EXTENT);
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
        if (!(bounds_known(&draft->bounds, word) || code_macro(code, word)) || !matches(word, GROUP_MACROS) ||

            number_at(draft, at) < 2 || pow(number_at(draft, at), (double)draft->dims) > 1024)
            continue;
        if (!found || matches(word, axis_patterns[dim]))
            found = at;
    }
    return found;
}

/* hone tunes the work-group size itself, unless the kernel depends on it. */
static void choose_local(struct draft *draft)
{
    const struct subject *subject = draft->subject;
    if (!subject->required[0] && !reaches(draft, "get_local_id") && !reaches(draft, "get_group_id"))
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

static const struct poly *product(struct draft *draft, const struct poly *const sizes[3])
{
    const struct poly *all = poly_number(&draft->arena, 1);
    for (size_t dim = 0; dim < MIN(draft->dims, 3); dim++)
        all = poly_multiply(&draft->arena, all, sizes[dim]);
    return all;
}

static const struct poly *first_extent(struct draft *draft)
{
    const char *name = find_extent(draft, ".", 0);
    return name ? poly_name(&draft->arena, name) : draft->bounds.global[0];
}

/* Integer buffers may hold indices, which are then kept below the first extent. */
static void name_index_buffers(struct draft *draft)
{
    size_t i;
    json_t *arg;
    json_array_foreach (draft->subject->args, i, arg) {
        if (str_eq(json_get_text(arg, "space"), "private") || !has_integers(arg, true))
            continue;
        bool narrow = matches(json_get_text(arg, "element"), "char|short");
        add_known(draft, json_get_text(arg, "name"),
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
        if (!matches(name, "^v(load|store)[0-9]+$"))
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
        count = larger(draft, count, need ? need : otherwise);
        *is_read |= !code_says(code, at + 1, "[") || !code_says(code, code_closing(code, at + 1) + 1, "=");
    }
    return count ? count : otherwise;
}

/* An element for each work-item, or a matrix or a volume where the extents make a larger one. */
static const struct poly *generous_count(struct draft *draft)
{
    const struct poly *items = product(draft, draft->bounds.global);
    const char *second = find_extent(draft, ".", 1);
    if (!items)
        return first_extent(draft);
    if (second)
        items = larger(draft, items,
                       poly_multiply(&draft->arena, first_extent(draft), poly_name(&draft->arena, second)));
    const struct poly *volume = poly_number(&draft->arena, 1);
    for (size_t dim = 0; dim < 3; dim++) {
        const char *side = find_extent(draft, axis_patterns[dim], 0);
        volume = poly_multiply(&draft->arena, volume, side ? poly_name(&draft->arena, side) : NULL);
    }
    return larger(draft, items, volume);
}

static void measure_loops(struct draft *draft, size_t first, size_t last, const struct poly *turns, int depth)
{
    const struct code *code = draft->code;
    draft->work = larger(draft, draft->work, turns);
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
        if (str_eq(code_word(code, at + 2), image) && matches(code->words[at], "^(read|write)_imageu?i$"))
            return str_ends(code->words[at], "ui") ? "uint4" : "int4";
    return "float4";
}

static json_t *draft_image(struct draft *draft, const char *name, size_t dims)
{
    json_t *size = json_array();
    for (size_t dim = 0; dim < dims; dim++)
        json_array_append_new(size, dim < draft->dims && draft->dims > 1
                                        ? expression(draft, draft->bounds.global[dim])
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
    return json_get_text(arg, "element") && !has_integers(arg, false) ? json_real(0.5) : json_integer(1);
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
        return expression(draft, count);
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
    json_t *count = expression(draft, rows);
    return JSON("{s:O, s:o, s:o*}", "type", element, "count", count, "fill",
                is_read && has_integers(arg, false) ? JSON("{s:i, s:i}", "min", 0, "max", DATA_MAX) : NULL);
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
        json_decref(expression(draft, known->value));
        json_object_set_new(fill, "max", json_sprintf("%s - 1", extent));
    }
}

static json_t *draft_args(struct draft *draft)
{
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

static json_t *draft_global(struct draft *draft)
{
    json_t *sizes = json_array();
    for (size_t dim = 0; dim < MIN(draft->dims, 3); dim++) {
        AUTO_JSON *size = expression(draft, draft->bounds.global[dim]);
        AUTO(free) char *items = poly_text(draft->bounds.global[dim]);
        AUTO(free) char *number = draft->local ? poly_text(draft->bounds.local[dim]) : NULL;
        const char *macro = json_string_value(json_array_get(draft->local, dim));
        json_array_append_new(sizes, number && draft->guarded[dim]
                                         ? json_sprintf("round_up(%s, %s)", items, macro ? macro : number)
                                         : json_incref(size));
    }
    return sizes;
}

static json_t *draft_problem(struct draft *draft)
{
    bool on_gpu = draft->subject->on_gpu;
    /* A CPU has no hardware to read images with. */
    double most_work = on_gpu ? 0x1p30 : reaches(draft, "read_imagef") ? 0x1p18 : 0x1p24;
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
        json_t *values = matches(name, EXTENT_MACROS) || matches(name, "precision") || value > 1024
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
    choose_global(&draft);
    choose_local(&draft);
    name_index_buffers(&draft);
    json_t *global = draft_global(&draft), *args = draft_args(&draft);
    AUTO_JSON *problem = draft_problem(&draft), *parameters = draft_parameters(&draft);
    json_object_update_new(document, JSON("{s:O*, s:o, s:O*, s:o, s:o*}", "problem",
                                          json_object_size(problem) ? problem : NULL, "args", args,
                                          "parameters", json_object_size(parameters) ? parameters : NULL,
                                          "global", global, "local", draft.local));
    free(draft.bounds.known);
    arena_clear(&draft.arena);
}
