/* Writes out the turns of a short loop within a longer one, so that each turn of that makes their loads
 * itself.
 *
 *   for (int j = 0; j < n; j++)               for (int j = 0; j < n; j++) {
 *       for (int d = 0; d < 2; d++)    ─▶         int d = 0;
 *           s[d] += a[2 * j + d];                 s[d] += a[2 * j + d];
 *                                                 int d_2 = 1;
 *                                                 s[d_2] += a[2 * j + d_2];
 *
 * The counter stays a variable: a compiler may round a product of literals that it would otherwise fuse. */
#include "reader/transform/closed.h"
#include "reader/transform/plain_passes.h"
#include "reader/transform/variation.h"

enum { MOST_TURNS = 4, MOST_NODES = 100, MOST_BOUND = 1 << 16 };

struct turns {
    int64_t first, step, count;
};

/* No conversion changes such a number. */
static bool is_small(const struct node *bound)
{
    bound = node_bare(bound);
    return bound->is_known && bound->value >= 0 && bound->value <= MOST_BOUND;
}

/* A count of 0 for what is no short loop. */
static struct turns turns_of(const struct closing *closing, const struct node *node)
{
    struct counted loop;
    if (!loop_is_common(closing, node, &loop) || !is_small(loop.first) || !is_small(loop.limit) ||
        loop.step > MOST_BOUND)
        return (struct turns){0};
    int64_t first = node_bare(loop.first)->value, end = node_bare(loop.limit)->value + loop.is_inclusive;
    int64_t count = end > first ? (end - first + loop.step - 1) / loop.step : 0;
    return (struct turns){first, loop.step, count <= MOST_TURNS ? count : 0};
}

static struct node *write_out(struct tree *tree, const struct node *loop, struct turns turns)
{
    struct node *written = empty_block(tree);
    for (int64_t turn = 0; turn < turns.count; turn++) {
        AUTO(free) struct variable **renamed = NEW_ARRAY(struct variable *, tree->variable_count);
        struct node *counter = node_copy(tree, loop->kids[0], renamed);
        counter->kids[0] = make_cast(tree, ctype_of_value(tree, counter->variable->type),
                                     node_integer(tree, turns.first + turn * turns.step));
        append_statement(tree, written, counter);
        append_statements(tree, written, node_copy(tree, loop_body(loop), renamed));
    }
    return written;
}

/* `in_longer` is of the nearest loop around the node. Each loop is judged before anything within it changes,
 * so the uses still hold for it. */
static void visit(const struct closing *closing, struct node *node, bool in_longer)
{
    for (size_t at = node->count; at-- > 0;) {
        struct node *kid = node->kids[at];
        if (!kid || kid->type || kid->kind == NODE_SWITCH)
            continue;
        const struct node *body = loop_body(kid);
        struct turns turns = turns_of(closing, kid);
        if (in_longer && turns.count && !holds_loop(body) && node_loads(body) &&
            count_nodes(body) <= MOST_NODES) {
            struct node *written = write_out(closing->tree, kid, turns);
            node_splice(closing->tree, node, at, 1, written->count, written->kids);
        } else {
            visit(closing, kid, body ? !turns.count : in_longer);
        }
    }
}

void write_out_short_loops(struct tree *tree)
{
    AUTO_USES uses = uses_find(tree);
    visit(&(struct closing){tree, &uses}, tree->kernel->body, false);
}
