/* What an affine does with symbols. A form is *steady* if it has no other unknowns, so that it is the same
 * all through a launch. For one size there are no symbols, and nothing here makes a condition.
 *
 *   Can c[p * ld + q] of one turn be c[r * ld + s] of another, where 0 <= q, s < n?
 *
 *   (p - r) * ld + q - s = 0     ─▶     p = r and q = s,  or  ld <= n - 1
 *
 * If the typical launch has ld >= n, that becomes a condition. */
#pragma once

#include "reader/transform/affine.h"

bool affine_is_steady(const struct affine *affine, const struct linear *form);
/* The steady form that equals it; may be lost. */
struct linear affine_from_polynomial(struct affine *affine, struct linear polynomial);

/* Of two forms, one of which is steady. */
struct linear affine_multiply(struct affine *affine, struct linear a, struct linear b);
/* Notes the bounds in symbols of a product of two forms that are not steady. */
void affine_bound_product(struct affine *affine, struct linear product, struct linear a, struct linear b);
/* Of steady forms, with 0 <= a and 0 < b. */
struct linear affine_steady_quotient(struct affine *affine, struct linear a, struct linear b);
struct linear affine_steady_minimum(struct affine *affine, struct linear a, struct linear b);

/* A polynomial that the form does not exceed: of those proved, the lowest in the typical launch. May be lost.
 */
struct linear affine_greatest(struct affine *affine, struct linear form);
/* Whether low <= high is proved, if need be under a new condition. */
bool affine_ensure(struct affine *affine, struct linear low, struct linear high);
/* Notes which parts of the form are multiples of steady strides. */
void affine_find_strides(struct affine *affine, struct linear form);
/* Whether what is known is proved never to happen, if need be under new conditions. */
bool affine_rule_out(struct affine *affine);
