/* Whether two outputs agree, and how closely. Pure. docs/checking.md gives the rules. */
#pragma once

#include "common/facts/facts.h"
#include "common/job/bits.h"

/* Floating numbers agree if |a - reference| <= absolute + relative * |reference|. NaN agrees with NaN, and an
 * infinity only with itself. All zero in an exact job, but for `magnitude`. */
struct tolerance {
    double relative, absolute;
    double magnitude; /* the median of what the baseline wrote */
};

/* The loosest relative tolerance that any of the job's buffers is held to: 0 in an exact job, and INFINITY if
 * the job gives an absolute one or does not compare every element. `facts`, if any, add the buffers' real
 * lanes. */
double loosest_tolerance(const struct job *job, const struct facts *facts);

/* An argument's contents. */
struct contents {
    const unsigned char *bytes;
    size_t size;
};

/* How far outputs are from the reference. */
struct spread {
    bool differs; /* in any bit of any lane */
    double
        relative; /* the largest difference, over the larger of the two numbers and their lane's magnitude */
};

/* What the baseline did to a buffer. */
struct profile {
    size_t changed, to_nan, to_infinity, to_zero; /* lanes */
    struct tolerance *lanes;                      /* for each lane of an element; profile_clear frees */
    bool exact;
    struct spread spread; /* of its reruns */
};

void profile_make(const struct job *job, const struct arg *arg, struct contents before, struct contents after,
                  struct profile *out);
void profile_clear(struct profile *profile);
/* Where what was written would hide most faults, a phrase for it: "only zeros". Otherwise NULL. A kernel that
 * reads no data may well write only zeros or infinities, since none of its work is lost in them. */
const char *profile_hollowness(const struct profile *profile, bool reads_data);
/* The relative difference up to which an output is within the baseline's spread, if that `differs`. */
double profile_spread_limit(const struct profile *profile);

/* Each of these compares by the argument's `check`, and buffers of unequal size as far as both go. Padding is
 * ignored. Each fails as ERR_WRONG, naming the first difference that is too large. */

/* A variant's output. With a NULL `profile`, every lane must have the same bits. */
bool compare(const struct arg *arg, const struct profile *profile, struct contents reference,
             struct contents got, enum bits *out, struct error *err);
/* Another output of the baseline, which widens the profile's spread. */
bool compare_rerun(const struct arg *arg, struct profile *profile, struct contents reference,
                   struct contents rerun, struct error *err);
/* The job's `expect`. What an exact job captured counts as a rerun, if the buffer is already known to vary.
 */
bool compare_expected(const struct job *job, const struct arg *arg, struct profile *profile,
                      struct contents expected, struct contents reference, struct error *err);
