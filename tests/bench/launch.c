/* bench-launch JOB [NAME=VALUE]... [MODE]: any job, as an application runs it through libhone, beside its
 * baseline run through plain OpenCL. On a GPU if there is one. Prints one JSON object.
 *
 *   --time          (the default) the median event time of each, from interleaved launches
 *   --start-served  from a context to the end of the first launch, through the library
 *   --start-source  the same, building the baseline from source
 *   --guard         what the library adds to a launch */
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/sort.h"
#include "tests/bench/launch_args.h"

#include <dlfcn.h>
#include <hone/hone.h>
#include <stdio.h>

enum { LEAST_RUNS = 5, MOST_RUNS = 201, GUARD_BATCHES = 51, GUARD_LAUNCHES = 2000 };
#define TIMING_SECONDS 1.0

static struct {
    const char *path;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    struct target target;
    struct plan plain; /* the baseline alone */
    struct argument *args;
    bool driver_is_off;
} bench;

/* Stands before the driver's, so that --guard can leave out the enqueue, whose noise would drown it. */
HONE_API cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dims,
                                       const size_t *offset, const size_t *global, const size_t *local,
                                       cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    static __typeof__(clEnqueueNDRangeKernel) *drivers;
    if (bench.driver_is_off)
        return CL_SUCCESS;
    if (!drivers)
        drivers = (__typeof__(drivers))dlsym(RTLD_NEXT, "clEnqueueNDRangeKernel");
    return drivers(queue, kernel, dims, offset, global, local, wait_count, wait_list, event);
}

static double median(double *values, size_t count)
{
    sort_numbers(values, count);
    return values[count / 2];
}

static double event_ms(cl_event event)
{
    cl_ulong start, end;
    need_cl(clWaitForEvents(1, &event), "the kernel");
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    clReleaseEvent(event);
    return 1e-6 * (double)(end - start);
}

static hone_kernel *served_create(bool reads_parameters)
{
    cl_int status;
    hone_job *job = hone_job_open(bench.path, &status);
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)bench.plain.question.problem, name, value)
        hone_job_set_problem_real(job, name, json_number_value(value));
    hone_job_set_option(job, HONE_READS_PARAMETERS, reads_parameters);
    hone_job_set_option(job, HONE_TIMEOUT_MS, 10000);
    hone_kernel *kernel = hone_kernel_create(bench.context, bench.device, job, &status);
    hone_job_release(job);
    need_cl(status, "hone_kernel_create");
    return kernel;
}

static void served_set(hone_kernel *kernel, const struct argument *args)
{
    for (size_t i = 0; i < bench.plain.question.job->arg_count; i++)
        if (args[i].value)
            need_cl(hone_set_arg(kernel, i, args[i].size, args[i].value), "hone_set_arg");
}

static void served_launch(hone_kernel *kernel, cl_event *event)
{
    need_cl(hone_enqueue(kernel, bench.queue, 0, NULL, event), "hone_enqueue");
}

/* Releases the kernel, and says what it was. */
static json_t *served_report(hone_kernel *kernel, json_t *report)
{
    static const char *const variants[] = {"baseline", "tuned", "fallback"};
    const hone_config *config = hone_kernel_config(kernel);
    json_object_update_new(report, JSON("{s:s, s:s, s:s}", "match", match_names[hone_config_match(config)],
                                        "variant", variants[hone_kernel_last_variant(kernel, NULL)], "reason",
                                        hone_config_reason(config)));
    hone_kernel_release(kernel);
    return report;
}

static cl_kernel plain_create(void)
{
    struct error err;
    cl_kernel kernel = plan_build(&bench.plain, 0, bench.context, bench.device, &err);
    need(kernel, &err);
    ocl_require_local(kernel, bench.device, &bench.plain.variants->range);
    return kernel;
}

static void plain_set(cl_kernel kernel)
{
    for (size_t i = 0; i < bench.plain.question.job->arg_count; i++)
        need_cl(clSetKernelArg(kernel, i, bench.args[i].size, bench.args[i].value), "clSetKernelArg");
}

static void plain_launch(cl_kernel kernel, cl_event *event)
{
    need_cl(ocl_enqueue(bench.queue, kernel, &bench.plain.variants->range, 0, NULL, event), "the launch");
}

static json_t *run_time(void)
{
    AUTO(clReleaseKernel) cl_kernel plain = plain_create();
    hone_kernel *served = served_create(true);
    AUTO_JSON *found = json_loads(hone_config_json(hone_kernel_config(served)), 0, NULL);
    struct scope scope = *bench.plain.variants->scope;
    if (hone_config_match(hone_kernel_config(served)) == HONE_MATCH_EXACT)
        scope_set_config(&scope, bench.plain.question.job, json_object_get(found, "config"));
    served_set(served, arguments_make(&bench.plain.question, &scope, bench.queue, bench.args));
    plain_set(plain);

    double plain_ms[1 + MOST_RUNS], served_ms[1 + MOST_RUNS], until = 0;
    size_t runs = 0; /* the first is a warm-up */
    for (; runs <= LEAST_RUNS || (runs <= MOST_RUNS && clock_now() < until); runs++) {
        cl_event event;
        plain_launch(plain, &event);
        plain_ms[runs] = event_ms(event);
        served_launch(served, &event);
        served_ms[runs] = event_ms(event);
        until = runs ? until : clock_now() + TIMING_SECONDS;
    }
    runs--;
    double before = median(plain_ms + 1, runs), after = median(served_ms + 1, runs);
    return served_report(served, JSON("{s:f, s:f, s:o, s:i}", "baseline_ms", before, "served_ms", after,
                                      "speedup", json_from_number(before / after), "runs", (int)runs));
}

/* The kernel's own time is left out: it is not what is compared here. */
static json_t *start_report(double began, double created, cl_event event)
{
    double kernel_ms = event_ms(event), total_ms = 1e3 * (clock_now() - began);
    return JSON("{s:f, s:f, s:f}", "start_ms", total_ms - kernel_ms, "create_ms", 1e3 * (created - began),
                "kernel_ms", kernel_ms);
}

static json_t *run_start_served(void)
{
    double began = clock_now();
    hone_kernel *kernel = served_create(false);
    double created = clock_now();
    cl_event event;
    served_set(kernel, bench.args);
    served_launch(kernel, &event);
    return served_report(kernel, start_report(began, created, event));
}

static json_t *run_start_source(void)
{
    double began = clock_now();
    AUTO(clReleaseKernel) cl_kernel kernel = plain_create();
    double created = clock_now();
    cl_event event;
    plain_set(kernel);
    plain_launch(kernel, &event);
    return start_report(began, created, event);
}

/* Of one launch through `served`, or else `plain`. */
static double launch_ns(hone_kernel *served, cl_kernel plain, bool set_args)
{
    double began = clock_now();
    for (size_t i = 0; i < GUARD_LAUNCHES; i++) {
        if (set_args)
            served ? served_set(served, bench.args) : plain_set(plain);
        served ? served_launch(served, NULL) : plain_launch(plain, NULL);
    }
    return 1e9 * (clock_now() - began) / GUARD_LAUNCHES;
}

static json_t *run_guard(void)
{
    AUTO(clReleaseKernel) cl_kernel plain = plain_create();
    hone_kernel *served = served_create(false);
    bench.driver_is_off = true;
    double changed[GUARD_BATCHES], unchanged[GUARD_BATCHES];
    for (size_t i = 0; i < GUARD_BATCHES; i++) {
        changed[i] = launch_ns(served, NULL, true) - launch_ns(NULL, plain, true);
        unchanged[i] = launch_ns(served, NULL, false) - launch_ns(NULL, plain, false);
    }
    return served_report(served, JSON("{s:f, s:f}", "all_args_set_ns", median(changed, GUARD_BATCHES),
                                      "no_args_set_ns", median(unchanged, GUARD_BATCHES)));
}

static void open_device(void)
{
    struct error err;
    need(ocl_choose_device(NULL, &bench.device, &bench.target, &err), &err);
    cl_int status;
    bench.context = clCreateContext(NULL, 1, &bench.device, NULL, NULL, &status);
    need_cl(status, "clCreateContext");
    bench.queue = clCreateCommandQueue(bench.context, bench.device, CL_QUEUE_PROFILING_ENABLE, &status);
    need_cl(status, "clCreateCommandQueue");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *flag;
        json_t *(*run)(void);
    } modes[] = {{"--time", run_time},
                 {"--start-served", run_start_served},
                 {"--start-source", run_start_source},
                 {"--guard", run_guard}};
    json_t *(*run)(void) = run_time;
    AUTO_JSON *problem = json_object();
    struct error err = {ERR_USAGE, "usage: bench-launch JOB [NAME=VALUE]... "
                                   "[--time | --start-served | --start-source | --guard]"};
    for (int i = 1; i < argc; i++) {
        size_t mode = 0;
        while (mode < COUNT(modes) && !str_eq(argv[i], modes[mode].flag))
            mode++;
        char *value = argv[i];
        if (mode < COUNT(modes)) {
            run = modes[mode].run;
        } else if (!bench.path) {
            bench.path = argv[i];
        } else {
            const char *name = strsep(&value, "=");
            need(value && !json_object_set_new(problem, name, json_loads(value, JSON_DECODE_ANY, NULL)),
                 &err);
        }
    }
    AUTO(job_free) struct job *job = bench.path ? job_open(bench.path, &err) : NULL;
    need(job, &err);
    json_object_update_missing(problem, json_array_get(job->problems, 0));
    open_device();
    AUTO(free) char *folder = path_folder(bench.path);
    need(plan_make(&(struct question){job, folder, problem, &bench.target}, NULL, NULL, "", &bench.plain,
                   &err),
         &err);
    bench.args = arguments_make(&bench.plain.question, bench.plain.variants->scope, bench.queue, NULL);

    AUTO_JSON *report = run();
    json_object_update_new(report, JSON("{s:s, s:s, s:O}", "kernel", job->kernel, "device", bench.target.name,
                                        "problem", problem));
    AUTO(free) char *text = json_compact(report);
    puts(text);
    plan_clear(&bench.plain);
    return 0;
}
