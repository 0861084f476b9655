#include "reader/tree/tree.h"

#include <stdio.h>

void tree_free(struct tree *tree)
{
    if (!tree)
        return;
    free(tree->functions);
    free(tree->items);
    free(tree->fresh);
    arena_clear(&tree->arena);
    free(tree);
}

struct node *node_new(struct tree *tree, enum node_kind kind, const struct ctype *type, size_t count)
{
    struct node *node = arena_own(&tree->arena, mem_array(1, sizeof *node + count * sizeof *node->kids));
    *node = (struct node){kind, type, .kids = (struct node **)(node + 1), .count = count};
    return node;
}

const struct node *node_bare(const struct node *node)
{
    while (node && node->kind == NODE_CONVERT)
        node = node->kids[0];
    return node;
}

bool node_calls(const struct node *node, const char *name)
{
    return node && node->kind == NODE_CALL && !node->function && str_eq(node->text, name);
}

struct number_name ctype_number_name(const struct ctype *type)
{
    struct number_name name;
    snprintf(name.text, sizeof name.text, type->count > 1 ? "%s%zu" : "%s", scalar_name(type->scalar),
             type->count);
    return name;
}
