/* One call that launches a kernel, and what the layer makes of it. */
#pragma once

#include "client/layer/layer.h"

/* A call of clEnqueueNDRangeKernel or clEnqueueTask, with sizes that a job could have. */
struct launch {
    struct kernel *kernel;
    cl_command_queue queue;
    cl_device_id device;
    struct range range;
    cl_uint wait_count;
    const cl_event *wait_list;
};

/* How well the kernel's results cover a launch, from worst to best. */
enum coverage {
    COVERAGE_NONE,  /* there is no result, or each is only for other sizes */
    COVERAGE_FAR,   /* a result is for any size, and was raced only far from this size class */
    COVERAGE_NEAR,  /* it was raced in this size class, or near it */
    COVERAGE_EXACT, /* a result was tuned for this very launch */
};

struct choice {
    bool is_refused; /* the layer does not know the kernel well enough to serve or capture it */
    enum coverage coverage;
    /* Of the result that covers the launch best, if any does. */
    int64_t result;
    bool is_unfinished;
    bool is_final; /* its tuning had all the freedom that this process allows: see `allowed_tolerance` */

    bool is_served; /* a variant is to run, or ran; then `speedup` and `bits` are its own */
    double speedup;
    enum bits bits;
    const char *why; /* the program's own kernel runs; lasts as long as the kernel function */
};
