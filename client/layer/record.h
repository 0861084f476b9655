/* Only under `hone run` and `hone capture`: counts and times launches in the ledger, and captures some. */
#pragma once

#include "client/layer/launch.h"

struct tuned_kernel;

/* For one kernel function on one device. `function->key` is empty if its source is not known. */
struct recorder *recorder_new(const struct function *function, const struct target *target);
void recorder_free(struct recorder *recorder);
/* Takes note of the daemon's first answer, which it does not keep. Under the function's mutex. */
void recorder_learn(struct recorder *recorder, const struct tuned_kernel *tuned);
/* Whether --only or --skip has the program's own kernel run. */
bool recorder_is_skipped(const struct recorder *recorder);

/* One launch, from just before it is enqueued until just after. */
struct record {
    bool wants_event;    /* record_end needs the launch's event */
    bool wants_original; /* no variant may run */

    struct recorder *recorder;
    struct ledger_class *class; /* NULL if the ledger is full */
    struct snapshot *snapshot;
    uint64_t items;
    bool wants_search;
};

/* Both are called on any thread, with no lock held. They may wait for the device, where wait_refusal allows.
 * `event` is NULL unless it was wanted and the launch was enqueued. */
void record_begin(struct record *out, struct recorder *recorder, const struct launch *launch,
                  const struct choice *choice);
void record_end(struct record *record, const struct choice *choice, bool is_enqueued, cl_event event);

/* For snapshot.c. The first notes which of the launch's memory objects overlap, and tells whether any do. */
bool record_overlaps(struct ledger_kernel *entry, struct kernel *kernel);
