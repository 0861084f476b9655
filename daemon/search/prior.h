/* What trials from elsewhere say about a config. Each group gets a forest, and a say that follows how well it
 * predicts the trials here. Starts as {0}. */
#pragma once

#include "daemon/search/forest.h"
#include "daemon/search/history.h"

struct prior {
    struct prior_group *groups;
    size_t count;
};

void prior_clear(struct prior *prior);
void prior_add(struct prior *prior, const struct space *space, unsigned group, const choice *config,
               double ms);

/* Fits the forests, once every trial is added, and adds to `leaders` the groups' best configs, best first.
 * Those may break the rules. Drops the groups that say nothing, and the smallest if there are many. */
void prior_fit(struct prior *prior, const struct space *space, const struct features *features,
               struct rng *rng, struct configs *leaders);
/* Shares out the say among the groups. */
void prior_weigh(struct prior *prior, const struct dataset *data);
/* The expected merit, in [0, 1]. */
float prior_predict(const struct prior *prior, const float *input);
