#include "client/layer/watch.h"

#include "client/layer/objects.h"
#include "common/base/clock.h"

#include <stdio.h>
#include <unistd.h>

/* The step is prime, so as not to keep time with a loop in the application. */
enum { TIMED_AT_FIRST = 16, TIMED_STEP = 127 };
#define LAST_CALLBACKS_SECONDS 0.05

void watch_overlaps(struct site *site, struct kernel *kernel)
{
    const struct given *args = kernel->args;
    for (size_t i = 0; i < kernel->function->arg_count; i++) {
        void *handle;
        enum object_kind kind = object_given(&args[i], &handle);
        if (kind != OBJECT_BUFFER && !object_is_image(kind))
            continue;
        kernel_locate(kernel, i, object_is_image(kind));
        for (size_t j = 0; j < i; j++) {
            if (given_overlap(&args[i], &args[j])) {
                site->traits[i] |= TRAIT_OVERLAPS;
                site->traits[j] |= TRAIT_OVERLAPS;
            }
        }
    }
}

/* A scalar that differs from one that an earlier run held steady is not steady either. Otherwise a seed from
 * the clock would be tuned on every run, and served on none. */
static void compare_with_results(const struct spot *spot, const struct kernel *kernel)
{
    for (size_t o = 0; o < spot->offer_count; o++) {
        const struct plan *plan = &spot->offers[o].loadout->config->plan;
        const struct job *job = plan->question.job;
        for (size_t i = 0; i < job->arg_count; i++) {
            const struct given *given = &kernel->args[i];
            unsigned char bytes[JOB_MAX_VALUE_BYTES];
            struct error ignored;
            if (job->args[i].kind == ARG_VALUE && arg_is_derived(job, i) && !kernel->slots[i].is_null &&
                given->size == job->args[i].type.size &&
                arg_value(job, i, plan->variants->scope, bytes, &ignored) &&
                memcmp(bytes, given->bytes, given->size) != 0)
                spot->site->traits[i] |= TRAIT_VARIES;
        }
    }
}

/* So that tuning with a tolerance starts from what the exact tuning had learnt, and is needed only once. */
static void adopt_unsteady(struct site *site, const struct job *job)
{
    for (size_t i = 0; i < job->arg_count; i++)
        if (job->args[i].kind == ARG_VALUE && !job->args[i].specialize)
            site->traits[i] |= TRAIT_VARIES;
}

void watch_args(const struct spot *spot, struct kernel *kernel)
{
    struct site *site = spot->site;
    for (size_t i = 0; i < kernel->function->arg_count; i++) {
        const struct given *given = &kernel->args[i];
        if (!given->is_set || kernel->slots[i].is_null || (site->traits[i] & TRAIT_VARIES))
            continue;
        uint64_t hash = hash_short(given->bytes, given->size) | 1, first = site->first[i];
        if ((first || !atomic_compare_exchange_strong(&site->first[i], &first, hash)) && first != hash)
            site->traits[i] |= TRAIT_VARIES;
    }
    if (site->capture == CAPTURE_UNDER_WAY || site->capture == CAPTURE_DONE)
        watch_overlaps(site, kernel);
    if (!spot->is_missed || site->capture != CAPTURE_NONE)
        return;
    if (spot->offer)
        adopt_unsteady(site, offer_job(spot->offer));
    else
        compare_with_results(spot, kernel);
}

void watch_served(struct site *site, const struct offer *offer, size_t variant)
{
    const struct plan *plan = &offer->loadout->config->plan;
    if (!variant)
        atomic_store_explicit(&site->speedup, plan->speedup, memory_order_relaxed);
    enum bits seen = site->bits, worst = bits_worst(seen, plan->variants[variant].bits);
    while (worst != seen && !atomic_compare_exchange_weak(&site->bits, &seen, worst))
        worst = bits_worst(seen, worst);
}

void watch_tell(struct site *site, const char *why)
{
    snprintf(site->why, sizeof site->why, "%s", why);
}

bool watch_wants_time(const struct site *site)
{
    uint64_t launches = site->launches;
    return launches < TIMED_AT_FIRST || launches % TIMED_STEP == 0;
}

static atomic_size_t awaited;

static void add_time(cl_event event, cl_int state, void *argument)
{
    struct site *site = argument;
    cl_ulong start, end;
    if (state == CL_COMPLETE &&
        clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL) ==
            CL_SUCCESS &&
        clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL) == CL_SUCCESS &&
        end >= start) {
        site->timed_ns += end - start;
        site->timed++;
    }
    awaited--;
}

/* A driver may call back some time after clFinish has returned. */
static void await_callbacks(void)
{
    for (double deadline = clock_now() + LAST_CALLBACKS_SECONDS; awaited && clock_now() < deadline;)
        usleep(500);
}

void watch_time(struct site *site, cl_event event)
{
    static atomic_flag has_handler = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_handler))
        atexit(await_callbacks);
    awaited++;
    if (clSetEventCallback(event, CL_COMPLETE, add_time, site) != CL_SUCCESS)
        awaited--;
}
