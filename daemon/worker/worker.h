/* hone-worker: the only part of the daemon that loads a driver, and the process in which kernels run.
 *
 * It answers requests on descriptor 3, one at a time, until that closes. A request is {"method", ...}:
 *
 *   devices                                             -> devices
 *   open       device, target, headers?                 makes a context
 *   build      kernel, options, constants?, inspect?    -> digest, options, resources; or kernels, args
 *              (the source or module is attached)          (the binary is attached)
 *   weigh      options (the binary is attached)         -> load_ms
 *   setup      name, job, problem, data                 makes this a runner
 *   load       slot, config, options (the binary is attached)
 *   reference  slot, seed, signed, limits               -> notes
 *   check      slot, limits                             -> ms; or overran, with the reason
 *   time       slots, rounds, limits                    -> samples, a list for each slot
 *
 * NVIDIA's cache knows a binary only with the very options of its build, so "load" takes those of the reply.
 *
 * `limits` are "run_s" for each launch and "first_s" more for a kernel's first. Past one, SIGALRM ends the
 * process. After ERR_CRASHED, or ERR_DEVICE, the process is not to be trusted again. */
#pragma once

#include "common/ocl/ocl.h"
#include "common/wire/link.h"

struct device {
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    struct target target;
};

/* Returns the reply's parameters. */
typedef json_t *worker_method(struct device *device, const struct message *request, struct buf *attached,
                              struct error *err);

/* Writes the files below the current folder, for every later build to find. */
bool builder_take_headers(const json_t *headers, struct error *err);
worker_method builder_build, builder_weigh;
worker_method runner_setup, runner_load, runner_reference, runner_check, runner_time;
