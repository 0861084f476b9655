/* Puts a launch before the guard, and launches the variant that it allows. Nothing here allocates. */
#include "client/layer/launch.h"

/* The guard takes it for granted that each argument is of the job's kind and size. */
static bool has_kinds_of(const struct job *job, struct kernel *kernel)
{
    for (size_t i = 0; i < job->arg_count; i++) {
        const struct arg *arg = &job->args[i];
        const struct given *given = &kernel->args[i];
        if (!given->is_set || (arg_has_contents(arg) && !kernel_locate(kernel, i, arg->kind == ARG_IMAGE)) ||
            (arg->kind == ARG_VALUE && (given->size != arg->type.size || kernel->slots[i].is_null)))
            return false;
    }
    return true;
}

void serve_choose(struct spot *spot, struct kernel *kernel)
{
    spot->offer = NULL;
    spot->is_missed = true;
    spot->why = spot->lack;
    for (struct offer *offer = spot->offers; offer < spot->offers + spot->offer_count; offer++) {
        const struct loadout *loadout = offer->loadout;
        const char *why = has_kinds_of(offer_job(offer), kernel) ? guard_problem(loadout->guard, kernel->args)
                                                                 : "its arguments are not those of its job";
        if (why) {
            spot->why = spot->offer ? spot->why : why;
            continue;
        }
        spot->why = "nothing beat the kernel as it is written";
        spot->offer = offer;
        spot->is_missed &= !offer_is_final(offer);
        spot->variant = guard_choose(loadout->guard, kernel->args, &spot->why);
        if (spot->variant + 1 < loadout->count)
            return;
    }
}

static bool send_args(struct offer *offer, size_t variant, cl_kernel target, const struct kernel *kernel)
{
    const struct job *job = offer_job(offer);
    uint64_t *sent = offer->sent + variant * job->arg_count;
    for (size_t i = 0; i < job->arg_count; i++) {
        if (sent[i] == kernel->slots[i].serial)
            continue;
        const struct given *given = &kernel->args[i];
        size_t size = given->size;
        if (job->args[i].kind == ARG_LOCAL)
            size = MAX(size, guard_local_size(offer->loadout->guard, variant, i));
        sent[i] = 0;
        if (clSetKernelArg(target, i, size, kernel->slots[i].is_null ? NULL : given->bytes) != CL_SUCCESS)
            return false;
        sent[i] = kernel->slots[i].serial;
    }
    return true;
}

/* A variant that cannot be launched gives way to the next that the guard allows. If the fault
 * is the application's, its own kernel reports that in the end. */
bool serve_launch(struct spot *spot, const struct launch *call, cl_event *event, struct choice *choice)
{
    const struct kernel *kernel = call->kernel;
    struct offer *offer = spot->offer;
    for (size_t variant = spot->variant; offer && variant + 1 < offer->loadout->count;) {
        const struct loaded *loaded = loadout_get(offer->loadout, variant);
        if (loaded->kernel && send_args(offer, variant, loaded->kernel, kernel) &&
            ocl_enqueue(call->queue, loaded->kernel, &loaded->range, call->wait_count, call->wait_list,
                        event) == CL_SUCCESS) {
            const struct plan *plan = &offer->loadout->config->plan;
            choice->speedup = variant ? 0 : plan->speedup;
            choice->bits = plan->variants[variant].bits;
            return true;
        }
        variant = guard_choose_from(offer->loadout->guard, variant + 1, kernel->args, &spot->why);
        spot->why = "its tuned variant could not be loaded or launched";
    }
    return false;
}
