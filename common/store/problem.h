/* How far apart two problems are. Both functions take a problem as it is stored: compact JSON, keys sorted.
 */
#pragma once

/* The sum of the squared differences of their values' logarithms. INFINITY if their names differ. */
double problem_distance(const char *a, const char *b);

/* The product of its values from 1 up, by which the schema indexes results. If the logarithms of two
 * problems' scales differ by `d`, and they have `n` names, their distance is at least d * d / n. */
double problem_scale(const char *problem);
