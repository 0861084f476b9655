#include "daemon/knobs/samples.h"

#include "common/variant/launch.h"

static bool share_value(const struct job *job, const struct scope *own, size_t sample, size_t arg)
{
    struct scope scope = *own;
    scope_set_sample(&scope, job, sample);
    unsigned char ours[JOB_MAX_VALUE_BYTES], theirs[JOB_MAX_VALUE_BYTES];
    struct error ignored;
    return arg_value(job, arg, own, ours, &ignored) &&
           arg_value(job->samples[sample].job, arg, &scope, theirs, &ignored) &&
           memcmp(ours, theirs, job->args[arg].type.size) == 0;
}

bool samples_share_value(const struct kernel_info *kernel, size_t arg)
{
    for (size_t sample = 1; sample < kernel->job->sample_count; sample++)
        if (!share_value(kernel->job, &kernel->scope, sample, arg))
            return false;
    return true;
}

bool samples_share_sign(const struct kernel_info *kernel, size_t arg)
{
    const struct job *job = kernel->job;
    size_t negative = 0;
    for (size_t sample = 0; sample < job->sample_count; sample++) {
        struct scope scope = kernel->scope;
        scope_set_sample(&scope, job, sample);
        unsigned char bytes[JOB_MAX_VALUE_BYTES];
        struct error ignored;
        if (!arg_value(job->samples[sample].job, arg, &scope, bytes, &ignored))
            return false;
        negative += scalar_load(job->args[arg].type.lanes->scalar, bytes).integer < 0;
    }
    return !negative || negative == job->sample_count;
}

bool samples_share_launch(const struct kernel_info *kernel)
{
    const struct job *job = kernel->job;
    struct error ignored;
    AUTO_JSON *own = launch_assumption(job, &kernel->scope, true, &ignored);
    for (size_t sample = 1; sample < job->sample_count; sample++) {
        struct scope scope = kernel->scope;
        scope_set_sample(&scope, job, sample);
        AUTO_JSON *other = launch_assumption(job->samples[sample].job, &scope, true, &ignored);
        if (!json_equal(own, other))
            return false;
    }
    return true;
}

static bool allows(const struct job *job, const struct variant *variant, size_t sample,
                   const json_t *assumption, struct error *err)
{
    const char *kind = json_get_text(assumption, "kind"), *name = json_get_text(assumption, "arg");
    const json_t *test = json_object_get(assumption, "test");
    struct scope scope = variant->scope;
    scope_set_sample(&scope, job, sample);
    if (str_eq(kind, "holds") && !variant_holds(job->samples[sample].job, test, &scope))
        return FAIL(err, ERR_LAUNCH, "it needs %s, which is not so", json_string_value(test));
    for (size_t arg = 0; str_eq(kind, "constant") && arg < job->arg_count; arg++)
        if (str_eq(job->args[arg].name, name) && !share_value(job, &variant->scope, sample, arg))
            return FAIL(err, ERR_LAUNCH, "it has another %s compiled in", name);
    return true;
}

bool samples_allow(const struct job *job, const struct variant *variant, struct error *err)
{
    for (size_t sample = 0; sample < job->sample_count; sample++)
        for (size_t i = 0; i < json_array_size(variant->assumptions); i++)
            if (!allows(job, variant, sample, json_array_get(variant->assumptions, i), err))
                return sample && FAIL_AT(err, "samples[%zu]", sample - 1);
    return true;
}
