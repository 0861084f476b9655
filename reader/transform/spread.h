/* Gives a loop's turns to new work-items, along a new dimension.
 *
 *   int p = get_global_id(0);              int p = get_global_id(0);
 *   for (int q = p; q < n; q++)     ─▶     int q = get_global_id(1);
 *       c[p * n + q] = ...;                if (q >= p && q < n)
 *                                              c[p * n + q] = ...;
 *
 * Loops side by side share the new dimension. What writes memory outside them is left to the first new
 * work-item, and the rest is repeated by all.
 *
 * Takes and leaves the plain form, for a kernel that does not see its group. */
#pragma once

#include "reader/transform/kernel.h"

/* Spreads the heaviest outermost loop that writes memory, and others beside it where they can be. Adds a
 * dimension to the range, and notes what that assumes and requires. A refusal leaves the kernel as it was. */
bool spread_loop(struct kernel *kernel, struct error *err);
