#include "daemon/tuning/station.h"

#include "daemon/tuning/task.h"

/* For filling and comparing buffers, which have no limit of their own. */
#define HOUSEKEEPING_SECONDS 600.0
#define LONGEST_WAIT_SECONDS 15.0

/* All CPU devices and all builders share the cores. */
static struct lock cores;

void station_close(struct station *station)
{
    if (station->process)
        crew_dismiss(station->task->shift->crew, TAKE(station->process));
    station->inputs = INPUTS_NONE;
    station->first_seconds = 0;
    memset(station->loaded, 0, sizeof station->loaded);
}

static bool call(struct station *station, json_t *request, const struct buf *attached, size_t launches,
                 struct message *reply, struct error *err)
{
    const struct task *task = station->task;
    bool on_cpu = task->shift->target.is_cpu, timing = str_eq(json_get_text(request, "method"), "time");
    json_object_set_new(request, "run_s", json_real(task->run_limit));
    json_object_set_new(request, "first_s", json_real(station->first_seconds));
    double seconds = HOUSEKEEPING_SECONDS + (double)launches * (2 * task->run_limit + station->first_seconds);
    if (on_cpu)
        lock_take(&cores);
    if (on_cpu && timing)
        processes_pause(true);
    bool ok = process_call(station->process, request, attached, seconds, reply, err);
    if (on_cpu && timing)
        processes_pause(false);
    if (on_cpu)
        lock_give(&cores);
    if (!ok && !process_is_alive(station->process))
        station_close(station);
    return ok;
}

static bool load(struct station *station, size_t slot, const json_t *config, const struct buf *binary,
                 const char *options, struct error *err)
{
    station->loaded[slot] = (struct hash){0};
    AUTO_MESSAGE reply = {0};
    json_t *request = JSON("{s:s, s:i, s:O, s:s?}", "method", "load", "slot", (int)slot, "config", config,
                           "options", options);
    return call(station, request, binary, 0, &reply, err);
}

static bool load_build(struct station *station, size_t slot, const json_t *config, const struct build *build,
                       struct error *err)
{
    struct hash identity = hash_json(config);
    if (str_eq(station->loaded[slot].hex, identity.hex))
        return true;
    /* PoCL compiles again for each work-group size, at the first launch. */
    if (station->task->shift->target.is_cpu)
        station->first_seconds = fmax(station->first_seconds, 2 + 4 * build->seconds);
    /* With any other options than the build's, NVIDIA misses its cache and compiles the binary again. */
    if (!load(station, slot, config, &build->reply.attached, json_get_text(build->reply.json, "options"),
              err))
        return false;
    station->loaded[slot] = identity;
    return true;
}

static bool open_station(struct station *station, struct error *err)
{
    const struct task *task = station->task;
    const struct run *run = task->shift->run;
    station->process = crew_hire(task->shift->crew, station->device, false, err);
    AUTO_MESSAGE reply = {0};
    return station->process &&
           call(station,
                JSON("{s:s, s:s, s:O, s:O, s:O}", "method", "setup", "name", task->job->name, "job",
                     task->job->document, "problem", task->problem, "data", run->cell.data),
                NULL, 0, &reply, err);
}

bool station_prepare(struct station *station, enum inputs inputs, struct error *err)
{
    struct task *task = station->task;
    if (station->inputs == inputs)
        return true;
    station->inputs = INPUTS_NONE;
    AUTO_JSON *baseline = json_object();
    AUTO_MESSAGE reply = {0};
    if ((!station->process && !open_station(station, err)) ||
        !build_wait(task->baseline_build, INFINITY, err) ||
        !load_build(station, BASELINE_SLOT, baseline, task->baseline_build, err))
        return false;
    double start = clock_now();
    json_t *request = JSON("{s:s, s:i, s:i, s:b}", "method", "reference", "slot", BASELINE_SLOT, "seed",
                           inputs - INPUTS_FIRST, "signed", inputs == INPUTS_SIGNED);
    if (!call(station, request, NULL, 3, &reply, err))
        return false;
    task->reference_seconds = clock_now() - start;
    if (inputs == INPUTS_FIRST && !task->baseline)
        task_add_notes(task, json_object_get(reply.json, "notes"));
    station->inputs = inputs;
    return true;
}

bool station_revive(struct station *station, struct error *err)
{
    return station->inputs || station_prepare(station, INPUTS_FIRST, err);
}

static bool check(struct station *station, size_t slot, double *ms, struct error *err)
{
    AUTO_MESSAGE reply = {0};
    if (!call(station, JSON("{s:s, s:i}", "method", "check", "slot", (int)slot), NULL, 1, &reply, err))
        return false;
    const char *overran = json_get_text(reply.json, "overran");
    if (overran) {
        /* It may have written anywhere, the baseline's output included. */
        station_close(station);
        return FAIL(err, ERR_WRONG, "%s", overran);
    }
    *ms = station->task->shift->target.is_cpu ? NAN : json_get_number(reply.json, "ms");
    return true;
}

bool station_check(struct station *station, size_t slot, const json_t *config, const struct build *build,
                   double *ms, struct error *err)
{
    return load_build(station, slot, config, build, err) && check(station, slot, ms, err);
}

bool station_assemble(struct station *station, const json_t *config, const struct build *build,
                      struct buf *code, struct error *err)
{
    AUTO_MESSAGE reply = {0};
    const char *options = json_get_text(build->reply.json, "options");
    if (!station_revive(station, err) ||
        !call(station, JSON("{s:s, s:s?}", "method", "assemble", "options", options), &build->reply.attached,
              0, &reply, err))
        return false;
    double ms;
    if (reply.attached.size &&
        (!load(station, TRIAL_SLOT, config, &reply.attached, station->task->job->options, err) ||
         !check(station, TRIAL_SLOT, &ms, err)))
        return false;
    buf_add(code, reply.attached.data, reply.attached.size);
    return true;
}

bool station_time(struct station *station, const size_t *slots, size_t count, size_t rounds,
                  struct samples *samples, struct error *err)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer((json_int_t)slots[i]));
    AUTO_MESSAGE reply = {0};
    if (!call(station, JSON("{s:s, s:o, s:i}", "method", "time", "slots", list, "rounds", (int)rounds), NULL,
              4 * count * rounds, &reply, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        const json_t *times = json_array_get(json_object_get(reply.json, "samples"), i);
        for (size_t round = 0; round < rounds && samples[i].count < JUDGE_MAX_SAMPLES; round++) {
            double ms = json_number_value(json_array_get(times, round));
            if (!(ms > 0))
                return FAIL(err, ERR_LAUNCH, "its time cannot be trusted: the device says %g ms", ms);
            samples[i].ms[samples[i].count++] = ms;
        }
    }
    return true;
}

/* A CPU's times wander far more than a GPU's without anything being wrong. */
static bool is_much_slower(const struct station *station, double ms, double than_ms)
{
    return station->task->shift->target.is_cpu ? ms > 2.5 * than_ms + 1 : ms > 1.3 * than_ms + 0.02;
}

bool station_await_calm(struct station *station, double deadline, bool *disturbed, struct error *err)
{
    deadline = fmin(deadline, clock_now() + LONGEST_WAIT_SECONDS);
    struct event never = {0};
    for (int tries = 0;; tries++) {
        struct samples samples = {0};
        if (!station_prepare(station, INPUTS_FIRST, err) ||
            !station_time(station, &(size_t){BASELINE_SLOT}, 1, station->usual_ms > 100 ? 1 : 3, &samples,
                          err))
            return false;
        double ms = samples_least(&samples);
        bool slower = station->usual_ms && is_much_slower(station, ms, station->usual_ms);
        /* One slow reading is a blip. A much faster one shows that the earlier ones were disturbed. */
        *disturbed |= (slower && tries > 0) || is_much_slower(station, station->usual_ms, ms);
        if (!slower || (tries > 0 && clock_now() >= deadline)) {
            if (slower || !station->usual_ms || ms < station->usual_ms)
                station->usual_ms = ms;
            break;
        }
        station->task->waiting_for_calm = tries > 0;
        event_wait(&never, tries ? fmin(deadline, clock_now() + 0.25) : 0);
    }
    station->task->waiting_for_calm = false;
    station->calm_at = clock_now();
    if (*disturbed)
        task_note(station->task, "something else used the device meanwhile, so some trials were timed again");
    return true;
}
