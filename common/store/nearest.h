/* Finding the stored problems nearest to one that was never tuned, in a time that does not grow with their
 * number. */
#pragma once

#include "common/store/store.h"

enum { NEAREST_COUNT = 32 };

struct nearest_question {
    int64_t caller;
    const char *key, *shape, *target;
    const json_t *problem;
    size_t most_rows; /* to go through; beyond these, a nearer problem may be missed */
};

struct neighbours {
    struct neighbour {
        int64_t id;
        double distance;
    } at[NEAREST_COUNT]; /* nearest first, and of equals the latest */
    size_t count;
};

/* Among the results that the caller can be served without reading parameters. */
bool store_find_nearest(struct store *store, const struct nearest_question *question, struct neighbours *out,
                        struct error *err);
