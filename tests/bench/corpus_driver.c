#include "tests/bench/corpus.h"

#include "common/base/file.h"
#include "common/source/source.h"

#include <CL/cl.h>
#include <stdio.h>

enum { MAX_TEXT = 1 << 16, MAX_NAME = 256 };

static json_t *describe_arguments(cl_kernel kernel)
{
    json_t *args = JSON("[]");
    cl_uint count = 0;
    clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    for (cl_uint i = 0; i < count; i++) {
        char name[MAX_NAME] = "", type[MAX_NAME] = "";
        cl_kernel_arg_type_qualifier qualifiers = 0;
        clGetKernelArgInfo(kernel, i, CL_KERNEL_ARG_NAME, sizeof name, name, NULL);
        clGetKernelArgInfo(kernel, i, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL);
        clGetKernelArgInfo(kernel, i, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof qualifiers, &qualifiers, NULL);
        json_array_append_new(args,
                              JSON("{sssssbsb}", "name", name, "type", type, "pointer", str_ends(type, "*"),
                                   "restrict", (qualifiers & CL_KERNEL_ARG_TYPE_RESTRICT) != 0));
    }
    return args;
}

static json_t *describe_kernels(cl_program program)
{
    json_t *kernels = JSON("{}");
    AUTO(free) char *names = mem_array(MAX_TEXT, 1);
    clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, MAX_TEXT, names, NULL);
    char *rest = names;
    for (const char *name; (name = strsep(&rest, ";")) && *name;) {
        cl_kernel kernel = clCreateKernel(program, name, NULL);
        json_object_set_new(kernels, name, describe_arguments(kernel));
        clReleaseKernel(kernel);
    }
    return kernels;
}

json_t *build_with_driver(const char *path, const char *options, struct buf *log)
{
    static cl_device_id device;
    static cl_context context;
    cl_platform_id platform;
    if (!context && (clGetPlatformIDs(1, &platform, NULL) ||
                     clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) ||
                     !(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL)))) {
        fputs("bench-corpus: no OpenCL device\n", stderr);
        exit(1);
    }
    AUTO_BUF text = {0};
    struct error err;
    if (!file_read(path, SOURCE_MAX_BYTES, &text, &err)) {
        buf_puts(log, err.message);
        return NULL;
    }
    cl_program program = clCreateProgramWithSource(context, 1, (const char *[]){buf_text(&text)}, NULL, NULL);
    AUTO(free) char *all_options = str_format("-w -cl-kernel-arg-info %s", options);
    json_t *kernels =
        clBuildProgram(program, 1, &device, all_options, NULL, NULL) ? NULL : describe_kernels(program);
    size_t size = 0;
    if (!clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, MAX_TEXT, buf_reserve(log, MAX_TEXT),
                               &size) &&
        size)
        buf_commit(log, size - 1);
    clReleaseProgram(program);
    return kernels;
}
