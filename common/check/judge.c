#include "common/check/judge.h"

#include "common/base/sort.h"

#include <math.h>

#define LEAST_GAIN 1.02
#define CHANCE 0.01
/* A gain like this in every round needs only a few rounds, which matters when a run takes seconds. */
#define PLAIN_GAIN 1.5
/* What a launch on a GPU costs besides its work varies by this much. */
#define JITTER_MS 0.02
/* A run can be this late because it lost its core, or lost the GPU to a display or another process. */
#define HICCUP_MS 20.0
/* A launch that takes so many times as long as its neighbours was interrupted. */
#define INTERRUPTED 4.0
#define MS_FOR_A_TRIAL 250.0

static double quantile(const struct samples *samples, double fraction)
{
    if (!samples->count)
        return NAN;
    struct samples sorted = *samples;
    sort_numbers(sorted.ms, sorted.count);
    double at = fraction * (double)(sorted.count - 1), low = sorted.ms[(size_t)at];
    return low + (at - floor(at)) * (sorted.ms[(size_t)ceil(at)] - low);
}

double samples_median(const struct samples *samples)
{
    return quantile(samples, 0.5);
}

double samples_least(const struct samples *samples)
{
    return quantile(samples, 0);
}

double samples_spread(const struct samples *samples)
{
    return (quantile(samples, 0.75) - quantile(samples, 0.25)) / 2 / samples_median(samples);
}

double samples_steady_mean(const struct samples *samples)
{
    double median = samples_median(samples), sum = 0, count = 0;
    for (size_t i = 0; i < samples->count; i++) {
        /* A median of 0 is the clock's coarseness, and then the others carry all the time. */
        if (median == 0 || samples->ms[i] <= INTERRUPTED * median) {
            sum += samples->ms[i];
            count++;
        }
    }
    return sum / count;
}

static bool lags_by(const struct samples *samples, double best_ms, double ms)
{
    return samples_least(samples) > 1.3 * best_ms + ms;
}

bool judge_is_behind(const struct samples *samples, double best_ms, bool on_cpu)
{
    return lags_by(samples, best_ms, on_cpu ? HICCUP_MS : JITTER_MS);
}

size_t judge_more_runs(const struct samples *samples, double best_ms, bool on_cpu)
{
    if (!samples->count)
        return 1;
    double least = samples_least(samples);
    size_t deserved = least > 1.08 * best_ms ? 3 : 7;
    if (judge_is_behind(samples, best_ms, on_cpu))
        deserved = lags_by(samples, best_ms, HICCUP_MS) ? 1 : 2;
    deserved = MIN(deserved, 2 + (size_t)(MS_FOR_A_TRIAL / fmax(least, 1)));
    /* Three first: they often show that the rest are not needed. */
    if (samples->count < 3)
        deserved = MIN(deserved, 3);
    return deserved > samples->count ? deserved - samples->count : 0;
}

static struct samples ratios(const struct samples *a, const struct samples *b)
{
    struct samples out = {.count = MIN(a->count, b->count)};
    for (size_t i = 0; i < out.count; i++)
        out.ms[i] = b->ms[i] / a->ms[i];
    return out;
}

double judge_gain(const struct samples *a, const struct samples *b)
{
    struct samples gains = ratios(a, b);
    return samples_median(&gains);
}

double judge_time_beside(const struct samples *a, const struct samples *b)
{
    return samples_median(b) / judge_gain(a, b);
}

/* A sign test: it assumes nothing of the noise, which on a busy host is far from normal. */
static bool wins_beyond_chance(const struct samples *gains)
{
    if (gains->count >= 3 && gains->count < JUDGE_ENOUGH_ROUNDS)
        return samples_least(gains) >= PLAIN_GAIN;
    size_t losses = 0;
    for (size_t i = 0; i < gains->count; i++)
        losses += !(gains->ms[i] > 1);
    double ways = 1, as_good = 0;
    for (size_t k = 0; k <= losses; k++) {
        as_good += ways;
        ways *= (double)(gains->count - k) / (double)(k + 1);
    }
    return ldexp(as_good, -(int)gains->count) <= CHANCE;
}

bool judge_beats(const struct samples *a, const struct samples *b)
{
    struct samples gains = ratios(a, b);
    return samples_median(&gains) >= LEAST_GAIN && wins_beyond_chance(&gains);
}

bool judge_pays(const struct samples *with, const struct samples *without)
{
    struct samples gains = ratios(with, without);
    return samples_median(&gains) >= (wins_beyond_chance(&gains) ? 1.01 : 1.15);
}

bool judge_is_clear(const struct samples *a, const struct samples *b)
{
    struct samples gains = ratios(a, b);
    return judge_beats(a, b) || (gains.count >= 3 && samples_median(&gains) < LEAST_GAIN);
}
