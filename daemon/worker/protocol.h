/* What honed asks of hone-worker.
 *
 * A worker answers requests on CHILD_FD, one at a time, until that closes. A request is {"method", ...}:
 *
 *   devices                                             -> devices
 *   open       device, target, headers?                 makes a context
 *   build      kernel, options, constants?, inspect?    -> digest, options, resources; or kernels, args
 *              (the source or module is attached)          (the binary is attached)
 *   time_load  options (the binary is attached)         -> load_ms
 *   setup      name, job, problem, data                 makes this a runner
 *   load       slot, config, overrides?, options (the binary is attached)
 *   reference  slot, seed, signed, types, slow_ms,      -> ms, notes, spread?, range, left_out, hollow?
 *              rerun_s, range, reads, leeways, limits
 *   check      slot, rerun?, limits                     -> ms, bits, spread?; or overran, with the reason
 *   time       slots, rounds, energy?, limits           -> ms, for each slot and round; with "energy" also
 *                                                          millijoules likewise, meter_s and busy
 *   assemble   options (the binary is attached)            (its machine code is attached, if it is PTX)
 *
 * NVIDIA's cache knows a binary only with the very options of its build, so "load" and "assemble" take those
 * of the reply.
 *
 * A kernel is run on each of the job's samples, and every "ms" is a list with a time for each.
 *
 * Seed 0 gives the job's own inputs. "signed" asks for those that find more and that not every kernel can
 * take: signed random numbers, and for a captured job its data perturbed. "types" is from
 * signature_real_types. The baseline's reruns take no more than "rerun_s", unless that is 0 or one is needed.
 * "rerun" says that the slot holds the baseline. "spread" is a note, given if the
 * baseline differs from its own reruns.
 *
 * "range" is one of fill_ranges; the first request has none, and its reply has the one that was chosen.
 * "reads" says that the kernel may read its buffers. "leeways" has one for each argument, and "left_out"
 * lists those that are not compared. "hollow" says why a captured job's own data proves nothing.
 *
 * "setup" fails if the job is for energy and the device has no counter. "meter_s" is about how long it takes
 * to meter one slot on one sample, and "busy" the least share of such a time for which a kernel ran.
 *
 * `limits` are "run_s" for each launch and "first_s" more for a kernel's first. Past one, SIGALRM ends the
 * process. After ERR_CRASHED, or ERR_DEVICE, the process is not to be trusted again. */
#pragma once

enum { WORKER_SLOTS = 32 };

/* When a buffer is left out of the checks, in place of failing the baseline. */
enum leeway {
    LEEWAY_NONE,
    LEEWAY_RERUNS,   /* if it differs between the baseline's runs */
    LEEWAY_EXPECTED, /* also if it differs from the job's `expect` */
    LEEWAY_LEFT_OUT, /* from the start */
};
