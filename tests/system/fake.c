/* An OpenCL layer that makes the real driver misbehave. $HONE_FAKE names a file of NAME=VALUE lines, which is
 * read at each call, so that a test can change its mind:
 *
 *   driver=TEXT    the driver's version           type=gpu      every device is a GPU
 *   name=TEXT      every device's name            devices=none  there are none
 *   stretch=X      times are X times as long      fail=CALL     clCreateContext, or clCreateProgramWithBinary
 *   hold=TEXT      builds wait, for as long as this is set, if their options have this text, and
 *                  leave a file `held` in their working folder
 *   compiler=late  a build off the main thread adds an exit handler, which aborts if it runs during the
 *                  build. It then leaves a file `held`, and takes a second longer.
 *   refuse=TEXT    builds fail if their options have this text
 *   load=MS        every launch is so much slower  status=N      what every event says of itself
 *   needless=TEXT  builds leave these options out, as if they changed nothing in the binary
 *   ignore=TEXT    builds see this text blanked out of their source
 *   layers=one     a copy between a buffer and several layers of a 1D array is refused, as by NVIDIA
 *   quick=KERNEL   its first launches, or with * any kernel's, take a microsecond by their events
 *   ptx=HOW        binaries are text, and loading one leaves machine code in the cache: see fake_ptx.h
 *   card=HOW       devices have the "uuid" or the "pci" address of the card in fake_nvml.c, "both", or
 *                  those of a "stranger" */
#include "tests/system/fake.h"
#include "tests/system/fake_ptx.h"

#include <CL/cl_ext.h>
#include <CL/cl_layer.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const cl_icd_dispatch *next;
static cl_icd_dispatch ours;

const char *setting(const char *name)
{
    static _Thread_local char line[256];
    const char *path = getenv("HONE_FAKE"), *value = NULL;
    FILE *file = path ? fopen(path, "re") : NULL;
    while (file && !value && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, name, strlen(name)) == 0 && line[strlen(name)] == '=')
            value = line + strlen(name) + 1;
    }
    if (file)
        fclose(file);
    return value;
}

bool is_set_to(const char *name, const char *wanted)
{
    const char *value = setting(name);
    return value && strcmp(value, wanted) == 0;
}

static cl_int answer(const void *bytes, size_t size, size_t room, void *out, size_t *size_out)
{
    if (out && room < size)
        return CL_INVALID_VALUE;
    if (out)
        memcpy(out, bytes, size);
    if (size_out)
        *size_out = size;
    return CL_SUCCESS;
}

static cl_int device_info(cl_device_id device, cl_device_info what, size_t room, void *out, size_t *size)
{
    const char *text = what == CL_DRIVER_VERSION ? setting("driver")
                       : what == CL_DEVICE_NAME  ? setting("name")
                                                 : NULL;
    if (text)
        return answer(text, strlen(text) + 1, room, out, size);
    if (what == CL_DEVICE_VERSION && setting("name"))
        return answer("OpenCL 3.0", sizeof "OpenCL 3.0", room, out, size);
    if (what == CL_DEVICE_MAX_COMPUTE_UNITS && setting("name"))
        return answer(&(cl_uint){1}, sizeof(cl_uint), room, out, size);
    if (what == CL_DEVICE_TYPE && is_set_to("type", "gpu"))
        return answer(&(cl_device_type){CL_DEVICE_TYPE_GPU}, sizeof(cl_device_type), room, out, size);
    bool is_stranger = is_set_to("card", "stranger");
    if (what == CL_DEVICE_UUID_KHR && setting("card") && !is_set_to("card", "pci"))
        return answer(is_stranger ? "another-card-0123" : CARD_UUID_BYTES, CL_UUID_SIZE_KHR, room, out, size);
    if (what == CL_DEVICE_PCI_BUS_INFO_KHR && setting("card") && !is_set_to("card", "uuid"))
        return answer(&(cl_device_pci_bus_info_khr){1, is_stranger ? 7 : CARD_BUS},
                      sizeof(cl_device_pci_bus_info_khr), room, out, size);
    return next->clGetDeviceInfo(device, what, room, out, size);
}

static cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *out,
                         cl_uint *count)
{
    return is_set_to("devices", "none") ? CL_DEVICE_NOT_FOUND
                                        : next->clGetDeviceIDs(platform, type, room, out, count);
}

static void *refuse(cl_int *status, cl_int value)
{
    if (status)
        *status = value;
    return NULL;
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices,
                                 void (*notify)(const char *, const void *, size_t, void *), void *data,
                                 cl_int *status)
{
    if (is_set_to("fail", "clCreateContext"))
        return refuse(status, CL_DEVICE_NOT_AVAILABLE);
    return next->clCreateContext(properties, count, devices, notify, data, status);
}

static cl_program from_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                              const size_t *sizes, const unsigned char **binaries, cl_int *each,
                              cl_int *status)
{
    if (is_set_to("fail", "clCreateProgramWithBinary"))
        return refuse(status, CL_INVALID_BINARY);
    const char *how = setting("ptx");
    if (!how)
        return next->clCreateProgramWithBinary(context, count, devices, sizes, binaries, each, status);
    size_t size = *sizes;
    const unsigned char *real = ptx_load(how, *binaries, &size);
    return real ? next->clCreateProgramWithBinary(context, 1, devices, &size, &real, each, status)
                : refuse(status, CL_INVALID_BINARY);
}

static cl_int program_info(cl_program program, cl_program_info what, size_t room, void *out, size_t *size)
{
    if (!setting("ptx") || (what != CL_PROGRAM_BINARY_SIZES && what != CL_PROGRAM_BINARIES))
        return next->clGetProgramInfo(program, what, room, out, size);
    size_t real_size = 0;
    cl_int status =
        next->clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof real_size, &real_size, NULL);
    if (what == CL_PROGRAM_BINARY_SIZES)
        return status ? status : answer(&(size_t){ptx_size(real_size)}, sizeof(size_t), room, out, size);
    unsigned char *real = calloc(real_size + 1, 1);
    status = next->clGetProgramInfo(program, what, sizeof real, &real, NULL);
    ptx_write(real, real_size, *(char **)out);
    free(real);
    return status;
}

static cl_program from_source(cl_context context, cl_uint count, const char **texts, const size_t *sizes,
                              cl_int *status)
{
    const char *ignored = setting("ignore");
    char *text = ignored && count == 1 && !sizes ? strdup(*texts) : NULL;
    for (char *at = text; at && (at = strstr(at, ignored));)
        memset(at, ' ', strlen(ignored));
    cl_program program =
        next->clCreateProgramWithSource(context, count, text ? (const char **)&text : texts, sizes, status);
    free(text);
    return program;
}

static _Atomic bool is_compiling;

static void unload_compiler(void)
{
    if (is_compiling)
        abort();
}

static void load_compiler_late(void)
{
    is_compiling = true;
    atexit(unload_compiler);
    close(creat("held", 0600));
    sleep(1);
    is_compiling = false;
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                    void (*notify)(cl_program, void *), void *data)
{
    for (const char *held; (held = setting("hold")) && options && strstr(options, held);) {
        close(creat("held", 0600));
        usleep(20000);
    }
    if (is_set_to("compiler", "late") && gettid() != getpid())
        load_compiler_late();
    const char *refused = setting("refuse");
    if (refused && options && strstr(options, refused))
        return CL_BUILD_PROGRAM_FAILURE;
    if (options && is_set_to("needless", options))
        options = "";
    return next->clBuildProgram(program, count, devices, options, notify, data);
}

/* They are never released, so no other event gets their addresses. */
static _Atomic(cl_event) quick_events[64];
enum { MOST_QUICK = sizeof quick_events / sizeof *quick_events };

static void note_quick(cl_kernel kernel, cl_event event)
{
    static _Atomic size_t count;
    char name[64] = "";
    next->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    size_t at = is_set_to("quick", name) || is_set_to("quick", "*") ? count++ : MOST_QUICK;
    if (at < MOST_QUICK && next->clRetainEvent(event) == CL_SUCCESS)
        quick_events[at] = event;
}

static cl_int enqueue(cl_command_queue queue, cl_kernel kernel, cl_uint dims, const size_t *offset,
                      const size_t *global, const size_t *local, cl_uint wait_count,
                      const cl_event *wait_list, cl_event *event)
{
    card_launches(local ? local[0] : 0);
    const char *load = setting("load");
    if (load)
        usleep((useconds_t)(1.1e3 * strtod(load, NULL)));
    cl_int status = next->clEnqueueNDRangeKernel(queue, kernel, dims, offset, global, local, wait_count,
                                                 wait_list, event);
    if (status == CL_SUCCESS && event)
        note_quick(kernel, *event);
    return status;
}

static cl_int profiling_info(cl_event event, cl_profiling_info what, size_t room, void *out, size_t *size)
{
    cl_int status = next->clGetEventProfilingInfo(event, what, room, out, size);
    if (status != CL_SUCCESS || what != CL_PROFILING_COMMAND_END || !out)
        return status;
    cl_ulong start = 0, *end = out;
    next->clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    const char *value = setting("stretch");
    if (value)
        *end = start + (cl_ulong)(strtod(value, NULL) * (double)(*end - start));
    if ((value = setting("load")))
        *end += (cl_ulong)(1e6 * strtod(value, NULL));
    for (size_t i = 0; i < MOST_QUICK; i++)
        if (quick_events[i] == event)
            *end = start + 1000;
    return status;
}

static bool refuses_layers(cl_mem image, const size_t *region)
{
    cl_mem_object_type type = 0;
    next->clGetMemObjectInfo(image, CL_MEM_TYPE, sizeof type, &type, NULL);
    return type == CL_MEM_OBJECT_IMAGE1D_ARRAY && region[1] > 1 && is_set_to("layers", "one");
}

static cl_int to_image(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset,
                       const size_t *origin, const size_t *region, cl_uint wait_count,
                       const cl_event *wait_list, cl_event *event)
{
    if (refuses_layers(image, region))
        return CL_INVALID_VALUE;
    return next->clEnqueueCopyBufferToImage(queue, buffer, image, offset, origin, region, wait_count,
                                            wait_list, event);
}

static cl_int from_image(cl_command_queue queue, cl_mem image, cl_mem buffer, const size_t *origin,
                         const size_t *region, size_t offset, cl_uint wait_count, const cl_event *wait_list,
                         cl_event *event)
{
    if (refuses_layers(image, region))
        return CL_INVALID_VALUE;
    return next->clEnqueueCopyImageToBuffer(queue, image, buffer, origin, region, offset, wait_count,
                                            wait_list, event);
}

static cl_int event_info(cl_event event, cl_event_info what, size_t room, void *out, size_t *size)
{
    const char *status = setting("status");
    if (!status || what != CL_EVENT_COMMAND_EXECUTION_STATUS)
        return next->clGetEventInfo(event, what, room, out, size);
    return answer(&(cl_int){(cl_int)strtol(status, NULL, 10)}, sizeof(cl_int), room, out, size);
}

EXPORTED cl_int clGetLayerInfo(cl_layer_info what, size_t room, void *out, size_t *size)
{
    if (what != CL_LAYER_API_VERSION)
        return CL_INVALID_VALUE;
    return answer(&(cl_layer_api_version){CL_LAYER_API_VERSION_100}, sizeof(cl_layer_api_version), room, out,
                  size);
}

static cl_int start(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                    const cl_icd_dispatch **out)
{
    (void)count;
    next = target;
    ours.clGetDeviceInfo = device_info;
    ours.clGetDeviceIDs = device_ids;
    ours.clCreateContext = create_context;
    ours.clCreateProgramWithBinary = from_binary;
    ours.clCreateProgramWithSource = from_source;
    ours.clBuildProgram = build;
    ours.clGetProgramInfo = program_info;
    ours.clEnqueueNDRangeKernel = enqueue;
    ours.clEnqueueCopyBufferToImage = to_image;
    ours.clEnqueueCopyImageToBuffer = from_image;
    ours.clGetEventInfo = event_info;
    ours.clGetEventProfilingInfo = profiling_info;
    *count_out = sizeof ours / sizeof ours.clGetPlatformIDs;
    *out = &ours;
    return CL_SUCCESS;
}

EXPORTED cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                            const cl_icd_dispatch **out)
{
    return start(count, target, count_out, out);
}

/* Newer loaders take only a layer that has these two, which older headers lack. */
#ifndef CL_LAYER_PROPERTIES_LIST_END
cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                                 const cl_icd_dispatch **out, const cl_ulong *properties);
cl_int clDeinitLayer(void);
#endif

EXPORTED cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                                          const cl_icd_dispatch **out, const cl_ulong *properties)
{
    (void)properties;
    return start(count, target, count_out, out);
}

EXPORTED cl_int clDeinitLayer(void)
{
    return CL_SUCCESS;
}
