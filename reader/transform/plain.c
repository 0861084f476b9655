/* Runs the passes of the plain form, and sees to the declarations that open the kernel.
 *
 *   kernel void k(global float *a) {          kernel void k(global float *a) {
 *       if (...) return;                          local float tile[16];
 *       local float tile[16];           ─▶        if (!(...)) {
 *       a += 4;                                       global float *a_2 = a + 4;
 */
#include "reader/transform/plain.h"

#include "reader/transform/plain_passes.h"

/* Opens the kernel with a copy of each parameter that it changes, and returns those declarations. */
static const struct node *copy_parameters(struct tree *tree)
{
    const struct function *kernel = tree->kernel;
    struct node *copies = empty_block(tree);
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        struct variable *parameter = kernel->parameters[i];
        if (!node_assigns(kernel->body, parameter) && !takes_address(kernel->body, parameter))
            continue;
        struct variable *copy = variable_like(tree, parameter);
        rename_variable(kernel->body, parameter, copy);
        append_statement(tree, copies, node_declare(tree, copy, node_variable(tree, parameter)));
    }
    node_splice(tree, kernel->body, 0, 0, copies->count, copies->kids);
    return copies;
}

static void drop_needless_copies(struct tree *tree, const struct node *copies)
{
    struct node *body = tree->kernel->body;
    for (size_t i = 0; i < copies->count; i++) {
        const struct node *copy = copies->kids[i];
        size_t at = 0;
        while (at < body->count && body->kids[at] != copy)
            at++;
        if (at == body->count || node_assigns(body, copy->variable) || !is_register(tree, copy->variable))
            continue;
        rename_variable(body, copy->variable, copy->kids[0]->variable);
        cut_statements(tree, body, at, at + 1);
    }
}

/* OpenCL C has these only in a kernel's outermost block. */
static bool belongs_outermost(const struct node *node)
{
    const struct ctype *type = node->kind == NODE_DECLARE ? node->variable->type : NULL;
    return type && (type->space == SPACE_LOCAL || type->space == SPACE_CONSTANT ||
                    (type->kind == CTYPE_SAMPLER && !has_kind(node, NODE_VARIABLE)));
}

static void gather_outermost(struct tree *tree, struct node *node, struct node *gathered)
{
    for (size_t i = 0; i < node->count;) {
        struct node *kid = node->kids[i];
        if (kid && node->kind == NODE_BLOCK && belongs_outermost(kid)) {
            append_statements(tree, gathered, cut_statements(tree, node, i, i + 1));
            continue;
        }
        if (kid && !kid->type)
            gather_outermost(tree, kid, gathered);
        i++;
    }
}

static void lift_outermost(struct tree *tree)
{
    struct node *body = tree->kernel->body;
    for (size_t at = 0; at < body->count; at++) {
        struct node *gathered = empty_block(tree);
        gather_outermost(tree, body->kids[at], gathered);
        if (gathered->count)
            node_splice(tree, body, at, 0, gathered->count, gathered->kids);
    }
}

static size_t depth_of(const struct node *node)
{
    size_t deepest = 0;
    for (size_t i = 0; node && i < node->count; i++) {
        size_t depth = depth_of(node->kids[i]);
        deepest = MAX(deepest, depth);
    }
    return deepest + 1;
}

bool plain_form(struct tree *tree, struct error *err)
{
    struct node *body = tree->kernel->body;
    if (!move_kernel_last(tree, err))
        return false;
    struct place place;
    const char *obstacle = find_obstacle(tree->kernel, &place);
    if (obstacle)
        return REFUSE_AT(err, place, "the kernel cannot be rearranged: %s", obstacle);
    /* Finding the uses tells each helper whether it has effects. */
    struct uses uses = uses_find(tree);
    uses_clear(&uses);
    drop_hints_with_variables(body, tree->kernel);
    tidy_block(tree, body);
    if (!lift_types(tree, body, err) || !inline_helpers(tree, err))
        return false;
    if (depth_of(body) > TREE_MAX_DEPTH)
        return REFUSE_AT(err, tree->kernel->place, "the kernel is nested too deeply");
    lift_outermost(tree);
    const struct node *copies = copy_parameters(tree);
    separate_increments(tree, body);
    split_variables(tree);
    shape_loops(tree, body);
    split_variables(tree);
    write_out_short_loops(tree);
    drop_needless_copies(tree, copies);
    name_variables(tree);
    return true;
}
