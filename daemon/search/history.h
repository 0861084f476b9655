/* The configs that a search has dealt with and their times. Starts as {.configs.width = N}. */
#pragma once

#include "daemon/search/configs.h"

struct history {
    struct configs configs;
    double *ms;       /* [config]; NAN while in flight, INFINITY for a failure */
    size_t *reported; /* the configs that have a time, in the order that they first got one */
    size_t reported_count;
};

void history_clear(struct history *history);
/* Records a config as in flight, unless it is known. Returns its number. */
size_t history_add(struct history *history, const choice *config);
void history_report(struct history *history, const choice *config, double ms);

/* A reported config as the model sees it. */
struct example {
    const choice *config; /* valid until the history grows */
    double cost;          /* its time, with a small surcharge for each sparse knob that it changes */
    float merit;          /* in [0, 1], highest for the fastest; 0 for a failure */
};

/* The reported configs, best first; the caller frees. Of more than `*count`, it keeps the best and an even
 * spread of the rest. Sets `*count` to how many there are. */
struct example *history_examples(const struct history *history, const struct space *space, size_t *count);
