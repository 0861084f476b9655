/* The passes of plain_form, in their order. All but the first take tidy blocks. */
#pragma once

#include "common/base/json.h"
#include "reader/transform/kernel.h"
#include "reader/transform/nodes.h"

/* plain_text.c */

/* Puts the kernel last in the program, under the FP_CONTRACT pragma that holds for its body. */
bool move_kernel_last(struct tree *tree, struct error *err);
/* Whether the same FP_CONTRACT pragma holds for the helper's definition as for the kernel's. */
bool contracts_like_kernel(const struct tree *tree, const struct function *helper);
/* Whether a pragma in the node's own hints or text bears on floating arithmetic. */
bool node_sets_rounding(const struct node *node);
/* Whether what the node keeps as text may name a variable of the function. */
bool text_names_variable(const struct node *node, const struct function *function);
/* Takes off each loop's hint that does, such as `#pragma unroll width`. */
void drop_hints_with_variables(struct node *node, const struct function *function);
/* Moves the definitions of types out of a tidy block, to program scope. */
bool lift_types(struct tree *tree, struct node *block, struct error *err);
/* Enters what a text at program scope declares, as keys. */
void add_declared_names(const char *text, json_t *names);

/* plain_blocks.c */

/* What keeps a function's body from being made plain, as "it has ...", or NULL. */
const char *find_obstacle(const struct function *function, struct place *place);
void tidy_block(struct tree *tree, struct node *block);
void separate_increments(struct tree *tree, struct node *block);

/* plain_jumps.c */

/* Takes a function's body whose returns have no values. */
void remove_jumps(struct tree *tree, struct node *body);
/* Whether the statement holds a `return`, or a `break` or `continue` that leaves it. */
bool leaves_by(const struct node *statement, enum node_kind jump);

/* inline.c */

bool inline_helpers(struct tree *tree, struct error *err);

/* plain_variables.c */

void split_variables(struct tree *tree);
/* Whether the value that a variable has after a statement of the kernel may be read. */
bool is_live_after(const struct tree *tree, const struct node *statement, const struct variable *variable);

/* plain_loops.c */

void shape_loops(struct tree *tree, struct node *block);

/* plain_turns.c */

void write_out_short_loops(struct tree *tree);

/* plain_names.c */

void name_variables(struct tree *tree);
