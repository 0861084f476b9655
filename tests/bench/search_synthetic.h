/* Made-up spaces with known answers, for the search's benchmarks and unit tests. */
#pragma once

#include "common/base/hash.h"
#include "daemon/search/search.h"

#include <math.h>

/* Knobs with the values 1 to `count`, each with its baseline at 1. */
static inline void counting_axes(struct axis *axes, size_t knob_count, size_t count)
{
    static double values[SPACE_MAX_VALUES];
    for (size_t i = 0; i < count; i++)
        values[i] = (double)i + 1;
    for (size_t knob = 0; knob < knob_count; knob++)
        axes[knob] = (struct axis){count, values};
}

/* The numbers of all knobs from `first` on, for a rule to read. */
static inline const size_t *knobs_from(size_t first)
{
    static size_t knobs[SPACE_MAX_KNOBS];
    for (size_t i = 0; i < COUNT(knobs); i++)
        knobs[i] = i;
    return knobs + first;
}

/* A kernel with every kind of knob. Three of its loops gain from unrolling, one of them only with `restrict`;
 * a third of the others lose. Times have 1% of noise. */
enum { TILE_X, TILE_Y, VECTOR, LOCAL_X, LOCAL_Y, CONSTANT, RESTRICT, FIRST_LOOP, LOOPS = 100 };
enum { KERNEL_KNOBS = FIRST_LOOP + LOOPS };
enum { LOOP_A = FIRST_LOOP + 7, LOOP_B = FIRST_LOOP + 41, LOOP_C = FIRST_LOOP + 88 };

static inline bool kernel_tile_fits(const void *context __attribute__((unused)), const choice *config)
{
    return (config[TILE_X] + 1) * (config[TILE_Y] + 1) << config[VECTOR] <= 96;
}

static inline bool kernel_local_is_whole(const void *context __attribute__((unused)), const choice *config)
{
    return (config[LOCAL_X] == 0) == (config[LOCAL_Y] == 0);
}

static inline struct space *kernel_space(void)
{
    static const double powers[] = {NAN, 1, 2, 4, 8, 16, 32, 64, 128}, flag[] = {0, 1};
    static const double factors[] = {NAN, 1, 2, 4, 8, 1024};
    struct axis axes[KERNEL_KNOBS];
    counting_axes(axes, 2, 12);
    axes[VECTOR] = (struct axis){4, powers + 1};
    axes[LOCAL_X] = axes[LOCAL_Y] = (struct axis){COUNT(powers), powers};
    axes[CONSTANT] = axes[RESTRICT] = (struct axis){2, flag};
    for (size_t knob = FIRST_LOOP; knob < KERNEL_KNOBS; knob++)
        axes[knob] = (struct axis){COUNT(factors), factors, .sparse = true};
    struct rule rules[] = {{knobs_from(TILE_X), 3, kernel_tile_fits},
                           {knobs_from(LOCAL_X), 2, kernel_local_is_whole}};
    return space_new(axes, KERNEL_KNOBS, rules, COUNT(rules));
}

/* How many of the three loops have a factor that gains. */
static inline int kernel_loops_found(const choice *config)
{
    return (config[LOOP_A] >= 3) + (config[LOOP_B] >= 4) + (config[LOOP_C] >= 3 && config[RESTRICT]);
}

/* At best 1, noise aside. */
static inline double kernel_ms(const choice *config)
{
    int group_bits = config[LOCAL_X] + config[LOCAL_Y] - 2;
    if (group_bits > 10)
        return INFINITY;
    double ms = config[LOCAL_X] ? 1 + 0.06 * abs(group_bits - 7) + 0.04 * abs(config[LOCAL_X] - 6) : 1.2;
    ms *= 1 + 0.15 * fabs(log2((config[TILE_X] + 1) * (config[TILE_Y] + 1) / 15.0));
    ms *= 1 + 0.02 * abs(config[TILE_X] - 4) + 0.08 * abs(config[VECTOR] - 1) + 0.1 * !config[CONSTANT];
    ms *= pow(1.15, 3 - kernel_loops_found(config));
    for (size_t knob = FIRST_LOOP; knob < KERNEL_KNOBS; knob += 3)
        ms *= 1 + 0.02 * config[knob];
    struct rng noise = {hash_short(config, KERNEL_KNOBS * sizeof *config)};
    return ms * (0.99 + 0.02 * rng_unit(&noise));
}

/* Runs a search with several trials in flight, which end in a random order. */
struct rehearsal {
    struct search *search;
    const struct space *space;
    double (*time)(const choice *config);
    size_t in_flight; /* at most 20 */

    struct rng rng;
    choice flying[20][SPACE_MAX_KNOBS], best[SPACE_MAX_KNOBS];
    size_t flying_count, trials, sparse_changes;
    double best_ms;
};

/* Goes on until `trials` have ended in all, or the space is exhausted. */
static inline void rehearse(struct rehearsal *run, size_t trials)
{
    while (run->trials < trials) {
        while (run->flying_count < run->in_flight &&
               search_propose(run->search, run->flying[run->flying_count]))
            run->flying_count++;
        if (!run->flying_count)
            return;
        choice *config = run->flying[rng_below(&run->rng, run->flying_count)];
        double ms = run->time(config);
        search_report(run->search, config, ms);
        run->sparse_changes += space_sparse_changes(run->space, config);
        if (!run->trials++ || ms < run->best_ms) {
            run->best_ms = ms;
            memcpy(run->best, config, sizeof run->best);
        }
        memmove(config, run->flying[--run->flying_count], sizeof run->best);
    }
}
