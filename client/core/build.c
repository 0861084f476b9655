#include "client/core/build.h"

cl_kernel build_kernel(const struct ocl_source *source, const char *name, cl_context context,
                       cl_device_id device, struct error *err)
{
    AUTO(clReleaseProgram) cl_program program = ocl_build(context, device, source, err);
    return program ? ocl_kernel(program, name, err) : NULL;
}

cl_kernel build_from_binary(const struct buf *binary, const char *checksum, const char *options,
                            const char *name, cl_context context, cl_device_id device, struct error *err)
{
    /* A damaged binary can crash a driver. */
    if (!binary->size || !str_eq(hash_bytes(binary->data, binary->size).hex, checksum)) {
        error_set(err, ERR_BUILD, "its binary is missing or damaged");
        return NULL;
    }
    struct ocl_source source = {.binary = binary->data, .binary_size = binary->size, .options = options};
    return build_kernel(&source, name, context, device, err);
}
