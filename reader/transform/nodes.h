/* Small questions and edits that the transforms share. */
#pragma once

#include "reader/transform/uses.h"
#include "reader/tree/edit.h"

static inline bool is_operator(const struct node *node, enum node_kind kind, const char *symbol)
{
    return node && node->kind == kind && str_eq(node->text, symbol);
}

/* NULL if it is no loop. */
struct node *loop_body(const struct node *node);
/* NULL for a loop that has none. */
struct node *loop_test(const struct node *loop);
bool has_kind(const struct node *node, enum node_kind kind);
bool has_floats(const struct node *node);
bool has_volatile(const struct node *node);
size_t count_nodes(const struct node *node);
size_t count_mentions(const struct node *node, const struct variable *variable);
/* Whether the kid is evaluated whenever the expression or the `if` is. */
bool is_always_evaluated(const struct node *node, size_t kid);
/* Only what is evaluated as a value may be loaded ahead of its statement. */
enum evaluation { EVALUATED_PERHAPS, EVALUATED_AS_PLACE, EVALUATED_AS_VALUE };
enum evaluation evaluation_of(const struct node *node, size_t kid);
/* Whether it takes the address of the variable, or of a part of it. */
bool takes_address(const struct node *node, const struct variable *variable);
/* Whether only an assignment that names it can change it: it is private, not volatile, and has no address. */
bool is_register(const struct tree *tree, const struct variable *variable);
/* Whether a value of type `from` can stand for one of type `to` with no cast. */
bool can_stand_for(const struct ctype *from, const struct ctype *to);

struct node *empty_block(struct tree *tree);
void insert_statement(struct tree *tree, struct node *block, size_t at, struct node *statement);
void append_statement(struct tree *tree, struct node *block, struct node *statement);
void append_statements(struct tree *tree, struct node *block, const struct node *more);
/* Takes statements out, and returns them as a block. */
struct node *cut_statements(struct tree *tree, struct node *block, size_t from, size_t to);
/* `then` is a block, or a statement to put in one. */
struct node *make_if(struct tree *tree, struct node *condition, struct node *then);
struct node *make_not(struct tree *tree, struct node *condition);
struct node *make_assignment(struct tree *tree, struct node *target, struct node *value);
/* The value as that type, with a cast where the conversion was implicit or is missing. */
struct node *make_cast(struct tree *tree, const struct ctype *type, struct node *value);
/* Of integers, or of a pointer and an integer, with the conversions that C makes. */
struct node *make_arithmetic(struct tree *tree, struct node *left, const char *symbol, struct node *right);
/* What an assignment, ++ or -- stores, as an expression that shares its nodes; NULL if that cannot be had. */
struct node *stored_value(struct tree *tree, const struct node *assignment);
/* With the name and place of another, and no qualifiers. */
struct variable *variable_like(struct tree *tree, const struct variable *variable);

void rename_variable(struct node *node, const struct variable *from, struct variable *to);
/* Puts a copy of the value wherever the variable is named. */
void replace_variable(struct tree *tree, struct node **slot, const struct variable *variable,
                      const struct node *value);
