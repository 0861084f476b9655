#include "daemon/knobs/breadth.h"

#include "common/job/macros.h"
#include "daemon/knobs/kind.h"
#include "daemon/knobs/plans.h"

/* Smaller numbers are more often a radius, a count of channels or a mode. */
enum { LEAST_SIZE = 16, LEAST_ROW = 64 };
/* An array is often this much longer than the size that describes it. */
enum { MOST_HALO = 2 };

/* Whether a work-group of any size computes the same. */
static bool ignores_group(const struct kernel_info *kernel)
{
    return kernel->facts && !kernel->facts->sees_group && !kernel->requires_local;
}

static bool sizes_only_group(const struct kernel_info *kernel, size_t parameter)
{
    const struct job *job = kernel->job;
    bool sizes_group = false;
    for (size_t dim = 0; dim < job->dims; dim++) {
        if (expr_uses(job->local[dim], job->parameter_count, job->problem_name_count))
            return false;
        sizes_group |= expr_uses(job->local[dim], parameter, 1);
    }
    for (size_t arg = 0; arg < job->arg_count; arg++)
        if (arg_uses(&job->args[arg], parameter, 1))
            return false;
    return sizes_group && ignores_group(kernel) && !offers_parameter_reach(job, parameter);
}

void knobs_find_ties(struct knobs *knobs)
{
    const struct job *job = knobs->kernel.job;
    for (size_t i = 0; i < job->parameter_count; i++) {
        knobs->list[i].sizes_only_group = sizes_only_group(&knobs->kernel, i);
        knobs->builds_for_one_problem |= job->parameters[i].baseline_expr && job_compiles_parameter(job, i);
    }
    for (size_t i = 0; i < job->macro_count; i++)
        knobs->builds_for_one_problem |=
            expr_uses(job->macros[i].value, job->parameter_count, job->problem_name_count);
}

struct ties config_ties(const struct knobs *knobs, const choice *config)
{
    struct ties ties = {config_is_restructured(knobs, config) && !plans_serve_any_size(knobs, config),
                        knobs->builds_for_one_problem, .assumes = config_assumes(knobs, config)};
    for (size_t i = 0; i < knobs->count; i++) {
        const struct knob_kind *kind = knobs->list[i].kind;
        if (config[i] == knobs->baseline[i])
            continue;
        if (kind == &constant_kind)
            ties.constants++;
        else if (kind == &local_kind || knobs->list[i].sizes_only_group)
            ties.group = true;
        else if (kind == &parameter_kind)
            ties.macros = true;
    }
    return ties;
}

bool config_covers(const struct knobs *knobs, const choice *wide, const choice *narrow)
{
    for (size_t i = 0; i < knobs->count; i++)
        if (knobs->list[i].kind == &constant_kind && wide[i] && !narrow[i])
            return false;
    struct ties few = config_ties(knobs, wide), many = config_ties(knobs, narrow);
    if (many.one_launch)
        return true;
    return !few.one_launch && few.macros <= many.macros && few.group <= many.group &&
           few.assumes <= many.assumes;
}

size_t config_narrowness(const struct knobs *knobs, const choice *config)
{
    struct ties ties = config_ties(knobs, config);
    size_t others = (size_t)ties.macros + ties.group + ties.assumes;
    return ties.constants + (ties.one_launch ? 4 : others);
}

/* A launch is its size rounded up to whole groups, or less a border. */
static bool is_about(size_t size, size_t items)
{
    return size >= LEAST_SIZE && size <= items + items / 4 && items < 2 * size;
}

static bool is_launch_size(const struct kernel_info *kernel, size_t size)
{
    struct range range;
    struct error ignored;
    if (!range_eval(kernel->job, &kernel->scope, &range, &ignored))
        return false;
    for (size_t dim = 0; dim < range.dims; dim++)
        if (is_about(size, range.global[dim]))
            return true;
    return false;
}

static bool is_buffer_size(const struct kernel_info *kernel, size_t size)
{
    const struct job *job = kernel->job;
    for (size_t arg = 0, bytes; size >= LEAST_ROW && arg < job->arg_count; arg++) {
        if (!arg_has_contents(&job->args[arg]) || !arg_size(job, arg, &kernel->scope, &bytes, NULL))
            continue;
        for (size_t halo = 0; halo <= MOST_HALO; halo++)
            if (bytes % (size + halo) == 0)
                return true;
    }
    return false;
}

/* A guess, which decides only which forms are worth a build. */
static bool looks_like_size(const struct kernel_info *kernel, size_t arg)
{
    const struct type *type = &kernel->job->args[arg].type;
    unsigned char bytes[JOB_MAX_VALUE_BYTES];
    struct error ignored;
    if (!arg_value(kernel->job, arg, &kernel->scope, bytes, &ignored))
        return false;
    for (const struct lane *lane = type->lanes; lane < type->lanes + type->lane_count; lane++) {
        struct value value = scalar_load(lane->scalar, bytes + lane->offset);
        if (value.kind == VALUE_INT && value.integer > 0 && value.integer <= UINT32_MAX &&
            (is_launch_size(kernel, (size_t)value.integer) || is_buffer_size(kernel, (size_t)value.integer)))
            return true;
    }
    return false;
}

void config_widen(const struct knobs *knobs, choice *config, enum kept_constants kept)
{
    for (size_t i = 0; i < knobs->count; i++) {
        const struct knob *knob = &knobs->list[i];
        if (knob->kind == &constant_kind &&
            (kept == KEEP_NO_CONSTANT || looks_like_size(&knobs->kernel, knob->index)))
            config[i] = false;
    }
    plans_set_any_size(knobs, config, true);
}

bool config_drop_unroll_factors(const struct knobs *knobs, choice *config)
{
    bool had_any = false;
    for (size_t i = 0; i < knobs->count; i++) {
        if (knobs->list[i].kind == &unroll_kind && knobs->list[i].numbers[config[i]] > 1) {
            config[i] = knobs->baseline[i];
            had_any = true;
        }
    }
    return had_any;
}

void config_narrow(const struct knobs *knobs, choice *config)
{
    for (size_t i = 0; i < knobs->count; i++)
        if (knobs->list[i].kind == &constant_kind && looks_like_size(&knobs->kernel, knobs->list[i].index))
            config[i] = true;
    plans_set_any_size(knobs, config, false);
}

void config_keep_constants_of(const struct knobs *knobs, choice *config, const choice *other)
{
    for (size_t i = 0; i < knobs->count; i++)
        if (knobs->list[i].kind == &constant_kind)
            config[i] &= other[i];
}

bool config_mask_group(const struct knobs *knobs, choice *config)
{
    if (!knobs->plans || knobs->plans->offers.by_groups || !config_ties(knobs, config).group)
        return false;
    AUTO_JSON *json = config_to_json(knobs, config, false);
    struct scope scope = knobs->kernel.scope;
    struct range range;
    struct error ignored;
    scope_set_config(&scope, knobs->kernel.job, json);
    if (!range_eval(knobs->kernel.job, &scope, &range, &ignored))
        return false;
    for (size_t i = 0; i < knobs->count; i++)
        if (knobs->list[i].kind->resize)
            knobs->list[i].kind->resize(&knobs->list[i], config[i], &range);
    plans_set_group(knobs, config, range.local);
    return true;
}

void variant_settle_any_size(const struct knobs *knobs, const choice *config, struct variant *variant)
{
    const struct kernel_info *kernel = &knobs->kernel;
    const struct range *range = &variant->range;
    struct ties ties = config_ties(knobs, config);
    variant->any_size = !ties.one_launch && !ties.macros;
    if (!variant->any_size || !ties.group)
        return;
    variant->any_size = ignores_group(kernel) && range_check(range, kernel->limits, NULL);
    if (variant->any_size)
        json_object_set_new(variant->overrides, "local", sizes_to_json(range->local, range->dims));
}
