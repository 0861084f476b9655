/* `hone import --job`: takes another tuner's trials as guidance for a job. None of them is stored as a trial.
 */
#pragma once

#include "client/cli/cli.h"

/* Reads the operands, and submits the job to check and race their best configs. Returns what progress_submit
 * does, with "read" added. */
json_t *foreign_import(struct invocation *invocation, const char *job_path, struct error *err);
void foreign_print(const json_t *output);
