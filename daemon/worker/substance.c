#include "daemon/worker/substance.h"

/* The argument's profile on the first sample where it is telling, or else on one where it is written. NULL if
 * nothing of it is checked. */
static const struct profile *best_profile(const struct benches *benches, size_t arg)
{
    const struct profile *best = NULL;
    for (size_t i = 0; i < benches->count; i++) {
        const struct buffer *buffer = &benches->list[i].buffers[arg];
        if (buffer->reference && (!best || profile_hollowness(best, benches->reads_data)))
            best = &buffer->profile;
    }
    return best;
}

struct substance substance_measure(const struct benches *benches)
{
    struct substance substance = {0};
    for (size_t i = 0; i < benches->job->arg_count; i++) {
        const struct profile *profile = best_profile(benches, i);
        if (profile && profile_hollowness(profile, benches->reads_data))
            substance.hollow++;
        else if (profile)
            substance.telling++;
    }
    return substance;
}

void substance_describe(const struct benches *benches, struct buf *out)
{
    size_t count = 0;
    for (size_t i = 0; i < benches->job->arg_count; i++) {
        const struct profile *profile = best_profile(benches, i);
        const char *values = profile ? profile_hollowness(profile, benches->reads_data) : NULL;
        if (values)
            buf_printf(out, "%s %s to %s", count++ ? " and" : "it writes", values,
                       benches->job->args[i].name);
    }
    if (!count)
        buf_puts(out, "it writes nothing that can be checked");
}

static void add_zeroed_buffers(const struct job *job, struct buf *out)
{
    size_t count = 0;
    for (size_t i = 0; i < job->arg_count; i++)
        if (fill_defaults_to_zeros(&job->args[i]))
            buf_printf(out, "%s%s", count++ ? ", " : "; integers without a \"fill\" are all zero, as in ",
                       job->args[i].name);
}

bool substance_refuse(const struct benches *benches, struct error *err)
{
    AUTO_BUF cause = {0};
    substance_describe(benches, &cause);
    const char *advice = "see whether the scalars, the launch sizes and the fills give it work to do";
    if (benches->job->captured)
        advice = "capture a launch with other data";
    else if (substance_measure(benches).hollow)
        advice = "give its inputs a \"fill\" in the range that it works on";
    buf_printf(&cause, ", so a wrong config could pass: %s", advice);
    if (!benches->job->captured)
        add_zeroed_buffers(benches->job, &cause);
    return FAIL(err, ERR_PROVES_NOTHING, "%s", cause.data);
}
