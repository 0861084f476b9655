/* What the compiler tells of a kernel, for `hone init`. */
#pragma once

#include "client/cli/init/code.h"
#include "common/ocl/ocl.h"

/* What is known of the kernel. */
struct subject {
    struct code code;
    char *kernel;
    json_t *args;       /* as from ocl_kernel_args, each with "element": its type as a job writes it */
    json_t *parameters; /* name to the author's value, or to a guess */
    struct buf options; /* -D for the types that the source leaves open */
    size_t required[3]; /* reqd_work_group_size, or zeros */
    bool on_gpu;
};

/* `job` gives the source and the options. `kernel` may be NULL. `out` starts as {0}, and needs clearing even
 * after a failure. */
bool subject_inspect(const struct job *job, const char *kernel, cl_device_id device,
                     const struct target *target, struct subject *out, struct error *err);
void subject_clear(struct subject *subject);
