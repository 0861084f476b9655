/* What is known of a kernel function's variants in each size class that it is launched in. It is a cache of
 * the daemon's answer and the watch's findings, and is bounded: any class may be forgotten at the next call.
 * One thread at a time. */
#pragma once

#include "client/core/tuned.h"
#include "client/layer/findings.h"
#include "client/layer/launch.h"

struct class_state {
    uint64_t key;
    size_t findings_version;

    struct candidate *candidates;
    size_t candidate_count;
    bool has_lost;   /* some variant for this class is out, or no candidate at all, for its time */
    const char *why; /* no variant runs, unless the guard has something to say */
    /* Why its launches cannot be watched, once one could not. */
    const char *watch_refusal;

    /* The best cover that a result gives to all of its launches. */
    enum coverage coverage;
    const struct tuned_result *result;
};

/* Borrows both. `findings` may be NULL. */
struct classes *classes_new(const struct tuned_kernel *tuned, size_t arg_count,
                            const struct findings *findings);
void classes_free(struct classes *classes);

/* NULL if memory ran out. */
struct class_state *classes_find(struct classes *classes, const struct range *range,
                                 const struct given *args);

/* Whether its tuning had all the freedom that this process allows. */
static inline bool result_is_final(const struct tuned_result *result)
{
    return !allowed_tolerance || !result->exact;
}
