/* qsort, for what several parts sort. */
#pragma once

#include <stdlib.h>

/* As a comparison function returns it, for the smaller first. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static inline int order_numbers(const void *left, const void *right)
{
    return ORDER(*(const double *)left, *(const double *)right);
}

/* `numbers` may be NULL if there are none. */
static inline void sort_numbers(double *numbers, size_t count)
{
    if (count)
        qsort(numbers, count, sizeof *numbers, order_numbers);
}
