/* Holds a job's arguments against the kernel's own. Pure. */
#pragma once

#include "common/facts/facts.h"

/* `args` is from ocl_kernel_args. It names a typedef or a struct and no more, so without `facts`, which may
 * be NULL, those are taken on trust. A mismatch is ERR_BAD_JOB; a doubt is appended to `notes`. */
bool signature_check(const struct job *job, const json_t *args, const struct facts *facts, json_t *notes,
                     struct error *err);

/* An object with the kernel's own type for each buffer, by the job's name for it, whose lanes are not those
 * that the job gives. The runner compares by these. */
json_t *signature_real_types(const struct job *job, const struct facts *facts);
