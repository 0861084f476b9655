/* Makes the contents of buffers and images. */
#pragma once

#include "common/base/file.h"
#include "common/job/launch.h"

/* What floating lanes are drawn from where the job gave no fill: the first, unless the kernel shows nothing
 * on it. */
struct fill_range {
    double min, max;
};
enum { FILL_RANGE_COUNT = 6 };
extern const struct fill_range fill_ranges[FILL_RANGE_COUNT];

struct fill_input {
    uint64_t seed;
    /* Where the job gave no fill, floating lanes are drawn from [-1, 1) instead. */
    bool signed_default;
    const struct mapping *file; /* the contents of `fill->file`, if it has one */
    bool perturb; /* change contents that no seed decides, so that they hide no change in rounding */
    size_t range; /* of fill_ranges, unless `signed_default` */
};

/* Writes `size` bytes, as from arg_size, for the argument's `fill` or `expect`. Padding is zeroed. A lane's
 * random value depends on the seed, the argument and the lane's index alone, so a longer buffer starts as a
 * shorter one does. */
bool fill_write(const struct job *job, size_t arg, const struct fill *fill, const struct scope *scope,
                const struct fill_input *input, void *out, size_t size, struct error *err);

/* Whether the job gave no fill, and some lanes are drawn from one of fill_ranges. */
bool fill_takes_range(const struct arg *arg);
/* Whether the job gave no fill and the default leaves some lanes, the integer ones, zero. */
bool fill_defaults_to_zeros(const struct arg *arg);
