/* Describes a config to the model as numbers. Every feature is 0 for the baseline. */
#pragma once

#include "daemon/search/space.h"

enum { FEATURES_MAX = 5 * SPACE_MAX_KNOBS };

/* One view of a knob. Levels that are 1 or more apart count as wholly different. */
struct feature {
    size_t knob;
    float *levels; /* [value] */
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

/* How many knobs, sparse ones aside, are set to a whole number that is no power of two. */
size_t features_oddness(const struct space *space, const choice *config);
