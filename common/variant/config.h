/* A config as it is stored and served is a JSON object from knob name to value. A parameter is under its own
 * name, and a knob that is left out is at its baseline. The other names mean something only to daemon/knobs.
 */
#pragma once

#include "common/job/launch.h"

/* Starts the parameters of a captured job that stand for a work-group size which the program gave. */
#define LOCAL_PARAMETER "HONE_LOCAL_"

/* [{"id", "bytes"}] for the specialization constants among the parameters; empty for OpenCL C. */
json_t *job_constants(const struct job *job, const struct scope *scope, struct error *err);

/* A range's sizes as a JSON list, or null if they are all 0. */
json_t *sizes_to_json(const size_t sizes[3], size_t dims);
