/* Finds a baseline where the job's author named none. A baseline here is an object with a value for each
 * parameter that may move. */
#pragma once

#include "common/job/job.h"

/* What nearly every GPU allows, for want of a device to ask. */
extern const uint64_t usual_limits[LIMIT_COUNT];

/* The first config that meets the constraints and the usual limits, trying each parameter's own baseline
 * first. NULL if none is found in a fraction of a second. */
json_t *baseline_find_valid(const struct job *job);

/* A valid config that differs from the job's baseline only in `any_baseline` parameters, or NULL. Number 0 is
 * the nearest, and as a rule the baseline itself. Later ones move all of those parameters, then each alone,
 * and then further; they may repeat. */
json_t *baseline_candidate(const struct job *job, const json_t *problem, const uint64_t limits[LIMIT_COUNT],
                           size_t number);

/* The job with such a candidate for its baseline. It keeps its key and its shape, so its results are found by
 * those who hold the job as it was. */
struct job *job_with_baseline(const struct job *job, json_t *baseline, struct error *err);
