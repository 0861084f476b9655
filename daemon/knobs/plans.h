/* Which plans of restructuring are worth a trial. Each field of a plan has a knob, if it has a choice. A knob
 * that means nothing in a config stays at its baseline, so no two configs are the same plan. */
#pragma once

#include "daemon/knobs/offers.h"

/* In the order that the space lists them. Those of a dimension come in threes. */
enum plan_field {
    FIELD_VERSION, /* 0 for a config that is not restructured */
    FIELD_ANY_SIZE,
    FIELD_MULTIPLY,
    FIELD_SPREAD,
    FIELD_SWAP,
    FIELD_STAGE,
    FIELD_FETCHERS,
    FIELD_SPLIT,
    FIELD_JAM,
    FIELD_ADJACENT = FIELD_JAM + 3,
    FIELD_GROUP,
    FIELD_COUNT = FIELD_GROUP + 3
};

#define ANY_SIZE_KNOB "restructure:any_size"

enum { PLAN_MOST_ITEMS = 1024, PLAN_MOST_JAM = 16, PLANS_MAX_RULES = FIELD_COUNT + 1 };

struct plans {
    struct offers offers;
    size_t knobs[FIELD_COUNT]; /* SIZE_MAX for a field that has none */
    size_t least_items, most_items, most_copies, most_bytes;
    bool only_any_size; /* the samples' launches differ. Otherwise the search tries no such plan. */
};

/* In the knobs' arena, with no knobs yet. NULL if nothing is offered. */
struct plans *plans_new(struct knobs *knobs);
/* The largest power of two that is of use along a dimension, at any level. */
size_t plans_widest(const struct plans *plans, size_t dim);
/* Whether a level has so few work-items that more of them, to fetch only, could pay. */
bool plans_want_fetchers(const struct knobs *knobs);

/* Writes up to PLANS_MAX_RULES, and says how many. */
size_t plans_rules(struct knobs *knobs, struct rule *out);
/* After a knob has been put at its baseline: moves the plan's other knobs until they make sense again. */
void plans_settle(const struct knobs *knobs, choice *config, size_t knob);

/* The same for a config that came from another space. */
void plans_fit(const struct knobs *knobs, choice *config);
/* Gives the config the plan with about this work-group and no transform. */
void plans_set_group(const struct knobs *knobs, choice *config, const size_t group[3]);
/* Has each work-item do half as much, so that there are twice as many. False if the config jams nothing. */
bool plans_halve_jam(const struct knobs *knobs, choice *config);
/* These two are for knobs that have plans. The first ignores whether a plan is for any size. */
bool plans_differ_only_in_group(const struct knobs *knobs, const choice *a, const choice *b);
/* On a GPU, runs of neighbours without strips pay only as vector loads, for which the strides must be
 * compiled in. */
bool plans_need_strides(const struct knobs *knobs, const choice *config);

/* These two take any config. Setting does nothing unless it is restructured, and has the choice. */
bool plans_serve_any_size(const struct knobs *knobs, const choice *config);
void plans_set_any_size(const struct knobs *knobs, choice *config, bool any_size);
/* Whether the knob has a value that is valid, but that the search does not try. It is the last. */
bool plans_keep_from_search(const struct knobs *knobs, size_t knob);

/* Of a config that is restructured. */
struct restructuring config_plan(const struct knobs *knobs, const choice *config);
