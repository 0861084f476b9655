#include "daemon/tuning/unsteady.h"

#include "common/job/macros.h"
#include "daemon/tuning/notes.h"

/* No analysis covers what a tuned macro does. */
static bool has_analysis(const struct runners *runners)
{
    const struct job *job = runners->job;
    for (size_t i = 0; i < job->parameter_count; i++)
        if (job->parameters[i].count > 1 && (job->parameters[i].visible || job_compiles_parameter(job, i)))
            return false;
    return job->captured && runners->facts && runners->facts->arg_count == job->arg_count;
}

static bool holds_fractions(const struct arg *arg)
{
    for (size_t i = 0; i < arg->type.lane_count; i++)
        if (scalar_is_float(arg->type.lanes[i].scalar))
            return true;
    return arg->image.normalized;
}

/* Runs that agree with each other and not with the program more often mean that the job is not the program's
 * kernel, and a variant would then change the program's output. So that is excused only where the order of
 * work-items can explain it, and where the cut source cannot, which may round otherwise. */
static enum leeway leeway_of(const struct runners *runners, size_t arg)
{
    if (runners->left_out[arg])
        return LEEWAY_LEFT_OUT;
    if (!has_analysis(runners) || !(runners->facts->args[arg].uses & (USE_WRITTEN | USE_ATOMIC)))
        return LEEWAY_NONE;
    if (!runners->facts->depends_on_order || (runners->is_cut && holds_fractions(&runners->job->args[arg])))
        return LEEWAY_RERUNS;
    return LEEWAY_EXPECTED;
}

json_t *unsteady_leeways(const struct runners *runners)
{
    json_t *leeways = json_array();
    for (size_t i = 0; i < runners->job->arg_count; i++)
        json_array_append_new(leeways, json_integer(leeway_of(runners, i)));
    return leeways;
}

void unsteady_take(struct runners *runners, const json_t *left_out)
{
    for (size_t i = 0; i < json_array_size(left_out); i++) {
        size_t arg = (size_t)json_integer_value(json_array_get(left_out, i));
        if (arg >= runners->job->arg_count || runners->left_out[arg])
            continue;
        runners->left_out[arg] = true;
        notes_add(
            runners->notes,
            "%s is left out of the checks, since it differs between the original's own runs: only changes "
            "that analysis allows are tried",
            runners->job->args[arg].name);
    }
}

/* NULL if there is none. */
static const char *first_left_out(const struct runners *runners)
{
    for (size_t i = 0; i < runners->job->arg_count; i++)
        if (runners->left_out[i])
            return runners->job->args[i].name;
    return NULL;
}

bool unsteady_allows_tuning(const struct runners *runners, struct error *err)
{
    const char *name = first_left_out(runners);
    return !name || has_analysis(runners) ||
           FAIL(err, ERR_WRONG,
                "%s differs between its own runs, and the kernel could not be read, so nothing could vouch "
                "for a variant",
                name);
}

bool unsteady_allows(const struct trials *trials, const choice *config, struct error *err)
{
    const char *name = first_left_out(trials->runners);
    return !name || config_is_drop_in(trials->knobs, config, true) ||
           FAIL(err, ERR_WRONG, "it may change %s, which cannot be checked", name);
}

json_t *unsteady_names(const struct runners *runners)
{
    json_t *names = json_array();
    for (size_t i = 0; i < runners->job->arg_count; i++)
        if (runners->left_out[i])
            json_array_append_new(names, json_string(runners->job->args[i].name));
    return names;
}
