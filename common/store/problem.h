/* How far apart two problems are. `text` is a problem as it is stored: compact JSON with sorted keys, whose
 * names are identifiers and whose values are numbers. */
#pragma once

#include <stddef.h>

/* Writes as many values as it has names. */
void problem_values(const char *text, double *out);

/* The sum of the squared differences of their values' logarithms. INFINITY if their names differ. `values`
 * are those of `text`. */
double problem_distance(const char *text, const double *values, const char *other);

/* The product of its values from 1 up, by which the schema indexes results. If the logarithms of two
 * problems' scales differ by `d`, and they have `n` names, their distance is at least d * d / n. */
double problem_scale(const char *text);
