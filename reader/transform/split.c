#include "reader/transform/split.h"

#include "reader/transform/nodes.h"
#include "reader/transform/operands.h"
#include "reader/transform/reduction.h"
#include "reader/tree/print.h"

#include <ctype.h>

struct splitter {
    struct closing closing;
    const struct kernel *kernel;
    size_t parts;
    struct splittable *found;
    struct error *err;
};

static struct node *combined(struct tree *tree, const char *combiner, struct node *a, struct node *b)
{
    return NODE(tree, isalpha((unsigned char)*combiner) ? NODE_CALL : NODE_BINARY, a->type, combiner, a, b);
}

/* What leaves any value as it is. For a minimum or a maximum, that is the value so far. */
static struct node *neutral(struct tree *tree, const struct reduction *reduction)
{
    if (isalpha((unsigned char)*reduction->combiner))
        return node_variable(tree, reduction->variable);
    int value = str_eq(reduction->combiner, "*") - str_eq(reduction->combiner, "&");
    return NODE(tree, NODE_CAST, ctype_of_value(tree, reduction->variable->type), NULL,
                node_integer(tree, value));
}

/* The loop counts turns, which cannot pass the end of their type as a counter with a longer step could. */
static void take_every_nth_turn(struct tree *tree, struct node *loop, const struct counted *counted,
                                size_t parts, struct node *block)
{
    struct node *turns = counted_turns(tree, counted);
    const struct ctype *type = turns->type;
    struct variable *count = variable_fresh(tree, "hone_turns", type),
                    *turn = variable_fresh(tree, "hone_turn", type);
    append_statement(tree, block, node_declare(tree, count, turns));
    struct node *counter =
        node_declare(tree, counted->counter, counted_at(tree, counted, node_variable(tree, turn)));
    node_splice(tree, loop->kids[3], 0, 0, 1, &counter);
    loop->kids[0] = node_declare(tree, turn, node_verbatim(tree, type, "hone_part"));
    loop->kids[1] = NODE(tree, NODE_BINARY, loop->kids[1]->type, "<", node_variable(tree, turn),
                         node_variable(tree, count));
    loop->kids[2] =
        NODE(tree, NODE_ASSIGN, type, "+=", node_variable(tree, turn), node_integer(tree, (int64_t)parts));
    loop->mark |= MARK_SPLIT;
    if (!loop->hints && !holds_loop(loop->kids[3]))
        loop->hints = "#pragma unroll 8";
}

static struct node *rewrite(struct tree *tree, struct node *loop, const struct counted *counted,
                            const struct reductions *reductions, size_t parts)
{
    struct node *block = node_make(tree, NODE_BLOCK, NULL, NULL, 0, NULL);
    struct variable **partial = ARENA_ARRAY(&tree->arena, struct variable *, reductions->count);
    /* The bounds are taken first, since they may name a sum as it was. */
    take_every_nth_turn(tree, loop, counted, parts, block);
    for (size_t i = 0; i < reductions->count; i++) {
        struct variable *whole = reductions->list[i].variable;
        partial[i] =
            variable_fresh(tree, TEXT(tree, "hone_%s", whole->name), ctype_of_value(tree, whole->type));
        append_statement(tree, block, node_declare(tree, partial[i], neutral(tree, &reductions->list[i])));
        for (size_t s = 1; s < loop->kids[3]->count; s++)
            rename_variable(loop->kids[3]->kids[s], whole, partial[i]);
    }
    append_statement(tree, block, loop);
    for (size_t i = 0; i < reductions->count; i++) {
        const struct reduction *reduction = &reductions->list[i];
        struct node *combining =
            NODE(tree, NODE_TEXT, NULL, reduction->combiner, node_variable(tree, partial[i]));
        combining->mark = MARK_TOGETHER;
        append_statement(tree, block, combining);
    }
    for (size_t i = 0; i < reductions->count; i++) {
        struct node *whole = node_variable(tree, reductions->list[i].variable);
        append_statement(
            tree, block,
            NODE(tree, NODE_ASSIGN, whole->type, "=", whole,
                 combined(tree, reductions->list[i].combiner, whole, node_variable(tree, partial[i]))));
    }
    return block;
}

static bool runs_along_memory(const struct splitter *splitter, const struct node *loop,
                              const struct counted *counted)
{
    struct closing closing = splitter->closing;
    closing.loops = &(struct common_loop){counted->counter, closing.loops};
    struct operands operands;
    operands_find(&closing, loop->kids[3], 0, &operands);
    for (size_t i = 0; i < operands.count; i++)
        if (operands.list[i].dim != NO_DIM)
            return operands.list[i].along_turns;
    return true;
}

static bool can_split(const struct splitter *splitter, const struct node *loop, struct counted *counted,
                      struct reductions *reductions)
{
    if (!loop_counted(splitter->closing.uses, loop, counted) || node_has_effects(counted->first))
        return REFUSE_AT(splitter->err, loop->place, "the loop's turns cannot be counted beforehand");
    if (!reductions_find(splitter->closing.uses, loop->kids[3], reductions, splitter->err))
        return false;
    if (splitter->kernel->is_for_cpu && splitter->closing.loops)
        return REFUSE_AT(splitter->err, loop->place, NOT_NESTED_ON_CPU);
    for (size_t i = 0; i < reductions->count && !splitter->kernel->may_reorder; i++) {
        if (ctype_is_float(reductions->list[i].variable->type)) {
            splitter->found->needs_reorder = true;
            return REFUSE_AT(splitter->err, loop->place,
                             "%s would be rounded in another order, which needs a tolerance",
                             reductions->list[i].variable->name);
        }
    }
    return true;
}

static void mark_early(const struct uses *early, struct node *node)
{
    if (node && node->type && node->type->kind == CTYPE_POINTER && is_read_only(early, node))
        node->mark |= MARK_EARLY;
    for (size_t i = 0; node && i < node->count; i++)
        mark_early(early, node->kids[i]);
}

struct candidate {
    struct node **at;
    struct counted counted;
    struct reductions reductions;
};

static void find_within(struct splitter splitter, struct node **at, struct candidate **candidates)
{
    struct node *node = *at;
    if (!node || node->type || !holds_loop(node) ||
        (node->kind == NODE_IF && node_has_effects(node->kids[0])))
        return;
    struct candidate candidate = {at};
    struct common_loop common = {NULL, splitter.closing.loops};
    if (node->kind != NODE_BLOCK && node->kind != NODE_IF) {
        if (can_split(&splitter, node, &candidate.counted, &candidate.reductions)) {
            struct uses early = uses_up_to(splitter.closing.uses, splitter.closing.tree, node);
            splitter.closing.uses = &early;
            mark_early(&early, node->kids[3]);
            splitter.found->along_memory |= runs_along_memory(&splitter, node, &candidate.counted);
            PUSH(*candidates, splitter.found->loops) = candidate;
            return;
        }
        if (!loop_is_common(&splitter.closing, node, &candidate.counted))
            return;
        common.counter = candidate.counted.counter;
        splitter.closing.loops = &common;
    }
    for (size_t i = 0; i < node->count; i++)
        find_within(splitter, &node->kids[i], candidates);
}

bool split_loops(struct kernel *kernel, const struct ids *ids, size_t parts, struct splittable *out,
                 struct error *err)
{
    struct tree *tree = kernel->tree;
    AUTO_USES uses = uses_find(tree);
    AUTO(free) struct candidate *candidates = NULL;
    *out = (struct splittable){0};
    error_set(err, ERR_BUILD, "%s:%u: the kernel has no loop", tree->kernel->place.file,
              tree->kernel->place.line);
    find_within((struct splitter){{tree, &uses, ids}, kernel, parts, out, err}, &tree->kernel->body,
                &candidates);
    for (size_t i = 0; candidates && i < out->loops; i++)
        *candidates[i].at =
            rewrite(tree, *candidates[i].at, &candidates[i].counted, &candidates[i].reductions, parts);
    return out->loops;
}

void split_print(struct jammer *jammer, const struct node *combining, struct context context)
{
    struct tree *tree = jammer->tree;
    const struct tiling *tiling = jammer->tiling;
    struct node *partial = combining->kids[0];
    const struct ctype *type = partial->type;
    unsigned dims = dims_of(&jammer->variation, partial);
    size_t serial = ++jammer->serial, apart = tiling->parts_first ? 1 : tiling->workers;
    print_line_start(1, &jammer->locals);
    buf_printf(&jammer->locals, "__local %s hone_parts_%zu%s[%zu];", ctype_number_name(type).text, serial,
               tiling_indexes(tiling, tree, dims, true), tiling->items);
    jammer->local_bytes += tiling_count(tiling, dims) * tiling->items * type->size;

    const char *each = tiling_each(tiling, tree, dims);
    const char *parts = TEXT(tree, "hone_parts_%zu%s", serial, tiling_indexes(tiling, tree, dims, false));
    struct node *own = node_verbatim(tree, type, TEXT(tree, "%s[hone_me]", parts));
    struct node *other = node_verbatim(tree, type, TEXT(tree, "%s[hone_me + hone_rest * %zu]", parts, apart));
    if (context.in_loop)
        jam_line(jammer, BARRIER);
    jam_line(jammer, "%s%s = %s;", each, own->text, partial->variable->name);
    jam_line(jammer, GLOBAL_BARRIER);
    jam_line(jammer, "for (int hone_rest = %zu; hone_rest; hone_rest /= 2) {", tiling->parts / 2);
    jam_line(jammer, "%sif (hone_part < hone_rest) %s = %s;", each, own->text,
             jam_text(jammer, combined(tree, combining->text, own, other)));
    jam_line(jammer, BARRIER);
    jam_line(jammer, "}");
    jam_line(jammer, "%s%s = %s[hone_me - hone_part * %zu];", each, partial->variable->name, parts, apart);
}
