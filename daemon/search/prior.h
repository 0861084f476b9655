/* What trials from elsewhere say about a config. Each group gets a model, and a say that follows how well it
 * predicts the trials here. Starts as {0}. */
#pragma once

#include "daemon/search/gauss.h"
#include "daemon/search/history.h"

struct prior {
    struct prior_group *groups;
    size_t count;
};

void prior_clear(struct prior *prior);
void prior_add(struct prior *prior, const struct space *space, unsigned group, const choice *config,
               double ms);

/* Fits the models, once every trial is added, and adds to `leaders` a few valid configs that did best in the
 * groups and are unlike each other. Drops the groups that say nothing, and the smallest if there are many. */
void prior_fit(struct prior *prior, const struct space *space, const struct features *features,
               struct rng *rng, struct configs *leaders);
/* Shares out the say among the groups. */
void prior_weigh(struct prior *prior, const struct dataset *data);
/* The expected merit. */
float prior_predict(const struct prior *prior, const float *input);
