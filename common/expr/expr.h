/* The expressions of job files: a subset of Python, with Python's arithmetic. Pure; a parsed expression is
 * immutable, so any thread may evaluate it. */
#pragma once

#include "common/expr/value.h"

enum { EXPR_MAX_LENGTH = 16384, EXPR_MAX_DEPTH = 100 };

struct expr;

/* A name stands for the slot with its index in `names`; a NULL entry is a slot that cannot be named here.
 * The arena owns the result. Failures, here and below, are ERR_BAD_JOB. */
const struct expr *expr_parse(struct arena *arena, const char *text, const char *const *names,
                              size_t name_count, struct error *err);
const struct expr *expr_constant(struct arena *arena, struct value value);

/* Fails on division by zero, overflow and arithmetic on text. `err` may be NULL. */
bool expr_eval(const struct expr *expr, const struct value *slots, struct value *out, struct error *err);
bool expr_is_true(struct value value);
/* Whether it reads any of `count` slots from `first`. False for NULL. */
bool expr_uses(const struct expr *expr, size_t first, size_t count);
/* Splits it at each `and`, and a chain of comparisons into its links: it evaluates to true just if they all
 * do. They borrow from `expr`. */
const struct expr *const *expr_conditions(struct arena *arena, const struct expr *expr, size_t *count);
/* As the user wrote it, for messages. */
const char *expr_text(const struct expr *expr);
/* Appends a form that is the same for all spellings, spacings and slot orders of one expression. */
void expr_describe(const struct expr *expr, struct buf *out);

/* The length of the C identifier that `text` starts with, or 0. */
size_t expr_name_length(const char *text);
