#include "daemon/knobs/offers.h"

#include "common/job/macros.h"
#include "daemon/knobs/kind.h"
#include "daemon/knobs/samples.h"

#define MOST_SIZE ((int64_t)1 << 32)

const char *offers_parameter_reach(const struct job *job, size_t parameter)
{
    if (job_compiles_parameter(job, parameter))
        return "the source";
    if (job->parameters[parameter].visible)
        return "the arguments";
    for (size_t dim = 0; dim < job->dims; dim++)
        if (expr_uses(job->global[dim], parameter, 1) || expr_uses(job->offset[dim], parameter, 1))
            return "the launch's global range";
    return NULL;
}

char *offers_why_none(const struct kernel_info *kernel)
{
    const struct job *job = kernel->job;
    if (job->source->module)
        return str_dup("the kernel is a SPIR-V module");
    if (!kernel->facts || kernel->facts->arg_count != job->arg_count)
        return str_dup("the kernel could not be read");
    if (kernel->facts->shares_state)
        return str_format("a variant would not share the program's variables: %s",
                          kernel->facts->shares_state);
    if (kernel->requires_local && !job->local[0])
        return str_dup("the kernel has reqd_work_group_size, and the job gives no \"local\"");
    for (size_t i = 0; i < job->parameter_count; i++) {
        bool varies = job->parameters[i].count > 1 || job->parameters[i].baseline_expr;
        const char *reach = varies ? offers_parameter_reach(job, i) : NULL;
        if (reach)
            return str_format("the job tunes %s, which reaches %s", job->parameters[i].name, reach);
    }
    return NULL;
}

static bool add_arg(const struct kernel_info *kernel, size_t i, const struct scope *scope, json_t *launch,
                    struct error *err)
{
    const struct job *job = kernel->job;
    const struct arg *arg = &job->args[i];
    size_t size = 0;
    if (arg->kind == ARG_LOCAL && !arg_size(job, i, scope, &size, err))
        return false;
    json_array_append_new(json_object_get(launch, "local_bytes"),
                          size ? json_integer((json_int_t)size) : json_null());

    AUTO_JSON *value = NULL;
    if (arg_is_integer(arg)) {
        unsigned char bytes[JOB_MAX_VALUE_BYTES];
        if (!arg_value(job, i, scope, bytes, err))
            return false;
        value = value_to_json(scalar_load(arg->type.lanes->scalar, bytes));
    }
    bool is_known = json_is_integer(value);
    /* A job may give an integer with the other sign. Its conditions would then read the bytes otherwise than
     * the kernel does, and so would a proof from a value with the top bit set. */
    const char *own_type = json_string_value(kernel->facts->args[i].type);
    bool is_as_own = !is_known || !own_type || str_eq(own_type, scalar_name(arg->type.lanes->scalar));
    bool reads_alike = is_as_own || !((uint64_t)json_integer_value(value) >> (8 * arg->type.size - 1));
    bool is_fixed = is_known && reads_alike && arg->specialize && samples_share_value(kernel, i);
    /* A proof takes it that a typical value keeps its sign. */
    bool is_typical = is_known && is_as_own && samples_share_sign(kernel, i);
    json_array_append(json_object_get(launch, "typical"), is_typical ? value : json_null());
    json_array_append(json_object_get(launch, "scalars"), is_fixed ? value : json_null());
    return true;
}

static bool may_assume_apart(const struct job *job)
{
    for (size_t i = 0; i < job->arg_count; i++)
        if (job->args[i].kind == ARG_BUFFER && !job->args[i].specialize)
            return job->asks_restructure;
    return true;
}

static bool may_reorder(const struct job *job)
{
    return !job->exact && (job->relative_tolerance != 0 || job->absolute_tolerance > 0);
}

static json_t *list_of(const size_t sizes[3], size_t dims)
{
    json_t *list = json_array();
    for (size_t dim = 0; dim < dims; dim++)
        json_array_append_new(list, json_integer((json_int_t)sizes[dim]));
    return list;
}

json_t *offers_launch(const struct kernel_info *kernel, const struct scope *scope, const struct range *range,
                      struct error *err)
{
    const struct job *job = kernel->job;
    AUTO_JSON *launch =
        JSON("{s:o, s:o, s:o, s:[], s:[], s:[], s:b, s:b, s:b, s:I, s:I, s:I, s:b}", "global",
             list_of(range->global, range->dims), "local", sizes_to_json(range->local, range->dims), "offset",
             list_of(range->offset, range->dims), "scalars", "typical", "local_bytes", "any_size",
             !samples_share_launch(kernel), "apart", may_assume_apart(job), "reorder", may_reorder(job),
             "most_items", (json_int_t)kernel->limits[LIMIT_MAX_WORK_GROUP_SIZE], "most_local_bytes",
             (json_int_t)kernel->limits[LIMIT_LOCAL_MEM_SIZE], "compute_units",
             (json_int_t)kernel->limits[LIMIT_COMPUTE_UNITS], "is_cpu", kernel->is_cpu);
    for (size_t i = 0; i < job->arg_count; i++)
        if (!add_arg(kernel, i, scope, launch, err))
            return NULL;
    return TAKE(launch);
}

static size_t size_at(const json_t *list, size_t index, int64_t least)
{
    int64_t size = json_integer_value(json_array_get(list, index));
    return (size_t)MIN(MAX(size, least), MOST_SIZE);
}

static struct level take_level(const json_t *json)
{
    const json_t *sizes = json_object_get(json, "sizes"), *stage = json_object_get(json, "stage");
    struct level level = {MIN(json_array_size(sizes), 3), .can_split = json_get_bool(json, "split"),
                          .can_stage = json_is_array(stage)};
    for (size_t i = 0; i < COUNT(level.sizes); i++)
        level.sizes[i] = size_at(sizes, i, 1);
    for (size_t i = 0; i < COUNT(level.stage_bytes); i++)
        level.stage_bytes[i] = size_at(stage, i, 0);
    return level;
}

static const char *refusal_of(const struct kernel_info *kernel, enum transform transform)
{
    return json_get_text(json_object_get(kernel->offers, "refused"), transform_names[transform]);
}

struct offers offers_take(const struct kernel_info *kernel)
{
    AUTO(free) char *why_none = offers_why_none(kernel);
    const json_t *levels = json_object_get(kernel->offers, "levels");
    struct range range;
    struct error ignored;
    if (why_none || !json_array_size(levels) || !range_eval(kernel->job, &kernel->scope, &range, &ignored))
        return (struct offers){0};

    struct offers offers = {.by_groups = json_get_bool(kernel->offers, "by_groups")};
    for (enum transform transform = 0; transform < TRANSFORM_COUNT; transform++)
        if (!refusal_of(kernel, transform))
            offers.transforms |= kernel->job->restructure & 1U << transform;
    if (!json_get_bool(kernel->offers, "multiplies"))
        offers.transforms &= ~(1U << TRANSFORM_MULTIPLY);
    size_t most = offers_have(&offers, TRANSFORM_SPREAD) ? COUNT(offers.levels) : 1;
    for (; offers.level_count < MIN(json_array_size(levels), most); offers.level_count++) {
        struct level *level = &offers.levels[offers.level_count];
        *level = take_level(json_array_get(levels, offers.level_count));
        level->can_split &= offers_have(&offers, TRANSFORM_SPLIT);
        level->can_stage &= offers_have(&offers, TRANSFORM_STAGE);
        for (size_t dim = 0; offers.by_groups && range.local[0] && dim < range.dims; dim++)
            level->sizes[dim] = MAX(range.global[dim] / range.local[dim], 1);
    }
    return offers;
}

json_t *offers_refusals(const struct kernel_info *kernel)
{
    AUTO(free) char *why_none = offers_why_none(kernel);
    json_t *list = json_array();
    for (enum transform transform = 0; transform < TRANSFORM_COUNT; transform++) {
        const char *reason = why_none ? why_none : refusal_of(kernel, transform);
        if (reason && kernel->job->restructure >> transform & 1)
            json_array_append_new(list, JSON("{s:s, s:o}", "transform", transform_names[transform], "reason",
                                             json_from_text(reason)));
    }
    return list;
}

bool offers_want_tolerance(const struct kernel_info *kernel)
{
    return kernel->facts && kernel->job->restructure >> TRANSFORM_SPLIT & 1 &&
           json_get_bool(kernel->offers, "tolerance_opens_split");
}
