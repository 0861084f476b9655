/* A result with all that explains it: what `hone show --json` prints and the report draws. */
#pragma once

#include "client/cli/results/stored.h"

/* Adds "trials", "knobs", "failures", "resources" and "baseline_resources" from the result's study. */
void explain_with_study(json_t *result, const json_t *study);

/* Adds "source", the best variant's, and "diff". Both are null for SPIR-V. The result must have been fetched
 * with its source. `job` is NULL for a published result, which then has no diff, nor a source if that is
 * the job's own. */
void explain_with_job(json_t *result, const struct job *job);
/* The diff in the very bytes of the user's files; NULL if they are not at hand, or there is none. Call it
 * before explain_with_job. The caller frees. */
char *explain_patch(const json_t *result, const struct job *job);
