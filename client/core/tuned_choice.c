/* Choosing among all the variants of a kernel's results. */
#include "client/core/tuned.h"

#include <math.h>

/* The original's efficiency differs so much between sizes that a smaller ratio of speedups says nothing. */
#define FAR_FASTER 2.0

const char *tuned_other_problem(const struct tuned_result *result, const struct range *range,
                                const struct given *args)
{
    return guard_other_problem((struct kernel_args){result->args, result->arg_count}, &result->problem, range,
                               args);
}

struct size_class tuned_class(const struct tuned_result *result, const struct range *range,
                              const struct given *args)
{
    return ranking_class(&result->ranking, range, args);
}

const char *tuned_broken(const struct tuned_variant *variant, const struct range *range,
                         const struct given *args)
{
    return guard_broken(variant->guard, range, args);
}

bool tuned_launch(const struct tuned_variant *variant, const struct range *range, const struct given *args,
                  struct guarded_launch *out)
{
    return guard_launch(variant->guard, range, args, out);
}

static bool takes(const struct tuned_result *result, const struct given *args, size_t arg_count)
{
    if (result->arg_count != arg_count)
        return false;
    for (size_t i = 0; i < arg_count; i++) {
        const struct arg *arg = &result->args[i];
        size_t size = arg->kind == ARG_VALUE ? arg->type.size : sizeof(cl_mem);
        if (!args[i].is_set || (arg->kind != ARG_LOCAL && args[i].size != size))
            return false;
    }
    return true;
}

struct entry {
    struct candidate candidate;
    struct standing standing;
    double remoteness; /* of its result's launch from this one, by work-items */
};

/* `earlier` was listed first: it is of an earlier rank, or of a result that is the caller's own or later. */
static bool overtakes(const struct entry *later, const struct entry *earlier)
{
    const struct tuned_result *a = later->candidate.variant->result, *b = earlier->candidate.variant->result;
    if (later->candidate.is_raced != earlier->candidate.is_raced)
        return later->candidate.is_raced;
    if (a->needs_tolerance != b->needs_tolerance)
        return a->needs_tolerance;
    if (a != b && later->standing.race_distance != earlier->standing.race_distance)
        return later->standing.race_distance < earlier->standing.race_distance;
    double ratio = later->candidate.speedup / earlier->candidate.speedup;
    if (later->remoteness != earlier->remoteness && ratio > 1 / FAR_FASTER && ratio < FAR_FASTER)
        return later->remoteness < earlier->remoteness;
    return standing_overtakes(&later->standing, &earlier->standing);
}

bool tuned_is_for_class(const struct tuned_variant *variant, const struct size_class *size_class)
{
    struct size_class own = size_class_of(&variant->result->range);
    return own.dims == size_class->dims &&
           (variant->any_size || memcmp(own.global, size_class->global, sizeof own.global) == 0);
}

/* A result from before size classes knows only its own. */
static bool make_entry(const struct tuned_variant *variant, const struct size_class *size_class,
                       unsigned unbeaten_distance, struct entry *out)
{
    const struct tuned_result *result = variant->result;
    if (!tuned_is_for_class(variant, size_class))
        return false;
    struct standing standing = ranking_standing(&result->ranking, (int64_t)variant->rank, size_class);
    bool is_raced = standing.verdict == STANDING_WINS && standing.distance <= unbeaten_distance;
    if (standing.verdict == STANDING_UNTIMED)
        is_raced = !variant->any_size;
    *out = (struct entry){{variant, isnan(standing.speedup) ? result->speedup : standing.speedup, is_raced,
                           .is_timed = standing.distance == 0},
                          standing};
    return standing.verdict != STANDING_LOSES;
}

/* To the nearest class where a tuning found nothing to beat the kernel. A win further away says little. */
static unsigned nearest_unbeaten(const struct tuned_kernel *kernel, const struct range *range,
                                 const struct given *args, size_t arg_count, bool needs_tolerance)
{
    unsigned nearest = SIZE_CLASS_UNLIKE;
    for (const struct tuned_result *result = kernel->results; result < kernel->results + kernel->result_count;
         result++) {
        if (result->variant_count || (needs_tolerance && result->exact) || !takes(result, args, arg_count))
            continue;
        struct size_class size_class = tuned_class(result, range, args);
        nearest = MIN(nearest, ranking_race_distance(&result->ranking, &size_class));
    }
    return nearest;
}

size_t tuned_candidates(const struct tuned_kernel *kernel, const struct range *range,
                        const struct given *args, size_t arg_count,
                        struct candidate out[TUNED_MAX_CANDIDATES])
{
    const unsigned unbeaten[] = {nearest_unbeaten(kernel, range, args, arg_count, false),
                                 nearest_unbeaten(kernel, range, args, arg_count, true)};
    struct entry entries[TUNED_MAX_CANDIDATES];
    size_t count = 0;
    for (const struct tuned_result *result = kernel->results; result < kernel->results + kernel->result_count;
         result++) {
        if (!takes(result, args, arg_count))
            continue;
        struct size_class size_class = tuned_class(result, range, args);
        for (size_t i = 0; i < result->variant_count; i++) {
            struct entry entry;
            if (!make_entry(&result->variants[i], &size_class, unbeaten[result->needs_tolerance], &entry))
                continue;
            entry.remoteness = fabs(log((double)range_items(range) / (double)range_items(&result->range)));
            size_t at = count++;
            for (; at && overtakes(&entry, &entries[at - 1]); at--)
                entries[at] = entries[at - 1];
            entries[at] = entry;
        }
    }
    for (size_t i = 0; i < count; i++)
        out[i] = entries[i].candidate;
    return count;
}

static bool is_for(const struct candidate *candidate, const struct range *range)
{
    return memcmp(&candidate->variant->result->range, range, sizeof *range) == 0;
}

/* Whether it is worth looking past the first that holds, for one that was built for this very launch. */
static bool may_replace(const struct candidate *candidate, const struct candidate *first,
                        const struct range *range)
{
    return is_for(candidate, range) && candidate->is_raced >= first->is_raced &&
           candidate->variant->result->needs_tolerance >= first->variant->result->needs_tolerance;
}

struct candidate *tuned_choose(struct candidate *candidates, size_t count, bool only_raced,
                               const struct range *range, const struct given *args, const char **why)
{
    struct candidate *first = NULL;
    for (struct candidate *candidate = candidates; candidate < candidates + count; candidate++) {
        if (candidate->is_out || (first && !may_replace(candidate, first, range)))
            continue;
        const char *broken = tuned_broken(candidate->variant, range, args);
        if (!broken && only_raced && !candidate->is_raced)
            broken = "it was not raced near this size";
        if (!broken && is_for(candidate, range))
            return candidate;
        if (!broken)
            first = candidate;
        else if (!first)
            *why = broken;
    }
    return first;
}
