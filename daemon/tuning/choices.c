#include "daemon/tuning/choices.h"

#include "common/base/text.h"
#include "common/job/launch.h"
#include "daemon/tuning/foreign.h"

static bool read_strategy(const char *name, enum strategy *out, struct error *err)
{
    static const char *const names[] = {
        [STRATEGY_MODEL] = "model", [STRATEGY_RANDOM] = "random", [STRATEGY_EXHAUSTIVE] = "exhaustive"};
    size_t index;
    if (!text_choose("strategy", name, names, COUNT(names), "choose model, random or exhaustive", &index,
                     err))
        return false;
    *out = index;
    return true;
}

static bool check_problems(const json_t *problems, const struct job *job, struct error *err)
{
    if (!json_array_size(problems) || json_array_size(problems) > JOB_MAX_PROBLEMS)
        return FAIL(err, ERR_USAGE, "problems: must be a list of 1 to %d", JOB_MAX_PROBLEMS);
    struct scope scope;
    for (size_t i = 0; i < json_array_size(problems); i++)
        if (!scope_init(&scope, job, json_array_get(problems, i), (const uint64_t[LIMIT_COUNT]){0}, err))
            return false;
    return true;
}

bool choices_read(const json_t *settings, const struct job *job, struct choices *out, struct error *err)
{
    struct choices choices = {.seconds = job->budget_seconds, .problems = job->problems};
    const char *strategy = "model", *cause;
    json_int_t trials = job->budget_trials, seed = 1, refit = 0;
    int only = 0, urgent = 0, check = 0, shard = 1, shards = 1;
    json_error_t slip;
    if (json_unpack_ex((json_t *)settings, &slip, JSON_STRICT,
                       "{s?s, s?F, s?I, s?s, s?I, s?i, s?i, s?o, s?o, s?b, s?b, s?b, s?s, s?o, s?I, s?o}",
                       "device", &choices.device, "seconds", &choices.seconds, "trials", &trials, "strategy",
                       &strategy, "seed", &seed, "shard", &shard, "shards", &shards, "problems",
                       &choices.problems, "configs", &choices.configs, "only", &only, "urgent", &urgent,
                       "check", &check, "cause", &cause, "examine", &choices.examine, "refit", &refit,
                       "foreign", &choices.foreign) < 0)
        return FAIL(err, ERR_USAGE, "settings: %s", slip.text);
    if (!(choices.seconds > 0) || trials < 0)
        return FAIL(err, ERR_USAGE, "the budget must be above zero");
    if (shard < 1 || shard > shards)
        return FAIL(err, ERR_USAGE, "shard: must be from 1 to the number of shards");
    if (choices.configs && !json_is_array(choices.configs))
        return FAIL(err, ERR_USAGE, "configs: must be a list");
    if (choices.foreign && !foreign_check(choices.foreign, err))
        return false;
    if (choices.examine && (!json_is_array(choices.examine) || !only))
        return FAIL(err, ERR_USAGE, "examine: must be a list, and needs \"only\"");
    if (refit < 0 || (refit && (choices.configs || choices.examine)))
        return FAIL(err, ERR_USAGE,
                    "refit: must be a result's id, and goes with neither \"configs\" nor \"examine\"");
    if (!read_strategy(strategy, &choices.search.strategy, err) ||
        !check_problems(choices.problems, job, err))
        return false;
    choices.trials = trials;
    choices.search.seed = seed;
    choices.search.shard = shard - 1;
    choices.search.shard_count = shards;
    choices.refit = refit;
    choices.only = only || refit;
    choices.check = check;
    /* Only a job that is bound to be short may go first. */
    choices.urgent = check || (urgent && only && json_array_size(choices.configs) <= JOB_MAX_PROBLEMS);
    *out = choices;
    return true;
}
