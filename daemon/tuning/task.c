#include "daemon/tuning/task.h"

#include "daemon/crew/devices.h"
#include "daemon/runtime/db.h"
#include "daemon/tuning/examine.h"
#include "daemon/tuning/explore.h"
#include "daemon/tuning/notes.h"
#include "daemon/tuning/prepare.h"
#include "daemon/tuning/report.h"
#include "daemon/tuning/result.h"

static void give_way(struct task *task)
{
    builds_stop(&task->builds);
    runners_close(&task->runners);
    crew_end_workers(task->crew);
    budget_suspend(&task->budget);
}

static bool in_turns(struct task *task, const char *name, bool (*stage)(struct task *, struct error *),
                     struct error *err)
{
    task->stage = name;
    if (budget_turn_is_over(&task->budget))
        give_way(task);
    while (budget_start(&task->budget)) {
        if (stage(task, err))
            return true;
        if (err->code != ERR_CANCELLED)
            return false;
        give_way(task);
    }
    return FAIL(err, ERR_CANCELLED, "cancelled");
}

static bool examine_stage(struct task *task, struct error *err)
{
    return task_examine(task, &task->stands, err);
}

static bool task_explore(struct task *task, struct error *err)
{
    return explore(&task->trials, task->choices, &task->stopped, err);
}

static enum scrutiny scrutiny_for(const struct choices *choices)
{
    if (choices->refit)
        return SCRUTINY_NONE;
    return choices->only ? SCRUTINY_ASSUMPTIONS : SCRUTINY_ALL;
}

static bool reach_verdicts(struct task *task, struct verdict verdicts[2], struct error *err)
{
    struct result_key keys[] = {task_result_key(task, false), task_result_key(task, true)};
    AUTO_JSON *first = store_result_configs(db_reader(), &keys[0], err);
    AUTO_JSON *second = store_result_configs(db_reader(), &keys[1], err);
    return first && second &&
           confirm(&task->trials, (const json_t *[]){first, second}, scrutiny_for(task->choices), verdicts,
                   err);
}

static bool task_confirm(struct task *task, struct error *err)
{
    struct verdict verdicts[2];
    while (reach_verdicts(task, verdicts, err)) {
        enum step step = result_store(task, verdicts, &task->summary, err);
        if (step != STEP_RULED_OUT)
            return step == STEP_DONE;
        confirm_note_ruled_out(&task->trials, err);
    }
    return false;
}

static void set_up(struct task *task)
{
    task->notes = json_array();
    if (!task->choices->device && devices_missing_gpu())
        notes_add(task->notes, "%s", devices_missing_gpu());
    task->builds = (struct builds){task->crew, task->job};
    task->runners =
        (struct runners){task->crew, task->target, task->job, task->problem, task->data_paths, task->notes};
    runners_add(&task->runners, task->budget.turn->devices);
    task->trials = (struct trials){
        .builds = &task->builds,
        .runners = &task->runners,
        .budget = &task->budget,
        .notes = task->notes,
        .job_id = task->job_id,
    };
}

static void describe_space(void *argument)
{
    struct task *task = argument;
    double count = space_count_first(task->knobs->space, task->job->parameter_count);
    json_object_update_new(task->summary, JSON("{s:b, s:o}", "space_at_least",
                                               space_size_is_least(task->knobs->space), "parameter_space",
                                               isnan(count) ? json_null() : json_integer((json_int_t)count)));
}

bool task_work(struct task *task, struct error *err)
{
    set_up(task);
    if (!in_turns(task, "preparing", task_prepare, err))
        return false;
    if (task->choices->check) {
        task->summary = task_summary(task);
        json_object_set_new(task->summary, "knobs", knobs_describe(task->knobs));
        fiber_offload(describe_space, task);
        return true;
    }
    if (task->choices->examine && !in_turns(task, "examining", examine_stage, err))
        return false;
    if (task->stands)
        return true;
    return in_turns(task, "searching", task_explore, err) && in_turns(task, "confirming", task_confirm, err);
}

void task_clear(struct task *task)
{
    runners_clear(&task->runners);
    builds_clear(&task->builds);
    trials_clear(&task->trials);
    knobs_free(task->knobs);
    rewrite_free(task->rewrite);
    reading_clear(&task->reading);
    json_decref(task->signature);
    json_decref(task->offers);
    json_decref(task->notes);
    json_decref(task->summary);
}
