/* How a job's variant is launched. Its config sets the job's parameters, which give the *original* launch,
 * and its overrides say what it does differently. These functions parse at each call: who launches often uses
 * overrides.h itself.
 *
 * What a variant needs of a launch is a list of *assumptions*:
 *
 *   {"kind": "constant", "arg": NAME, "bytes": HEX}       the scalar has these bytes
 *   {"kind": "no_overlap", "args": [NAME...]}             none of these buffers overlaps any other
 *   {"kind": "aligned", "args": [NAME...], "bytes": 16}   each starts at a multiple of that address
 *   {"kind": "holds", "test": EXPRESSION}                 of launch_expr.h
 *   {"kind": "launch"...}                                 see launch_assumption */
#pragma once

#include "common/variant/overrides.h"

/* Sets the config's parameters in `scope` and works out the launch sizes. Fails on an override that it does
 * not know. Constraints are not checked. */
bool variant_launch(const struct job *job, const json_t *config, const json_t *overrides, struct scope *scope,
                    struct range *out, struct error *err);
/* The size of a __local argument, in the scope that variant_launch set. */
bool variant_local_bytes(const struct job *job, const json_t *overrides, size_t arg,
                         const struct scope *scope, size_t *out, struct error *err);
/* The `int` arguments that follow the kernel's own, likewise. */
struct extra_args {
    int32_t at[OVERRIDES_MAX_ARGS];
    size_t count;
};
bool variant_args(const struct job *job, const json_t *overrides, const struct scope *scope,
                  struct extra_args *out, struct error *err);
/* Whether the test of a "holds" assumption is true of the original launch in `scope`. */
bool variant_holds(const struct job *job, const json_t *test, const struct scope *scope);
/* `options`, and then the overrides' own. The caller frees. */
char *variant_options(const char *options, const json_t *overrides);

/* The assumption that the original launch is the one of `scope`:
 *
 *   {"kind": "launch", "global", "offset"} and, `with_groups`, {"local", "local_bytes"}
 *
 * "offset" and "local" are as sizes_to_json gives them. */
json_t *launch_assumption(const struct job *job, const struct scope *scope, bool with_groups,
                          struct error *err);
