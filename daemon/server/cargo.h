/* Reading the bundles of an Import call. docs/fleet.md describes the format. Pure. */
#pragma once

#include "common/store/merge.h"

/* Starts as {0}, and borrows from the bundles' JSON. */
struct cargo {
    struct job **jobs;
    size_t job_count;
    struct parcel {
        struct arrival arrival;
        const json_t *trials, *results;
    } * parcels; /* one for each study */
    size_t parcel_count;
};
void cargo_clear(struct cargo *cargo);

/* Checks a bundle whole, works out its keys from its jobs, and appends its studies. Slow for large sources.
 * Failures are ERR_USAGE or ERR_BAD_JOB. */
bool cargo_add_bundle(struct cargo *cargo, json_t *bundle, int64_t owner, struct error *err);
