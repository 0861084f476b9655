/* A config as it is stored and served: a JSON object from knob name to value.
 *
 *   ROWS                  a parameter, under its own name
 *   local[0] to local[2]  the work-group size: a number or "driver"
 *   unroll:matvec.cl:12   a factor, "full", "none" (the author's hint removed) or "default" (as written)
 *   constant:n            whether the scalar n is compiled in
 *   restrict:buffers      whether the buffers are declared not to overlap
 *
 * A knob that is left out is at its baseline. */
#pragma once

#include "common/job/launch.h"

#define KNOB_UNROLL_PREFIX "unroll:"
#define KNOB_CONSTANT_PREFIX "constant:"
#define KNOB_RESTRICT_NAME "restrict:buffers"
extern const char *const knob_local_names[3];

/* Sets the config's parameters in `scope` and works out its launch sizes. Constraints are not checked. */
bool config_range(const struct job *job, const json_t *config, struct scope *scope, struct range *out,
                  struct error *err);

/* [{"id", "bytes"}] for the specialization constants among the parameters; empty for OpenCL C. */
json_t *job_constants(const struct job *job, const struct scope *scope, struct error *err);

/* A range's sizes as a JSON list, or null if they are all 0. */
json_t *sizes_to_json(const size_t sizes[3], size_t dims);

/* Appends what setting this knob does, in the user's terms: "loop at matvec.cl:12 unrolled 8 times". */
void knob_explain(const char *name, const json_t *value, struct buf *out);
