/* Which launches a config's variant serves, and the forms of a config that serve more of them, or fewer. */
#pragma once

#include "daemon/knobs/recipe.h"

/* For knobs_new, since it reads the whole source. */
void knobs_find_ties(struct knobs *knobs);

/* What ties a variant to some launches. */
struct ties {
    bool one_launch; /* it is restructured for one */
    bool macros; /* its macros are tuned or follow the problem, so only its job can say how to launch it */
    bool group;  /* it has a work-group size that must divide the launch */
    size_t constants;
    bool assumes; /* anything, as config_assumes has it */
};
struct ties config_ties(const struct knobs *knobs, const choice *config);
/* Whether `wide` is of use about wherever `narrow` is. All buffers are taken to be apart, unless `narrow`
 * assumes nothing. */
bool config_covers(const struct knobs *knobs, const choice *wide, const choice *narrow);
/* Less for a config than for those that it covers and that do not cover it. */
size_t config_narrowness(const struct knobs *knobs, const choice *config);

/* Makes a restructuring serve any size, and takes out the constants that look like sizes, or all of them. */
enum kept_constants { KEEP_OTHER_CONSTANTS, KEEP_NO_CONSTANT };
void config_widen(const struct knobs *knobs, choice *config, enum kept_constants kept);
/* Leaves each loop that it unrolls by a factor as it was written. False if there is none. */
bool config_drop_unroll_factors(const struct knobs *knobs, choice *config);
/* Turns a work-group size into a restructuring with such a group and no transform, which serves the sizes
 * that the group does not divide. False if it has no such size, or the kernel cannot be restructured so. */
bool config_mask_group(const struct knobs *knobs, choice *config);
/* The opposite of widening: for the job's own launch, with its sizes compiled in. */
void config_narrow(const struct knobs *knobs, choice *config);
/* Takes out the constants that `other` does not have. */
void config_keep_constants_of(const struct knobs *knobs, choice *config, const choice *other);

/* Sets `any_size` of a variant that is otherwise complete. A work-group size that the job's parameters give
 * becomes an override. */
void variant_settle_any_size(const struct knobs *knobs, const choice *config, struct variant *variant);
