/* usage: bench-layer-cost steady|sizes|scalar [tuned]
 *        bench-layer-cost many
 *
 * The first gives the host's time for setting four arguments and launching, through the ICD loader and so
 * through any layer, against the same calls made on the driver's own table. Batches of each alternate. With
 * "sizes" each launch has another size than the last, and with "scalar" another `step`. The second launches
 * at over 100,000 different sizes, and gives how far the process grew meanwhile. Both print JSON.
 *
 * The kernel is slow unless `d` is a constant, so a tuned variant is sure to exist. With "tuned" the direct
 * kernel has that constant too, so that the device is as busy on both sides. */
#include "common/base/clock.h"
#include "common/base/sort.h"
#include "common/ocl/ocl.h"

#include <CL/cl_icd.h>
#include <stdio.h>
#include <sys/resource.h>

enum { ITEMS = 8, BATCH = 50, SIZES = 24, EDGE = 47, CELLS = EDGE * EDGE * EDGE };

static const char *source =
    "kernel void divide(global const int *x, global int *y, int d, int step) {\n"
    "    int i = (get_global_id(2) * 47 + get_global_id(1)) * 47 + get_global_id(0), v = x[i];\n"
    "    for (int k = 0; k < 500; k++)\n"
    "        v /= D;\n"
    "    y[i] = v + step;\n"
    "}\n";
static cl_mem buffers[2];

struct side {
    const cl_icd_dispatch *calls;
    cl_command_queue queue;
    cl_kernel kernel;
    cl_int launches;
};

static void check(cl_int status)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "an OpenCL call failed with %d\n", status);
        exit(1);
    }
}

static struct side open_side(const cl_icd_dispatch *calls, cl_context context, cl_device_id device,
                             const char *options)
{
    cl_int status;
    cl_program program = calls->clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(calls->clBuildProgram(program, 1, &device, options, NULL, NULL));
    cl_kernel kernel = calls->clCreateKernel(program, "divide", &status);
    check(status);
    cl_command_queue queue = calls->clCreateCommandQueue(context, device, 0, &status);
    check(status);
    return (struct side){calls, queue, kernel};
}

/* PoCL compiles again for each work-group size, so there is only one. */
static void launch(const struct side *side, const size_t global[3], cl_int step)
{
    for (cl_uint arg = 0; arg < 2; arg++)
        check(side->calls->clSetKernelArg(side->kernel, arg, sizeof(cl_mem), &buffers[arg]));
    check(side->calls->clSetKernelArg(side->kernel, 2, sizeof(cl_int), &(cl_int){1}));
    check(side->calls->clSetKernelArg(side->kernel, 3, sizeof step, &step));
    check(side->calls->clEnqueueNDRangeKernel(side->queue, side->kernel, 3, NULL, global, (size_t[]){1, 1, 1},
                                              0, NULL, NULL));
}

static double batch_us(struct side *side, const char *mode)
{
    bool sizes_change = str_eq(mode, "sizes"), step_changes = str_eq(mode, "scalar");
    double start = clock_now();
    for (int i = 0; i < BATCH; i++) {
        cl_int turn = side->launches++;
        launch(side, (size_t[]){ITEMS + (sizes_change ? turn % SIZES : 0), 1, 1},
               1 + (step_changes ? turn : 0));
    }
    double us = 1e6 * (clock_now() - start) / BATCH;
    check(clFinish(side->queue));
    return us;
}

static void time_launches(struct side sides[2], const char *mode)
{
    enum { MOST_ROUNDS = 1000 };
    static double us[2][MOST_ROUNDS];
    size_t rounds = 0;
    /* The layer goes first, since it captures only a launch that changes a buffer. */
    batch_us(&sides[1], mode);
    batch_us(&sides[0], mode);
    for (double end = clock_now() + 1.5; rounds < MOST_ROUNDS && clock_now() < end; rounds++)
        for (size_t turn = 0; turn < 2; turn++)
            us[(rounds + turn) % 2][rounds] = batch_us(&sides[(rounds + turn) % 2], mode);
    for (size_t side = 0; side < 2; side++)
        sort_numbers(us[side], rounds);
    printf("{\"direct_us\": %.3f, \"layered_us\": %.3f}\n", us[0][rounds / 2], us[1][rounds / 2]);
}

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void launch_many_sizes(const struct side *side)
{
    long before = 0;
    for (size_t i = 0; i < CELLS; i++) {
        launch(side, (size_t[]){1 + i % EDGE, 1 + i / EDGE % EDGE, 1 + i / EDGE / EDGE}, 1);
        if (i % BATCH == 0)
            check(clFinish(side->queue));
        /* By then the driver has loaded what it needs. */
        if (i == CELLS / 100)
            before = peak_kib();
    }
    check(clFinish(side->queue));
    printf("{\"sizes\": %d, \"grown_kib\": %ld}\n", CELLS, peak_kib() - before);
}

int main(int argc, char **argv)
{
    bool tuned = str_eq(argv[argc - 1], "tuned");
    const char *mode = argc > 1 ? argv[1] : "steady";
    static cl_int zeros[CELLS];
    cl_int status;
    cl_device_id device = NULL;
    check(ocl_choose_device(NULL, &device, &(struct target){0}, &(struct error){0}) ? CL_SUCCESS
                                                                                    : CL_DEVICE_NOT_FOUND);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status);
    for (size_t i = 0; i < 2; i++)
        buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);

    const cl_icd_dispatch loader = {.clCreateProgramWithSource = clCreateProgramWithSource,
                                    .clBuildProgram = clBuildProgram,
                                    .clCreateKernel = clCreateKernel,
                                    .clCreateCommandQueue = clCreateCommandQueue,
                                    .clSetKernelArg = clSetKernelArg,
                                    .clEnqueueNDRangeKernel = clEnqueueNDRangeKernel};
    /* Each of an ICD's objects starts with its table. */
    struct side sides[] = {
        open_side(*(cl_icd_dispatch **)context, context, device, tuned ? "-DD=1" : "-DD=d"),
        open_side(&loader, context, device, "-DD=d")};
    if (str_eq(mode, "many"))
        launch_many_sizes(&sides[1]);
    else
        time_launches(sides, mode);
    return 0;
}
