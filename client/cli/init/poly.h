/* Polynomials in the problem's names, so that (rows - 1) * cols + (cols - 1) + 1 is written "rows * cols".
 *
 * NULL is "unknown", and so is whatever is computed from it. */
#pragma once

#include "common/base/mem.h"

enum { POLY_MAX_TERMS = 12, POLY_MAX_DEGREE = 5 };

struct poly {
    struct term {
        double factor;
        const char *names[POLY_MAX_DEGREE]; /* sorted, and borrowed */
        size_t degree;
    } terms[POLY_MAX_TERMS];
    size_t count;
};

/* The arena owns each result. */
const struct poly *poly_number(struct arena *arena, double number);
const struct poly *poly_name(struct arena *arena, const char *name);
/* a + times * b */
const struct poly *poly_add(struct arena *arena, const struct poly *a, double times, const struct poly *b);
const struct poly *poly_plus(struct arena *arena, const struct poly *a, double number);
const struct poly *poly_multiply(struct arena *arena, const struct poly *a, const struct poly *b);

size_t poly_degree(const struct poly *poly);
double poly_constant_term(const struct poly *poly);
/* As a job's expression, rounded up and without the terms that are subtracted. The caller frees. */
char *poly_text(const struct poly *poly);
