/* Writes mul24 and mad24 as plain arithmetic, where their operands are proved to fit in 24 bits.
 *
 *   a[mad24(y, step, x + j)]        ─▶     a[y * step + (x + j)]
 *
 * A GPU with no such instruction first cuts each operand down. Its compiler then cannot tell that two places
 * are neighbours, or that an index into a private array is a constant.
 *
 * Takes and leaves the plain form. */
#pragma once

#include "reader/transform/kernel.h"

/* Refuses if there is such a call and none can be rewritten. `count` is how many were. */
bool multiply_plainly(struct kernel *kernel, size_t *count, struct error *err);
