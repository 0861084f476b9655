#include "reader/transform/operands.h"

#include "reader/transform/nodes.h"

#include <math.h>

#define FAR 1e6

static double magnitude_of(const struct node *node)
{
    while (node->kind == NODE_CAST || node->kind == NODE_CONVERT)
        node = node->kids[0];
    return node->is_known ? fabs((double)node->value) : FAR;
}

double closed_stride(const struct node *node, const struct variable *variable)
{
    if (node->kind == NODE_VARIABLE)
        return node->variable == variable;
    bool multiplies = (node->kind == NODE_BINARY && str_eq(node->text, "*") && !ctype_is_float(node->type)) ||
                      node_calls(node, "mad24") || node_calls(node, "mul24");
    double stride = 0;
    for (size_t i = 0; i < node->count; i++) {
        double own = node->kids[i] ? closed_stride(node->kids[i], variable) : 0;
        if (multiplies && i < 2)
            own *= magnitude_of(node->kids[!i]);
        /* An image's rows, a shift, and the rows of an array of arrays. */
        if ((node->kind == NODE_VECTOR && i > 0) || str_eq(node->text, "<<") ||
            (node->kind == NODE_INDEX && node->type->kind == CTYPE_ARRAY))
            own *= FAR;
        stride += own;
    }
    return stride;
}

struct finder {
    const struct closing *closing;
    unsigned flat;
    struct operands *operands;
};

static bool is_load(const struct node *node)
{
    return node->type->kind == CTYPE_NUMBER && node->type->scalar != SCALAR_HALF &&
           (pointer_of(node) || (node->kind == NODE_CALL &&
                                 (str_starts(node->text, "vload") || str_starts(node->text, "read_image"))));
}

static bool is_operand(const struct finder *finder, const struct node *node, struct operand *out)
{
    const struct closing *closing = finder->closing;
    struct node *closed = closed_form(closing, node);
    if (!closed || !node_names(closed, closing->loops->counter))
        return false;
    *out = (struct operand){node, closed, NO_DIM, true};
    for (int dim = 0; dim < 3; dim++) {
        if ((finder->flat & 1 << dim) || !node_names(closed, closing->ids->of[dim]))
            continue;
        if (out->dim != NO_DIM)
            return false;
        out->dim = dim;
        out->along_turns =
            closed_stride(closed, closing->loops->counter) < closed_stride(closed, closing->ids->of[dim]);
    }
    return true;
}

static bool add(const struct finder *finder, const struct node *node)
{
    struct operands *operands = finder->operands;
    for (size_t i = 0; i < operands->count; i++)
        if (node_equal(operands->list[i].node, node))
            return true;
    if (operands->count == MOST_OPERANDS || !is_operand(finder, node, &operands->list[operands->count]))
        return false;
    operands->count++;
    return true;
}

static bool is_product(const struct node *node)
{
    return node->kind == NODE_BINARY && str_eq(node->text, "*") && node->type->kind == CTYPE_NUMBER;
}

static bool is_factor(const struct node *node)
{
    node = node_bare(node);
    return node->kind == NODE_LITERAL || (node->kind == NODE_VARIABLE && node->variable->is_parameter);
}

/* In `alpha * a[..] * b[..]` the first product is rounded by itself, so the fetcher may as well make it. */
static bool is_scaled_load(const struct node *node)
{
    if (!is_product(node) || node->kids[0]->type->count != node->kids[1]->type->count)
        return false;
    return ((is_factor(node->kids[0]) && is_load(node->kids[1])) ||
            (is_load(node->kids[0]) && is_factor(node->kids[1])));
}

static void find_in(const struct finder *finder, const struct node *node, bool is_value, bool in_product)
{
    if (!node || node->kind == NODE_SIZEOF ||
        (!node->type && node->kind != NODE_DECLARE && node->kind != NODE_IF && node->kind != NODE_BLOCK))
        return;
    if (node->type && is_value && (is_load(node) || (in_product && is_scaled_load(node))) &&
        add(finder, node))
        return;
    for (size_t i = 0; i < node->count; i++) {
        enum evaluation how = evaluation_of(node, i);
        if (how != EVALUATED_PERHAPS)
            find_in(finder, node->kids[i], how == EVALUATED_AS_VALUE, is_product(node));
    }
}

void operands_find(const struct closing *closing, const struct node *body, unsigned flat,
                   struct operands *out)
{
    out->count = 0;
    find_in(&(struct finder){closing, flat, out}, body, false, false);
}
