#include "reader/transform/spread_parts.h"

#include "reader/transform/estimate.h"
#include "reader/transform/nodes.h"

#include <assert.h>
#include <math.h>

enum {
    GUESSED_TURNS = 100,
    MAX_WASTE = 32,    /* times a turn's own work */
    FREE_WASTE = 2000, /* nodes */
};

const struct variable *variable_behind(const struct uses *uses, const struct node *pointer)
{
    const struct node *node = pointer;
    for (size_t steps = 0; node && node->type->element && steps < TREE_MAX_DEPTH; steps++) {
        bool is_address = node->kind == NODE_UNARY && str_eq(node->text, "&");
        if (is_address || node->type->kind == CTYPE_ARRAY) {
            const struct node *object = is_address ? node->kids[0] : node;
            if (!pointer_of(object))
                return variable_of(object);
            node = pointer_of(object);
        } else if (node->kind == NODE_VARIABLE) {
            node = value_of(uses, node->variable);
        } else if (node->kind == NODE_CAST || node->kind == NODE_CONVERT || node->kind == NODE_BINARY) {
            node = node->kids[node->count > 1 && node->kids[1]->type->element];
        } else {
            return NULL;
        }
    }
    return NULL;
}

static bool is_buffer_write(const struct node *node, const void *uses)
{
    if (target_of(node))
        return pointer_of(target_of(node)) && !variable_behind(uses, pointer_of(target_of(node)));
    for (size_t i = 0; node->kind == NODE_CALL && i < node->count; i++) {
        enum ctype_kind kind = node->kids[i]->type->kind;
        if ((kind == CTYPE_POINTER || kind == CTYPE_IMAGE) && !variable_behind(uses, node->kids[i]))
            return call_has_effects(node);
    }
    return false;
}

static double guess_turns(const struct kernel *kernel, const struct node *loop)
{
    const struct node *test = loop->kind == NODE_FOR ? loop->kids[1] : NULL, *start = loop->kids[0];
    if (!test || (!is_operator(test, NODE_BINARY, "<") && !is_operator(test, NODE_BINARY, "<=")))
        return GUESSED_TURNS;
    double limit = estimate(kernel, test->kids[1]);
    double first =
        start && start->kind == NODE_DECLARE && start->kids[0] ? estimate(kernel, start->kids[0]) : NAN;
    /* An end that is not known is taken for 0, which leaves the other as the guess. */
    double turns = (isnan(limit) ? 0 : limit) - (isnan(first) ? 0 : first);
    return turns <= 1 && (isnan(limit) || isnan(first)) ? GUESSED_TURNS : MAX(turns, 1);
}

/* A guess at how many nodes are evaluated. */
static double weight_of(const struct kernel *kernel, const struct node *node)
{
    if (!node)
        return 0;
    double weight = 1;
    for (size_t i = 0; i < node->count; i++)
        weight += weight_of(kernel, node->kids[i]);
    return loop_body(node) ? guess_turns(kernel, node) * weight : weight;
}

struct ranking {
    const struct kernel *kernel;
    const struct uses *uses;
    bool wants_writes;
    struct part *loops;
    size_t count;
};

static void rank(struct ranking *ranking, struct part loop)
{
    double weight = weight_of(ranking->kernel, loop.first);
    size_t at = 0;
    while (at < ranking->count && weight_of(ranking->kernel, ranking->loops[at].first) >= weight)
        at++;
    if (at == MAX_LOOPS)
        return;
    ranking->count = MIN(ranking->count + 1, MAX_LOOPS);
    memmove(&ranking->loops[at + 1], &ranking->loops[at], (ranking->count - at - 1) * sizeof loop);
    ranking->loops[at] = loop;
}

static void rank_loops(struct ranking *ranking, struct node *node)
{
    for (size_t i = 0; i < node->count; i++) {
        struct node *kid = node->kids[i];
        if (kid && (kid->kind == NODE_BLOCK || kid->kind == NODE_IF))
            rank_loops(ranking, kid);
        else if (kid && loop_body(kid) &&
                 (!ranking->wants_writes || node_any(kid, is_buffer_write, ranking->uses)))
            rank(ranking, (struct part){node, kid, 1});
    }
}

size_t find_loops(const struct kernel *kernel, const struct uses *uses, struct part loops[MAX_LOOPS])
{
    struct ranking ranking = {kernel, uses, true, loops};
    rank_loops(&ranking, kernel->tree->kernel->body);
    if (ranking.count)
        return ranking.count;
    ranking.wants_writes = false;
    rank_loops(&ranking, kernel->tree->kernel->body);
    return MIN(ranking.count, 1);
}

/* What some statements do with a variable. */
struct tally {
    size_t mentions;
    bool is_declared, is_assigned;
};

static void count_variables(struct tally *tallies, const struct node *node)
{
    if (!node)
        return;
    if (node->variable) {
        tallies[node->variable->id].mentions++;
        tallies[node->variable->id].is_declared |= node->kind == NODE_DECLARE;
    }
    if (target_of(node) && variable_of(target_of(node)))
        tallies[variable_of(target_of(node))->id].is_assigned = true;
    for (size_t i = 0; i < node->count; i++)
        count_variables(tallies, node->kids[i]);
}

static bool is_spread(const struct node *node, const void *argument)
{
    const struct parts *parts = argument;
    for (size_t i = 0; i < parts->loop_count; i++)
        if (node == parts->list[i].first)
            return true;
    return false;
}

/* The start of the longest run up to `end` that holds no spread loop, and sets no variable that is named
 * elsewhere. Being long, it takes in the loads and sums that only its writes need. */
static size_t start_of_run(const struct parts *parts, const struct uses *uses, const struct tally *totals,
                           const struct node *block, size_t end)
{
    AUTO(free) struct tally *tallies = NEW_ARRAY(struct tally, uses->count);
    size_t start = end;
    for (size_t i = end; i-- && !node_any(block->kids[i], is_spread, parts);) {
        count_variables(tallies, block->kids[i]);
        bool is_closed = true;
        for (size_t id = 0; id < uses->count; id++)
            if (tallies[id].is_declared || tallies[id].is_assigned)
                is_closed &= tallies[id].mentions == totals[id].mentions;
        if (is_closed)
            start = i;
    }
    return start;
}

static void add_runs(struct parts *parts, const struct uses *uses, const struct tally *totals,
                     struct node *node)
{
    for (size_t end = node->count; end > 0;) {
        struct node *last = node->kids[end - 1];
        size_t start = end;
        if (node->kind == NODE_BLOCK && node_any(last, is_buffer_write, uses))
            start = start_of_run(parts, uses, totals, node, end);
        if (start < end)
            PUSH(parts->list, parts->count) = (struct part){node, node->kids[start], end - start};
        else if (last && (last->kind == NODE_BLOCK || last->kind == NODE_IF))
            add_runs(parts, uses, totals, last);
        end = MIN(start, end - 1);
    }
}

struct parts parts_find(const struct uses *uses, const struct part *loops, size_t loop_count)
{
    struct parts parts = {.loop_count = loop_count};
    for (size_t i = 0; i < loop_count; i++)
        PUSH(parts.list, parts.count) = loops[i];
    AUTO(free) struct tally *totals = NEW_ARRAY(struct tally, uses->count);
    count_variables(totals, uses->tree->kernel->body);
    add_runs(&parts, uses, totals, uses->tree->kernel->body);
    return parts;
}

void parts_clear(struct parts *parts)
{
    free(parts->list);
}

size_t part_index(const struct part *part)
{
    size_t index = 0;
    while (part->block->kids[index] != part->first)
        index++;
    assert(part->block->kind == NODE_BLOCK && index + part->count <= part->block->count);
    return index;
}

static const struct node *find_repeated(const struct kernel *kernel, const struct parts *parts,
                                        const struct node *node, double most)
{
    if (loop_body(node))
        return weight_of(kernel, node) > most ? node : NULL;
    const struct node *found = NULL;
    for (size_t i = 0; !found && i < node->count; i++) {
        size_t at = 0;
        while (at < parts->count && parts->list[at].first != node->kids[i])
            at++;
        if (at < parts->count)
            i += parts->list[at].count - 1;
        else if (node->kids[i])
            found = find_repeated(kernel, parts, node->kids[i], most);
    }
    return found;
}

const struct node *find_wasteful_loop(const struct kernel *kernel, const struct parts *parts)
{
    const struct node *heaviest = parts->list[0].first;
    double turn = weight_of(kernel, heaviest) / guess_turns(kernel, heaviest);
    return find_repeated(kernel, parts, kernel->tree->kernel->body, MAX_WASTE * turn + FREE_WASTE);
}
