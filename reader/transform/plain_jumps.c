/* Turns `return`, `continue` and the `break` of a `do ... while (0)` into branches.
 *
 *   if (i >= n)                      if (!(i >= n)) {
 *       return;                          int done = 0;
 *   for (...)                            for (...)
 *       if (a[k] < 0)         ─▶             if (a[k] < 0) {
 *           return;                              done = 1;
 *   b[i] = 1;                                    break;
 *                                            }
 *                                        if (!done)
 *                                            b[i] = 1;
 *                                    }
 *
 * A flag is needed only where the jump leaves a loop or a switch, or where both ways through a branch may go
 * on to what follows it. */
#include "reader/transform/plain_passes.h"

bool leaves_by(const struct node *statement, enum node_kind jump)
{
    if (!statement || statement->type || (jump != NODE_RETURN && loop_body(statement)) ||
        (jump == NODE_BREAK && statement->kind == NODE_SWITCH))
        return false;
    bool found = statement->kind == jump;
    for (size_t i = 0; !found && i < statement->count; i++)
        found = leaves_by(statement->kids[i], jump);
    return found;
}

static bool always_leaves(const struct node *block, enum node_kind jump)
{
    for (size_t i = 0; block && i < block->count; i++) {
        const struct node *kid = block->kids[i];
        if (kid->kind == jump ||
            (kid->kind == NODE_IF && always_leaves(kid->kids[1], jump) && always_leaves(kid->kids[2], jump)))
            return true;
    }
    return false;
}

static struct node *raise_flag(struct tree *tree, struct variable *flag)
{
    return make_assignment(tree, node_variable(tree, flag), node_integer(tree, 1));
}

static struct node *make_break(struct tree *tree, const struct node *at)
{
    struct node *jump = node_make(tree, NODE_BREAK, NULL, NULL, 0, NULL);
    jump->place = at->place;
    return jump;
}

/* Within a loop or a switch. `flag` may be NULL if no return lies in a further one. */
static void break_for_returns(struct tree *tree, struct node *node, struct variable *flag)
{
    for (size_t i = 0; i < node->count; i++) {
        struct node *kid = node->kids[i];
        if (!leaves_by(kid, NODE_RETURN))
            continue;
        if (kid->kind == NODE_RETURN) {
            node->kids[i] = make_break(tree, kid);
            if (flag)
                insert_statement(tree, node, i++, raise_flag(tree, flag));
            continue;
        }
        break_for_returns(tree, kid, flag);
        if (loop_body(kid) || kid->kind == NODE_SWITCH)
            insert_statement(tree, node, ++i,
                             make_if(tree, node_variable(tree, flag), make_break(tree, kid)));
    }
}

static bool is_inner_with_return(const struct node *node, const void *outer)
{
    return node != outer && (loop_body(node) || node->kind == NODE_SWITCH) && leaves_by(node, NODE_RETURN);
}

/* `if (a) { if (b) return; }` is `if (a && b) return;`. */
static void join_conditions(struct tree *tree, struct node *branch)
{
    while (!branch->kids[2] && branch->kids[1]->count == 1) {
        const struct node *inner = branch->kids[1]->kids[0];
        if (inner->kind != NODE_IF || inner->kids[2] || has_kind(inner->kids[0], NODE_CALL) ||
            ctype_is_float(inner->kids[0]->type) || ctype_is_float(branch->kids[0]->type))
            return;
        branch->kids[0] =
            NODE(tree, NODE_BINARY, ctype_scalar(tree, SCALAR_INT), "&&", branch->kids[0], inner->kids[0]);
        branch->kids[1] = inner->kids[1];
    }
}

static void drop_empty_side(struct tree *tree, struct node *branch)
{
    if (branch->kids[2] && !branch->kids[2]->count)
        branch->kids[2] = NULL;
    if (branch->kids[2] && !branch->kids[1]->count) {
        branch->kids[0] = make_not(tree, branch->kids[0]);
        branch->kids[1] = TAKE(branch->kids[2]);
    }
}

/* The jump goes to the block's end. Each one raises `flag`, unless that is NULL. */
static void remove_from(struct tree *tree, struct node *block, enum node_kind jump, struct variable *flag)
{
    size_t at = 0;
    while (block && at < block->count && !leaves_by(block->kids[at], jump))
        at++;
    if (!block || at == block->count)
        return;
    struct node *statement = block->kids[at], *rest = cut_statements(tree, block, at + 1, block->count);
    if (statement->kind == jump) {
        block->count--;
        if (flag)
            insert_statement(tree, block, at, raise_flag(tree, flag));
        return;
    }
    bool is_branch = statement->kind == NODE_IF;
    if (is_branch)
        join_conditions(tree, statement);
    for (size_t side = 1; is_branch && rest->count && side <= 2; side++) {
        if (!always_leaves(statement->kids[side], jump))
            continue;
        if (!statement->kids[2])
            statement->kids[2] = empty_block(tree);
        append_statements(tree, statement->kids[3 - side], cut_statements(tree, rest, 0, rest->count));
    }
    struct variable *own = flag;
    if (!own && (rest->count || (!is_branch && node_any(statement, is_inner_with_return, statement)))) {
        own = variable_new(tree, "done", ctype_scalar(tree, SCALAR_INT));
        own->place = statement->place;
        insert_statement(tree, block, at, node_declare(tree, own, node_integer(tree, 0)));
    }
    if (is_branch) {
        remove_from(tree, statement->kids[1], jump, own);
        remove_from(tree, statement->kids[2], jump, own);
        drop_empty_side(tree, statement);
    } else {
        break_for_returns(tree, statement, own);
    }
    remove_from(tree, rest, jump, flag);
    if (rest->count)
        append_statement(tree, block, make_if(tree, make_not(tree, node_variable(tree, own)), rest));
}

static bool continues_from_switch(const struct node *node)
{
    if (!node || node->type || loop_body(node))
        return false;
    bool found = node->kind == NODE_SWITCH && leaves_by(node, NODE_CONTINUE);
    for (size_t i = 0; !found && i < node->count; i++)
        found = continues_from_switch(node->kids[i]);
    return found;
}

static void remove_from_loops(struct tree *tree, struct node *node)
{
    for (size_t i = node->count; i-- > 0;) {
        struct node *kid = node->kids[i];
        if (!kid || kid->type)
            continue;
        remove_from_loops(tree, kid);
        struct node *body = loop_body(kid);
        if (!body || continues_from_switch(body))
            continue;
        remove_from(tree, body, NODE_CONTINUE, NULL);
        const struct node *test = node_bare(loop_test(kid));
        if (kid->kind == NODE_DO && test->is_known && !test->value) {
            remove_from(tree, body, NODE_BREAK, NULL);
            node_splice(tree, node, i, 1, body->count, body->kids);
        }
    }
}

void remove_jumps(struct tree *tree, struct node *body)
{
    remove_from_loops(tree, body);
    remove_from(tree, body, NODE_RETURN, NULL);
}
