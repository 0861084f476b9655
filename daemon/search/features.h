/* Describes a config to the models as numbers. Every feature is 0 for the baseline. */
#pragma once

#include "daemon/search/space.h"

enum { FEATURES_MAX = 5 * SPACE_MAX_KNOBS + 64 };

struct feature {
    size_t knob;
    float *levels; /* [value] */
    bool nominal;  /* whole numbers, of which only equality means anything; the others span at most 1 */
    float weight;  /* how much a difference in it is expected to matter, before any trial */
};

struct features {
    struct feature *list;
    size_t count;
};

struct features features_of(const struct space *space);
void features_clear(struct features *features);
/* Writes `features->count` numbers. */
void features_describe(const struct features *features, const choice *config, float *out);

/* What a model learns from. */
struct dataset {
    size_t count, width;
    const float *inputs; /* [count][width] */
    const float *targets;
};

struct forecast {
    float mean, variance;
};
