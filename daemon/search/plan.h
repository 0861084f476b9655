/* Finds the untried configs that a model thinks most promising, without listing the space. */
#pragma once

#include "daemon/search/model.h"
#include "daemon/search/search.h"

/* The configs that a search may still propose. */
struct frontier {
    const struct space *space;
    const struct history *history;
    unsigned shard, shard_count;
};

/* Whether a valid config is unknown and in the shard. */
bool frontier_has(const struct frontier *frontier, const choice *config);

/* Fits the model to the history, which must have a report, and adds up to `wanted` configs to `out`, most
 * promising first. Adds fewer, or none, when open configs are hard to come by. */
void plan_picks(const struct frontier *frontier, struct model *model, struct rng *rng, size_t wanted,
                struct configs *out);
