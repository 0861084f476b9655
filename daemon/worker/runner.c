/* The requests that check and time variants. */
#include "common/variant/launch.h"
#include "daemon/worker/meter.h"
#include "daemon/worker/reference.h"
#include "daemon/worker/substance.h"

#include <math.h>

static struct benches benches;
static struct entrant entrants[WORKER_SLOTS][JOB_MAX_SAMPLES]; /* those of a slot share one kernel */

static bool map_data(const struct fill *fill, const json_t *paths, struct mapping *out, struct error *err)
{
    const char *path = fill->kind == FILL_FILE ? json_get_text(paths, fill->file) : NULL;
    return fill->kind != FILL_FILE || (path && file_map(path, out, err)) ||
           FAIL(err, ERR_BAD_JOB, "%s: the daemon has no copy of %s: submit the job again", benches.job->name,
                fill->file);
}

static bool set_up_args(struct bench *bench, const json_t *paths, struct error *err)
{
    for (size_t i = 0; i < bench->job->arg_count; i++) {
        const struct arg *arg = &bench->job->args[i];
        struct buffer *buffer = &bench->buffers[i];
        *buffer = (struct buffer){bench->device, bench->job, i};
        cl_int status = CL_SUCCESS;
        if (arg->kind == ARG_SAMPLER)
            bench->samplers[i] = clCreateSampler(bench->device->context, arg->sampler.normalized,
                                                 arg->sampler.addressing, arg->sampler.filter, &status);
        if (!ocl_check(status, ERR_LAUNCH, arg->name, err) ||
            !map_data(&arg->fill, paths, &buffer->fill_file, err) ||
            !map_data(&arg->expect, paths, &buffer->expect_file, err))
            return false;
    }
    return true;
}

json_t *runner_setup(struct device *device, const struct message *request, struct buf *attached,
                     struct error *err)
{
    (void)attached;
    const json_t *in = request->json, *problem = json_object_get(in, "problem");
    benches.job = job_from_json(json_get_text(in, "name"), json_object_get(in, "job"), NULL, err);
    if (!benches.job)
        return NULL;
    if (benches.job->objective == OBJECTIVE_ENERGY && !meter_open(device, err))
        return NULL;
    benches.count = benches.job->sample_count;
    for (size_t i = 0; i < benches.count; i++) {
        struct bench *bench = &benches.list[i];
        bench->device = device;
        bench->job = benches.job->samples[i].job;
        if (!sample_scope(&bench->baseline, benches.job, i, problem, device->target.limits, err) ||
            !set_up_args(bench, json_object_get(in, "data"), err))
            return NULL;
    }
    return json_object();
}

static struct entrant *entrants_at(const json_t *slot)
{
    return entrants[(size_t)json_integer_value(slot) % WORKER_SLOTS];
}

/* Also takes the request's limits. */
static struct entrant *requested(const struct message *request)
{
    for (size_t i = 0; i < benches.count; i++) {
        benches.list[i].run_seconds = json_get_number(request->json, "run_s");
        benches.list[i].first_seconds = json_get_number(request->json, "first_s");
    }
    return entrants_at(json_object_get(request->json, "slot"));
}

static json_t *latest_times(const struct entrant *slot)
{
    json_t *times = json_array();
    for (size_t i = 0; i < benches.count; i++)
        json_array_append_new(times, json_real(slot[i].ms));
    return times;
}

static json_t *latest_energies(const struct entrant *slot)
{
    json_t *energies = json_array();
    for (size_t i = 0; i < benches.count; i++)
        json_array_append_new(energies, json_real(slot[i].millijoules));
    return energies;
}

json_t *runner_load(struct device *device, const struct message *request, struct buf *attached,
                    struct error *err)
{
    (void)attached;
    /* Configs are kept, since a bench's scope may still borrow their text. They are small. */
    json_t *config = json_incref(json_object_get(request->json, "config"));
    struct entrant *slot = requested(request);
    if (slot->kernel)
        clReleaseKernel(slot->kernel);
    json_decref(slot->overrides);
    json_t *overrides = json_incref(json_object_get(request->json, "overrides"));
    for (size_t i = 0; i < benches.count; i++)
        slot[i] = (struct entrant){benches.list[i].baseline, overrides};
    for (size_t i = 0; i < benches.count; i++)
        if (!variant_launch(benches.list[i].job, config, overrides, &slot[i].scope, &slot[i].range, err))
            return NULL;

    AUTO(clReleaseProgram) cl_program program = worker_load(device, request, err);
    cl_kernel kernel = program ? ocl_kernel(program, benches.job->kernel, err) : NULL;
    if (!kernel)
        return NULL;
    for (size_t i = 0; i < benches.count; i++) {
        slot[i].kernel = kernel;
        ocl_require_local(kernel, device->id, &slot[i].range);
    }
    return json_object();
}

/* `types` has an object for each sample. */
static void take_real_types(json_t *types)
{
    static struct arena arena;
    static json_t *borrowed;
    arena_clear(&arena);
    json_decref(borrowed);
    borrowed = json_incref(types);
    for (size_t sample = 0; sample < benches.count; sample++) {
        for (size_t i = 0; i < benches.job->arg_count; i++) {
            struct type *type = &benches.list[sample].buffers[i].real_type;
            json_t *given = json_object_get(json_array_get(types, sample), benches.job->args[i].name);
            if (!type_from_json(&arena, given, type))
                *type = (struct type){0};
        }
    }
}

static void take_rules(const json_t *request)
{
    benches.reads_data = json_get_bool(request, "reads");
    benches.may_change_range = !json_object_get(request, "range");
    benches.default_range = (size_t)json_get_int(request, "range") % FILL_RANGE_COUNT;
    for (size_t i = 0; i < benches.job->arg_count; i++)
        benches.leeways[i] = json_integer_value(json_array_get(json_object_get(request, "leeways"), i));
}

static json_t *list_left_out(void)
{
    json_t *list = json_array();
    for (size_t i = 0; i < benches.job->arg_count; i++)
        if (benches.leeways[i] == LEEWAY_LEFT_OUT)
            json_array_append_new(list, json_integer((json_int_t)i));
    return list;
}

json_t *runner_reference(struct device *device, const struct message *request, struct buf *attached,
                         struct error *err)
{
    (void)device, (void)attached;
    struct entrant *baseline = requested(request);
    bool is_signed = json_get_bool(request->json, "signed");
    struct fill_input inputs = {json_get_int(request->json, "seed"), .signed_default = is_signed,
                                .perturb = is_signed && benches.job->captured};
    take_real_types(json_object_get(request->json, "types"));
    double slow_ms = json_get_number(request->json, "slow_ms");
    double rerun_seconds = json_get_number(request->json, "rerun_s");
    for (size_t i = 0; i < benches.count; i++) {
        benches.list[i].slow_ms = slow_ms > 0 ? slow_ms / (double)benches.count : INFINITY;
        benches.list[i].rerun_seconds = rerun_seconds > 0 ? rerun_seconds / (double)benches.count : INFINITY;
    }
    take_rules(request->json);
    AUTO_JSON *notes = json_array();
    if (!reference_make(&benches, baseline, inputs, notes, err))
        return NULL;
    bool is_hollow = !substance_measure(&benches).telling && !substance_refuse(&benches, err);
    return JSON("{s:o, s:O, s:o*, s:i, s:o, s:s*}", "ms", latest_times(baseline), "notes", notes, "spread",
                reference_spread_note(&benches), "range", (int)benches.default_range, "left_out",
                list_left_out(), "hollow", is_hollow ? err->message : NULL);
}

json_t *runner_check(struct device *device, const struct message *request, struct buf *attached,
                     struct error *err)
{
    (void)device, (void)attached;
    struct entrant *slot = requested(request);
    bool is_rerun = json_get_bool(request->json, "rerun");
    enum bits worst = BITS_IDENTICAL;
    for (size_t i = 0; i < benches.count; i++) {
        struct bench *bench = &benches.list[i];
        enum bits bits;
        if (!bench_run(bench, &slot[i], err) || !bench_compare(bench, is_rerun, &bits, err)) {
            benches_blame(i, err);
            return bench->overran ? JSON("{s:s}", "overran", err->message) : NULL;
        }
        worst = bits_worst(worst, bits);
    }
    return JSON("{s:o, s:s, s:o*}", "ms", latest_times(slot), "bits", bits_name(worst), "spread",
                is_rerun ? reference_spread_note(&benches) : NULL);
}

/* The order rotates, so that no slot always follows the same one. */
static bool time_round(const json_t *slots, size_t round, size_t sample, bool meters, struct error *err)
{
    struct bench *bench = &benches.list[sample];
    size_t count = json_array_size(slots);
    for (size_t turn = 0; turn < count; turn++) {
        size_t i = (round % 2 ? count - 1 - turn : turn) + round / 2;
        struct entrant *entrant = &entrants_at(json_array_get(slots, i % count))[sample];
        if ((!entrant->has_run && !bench_run(bench, entrant, err)) || !bench_time(bench, entrant, err) ||
            (meters && !bench_meter(bench, entrant, err)))
            return benches_blame(sample, err);
    }
    return true;
}

json_t *runner_time(struct device *device, const struct message *request, struct buf *attached,
                    struct error *err)
{
    (void)device, (void)attached;
    requested(request);
    const json_t *slots = json_object_get(request->json, "slots");
    size_t count = json_array_size(slots);
    bool meters = json_get_bool(request->json, "energy");
    double busy = 1;
    AUTO_JSON *times = json_array(), *energies = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(times, json_array());
        json_array_append_new(energies, json_array());
    }
    for (int64_t round = 0; round < json_get_int(request->json, "rounds"); round++) {
        for (size_t sample = 0; sample < benches.count; sample++)
            if (!time_round(slots, round, sample, meters, err))
                return NULL;
        for (size_t i = 0; i < count; i++) {
            const struct entrant *slot = entrants_at(json_array_get(slots, i));
            json_array_append_new(json_array_get(times, i), latest_times(slot));
            json_array_append_new(json_array_get(energies, i), latest_energies(slot));
            busy = fmin(busy, slot->busy);
        }
    }
    if (!meters)
        return JSON("{s:O}", "ms", times);
    return JSON("{s:O, s:O, s:f, s:f}", "ms", times, "millijoules", energies, "meter_s", meter_seconds(),
                "busy", busy);
}
