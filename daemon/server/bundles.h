/* Checking the parts of a bundle, before each is stored. docs/fleet.md describes the format. Pure. Failures
 * are ERR_USAGE or ERR_BAD_JOB. */
#pragma once

#include "common/store/merge.h"

/* An entry of "jobs" as the job that it describes. `sent` borrows from the entry. Slow for large sources. */
struct job *bundle_read_job(const json_t *entry, int64_t owner, struct submission *sent, struct error *err);

/* All of a study but its trials and results. */
bool bundle_check_study(const json_t *study, const struct job *job, struct error *err);
bool bundle_check_trial(const json_t *trial, struct error *err);
bool bundle_check_result(const json_t *result, const struct job *job, struct error *err);
