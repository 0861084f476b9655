#include "daemon/tuning/foreign.h"

#include "common/store/foreign.h"
#include "common/wire/foreign.h"
#include "daemon/runtime/db.h"
#include "daemon/tuning/notes.h"

enum { BEST_CONFIGS = 8, PRIOR_GROUPS = 4 };

static const json_t *trials_of(const json_t *groups, size_t group)
{
    return json_object_get(json_array_get(groups, group), "trials");
}

bool foreign_check(const json_t *groups, struct error *err)
{
    bool is_sound = json_is_array(groups) && json_array_size(groups) <= FOREIGN_MAX_GROUPS;
    for (size_t i = 0; is_sound && i < json_array_size(groups); i++)
        is_sound = json_is_array(trials_of(groups, i)) &&
                   json_array_size(trials_of(groups, i)) <= FOREIGN_MAX_TRIALS;
    return is_sound || FAIL(err, ERR_USAGE, "foreign: must be a list of up to %d groups of up to %d trials",
                            FOREIGN_MAX_GROUPS, FOREIGN_MAX_TRIALS);
}

/* Those that are known to be of the task's problem; or if there are none, all. */
static json_t *nearest_groups(const struct task *task, const json_t *groups)
{
    json_t *nearest = json_array();
    for (size_t i = 0; i < json_array_size(groups); i++)
        if (json_equal(json_object_get(json_array_get(groups, i), "problem"), task->problem))
            json_array_append(nearest, json_array_get(groups, i));
    if (!json_array_size(nearest))
        json_array_extend(nearest, (json_t *)groups);
    return nearest;
}

/* Returns the time, or INFINITY. */
static double read_trial(const struct knobs *knobs, const json_t *trial, choice *config)
{
    config_project(knobs, NULL, json_object_get(trial, "config"), config);
    return json_get_number(trial, "time") > 0 ? json_get_number(trial, "time") : INFINITY;
}

void foreign_defer_best(struct task *task)
{
    const struct knobs *knobs = task->knobs;
    AUTO_JSON *groups = nearest_groups(task, task->choices->foreign);
    AUTO(free) choice *best = NEW_ARRAY(choice, BEST_CONFIGS * knobs->count);
    size_t count = 0;
    for (size_t place = 0; place < FOREIGN_MAX_TRIALS; place++) {
        for (size_t group = 0; group < json_array_size(groups) && count < BEST_CONFIGS; group++) {
            choice *config = best + count * knobs->count;
            const json_t *trial = json_array_get(trials_of(groups, group), place);
            bool is_new =
                trial && isfinite(read_trial(knobs, trial, config)) && space_holds(knobs->space, config);
            for (size_t i = 0; is_new && i < count; i++)
                is_new = !config_equal(knobs, config, best + i * knobs->count);
            count += is_new;
        }
    }
    if (!count)
        notes_add(task->notes, "none of the imported configs is valid for this job on this device");
    while (count--)
        trials_defer(&task->trials, best + count * knobs->count);
}

bool foreign_add_priors(struct task *task, unsigned first_group, struct error *err)
{
    AUTO_JSON *jobs = store_foreign_trials(db_reader(), task->kernel_id, PRIOR_GROUPS, err),
              *groups = json_array();
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        AUTO_JSON *nearest = nearest_groups(task, json_object_get(json_array_get(jobs, i), "groups"));
        for (size_t group = 0; group < json_array_size(nearest) && json_array_size(groups) < PRIOR_GROUPS;
             group++)
            json_array_add_once(groups, json_array_get(nearest, group));
    }
    for (size_t group = 0; group < json_array_size(groups); group++) {
        /* A later report of a config replaces an earlier one, and the fastest is to stand. */
        for (size_t i = json_array_size(trials_of(groups, group)); i-- > 0;) {
            choice config[SPACE_MAX_KNOBS];
            double time = read_trial(task->knobs, json_array_get(trials_of(groups, group), i), config);
            search_add_prior(task->trials.search, first_group + group, config, time);
        }
        fiber_yield();
    }
    return jobs;
}
