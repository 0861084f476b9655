/* From the search's best times to a choice that can be trusted. */
#pragma once

#include "daemon/tuning/selection.h"

struct verdict {
    bool reads_parameters;
    struct trial *best; /* the selection's first; NULL if there is no result */
    /* Its trials are sound, and have passed the second check. The last is the kernel as written, with those
     * of `best`'s parameters that the host sees. */
    struct selection selection;
    double gains[SPACE_MAX_KNOBS];
    struct samples baseline_samples;           /* the job's own baseline's, from the selection's race */
    struct samples baseline_times, best_times; /* from the same rounds, whatever the objective */
};

/* How much is learnt of the winner's changes, which takes a build for each. */
enum scrutiny {
    SCRUTINY_NONE,
    SCRUTINY_ASSUMPTIONS, /* those that do not pay are dropped */
    SCRUTINY_ALL,         /* and the others' gains are measured, as far as the budget allows */
};

/* Both arrays are indexed by `reads_parameters`. `stored` has the variants of the results that stand, as
 * store_result_configs lists them. The first verdict always has a best, if only the baseline. */
bool confirm(struct trials *trials, const json_t *const stored[2], enum scrutiny scrutiny,
             struct verdict verdicts[2], struct error *err);
/* About how long that would take now. */
double confirm_seconds(const struct trials *trials);
/* Tells the user why a step ended with STEP_RULED_OUT. */
void confirm_note_ruled_out(struct trials *trials, const struct error *cause);
