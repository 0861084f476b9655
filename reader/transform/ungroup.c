#include "reader/transform/ungroup.h"

#include "reader/facts/builtins.h"
#include "reader/transform/nodes.h"
#include "reader/transform/tiling.h"

#include <ctype.h>

#define REQUIRED "reqd_work_group_size"

enum { MOST_FACTOR = 1 << 20, MOST_STEPS = 64 };

struct folder {
    struct tree *tree;
    const struct range *range;
    const struct uses *uses;
    int64_t most_factor[3]; /* by which a global id has been multiplied */
};

/* `factor` times 1, a group's id or a local id. Each type on the way to it holds its value, as long as the
 * global size times the factor fits in an int. */
struct term {
    enum { OF_ONE, OF_GROUP, OF_ITEM } kind;
    size_t dim;
    int64_t factor;
};

static bool is_wide(const struct ctype *type)
{
    return ctype_is_integer(type) && type->size >= sizeof(int32_t);
}

static bool read_term(const struct folder *folder, const struct node *node, size_t *steps, struct term *out);

static bool read_dimension(const struct folder *folder, const struct node *call, size_t *steps, size_t *out)
{
    struct term dim;
    if (call->kind != NODE_CALL || call->function || call->count != 1 ||
        !read_term(folder, call->kids[0], steps, &dim))
        return false;
    *out = (size_t)dim.factor;
    return dim.kind == OF_ONE && *out < 3;
}

static bool read_question(const struct folder *folder, const struct node *call, size_t *steps,
                          struct term *out)
{
    size_t dim;
    if (!read_dimension(folder, call, steps, &dim))
        return false;
    if (node_calls(call, "get_local_size"))
        *out = (struct term){OF_ONE, 0, (int64_t)folder->range->local[dim]};
    else if (node_calls(call, "get_local_id"))
        *out = (struct term){OF_ITEM, dim, 1};
    else if (node_calls(call, "get_group_id") && !folder->range->offset[dim])
        *out = (struct term){OF_GROUP, dim, 1};
    else
        return false;
    return true;
}

static bool read_product(const struct folder *folder, const struct node *node, size_t *steps,
                         struct term *out)
{
    struct term left, right;
    if (!read_term(folder, node->kids[0], steps, &left) || !read_term(folder, node->kids[1], steps, &right))
        return false;
    if (str_eq(node->text, "<<")) {
        if (right.kind != OF_ONE || right.factor < 0 || right.factor > 20 || left.factor < 0)
            return false;
        right.factor = (int64_t)1 << right.factor;
    }
    *out = left.kind == OF_ONE ? right : left;
    out->factor = left.factor * right.factor;
    return out->factor && (left.kind == OF_ONE || right.kind == OF_ONE);
}

static bool read_term(const struct folder *folder, const struct node *node, size_t *steps, struct term *out)
{
    if (!node || !is_wide(node->type) || ++*steps > MOST_STEPS)
        return false;
    bool is_read = true;
    if (node->is_known)
        *out = (struct term){OF_ONE, 0, node->value};
    else if (node->kind == NODE_VARIABLE)
        is_read = read_term(folder, value_of(folder->uses, node->variable), steps, out);
    else if (node->kind == NODE_CAST || node->kind == NODE_CONVERT || is_operator(node, NODE_UNARY, "-"))
        is_read = read_term(folder, node->kids[0], steps, out);
    else if (is_operator(node, NODE_BINARY, "*") || is_operator(node, NODE_BINARY, "<<"))
        is_read = read_product(folder, node, steps, out);
    else
        is_read = read_question(folder, node, steps, out);
    if (!is_read || out->factor < -MOST_FACTOR || out->factor > MOST_FACTOR)
        return false;
    if (!node->is_known && node->kind == NODE_UNARY)
        out->factor = -out->factor;
    return out->factor >= 0 || scalar_is_signed(node->type->scalar);
}

static bool is_id(const struct folder *folder, const struct node *node, struct term *out)
{
    return read_term(folder, node, &(size_t){0}, out) && out->kind != OF_ONE;
}

static bool is_sum(const struct node *node)
{
    return (is_operator(node, NODE_BINARY, "+") || is_operator(node, NODE_BINARY, "-")) &&
           is_wide(node->type);
}

/* What a sum adds last. The conversion to its own type changes nothing that the sum would not. */
static bool adds_id(const struct folder *folder, const struct node *sum, struct term *out)
{
    if (!is_sum(sum) || !is_id(folder, node_bare(sum->kids[1]), out))
        return false;
    out->factor *= str_eq(sum->text, "-") ? -1 : 1;
    return true;
}

static struct node *ask(const struct folder *folder, const char *question, size_t dim, struct place place)
{
    struct tree *tree = folder->tree;
    struct node *number = node_integer(tree, (int64_t)dim);
    struct node *call = NODE(tree, NODE_CALL, ctype_scalar(tree, SCALAR_ULONG), question,
                             NODE(tree, NODE_CONVERT, ctype_scalar(tree, SCALAR_UINT), NULL, number));
    call->place = place;
    return call;
}

/* Joins the two ids with which a sum ends; NULL if it has no such pair. Terms that stand apart are not
 * joined, since that would change the sums on the way, and one of those might overflow. */
static struct node *join_ids(struct folder *folder, const struct node *sum)
{
    struct term first, second;
    if (!adds_id(folder, sum, &second))
        return NULL;
    const struct node *left = node_bare(sum->kids[0]);
    struct node *rest = NULL;
    if (adds_id(folder, left, &first) &&
        (scalar_is_signed(left->type->scalar) || left->type->scalar == sum->type->scalar))
        rest = left->kids[0];
    else if (!is_id(folder, left, &first))
        return NULL;
    struct term group = first.kind == OF_GROUP ? first : second,
                item = first.kind == OF_GROUP ? second : first;
    size_t dim = item.dim;
    int64_t factor = llabs(item.factor);
    if (group.kind == item.kind || group.dim != dim ||
        group.factor != item.factor * (int64_t)folder->range->local[dim] ||
        folder->range->global[dim] > (size_t)(INT32_MAX / factor))
        return NULL;
    folder->most_factor[dim] = MAX(folder->most_factor[dim], factor);

    struct tree *tree = folder->tree;
    struct node *joined = make_cast(tree, sum->type, ask(folder, "get_global_id", dim, sum->place));
    if (factor > 1)
        joined = make_arithmetic(tree, joined, "*", node_integer(tree, factor));
    if (!rest && item.factor > 0)
        return joined;
    return make_arithmetic(tree, rest ? rest : node_integer(tree, 0), item.factor > 0 ? "+" : "-", joined);
}

/* Sizes, and ids along a dimension in which a group is one work-item. NULL for any other node. */
static struct node *answer(const struct folder *folder, const struct node *call)
{
    struct tree *tree = folder->tree;
    size_t dim;
    if (!read_dimension(folder, call, &(size_t){0}, &dim))
        return NULL;
    int64_t width = (int64_t)folder->range->local[dim];
    if (node_calls(call, "get_local_size") || (node_calls(call, "get_local_id") && width == 1))
        return make_cast(tree, call->type,
                         node_integer(tree, node_calls(call, "get_local_size") ? width : 0));
    if (node_calls(call, "get_num_groups"))
        return make_arithmetic(tree, ask(folder, "get_global_size", dim, call->place), "/",
                               node_integer(tree, width));
    bool is_global = node_calls(call, "get_group_id") && width == 1 && !folder->range->offset[dim];
    return is_global ? ask(folder, "get_global_id", dim, call->place) : NULL;
}

static void fold_below(struct folder *folder, struct node *node)
{
    for (size_t i = 0; i < node->count; i++) {
        if (!node->kids[i])
            continue;
        struct node *folded = join_ids(folder, node->kids[i]);
        if (!folded)
            folded = answer(folder, node->kids[i]);
        if (folded)
            node->kids[i] = folded;
        fold_below(folder, node->kids[i]);
    }
}

/* From the last to the first, since one may be made from another. */
static void drop_unused_ids(const struct folder *folder, const struct node *body, struct node *node)
{
    for (size_t i = node && !node->type ? node->count : 0; i--;) {
        struct node *kid = node->kids[i];
        if (node->kind == NODE_BLOCK && kid->kind == NODE_DECLARE &&
            is_id(folder, kid->kids[0], &(struct term){0}) && count_mentions(body, kid->variable) == 1)
            cut_statements(folder->tree, node, i, i + 1);
        else
            drop_unused_ids(folder, body, kid);
    }
}

/* flow_follow cannot tell this, since it also follows the helpers that have been written in. */
static bool sees_group(const struct node *node, const void *unused)
{
    (void)unused;
    return (node->variable && node->variable->type->space == SPACE_LOCAL) ||
           (node->kind == NODE_CALL && !node->function && (builtin_traits(node->text) & BUILTIN_SEES_GROUP));
}

static bool takes_local_memory(const struct function *function)
{
    for (size_t i = 0; i < function->parameter_count; i++)
        if (ctype_points_to_local(function->parameters[i]->type))
            return true;
    return false;
}

/* A list of attributes may have empty places. The name may stand between pairs of underscores. */
static const char *without_required_size(struct tree *tree, const char *text)
{
    for (const char *start, *from = text; (start = strstr(from, REQUIRED));) {
        const char *end = start + strlen(REQUIRED);
        end += strspn(end, "_ \t\n");
        while (start > text && start[-1] == '_')
            start--;
        from = end;
        if (*end != '(' || (start > text && isalnum((unsigned char)start[-1])))
            continue;
        for (int depth = 0; *end && (depth += (*end == '(') - (*end == ')'));)
            end++;
        from = text = TEXT(tree, "%.*s%s", (int)(start - text), text, end + (*end != '\0'));
    }
    return text;
}

bool ungroup(struct kernel *kernel)
{
    struct tree *tree = kernel->tree;
    struct function *function = tree->kernel;
    if (takes_local_memory(function))
        return false;
    AUTO_USES uses = uses_find(tree);
    struct folder folder = {tree, &kernel->range, &uses};
    struct node *body = node_copy(tree, function->body, NULL);
    fold_below(&folder, body);
    drop_unused_ids(&folder, body, body);
    if (node_any(body, sees_group, NULL))
        return false;

    for (size_t dim = 0; dim < kernel->range.dims; dim++) {
        tiling_require_group(kernel, dim);
        if (folder.most_factor[dim] > 1)
            kernel_require(kernel, "%s <= %d", kernel->sizes[dim], INT32_MAX / (int)folder.most_factor[dim]);
    }
    function->body = body;
    function->head = without_required_size(tree, function->head);
    function->tail = without_required_size(tree, function->tail);
    memset(tree->required_local, 0, sizeof tree->required_local);
    return true;
}
