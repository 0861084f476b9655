/* What timings show. Pure. */
#pragma once

#include "common/base/mem.h"

enum { JUDGE_MAX_SAMPLES = 64, JUDGE_ENOUGH_ROUNDS = 7 };

/* Times. What compares the rounds of a race takes any other cost too, such as millijoules. */
struct samples {
    double ms[JUDGE_MAX_SAMPLES];
    size_t count;
};

double samples_median(const struct samples *samples);
double samples_least(const struct samples *samples);
/* Half the interquartile range, over the median. */
double samples_spread(const struct samples *samples);
/* Of launches that are each too short to resolve: the mean, without those that something interrupted. */
double samples_steady_mean(const struct samples *samples);

/* Whether every run so far shows a clear loser to the best time. */
bool judge_is_behind(const struct samples *samples, double best_ms, bool on_cpu);
/* How many more runs a trial deserves. A clear loser gets none, unless its only run may have been held up. */
size_t judge_more_runs(const struct samples *samples, double best_ms, bool on_cpu);

/* These take samples from the same rounds of one race, and compare round by round, so that drift cancels. */

/* How many times faster `a` is: the median of the ratios. */
double judge_gain(const struct samples *a, const struct samples *b);
/* The time of `a` on the scale of `b`'s median. Its own median may come from other rounds than that one, and
 * under drift a clear winner could then read as the slower. */
double judge_time_beside(const struct samples *a, const struct samples *b);
/* Whether `a` is faster than `b` by at least 2%, and by more than chance would give once in a hundred. */
bool judge_beats(const struct samples *a, const struct samples *b);
/* Whether `with` is worth an assumption that `without` does not need. */
bool judge_pays(const struct samples *with, const struct samples *without);
/* Whether more rounds could not change judge_beats. */
bool judge_is_clear(const struct samples *a, const struct samples *b);
