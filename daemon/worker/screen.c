#include "daemon/worker/screen.h"

enum { ITEMS_PER_UNIT = 2048 };

/* Words from `first` to `end` are floating numbers that may differ within the tolerance. */
static const char source[] =
    "#define SCREEN(name, word, real, as_real)                                                          \\\n"
    "kernel void name(global const word *got, global const word *reference, ulong count, ulong first,   \\\n"
    "                 ulong end, real relative, real absolute, global uchar *differs, uint index) {     \\\n"
    "    for (ulong i = get_global_id(0); i < count; i += get_global_size(0)) {                         \\\n"
    "        word a = got[i], b = reference[i];                                                         \\\n"
    "        if (a != b && !(i >= first && i < end && isfinite(as_real(a)) && isfinite(as_real(b)) &&   \\\n"
    "                        fabs(as_real(a) - as_real(b)) < absolute + relative * fabs(as_real(b))))   \\\n"
    "            differs[index] = 1;                                                                    \\\n"
    "    }                                                                                              \\\n"
    "}\n"
    "SCREEN(screen_float, uint, float, as_float)\n"
    "#ifdef cl_khr_fp64\n"
    "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
    "SCREEN(screen_double, ulong, double, as_double)\n"
    "#endif\n";

static struct {
    bool tried;
    cl_kernel floats, doubles;
    cl_mem differs;
} screen;

static bool prepare(const struct device *device)
{
    if (!screen.tried && !device->target.is_cpu) {
        struct error ignored;
        AUTO(clReleaseProgram) cl_program program =
            ocl_build(device->context, device->id, &(struct ocl_source){source, .options = ""}, &ignored);
        screen.floats = program ? clCreateKernel(program, "screen_float", NULL) : NULL;
        screen.doubles = program ? clCreateKernel(program, "screen_double", NULL) : NULL;
        screen.differs = clCreateBuffer(device->context, CL_MEM_READ_WRITE, JOB_MAX_ARGS, NULL, NULL);
    }
    screen.tried = true;
    return screen.floats && screen.differs;
}

/* The strictest of the lanes' tolerances, or none where the lanes are not all `scalar`. */
static struct tolerance common_tolerance(const struct buffer *buffer, enum scalar scalar)
{
    const struct arg *arg = buffer_arg(buffer);
    if (!buffer->reference || arg->check != CHECK_ELEMENTS)
        return (struct tolerance){0};
    struct tolerance common = buffer->profile.lanes[0];
    for (size_t i = 0; i < arg->type.lane_count; i++) {
        if (arg->type.lanes[i].scalar != scalar)
            return (struct tolerance){0};
        common.absolute = MIN(common.absolute, buffer->profile.lanes[i].absolute);
    }
    return common;
}

static bool enqueue(const struct device *device, const struct buffer *buffer, cl_uint index)
{
    if (!buffer->work || (buffer->reference && buffer->reference_size != buffer->size))
        return false;
    bool wide = screen.doubles && buffer_arg(buffer)->type.lanes[0].scalar == SCALAR_DOUBLE;
    cl_kernel kernel = wide ? screen.doubles : screen.floats;
    size_t word = wide ? sizeof(double) : sizeof(float);
    struct tolerance tolerance = common_tolerance(buffer, wide ? SCALAR_DOUBLE : SCALAR_FLOAT);
    float relative = (float)tolerance.relative, absolute = (float)tolerance.absolute;
    cl_ulong count = buffer->total / word, first = buffer->band / word, end = first + buffer->size / word;
    const struct {
        size_t size;
        const void *value;
    } args[] = {
        {sizeof(cl_mem), &buffer->work},
        {sizeof(cl_mem), buffer->reference ? &buffer->reference : &buffer->input},
        {sizeof count, &count},
        {sizeof first, &first},
        {sizeof end, &end},
        {word, wide ? (void *)&tolerance.relative : &relative},
        {word, wide ? (void *)&tolerance.absolute : &absolute},
        {sizeof(cl_mem), &screen.differs},
        {sizeof index, &index},
    };
    for (cl_uint i = 0; i < COUNT(args); i++)
        if (clSetKernelArg(kernel, i, args[i].size, args[i].value) != CL_SUCCESS)
            return false;
    size_t items = ITEMS_PER_UNIT * device->target.limits[LIMIT_COMPUTE_UNITS];
    return clEnqueueNDRangeKernel(device->queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL) == CL_SUCCESS;
}

void screen_buffers(const struct device *device, const struct buffer *buffers, size_t count, bool *cleared)
{
    static const unsigned char zeros[JOB_MAX_ARGS];
    unsigned char differs[JOB_MAX_ARGS];
    bool ready = prepare(device) && clEnqueueWriteBuffer(device->queue, screen.differs, CL_FALSE, 0, count,
                                                         zeros, 0, NULL, NULL) == CL_SUCCESS;
    for (size_t i = 0; i < count; i++)
        cleared[i] = ready && enqueue(device, &buffers[i], i);
    ready = ready && clEnqueueReadBuffer(device->queue, screen.differs, CL_TRUE, 0, count, differs, 0, NULL,
                                         NULL) == CL_SUCCESS;
    for (size_t i = 0; i < count; i++)
        cleared[i] = ready && cleared[i] && !differs[i];
}
