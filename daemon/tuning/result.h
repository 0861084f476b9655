/* From a confirmed choice to what is stored and reported. */
#pragma once

#include "daemon/tuning/race.h"

struct verdict {
    bool reads_parameters;
    /* In the order that a launch tries them; any two may be the same. `best` is NULL if there is
     * no result. */
    struct trial *best, *plain, *fallback;
    double gains[SPACE_MAX_KNOBS];
    struct samples baseline_samples, best_samples;
};

/* Stores both results and the task's summary in one transaction. The last check of what is to be served
 * may rule a trial out, which fails as trial_disqualify does. */
bool result_store(struct task *task, const struct verdict verdicts[2], struct error *err);
