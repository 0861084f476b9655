#include "daemon/knobs/rules.h"

#include "common/job/macros.h"
#include "daemon/knobs/kind.h"
#include "daemon/knobs/plans.h"

/* The first knobs are the job's parameters in order, so a parameter's slot is also its knob. */
struct context {
    const struct knobs *knobs;
    const struct expr *constraint; /* NULL in the rule on launch sizes */
    size_t *read;
    size_t read_count;
};

/* Only what the rule reads, since this runs millions of times. */
static void load_scope(const struct context *context, const choice *config, struct scope *scope)
{
    const struct job *job = context->knobs->kernel.job;
    memcpy(scope->slots + job->parameter_count, context->knobs->kernel.scope.slots + job->parameter_count,
           (job->problem_name_count + LIMIT_COUNT) * sizeof *scope->slots);
    for (size_t i = 0; i < context->read_count && context->read[i] < job->parameter_count; i++)
        scope->slots[context->read[i]] =
            context->knobs->list[context->read[i]].slot_values[config[context->read[i]]];
}

static bool constraint_holds(const void *argument, const choice *config)
{
    const struct context *context = argument;
    struct scope scope;
    struct value value;
    load_scope(context, config, &scope);
    return expr_eval(context->constraint, scope.slots, &value, NULL) && expr_is_true(value);
}

/* A work-group size of hone's choosing must divide the global size. One of the job's own is held only to the
 * device's limits: NVIDIA reports 256 for kernels that launch at 1024, and OpenCL 2 allows uneven groups. */
static bool launch_fits(const struct context *context, const choice *config, const struct job *job,
                        const struct scope *scope)
{
    const struct knobs *knobs = context->knobs;
    struct range range;
    struct error ignored;
    if (!range_eval(job, scope, &range, &ignored))
        return false;
    bool is_jobs_own = range.local[0];
    for (size_t i = 0; i < context->read_count; i++) {
        const struct knob *knob = &knobs->list[context->read[i]];
        if (knob->kind->resize && config[context->read[i]] != knob->baseline)
            knob->kind->resize(knob, config[context->read[i]], &range);
    }
    if (is_jobs_own)
        memcpy(range.global, range.local, sizeof range.global);
    size_t chosen = 0;
    for (size_t i = 0; i < range.dims; i++)
        chosen += range.local[i] != 0;
    return !chosen || (chosen == range.dims && range_check(&range, knobs->kernel.limits, NULL));
}

static bool launch_holds(const void *argument, const choice *config)
{
    const struct context *context = argument;
    const struct job *job = context->knobs->kernel.job;
    for (size_t sample = 0; sample < job->sample_count; sample++) {
        struct scope scope;
        load_scope(context, config, &scope);
        scope_set_sample(&scope, job, sample);
        if (!launch_fits(context, config, job->samples[sample].job, &scope))
            return false;
    }
    return true;
}

static bool is_read(const struct knobs *knobs, size_t knob, const struct expr *constraint)
{
    const struct job *job = knobs->kernel.job;
    if (knob >= job->parameter_count)
        return !constraint && knobs->list[knob].kind->resize;
    if (constraint)
        return expr_uses(constraint, knob, 1);
    for (size_t sample = 0; sample < job->sample_count; sample++)
        if (range_uses(job->samples[sample].job, knob, 1))
            return true;
    return false;
}

static struct rule make_rule(struct knobs *knobs, const struct expr *constraint)
{
    struct context *context = ARENA_ARRAY(&knobs->arena, struct context, 1);
    *context = (struct context){knobs, constraint, ARENA_ARRAY(&knobs->arena, size_t, knobs->count)};
    for (size_t i = 0; i < knobs->count; i++)
        if (is_read(knobs, i, constraint))
            context->read[context->read_count++] = i;
    return (struct rule){context->read, context->read_count, constraint ? constraint_holds : launch_holds,
                         context};
}

/* A failure counts only in a config that no constraint excludes, whatever their order. */
static bool evaluates(const struct job *job, const struct scope *scope, struct error *err)
{
    struct value value;
    for (size_t i = 0; i < job->constraint_count; i++)
        if (expr_eval(job->constraints[i], scope->slots, &value, NULL) && !expr_is_true(value))
            return true;
    if (!scope_check_macros(scope, job, err))
        return false;
    for (size_t i = 0; i < job->constraint_count; i++)
        if (!expr_eval(job->constraints[i], scope->slots, &value, err))
            return FAIL_AT(err, "%s: constraints[%zu]", job->name, i);
    for (size_t i = 0; i < job->dims; i++) {
        if (!expr_eval(job->global[i], scope->slots, &value, err))
            return FAIL_AT(err, "%s: global[%zu]", job->name, i);
        if (job->local[i] && !expr_eval(job->local[i], scope->slots, &value, err))
            return FAIL_AT(err, "%s: local[%zu]", job->name, i);
    }
    return true;
}

/* Deeper in the space, an expression that fails only rules its config out. */
static bool check_each_value(const struct knobs *knobs, struct error *err)
{
    const struct job *job = knobs->kernel.job;
    struct scope scope = knobs->kernel.scope;
    for (size_t i = 0; i < job->parameter_count; i++) {
        const struct parameter *parameter = &job->parameters[i];
        for (size_t v = 0; v < parameter->count; v++) {
            scope.slots[i] = parameter->values[v];
            if (evaluates(job, &scope, err))
                continue;
            AUTO_BUF value = {0};
            value_print(parameter->values[v], &value);
            return FAIL(err, ERR_BAD_JOB, "%s, with %s = %s", err->message, parameter->name,
                        buf_text(&value));
        }
        scope.slots[i] = knobs->kernel.scope.slots[i];
    }
    return true;
}

/* A rule prunes only once all of its knobs are set, so `a and b` is two rules. The caller frees. */
static const struct expr **list_conditions(struct knobs *knobs, size_t *count)
{
    const struct job *job = knobs->kernel.job;
    const struct expr **list = NULL;
    *count = 0;
    for (size_t i = 0; i < job->constraint_count; i++) {
        const struct expr *const *parts = &job->constraints[i];
        size_t part_count = 1;
        if (*count < JOB_MAX_CONSTRAINTS)
            parts = expr_conditions(&knobs->arena, job->constraints[i], &part_count);
        for (size_t part = 0; part < part_count; part++)
            PUSH(list, *count) = parts[part];
    }
    return list;
}

const struct rule *rules_make(struct knobs *knobs, size_t *count, struct error *err)
{
    const struct job *job = knobs->kernel.job;
    if (!check_each_value(knobs, err))
        return NULL;
    size_t condition_count;
    AUTO(free) const struct expr **conditions = list_conditions(knobs, &condition_count);
    struct rule *rules = ARENA_ARRAY(&knobs->arena, struct rule, condition_count + 1 + PLANS_MAX_RULES);
    for (size_t i = 0; i <= condition_count; i++)
        rules[i] = make_rule(knobs, i < condition_count ? conditions[i] : NULL);
    *count = condition_count + 1;
    *count += plans_rules(knobs, rules + *count);
    if (launch_holds(rules[condition_count].context, knobs->baseline))
        return rules;
    struct range range;
    if (range_eval(job, &knobs->kernel.scope, &range, err))
        range_check(&range, knobs->kernel.limits, err);
    error_set(err, ERR_BAD_JOB, "%s: local: the baseline does not fit the device: %s", job->name,
              err->message);
    return NULL;
}
