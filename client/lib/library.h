/* What the library's files share. */
#pragma once

#include "client/core/plan.h"
#include "client/lib/entry.h"

#include <pthread.h>
#include <stdatomic.h>

/* A job as it was read, shared by whatever was made from it. */
struct parsed {
    atomic_size_t holders;
    struct job *job;
    char *folder;
};

/* A job with the application's choices, at one moment. */
struct request {
    struct parsed *parsed;
    json_t *problem; /* never changed: a new value makes a new object */
    json_t *data;    /* likewise: NULL, or from arguments' names to their bytes, as strings */
    cl_long timeout_ms;
    bool nearest, reads_parameters, tune_on_miss, binaries_only;
};
void request_copy(const struct request *from, struct request *to);
void request_clear(struct request *request);
/* Fails if the job's problem could not be set. `out` needs clearing either way. */
bool job_snapshot(const hone_job *job, struct request *out, struct error *err);
#define AUTO_REQUEST SCOPED(request_clear) struct request

struct hone_config {
    atomic_size_t holders;
    struct request request;
    cl_device_id device;
    struct target target;
    struct plan plan;
    struct parcel *parcel; /* holds the plan's binaries */
    _Atomic(char *) json;  /* made when first asked for */
};
hone_config *config_hold(const hone_config *config);
/* Fills `configs` only on success. */
bool configs_look_up(const struct request *requests, size_t count, cl_device_id device, hone_config **configs,
                     struct error *err);

/* Queues, in the background, the job of each config that missed and whose request asks for that. */
void tune_misses(hone_config *const *configs, size_t count);
