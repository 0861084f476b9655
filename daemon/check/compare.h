/* Whether two outputs agree. Pure. docs/checking.md gives the rules. */
#pragma once

#include "common/job/job.h"

/* Floating numbers agree if |a - reference| <= absolute + relative * |reference|. NaN agrees with NaN, and an
 * infinity only with itself. */
struct tolerance {
    double relative, absolute;
};

/* An argument's contents. */
struct contents {
    const unsigned char *bytes;
    size_t size;
};

/* What the baseline did to a buffer. */
struct profile {
    size_t changed, changed_to_nan; /* lanes */
    struct tolerance *lanes;        /* for each lane of an element; profile_clear frees */
};

void profile_make(const struct job *job, const struct arg *arg, struct contents before, struct contents after,
                  struct profile *out);
void profile_clear(struct profile *profile);

/* Compares by the argument's `check`; buffers of unequal size, as far as both go. Fails as ERR_WRONG, naming
 * the first difference. With a NULL `profile`, every lane must be equal. `worst`, if given, is raised to the
 * largest relative difference met. Padding is ignored. */
bool compare(const struct arg *arg, const struct profile *profile, struct contents reference,
             struct contents got, double *worst, struct error *err);
