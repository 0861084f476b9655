#include "daemon/tuning/run.h"

#include "daemon/crew/devices.h"
#include "daemon/runtime/folders.h"
#include "daemon/tuning/task.h"

static void note_failure(struct run *run, const struct error *err)
{
    if (!run->failure.code)
        run->failure = *err;
    if (err->code == ERR_DEVICE)
        devices_doubt();
}

/* Before the daemon was restarted. */
static bool was_done(const struct shift *shift, const json_t *problem)
{
    const json_t *summaries = shift->run->summaries;
    for (size_t i = 0; i < json_array_size(summaries); i++) {
        const json_t *summary = json_array_get(summaries, i);
        if (str_eq(json_get_text(summary, "target"), shift->target.hash.hex) &&
            json_equal(json_object_get(summary, "problem"), problem))
            return true;
    }
    return false;
}

static void work_shift(void *argument)
{
    struct shift *shift = argument;
    struct run *run = shift->run;
    size_t count = json_array_size(run->choices.problems);
    for (size_t i = 0; i < count && !run->cancelled; i++) {
        json_t *problem = json_array_get(run->choices.problems, i);
        shift->problems_left = count - 1 - i;
        struct error err;
        if (was_done(shift, problem) || task_work(shift, problem, &err))
            continue;
        /* One problem that fails does not cost the others their tuning. */
        bool fatal = err.code == ERR_DEVICE || err.code == ERR_STORE || err.code == ERR_BUILD;
        if (count > 1 && !fatal && err.code != ERR_CANCELLED) {
            AUTO(free) char *text = json_compact(problem);
            error_prefix(&err, "problem %s", text);
        }
        note_failure(run, &err);
        if (fatal)
            break;
    }
    crew_rest(shift->crew);
    turn_give(&shift->turn);
}

static bool plan_shifts(struct run *run, struct error *err)
{
    const struct devices *devices = devices_get(DEVICE_LIST_SECONDS, err);
    uint64_t left;
    if (!devices || !targets_select(devices->list, devices->count, run->choices.device, &left, err))
        return false;
    while (left) {
        const struct target *target = &devices->list[__builtin_ctzll(left)];
        uint64_t alike = 0;
        for (size_t i = 0; i < devices->count; i++)
            alike |= (uint64_t)str_eq(devices->list[i].hash.hex, target->hash.hex) << i;
        struct turn turn = {run->stored.submission.owner, alike & left, run->choices.urgent};
        PUSH(run->shifts, run->shift_count) = (struct shift){run, *target, .turn = turn};
        left &= ~alike;
    }
    for (struct shift *shift = run->shifts; shift < run->shifts + run->shift_count; shift++)
        shift->crew = crew_new(&shift->target, shift->turn.devices, &run->cell);
    return true;
}

static json_t *data_paths(const struct submission *submission)
{
    json_t *paths = json_object(), *hash;
    const char *name;
    json_object_foreach (submission->data, name, hash) {
        AUTO(free) char *path = folders_data_path(submission->owner, json_string_value(hash));
        json_object_set_new(paths, name, json_from_text(path));
    }
    return paths;
}

void run_work(struct run *run)
{
    struct error err;
    AUTO_JSON *data = data_paths(&run->stored.submission);
    char *cache = folders_hold_cache(run->stored.submission.owner, run->job->key.hex, &err);
    run->cell = (struct cell){cache, data, run->job->source->headers};
    if (!cache || !plan_shifts(run, &err))
        note_failure(run, &err);

    struct team shifts = {0};
    for (size_t i = 0; i < run->shift_count; i++)
        fiber_start(&shifts, work_shift, &run->shifts[i]);
    team_join(&shifts);

    for (size_t i = 0; i < run->shift_count; i++)
        crew_free(TAKE(run->shifts[i].crew));
    run->shift_count = 0;
    free(TAKE(run->shifts));
    folders_release_cache(cache);
    if (run->cancelled)
        error_set(&run->failure, ERR_CANCELLED, "cancelled; the trials so far are kept");
}

void run_interrupt(struct run *run)
{
    for (size_t i = 0; i < run->shift_count; i++)
        if (run->shifts[i].turn.held)
            crew_abort(run->shifts[i].crew);
    turns_wake();
}

bool run_is_working(const struct run *run)
{
    bool working = false;
    for (size_t i = 0; i < run->shift_count; i++)
        working |= run->shifts[i].turn.held;
    return working;
}

json_t *run_progress(const struct run *run)
{
    json_t *tasks = json_array();
    for (size_t i = 0; i < run->shift_count; i++)
        if (run->shifts[i].task)
            json_array_append_new(tasks, task_progress(run->shifts[i].task));
    return tasks;
}
