/* A proposal comes from the first source that has one: suggestions, the prior's best configs, the model's
 * plan, random samples, and last a sweep of the whole space, which is what proves it exhausted. */
#include "daemon/search/search.h"

#include "daemon/search/plan.h"
#include "daemon/search/shuffle.h"

#include <math.h>

enum {
    OPENING = 5,       /* trials before the model has a say */
    LEAST_REPORTS = 2, /* likewise */
    OPENING_DRAWS = 8,
    MAX_BATCH = 32,
    SAMPLE_TRIES = 16,
    LAST_SAMPLE_TRIES = 20000, /* before giving up on a space that cannot be swept */
    LEAST_PATIENCE = 200,
    MAX_PATIENCE = 2000,
};
/* A smaller gain is no reason to go on. */
static const double WORTHWHILE = 0.01;

struct queue {
    struct configs configs;
    size_t next;
};

struct search {
    const struct space *space;
    enum strategy strategy;
    struct rng rng;
    struct history history;
    struct frontier frontier;
    struct queue suggested, leaders, planned;
    size_t unplanned; /* proposals to leave to chance before the next plan */

    struct shuffle order;
    uint64_t swept;

    struct features features;
    struct prior prior;
    struct model *model; /* from the first proposal on */
};

struct search *search_new(const struct space *space, const struct search_settings *settings)
{
    struct search *search = NEW(struct search);
    struct configs empty = {.width = space_knob_count(space)};
    *search = (struct search){
        .space = space,
        .strategy = settings->strategy,
        .rng = {settings->seed},
        .history = {empty},
        .frontier = {space, &search->history, settings->shard, settings->shard_count},
        .suggested = {empty},
        .leaders = {empty},
        .planned = {empty},
    };
    search->order = shuffle_make(space_listed(space), &search->rng);
    return search;
}

void search_free(struct search *search)
{
    if (!search)
        return;
    model_free(search->model);
    prior_clear(&search->prior);
    features_clear(&search->features);
    configs_clear(&search->suggested.configs);
    configs_clear(&search->leaders.configs);
    configs_clear(&search->planned.configs);
    history_clear(&search->history);
    free(search);
}

void search_add_prior(struct search *search, unsigned group, const choice *config, double ms)
{
    if (search->strategy == STRATEGY_MODEL && !search->model && space_spans(search->space, config))
        prior_add(&search->prior, search->space, group, config, ms);
}

void search_suggest(struct search *search, const choice *config)
{
    configs_add(&search->suggested.configs, config);
}

void search_report(struct search *search, const choice *config, double ms)
{
    if (space_spans(search->space, config))
        history_report(&search->history, config, ms);
}

static bool from_queue(struct search *search, struct queue *queue, choice *out)
{
    while (queue->next < queue->configs.count) {
        config_copy(out, configs_at(&queue->configs, queue->next++), queue->configs.width);
        if (space_holds(search->space, out) && frontier_has(&search->frontier, out))
            return true;
    }
    configs_clear(&queue->configs);
    queue->next = 0;
    return false;
}

static bool from_samples(struct search *search, size_t tries, choice *out)
{
    for (tries *= MIN(MAX(search->frontier.shard_count, 1), 64); tries; tries--) {
        space_sample(search->space, &search->rng, out);
        if (frontier_has(&search->frontier, out))
            return true;
    }
    return false;
}

static bool from_sweep(struct search *search, choice *out)
{
    if (!space_listed(search->space))
        return from_samples(search, LAST_SAMPLE_TRIES, out);
    while (search->swept < space_listed(search->space)) {
        uint64_t at = search->swept++;
        space_at(search->space, search->strategy == STRATEGY_EXHAUSTIVE ? at : shuffle_at(&search->order, at),
                 out);
        if (frontier_has(&search->frontier, out))
            return true;
    }
    return false;
}

/* Hardware comes in powers of two, so with nothing else to go on, the roundest of a few samples is the best
 * bet. The model has no such leaning. */
static bool from_opening(struct search *search, choice *out)
{
    size_t least = SIZE_MAX;
    choice config[SPACE_MAX_KNOBS];
    for (int i = 0; i < OPENING_DRAWS && least && from_samples(search, SAMPLE_TRIES, config); i++) {
        size_t oddness = features_oddness(search->space, config);
        if (oddness < least) {
            least = oddness;
            config_copy(out, config, space_knob_count(search->space));
        }
    }
    return least != SIZE_MAX;
}

static bool from_model(struct search *search, choice *out)
{
    if (space_listed(search->space) == 1)
        return false;
    if (!search->model) {
        search->features = features_of(search->space);
        prior_fit(&search->prior, search->space, &search->features, &search->rng, &search->leaders.configs);
        search->model = model_new(search->space, &search->features, &search->prior);
    }
    if (from_queue(search, &search->leaders, out) || from_queue(search, &search->planned, out))
        return true;
    if (search->unplanned) {
        search->unplanned--;
        return false;
    }
    size_t reported = search->history.reported_count;
    if (search->history.configs.count < OPENING || reported < LEAST_REPORTS)
        return from_opening(search, out);

    /* The more is known, the less each report changes, and the longer a plan can serve. */
    size_t batch = MIN(1 + reported / 24, MAX_BATCH);
    struct configs *planned = &search->planned.configs;
    plan_picks(&search->frontier, search->model, &search->rng, batch, planned);
    /* In a space that is nearly used up, planning finds little, and would be repeated at every call. */
    search->unplanned = batch - planned->count;
    return from_queue(search, &search->planned, out);
}

bool search_propose(struct search *search, choice *out)
{
    const struct frontier *frontier = &search->frontier;
    if (frontier->shard_count > 1 && frontier->shard >= frontier->shard_count)
        return false;
    choice config[SPACE_MAX_KNOBS];
    if (!from_queue(search, &search->suggested, config) &&
        !(search->strategy == STRATEGY_MODEL && from_model(search, config)) &&
        !(search->strategy != STRATEGY_EXHAUSTIVE && from_samples(search, SAMPLE_TRIES, config)) &&
        !from_sweep(search, config))
        return false;
    history_add(&search->history, config);
    config_copy(out, config, space_knob_count(search->space));
    return true;
}

bool search_has_settled(const struct search *search)
{
    if (search->strategy != STRATEGY_MODEL)
        return false;
    const struct history *history = &search->history;
    double record = INFINITY;
    size_t set_at = 0;
    for (size_t i = 0; i < history->reported_count; i++) {
        double ms = history->ms[history->reported[i]];
        if (ms < record * (1 - WORTHWHILE)) {
            record = ms;
            set_at = i + 1;
        }
    }
    /* Wait as long again as the record took, and long enough to try every value a few times. */
    size_t patience = LEAST_PATIENCE;
    for (size_t knob = 0; knob < space_knob_count(search->space); knob++)
        patience += 2 * (space_axis(search->space, knob)->count - 1);
    return set_at && history->reported_count - set_at >= MAX(set_at, MIN(patience, MAX_PATIENCE));
}
