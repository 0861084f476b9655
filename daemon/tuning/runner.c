#include "daemon/tuning/runner.h"

#include "common/check/signature.h"
#include "common/variant/launch.h"
#include "daemon/tuning/notes.h"
#include "daemon/tuning/unsteady.h"

#include <assert.h>

/* For filling and comparing buffers, which have no limit of their own. */
#define HOUSEKEEPING_SECONDS 600.0
#define LONGEST_WAIT_SECONDS 15.0
#define CALM_CHECK_SECONDS 1.0
#define LEAST_BUSY 0.75
/* One for each default range, one to return to the best, and the reruns that are not cut short. */
enum { REFERENCE_LAUNCHES = 12 };

/* All CPU devices and all builders share the cores. */
static struct lock cores;

void runner_close(struct runner *runner)
{
    if (runner->process)
        crew_end_runner(runner->shared->crew, TAKE(runner->process));
    runner->inputs = INPUTS_NONE;
    runner->first_seconds = 0;
    memset(runner->loaded, 0, sizeof runner->loaded);
}

void runners_add(struct runners *runners, uint64_t devices)
{
    for (; devices; devices &= devices - 1)
        PUSH(runners->list, runners->count) = (struct runner){runners, __builtin_ctzll(devices)};
}

static uint64_t queue_length_of(const struct runner *runner)
{
    return runner->lock.next - runner->lock.serving;
}

struct runner *runners_take(struct runners *runners)
{
    assert(runners->count);
    struct runner *freest = runners->list;
    for (size_t i = 1; i < runners->count; i++)
        if (queue_length_of(&runners->list[i]) < queue_length_of(freest))
            freest = &runners->list[i];
    lock_take(&freest->lock);
    return freest;
}

void runners_close(struct runners *runners)
{
    for (size_t i = 0; i < runners->count; i++)
        runner_close(&runners->list[i]);
}

void runners_clear(struct runners *runners)
{
    runners_close(runners);
    free(TAKE(runners->list));
    free(TAKE(runners->hollow));
    runners->count = 0;
}

static bool call(struct runner *runner, json_t *request, const struct buf *attached, size_t launches,
                 struct message *reply, struct error *err)
{
    const struct runners *shared = runner->shared;
    assert(runner->process);
    bool on_cpu = shared->target->is_cpu, timing = str_eq(json_get_text(request, "method"), "time");
    json_object_set_new(request, "run_s", json_real(shared->run_limit));
    json_object_set_new(request, "first_s", json_real(runner->first_seconds));
    launches *= shared->job->sample_count;
    double seconds =
        HOUSEKEEPING_SECONDS + (double)launches * (2 * shared->run_limit + runner->first_seconds);
    if (on_cpu)
        lock_take(&cores);
    if (on_cpu && timing)
        processes_pause(true);
    bool ok = process_call(runner->process, request, attached, seconds, reply, err);
    if (on_cpu && timing)
        processes_pause(false);
    if (on_cpu)
        lock_give(&cores);
    if (!ok && !process_is_alive(runner->process))
        runner_close(runner);
    return ok;
}

static bool load(struct runner *runner, size_t slot, const struct variant *variant, const struct buf *binary,
                 const char *options, struct error *err)
{
    assert(slot < WORKER_SLOTS);
    runner->loaded[slot] = (struct hash){0};
    AUTO_MESSAGE reply = {0};
    json_t *request = JSON("{s:s, s:i, s:O, s:O*, s:s?}", "method", "load", "slot", (int)slot, "config",
                           variant->config, "overrides", variant->overrides, "options", options);
    return call(runner, request, binary, 0, &reply, err);
}

static bool load_build(struct runner *runner, size_t slot, const struct variant *variant,
                       const struct build *build, struct error *err)
{
    struct hash parts[] = {hash_json(variant->config), build->key},
                identity = hash_bytes(parts, sizeof parts);
    if (str_eq(runner->loaded[slot].hex, identity.hex))
        return true;
    /* PoCL compiles again for each work-group size, at the first launch. */
    if (runner->shared->target->is_cpu)
        runner->first_seconds = fmax(runner->first_seconds, 2 + 4 * build->seconds);
    /* With any other options than the build's, NVIDIA misses its cache and compiles the binary again. */
    if (!load(runner, slot, variant, &build->reply.attached, json_get_text(build->reply.json, "options"),
              err))
        return false;
    runner->loaded[slot] = identity;
    return true;
}

static bool open_runner(struct runner *runner, struct error *err)
{
    const struct runners *shared = runner->shared;
    runner->process = crew_start_runner(shared->crew, runner->device, false, err);
    AUTO_MESSAGE reply = {0};
    return runner->process &&
           call(runner,
                JSON("{s:s, s:s, s:O, s:O, s:O}", "method", "setup", "name", shared->job->name, "job",
                     shared->job->document, "problem", shared->problem, "data", shared->data_paths),
                NULL, 0, &reply, err);
}

static double sum_of(const double *numbers, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += numbers[i];
    return sum;
}

/* Takes a time for each sample, and returns their weighted mean. */
static double read_times(const struct job *job, const json_t *times, double sample_ms[JOB_MAX_SAMPLES])
{
    for (size_t i = 0; i < job->sample_count; i++)
        sample_ms[i] = json_number_value(json_array_get(times, i));
    return job_mean_ms(job, sample_ms);
}

/* Once, since each worker measures it anew. */
static void note_spread(struct runners *shared, const struct message *reply)
{
    const char *note = json_get_text(reply->json, "spread");
    if (!note || shared->has_noted_spread)
        return;
    notes_add(shared->notes, "%s", note);
    shared->has_noted_spread = true;
}

static json_t *real_types(const struct runners *shared)
{
    json_t *types = json_array();
    for (size_t i = 0; i < shared->job->sample_count; i++)
        json_array_append_new(types, signature_real_types(shared->job->samples[i].job, shared->facts));
    return types;
}

static bool may_read_data(const struct facts *facts)
{
    for (size_t i = 0; facts && i < facts->arg_count; i++)
        if (facts->args[i].uses & (USE_READ | USE_ATOMIC))
            return true;
    return !facts;
}

static json_t *reference_request(const struct runners *shared, enum inputs inputs)
{
    json_t *request =
        JSON("{s:s, s:i, s:i, s:b, s:f, s:f, s:o, s:b, s:o}", "method", "reference", "slot", BASELINE_SLOT,
             "seed", inputs - INPUTS_FIRST, "signed", inputs == INPUTS_SIGNED, "slow_ms", shared->slow_ms,
             "rerun_s", shared->rerun_seconds, "types", real_types(shared), "reads",
             may_read_data(shared->facts), "leeways", unsteady_leeways(shared));
    if (shared->has_run_baseline)
        json_object_set_new(request, "range", json_integer((json_int_t)shared->default_range));
    return request;
}

static void take_first_reference(struct runners *shared, const json_t *reply)
{
    const char *hollow = json_get_text(reply, "hollow");
    notes_add_all(shared->notes, json_object_get(reply, "notes"));
    shared->default_range = (size_t)json_get_int(reply, "range");
    shared->hollow = hollow ? str_dup(hollow) : NULL;
    shared->has_run_baseline = true;
}

bool runner_prepare(struct runner *runner, enum inputs inputs, struct error *err)
{
    struct runners *shared = runner->shared;
    if (runner->inputs == inputs)
        return true;
    runner->inputs = INPUTS_NONE;
    AUTO_VARIANT baseline = {.config = json_object()};
    AUTO_MESSAGE reply = {0};
    if ((!runner->process && !open_runner(runner, err)) ||
        !build_wait(shared->baseline_build, INFINITY, err) ||
        !load_build(runner, BASELINE_SLOT, &baseline, shared->baseline_build, err))
        return false;
    double start = clock_now();
    if (!call(runner, reference_request(shared, inputs), NULL, REFERENCE_LAUNCHES, &reply, err))
        return false;
    shared->reference_seconds = clock_now() - start;
    double ms = read_times(shared->job, json_object_get(reply.json, "ms"), runner->reference_ms);
    if (inputs == INPUTS_FIRST && ms > 0)
        shared->extra_rounds = sum_of(runner->reference_ms, shared->job->sample_count) / ms - 1;
    if (!runner->usual_ms && inputs == INPUTS_FIRST && runners_find_slow(shared, ms)) {
        runner->usual_ms = ms;
        runner->calm_at = clock_now();
    }
    if (!shared->has_run_baseline)
        take_first_reference(shared, reply.json);
    note_spread(shared, &reply);
    unsteady_take(shared, json_object_get(reply.json, "left_out"));
    runner->inputs = inputs;
    return true;
}

bool runner_revive(struct runner *runner, struct error *err)
{
    return runner->inputs || runner_prepare(runner, INPUTS_FIRST, err);
}

static bool check(struct runner *runner, size_t slot, bool is_rerun, struct check *out, struct error *err)
{
    AUTO_MESSAGE reply = {0};
    json_t *request = JSON("{s:s, s:i, s:b}", "method", "check", "slot", (int)slot, "rerun", is_rerun);
    if (!call(runner, request, NULL, 1, &reply, err))
        return false;
    const char *overran = json_get_text(reply.json, "overran");
    if (overran) {
        /* It may have written anywhere, the baseline's output included. */
        runner_close(runner);
        return FAIL(err, ERR_WRONG, "%s", overran);
    }
    note_spread(runner->shared, &reply);
    *out = (struct check){bits_from_name(json_get_text(reply.json, "bits"))};
    double ms = read_times(runner->shared->job, json_object_get(reply.json, "ms"), out->sample_ms);
    out->ms = runner->shared->target->is_cpu ? NAN : ms;
    return true;
}

bool runner_check(struct runner *runner, size_t slot, const struct variant *variant,
                  const struct build *build, bool is_baseline, struct check *out, struct error *err)
{
    return load_build(runner, slot, variant, build, err) && check(runner, slot, is_baseline, out, err);
}

bool runner_assemble(struct runner *runner, const struct variant *variant, const struct build *build,
                     struct buf *code, enum bits *bits, struct error *err)
{
    AUTO_MESSAGE reply = {0};
    const char *options = json_get_text(build->reply.json, "options");
    if (!runner_revive(runner, err) ||
        !call(runner, JSON("{s:s, s:s?}", "method", "assemble", "options", options), &build->reply.attached,
              0, &reply, err))
        return false;
    if (!reply.attached.size)
        return true;
    struct check checked;
    AUTO(free) char *load_options = variant_options(runner->shared->job->options, variant->overrides);
    if (!load(runner, TRIAL_SLOT, variant, &reply.attached, load_options, err) ||
        !check(runner, TRIAL_SLOT, false, &checked, err))
        return false;
    *bits = bits_worst(*bits, checked.bits);
    buf_add(code, reply.attached.data, reply.attached.size);
    return true;
}

struct sample_times sample_times_of_round(const double sample_ms[JOB_MAX_SAMPLES])
{
    struct sample_times each;
    for (size_t i = 0; i < JOB_MAX_SAMPLES; i++)
        each.on[i] = (struct samples){{sample_ms[i]}, 1};
    return each;
}

static bool add_round(const struct job *job, const json_t *times, struct samples *means,
                      struct sample_times *each, struct error *err)
{
    double sample_ms[JOB_MAX_SAMPLES], mean = read_times(job, times, sample_ms);
    for (size_t i = 0; i < job->sample_count; i++)
        if (!(sample_ms[i] > 0))
            return FAIL(err, ERR_LAUNCH, "its time cannot be trusted: the device says %g ms", sample_ms[i]);
    for (size_t i = 0; each && i < job->sample_count; i++) {
        each->on[i].ms[means->count] = sample_ms[i];
        each->on[i].count = means->count + 1;
    }
    means->ms[means->count++] = mean;
    return true;
}

/* Restoring large buffers can take longer than the kernel. The least counts, since a call may have waited. */
static void measure_overhead(struct runners *shared, const json_t *times, double host_ms)
{
    size_t runs = 0;
    for (size_t slot = 0; slot < json_array_size(times); slot++) {
        const json_t *rounds = json_array_get(times, slot);
        for (size_t round = 0; round < json_array_size(rounds); round++, runs++) {
            double sample_ms[JOB_MAX_SAMPLES];
            read_times(shared->job, json_array_get(rounds, round), sample_ms);
            host_ms -= sum_of(sample_ms, shared->job->sample_count);
        }
    }
    double overhead_ms = host_ms / (double)MAX(runs, 1);
    if (overhead_ms > 0 && (!shared->overhead_ms || overhead_ms < shared->overhead_ms))
        shared->overhead_ms = overhead_ms;
}

static bool run_rounds(struct runner *runner, const size_t *slots, size_t count, size_t rounds, bool meters,
                       struct message *reply, struct error *err)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer((json_int_t)slots[i]));
    json_t *request = JSON("{s:s, s:o, s:i, s:b}", "method", "time", "slots", list, "rounds", (int)rounds,
                           "energy", meters);
    double start = clock_now();
    if (!call(runner, request, NULL, 4 * count * rounds, reply, err))
        return false;
    if (!meters)
        measure_overhead(runner->shared, json_object_get(reply->json, "ms"), 1e3 * (clock_now() - start));
    return true;
}

/* `lists` has the rounds of each slot. */
static bool add_rounds(const struct job *job, const json_t *lists, size_t count, size_t rounds,
                       struct samples *means, struct sample_times *each, struct error *err)
{
    for (size_t i = 0; i < count; i++)
        for (size_t round = 0; round < rounds && means[i].count < JUDGE_MAX_SAMPLES; round++)
            if (!add_round(job, json_array_get(json_array_get(lists, i), round), &means[i],
                           each ? &each[i] : NULL, err))
                return false;
    return true;
}

bool runner_time(struct runner *runner, const size_t *slots, size_t count, size_t rounds,
                 struct samples *means, struct sample_times *each, struct error *err)
{
    AUTO_MESSAGE reply = {0};
    return run_rounds(runner, slots, count, rounds, false, &reply, err) &&
           add_rounds(runner->shared->job, json_object_get(reply.json, "ms"), count, rounds, means, each,
                      err);
}

static void take_metering(struct runners *shared, const json_t *reply)
{
    shared->meter_seconds = json_get_number(reply, "meter_s");
    if (json_get_number(reply, "busy") < LEAST_BUSY)
        notes_add(shared->notes,
                  "some configs ran for under %.0f%% of the time in which their power was measured, so their "
                  "joules are rough: the rest went to launching them and restoring their buffers",
                  100 * LEAST_BUSY);
}

bool runner_measure(struct runner *runner, const size_t *slots, size_t count, size_t rounds,
                    struct samples *costs, struct sample_times *each, struct samples *times,
                    struct error *err)
{
    struct runners *shared = runner->shared;
    bool meters = runners_meter(shared);
    AUTO_MESSAGE reply = {0};
    if (!run_rounds(runner, slots, count, rounds, meters, &reply, err))
        return false;
    if (meters)
        take_metering(shared, reply.json);
    const json_t *ms = json_object_get(reply.json, "ms");
    const json_t *spent = meters ? json_object_get(reply.json, "millijoules") : ms;
    return add_rounds(shared->job, ms, count, rounds, times, NULL, err) &&
           add_rounds(shared->job, spent, count, rounds, costs, each, err);
}

/* A CPU's times wander far more than a GPU's without anything being wrong. */
static bool is_much_slower(const struct runner *runner, double ms, double than_ms)
{
    if (runner->shared->target->is_cpu)
        return ms > 2.5 * than_ms + 1;
    return ms > 1.3 * than_ms + 0.02;
}

bool runner_is_due_for_calm(const struct runner *runner)
{
    return clock_now() - runner->calm_at >
           fmax(CALM_CHECK_SECONDS, 100 * runners_round_seconds(runner->shared, runner->usual_ms));
}

bool runner_await_calm(struct runner *runner, double deadline, bool *disturbed, struct error *err)
{
    if (!runner_prepare(runner, INPUTS_FIRST, err))
        return false;
    if (runners_find_slow(runner->shared, runner->usual_ms) && !runner_is_due_for_calm(runner))
        return true;
    deadline = fmin(deadline, clock_now() + LONGEST_WAIT_SECONDS);
    for (int tries = 0;; tries++) {
        struct samples samples = {0};
        if (!runner_prepare(runner, INPUTS_FIRST, err) ||
            !runner_time(runner, &(size_t){BASELINE_SLOT}, 1, runner->usual_ms > 100 ? 1 : 3, &samples, NULL,
                         err))
            return false;
        double ms = samples_least(&samples);
        bool slower = runner->usual_ms && is_much_slower(runner, ms, runner->usual_ms);
        /* One slow reading is a blip. A much faster one shows that the earlier ones were disturbed. */
        *disturbed |= (slower && tries > 0) || is_much_slower(runner, runner->usual_ms, ms);
        if (!slower || (tries > 0 && clock_now() >= deadline)) {
            if (slower || !runner->usual_ms || ms < runner->usual_ms)
                runner->usual_ms = ms;
            break;
        }
        runner->shared->waiting_for_calm = tries > 0;
        fiber_sleep(tries ? fmin(deadline, clock_now() + 0.25) : 0);
    }
    runner->shared->waiting_for_calm = false;
    runner->calm_at = clock_now();
    if (*disturbed)
        notes_add(runner->shared->notes,
                  "something else used the device meanwhile, so some trials were timed again");
    return true;
}
