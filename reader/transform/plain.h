/* Brings a kernel into the plain form that the transforms work on. It computes what it did, with the same
 * bits.
 *
 * - Helpers are written in. A call that is left, in a condition of a loop or behind && or ?:, say, is of a
 * function that asks for no id or size and calls no barrier, fence or group function.
 * - There is no `return`, `goto`, label, assembly or ({ }), and `continue` is left only where an `if` cannot
 * do.
 * - The bodies of `if`, `else` and loops are blocks, and there is no NODE_GROUP.
 * - Each variable has a name of its own, which is no name of a type, function or program-scope variable
 * either, and none starts with "hone_". No parameter is assigned to, or has its address taken.
 * - A variable that is given a new value which does not outlast its block is a new variable, declared there.
 * So is a loop's counter. `int k; ... for (k = 0; ...)` is `for (int k = 0; ...)`.
 * - A loop that counts up or down has the shape that loop_counted knows, whether it was a `for` or a `while`.
 * Other variables and pointers that go up in step with the counter are declared in the body, and worked out
 * from it.
 * - Directly within a longer loop, a small innermost one that loads, with constant bounds and up to four
 * turns, is written out. */
#pragma once

#include "reader/transform/kernel.h"

bool plain_form(struct tree *tree, struct error *err);
