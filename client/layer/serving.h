/* A kernel function on one device: its results, which the daemon is asked for once, and those of their
 * variants that have been loaded. But for what is marked, all is under the function's mutex. */
#pragma once

#include "client/core/tuned.h"
#include "client/layer/launch.h"

/* A variant as a cl_kernel, and the arguments that this has. */
struct loaded {
    cl_kernel kernel; /* NULL until it is needed */
    bool has_failed;
    size_t required_local[3];
    /* For each argument, the variant's own included: the serial of its value, a __local one's bytes, or the
     * number itself. 0 if it has none. */
    uint64_t *sent;
};

struct serving {
    /* These never change. */
    struct serving *next;
    struct function *function;
    cl_device_id device;
    struct target target;
    struct recorder *recorder; /* NULL without a ledger */

    struct tuned_kernel *tuned; /* NULL until the daemon has answered */
    const char *trouble;        /* why it has not */
    double ask_at;              /* when it may be asked */

    /* Set with `tuned`, if that has a result with the function's number of arguments. */
    const struct arg *args;
    struct classes *classes;
    struct loaded (*loaded)[RESULT_MAX_VARIANTS]; /* by result and variant */
    bool may_print;

    struct schedule *schedule; /* NULL until a variant runs under the watch */
    double watch_at;           /* when it may wait for the device again, after that was in vain */
    struct arena arena;
};

/* Needs no lock. NULL if the function has not been launched on the device. */
struct serving *serving_find(const struct function *function, cl_device_id device);
/* The same, but makes it. NULL if memory ran out. */
struct serving *serving_make(struct function *function, cl_device_id device);

/* Asks the daemon, unless that has been done or must wait. */
void serving_ask(struct serving *serving, const struct range *range);
/* Builds it if need be, but not in a callback. Its `kernel` is NULL if it is not there. */
struct loaded *serving_load(struct serving *serving, const struct tuned_variant *variant);
