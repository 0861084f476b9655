#include "daemon/tuning/examine.h"

#include "common/store/unexamined.h"
#include "daemon/runtime/db.h"
#include "daemon/tuning/race.h"
#include "daemon/tuning/result.h"

enum { MOST_REVERTED = 8 };

struct examined {
    int64_t id; /* 0 if there is none to examine */
    json_t *variants;
    struct trial *trials[RESULT_MAX_VARIANTS]; /* NULL for a variant that is not allowed */
    size_t count;
};

static void results_clear(struct examined (*results)[2])
{
    json_decref((*results)[0].variants);
    json_decref((*results)[1].variants);
}

/* The result may have been replaced since the job was queued. */
static bool find_result(struct task *task, bool reads_parameters, struct examined *out, struct error *err)
{
    struct result_key key = task_result_key(task, reads_parameters);
    int64_t id;
    if (!store_find_unexamined(db_reader(), &key, &id, err))
        return false;
    AUTO_JSON *number = json_integer(id);
    if (!id || !json_array_holds(task->choices->examine, number))
        return true;
    out->id = id;
    out->variants = store_result_configs(db_reader(), &key, err);
    out->count = MIN(json_array_size(out->variants), RESULT_MAX_VARIANTS);
    return out->variants;
}

static bool stands(const struct examined *result)
{
    for (size_t i = 0; i < result->count; i++)
        if (!trial_is_sound(result->trials[i]))
            return false;
    return true;
}

/* A race checks its entrants on the first inputs. Its times are not needed. */
static bool check_variants(struct trials *trials, struct examined *result, struct error *err)
{
    struct race race = {0};
    choice config[SPACE_MAX_KNOBS];
    for (size_t i = 0; i < result->count; i++) {
        const json_t *stored = json_object_get(json_array_get(result->variants, i), "config");
        if (config_from_json(trials->knobs, stored, config) &&
            !trial_for(trials, config, &result->trials[i], err))
            return false;
        race_enter(&race, result->trials[i]);
    }
    if (!result->count || !stands(result))
        return true;
    enum step step = race_run(trials, &race, err);
    if (step == STEP_DONE)
        step = race_recheck(trials, &race, err);
    return step != STEP_FAILED;
}

static bool let_stand(const struct knobs *knobs, const struct examined results[2], struct error *err)
{
    for (const struct examined *result = results; result < results + 2; result++) {
        struct result_row found = {.variant_count = result->count};
        result_judge(knobs, result->trials, &found);
        if (result->id && !store_set_examined(db_writer(), result->id, &found, err))
            return false;
        /* The checks ran new builds. hone 0.1's binary may have forgotten its SPIR-V constants, and clients
         * pass it over only while its bits are unknown. */
        if (result->id && knobs->kernel.job->is_spirv && !store_drop_binaries(db_writer(), result->id, err))
            return false;
    }
    return true;
}

static void defer_if_new(struct trials *trials, const choice *config)
{
    if (!config_is_valid(trials->knobs, config) || trials_find(trials, config))
        return;
    for (size_t i = 0; i < trials->pending_count; i++)
        if (config_equal(trials->knobs, trials->pending[i], config))
            return;
    trials_defer(trials, config);
}

/* The variant without what is no longer allowed. If it failed a check, also without each change in turn. */
static void defer_remains(struct trials *trials, const json_t *variant, const struct trial *trial)
{
    const struct knobs *knobs = trials->knobs;
    choice config[SPACE_MAX_KNOBS];
    config_project_stored(knobs, variant, config);
    defer_if_new(trials, config);

    for (size_t i = 0, reverted = 0; trial && !trial_is_sound(trial) && i < knobs->count; i++) {
        if (!config_changes(knobs, config, i) || reverted++ >= MOST_REVERTED)
            continue;
        AUTO(free) choice *without = config_dup(knobs, config);
        config_revert(knobs, without, i);
        defer_if_new(trials, without);
    }
}

bool task_examine(struct task *task, bool *stand, struct error *err)
{
    *stand = true;
    SCOPED(results_clear) struct examined results[2] = {0};
    for (size_t reads = 0; reads < 2; reads++)
        if (!find_result(task, reads, &results[reads], err) ||
            !check_variants(&task->trials, &results[reads], err))
            return false;
    if (stands(&results[0]) && stands(&results[1]))
        return DB_WRITE(let_stand(task->knobs, results, err), err);
    *stand = false;
    for (const struct examined *result = results; result < results + 2; result++)
        for (size_t i = 0; i < result->count; i++)
            defer_remains(&task->trials, json_array_get(result->variants, i), result->trials[i]);
    return true;
}
