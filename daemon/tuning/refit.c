#include "daemon/tuning/refit.h"

#include "daemon/knobs/breadth.h"
#include "daemon/knobs/plans.h"
#include "daemon/runtime/db.h"
#include "daemon/tuning/notes.h"

enum { MOST_EARLIER = 2, MOST_PROPOSED = 3, MOST_CONFIGS = 5 };

struct refit {
    const struct knobs *knobs;
    choice configs[MOST_CONFIGS][SPACE_MAX_KNOBS];
    size_t count;
};

static bool differ_in_assumptions_only(const struct knobs *knobs, const choice *a, const choice *b)
{
    AUTO(free) choice *one = config_dup(knobs, a), *other = config_dup(knobs, b);
    config_assume(knobs, NULL, one);
    config_assume(knobs, NULL, other);
    return config_equal(knobs, one, other);
}

static void add(struct refit *refit, choice *config)
{
    const struct knobs *knobs = refit->knobs;
    config_narrow(knobs, config);
    for (size_t i = 0; i < refit->count; i++)
        if (differ_in_assumptions_only(knobs, refit->configs[i], config))
            return;
    if (refit->count < MOST_CONFIGS && config_is_valid(knobs, config) &&
        !config_equal(knobs, config, knobs->baseline))
        memcpy(refit->configs[refit->count++], config, knobs->count * sizeof *config);
}

/* The result's last variant is the kernel as it is written. */
static void add_earlier(struct refit *refit, const json_t *variants)
{
    for (size_t i = 0; i + 1 < json_array_size(variants) && refit->count < MOST_EARLIER; i++) {
        choice config[SPACE_MAX_KNOBS];
        config_project_stored(refit->knobs, json_array_get(variants, i), config);
        plans_fit(refit->knobs, config);
        /* After a restructured winner, only the fallback is not, and that is seldom a rival. */
        if (!refit->count || config_is_restructured(refit->knobs, config) ||
            !config_is_restructured(refit->knobs, refit->configs[0]))
            add(refit, config);
    }
}

/* At a smaller size, the winner's plan may leave a GPU short of work-items. */
static void add_less_jammed(struct refit *refit)
{
    AUTO(free) choice *config = config_dup(refit->knobs, refit->configs[0]);
    if (refit->count && !refit->knobs->kernel.is_cpu && plans_halve_jam(refit->knobs, config))
        add(refit, config);
}

/* A plan gets the constants that paid before. */
static void add_proposed(struct refit *refit)
{
    const struct knobs *knobs = refit->knobs;
    bool has_earlier = refit->count;
    choice config[SPACE_MAX_KNOBS];
    for (size_t rank = 0; rank < MOST_PROPOSED && config_proposed(knobs, rank, config); rank++) {
        if (has_earlier)
            config_keep_constants_of(knobs, config, refit->configs[0]);
        add(refit, config);
    }
}

bool task_refit(struct task *task, struct error *err)
{
    struct result_key key = task_result_key(task, false);
    AUTO_JSON *variants = store_kindred_configs(db_reader(), task->choices->refit, &key, err);
    if (!variants)
        return false;
    if (!json_array_size(variants))
        notes_add(task->notes,
                  "result %lld is gone, or is not of this kernel and device, so nothing of it is tried",
                  (long long)task->choices->refit);
    struct refit refit = {task->knobs};
    add_earlier(&refit, variants);
    add_less_jammed(&refit);
    add_proposed(&refit);
    for (size_t i = refit.count; i-- > 0;)
        trials_defer(&task->trials, refit.configs[i]);
    /* Otherwise a short budget would store that nothing beats the kernel at this size. */
    task->trials.owed = refit.count && !task->trials.started;
    return true;
}
