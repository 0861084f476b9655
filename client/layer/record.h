/* Only under `hone run` and `hone capture`: counts and times launches in the ledger, and captures some. */
#pragma once

#include "client/layer/launch.h"

/* For one kernel function on one device. `function->key` is empty if its source is not known. */
struct recorder *recorder_new(const struct function *function, const struct target *target);
void recorder_free(struct recorder *recorder);

/* One launch, from just before it is enqueued until just after. */
struct record {
    bool wants_event;    /* record_end needs the launch's event */
    bool wants_original; /* no variant may run */

    struct site *site;
    struct snapshot *snapshot;
    bool is_timed;
};

/* Both are called on any thread, with no lock held. They may wait for the device, where wait_refusal allows.
 * `event` is NULL unless it was wanted and the launch was enqueued. */
void record_begin(struct record *out, struct recorder *recorder, const struct launch *launch,
                  const struct choice *choice);
void record_end(struct record *record, const struct choice *choice, bool is_enqueued, cl_event event);

/* For snapshot.c. */
void record_overlaps(struct site *site, struct kernel *kernel);
void record_reason(struct site *site, const char *why);
