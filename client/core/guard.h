/* Decides at a launch whether a variant is right for it, and how it is then launched. It needs no job, and
 * once made it allocates nothing.
 *
 * `range` and `given` are the original launch, as the application asked for it. Every argument must be set,
 * and its buffers and images located. A sentence that is returned is static. */
#pragma once

#include "client/core/given.h"
#include "common/variant/fixed.h"
#include "common/variant/launch.h"

/* NULL if the launch is the problem's, but for scalars that the problem does not decide; or else what
 * differs. */
const char *guard_other_problem(struct kernel_args args, const struct fixed_launch *problem,
                                const struct range *range, const struct given *given);

struct guard_terms {
    struct kernel_args args;
    const json_t *assumptions, *overrides;
    /* Both are NULL for an any-size variant. Any other runs only for `problem`, and its overrides and
     * assumptions speak of `original`, the launch that its own parameters give for that. */
    const struct fixed_launch *problem, *original;
};

struct guard;

/* The arena owns it. It keeps the terms' arguments and launches, but not their JSON. Fails on an assumption
 * or an override that it does not know. */
const struct guard *guard_new(struct arena *arena, const struct guard_terms *terms, struct error *err);

/* NULL if the variant is right for the launch; or else why not. */
const char *guard_broken(const struct guard *guard, const struct range *range, const struct given *given);

/* What to pass a variant's cl_kernel beside the application's own arguments. */
struct guarded_launch {
    struct range range;
    struct extra_args extra;          /* they follow the kernel's own */
    size_t local_bytes[JOB_MAX_ARGS]; /* written only for the __local arguments */
};

/* For a launch that breaks nothing. False if the overrides give no sound launch for it. */
bool guard_launch(const struct guard *guard, const struct range *range, const struct given *given,
                  struct guarded_launch *out);
