/* The driver calls that the workers and the library both make. honed never links this. */
#pragma once

#include "common/job/launch.h"
#include "common/target/target.h"

#include <CL/cl.h>

DEFINE_AUTO(cl_program, clReleaseProgram)
DEFINE_AUTO(cl_kernel, clReleaseKernel)
DEFINE_AUTO(cl_event, clReleaseEvent)

/* True for CL_SUCCESS; otherwise fails with "WHAT: CL_THE_STATUS". */
bool ocl_check(cl_int status, enum error_code code, const char *what, struct error *err);

/* Every device of every platform, in the order that indexes refer to. None is no failure. */
size_t ocl_list_devices(cl_device_id out[TARGET_MAX_DEVICES]);
/* A sub-device has the target of the device that it is part of. */
bool ocl_describe(cl_device_id device, struct target *out, struct error *err);
/* A list with target_to_json of each device. */
json_t *ocl_describe_all(struct error *err);
/* The first device that the selector names, as targets_select reads it. */
bool ocl_choose_device(const char *selector, cl_device_id *id, struct target *target, struct error *err);

/* What to build: a binary if there is one, else a SPIR-V module if there is one, else the text. */
struct ocl_source {
    const char *text;
    const void *module;
    size_t module_size;
    const json_t *constants; /* for the module: see job_constants */
    const void *binary;
    size_t binary_size;
    const char *options;
};

/* ERR_BUILD carries the compiler's log. */
cl_program ocl_build(cl_context context, cl_device_id device, const struct ocl_source *source,
                     struct error *err);
/* The caller frees. */
char *ocl_build_log(cl_program program, cl_device_id device);
/* An unknown name is ERR_BAD_JOB, and the message lists the program's kernels. */
cl_kernel ocl_kernel(cl_program program, const char *name, struct error *err);
/* CL_PROGRAM_KERNEL_NAMES; the caller frees. */
char *ocl_kernel_names(cl_program program);
/* [{"name", "compiled_name", "type", "space"}], with "" for what the driver does not tell. It tells only of a
 * program built with -cl-kernel-arg-info. */
json_t *ocl_kernel_args(cl_kernel kernel, struct error *err);

/* Its sizes as a job lists them, and 0 beyond those. NULL, with all 0, for a memory object that is no such
 * image. */
const struct image_shape *ocl_image_sizes(cl_mem image, size_t sizes[3]);
/* Enqueues a copy of the image's first `region` to the buffer. `event` may be NULL. */
cl_int ocl_copy_from_image(cl_command_queue queue, cl_mem image, const size_t region[3], cl_mem buffer,
                           size_t offset, cl_event *event);
cl_int ocl_copy_to_image(cl_command_queue queue, cl_mem buffer, size_t offset, cl_mem image,
                         const size_t region[3]);

/* Where the range leaves the work-group size open and the kernel requires one, fills that in. */
void ocl_require_local(cl_kernel kernel, cl_device_id device, struct range *range);
cl_int ocl_enqueue(cl_command_queue queue, cl_kernel kernel, const struct range *range, cl_uint wait_count,
                   const cl_event *wait_list, cl_event *event);
