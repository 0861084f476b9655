/* Holds a job's arguments against the kernel's own. Pure. */
#pragma once

#include "common/job/job.h"

/* `args` is from ocl_kernel_args. A mismatch is ERR_BAD_JOB; a doubt is appended to `notes`. */
bool signature_check(const struct job *job, const json_t *args, json_t *notes, struct error *err);
