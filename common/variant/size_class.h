/* Launches of about one size, which users know as a *range*. A variant that won a race at one launch is
 * trusted to be quick in that launch's class, and in those near it.
 *
 * A class has a bucket for each global size, and for each scalar that a job lists as "ranged". A bucket
 * spans a factor of two, except that each value of a scalar from -1 to 7 has one of its own: those are flags
 * and modes. Nothing here allocates, but for JSON and text. */
#pragma once

#include "common/job/launch.h"

enum { SIZE_CLASS_MAX_SCALARS = 8 };

/* No padding, and unused buckets are 0: it may be hashed and compared as bytes. */
struct size_class {
    uint8_t dims, scalar_count;
    int8_t global[3], scalars[SIZE_CLASS_MAX_SCALARS];
};

/* Without scalars. */
struct size_class size_class_of(const struct range *range);
/* In the order of the kernel's arguments. Those beyond the most are ignored. */
void size_class_add_scalar(struct size_class *size_class, __int128 value);

static inline bool size_class_equal(const struct size_class *a, const struct size_class *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/* Whether they have the same flags, and sizes so alike that half to twice a launch's are near it. */
bool size_class_is_near(const struct size_class *a, const struct size_class *b);
/* For choosing the nearest: 0 for equals, and less for any that are near than for any that are not.
 * SIZE_CLASS_UNLIKE if their dimensions or their numbers of scalars differ. */
unsigned size_class_distance(const struct size_class *a, const struct size_class *b);
enum { SIZE_CLASS_UNLIKE = 1 << 30 };

/* {"global": [BUCKET...], "scalars": [BUCKET...]}. Equal classes give equal text. */
json_t *size_class_to_json(const struct size_class *size_class);
/* Any JSON is safe to pass. */
bool size_class_from_json(const json_t *json, struct size_class *out);

/* Appends "512-1023 x 64-127, pass=2, n=256-511". `names` has one for each scalar, or is NULL. */
void size_class_describe(const struct size_class *size_class, const char *const *names, struct buf *out);
