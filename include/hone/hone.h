/* libhone: an application's tuned OpenCL kernels, at startup.
 *
 *     hone_job *job = hone_job_open("matmul.json", &status);
 *     hone_job_set_problem(job, "n", n);
 *     hone_kernel *kernel = hone_kernel_create(context, device, job, &status);    for clBuildProgram
 *     hone_job_release(job);
 *
 *     hone_set_arg(kernel, 0, sizeof a, &a);                                      for clSetKernelArg
 *     hone_enqueue(kernel, queue, 0, NULL, NULL);                                 for clEnqueueNDRangeKernel
 *     hone_kernel_release(kernel);
 *
 * With no result, no daemon, a stuck one, or an answer or a database that cannot be understood, the kernel is
 * the baseline: the source as it is written. That is no failure, and hone_config_reason says why. Only a bad
 * job, a baseline that does not build, or what would have failed in OpenCL anyway fails a lookup or a launch.
 *
 * Statuses are OpenCL's, and the two below. A `status` pointer may be NULL. A call that is given the NULL of
 * an earlier failure fails too, and leaves that failure's message. Release functions accept NULL.
 *
 * Any thread may call any function on any object, except to release one that is in use. As with a cl_kernel,
 * threads that share a hone_kernel share its arguments. The library never prints, exits or raises a signal.
 *
 * Later versions may add functions, statuses, values of enums and keys of JSON objects, and may reword any
 * sentence. */
#ifndef HONE_HONE_H
#define HONE_HONE_H

#if !defined(CL_TARGET_OPENCL_VERSION)
#define CL_TARGET_OPENCL_VERSION 300
#endif
#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HONE_API __attribute__((visibility("default")))

#define HONE_BAD_JOB (-7001)
/* It cannot be reached, or refuses. Only the calls under "Tuning" give this. */
#define HONE_DAEMON_FAILED (-7002)

/* The library's, such as "0.1.0". */
HONE_API const char *hone_version(void);

/* What went wrong in this thread's last failed call: the place, the cause and any compiler's log. */
HONE_API const char *hone_last_error(void);

/* ---- Jobs: a kernel, its problem, and how to look it up ---- */

typedef struct hone_job hone_job;

/* Reads a job file and its sources. */
HONE_API hone_job *hone_job_open(const char *path, cl_int *status);
/* The same from a job's text, whose paths are relative to `folder` (NULL for the current one). */
HONE_API hone_job *hone_job_parse(const char *text, const char *folder, cl_int *status);
HONE_API void hone_job_release(hone_job *job);

/* The problem starts as the job's first. A name that the job lacks is HONE_BAD_JOB. After a failure, every
 * lookup of this job fails too, since a launch would have another problem's sizes. */
HONE_API cl_int hone_job_set_problem(hone_job *job, const char *name, cl_long value);
HONE_API cl_int hone_job_set_problem_real(hone_job *job, const char *name, double value);

/* For tuning: the contents of the buffer or image named `arg`, in place of its "fill". The bytes are copied,
 * and kept until the job and all that was made from it are released. */
HONE_API cl_int hone_job_set_data(hone_job *job, const char *arg, const void *bytes, size_t size);

typedef enum hone_option {
    /* How long a lookup may wait for the daemon. The default is 500. */
    HONE_TIMEOUT_MS = 1,
    /* 1: for a problem that was never tuned, take the nearest tuned problem's variants, each under its
     * assumptions. They were checked and timed at that size, not at this one. */
    HONE_ACCEPT_NEAREST = 2,
    /* 1: the application sizes its buffers and sets its scalars by hone_config_int, so parameters that the
     * host sees may differ from the baseline. */
    HONE_READS_PARAMETERS = 3,
    /* 1: without an exact result, queue the job in the background, starting this user's daemon if need be.
     * The same job is queued once an hour at most, however many processes ask. exit() waits up to 5 seconds
     * for the job to be handed over. */
    HONE_TUNE_ON_MISS = 4
} hone_option;

HONE_API cl_int hone_job_set_option(hone_job *job, hone_option option, cl_long value);

/* ---- Configs: what was found. One never changes, and does not depend on its job afterwards ---- */

typedef struct hone_config hone_config;

typedef enum hone_match {
    HONE_MATCH_NONE = 0,
    HONE_MATCH_EXACT = 1,
    HONE_MATCH_NEAREST = 2,
    /* Tuned under another driver. The baseline is served until the daemon has checked it under this one. */
    HONE_MATCH_BORROWED = 3
} hone_match;

/* Asks without building anything. A sub-device must outlive the config. A problem that the baseline does not
 * suit, because it breaks a constraint or makes no valid size, is HONE_BAD_JOB. */
HONE_API hone_config *hone_lookup(const hone_job *job, cl_device_id device, cl_int *status);
/* For `count` jobs in one round trip for each 1,024, all within the shortest of their timeouts. Fills
 * `configs` only on success. */
HONE_API cl_int hone_lookup_many(const hone_job *const *jobs, size_t count, cl_device_id device,
                                 hone_config **configs);
HONE_API void hone_config_release(hone_config *config);

HONE_API hone_match hone_config_match(const hone_config *config);
/* A sentence on why it is this match. Strings last as long as their config. */
HONE_API const char *hone_config_reason(const hone_config *config);
/* One of the job's parameters. CL_INVALID_VALUE for another name, or a value of another kind. */
HONE_API cl_int hone_config_int(const hone_config *config, const char *name, cl_long *value);
HONE_API cl_int hone_config_real(const hone_config *config, const char *name, double *value);
/* All of it, as `hone lookup --json` prints it. Its "parameters" are those that are launched; its "config"
 * and "source" are not, if they are borrowed. Whoever builds that source must uphold its "assumptions",
 * and pass its "extra_args" as ints after the kernel's own. */
HONE_API const char *hone_config_json(const hone_config *config);

/* ---- Kernels ---- */

typedef struct hone_kernel hone_kernel;

/* Looks the job up and loads its best variant. The fallbacks follow on a thread of the library's own. The
 * kernel is for queues of this device. */
HONE_API hone_kernel *hone_kernel_create(cl_context context, cl_device_id device, const hone_job *job,
                                         cl_int *status);
/* The same from a lookup that has been made. The kernel keeps its own hold on the config. */
HONE_API hone_kernel *hone_kernel_from_config(cl_context context, const hone_config *config, cl_int *status);
/* Waits for a load that is under way on that thread. */
HONE_API void hone_kernel_release(hone_kernel *kernel);

/* The kernel's own, as of its latest refresh: it lasts until the kernel is released. */
HONE_API const hone_config *hone_kernel_config(hone_kernel *kernel);

/* As clSetKernelArg. __local arguments may be left out: their sizes come from the job. */
HONE_API cl_int hone_set_arg(hone_kernel *kernel, cl_uint index, size_t size, const void *value);

/* Launches with the sizes of the job's problem. The best variant whose assumptions hold runs, at worst the
 * baseline. With another problem's scalars, buffers or images, only variants that are right for any size are
 * considered, and only near a size at which they were raced. */
HONE_API cl_int hone_enqueue(hone_kernel *kernel, cl_command_queue queue, cl_uint wait_count,
                             const cl_event *wait_list, cl_event *event);
/* As clEnqueueNDRangeKernel, with the sizes that the baseline would be given. If they are the job's, this is
 * hone_enqueue; other sizes count as another problem's. */
HONE_API cl_int hone_enqueue_range(hone_kernel *kernel, cl_command_queue queue, cl_uint dims,
                                   const size_t *offset, const size_t *global, const size_t *local,
                                   cl_uint wait_count, const cl_event *wait_list, cl_event *event);

typedef enum hone_variant {
    HONE_VARIANT_BASELINE = 0,
    HONE_VARIANT_TUNED = 1,   /* the result's best */
    HONE_VARIANT_FALLBACK = 2 /* another of its variants, since the best does not suit the launch */
} hone_variant;

/* What the last launch ran. `why`, unless NULL, gets a static sentence on why it was not the best, or "". */
HONE_API hone_variant hone_kernel_last_variant(hone_kernel *kernel, const char **why);

/* Looks the job up again, and takes up a newer result, keeping the arguments. Other threads can launch
 * meanwhile. Returns 1 if it did, and 0 if there is none, or it changes parameters that the host sees. */
HONE_API int hone_kernel_refresh(hone_kernel *kernel);

/* ---- Tuning: as the commands of the same names. Each starts this user's daemon if need be ---- */

/* Queues the job, for its problem if one was set and else for each of its own, and gives the number that
 * `hone jobs` shows. A NULL `device` leaves the choice to the daemon. `settings` is NULL or a JSON object
 * with any of "seconds", "trials", "strategy" and "seed", or the socket's other Settings. */
HONE_API cl_int hone_tune(const hone_job *job, cl_device_id device, const char *settings, cl_long *number);
/* How that job stands now, as a JSON object that the caller passes to free(). "state" is "queued", "running",
 * "done", "failed" or "cancelled"; "tasks" are under way; "results" are those of `hone tune --json` so far;
 * and "message" says why it failed. */
HONE_API cl_int hone_watch(cl_long number, char **report);
/* Returns once it has ended. Its trials are kept. */
HONE_API cl_int hone_cancel(cl_long number);

#ifdef __cplusplus
}
#endif

#endif
