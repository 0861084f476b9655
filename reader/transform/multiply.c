#include "reader/transform/multiply.h"

#include "reader/transform/nodes.h"
#include "reader/transform/route.h"

enum { MAX_WORK = 20000000 }; /* of the solver, for all calls together */

/* What the proofs rest on. */
struct premises {
    struct symbols *symbols;
    bool is_used[JOB_MAX_ARGS];
};

struct multiplier {
    struct kernel *kernel;
    const struct uses *uses;
    const bool *is_inner;
    struct premises premises;
    size_t work, count;
    const struct node *unproved;
};

/* The call wraps around where signed arithmetic may not, so no step may overflow either. */
static bool prove(struct multiplier *multiplier, struct premises *premises, const struct route *route,
                  const struct node *product, const struct node *whole)
{
    AUTO_AFFINE affine = {multiplier->kernel, multiplier->uses,  multiplier->is_inner,
                          premises->is_used,  premises->symbols, {.work = &multiplier->work}};
    follow_route(&affine, route, 0);
    struct interval narrow = affine_24_bits(product->type), wide = {INT32_MIN, INT32_MAX};
    return affine_is_within(&affine, product->kids[0], narrow) &&
           affine_is_within(&affine, product->kids[1], narrow) &&
           (!scalar_is_signed(product->type->scalar) ||
            (affine_is_within(&affine, product, wide) && affine_is_within(&affine, whole, wide)));
}

static struct node *rewritten(struct multiplier *multiplier, struct node *call, const struct route *route)
{
    struct tree *tree = multiplier->kernel->tree;
    struct node *product = make_arithmetic(tree, make_cast(tree, call->type, call->kids[0]), "*",
                                           make_cast(tree, call->type, call->kids[1]));
    struct node *whole = call->count > 2
                             ? make_arithmetic(tree, product, "+", make_cast(tree, call->type, call->kids[2]))
                             : product;
    /* A proof that fails is to leave no condition behind. */
    AUTO(symbols_free) struct symbols *scratch = symbols_new();
    if (!prove(multiplier, &(struct premises){scratch}, route, product, whole) ||
        !prove(multiplier, &multiplier->premises, route, product, whole)) {
        multiplier->unproved = call;
        return call;
    }
    multiplier->count++;
    return whole;
}

static void rewrite_below(struct multiplier *multiplier, struct node *node, const struct route *route,
                          bool is_in_switch)
{
    is_in_switch |= node->kind == NODE_SWITCH;
    for (size_t i = 0; i < node->count; i++) {
        struct node *kid = node->kids[i];
        if (!kid)
            continue;
        struct route step = route_step(multiplier->uses, route, node, i);
        const struct route *further = step.node && !is_in_switch ? &step : route;
        rewrite_below(multiplier, kid, further, is_in_switch);
        if ((node_calls(kid, "mul24") || node_calls(kid, "mad24")) && ctype_is_integer(kid->type))
            node->kids[i] = rewritten(multiplier, kid, further);
    }
}

bool multiply_plainly(struct kernel *kernel, size_t *count, struct error *err)
{
    /* A node that two places share could be proved at one alone. */
    struct node *body = kernel->tree->kernel->body =
        node_copy(kernel->tree, kernel->tree->kernel->body, NULL);
    AUTO_USES uses = uses_find(kernel->tree);
    AUTO(free) bool *is_inner = NEW_ARRAY(bool, uses.count);
    AUTO(symbols_free) struct symbols *symbols = symbols_new();
    struct multiplier multiplier = {kernel, &uses, is_inner, {symbols}, MAX_WORK};
    rewrite_below(&multiplier, body, NULL, false);
    *count = multiplier.count;
    if (!*count && multiplier.unproved)
        return REFUSE_AT(
            err, multiplier.unproved->place,
            "an operand of %s may pass 24 bits: it depends on data, or on an argument that is not "
            "fixed",
            multiplier.unproved->text);
    symbols_publish(symbols, kernel);
    for (size_t i = 0; i < JOB_MAX_ARGS; i++)
        kernel->scalars[i].is_assumed |= multiplier.premises.is_used[i] && kernel->scalars[i].is_known;
    return true;
}
