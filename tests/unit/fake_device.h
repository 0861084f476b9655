/* A clock and a GPU for the tests of daemon/tuning, whose own code runs as it is. The linker puts the
 * __wrap_ functions here in the place of the clock's, the crew's and the reader's: tests/CMakeLists.txt lists
 * them.
 *
 * Time passes only while the device builds or runs something, or a fiber sleeps. */
#pragma once

#include "daemon/tuning/reader.h"
#include "tests/unit/job_fixture.h"

#include <assert.h>

enum fault {
    FAULT_NONE,
    FAULT_WRONG,
    FAULT_WRONG_ON_SECOND_INPUTS,
    FAULT_WRONG_AFTER_SECOND_INPUTS, /* passes on those, and on nothing from then on */
    FAULT_CRASHES_WHEN_TIMED,
    FAULT_CRASHES_BESIDE_OTHERS,
};

/* How the configs run that have all the members of `when`. The first that fits counts. */
struct behaviour {
    const char *when;
    double ms;
    enum fault fault;
    bool saw_second_inputs;            /* set by the device, as the counts below are */
    double sample_ms[JOB_MAX_SAMPLES]; /* on each of the job's samples; 0 stands for `ms` */
    double watts;

    size_t launches, meterings;
};

static struct {
    double now;
    struct behaviour *behaviours; /* the last has "" for `when` */
    double build_seconds;
    double noise; /* each launch is off by up to this fraction */
    /* Multiplies a launch's time, if set. `round` counts within one request, which has `entrants`. */
    double (*disturb)(const struct behaviour *behaviour, size_t round, size_t entrants);
    double busy_from, busy_until; /* another program has the device, and launches take three times as long */
    bool fails_on_signed, fails_on_unsigned; /* the baseline, on the second inputs */
    size_t deaths;                           /* so many of the next calls find the worker dead */

    size_t builds, workers, references;
} device;

struct process {
    bool dead, on_second_inputs;
    size_t sample_count;
    struct behaviour *slots[WORKER_SLOTS];
};

static bool config_has(const json_t *config, const char *members)
{
    AUTO_JSON *wanted = object_of(members);
    const char *name;
    json_t *value;
    json_object_foreach (wanted, name, value)
        if (!json_equal(json_object_get(config, name), value))
            return false;
    return true;
}

static struct behaviour *behaviour_of(const json_t *config)
{
    struct behaviour *behaviour = device.behaviours;
    while (!config_has(config, behaviour->when))
        behaviour++;
    return behaviour;
}

/* The noise depends only on what is launched and how often it has been, not on the order of fibers. */
static double launch(struct behaviour *behaviour, size_t sample, size_t round, size_t entrants)
{
    uint64_t seed[] = {behaviour - device.behaviours, behaviour->launches++};
    double chance = (double)(hash_short(seed, sizeof seed) % 2001) / 1000 - 1;
    double ms = behaviour->sample_ms[sample] ? behaviour->sample_ms[sample] : behaviour->ms;
    ms *= 1 + device.noise * chance;
    if (device.disturb)
        ms *= device.disturb(behaviour, round, entrants);
    if (device.now >= device.busy_from && device.now < device.busy_until)
        ms *= 3;
    device.now += 1e-3 * ms;
    return ms;
}

static json_t *launch_on_samples(const struct process *process, struct behaviour *behaviour, size_t round,
                                 size_t entrants)
{
    json_t *times = json_array();
    for (size_t sample = 0; sample < process->sample_count; sample++)
        json_array_append_new(times, json_real(launch(behaviour, sample, round, entrants)));
    return times;
}

static json_t *crash(struct process *process, struct error *error)
{
    process->dead = true;
    error_set(error, ERR_CRASHED, "the worker crashed");
    return NULL;
}

static json_t *answer_reference(struct process *process, const json_t *request, struct error *error)
{
    device.references++;
    process->on_second_inputs = json_get_int(request, "seed") > 0;
    bool fails = json_get_bool(request, "signed") ? device.fails_on_signed : device.fails_on_unsigned;
    if (process->on_second_inputs && fails)
        return crash(process, error);
    return JSON("{s:o}", "ms",
                launch_on_samples(process, process->slots[json_get_int(request, "slot")], 0, 1));
}

static json_t *answer_check(struct process *process, const json_t *request, struct error *error)
{
    struct behaviour *behaviour = process->slots[json_get_int(request, "slot")];
    assert(behaviour);
    AUTO_JSON *ms = launch_on_samples(process, behaviour, 0, 1);
    bool wrong = behaviour->fault == FAULT_WRONG ||
                 (behaviour->fault == FAULT_WRONG_ON_SECOND_INPUTS && process->on_second_inputs) ||
                 (behaviour->fault == FAULT_WRONG_AFTER_SECOND_INPUTS && behaviour->saw_second_inputs);
    behaviour->saw_second_inputs |= process->on_second_inputs;
    if (!wrong)
        return JSON("{s:O, s:s}", "ms", ms, "bits", "identical");
    error_set(error, ERR_WRONG, "y[0] differs");
    return NULL;
}

#define METER_SECONDS 0.3

/* A reading has the noise of a launch. */
static json_t *meter_on_samples(const struct process *process, struct behaviour *behaviour, size_t round,
                                size_t entrants)
{
    json_t *energies = launch_on_samples(process, behaviour, round, entrants);
    for (size_t sample = 0; sample < process->sample_count; sample++) {
        json_t *each = json_array_get(energies, sample);
        json_real_set(each, behaviour->watts * json_real_value(each));
        device.now += METER_SECONDS;
    }
    behaviour->meterings++;
    return energies;
}

static json_t *answer_time(struct process *process, const json_t *request, struct error *error)
{
    assert(!process->on_second_inputs);
    const json_t *slots = json_object_get(request, "slots");
    size_t count = json_array_size(slots);
    AUTO_JSON *samples = json_array(), *energies = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(samples, json_array());
        json_array_append_new(energies, json_array());
    }
    for (size_t round = 0; round < (size_t)json_get_int(request, "rounds"); round++) {
        for (size_t i = 0; i < count; i++) {
            struct behaviour *behaviour = process->slots[json_integer_value(json_array_get(slots, i))];
            assert(behaviour);
            if (behaviour->fault == FAULT_CRASHES_WHEN_TIMED ||
                (behaviour->fault == FAULT_CRASHES_BESIDE_OTHERS && count > 1))
                return crash(process, error);
            json_array_append_new(json_array_get(samples, i),
                                  launch_on_samples(process, behaviour, round, count));
            if (json_get_bool(request, "energy"))
                json_array_append_new(json_array_get(energies, i),
                                      meter_on_samples(process, behaviour, round, count));
        }
    }
    return JSON("{s:O, s:O, s:f, s:f}", "ms", samples, "millijoules", energies, "meter_s", METER_SECONDS,
                "busy", 1.0);
}

static json_t *answer(struct process *process, const json_t *request, struct error *error)
{
    const char *method = json_get_text(request, "method");
    if (device.deaths) {
        device.deaths--;
        return crash(process, error);
    }
    if (str_eq(method, "reference"))
        return answer_reference(process, request, error);
    if (str_eq(method, "check"))
        return answer_check(process, request, error);
    if (str_eq(method, "time"))
        return answer_time(process, request, error);
    if (str_eq(method, "load"))
        process->slots[json_get_int(request, "slot")] = behaviour_of(json_object_get(request, "config"));
    else if (str_eq(method, "setup"))
        process->sample_count =
            1 + json_array_size(json_object_get(json_object_get(request, "job"), "samples"));
    else
        assert(false);
    return json_object();
}

// NOLINTBEGIN(bugprone-reserved-identifier)
#define FAKE(name) __typeof__(name) __wrap_##name
FAKE(clock_gettime);
FAKE(fiber_sleep);
FAKE(crew_build);
FAKE(crew_builder_limit);
FAKE(crew_drop_builds);
FAKE(crew_abort);
FAKE(crew_start_runner);
FAKE(crew_end_runner);
FAKE(process_call);
FAKE(process_is_alive);
FAKE(reader_ask);

int __wrap_clock_gettime(clockid_t clock, struct timespec *out)
{
    (void)clock;
    *out = (struct timespec){(time_t)device.now, (long)(1e9 * fmod(device.now, 1))};
    return 0;
}

void __wrap_fiber_sleep(double deadline)
{
    /* A little past it, as a real sleep ends. */
    device.now = fmax(device.now, deadline) + 1e-3;
    fiber_yield();
}

/* The code is the same where the source and the options are. */
bool __wrap_crew_build(struct crew *crew, json_t *request, const struct buf *source, double seconds,
                       const bool *wanted, struct message *reply, double *took, struct error *error)
{
    (void)crew, (void)seconds, (void)wanted, (void)error;
    AUTO_JSON *taken = request;
    buf_add(&reply->attached, source->data, source->size);
    buf_puts(&reply->attached, json_get_text(taken, "options"));
    reply->json = JSON("{s:s}", "digest", hash_bytes(reply->attached.data, reply->attached.size).hex);
    device.builds++;
    device.now += device.build_seconds;
    *took = device.build_seconds;
    return true;
}

size_t __wrap_crew_builder_limit(const struct crew *crew)
{
    (void)crew;
    return 1;
}

/* A build here ends at once, so there is never one to break off. */
void __wrap_crew_drop_builds(struct crew *crew, double seconds)
{
    (void)crew, (void)seconds;
}

void __wrap_crew_abort(struct crew *crew)
{
    (void)crew;
}

struct process *__wrap_crew_start_runner(struct crew *crew, size_t index, bool cold, struct error *error)
{
    (void)crew, (void)index, (void)cold, (void)error;
    device.workers++;
    return NEW(struct process);
}

void __wrap_crew_end_runner(struct crew *crew, struct process *process)
{
    (void)crew;
    free(process);
}

bool __wrap_process_call(struct process *process, json_t *request, const struct buf *attached, double seconds,
                         struct message *reply, struct error *error)
{
    (void)attached, (void)seconds;
    assert(!process->dead);
    AUTO_JSON *taken = request;
    reply->json = answer(process, taken, error);
    return reply->json;
}

bool __wrap_process_is_alive(const struct process *process)
{
    return !process->dead;
}

json_t *__wrap_reader_ask(struct builds *builds, json_t *request, struct error *error)
{
    (void)builds, (void)request;
    error_set(error, ERR_BUILD, "there is no reader");
    return NULL;
}
// NOLINTEND(bugprone-reserved-identifier)
