/* The configs that a search may try. A config is an array with the index of a value for each knob.
 * Pure, and immutable once made: any thread may read it. */
#pragma once

#include "common/base/mem.h"
#include "common/base/rng.h"

enum { SPACE_MAX_KNOBS = 512, SPACE_MAX_VALUES = 4096 };

typedef uint16_t choice;

struct axis {
    size_t count;
    const double *values; /* what each value means as a number, in any order; NAN where it is none */
    choice baseline;
    /* Most good configs leave most such knobs at their baseline, and changing many at once makes builds
     * slow: true of loops' unroll factors. */
    bool sparse;
    /* Its baseline leaves other knobs without meaning, so few configs have it. Half of all samples do. */
    bool optional;
};

struct rule {
    const size_t *knobs; /* all that `holds` reads */
    size_t knob_count;
    bool (*holds)(const void *context, const choice *config); /* callable from any thread */
    const void *context;
    /* Optional. After the knob `kept` was set and a rule broke, moves the knobs that are tied to it to where
     * the rules are likely to hold again. */
    void (*mend)(const void *context, struct rng *rng, choice *config, size_t kept);
};

struct space;

/* Copies the axes and rules, but not the rules' contexts. The baseline must satisfy the rules. Lists the
 * valid configs if they are few enough and samples them otherwise, in bounded time and memory either way. */
struct space *space_new(const struct axis *axes, size_t knob_count, const struct rule *rules,
                        size_t rule_count);
void space_free(struct space *space);
DEFINE_AUTO(struct space *, space_free)

bool space_holds(const struct space *space, const choice *config);
/* The number of valid configs: a count if `*exact`, otherwise an estimate. */
double space_size(const struct space *space, bool *exact);
/* Whether valid configs are too rare for an estimate, so that the size is only of those that were found. */
bool space_size_is_least(const struct space *space);
/* How many valid configs change none but the first knobs; NAN if too many to count. As slow as space_new. */
double space_count_first(const struct space *space, size_t knob_count);

size_t space_knob_count(const struct space *space);
const struct axis *space_axis(const struct space *space, size_t knob);
const choice *space_baseline(const struct space *space);
/* Whether every index in the config names a value, whatever the rules say. */
bool space_spans(const struct space *space, const choice *config);
/* How many sparse knobs the config moves from their baseline. */
size_t space_sparse_changes(const struct space *space, const choice *config);

/* How many configs space_at numbers: all the valid ones, or 0 if the space is too large for that. */
uint64_t space_listed(const struct space *space);
void space_at(const struct space *space, uint64_t index, choice *out);

/* A random valid config, with only a few sparse knobs off their baseline. */
void space_sample(const struct space *space, struct rng *rng, choice *out);
/* Sets one knob of a valid config and keeps it valid, changing few others. Where the rules make that hard,
 * the knob may end at another value. */
void space_move(const struct space *space, struct rng *rng, choice *config, size_t knob, choice value);
