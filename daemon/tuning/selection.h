/* Which of a final race's entrants a result keeps, and how each fared in each of the samples' size classes.
 *
 * An entrant is kept if it beats the baseline in some class, and no entrant that serves more launches is
 * about as quick there. In a tuning for energy, every time here is millijoules. */
#pragma once

#include "common/store/results.h"
#include "common/variant/size_class.h"
#include "daemon/tuning/race.h"

struct selection {
    struct trial *trials[RESULT_MAX_VARIANTS]; /* the best, the others from the quickest, the baseline */
    size_t count;
    struct size_class classes[JOB_MAX_SAMPLES]; /* the first is that of the job's own launch */
    size_t class_count;
    /* Over the job's baseline, by rank and class. NAN for one that did not race. */
    double speedups[RESULT_MAX_VARIANTS][JOB_MAX_SAMPLES];
    /* Round by round, the weighted mean of the samples' times when each gets the variant for its class. */
    struct samples served;
};

/* `lead` has won on the weighted mean, or is the job's baseline. It comes first unless it lost in every
 * class. `baseline` comes last, and need not have raced. */
void selection_make(const struct trials *trials, const struct race *race, struct trial *lead,
                    struct trial *baseline, struct selection *out);
/* As struct result_row takes it. */
json_t *selection_raced(const struct selection *selection);
