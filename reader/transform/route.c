#include "reader/transform/route.h"

struct route route_step(const struct uses *uses, const struct route *before, const struct node *node,
                        size_t kid)
{
    struct route step = {before};
    bool is_logical = node->kind == NODE_BINARY && (str_eq(node->text, "&&") || str_eq(node->text, "||"));
    if (kid && (node->kind == NODE_IF || node->kind == NODE_CHOICE || is_logical)) {
        step.node = node->kids[0];
        step.holds = is_logical ? str_eq(node->text, "&&") : kid == 1;
    } else if (kid == 3 && loop_counted(uses, node, &step.counted)) {
        step.node = node;
    }
    return step;
}

struct linear follow_route(struct affine *affine, const struct route *route, unsigned turn)
{
    if (!route) {
        affine->turn = 0;
        return LINEAR_LOST;
    }
    struct linear counter = follow_route(affine, route->before, turn);
    if (route->is_spread) {
        affine->turn = turn;
        return affine_enter(affine, route->node, &route->counted);
    }
    if (route->counted.counter)
        affine_enter(affine, route->node, &route->counted);
    else
        affine_assume(affine, route->node, route->holds);
    return counter;
}
