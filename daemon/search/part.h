/* A part of a space: knobs that rules tie to each other and to no others. A space is the product of its
 * parts, so each is listed or sampled alone. Functions here take whole configs and touch only the part's
 * knobs. */
#pragma once

#include "daemon/search/space.h"

/* What a part may spend on listing itself. */
struct allowance {
    double steps; /* values set and rules called */
    double cells; /* choices stored */
};

struct part {
    const struct axis *axes; /* the space's */
    size_t *knobs, width;    /* in the order that they are set */
    struct rule *rules;      /* in the order that they can be checked */
    size_t rule_count;
    size_t *rules_due; /* [depth]: how many rules the first `depth` knobs decide */

    choice *rows; /* every valid setting if `listed`, otherwise a sample; never empty */
    size_t row_count;
    bool listed;
    bool has_estimate; /* if neither, `size` is only how many were found */
    double size;
};

/* Takes a part with its axes, knobs and rules, in any order, and finds its rows. Deducts what it spends. */
void part_build(struct part *part, const choice *baseline, size_t knob_count, struct allowance *allowance);
void part_clear(struct part *part);

bool part_holds(const struct part *part, const choice *config);
void part_put_row(const struct part *part, size_t row, choice *config);
void part_sample(const struct part *part, struct rng *rng, choice *config);
/* Makes the config valid with few changes, sparing the knob `keep` if it can. */
void part_repair(const struct part *part, struct rng *rng, choice *config, size_t keep);
