/* Which launches the watch looks at again, in size classes where it has nothing more to learn. They are rare
 * by their cost, and picked at random so as not to keep step with a loop of the program's. Pure; times are in
 * seconds. */
#pragma once

#include "client/core/given.h"
#include "common/base/rng.h"

#include <stdatomic.h>

/* Of the program's time, for all of its kernels. */
#define WATCH_SHARE 0.01
/* What a launch with a new value of a scalar may cost beyond that. */
#define WATCH_GRACE 0.008

/* What a process's schedules share. */
struct watch_budget {
    double start;
    _Atomic double spent;
    atomic_size_t schedule_count;
};

/* What a watch takes, and a launch of the variant, at so many work-items. */
struct watch_cost {
    double items, watch, launch;
};

/* For one kernel function. One thread at a time. `args` are the kernel's, and are borrowed. */
struct schedule *schedule_new(struct watch_budget *budget, const struct arg *args, size_t arg_count,
                              struct watch_cost guess, uint64_t seed);
void schedule_free(struct schedule *schedule);

/* Call it for each launch that could be watched. */
bool schedule_picks(struct schedule *schedule, double now, double items, const struct given *args);
/* These values of the scalars are not new any more. */
void schedule_note_values(struct schedule *schedule, const struct given *args);
/* After every watch, picked or not. */
void schedule_note_cost(struct schedule *schedule, struct watch_cost cost);
