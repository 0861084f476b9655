#include "daemon/search/breed.h"

#include <math.h>

/* Any other value; half the time, the next number up or down if there is one. */
static choice other_value(const struct axis *axis, struct rng *rng, choice current)
{
    size_t pick = (current + 1 + rng_below(rng, axis->count - 1)) % axis->count;
    if (rng_below(rng, 2))
        return pick;
    double direction = rng_below(rng, 2) ? 1 : -1, nearest = INFINITY;
    for (size_t i = 0; i < axis->count; i++) {
        double gap = direction * (axis->values[i] - axis->values[current]);
        if (gap > 0 && gap < nearest) {
            nearest = gap;
            pick = i;
        }
    }
    return pick;
}

void breed_mutate(const struct space *space, struct rng *rng, choice *config)
{
    /* Sparse knobs at their baseline are drawn apart, or a hundred of them would crowd out the others. */
    uint16_t active[SPACE_MAX_KNOBS] = {0}, resting[SPACE_MAX_KNOBS] = {0};
    size_t active_count = 0, resting_count = 0;
    for (size_t knob = 0; knob < space_knob_count(space); knob++) {
        const struct axis *axis = space_axis(space, knob);
        if (axis->count == 1)
            continue;
        if (axis->sparse && config[knob] == axis->baseline)
            resting[resting_count++] = knob;
        else
            active[active_count++] = knob;
    }
    if (active_count + resting_count == 0)
        return;

    do {
        size_t pick = rng_below(rng, active_count + MIN(resting_count, active_count / 2 + 1));
        size_t knob = pick < active_count ? active[pick] : resting[rng_below(rng, resting_count)];
        const struct axis *axis = space_axis(space, knob);
        bool take_back = axis->sparse && pick < active_count && rng_below(rng, 2);
        space_move(space, rng, config, knob,
                   take_back ? axis->baseline : other_value(axis, rng, config[knob]));
    } while (rng_below(rng, 3) == 0);
}

void breed_cross(const struct space *space, struct rng *rng, choice *config, const choice *other)
{
    for (size_t knob = 0; knob < space_knob_count(space); knob++)
        if (config[knob] != other[knob] && rng_below(rng, 2))
            space_move(space, rng, config, knob, other[knob]);
}
