/* A plain OpenCL program that knows nothing of hone. Run it twice under `hone run`:
 *
 *     cc examples/plain-matmul.c -lOpenCL -lm -o plain-matmul
 *     hone run -- ./plain-matmul kernels/matmul.cl 512 */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS 1
#include <CL/cl.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { RUNS = 9 };

static void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with %d\n", what, status);
        exit(1);
    }
}

static cl_device_id gpu_or_any_device(void)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    cl_device_id device;
    check(clGetPlatformIDs(16, platforms, &count), "Finding an OpenCL driver");
    for (cl_uint i = 0; i < count; i++)
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU, 1, &device, NULL) == CL_SUCCESS)
            return device;
    check(clGetDeviceIDs(platforms[0], CL_DEVICE_TYPE_ALL, 1, &device, NULL), "Finding a device");
    return device;
}

static cl_kernel build_kernel(cl_context context, const char *path)
{
    static char source[1 << 16];
    FILE *file = fopen(path, "r");
    if (!file || !fread(source, 1, sizeof source - 1, file)) {
        perror(path);
        exit(1);
    }
    fclose(file);
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, &(const char *){source}, NULL, &status);
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL), "clBuildProgram");
    cl_kernel kernel = clCreateKernel(program, "matmul", &status);
    check(status, "clCreateKernel");
    clReleaseProgram(program);
    return kernel;
}

static double fastest_ms(cl_command_queue queue, cl_kernel kernel, size_t n)
{
    double fastest = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        cl_event event;
        cl_ulong times[2];
        check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){n, n}, NULL, 0, NULL, &event),
              "The launch");
        check(clFinish(queue), "The kernel");
        clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof *times, &times[0], NULL);
        clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof *times, &times[1], NULL);
        clReleaseEvent(event);
        fastest = fmin(fastest, 1e-6 * (double)(times[1] - times[0]));
    }
    return fastest;
}

int main(int argc, char **argv)
{
    cl_int n = argc == 3 ? (cl_int)strtol(argv[2], NULL, 10) : 0, status;
    if (n <= 0) {
        fprintf(stderr, "usage: %s matmul.cl SIZE\n", argv[0]);
        return 2;
    }
    cl_device_id device = gpu_or_any_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    cl_command_queue queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
    check(status, "clCreateCommandQueue");
    cl_kernel kernel = build_kernel(context, argv[1]);

    size_t count = (size_t)n * n;
    float *host = malloc(count * sizeof *host);
    check(host ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "malloc");
    cl_mem abc[3];
    for (cl_uint arg = 0; arg < 3; arg++) {
        for (size_t i = 0; i < count; i++)
            host[i] = (float)drand48();
        abc[arg] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof *host, host, &status);
        check(status, "clCreateBuffer");
        check(clSetKernelArg(kernel, arg, sizeof(cl_mem), &abc[arg]), "clSetKernelArg");
    }
    check(clSetKernelArg(kernel, 3, sizeof n, &n), "clSetKernelArg");

    double ms = fastest_ms(queue, kernel, n), sum = 0;
    check(clEnqueueReadBuffer(queue, abc[2], CL_TRUE, 0, count * sizeof *host, host, 0, NULL, NULL),
          "Reading");
    for (size_t i = 0; i < count; i++)
        sum += host[i];
    printf("%d x %d in %.4g ms, sum %.9g\n", n, n, ms, sum);

    free(host);
    for (int i = 0; i < 3; i++)
        clReleaseMemObject(abc[i]);
    clReleaseKernel(kernel);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
