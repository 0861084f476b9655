/* Stored targets, studies and trials. */
#pragma once

#include "common/job/bits.h"
#include "common/store/store.h"
#include "common/target/target.h"

#define OUTCOMES(X)                           \
    X(OUTCOME_OK, "ok")                       \
    X(OUTCOME_WRONG, "wrong")                 \
    X(OUTCOME_BUILD_FAILED, "build_failed")   \
    X(OUTCOME_LAUNCH_FAILED, "launch_failed") \
    X(OUTCOME_CRASHED, "crashed")             \
    X(OUTCOME_TIMED_OUT, "timed_out")         \
    X(OUTCOME_DUPLICATE, "duplicate")         \
    X(OUTCOME_RUNNING, "running")

enum outcome {
#define X(outcome, name) outcome,
    OUTCOMES(X)
#undef X
};
extern const char *const outcome_names[OUTCOME_RUNNING + 1];
/* OUTCOME_RUNNING for a name that is not in the table. */
enum outcome outcome_from_name(const char *name);

/* The key of a study. */
struct study {
    int64_t kernel_id, target_id;
    const json_t *problem;
    const char *fingerprint;
    enum objective objective; /* which the fingerprint covers */
};

struct trial_row {
    int64_t study_id, job_id;
    const json_t *config;
    bool confirming;
    enum outcome outcome;
    int attempts, runs;
    double ms, spread, build_ms, limit_s, elapsed_s; /* NAN where there is none */
    const char *code, *detail;
    const json_t *resources;
    bool imported; /* measured on another host; only ever read */
    enum bits bits;
    double joules; /* of a launch; 0 where it was not measured */
};

bool store_add_target(struct store *store, const struct target *target, int64_t *id, struct error *err);
/* "pragma", "attribute" or "none"; "" until it has been set. */
bool store_unroll_hint(struct store *store, int64_t target_id, char out[16], struct error *err);
bool store_set_unroll_hint(struct store *store, int64_t target_id, const char *hint, struct error *err);

bool store_add_study(struct store *store, const struct study *study, const json_t *knobs, int64_t *id,
                     struct error *err);

/* Replaces any trial of that config. Storing one as OUTCOME_RUNNING counts an attempt; any other outcome
 * clears the count. */
bool store_put_trial(struct store *store, const struct trial_row *trial, struct error *err);
/* Takes back an attempt that hone itself broke off. */
bool store_drop_running(struct store *store, int64_t study_id, const json_t *config, struct error *err);

/* The row lasts for the call. */
typedef void visit_trial(void *context, const struct trial_row *trial);
bool store_each_trial(struct store *store, int64_t study_id, visit_trial *visit, void *context,
                      struct error *err);

/* [{"id", "knobs"}] of the owner's other studies of a kernel with this name, the most alike first. */
json_t *store_related_studies(struct store *store, int64_t study_id, int64_t limit, struct error *err);
