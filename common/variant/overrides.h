/* What a variant's launch does differently from the original's. As JSON, {} for most:
 *
 *   "global", "local", "offset"   a size for each dimension; "local" may be null, for the driver's choice
 *   "local_bytes"                 from the name of a __local argument to its size
 *   "args"                        `int` arguments that follow the kernel's own
 *   "options"                     build options, to follow the job's
 *
 * Each number may be an expression of launch_expr.h; in "local_bytes", `bytes` is that argument's. "global"
 * sets the number of dimensions. NULL counts as {}. Any JSON is safe to parse. */
#pragma once

#include "common/variant/launch_expr.h"

enum { OVERRIDES_MAX_ARGS = 16 };

struct override_sizes {
    size_t count; /* 0: the original's */
    const struct expr *at[3];
};

struct overrides {
    struct override_sizes global, local, offset;
    bool driver_chooses_local;
    const struct expr *const *local_bytes; /* by argument, NULL for the original's; may itself be NULL */
    const struct expr *args[OVERRIDES_MAX_ARGS];
    size_t arg_count;
};

/* Fails on a key that it does not know, since to ignore one would be to launch the variant wrongly. */
bool overrides_parse(struct arena *arena, const json_t *json, struct launch_args args, struct overrides *out,
                     struct error *err);

/* These allocate nothing, and `err` may be NULL. After a failure the variant must not be launched. */

/* Turns the original `range`, which is that of `values`, into the variant's. Fails too where the variant's
 * own local size does not divide the global one. */
bool overrides_range(const struct overrides *overrides, const struct launch_values *values,
                     struct range *range, struct error *err);
/* Writes `overrides->arg_count` values. Fails if one does not fit an `int`. */
bool overrides_args(const struct overrides *overrides, const struct launch_values *values,
                    int32_t out[OVERRIDES_MAX_ARGS], struct error *err);
/* The size of a __local argument, whether overridden or not. */
bool overrides_local_bytes(const struct overrides *overrides, struct launch_values *values, size_t arg,
                           size_t *out, struct error *err);
