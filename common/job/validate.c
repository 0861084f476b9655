/* Finds what would fail on every device, before any is asked. */
#include "common/job/fill/fill.h"
#include "common/job/macros.h"

static bool reads_limits(const struct job *job, const struct expr *expr)
{
    return expr_uses(expr, scope_limit_slot(job), LIMIT_COUNT);
}

static bool check_sizes(const struct job *job, const struct scope *scope, const char *key,
                        const struct expr *const exprs[3], size_t least, struct error *err)
{
    size_t size;
    for (size_t i = 0; i < job->dims && exprs[i]; i++)
        if (!reads_limits(job, exprs[i]) && !scope_size(scope, exprs[i], least, &size, err))
            return FAIL_AT(err, "%s: %s[%zu]", job->name, key, i);
    return true;
}

/* Of a buffer's contents only the first element is made, and files are left alone. */
static bool check_arg(const struct job *job, size_t index, const struct scope *scope, struct error *err)
{
    const struct arg *arg = &job->args[index];
    unsigned char element[JOB_MAX_VALUE_BYTES];
    size_t size;
    if (arg_uses(arg, scope_limit_slot(job), LIMIT_COUNT))
        return true;
    if (arg->kind == ARG_VALUE)
        return arg_value(job, index, scope, element, err);
    if (!arg_size(job, index, scope, &size, err))
        return false;
    const struct fill *fills[] = {&arg->fill, &arg->expect};
    for (size_t i = 0; i < COUNT(fills); i++)
        if (fills[i]->kind != FILL_NONE && fills[i]->kind != FILL_FILE &&
            !fill_write(job, index, fills[i], scope, &(struct fill_input){0}, element, arg->type.size, err))
            return false;
    return true;
}

static bool check_baseline(const struct job *job, const struct scope *scope, struct error *err)
{
    for (size_t i = 0; i < job->constraint_count; i++)
        if (!reads_limits(job, job->constraints[i]) && !scope_check_one(scope, job, i, err))
            return FAIL(err, ERR_BAD_JOB, "%s; the baseline must satisfy every constraint", err->message);
    for (size_t i = 0; i < job->macro_count; i++)
        if (!reads_limits(job, job->macros[i].value) && !scope_check_macro(scope, job, i, err))
            return false;
    for (size_t i = 0; i < job->arg_count; i++)
        if (!check_arg(job, i, scope, err))
            return false;
    return check_sizes(job, scope, "global", job->global, 1, err) &&
           check_sizes(job, scope, "local", job->local, 1, err) &&
           check_sizes(job, scope, "offset", job->offset, 0, err);
}

bool job_validate_problem(const struct job *job, const json_t *problem, struct error *err)
{
    static const uint64_t unread_limits[LIMIT_COUNT];
    AUTO(free) struct scope *scope = NEW(struct scope);
    for (size_t i = 0; i < job->sample_count; i++)
        if (!sample_scope(scope, job, i, problem, unread_limits, err) ||
            !check_baseline(job->samples[i].job, scope, err))
            return false;
    return true;
}

bool job_validate(const struct job *job, struct error *err)
{
    size_t count = json_array_size(job->problems);
    for (size_t i = 0; i < count; i++)
        if (!job_validate_problem(job, json_array_get(job->problems, i), err))
            return count > 1 && FAIL(err, ERR_BAD_JOB, "%s (in problem[%zu])", err->message, i);
    return true;
}
