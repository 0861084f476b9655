/* The configs that a search may try. A config is an array with the index of a value for each knob.
 * Pure, and immutable once made: any thread may read it. */
#pragma once

#include "common/base/mem.h"

enum { SPACE_MAX_KNOBS = 512, SPACE_MAX_VALUES = 4096 };

typedef uint16_t choice;

struct axis {
    size_t count;
    const double *values; /* what each value means as a number, in any order; NAN where it is none */
    choice baseline;
    /* Most good configs leave most such knobs at their baseline, and changing many at once makes builds
     * slow: true of loops' unroll factors. */
    bool sparse;
};

struct rule {
    const size_t *knobs; /* all that `holds` reads */
    size_t knob_count;
    bool (*holds)(const void *context, const choice *config); /* callable from any thread */
    const void *context;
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
