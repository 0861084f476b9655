#include "common/ocl/ocl.h"

#include "common/base/text.h"
#include "common/source/log.h"
#include "common/source/spirv.h"

char *ocl_build_log(cl_program program, cl_device_id device)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = mem_array(size + 1, 1);
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    for (size = strlen(log); size && (log[size - 1] == '\n' || log[size - 1] == ' '); size--)
        log[size - 1] = '\0';
    return text_repair(log);
}

char *ocl_kernel_names(cl_program program)
{
    size_t size = 0;
    clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, 0, NULL, &size);
    char *names = mem_array(size + 1, 1);
    clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, size, names, NULL);
    return text_repair(names);
}

/* Warnings can fill a message before the first error is reached. */
static const char *from_first_error(const char *log)
{
    const char *line = strlen(log) > 2048 ? strstr(log, "error") : NULL;
    while (line && line > log && line[-1] != '\n')
        line--;
    return line ? line : log;
}

cl_program ocl_build(cl_context context, cl_device_id device, const struct ocl_source *source,
                     struct error *err)
{
    cl_int status;
    AUTO(clReleaseProgram) cl_program program = NULL;
    const unsigned char *binary = source->binary;
    const char *text = source->text;
    /* A binary of rusticl's forgets what clSetProgramSpecializationConstant set, and runs the module's
     * defaults. */
    AUTO(free) void *module = NULL;
    if (!binary && source->module &&
        !(module = spirv_with_defaults(source->module, source->module_size, source->constants, err)))
        return NULL;
    if (binary)
        program =
            clCreateProgramWithBinary(context, 1, &device, &source->binary_size, &binary, NULL, &status);
    else if (module)
        program = clCreateProgramWithIL(context, module, source->module_size, &status);
    else
        program = clCreateProgramWithSource(context, 1, &text, NULL, &status);
    if (!ocl_check(status, ERR_BUILD, "creating the program", err))
        return NULL;

    status = clBuildProgram(program, 1, &device, source->options, NULL, NULL);
    if (ocl_check(status, ERR_BUILD, "clBuildProgram", err))
        return TAKE(program);
    AUTO(free) char *raw = ocl_build_log(program, device);
    AUTO(free) char *log = log_relabel(raw, text ? text : "");
    if (*log)
        error_set(err, ERR_BUILD, "%s", from_first_error(log));
    return NULL;
}

cl_kernel ocl_kernel(cl_program program, const char *name, struct error *err)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    if (status == CL_INVALID_KERNEL_NAME) {
        AUTO(free) char *names = ocl_kernel_names(program);
        for (char *at = names; (at = strchr(at, ';'));)
            *at = ' ';
        error_set(err, ERR_BAD_JOB, "kernel: the source has no kernel \"%s\" (it has: %s)", name,
                  *names ? names : "none");
        return NULL;
    }
    return ocl_check(status, ERR_BUILD, "clCreateKernel", err) ? kernel : NULL;
}

static json_t *describe_arg(cl_kernel kernel, cl_uint index)
{
    static const char *const spaces[] = {"global", "local", "constant", "private"};
    char name[1024] = "", type[1024] = "";
    cl_kernel_arg_address_qualifier space = 0;
    clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_NAME, sizeof name, name, NULL);
    clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL);
    clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, NULL);
    space -= CL_KERNEL_ARG_ADDRESS_GLOBAL;
    /* PoCL's headers rename whatever is called like a built-in function, such as `step`. */
    const char *written = str_starts(name, "_cl_") ? name + strlen("_cl_") : name;
    return JSON("{s:o, s:o, s:o, s:s}", "name", json_from_text(written), "compiled_name",
                json_from_text(name), "type", json_from_text(type), "space",
                space < COUNT(spaces) ? spaces[space] : "");
}

json_t *ocl_kernel_args(cl_kernel kernel, struct error *err)
{
    cl_uint count = 0;
    if (!ocl_check(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL), ERR_BUILD,
                   "clGetKernelInfo", err))
        return NULL;
    json_t *args = json_array();
    for (cl_uint i = 0; i < count; i++)
        json_array_append_new(args, describe_arg(kernel, i));
    return args;
}

void ocl_require_local(cl_kernel kernel, cl_device_id device, struct range *range)
{
    if (!range->local[0])
        clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof range->local,
                                 range->local, NULL);
}

cl_int ocl_enqueue(cl_command_queue queue, cl_kernel kernel, const struct range *range, cl_uint wait_count,
                   const cl_event *wait_list, cl_event *event)
{
    bool shifted = range->offset[0] || range->offset[1] || range->offset[2];
    return clEnqueueNDRangeKernel(queue, kernel, range->dims, shifted ? range->offset : NULL, range->global,
                                  range->local[0] ? range->local : NULL, wait_count, wait_list, event);
}
