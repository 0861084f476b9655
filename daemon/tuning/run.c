#include "daemon/tuning/run.h"

#include "common/job/baseline.h"
#include "daemon/crew/devices.h"
#include "daemon/runtime/folders.h"
#include "daemon/tuning/notes.h"
#include "daemon/tuning/report.h"

enum { MOST_BASELINES = 6, MOST_CANDIDATES = 16 };

static void note_failure(struct run *run, const struct error *err)
{
    if (!run->failure.code)
        run->failure = *err;
    if (err->code == ERR_DEVICE)
        devices_doubt();
}

/* Before the daemon was restarted. */
static bool was_done(const struct target_run *target_run, const json_t *problem)
{
    const json_t *summaries = target_run->run->summaries;
    for (size_t i = 0; i < json_array_size(summaries); i++) {
        const json_t *summary = json_array_get(summaries, i);
        if (str_eq(json_get_text(summary, "target"), target_run->target.hash.hex) &&
            json_equal(json_object_get(summary, "problem"), problem))
            return true;
    }
    return false;
}

enum attempt { ATTEMPT_DONE, ATTEMPT_FAILED, ATTEMPT_BAD_BASELINE };

static enum attempt attempt(struct target_run *target_run, const struct job *job, json_t *problem,
                            size_t later_problems, struct error *err)
{
    struct run *run = target_run->run;
    double seconds = run->choices.seconds;
    struct task task = {
        .owner = run->stored.submission.owner,
        .job_id = run->stored.id,
        .kernel_id = run->stored.kernel_id,
        .job = job,
        .choices = &run->choices,
        .data_hashes = run->stored.submission.data,
        .data_paths = run->sandbox.data,
        .problem = problem,
        .target = &target_run->target,
        .crew = target_run->crew,
        .budget = {seconds, seconds * (double)later_problems, &target_run->turn, &run->cancelled},
    };
    target_run->task = &task;
    bool ok = task_work(&task, err);
    if (ok)
        json_array_append(run->summaries, task.summary);
    target_run->task = NULL;
    bool had_baseline = task.trials.baseline;
    task_clear(&task);
    if (ok)
        return ATTEMPT_DONE;
    bool is_the_configs = err->code == ERR_BUILD || err->code == ERR_LAUNCH || err->code == ERR_CRASHED;
    return is_the_configs && !had_baseline ? ATTEMPT_BAD_BASELINE : ATTEMPT_FAILED;
}

/* With a note if the baseline is not the job's own. */
static struct job *move_baseline(const struct job *job, json_t *baseline, struct error *err)
{
    struct job *moved = job_with_baseline(job, baseline, err);
    AUTO_BUF changes = {0};
    for (size_t i = 0; moved && i < job->parameter_count; i++) {
        const struct parameter *was = &job->parameters[i], *is = &moved->parameters[i];
        if (!value_equal(was->values[was->baseline], is->values[is->baseline]))
            buf_printf(&changes, "%s%s=%s in place of %s", changes.size ? ", " : "", is->name,
                       value_show(is->values[is->baseline]).text,
                       value_show(was->values[was->baseline]).text);
    }
    if (changes.size) {
        moved->notes = json_array();
        notes_add(moved->notes, "the first config does not build or run here, so the baseline has %s",
                  changes.data);
    }
    return moved;
}

/* Where the job leaves its baseline open, goes on to others until one runs. The first failure is reported. */
static bool tune_problem(struct target_run *target_run, json_t *problem, size_t later_problems,
                         struct error *err)
{
    const struct job *job = target_run->run->job;
    AUTO_JSON *tried = json_array();
    struct error first = {ERR_NONE};
    for (size_t i = 0; i < MOST_CANDIDATES && json_array_size(tried) < MOST_BASELINES; i++) {
        AUTO_JSON *baseline = baseline_candidate(job, problem, target_run->target.limits, i);
        if (!baseline || !json_array_add_once(tried, baseline))
            continue;
        AUTO(job_free) struct job *moved = move_baseline(job, baseline, err);
        enum attempt outcome =
            moved ? attempt(target_run, moved, problem, later_problems, err) : ATTEMPT_FAILED;
        if (outcome != ATTEMPT_BAD_BASELINE)
            return outcome == ATTEMPT_DONE;
        if (!first.code)
            first = *err;
    }
    if (!first.code)
        return attempt(target_run, job, problem, later_problems, err) == ATTEMPT_DONE;
    *err = first;
    return json_array_size(tried) > 1 &&
           FAIL(err, first.code, "%s\n%zu other configs failed as baselines too", first.message,
                json_array_size(tried) - 1);
}

static void work_on_target(void *argument)
{
    struct target_run *target_run = argument;
    struct run *run = target_run->run;
    size_t count = json_array_size(run->choices.problems);
    for (size_t i = 0; i < count && !run->cancelled; i++) {
        json_t *problem = json_array_get(run->choices.problems, i);
        struct error err;
        if (was_done(target_run, problem) || tune_problem(target_run, problem, count - 1 - i, &err))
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
    crew_end_workers(target_run->crew);
    turn_give(&target_run->turn);
}

static bool plan_targets(struct run *run, struct error *err)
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
        PUSH(run->targets, run->target_count) = (struct target_run){run, *target, .turn = turn};
        left &= ~alike;
    }
    for (struct target_run *target_run = run->targets; target_run < run->targets + run->target_count;
         target_run++)
        target_run->crew = crew_new(&target_run->target, target_run->turn.devices, &run->sandbox);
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
    run->sandbox =
        (struct sandbox){cache, data, run->job->source->headers, .environment = run->job->environment};
    if (!cache || !plan_targets(run, &err))
        note_failure(run, &err);

    struct team targets = {0};
    for (size_t i = 0; i < run->target_count; i++)
        fiber_start(&targets, work_on_target, &run->targets[i]);
    team_join(&targets);

    for (size_t i = 0; i < run->target_count; i++)
        crew_free(TAKE(run->targets[i].crew));
    run->target_count = 0;
    free(TAKE(run->targets));
    folders_release_cache(cache);
    if (run->cancelled)
        error_set(&run->failure, ERR_CANCELLED, "cancelled; the trials so far are kept");
}

void run_interrupt(struct run *run)
{
    for (size_t i = 0; i < run->target_count; i++)
        if (run->targets[i].turn.held)
            crew_abort(run->targets[i].crew);
    turns_wake();
}

bool run_is_working(const struct run *run)
{
    bool working = false;
    for (size_t i = 0; i < run->target_count; i++)
        working |= run->targets[i].turn.held;
    return working;
}

json_t *run_progress(const struct run *run)
{
    json_t *tasks = json_array();
    for (size_t i = 0; i < run->target_count; i++)
        if (run->targets[i].task)
            json_array_append_new(tasks, task_progress(run->targets[i].task));
    return tasks;
}
