/* Only under `hone run`: before a launch, runs both the variant and the original on copies of its arguments,
 * and compares their outputs and times. The launch itself is enqueued afterwards like any other, so events,
 * host pointers and other queues see one kernel run, and never a wrong one that the watch has seen. */
#pragma once

#include "client/layer/serve.h"

struct watched {
    enum {
        WATCHED_RIGHT,
        WATCHED_WRONG,
        WATCHED_NO_LAUNCH, /* the driver refused the variant at this size */
        WATCHED_NOT,       /* nor could another launch of this size be */
        WATCHED_NO_TURN,   /* the commands before it did not end */
    } outcome;
    const char *refusal; /* a static sentence, for the last two */
    char reason[256];    /* how it is wrong */

    /* Of one that is right. Below 1 only if it lost beyond doubt. */
    double speedup;
    double seconds; /* that the watch took, once the device was free */
    double variant_seconds;
};

/* Blocks, so ask wait_refusal first, and hold no lock. Unless it `is_first` in its size class, one run of
 * each will do if the variant is the faster. */
void watch_launch(const struct launch *launch, const struct pick *pick, bool is_first, struct watched *out);
