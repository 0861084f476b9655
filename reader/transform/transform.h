/* Restructures a kernel for one launch, or for any. Pure.
 *
 *   plain form ─▶ ungroup ─▶ spread ─▶ cells into registers ─▶ multiply ─▶ jam, swap, stage, split ─▶ text
 *
 * Both functions take the launch as JSON:
 *
 *   global, local, offset   the original sizes; `local` is null where the driver chooses
 *   scalars                 for each argument, the value of an integer that a variant may assume, or null
 *   any_size                if true, those sizes are only typical
 *   typical                 for each argument, an integer's value in this launch, or null; may be left out
 *   local_bytes             for each argument, the size of a __local block, or null
 *   apart                   whether a variant may assume that no buffer overlaps another argument
 *   reorder                 whether floating sums may change their order
 *   most_items, most_local_bytes, compute_units, is_cpu    of the device */
#pragma once

#include "common/base/json.h"
#include "reader/tree/tree.h"

/* What can be done, and why the rest cannot:
 *
 *   refused    {"jam", "swap", "spread", "stage", "split", "multiply"}: why not, for each that is not offered
 *   multiplies  "multiply" is offered. A kernel with no call to rewrite gets no reason for that.
 *   by_groups  the kernel sees its group, so only whole groups are jammed
 *   levels     for each value of `spread` from 0: the "sizes" of its dimensions, whether it can be "split",
 *              and "stage": null, or the bytes that one turn takes in __local memory: [for the whole group,
 *              for each work-item along dimension 0, along 1, along 2]
 *   first      plans that are likely to be fast, the likeliest first, as restructuring_to_json gives them
 *   tolerance_opens_split   true where `reorder` alone is missing */
json_t *transform_offers(const struct tree *tree, const json_t *launch);

/* The kernel under a plan. `unroll` maps a loop's "FILE:LINE" to its hint as text, "" for none, and may be
 * NULL. A plan that cannot be carried out is ERR_BUILD.
 *
 *   source         a whole program
 *   global, local  its launch, with no offset
 *   local_bytes    for each argument, a __local block's new size, or null
 *   fixed          the indexes of the scalars whose values it assumes
 *   aligned        the indexes of the buffers that it assumes to start at a multiple of 16 bytes
 *   apart          whether it assumes that no buffer overlaps another argument
 *   holds          expressions in the original launch (common/variant/launch.h) that must be true
 *   args           with `any_size`, such expressions for the `int` arguments that follow the kernel's own
 *
 * With `any_size`, `global` has such expressions too. Without it, the source is right only for the launch's
 * global size and offset, under `holds` and, if `by_groups`, for its local size and __local blocks. */
json_t *transform_apply(const struct tree *tree, const json_t *launch, const json_t *plan,
                        const json_t *unroll, struct error *err);
