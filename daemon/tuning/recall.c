#include "daemon/tuning/recall.h"

#include "common/store/reports.h"
#include "daemon/runtime/db.h"
#include "daemon/tuning/foreign.h"
#include "daemon/tuning/notes.h"
#include "daemon/tuning/refit.h"
#include "daemon/tuning/trial.h"

enum { PRIOR_STUDIES = 4, PRIOR_TRIALS = 2000, FATAL_ATTEMPTS = 2 };
/* Of the plans that the reader proposes: those that a slow kernel gets whatever its budget, those that go
 * before the kernel as it is, and all. */
enum { OWED_PLANS = 2, EARLY_PLANS = 4, MOST_PLANS = 32 };

/* A trial that ran out of time is worth another go if the job now allows more. */
static bool has_more_time(const struct job *job, const struct trial_row *row)
{
    return row->outcome == OUTCOME_TIMED_OUT &&
           (row->code ? job->run_timeout : job->build_timeout) > row->limit_s;
}

/* hone 0.1 took configs for duplicates that differ only in reqd_work_group_size, or in SPIR-V constants that
 * their binaries had forgotten. */
static bool may_be_no_duplicate(const struct task *task, const struct trial_row *row)
{
    if (row->outcome != OUTCOME_DUPLICATE || row->job_id == task->job_id)
        return false;
    return (task->kernel.requires_local && !task->job->local[0]) ||
           (task->job->is_spirv && row->bits == BITS_UNKNOWN);
}

/* Such as one that another tuner timed. */
static bool lacks_joules(const struct job *job, const struct trial_row *row)
{
    return job->objective == OBJECTIVE_ENERGY && row->ms > 0 && !(row->joules > 0);
}

struct recall {
    struct task *task;
    struct trial **fatal;
    size_t fatal_count;
};

static void recall_trial(void *context, const struct trial_row *row)
{
    struct recall *recall = context;
    struct task *task = recall->task;
    choice config[SPACE_MAX_KNOBS];
    bool unfinished = row->outcome == OUTCOME_RUNNING, resumed = row->job_id == task->job_id;
    if ((unfinished && row->attempts < FATAL_ATTEMPTS) || has_more_time(task->job, row) ||
        lacks_joules(task->job, row) || may_be_no_duplicate(task, row) ||
        !config_from_json(task->knobs, row->config, config))
        return;
    struct trial *trial = trials_add(&task->trials, config);
    trial->outcome = unfinished ? OUTCOME_CRASHED : row->outcome;
    trial->ms = row->ms > 0 ? row->ms : INFINITY;
    if (runners_meter(&task->runners))
        trial->watts = 1e3 * row->joules / trial->ms;
    trial->spread = row->spread;
    trial->build_ms = row->build_ms;
    trial->runs = row->runs;
    trial->bits = row->bits;
    trial->doubted = row->imported;
    trial->resources = json_incref((json_t *)row->resources);
    snprintf(trial->code.hex, sizeof trial->code.hex, "%s", row->code ? row->code : "");
    trial->counted = resumed && !row->confirming;
    task->trials.started += trial->counted;
    task->trials.reused += !resumed;
    if (resumed)
        task->budget.spent = fmax(task->budget.spent, row->elapsed_s);
    if (unfinished)
        PUSH(recall->fatal, recall->fatal_count) = trial;
    search_report(task->trials.search, config, trial_cost(trial));
}

static void rule_out(struct trials *trials, struct trial *trial)
{
    trial->outcome = OUTCOME_WRONG;
    trial->ms = INFINITY;
    search_report(trials->search, trial->config, trial->ms);
}

/* With the configs that have the same code. They passed their checks, so the store has them as sound. */
static void rule_out_withdrawn(struct trials *trials)
{
    AUTO_JSON *codes = json_object();
    for (size_t i = 0; i < trials->count; i++) {
        struct trial *trial = trials->list[i];
        if (!trial_is_sound(trial) || !builds_is_withdrawn(trials->builds, trials->knobs, trial->config))
            continue;
        rule_out(trials, trial);
        json_object_set_new(codes, trial->code.hex, json_true());
    }
    for (size_t i = 0; i < trials->count; i++) {
        struct trial *trial = trials->list[i];
        if (*trial->code.hex && json_object_get(codes, trial->code.hex) &&
            !config_equal(trials->knobs, trial->config, trials->knobs->baseline))
            rule_out(trials, trial);
    }
}

/* A duplicate stands for itself once the trial that it repeated has left the space. */
static void promote_orphans(struct task *task)
{
    AUTO_JSON *timed = json_object();
    for (int promoting = 0; promoting < 2; promoting++) {
        for (size_t i = 0; i < task->trials.count; i++) {
            struct trial *trial = task->trials.list[i];
            if (promoting && trial_is_sound(trial) && !json_object_get(timed, trial->code.hex))
                trial->outcome = OUTCOME_OK;
            if (trial->outcome != OUTCOME_DUPLICATE)
                json_object_set_new(timed, trial->code.hex, json_true());
        }
    }
}

static bool recall_trials(struct task *task, struct error *err)
{
    struct recall recall = {task};
    bool ok = store_each_trial(db_reader(), task->trials.study_id, recall_trial, &recall, err);
    for (size_t i = 0; ok && i < recall.fatal_count; i++)
        ok = trial_record(&task->trials, recall.fatal[i],
                          "the daemon or the machine went down twice while it ran", err);
    free(recall.fatal);
    rule_out_withdrawn(&task->trials);
    promote_orphans(task);
    return ok;
}

struct prior {
    struct task *task;
    const json_t *knobs;
    unsigned group;
    size_t taken;
};

static void recall_prior(void *context, const struct trial_row *row)
{
    struct prior *prior = context;
    if (row->outcome == OUTCOME_RUNNING || prior->taken++ >= PRIOR_TRIALS)
        return;
    choice config[SPACE_MAX_KNOBS];
    config_project(prior->task->knobs, prior->knobs, row->config, config);
    /* Times say much of energy too, and each study has a scale of its own. */
    double cost = row->ms > 0 ? row->ms : INFINITY;
    if (runners_meter(&prior->task->runners) && row->joules > 0)
        cost = 1e3 * row->joules;
    search_add_prior(prior->task->trials.search, prior->group, config, cost);
}

static bool recall_priors(struct task *task, struct error *err)
{
    AUTO_JSON *studies = store_related_studies(db_reader(), task->trials.study_id, PRIOR_STUDIES, err);
    for (size_t i = 0; i < json_array_size(studies); i++) {
        const json_t *study = json_array_get(studies, i);
        struct prior prior = {task, json_object_get(study, "knobs"), i};
        if (!store_each_trial(db_reader(), json_get_int(study, "id"), recall_prior, &prior, err))
            return false;
        fiber_yield();
    }
    return studies && foreign_add_priors(task, PRIOR_STUDIES, err);
}

/* A result that the job's space no longer holds is no longer served. One that is being examined stays
 * until it is replaced. */
static bool retire_results(struct task *task, struct error *err)
{
    struct store *store = db_writer();
    for (int reads = 0; reads < 2 && !task->choices->examine; reads++) {
        struct result_key key = task_result_key(task, reads);
        AUTO_JSON *variants = store_result_configs(store, &key, err);
        bool held = true;
        for (size_t i = 0; i < json_array_size(variants); i++)
            held &= config_from_json(task->knobs, json_object_get(json_array_get(variants, i), "config"),
                                     (choice[SPACE_MAX_KNOBS]){0});
        if (!variants || (!held && !store_drop_result(store, &key, err)))
            return false;
    }
    return true;
}

/* The submitter's configs first; then, for the model, the reader's plans and what has paid most often. */
static void suggest(struct task *task)
{
    const struct knobs *knobs = task->knobs;
    const struct choices *choices = task->choices;
    choice config[SPACE_MAX_KNOBS];
    size_t strangers = 0;
    for (size_t i = json_array_size(choices->configs); choices->only && i-- > 0;) {
        if (config_from_json(knobs, json_array_get(choices->configs, i), config))
            trials_defer(&task->trials, config);
        else
            strangers++;
    }
    if (choices->foreign)
        foreign_defer_best(task);
    if (strangers)
        notes_add(task->notes, "%zu of the given configs are not in the job's space, and were left out",
                  strangers);
    for (size_t i = 0; !choices->only && i < json_array_size(choices->configs); i++)
        if (config_from_json(knobs, json_array_get(choices->configs, i), config))
            search_suggest(task->trials.search, config);
    if (choices->search.strategy != STRATEGY_MODEL)
        return;
    size_t rank = 0;
    for (; rank < EARLY_PLANS && config_proposed(knobs, rank, config); rank++)
        search_suggest(task->trials.search, config);
    /* Running such a baseline can take the whole budget, and no kernel has more to gain. */
    if (!choices->only && runners_find_slow(&task->runners, task->runners.list->usual_ms))
        task->trials.owed = (size_t)MAX(0, (int64_t)MIN(rank, OWED_PLANS) - task->trials.started);
    /* Where preparing takes the whole budget, a search that goes on would otherwise never try anything. */
    if (task->job->captured && task->trials.reused == 1 && task->trials.count == 1)
        task->trials.owed = MAX(task->trials.owed, 1);
    memcpy(config, knobs->baseline, knobs->count * sizeof *config);
    config_assume(knobs, NULL, config);
    if (config_assumes(knobs, config))
        search_suggest(task->trials.search, config);
    for (; rank < MOST_PLANS && config_proposed(knobs, rank, config); rank++)
        search_suggest(task->trials.search, config);
}

/* The fastest config is the one to beat for energy. */
static bool suggest_fastest(struct task *task, struct error *err)
{
    for (int reads = 0; reads < 2; reads++) {
        struct result_key key = task_result_key(task, reads);
        key.objective = OBJECTIVE_TIME;
        AUTO_JSON *variants = store_result_configs(db_reader(), &key, err);
        if (!variants)
            return false;
        const json_t *best = json_object_get(json_array_get(variants, 0), "config");
        choice config[SPACE_MAX_KNOBS];
        if (best && config_from_json(task->knobs, best, config))
            search_suggest(task->trials.search, config);
    }
    return true;
}

bool task_recall(struct task *task, struct error *err)
{
    task->trials.search = search_new(task->knobs->space, &task->choices->search);
    if (task->choices->check)
        return true;
    struct hash fingerprint = job_fingerprint(task->job, task->data_hashes);
    struct study study = {task->kernel_id, task->target_id, task->problem, fingerprint.hex,
                          task->job->objective};
    AUTO_JSON *knobs = knobs_describe(task->knobs);
    struct result_key key = task_result_key(task, false);
    json_decref(task->builds.withdrawn);
    task->builds.withdrawn = store_withdrawn_configs(db_reader(), &key, err);
    if (!task->builds.withdrawn ||
        !DB_WRITE(store_add_study(db_writer(), &study, knobs, &task->trials.study_id, err) &&
                      retire_results(task, err),
                  err) ||
        (task->choices->search.strategy == STRATEGY_MODEL && !task->choices->refit &&
         !recall_priors(task, err)) ||
        !recall_trials(task, err))
        return false;
    if (task->choices->refit)
        return task_refit(task, err);
    if (runners_meter(&task->runners) && !suggest_fastest(task, err))
        return false;
    suggest(task);
    return true;
}
