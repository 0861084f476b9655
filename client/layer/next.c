/* Stands in for the ICD loader, which the layer must not link: a call through that would come back to the
 * layer, or go to another loader than the application's. So the layer and the modules that it shares with
 * libhone make ordinary cl* calls, on any thread, and these hidden functions pass them down. */
#include "client/layer/layer.h"
#include "client/layer/signature.h"

#define FORWARD(result, name, count, ...)        \
    result name(PARAMETERS_##count(__VA_ARGS__)) \
    {                                            \
        return next.name(ARGUMENTS_##count);     \
    }
#define INFO size_t, void *, size_t *
#define EVENTS cl_uint, const cl_event *, cl_event *

typedef void program_callback(cl_program, void *);
typedef void event_callback(cl_event, cl_int, void *);

FORWARD(cl_int, clGetPlatformIDs, 3, cl_uint, cl_platform_id *, cl_uint *)
FORWARD(cl_int, clGetPlatformInfo, 5, cl_platform_id, cl_platform_info, INFO)
FORWARD(cl_int, clGetDeviceIDs, 5, cl_platform_id, cl_device_type, cl_uint, cl_device_id *, cl_uint *)
FORWARD(cl_int, clGetDeviceInfo, 5, cl_device_id, cl_device_info, INFO)
FORWARD(cl_int, clGetContextInfo, 5, cl_context, cl_context_info, INFO)
FORWARD(cl_int, clRetainContext, 1, cl_context)
FORWARD(cl_int, clReleaseContext, 1, cl_context)

FORWARD(cl_int, clGetCommandQueueInfo, 5, cl_command_queue, cl_command_queue_info, INFO)
FORWARD(cl_int, clFlush, 1, cl_command_queue)

FORWARD(cl_mem, clCreateBuffer, 5, cl_context, cl_mem_flags, size_t, void *, cl_int *)
FORWARD(cl_int, clReleaseMemObject, 1, cl_mem)
FORWARD(cl_int, clGetMemObjectInfo, 5, cl_mem, cl_mem_info, INFO)
FORWARD(cl_int, clGetImageInfo, 5, cl_mem, cl_image_info, INFO)
FORWARD(cl_int, clGetSamplerInfo, 5, cl_sampler, cl_sampler_info, INFO)

FORWARD(cl_program, clCreateProgramWithSource, 5, cl_context, cl_uint, const char **, const size_t *,
        cl_int *)
FORWARD(cl_program, clCreateProgramWithBinary, 7, cl_context, cl_uint, const cl_device_id *, const size_t *,
        const unsigned char **, cl_int *, cl_int *)
FORWARD(cl_program, clCreateProgramWithIL, 4, cl_context, const void *, size_t, cl_int *)
FORWARD(cl_int, clSetProgramSpecializationConstant, 4, cl_program, cl_uint, size_t, const void *)
FORWARD(cl_int, clBuildProgram, 6, cl_program, cl_uint, const cl_device_id *, const char *,
        program_callback *, void *)
FORWARD(cl_int, clGetProgramInfo, 5, cl_program, cl_program_info, INFO)
FORWARD(cl_int, clGetProgramBuildInfo, 6, cl_program, cl_device_id, cl_program_build_info, INFO)
FORWARD(cl_int, clReleaseProgram, 1, cl_program)

FORWARD(cl_kernel, clCreateKernel, 3, cl_program, const char *, cl_int *)
FORWARD(cl_int, clSetKernelArg, 4, cl_kernel, cl_uint, size_t, const void *)
FORWARD(cl_int, clGetKernelInfo, 5, cl_kernel, cl_kernel_info, INFO)
FORWARD(cl_int, clGetKernelArgInfo, 6, cl_kernel, cl_uint, cl_kernel_arg_info, INFO)
FORWARD(cl_int, clGetKernelWorkGroupInfo, 6, cl_kernel, cl_device_id, cl_kernel_work_group_info, INFO)
FORWARD(cl_int, clReleaseKernel, 1, cl_kernel)

FORWARD(cl_int, clGetEventInfo, 5, cl_event, cl_event_info, INFO)
FORWARD(cl_int, clGetEventProfilingInfo, 5, cl_event, cl_profiling_info, INFO)
FORWARD(cl_int, clSetEventCallback, 4, cl_event, cl_int, event_callback *, void *)
FORWARD(cl_int, clReleaseEvent, 1, cl_event)

FORWARD(cl_int, clEnqueueNDRangeKernel, 9, cl_command_queue, cl_kernel, cl_uint, const size_t *,
        const size_t *, const size_t *, EVENTS)
FORWARD(cl_int, clEnqueueMarkerWithWaitList, 4, cl_command_queue, EVENTS)
FORWARD(cl_int, clEnqueueReadBuffer, 9, cl_command_queue, cl_mem, cl_bool, size_t, size_t, void *, EVENTS)
FORWARD(cl_int, clEnqueueReadImage, 11, cl_command_queue, cl_mem, cl_bool, const size_t *, const size_t *,
        size_t, size_t, void *, EVENTS)
FORWARD(cl_int, clEnqueueWriteBuffer, 9, cl_command_queue, cl_mem, cl_bool, size_t, size_t, const void *,
        EVENTS)
FORWARD(cl_int, clEnqueueWriteImage, 11, cl_command_queue, cl_mem, cl_bool, const size_t *, const size_t *,
        size_t, size_t, const void *, EVENTS)
FORWARD(cl_int, clEnqueueCopyBufferToImage, 9, cl_command_queue, cl_mem, cl_mem, size_t, const size_t *,
        const size_t *, EVENTS)
FORWARD(cl_int, clEnqueueCopyBuffer, 9, cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t, EVENTS)
FORWARD(cl_int, clEnqueueCopyImageToBuffer, 9, cl_command_queue, cl_mem, cl_mem, const size_t *,
        const size_t *, size_t, EVENTS)
