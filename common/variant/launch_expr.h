/* Expressions in a kernel's *original* launch, the one that the application asked for. They need no job.
 *
 *   dims                    1 to 3
 *   global_x to global_z    1 beyond `dims`
 *   local_x to local_z      all 0 where the driver chooses
 *   offset_x to offset_z
 *   arg0, arg1...           by position: an integer scalar's value, or a __local argument's bytes
 *
 * Only parsing allocates. */
#pragma once

#include "common/job/launch.h"

/* What expressions need to know of one of a kernel's arguments. */
struct launch_arg {
    enum { LAUNCH_ARG_OTHER, LAUNCH_ARG_INTEGER, LAUNCH_ARG_LOCAL } kind;
    enum scalar scalar; /* of an INTEGER */
    const char *name;   /* by which "local_bytes" knows it; NULL for "arg0" and so on */
};

struct launch_args {
    const struct launch_arg *at;
    size_t count;
};

/* Borrows the job's names. */
struct launch_args launch_args_of_job(struct arena *arena, const struct job *job);

enum {
    LAUNCH_SLOT_DIMS,
    LAUNCH_SLOT_GLOBAL,
    LAUNCH_SLOT_LOCAL = LAUNCH_SLOT_GLOBAL + 3,
    LAUNCH_SLOT_OFFSET = LAUNCH_SLOT_LOCAL + 3,
    LAUNCH_SLOT_BYTES = LAUNCH_SLOT_OFFSET + 3, /* `bytes`, which only "local_bytes" may name */
    LAUNCH_SLOT_ARGS,
    LAUNCH_SLOT_COUNT = LAUNCH_SLOT_ARGS + JOB_MAX_ARGS
};

/* One launch. Large, and not to be zeroed: set the range, and the arguments that the expressions read. */
struct launch_values {
    struct value slots[LAUNCH_SLOT_COUNT];
};

void launch_values_set_range(struct launch_values *values, const struct range *range);
/* From the last two arguments of clSetKernelArg. Does nothing for an OTHER. False if an integer has another
 * size than its type. */
bool launch_values_set_arg(struct launch_values *values, struct launch_args args, size_t arg, size_t size,
                           const void *bytes);
/* The range and every argument, from a job. */
bool launch_values_of_job(struct launch_values *values, const struct job *job, const struct scope *scope,
                          struct error *err);

/* `json` is a whole number or an expression's text. The arena owns the result. */
const struct expr *launch_expr_parse(struct arena *arena, const json_t *json, struct launch_args args,
                                     bool with_bytes, struct error *err);
bool launch_expr_reads_arg(const struct expr *expr, size_t arg);
/* For the test of a "holds" assumption. One that cannot be evaluated does not hold. */
bool launch_expr_holds(const struct expr *test, const struct launch_values *values);
