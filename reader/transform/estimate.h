/* The likely values of expressions in closed form. For choosing, and never for deciding what is right. */
#pragma once

#include "reader/transform/kernel.h"

/* NAN unless it is a plain expression in numbers and in arguments whose typical values are given. */
double estimate(const struct kernel *kernel, const struct node *closed);

/* Whether a compiler that is told of aligned buffers and of the fixed arguments could make one load of
 * `count` of these, for values of the variable from a multiple of `count` on. */
bool could_load_together(const struct kernel *kernel, const struct node *load, const struct variable *along,
                         size_t count);
