#include "reader/transform/ids.h"

#include "reader/transform/tiling.h"
#include "reader/transform/uses.h"

struct replacer {
    struct tree *tree;
    const struct range *range;
    const struct uses *uses;
    bool by_groups, any_size;
    struct ids ids;
};

static bool find_dimension(const struct replacer *replacer, const struct node *call, size_t *out)
{
    const struct node *node = node_bare(call->kids[0]);
    while (node && !node->is_known && (node->kind == NODE_VARIABLE || node->kind == NODE_CAST))
        node = node_bare(node->kind == NODE_CAST ? node->kids[0] : value_of(replacer->uses, node->variable));
    /* No cast changes so small a number. */
    if (!node || !node->is_known || node->value < 0 || node->value > INT8_MAX)
        return false;
    *out = (size_t)node->value;
    return true;
}

static struct node *number(const struct replacer *replacer, const struct node *call, size_t value)
{
    struct node *cast =
        NODE(replacer->tree, NODE_CAST, call->type, NULL, node_integer(replacer->tree, (int64_t)value));
    cast->place = call->place;
    return cast;
}

static struct node *size_from(const struct replacer *replacer, const struct node *call, const char *text,
                              size_t factor)
{
    struct tree *tree = replacer->tree;
    return node_verbatim(tree, call->type,
                         TEXT(tree, factor > 1 ? "((size_t)%s * %zu)" : "((size_t)%s)", text, factor));
}

static struct node *global_id(const struct replacer *replacer, const struct node *call, size_t dim)
{
    struct tree *tree = replacer->tree;
    const struct range *range = replacer->range;
    struct node *id = node_variable(tree, replacer->ids.of[dim]);
    if (!replacer->by_groups)
        return id;
    const char *within = TEXT(tree, range->offset[dim] ? "(get_local_id(%zu) + %s)" : "get_local_id(%zu)",
                              dim, offset_text(tree, replacer->any_size, dim, range->offset[dim]));
    return NODE(tree, NODE_BINARY, call->type, "+",
                NODE(tree, NODE_BINARY, call->type, "*", id, node_integer(tree, (int64_t)range->local[dim])),
                node_verbatim(tree, call->type, within));
}

static struct node *answer(const struct replacer *replacer, const struct node *call, size_t dim)
{
    const struct range *range = replacer->range;
    bool is_size = str_eq(call->text, "get_global_size") || str_eq(call->text, "get_num_groups");
    if (dim >= range->dims)
        return number(replacer, call, is_size);
    if (str_eq(call->text, "get_global_id"))
        return global_id(replacer, call, dim);
    if (str_eq(call->text, "get_group_id"))
        return node_variable(replacer->tree, replacer->ids.of[dim]);
    bool counts_groups = str_eq(call->text, "get_num_groups");
    if (replacer->any_size && is_size)
        return size_from(replacer, call, size_text(replacer->tree, true, dim, 0),
                         replacer->by_groups && !counts_groups ? range->local[dim] : 1);
    if (replacer->any_size && range->offset[dim])
        return size_from(replacer, call, offset_text(replacer->tree, true, dim, range->offset[dim]), 1);
    if (counts_groups)
        return number(replacer, call, range->global[dim] / range->local[dim]);
    return number(replacer, call, is_size ? range->global[dim] : range->offset[dim]);
}

static bool replace_below(const struct replacer *replacer, struct node *node, struct error *err)
{
    for (size_t i = 0; i < node->count; i++) {
        struct node *kid = node->kids[i];
        if (!kid)
            continue;
        bool asks = kid->kind == NODE_CALL && !kid->function &&
                    (str_starts(kid->text, "get_global_") || str_eq(kid->text, "get_group_id") ||
                     str_eq(kid->text, "get_num_groups"));
        size_t dim;
        if (asks && (!kid->count || !find_dimension(replacer, kid, &dim)))
            return REFUSE_AT(err, kid->place, "the dimension that %s asks for is not a constant", kid->text);
        if (asks)
            node->kids[i] = answer(replacer, kid, dim);
        else if (node_calls(kid, "get_work_dim"))
            node->kids[i] = number(replacer, kid, replacer->range->dims);
        else if (!replace_below(replacer, kid, err))
            return false;
    }
    return true;
}

bool ids_replace(struct kernel *kernel, bool by_groups, struct ids *out, struct error *err)
{
    struct tree *tree = kernel->tree;
    struct ctype *type = (struct ctype *)ctype_scalar(tree, SCALAR_ULONG);
    type->name = "size_t";
    for (size_t dim = 0; dim < 3; dim++)
        out->of[dim] = variable_new(tree, "hone_id", type);
    AUTO_USES uses = uses_find(tree);
    return replace_below(&(struct replacer){tree, &kernel->range, &uses, by_groups, kernel->any_size, *out},
                         tree->kernel->body, err);
}
