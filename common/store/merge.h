/* Merging in what other hosts measured. What this host measured stands. Between imported rows a total order
 * decides, so that the same rows are left whatever came first. The JSON is a bundle's, already checked. */
#pragma once

#include "common/store/jobs.h"

/* An imported study, under keys that this host worked out. */
struct imported_study {
    struct submission submission;
    const struct job *job;
    struct target target;
    const json_t *problem, *knobs;
    int64_t kernel_id, target_id, job_id, study_id; /* set by store_merge_study */
    struct hash fingerprint;                        /* likewise */
};

/* The job is stored only if `job_id` is 0, so that its next study can use the same struct and skip that. */
bool store_merge_study(struct store *store, struct imported_study *study, struct error *err);
/* Adds 1 to `*stored` unless a trial that was there stands. */
bool store_merge_trial(struct store *store, const struct imported_study *study, const json_t *trial,
                       int64_t *stored, struct error *err);
/* Returns what was done: "added", "replaced", "unchanged", "kept" (another config stands) or "refused" (the
 * config gave wrong output on this host). */
const char *store_merge_result(struct store *store, const struct imported_study *study, const json_t *result,
                               struct error *err);

/* False only if the study's kernel, target and problem have no contender other than the results that stand.
 */
bool store_may_be_disputed(struct store *store, const struct imported_study *study, bool *out,
                           struct error *err);
/* The results that stand for the study's kernel, target and problem: [{"id", "job", "config", "shape"}],
 * the one that does not read parameters first. */
json_t *store_standing_results(struct store *store, const struct imported_study *study, struct error *err);
/* [{"config", "job"}]: the imported winners of that shape which no race has settled or is settling. */
json_t *store_contenders(struct store *store, const struct imported_study *study, const char *shape,
                         struct error *err);
bool store_set_race(struct store *store, const struct imported_study *study, const json_t *configs,
                    int64_t race, struct error *err);
