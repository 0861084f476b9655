/* How far apart two problems are. Both functions take a problem as it is stored: compact JSON, keys sorted.
 */
#pragma once

#include <stddef.h>

/* The sum of the squared differences of their values' logarithms. INFINITY if their names differ. */
double problem_distance(const char *a, const char *b);

/* One number by which problems are indexed. Two problems of `n` names whose scales differ by `d` are at a
 * distance of at least d * d / n. */
double problem_scale(const char *problem);
