#include "client/layer/record.h"

#include "client/layer/objects.h"
#include "client/layer/snapshot.h"
#include "common/base/clock.h"

#include <stdio.h>
#include <unistd.h>

/* The step is prime, so as not to keep time with a loop in the application. */
enum { TIMED_AT_FIRST = 16, TIMED_STEP = 127 };
#define LAST_CALLBACKS_SECONDS 0.05

void record_overlaps(struct site *site, struct kernel *kernel)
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

static void note_args(struct site *site, struct kernel *kernel)
{
    for (size_t i = 0; i < kernel->function->arg_count; i++) {
        const struct given *given = &kernel->args[i];
        if (!given->is_set || kernel->slots[i].is_null || (site->traits[i] & TRAIT_VARIES))
            continue;
        uint64_t hash = hash_short(given->bytes, given->size) | 1, first = site->first[i];
        if ((first || !atomic_compare_exchange_strong(&site->first[i], &first, hash)) && first != hash)
            site->traits[i] |= TRAIT_VARIES;
    }
    if (site->capture == CAPTURE_UNDER_WAY || site->capture == CAPTURE_DONE)
        record_overlaps(site, kernel);
}

static void note_served(struct site *site, const struct choice *choice)
{
    site->tuned_launches++;
    if (choice->speedup > 0)
        atomic_store_explicit(&site->speedup, choice->speedup, memory_order_relaxed);
    enum bits seen = site->bits, worst = bits_worst(seen, choice->bits);
    while (worst != seen && !atomic_compare_exchange_weak(&site->bits, &seen, worst))
        worst = bits_worst(seen, worst);
}

void record_reason(struct site *site, const char *why)
{
    snprintf(site->why, sizeof site->why, "%s", why);
}

static bool wants_time(const struct site *site)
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

static void time_launch(struct site *site, cl_event event)
{
    static atomic_flag has_handler = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_handler))
        atexit(await_callbacks);
    awaited++;
    if (clSetEventCallback(event, CL_COMPLETE, add_time, site) != CL_SUCCESS)
        awaited--;
}

struct recorder {
    const struct function *function;
    struct hash target;
};

struct recorder *recorder_new(const struct function *function, const struct target *target)
{
    return mem_dup(&(struct recorder){function, target->hash}, sizeof(struct recorder));
}

void recorder_free(struct recorder *recorder)
{
    free(recorder);
}

void record_begin(struct record *out, struct recorder *recorder, const struct launch *launch,
                  const struct choice *choice)
{
    const struct function *function = recorder->function;
    struct site *site = ledger_site(ledger, function->name, function->key, recorder->target, &launch->range,
                                    sizeof launch->range);
    *out = (struct record){.site = site, .is_timed = site && wants_time(site)};
    if (site && choice->why && site->capture != CAPTURE_REFUSED && !site->launches)
        record_reason(site, choice->why);
    if (site && !kernel_refusal(launch->kernel)) {
        note_args(site, launch->kernel);
        if (choice->coverage != COVERAGE_EXACT || !choice->is_final)
            out->snapshot = snapshot_begin(site, launch->kernel, &launch->range, launch);
    }
    out->wants_original = out->snapshot;
    out->wants_event = out->is_timed || out->snapshot;
}

void record_end(struct record *record, const struct choice *choice, bool is_enqueued, cl_event event)
{
    struct site *site = record->site;
    if (site && is_enqueued) {
        site->launches++;
        if (choice->is_served)
            note_served(site, choice);
        else if (choice->coverage == COVERAGE_EXACT && choice->why)
            record_reason(site, choice->why);
        if (record->is_timed)
            time_launch(site, event);
    }
    if (record->snapshot)
        snapshot_end(record->snapshot, event);
}
