#include "daemon/worker/bench.h"

#include "common/base/clock.h"
#include "common/check/judge.h"
#include "common/variant/launch.h"
#include "daemon/worker/meter.h"
#include "daemon/worker/screen.h"

#include <assert.h>
#include <math.h>
#include <sys/time.h>

enum { MAX_BATCH = 32, CLOCK_TRIES = 4 };
#define RESOLVED_MS 0.15
#define HOST_SLACK_MS 5.0
#define CLOCK_SECONDS 1.5
/* So long a batch leaves the device idle for next to none of the time. */
#define METERED_BATCH_MS 10.0

bool benches_blame(size_t sample, struct error *err)
{
    /* A fault of the job's own names its place already. */
    return sample && err->code != ERR_BAD_JOB && FAIL_AT(err, "samples[%zu]", sample - 1);
}

bool bench_fill(struct bench *bench, struct fill_input inputs, struct error *err)
{
    for (size_t i = 0; bench->inputs.seed == 0 && i < bench->job->arg_count; i++)
        bench->buffers[i].first_spread = bench->buffers[i].profile.spread;
    bench->inputs = inputs;
    bench->scope = bench->baseline;
    for (size_t i = 0; i < bench->job->arg_count; i++) {
        buffer_clear(&bench->buffers[i]);
        if (arg_has_contents(&bench->job->args[i]) &&
            !buffer_fill(&bench->buffers[i], &bench->scope, inputs, err))
            return false;
    }
    return true;
}

/* Makes anew the buffers that depend on a parameter whose value differs. */
static bool fit_buffers(struct bench *bench, const struct scope *scope, struct error *err)
{
    const struct job *job = bench->job;
    for (size_t i = 0; i < job->arg_count; i++) {
        bool stale = !bench->buffers[i].handle;
        for (size_t slot = 0; slot < job->parameter_count; slot++)
            stale |= job->parameters[slot].visible && arg_uses(&job->args[i], slot, 1) &&
                     !value_equal(scope->slots[slot], bench->scope.slots[slot]);
        if (stale && arg_has_contents(&job->args[i]) &&
            !buffer_fill(&bench->buffers[i], scope, bench->inputs, err)) {
            /* The buffers are now of two scopes. */
            err->code = ERR_CRASHED;
            return false;
        }
    }
    bench->scope = *scope;
    return true;
}

static bool set_arg(struct bench *bench, const struct entrant *entrant, size_t index, size_t *local_bytes,
                    struct error *err)
{
    const struct arg *arg = &bench->job->args[index];
    unsigned char bytes[JOB_MAX_VALUE_BYTES];
    size_t size = sizeof(cl_mem);
    const void *value = &bench->buffers[index].handle;
    if (arg->kind == ARG_SAMPLER) {
        value = &bench->samplers[index];
    } else if (arg->kind == ARG_VALUE) {
        value = bytes;
        if (!arg_size(bench->job, index, &entrant->scope, &size, err) ||
            !arg_value(bench->job, index, &entrant->scope, bytes, err))
            return false;
    } else if (arg->kind == ARG_LOCAL) {
        value = NULL;
        if (!variant_local_bytes(bench->job, entrant->overrides, index, &entrant->scope, &size, err))
            return false;
        *local_bytes += size;
    }
    cl_int status = clSetKernelArg(entrant->kernel, index, size, value);
    if (status == CL_INVALID_ARG_SIZE)
        return FAIL(err, ERR_BAD_JOB,
                    "%s: args[%zu].type: %s has %zu bytes, and the kernel's argument has another size",
                    bench->job->name, index, arg->name, size);
    return ocl_check(status, ERR_LAUNCH, "clSetKernelArg", err) || FAIL_AT(err, "%s", arg->name);
}

static bool set_extra_args(const struct bench *bench, const struct entrant *entrant, struct error *err)
{
    struct extra_args extra;
    if (!variant_args(bench->job, entrant->overrides, &entrant->scope, &extra, err))
        return false;
    for (size_t i = 0; i < extra.count; i++)
        if (!ocl_check(
                clSetKernelArg(entrant->kernel, bench->job->arg_count + i, sizeof(cl_int), &extra.at[i]),
                ERR_LAUNCH, "setting the variant's own argument", err))
            return false;
    return true;
}

static bool prepare(struct bench *bench, const struct entrant *entrant, struct error *err)
{
    if (!fit_buffers(bench, &entrant->scope, err))
        return false;
    size_t local_bytes = 0;
    for (size_t i = 0; i < bench->job->arg_count; i++)
        if (!set_arg(bench, entrant, i, &local_bytes, err))
            return false;
    if (!set_extra_args(bench, entrant, err))
        return false;
    /* PoCL aborts where other drivers refuse. */
    cl_ulong used = 0, most = bench->device->target.limits[LIMIT_LOCAL_MEM_SIZE];
    clGetKernelWorkGroupInfo(entrant->kernel, bench->device->id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof used, &used,
                             NULL);
    used = MAX(used, local_bytes);
    return used <= most ||
           FAIL(err, ERR_LAUNCH, "it needs %llu bytes of local memory, and the device has %llu",
                (unsigned long long)used, (unsigned long long)most);
}

static bool for_each_buffer(struct bench *bench, cl_int (*step)(struct buffer *), struct error *err)
{
    for (size_t i = 0; i < bench->job->arg_count; i++)
        if (bench->buffers[i].handle &&
            !ocl_check(step(&bench->buffers[i]), ERR_CRASHED, "copying a buffer", err))
            return false;
    return true;
}

/* No driver call can interrupt a kernel, so a launch that overstays ends the process. */
static void set_alarm(double seconds)
{
    struct itimerval timer = {.it_value = {(time_t)seconds, (suseconds_t)(1e6 * fmod(seconds, 1))}};
    setitimer(ITIMER_REAL, &timer, NULL);
}

static bool read_event_time(cl_event event, double *ms, struct error *err)
{
    cl_ulong start = 0, end = 0;
    cl_int state = CL_COMPLETE;
    clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    /* rusticl 22 still says CL_SUBMITTED of a launch that has ended. */
    if (state < 0 && !ocl_check(state, ERR_CRASHED, "the kernel faulted", err))
        return false;
    cl_int status = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    if (status == CL_SUCCESS)
        status = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    *ms = end > start ? 1e-6 * (double)(end - start) : 0;
    return ocl_check(status, ERR_LAUNCH, "reading the launch's time", err);
}

struct timing {
    double device_ms, host_ms; /* of all the launches together */
    double each_ms;
};

static bool launch(struct bench *bench, struct entrant *entrant, size_t count, struct timing *out,
                   struct error *err)
{
    cl_command_queue queue = bench->device->queue;
    cl_event events[MAX_BATCH] = {0};
    bool ok = for_each_buffer(bench, buffer_restore, err) &&
              ocl_check(clFinish(queue), ERR_CRASHED, "restoring", err);
    set_alarm(bench->run_seconds * (count > 1 ? 2 : 1) + (entrant->has_run ? 0 : bench->first_seconds));
    double start = clock_now();
    for (size_t i = 0; ok && i < count; i++)
        ok = (i == 0 || for_each_buffer(bench, buffer_restore, err)) &&
             ocl_check(ocl_enqueue(queue, entrant->kernel, &entrant->range, 0, NULL, &events[i]), ERR_LAUNCH,
                       "the launch", err);
    ok = ocl_check(clFinish(queue), ERR_CRASHED, "the kernel faulted", err) && ok;
    *out = (struct timing){0, 1e3 * (clock_now() - start)};
    set_alarm(0);
    entrant->has_run = true;
    struct samples times = {.count = count};
    for (size_t i = 0; i < count && events[i]; i++) {
        ok = ok && read_event_time(events[i], &times.ms[i], err);
        out->device_ms += times.ms[i];
        clReleaseEvent(events[i]);
    }
    out->each_ms = samples_steady_mean(&times);
    return ok;
}

static bool exceeds_host_time(struct timing timing)
{
    return timing.device_ms > 1.1 * timing.host_ms + 0.05;
}

bool bench_run(struct bench *bench, struct entrant *entrant, struct error *err)
{
    struct timing timing;
    if (!prepare(bench, entrant, err) || !launch(bench, entrant, 1, &timing, err))
        return false;
    /* A slow launch is not timed again, so one must not pass for slow on the device's word alone. */
    entrant->ms = exceeds_host_time(timing) ? 0 : timing.device_ms;
    return for_each_buffer(bench, buffer_gather, err);
}

bool bench_compare(struct bench *bench, bool is_rerun, enum bits *out, struct error *err)
{
    size_t count = bench->job->arg_count;
    enum bits each[JOB_MAX_ARGS], worst = BITS_IDENTICAL;
    bool overran = false, ok = true;
    screen_buffers(bench->device, bench->buffers, count, each);
    /* On past a difference, since a later buffer may show an overrun, which calls for a new process. */
    for (size_t i = 0; !overran && i < count; i++) {
        struct buffer *buffer = &bench->buffers[i];
        /* Only the host measures a difference. */
        bool cleared = is_rerun ? each[i] == BITS_IDENTICAL : each[i] != BITS_UNKNOWN;
        struct error found;
        if (!buffer->handle || cleared || buffer_compare(buffer, is_rerun, &each[i], &overran, &found)) {
            worst = bits_worst(worst, each[i]);
            continue;
        }
        if (ok || overran) {
            *err = found;
            bench->culprit = i;
        }
        ok = false;
    }
    for (size_t i = 0; !ok && i < count; i++)
        bench->buffers[i].dirty = true;
    bench->overran |= overran;
    if (ok)
        *out = worst;
    return ok;
}

/* The host's clock also runs while a launch is queued and this process is woken. That is within the slack on
 * some try, even on a busy host; after that, a time like the one borne out needs no second witness. */
static bool is_credible(const struct entrant *entrant, struct timing timing, size_t count)
{
    if (timing.device_ms <= 0 || exceeds_host_time(timing))
        return false;
    return count > 1 || timing.host_ms <= 4 * timing.device_ms + HOST_SLACK_MS ||
           (entrant->credible_ms > 0 && timing.device_ms >= entrant->credible_ms / 4);
}

/* A batch's restores take host time too, so a batch cannot show that a time is too short. It comes only after
 * one launch was borne out, or was too quick for the device's clock. */
static size_t batch_size(const struct entrant *entrant, struct timing last)
{
    if (entrant->ms > 0)
        return entrant->credible_ms > 0 ? (size_t)fmin(ceil(RESOLVED_MS / entrant->ms), MAX_BATCH) : 1;
    return last.host_ms < HOST_SLACK_MS ? MAX_BATCH : 1;
}

bool bench_time(struct bench *bench, struct entrant *entrant, struct error *err)
{
    if (!prepare(bench, entrant, err))
        return false;
    struct timing timing = {0, INFINITY};
    double patience = clock_now() + CLOCK_SECONDS, coarse_ms = 0;
    for (int doubts = 0; doubts < CLOCK_TRIES || clock_now() < patience;) {
        size_t count = batch_size(entrant, timing);
        if (!launch(bench, entrant, count, &timing, err))
            return false;
        entrant->ms = timing.each_ms;
        if (!is_credible(entrant, timing, count)) {
            doubts++;
            continue;
        }
        entrant->credible_ms = entrant->credible_ms > 0 ? entrant->credible_ms : entrant->ms;
        /* A batch that was sized by a cold launch is too small, and the next is at least twice as large. */
        if (count == MAX_BATCH || entrant->ms * (double)count >= RESOLVED_MS / 2)
            return true;
        coarse_ms = entrant->ms;
    }
    entrant->ms = coarse_ms;
    return coarse_ms > 0 ||
           FAIL(err, ERR_LAUNCH,
                "its time cannot be trusted: the device says %.4g ms where the host's clock says %.4g ms",
                timing.device_ms, timing.host_ms);
}

struct burst {
    struct bench *bench;
    struct entrant *entrant;
    size_t batch_size;
    double batches, sum_ms; /* of each batch's time for one launch */
};

static bool launch_batch(void *context, struct error *err)
{
    struct burst *burst = context;
    struct timing timing;
    if (!launch(burst->bench, burst->entrant, burst->batch_size, &timing, err))
        return false;
    burst->batches++;
    burst->sum_ms += timing.each_ms;
    return true;
}

bool bench_meter(struct bench *bench, struct entrant *entrant, struct error *err)
{
    assert(entrant->ms > 0);
    struct burst burst = {bench, entrant, (size_t)fmin(ceil(METERED_BATCH_MS / entrant->ms), MAX_BATCH)};
    double watts, start = clock_now();
    if (!meter_watts(launch_batch, &burst, 1e-3 * entrant->ms, &watts, err))
        return false;
    /* Not the time of a lone launch: a card that reaches its power limit slows down. */
    entrant->millijoules = watts * burst.sum_ms / burst.batches;
    entrant->busy = 1e-3 * burst.sum_ms * (double)burst.batch_size / (clock_now() - start);
    return true;
}
