/* What the submitter chose besides the job. schema/org.hone.varlink lists the keys. */
#pragma once

#include "common/job/job.h"
#include "daemon/search/search.h"

struct choices {
    const char *device;
    double seconds;
    int64_t trials; /* 0: no limit */
    struct search_settings search;
    json_t *problems;
    const json_t *configs; /* to try first */
    bool only;             /* and no others */
    bool urgent;           /* short, and goes before other jobs */
    bool check;            /* stop after the baseline, and store nothing of it */
    const json_t *foreign; /* another tuner's trials, or NULL */
    const json_t *examine; /* the ids of old results to examine, or NULL */
    int64_t refit;         /* the result whose winner is to be built for this job's launch, or 0 */
};

/* Borrows from both. Failures are ERR_USAGE or ERR_BAD_JOB. */
bool choices_read(const json_t *settings, const struct job *job, struct choices *out, struct error *err);
