/* Making a cl_kernel of a stored variant. */
#pragma once

#include "common/ocl/ocl.h"

cl_kernel build_kernel(const struct ocl_source *source, const char *name, cl_context context,
                       cl_device_id device, struct error *err);
/* Fails without calling the driver if the binary is empty or does not match its checksum, which may be NULL.
 */
cl_kernel build_from_binary(const struct buf *binary, const char *checksum, const char *options,
                            const char *name, cl_context context, cl_device_id device, struct error *err);
