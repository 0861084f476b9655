/* Stored jobs. */
#pragma once

#include "common/store/store.h"
#include "common/target/target.h"

/* A job as a client sent it. */
struct submission {
    int64_t owner;
    const char *name;
    json_t *document, *files, *data, *settings;
};

struct stored_job {
    int64_t id, kernel_id;
    struct submission submission;
    json_t *row; /* owns the above */
};
void stored_job_clear(struct stored_job *job);
#define AUTO_STORED_JOB SCOPED(stored_job_clear) struct stored_job

bool store_add_kernel(struct store *store, int64_t owner, const char *key, const char *name, int64_t *id,
                      struct error *err);
/* `state` is "queued", or "done" for a job that is only kept. `once` may be NULL. */
bool store_add_job(struct store *store, const struct submission *submission, int64_t kernel_id,
                   const char *state, const char *once, int64_t *id, struct error *err);
/* The newest job with this `once` that is queued or ended in the last `seconds`, or 0. */
bool store_find_once(struct store *store, int64_t owner, const char *once, double seconds, int64_t *id,
                     struct error *err);
bool store_load_job(struct store *store, int64_t id, struct stored_job *out, struct error *err);
/* {"job", "target", "problem"} of one of the owner's results; "target" is a hash. */
json_t *store_result_place(struct store *store, int64_t owner, int64_t result, struct error *err);
/* "done" for ERR_NONE, else "cancelled" or "failed". */
const char *job_state_after(enum error_code code);
/* `failure` is NULL for a job that is done. */
bool store_end_job(struct store *store, int64_t id, const struct error *failure, struct error *err);

/* [{"id"}] of the jobs that have not ended. */
json_t *store_queued_jobs(struct store *store, struct error *err);
/* [{"id", "problem", "config"}], ordered by job: the results that this target's device has only under other
 * drivers. `present` lists the hashes of the targets on this host, whose results are not outdated. An update
 * may rename a device, so one that this host tuned on and no longer has counts too, if its vendor and compute
 * units are the same. Only the latest are given: as many of a job as one job may have problems, and a bounded
 * number in all. */
json_t *store_outdated_jobs(struct store *store, const struct target *target, const json_t *present,
                            struct error *err);

bool store_add_task(struct store *store, int64_t job_id, int64_t study_id, const json_t *summary,
                    struct error *err);
/* The summaries of the job's finished tasks. */
json_t *store_task_summaries(struct store *store, int64_t job_id, struct error *err);
