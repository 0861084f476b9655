/* Which of a kernel's captures stand for its time, and for how much of it each. */
#pragma once

#include "client/layer/ledger.h"

struct samples {
    /* The first is the job's own launch. */
    struct sample {
        struct ledger_capture capture;
        double weight; /* for how many launches like itself it stands, over that of the first */
    } list[JOB_MAX_SAMPLES];
    size_t count;
    bool are_all_idle;
};

/* For a search, from the captures whose serials are not in the list `left_out`. There may be none. */
void samples_choose(struct ledger *ledger, const struct ledger_kernel *kernel, const json_t *left_out,
                    struct samples *out);
/* For a refit. */
void samples_of_size(struct ledger *ledger, const struct ledger_kernel *kernel, uint32_t sizes,
                     struct samples *out);
/* Whether the samples stand for the launches of a class. */
bool samples_cover(const struct ledger *ledger, const struct samples *samples,
                   const struct ledger_class *class);
