/* What the driver and the reader tell of a kernel, for `hone init`. */
#pragma once

#include "common/facts/facts.h"
#include "common/ocl/ocl.h"

struct subject {
    const struct job *job; /* gives the source and the user's options */
    cl_device_id device;
    bool on_gpu, on_pocl;

    json_t *kernels; /* the names of all in the source */
    json_t *guesses; /* those of `parameters` that the source needs to build */
    json_t *unused;  /* the macros that only its other kernels need; may be NULL */
    char *kernel;
    /* As from ocl_kernel_args. All but images and samplers also have "element", their type as a job writes
     * it, and its "size" if there are facts. */
    json_t *args;
    struct facts *facts; /* NULL for SPIR-V, and if Clang refused the source */
    json_t *parameters;  /* name to the author's value, or to a guess */
    struct buf options;  /* -D for the types that the source leaves open */
    size_t required[3];  /* reqd_work_group_size, or zeros */
};

/* `kernel` may be NULL. `out` starts as {0}, borrows the job, and needs clearing even after a failure. */
bool subject_inspect(const struct job *job, const char *kernel, cl_device_id device,
                     const struct target *target, struct subject *out, struct error *err);
/* The same for another kernel of the same source, with the same guesses. */
bool subject_inspect_sibling(const struct subject *first, const char *kernel, struct subject *out,
                             struct error *err);
void subject_clear(struct subject *subject);

/* The facts if that parameter had twice its value, or NULL. Blocks. */
struct facts *subject_facts_doubled(const struct subject *subject, const char *parameter);
