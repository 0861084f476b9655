/* The arguments of one of a job's samples on one device, and launching kernels on them. Every launch starts
 * from restored buffers, so that a kernel which updates in place is checked and timed on sound data. */
#pragma once

#include "daemon/worker/buffer.h"

struct bench {
    const struct device *device;
    const struct job *job;        /* the sample's */
    struct scope baseline, scope; /* `scope` is what the buffers were made for */
    struct fill_input inputs;
    struct buffer buffers[JOB_MAX_ARGS]; /* by argument; used for buffers and images only */
    cl_sampler samplers[JOB_MAX_ARGS];
    double run_seconds, first_seconds;
    double slow_ms; /* a baseline that takes longer is rerun as seldom as can be */
    double rerun_seconds;
    size_t culprit; /* the argument that the last failed comparison was about */
    bool overran;   /* a kernel wrote outside a buffer, and may have written anywhere */
};

/* A loaded variant, as it is launched on one bench. */
struct entrant {
    struct scope scope;
    json_t *overrides; /* of its launch; may be NULL */
    cl_kernel kernel;
    struct range range;
    bool has_run;
    double credible_ms; /* its first time that the host's clock bore out, or 0 */
    double ms;          /* its latest time */
    double millijoules; /* of a launch, when it was last metered */
    double busy;        /* the share of that time for which it ran */
};

/* The benches of all of a job's samples. Whatever takes them takes an array of as many entrants. */
struct benches {
    struct job *job;
    struct bench list[JOB_MAX_SAMPLES];
    size_t count;

    bool reads_data;       /* the kernel may read a buffer or an image */
    size_t default_range;  /* of fill_ranges */
    bool may_change_range; /* the next inputs are the first, and the range is still the usual one */
    enum leeway leeways[JOB_MAX_ARGS];
};

/* Says in the message which sample it is about, unless that is the job's own launch. Always false. */
bool benches_blame(size_t sample, struct error *err);

/* Makes every buffer anew, without references. */
bool bench_fill(struct bench *bench, struct fill_input inputs, struct error *err);

/* Launches once, and leaves the outputs ready to adopt or compare. */
bool bench_run(struct bench *bench, struct entrant *entrant, struct error *err);
/* A difference is ERR_WRONG. A rerun of the baseline widens the spread that variants are held to. */
bool bench_compare(struct bench *bench, bool is_rerun, enum bits *out, struct error *err);

/* One sample of the time of a launch, in `entrant->ms`: the mean of several, if one is too short
 * to resolve. */
bool bench_time(struct bench *bench, struct entrant *entrant, struct error *err);
/* One sample of the energy of a launch: the power while it is launched back to back, times the time of those
 * launches. Call it right after bench_time. */
bool bench_meter(struct bench *bench, struct entrant *entrant, struct error *err);
