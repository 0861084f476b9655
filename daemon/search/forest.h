/* Extremely randomized regression trees, grown in full. Good at cliffs and at knobs that matter only in some
 * corners; the trees' disagreement is the forecast's variance. */
#pragma once

#include "daemon/search/features.h"

enum { FOREST_MAX_TREES = 64 };

struct forest;

/* The data must not be empty. Inputs past the features' count are taken as ordered. */
struct forest *forest_fit(const struct features *features, const struct dataset *data, size_t tree_count,
                          struct rng *rng);
void forest_free(struct forest *forest);
DEFINE_AUTO(struct forest *, forest_free)

struct forecast forest_predict(const struct forest *forest, const float *input);
