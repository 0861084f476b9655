/* A T1 file's launch. Beyond the schema, it follows Kernel Tuner for `ProblemSize`, the divisors and the
 * macros that tell a kernel its launch. */
#include "common/job/baseline.h"
#include "common/job/t1/parts.h"
#include "common/source/flags.h"

static const struct {
    const char *name, *divisors, *grid_size, *block_size;
} axes[] = {
    {"X", "GridDivX", "grid_size_x", "block_size_x"},
    {"Y", "GridDivY", "grid_size_y", "block_size_y"},
    {"Z", "GridDivZ", "grid_size_z", "block_size_z"},
};

static const char *keep(struct translation *t1, char *text)
{
    return arena_own(&t1->reader->scratch, text);
}

/* The text of an expression for a size: "1" where there is none, and NULL if it fails. */
static const char *size_text(struct translation *t1, json_t *json, const char *place)
{
    if (!json)
        return "1";
    AUTO_JSON *expression = t1_expression(t1, json, place);
    if (!expression)
        return NULL;
    return keep(t1, json_is_string(expression) ? str_dup(json_string_value(expression))
                                               : json_compact(expression));
}

/* In parentheses. Kernel Tuner drops the fraction that a true division leaves. */
static const char *whole(struct translation *t1, const char *text)
{
    const char *slash = strchr(text, '/');
    while (slash && slash[1] == '/')
        slash = strchr(slash + 2, '/');
    return keep(t1, str_format("%s(%s)", slash ? "int" : "", text));
}

static bool names_parameter(const char *text, json_t *space)
{
    json_t *parameters = t1_get(space, "TuningParameters");
    for (size_t length; *text; text += MAX(length, 1)) {
        AUTO(free) char *name = mem_dup(text, length = expr_name_length(text));
        for (size_t i = 0; length && i < MIN(list_size(parameters), JOB_MAX_PARAMETERS); i++)
            if (str_eq(json_get_text(list_item(parameters, i), "Name"), name))
                return true;
    }
    return false;
}

bool t1_problem(struct translation *t1, json_t *kernel, json_t *space)
{
    json_t *sizes = t1_get(kernel, "ProblemSize"), *problem = JSON("{}");
    json_object_set_new(t1->document, "problem", problem);
    if (list_size(sizes) > JOB_MAX_PROBLEM_NAMES)
        return REFUSE(t1->reader, T1_KERNEL ".ProblemSize", "more than %d entries", JOB_MAX_PROBLEM_NAMES);
    for (size_t i = 0; i < list_size(sizes); i++) {
        json_t *size = list_item(sizes, i);
        const char *text = keep(t1, str_format("problem_size_%zu", i));
        if (json_is_string(size) && json_string_length(size) <= EXPR_MAX_LENGTH &&
            names_parameter(json_string_value(size), space))
            text = whole(t1, json_string_value(size));
        else
            json_object_set(problem, text, size);
        json_array_append_new(t1->problem_sizes, json_from_text(text));
    }
    return true;
}

/* NULL for an empty list or text. */
static json_t *divisors_of(const json_t *kernel, size_t axis)
{
    json_t *divisors = t1_get(kernel, axes[axis].divisors);
    return list_size(divisors) && !str_eq(json_string_value(divisors), "") ? divisors : NULL;
}

/* Where a file has these, Kernel Tuner ignores its GlobalSize, which is then often wrong. */
static bool covers_problem(const struct translation *t1, const json_t *kernel)
{
    return json_array_size(t1->problem_sizes) &&
           (divisors_of(kernel, 0) || divisors_of(kernel, 1) || divisors_of(kernel, 2));
}

/* Work-items along one axis: enough groups of `local` to cover the problem. */
static const char *covering_size(struct translation *t1, json_t *divisors, size_t axis, const char *local)
{
    const char *extent = json_string_value(json_array_get(t1->problem_sizes, axis));
    const char *place = place_of_key(t1->reader, T1_KERNEL, axes[axis].divisors);
    if (!extent)
        return local;
    AUTO_BUF product = {0};
    for (size_t i = 0; i < list_size(divisors); i++) {
        const char *divisor = size_text(t1, list_item(divisors, i), place);
        if (!divisor)
            return NULL;
        buf_printf(&product, "%s%s", i ? " * " : "", whole(t1, divisor));
    }
    return keep(t1,
                str_format("ceil_div(%s, %s) * (%s)", extent, product.size ? product.data : local, local));
}

static const char *axis_size(struct translation *t1, json_t *kernel, const char *key, size_t axis)
{
    const char *place = place_of_key(t1->reader, place_of_key(t1->reader, T1_KERNEL, key), axes[axis].name);
    return size_text(t1, t1_get(t1_get(kernel, key), axes[axis].name), place);
}

static const char *global_size(struct translation *t1, json_t *kernel, size_t axis, bool counts_groups,
                               const char *local)
{
    if (covers_problem(t1, kernel))
        return covering_size(t1, divisors_of(kernel, axis), axis, local);
    if (divisors_of(kernel, axis))
        t1_note(t1, place_of_key(t1->reader, T1_KERNEL, axes[axis].divisors),
                "there is no ProblemSize to divide, so GlobalSize is used");
    const char *size = axis_size(t1, kernel, "GlobalSize", axis);
    return size && counts_groups && !str_eq(local, "1") ? keep(t1, str_format("(%s) * (%s)", size, local))
                                                        : size;
}

static bool read_axes(struct translation *t1, json_t *kernel, const char *key)
{
    const char *place = place_of_key(t1->reader, T1_KERNEL, key);
    t1_note_other_keys(t1, t1_get(kernel, key), place, WORDS("X", "Y", "Z"));
    return read_object(t1->reader, t1_get(kernel, key), place, NULL);
}

bool t1_launch(struct translation *t1, json_t *kernel)
{
    const json_t *unit = t1_get(kernel, "GlobalSizeType");
    size_t counts_groups = 0;
    if (!read_axes(t1, kernel, "LocalSize") ||
        (!covers_problem(t1, kernel) && !read_axes(t1, kernel, "GlobalSize")) ||
        (unit && !read_word(t1->reader, unit, T1_KERNEL ".GlobalSizeType", "size type",
                            WORDS("OpenCL", "CUDA", "Vulkan"), &counts_groups)))
        return false;

    json_t *globals = JSON("[]"), *locals = JSON("[]");
    json_object_set_new(t1->document, "global", globals);
    json_object_set_new(t1->document, "local", locals);
    size_t dims = 1;
    for (size_t axis = 0; axis < COUNT(axes); axis++) {
        const char *local = axis_size(t1, kernel, "LocalSize", axis);
        const char *global = local ? global_size(t1, kernel, axis, counts_groups, local) : NULL;
        if (!global)
            return false;
        json_array_append_new(globals, json_from_text(global));
        json_array_append_new(locals, json_from_text(local));
        if (!str_eq(global, "1") || !str_eq(local, "1"))
            dims = axis + 1;
    }
    while (json_array_size(globals) > dims) {
        json_array_remove(globals, dims);
        json_array_remove(locals, dims);
    }
    return true;
}

/* A macro that the source does not use is left out, since it would only keep configs from sharing builds. */
static void define(const struct job *job, const char *name, const char *expression, json_t *macros)
{
    AUTO_JSON *in_options = flags_macros(job->options, false);
    if (!job->is_spirv && source_may_use(job->source, name) && !json_object_get(in_options, name) &&
        !json_object_get(json_object_get(job->document, "parameters"), name))
        json_object_set_new(macros, name, json_from_text(expression));
}

void t1_macros(struct translation *t1, const struct job *job)
{
    AUTO_JSON *macros = JSON("{}");
    define(job, "kernel_tuner", "1", macros);
    /* In a file for another tuner, the kernel may have its own use for the other names. */
    bool is_kernel_tuners = json_object_size(macros) || json_array_size(t1->problem_sizes);
    for (size_t axis = 0; is_kernel_tuners && axis < COUNT(axes); axis++) {
        const char *local = axis < job->dims ? expr_text(job->local[axis]) : "1";
        const char *global = axis < job->dims ? expr_text(job->global[axis]) : "1";
        define(job, axes[axis].block_size, keep(t1, str_format("int(%s)", local)), macros);
        define(job, axes[axis].grid_size, keep(t1, str_format("int(ceil_div(%s, %s))", global, local)),
               macros);
    }
    if (json_object_size(macros))
        json_object_set(t1->document, "macros", macros);
}

void t1_compare_launch(struct translation *t1, const json_t *kernel, const struct job *job)
{
    AUTO(free) struct scope *scope = NEW(struct scope);
    struct error ignored;
    struct range range;
    if (covers_problem(t1, kernel) ||
        !scope_init(scope, job, json_array_get(job->problems, 0), usual_limits, &ignored))
        return;
    scope_set_config(scope, job, json_object_get(t1->document, "baseline"));
    for (size_t axis = 0; axis < COUNT(axes) && range_eval(job, scope, &range, &ignored); axis++) {
        const char *name = json_string_value(json_array_get(t1->problem_sizes, axis));
        size_t extent = name ? (size_t)json_get_int(json_array_get(job->problems, 0), name) : 0;
        size_t groups = (extent + range.local[axis] - 1) / range.local[axis];
        if (extent && groups * range.local[axis] != range.global[axis])
            t1_note(
                t1, T1_KERNEL ".GlobalSize",
                "%s gives %zu work-items, where Kernel Tuner would cover ProblemSize with %zu; give %s to "
                "follow ProblemSize",
                axes[axis].name, range.global[axis], groups * range.local[axis], axes[axis].divisors);
    }
}
