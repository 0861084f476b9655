#pragma once

#include "client/cli/run/run.h"
#include "client/cli/run/samples.h"

#define JOB_FILE "job.json"

/* What an argument did in the launches that a job stands for. */
struct arg_history {
    bool is_one_value; /* in this run */
    bool varies;       /* in this run, or from one run to the next */
    bool is_flag, overlaps;
};

struct job_order {
    const struct run *run;
    const struct ledger_kernel *kernel;
    const struct samples *samples;
    const struct arg_history *history; /* JOB_MAX_ARGS of them */
    const char *folder;
};

/* Makes the folder anew, with JOB_FILE and all that it needs. A failure that is due to one of the further
 * samples names it, as "samples[N]". */
bool capture_make_job(const struct job_order *order, struct error *err);
