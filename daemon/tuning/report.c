#include "daemon/tuning/report.h"

#include "daemon/knobs/offers.h"
#include "daemon/tuning/unsteady.h"

static json_t *count_outcomes(const struct task *task)
{
    json_int_t counts[OUTCOME_RUNNING + 1] = {0};
    for (size_t i = 0; i < task->trials.count; i++)
        counts[task->trials.list[i]->outcome] += task->trials.list[i]->counted;
    json_t *object = json_object();
    for (enum outcome outcome = 0; outcome < OUTCOME_RUNNING; outcome++)
        json_object_set_new(object, outcome_names[outcome], json_integer(counts[outcome]));
    return object;
}

static json_t *describe(const struct task *task)
{
    const struct target *target = task->target;
    bool exact = false;
    double size = task->knobs ? space_size(task->knobs->space, &exact) : NAN;
    return JSON("{s:s, s:s, s:s, s:s, s:s, s:O, s:o, s:o, s:I, s:o, s:b, s:f}", "kernel", task->job->kernel,
                "objective", objective_names[task->job->objective], "device", target->name, "driver",
                target->driver_version, "target", target->hash.hex, "problem", task->problem, "baseline_ms",
                json_from_number(task->trials.baseline ? task->trials.baseline->ms : NAN), "trials",
                count_outcomes(task), "reused", (json_int_t)task->trials.reused, "space",
                size < 1e15 ? json_integer((json_int_t)size) : json_from_number(size), "space_exact", exact,
                "seconds", budget_elapsed(&task->budget));
}

static const char *stage_shown(const struct task *task)
{
    if (turns_are_paused())
        return "paused";
    if (!task->budget.running)
        return "waiting for the device";
    if (task->runners.waiting_for_calm)
        return "waiting for another program to leave the device";
    return task->stage;
}

json_t *task_progress(const struct task *task)
{
    json_t *progress = describe(task);
    json_object_update_new(progress, JSON("{s:s, s:o, s:f}", "stage", stage_shown(task), "best_ms",
                                          json_from_number(trials_best_ms(&task->trials)), "seconds_left",
                                          fmax(0, budget_deadline(&task->budget) - clock_now())));
    return progress;
}

json_t *task_summary(struct task *task)
{
    trials_note_idle_knobs(&task->trials);
    const struct builds *builds = &task->builds;
    json_t *summary = describe(task);
    json_object_update_new(summary,
                           JSON("{s:s?, s:O, s:{s:i, s:f, s:f, s:i}}", "stopped", task->stopped, "notes",
                                task->notes, "builds", "count", (int)builds->ended, "total_seconds",
                                builds->total_seconds, "longest_seconds", builds->longest_seconds, "builders",
                                (int)crew_builder_limit(builds->crew)));
    json_object_update_new(summary, JSON("{s:o, s:b}", "not_restructured", offers_refusals(&task->kernel),
                                         "tolerance_opens_split", offers_want_tolerance(&task->kernel)));
    json_object_set_new(summary, "left_out", unsteady_names(&task->runners));
    return summary;
}
