/* An application that picks its tuned kernel up at startup.
 *
 *     hone tune kernels/matmul.json --problem n=512
 *     example-matmul kernels/matmul.json 512
 *
 * It is a plain OpenCL program but for the lines marked "hone". */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS 1
#include <hone/hone.h> /* hone */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { RUNS = 9 };

static void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with %d. %s\n", what, status, hone_last_error());
        exit(1);
    }
}

/* A GPU if there is one. */
static cl_device_id find_device(void)
{
    cl_platform_id platforms[16];
    cl_uint count = 0;
    check(clGetPlatformIDs(16, platforms, &count), "Finding an OpenCL driver");
    cl_device_id device = NULL;
    for (cl_uint i = 0; count && i < 2 * count && !device; i++)
        clGetDeviceIDs(platforms[i % count], i < count ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_ALL, 1, &device,
                       NULL);
    return device;
}

static float *random_matrix(size_t n)
{
    float *matrix = malloc(n * n * sizeof *matrix);
    check(matrix ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "malloc");
    for (size_t i = 0; i < n * n; i++)
        matrix[i] = (float)drand48();
    return matrix;
}

static double event_ms(cl_event event)
{
    cl_ulong start, end;
    check(clWaitForEvents(1, &event), "The kernel");
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    clReleaseEvent(event);
    return 1e-6 * (double)(end - start);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The largest relative error on the diagonal. */
static double worst_error(const float *a, const float *b, const float *c, size_t n)
{
    double worst = 0;
    for (size_t i = 0; i < n; i++) {
        double sum = 0;
        for (size_t k = 0; k < n; k++)
            sum += (double)a[i * n + k] * b[k * n + i];
        double error = fabs(c[i * n + i] - sum) / sum;
        worst = error <= worst ? worst : error;
    }
    return worst;
}

int main(int argc, char **argv)
{
    cl_int n = argc == 3 ? (cl_int)strtol(argv[2], NULL, 10) : 0, status;
    if (n <= 0) {
        fprintf(stderr, "usage: %s matmul.json SIZE\n", argv[0]);
        return 2;
    }
    cl_device_id device = find_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    cl_command_queue queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
    check(status, "clCreateCommandQueue");

    hone_job *job = hone_job_open(argv[1], &status);                         /* hone */
    hone_job_set_problem(job, "n", n);                                       /* hone */
    hone_kernel *kernel = hone_kernel_create(context, device, job, &status); /* hone */
    hone_job_release(job);                                                   /* hone */
    check(status, "Creating the kernel");

    size_t bytes = (size_t)n * n * sizeof(float);
    float *matrices[3];
    cl_mem buffers[3];
    for (cl_uint i = 0; i < 3; i++) {
        matrices[i] = random_matrix(n);
        buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, matrices[i], &status);
        check(status, "clCreateBuffer");
        check(hone_set_arg(kernel, i, sizeof(cl_mem), &buffers[i]), "Setting a buffer"); /* hone */
    }
    check(hone_set_arg(kernel, 3, sizeof n, &n), "Setting n"); /* hone */

    double times[RUNS];
    for (int i = 0; i < RUNS; i++) {
        cl_event event;
        check(hone_enqueue(kernel, queue, 0, NULL, &event), "The launch"); /* hone */
        times[i] = event_ms(event);
    }
    qsort(times, RUNS, sizeof *times, ascending);
    check(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, bytes, matrices[2], 0, NULL, NULL), "Reading");
    double error = worst_error(matrices[0], matrices[1], matrices[2], n);
    printf("%d x %d in %.4g ms, largest error %.1e\n", n, n, times[RUNS / 2], error);
    puts(hone_config_reason(hone_kernel_config(kernel))); /* hone */

    hone_kernel_release(kernel); /* hone */
    for (int i = 0; i < 3; i++) {
        clReleaseMemObject(buffers[i]);
        free(matrices[i]);
    }
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return error < 1e-3 ? 0 : 1;
}
