/* The author's unroll hints: how to know one, and the list of those that the next statement would receive. */
#pragma once

#include "daemon/rewrite/survey.h"

/* A list is an index into a pool, and is never changed, so that an #if can keep one for its #else. */
enum {
    HINTS_NONE,
    HINTS_HIDDEN, /* there may be a hint that cannot be removed */
};

struct hints {
    struct hint {
        struct span span;
        uint32_t rest, length;
    } * pool;
    size_t count;
};

uint32_t hints_add(struct hints *hints, uint32_t list, struct span span);
uint32_t hints_merge(struct hints *hints, uint32_t list, uint32_t other);
/* Gives the loop these hints, or an obstacle. */
void hints_give(const struct hints *hints, uint32_t list, struct site *site);

/* The list after a #pragma, or after a `_Pragma("...")` that spans `span`. */
uint32_t hints_after_directive(struct hints *hints, uint32_t list, const struct program *program,
                               const struct directive *pragma);
uint32_t hints_after_operator(struct hints *hints, uint32_t list, const struct program *program,
                              struct span span);
