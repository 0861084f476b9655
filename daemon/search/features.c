#include "daemon/search/features.h"

#include <math.h>

/* That two values differ at all says less than how they differ. */
static const float IDENTITY_WEIGHT = 0.3F;

/* With NAN first: "as written" and "the driver's choice" lie beside the smallest value. */
static float rank_of(const struct axis *axis, double value)
{
    size_t below = 0;
    for (size_t i = 0; i < axis->count && !isnan(value); i++)
        below += !(axis->values[i] >= value);
    return (float)below;
}

static bool is_whole(double value)
{
    return value >= 1 && value < 0x1p53 && value == floor(value);
}

static float is_power_of_two(const struct axis *axis __attribute__((unused)), double value)
{
    return is_whole(value) && __builtin_popcountll((uint64_t)value) == 1;
}

/* How often 2 divides the value: warps, vectors and cache lines all come in powers of two. */
static float alignment_of(const struct axis *axis __attribute__((unused)), double value)
{
    return is_whole(value) ? (float)__builtin_ctzll((uint64_t)value) : 0;
}

static float is_number(const struct axis *axis __attribute__((unused)), double value)
{
    return !isnan(value);
}

static float (*const VIEWS[])(const struct axis *, double) = {rank_of, is_number, is_power_of_two,
                                                              alignment_of};

/* Scales to a span of 1 with the baseline at 0. False if the levels are all the same. */
static bool normalize(float *levels, const struct axis *axis)
{
    float low = INFINITY, high = -INFINITY, origin = levels[axis->baseline];
    for (size_t i = 0; i < axis->count; i++) {
        low = MIN(low, levels[i]);
        high = MAX(high, levels[i]);
    }
    for (size_t i = 0; i < axis->count && low < high; i++)
        levels[i] = (levels[i] - origin) / (high - low);
    return low < high;
}

static bool repeats(const struct features *features, size_t first, const float *levels, size_t count)
{
    for (size_t f = first; f < features->count; f++) {
        size_t same = 0;
        while (same < count && fabsf(features->list[f].levels[same]) == fabsf(levels[same]))
            same++;
        if (same == count)
            return true;
    }
    return false;
}

static void add_knob(struct features *features, size_t knob, const struct axis *axis)
{
    size_t first = features->count;
    float *identity = NEW_ARRAY(float, axis->count);
    for (size_t i = 0; i < axis->count; i++)
        identity[i] = (float)i - (float)axis->baseline;
    PUSH(features->list, features->count) = (struct feature){knob, identity, IDENTITY_WEIGHT};

    for (size_t view = 0; view < COUNT(VIEWS); view++) {
        AUTO(free) float *levels = NEW_ARRAY(float, axis->count);
        for (size_t i = 0; i < axis->count; i++)
            levels[i] = VIEWS[view](axis, axis->values[i]);
        if (normalize(levels, axis) && !repeats(features, first, levels, axis->count))
            PUSH(features->list, features->count) = (struct feature){knob, TAKE(levels), 1};
    }
    float total = IDENTITY_WEIGHT + (float)(features->count - first - 1);
    for (size_t f = first; f < features->count; f++)
        features->list[f].weight /= total;
}

struct features features_of(const struct space *space)
{
    struct features features = {0};
    for (size_t knob = 0; knob < space_knob_count(space); knob++)
        if (space_axis(space, knob)->count > 1)
            add_knob(&features, knob, space_axis(space, knob));

    /* Two random configs should be about equally far apart in any space; they differ in few sparse knobs. */
    float dense = 0, sparse = 0;
    for (size_t f = 0; f < features.count; f++)
        *(space_axis(space, features.list[f].knob)->sparse ? &sparse : &dense) += features.list[f].weight;
    for (size_t f = 0; f < features.count; f++)
        features.list[f].weight /= dense + MIN(sparse, 16);
    return features;
}

void features_clear(struct features *features)
{
    for (size_t f = 0; f < features->count; f++)
        free(features->list[f].levels);
    free(features->list);
}

void features_describe(const struct features *features, const choice *config, float *out)
{
    for (size_t f = 0; f < features->count; f++)
        out[f] = features->list[f].levels[config[features->list[f].knob]];
}

size_t features_oddness(const struct space *space, const choice *config)
{
    size_t odd = 0;
    for (size_t knob = 0; knob < space_knob_count(space); knob++) {
        const struct axis *axis = space_axis(space, knob);
        double value = axis->values[config[knob]];
        odd += !axis->sparse && is_whole(value) && is_power_of_two(axis, value) == 0;
    }
    return odd;
}
