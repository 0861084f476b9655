/* Candidates are random samples and offspring of the best trials; the most promising then breed in turn. */
#include "daemon/search/plan.h"

#include "common/base/hash.h"
#include "common/base/sort.h"
#include "daemon/search/breed.h"

#include <math.h>

enum { SAMPLES = 96, OFFSPRING = 160, GENERATIONS = 2, GENERATION_SIZE = 80, PARENTS = 16 };

struct candidate {
    size_t index; /* in the pool */
    float promise;
};

struct pool {
    const struct frontier *frontier;
    const struct model *model;
    struct configs configs;
    struct candidate *candidates;
    size_t count;
};

bool frontier_has(const struct frontier *frontier, const choice *config)
{
    const struct configs *known = &frontier->history->configs;
    /* The high bits, because tables use the low ones. */
    if (frontier->shard_count > 1 &&
        (hash_short(config, known->width * sizeof *config) >> 32) % frontier->shard_count != frontier->shard)
        return false;
    return configs_find(known, config) == CONFIGS_NONE;
}

static void offer(struct pool *pool, const choice *config)
{
    size_t index = pool->count;
    if (frontier_has(pool->frontier, config) && configs_add(&pool->configs, config) == index)
        PUSH(pool->candidates, pool->count) = (struct candidate){index, model_promise(pool->model, config)};
}

static int by_promise(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->promise != b->promise ? ORDER(b->promise, a->promise) : ORDER(a->index, b->index);
}

/* A place among the first few of `count`, the earlier the likelier. */
static size_t draw_parent(struct rng *rng, size_t count)
{
    double unit = rng_unit(rng);
    return (size_t)(unit * unit * (double)MIN(count, PARENTS));
}

static void gather(struct pool *pool, const struct example *examples, size_t count, struct rng *rng)
{
    const struct space *space = pool->frontier->space;
    size_t width = pool->configs.width, effort = MIN(MAX(pool->frontier->shard_count, 1), 16);
    choice config[SPACE_MAX_KNOBS];
    for (size_t i = 0; i < effort * SAMPLES; i++) {
        space_sample(space, rng, config);
        offer(pool, config);
    }
    for (size_t i = 0; i < effort * OFFSPRING; i++) {
        config_copy(config, examples[draw_parent(rng, count)].config, width);
        if (!space_holds(space, config)) /* nothing says that a reported config is valid */
            continue;
        if (i % 4 == 0)
            breed_cross(space, rng, config, examples[draw_parent(rng, count)].config);
        else
            breed_mutate(space, rng, config);
        offer(pool, config);
    }
    for (size_t generation = 0; pool->count; generation++) {
        qsort(pool->candidates, pool->count, sizeof *pool->candidates, by_promise);
        if (generation == GENERATIONS)
            break;
        for (size_t i = 0, sorted = pool->count; i < effort * GENERATION_SIZE; i++) {
            size_t parent = pool->candidates[draw_parent(rng, sorted)].index;
            config_copy(config, configs_at(&pool->configs, parent), width);
            breed_mutate(space, rng, config);
            offer(pool, config);
        }
    }
}

/* Each pick can only lower the others' promise, so only those that might still lead are judged again. */
static void pick(struct pool *pool, struct model *model, size_t wanted, struct configs *out)
{
    for (size_t done = 0; done < MIN(wanted, pool->count); done++) {
        struct candidate *left = pool->candidates + done;
        size_t left_count = pool->count - done;
        float lead = -INFINITY;
        for (size_t i = 0; done && i < left_count && left[i].promise > lead; i++) {
            left[i].promise = model_promise(model, configs_at(&pool->configs, left[i].index));
            lead = fmaxf(lead, left[i].promise);
        }
        qsort(left, left_count, sizeof *left, by_promise);
        configs_add(out, configs_at(&pool->configs, left->index));
        model_expect(model, configs_at(&pool->configs, left->index));
    }
}

void plan_picks(const struct frontier *frontier, struct model *model, struct rng *rng, size_t wanted,
                struct configs *out)
{
    const struct history *history = frontier->history;
    size_t count = MODEL_MAX_EXAMPLES;
    AUTO(free) struct example *examples = history_examples(history, frontier->space, &count);
    model_fit(model, examples, count);
    for (size_t i = history->configs.count; i--;)
        if (isnan(history->ms[i]))
            model_expect(model, configs_at(&history->configs, i));

    struct pool pool = {frontier, model, {.width = history->configs.width}};
    gather(&pool, examples, count, rng);
    pick(&pool, model, wanted, out);
    configs_clear(&pool.configs);
    free(pool.candidates);
}
