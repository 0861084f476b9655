/* Linear inequalities over the integers. Pure.
 *
 * Only what it proves can be relied on: where numbers or work grow too large, it proves less. */
#pragma once

#include "common/base/mem.h"

enum { MAX_UNKNOWNS = 48 };

/* constant + factors[0] * x0 + factors[1] * x1 + ... */
struct linear {
    __int128 constant, factors[MAX_UNKNOWNS];
    bool is_lost; /* it may have any value, as may all that is made from it */
};
#define LINEAR(value) ((struct linear){.constant = (value)})
#define LINEAR_LOST ((struct linear){.is_lost = true})

/* An unknown alone. */
struct linear linear_unit(size_t unknown);
/* a + factor * b */
struct linear linear_add(struct linear a, __int128 factor, struct linear b);
bool linear_is_constant(const struct linear *form);
bool linear_equal(const struct linear *a, const struct linear *b);
/* Divides the factors and the constant by what they have in common, and returns that; 0 if all are. */
__int128 linear_reduce(struct linear *form);
/* Whether it has no unknown but those with a bit in `unknowns`. */
bool linear_is_in(const struct linear *form, uint64_t unknowns);

struct interval {
    __int128 least, greatest;
};

/* What is known of some unknowns. Starts as {.work = ...}. */
struct system {
    size_t *work; /* how many steps are left, which systems may share */
    struct interval bounds[MAX_UNKNOWNS];
    size_t unknown_count;
    struct linear *rows, *nonzero; /* each row is at least 0 */
    struct multiple {
        struct linear product, count, stride;
    } * multiples;
    size_t row_count, nonzero_count, multiple_count;
    bool is_contradictory;
};
void system_clear(struct system *system);

/* A new unknown, or a lost form if there is no room. */
struct linear system_unknown(struct system *system, struct interval bounds);
/* Adds low <= high, and narrows the bounds of the unknowns by it. */
void system_order(struct system *system, struct linear low, struct linear high);
/* Adds a != b. */
void system_differ(struct system *system, struct linear a, struct linear b);
/* Adds that product = count * stride, where the stride is not negative. Only system_is_empty and its like
 * use this, and only that the product is 0 if the count is, and else at least a stride away on that side. */
void system_multiple(struct system *system, struct linear product, struct linear count, struct linear stride);

/* From the bounds of the unknowns alone. False if the form is lost or too large. */
bool system_bounds(const struct system *system, const struct linear *form, struct interval *out);
/* Whether it is proved to have no solution. */
bool system_is_empty(const struct system *system);
/* The same, but a case that may have solutions is put to `rule_out`: rows in the `kept` unknowns alone, which
 * are at least 0 in each of them. If that returns true, the case counts as having none. */
struct exclusion {
    uint64_t kept;
    bool (*rule_out)(void *context, const struct linear *rows, size_t count);
    void *context;
};
bool system_is_empty_under(const struct system *system, const struct exclusion *exclusion);
/* Whether low <= high is proved for every solution. */
bool system_implies(const struct system *system, struct linear low, struct linear high);
/* Like system_bounds, but as narrow as can be proved from the inequalities too. */
bool system_extremes(const struct system *system, const struct linear *form, struct interval *out);

/* divisor * form <= limit */
struct ceiling {
    struct linear limit;
    __int128 divisor;
};
/* What can be proved so with limits in the `kept` unknowns alone. Returns how many; the caller frees them. */
size_t system_ceilings(const struct system *system, const struct linear *form, uint64_t kept,
                       struct ceiling **out);
