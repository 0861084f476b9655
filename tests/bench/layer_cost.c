/* The host's time for setting three arguments and launching, through the ICD loader and so through any layer,
 * against the same calls made on the driver's own table. Batches of each alternate. Prints JSON.
 *
 * The kernel is slow unless `d` is a constant, so a tuned variant is sure to exist. With the argument "tuned"
 * the direct kernel has that constant too, so that the device is as busy on both sides. */
#include "common/base/clock.h"
#include "common/base/sort.h"
#include "common/ocl/ocl.h"

#include <CL/cl_icd.h>
#include <stdio.h>

enum { ITEMS = 8, BATCH = 50 };

static const char *source = "kernel void divide(global const int *x, global int *y, int d) {\n"
                            "    int v = x[get_global_id(0)];\n"
                            "    for (int k = 0; k < 500; k++)\n"
                            "        v /= D;\n"
                            "    y[get_global_id(0)] = v + 1;\n"
                            "}\n";

struct side {
    const cl_icd_dispatch *calls;
    cl_command_queue queue;
    cl_kernel kernel;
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

static double batch_us(const struct side *side, const cl_mem buffers[2])
{
    double start = clock_now();
    for (int i = 0; i < BATCH; i++) {
        for (cl_uint arg = 0; arg < 2; arg++)
            check(side->calls->clSetKernelArg(side->kernel, arg, sizeof(cl_mem), &buffers[arg]));
        check(side->calls->clSetKernelArg(side->kernel, 2, sizeof(cl_int), &(cl_int){1}));
        check(side->calls->clEnqueueNDRangeKernel(side->queue, side->kernel, 1, NULL, &(size_t){ITEMS}, NULL,
                                                  0, NULL, NULL));
    }
    double us = 1e6 * (clock_now() - start) / BATCH;
    check(clFinish(side->queue));
    return us;
}

int main(int argc, char **argv)
{
    bool tuned = str_eq(argv[argc - 1], "tuned");
    cl_int status, zeros[ITEMS] = {0};
    cl_device_id device = NULL;
    check(ocl_choose_device(NULL, &device, &(struct target){0}, &(struct error){0}) ? CL_SUCCESS
                                                                                    : CL_DEVICE_NOT_FOUND);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status);
    cl_mem buffers[2];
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
    enum { MOST_ROUNDS = 1000 };
    static double us[2][MOST_ROUNDS];
    size_t rounds = 0;
    /* The layer goes first, since it captures only a launch that changes a buffer. */
    batch_us(&sides[1], buffers);
    batch_us(&sides[0], buffers);
    for (double end = clock_now() + 1.5; rounds < MOST_ROUNDS && clock_now() < end; rounds++)
        for (size_t turn = 0; turn < 2; turn++)
            us[(rounds + turn) % 2][rounds] = batch_us(&sides[(rounds + turn) % 2], buffers);
    for (size_t side = 0; side < 2; side++)
        sort_numbers(us[side], rounds);
    printf("{\"direct_us\": %.3f, \"layered_us\": %.3f, \"batches\": %zu}\n", us[0][rounds / 2],
           us[1][rounds / 2], rounds);
    return 0;
}
