/* Integers and addresses of a kernel in the plain form, as linear forms in ids, counters and scalars. */
#pragma once

#include "reader/transform/symbols.h"
#include "reader/transform/uses.h"

enum { NO_BASE = -1 };

/* One work-item, and what is known once it has come to certain places. Whatever is not linear, comes from
 * memory or may wrap around is an unknown of its own, within its type's range.
 *
 * For any size, scalars and sizes are unknowns too, as is each product of a symbol with another unknown. What
 * cannot be proved for all their values may become a condition on the symbols.
 *
 * It can be in several turns of a loop at once: what the loop declares has a value for each `turn`. The
 * caller sets the fields up to `system.work`. */
struct affine {
    const struct kernel *kernel;
    const struct uses *uses;
    const bool *is_inner; /* by variable id: such a loop declares it */
    bool *is_used;        /* by parameter: set where a scalar's value is taken, or stands as a symbol */
    struct symbols *symbols;
    struct system system;

    unsigned turn; /* in which nodes are evaluated; 0 outside the loop */
    struct known_value *values;
    size_t value_count, depth;
    uint64_t vague; /* a bit for each unknown whose bounds rest on no more than a type */
    struct term {
        int symbol; /* times `base`, which is another unknown or NO_BASE; SYMBOL_ONE for a plain unknown */
        int base;
    } terms[MAX_UNKNOWNS];
    uint64_t steady; /* a bit for each unknown that is a symbol alone */
};
void affine_clear(struct affine *affine);
#define AUTO_AFFINE SCOPED(affine_clear) struct affine

/* Of an integer. The form equals it exactly. */
struct linear affine_value(struct affine *affine, const struct node *node);
/* Whether an integer is proved to lie within a part of its type's range, without having wrapped around. */
bool affine_is_within(struct affine *affine, const struct node *node, struct interval range);
/* The operands for which mul24 and mad24 of that type are the same on all devices. */
struct interval affine_24_bits(const struct ctype *type);
/* Of one lane of an integer vector; may be lost. */
struct linear affine_lane(struct affine *affine, const struct node *vector, size_t lane);
/* By a positive number, rounded down. */
struct linear affine_quotient(struct affine *affine, struct linear form, __int128 divisor);
/* Whether the form depends on data, on a scalar that is not known, or on something that may wrap around. */
bool affine_is_vague(const struct affine *affine, const struct linear *form);
/* Notes what follows from a condition's being true, or false. */
void affine_assume(struct affine *affine, const struct node *condition, bool holds);
/* Notes that the work-item is in the body of a counted loop, and gives the counter. */
struct linear affine_enter(struct affine *affine, const struct node *loop, const struct counted *counted);

/* The bytes of a buffer that an access may touch. The offset may be lost. */
struct extent {
    struct linear offset;
    size_t width;
};
/* Of a node for which pointer_of is set, or a call for which vector_lanes is. */
struct extent affine_extent(struct affine *affine, const struct node *access);
/* How many elements a vloadN, a vstoreN or one of their forms for halves steps over; 0 for any other node.
 * The call's last two arguments are the offset and the pointer. */
size_t vector_lanes(const struct node *node);
