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
 *   reference  slot, seed, signed, types, slow_ms,      -> ms, notes, spread?
 *              rerun_s, limits
 *   check      slot, rerun?, limits                     -> ms, bits, spread?; or overran, with the reason
 *   time       slots, rounds, limits                    -> ms, for each slot and round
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
 * `limits` are "run_s" for each launch and "first_s" more for a kernel's first. Past one, SIGALRM ends the
 * process. After ERR_CRASHED, or ERR_DEVICE, the process is not to be trusted again. */
#pragma once

enum { WORKER_SLOTS = 32 };
