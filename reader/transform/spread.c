#include "reader/transform/spread.h"

#include "reader/transform/affine_symbols.h"
#include "reader/transform/nodes.h"
#include "reader/transform/spread_access.h"
#include "reader/transform/tiling.h"

enum {
    MAX_WORK = 20000000,   /* of the solver, for one choice of loops */
    MAX_SIZE = 1 << 30,    /* of the new dimension */
    MAX_VAGUE_SIZE = 4096, /* the same, where a bound is no more than the worst that data could be */
    MAX_IDLE = 4,          /* the counter's span may be this many times the most turns of one work-item */
};
static const int64_t MAX_ITEMS = (int64_t)1 << 36;

/* All that depends on the values of scalars. */
struct proof {
    struct symbols *symbols;
    __int128 size;         /* of the new dimension, in the typical launch */
    const char *size_text; /* the same in any launch; the symbols' */
    struct layout layouts[MAX_LOOPS];
    bool needs_apart;
    bool is_used[JOB_MAX_ARGS]; /* the scalars that it rests on */
};

struct spreading {
    struct parts parts;
    struct counted counted[MAX_LOOPS];
    struct proof proof;
};

static bool asks_for_dimension(const struct node *node)
{
    return node_calls(node, "get_global_id") || node_calls(node, "get_global_size") ||
           node_calls(node, "get_global_offset");
}

/* Legality */

static bool check_queries(const struct node *node, struct error *err)
{
    if (!node)
        return true;
    if (node_calls(node, "get_global_linear_id") ||
        (asks_for_dimension(node) && !node_bare(node->kids[0])->is_known))
        return REFUSE_AT(err, node->place, "%s might see the new dimension", node->text);
    for (size_t i = 0; i < node->count; i++)
        if (!check_queries(node->kids[i], err))
            return false;
    return true;
}

/* Over all turns of all work-items. */
struct span {
    __int128 least;          /* of the counter */
    struct linear all, most; /* polynomials: how many values it takes, and the most turns of one work-item */
};

static struct span measure_turns(const struct route *loop, const struct affine *start)
{
    AUTO_AFFINE affine = *start;
    struct linear counter = follow_route(&affine, loop, 1);
    struct linear gone = linear_add(counter, -1, affine_value(&affine, loop->counted.first));
    struct interval values;
    if (system_is_empty(&affine.system))
        return (struct span){0, LINEAR(1), LINEAR(1)};
    if (!system_extremes(&affine.system, &counter, &values))
        return (struct span){0, LINEAR_LOST, LINEAR_LOST};
    struct linear step = LINEAR(loop->counted.step);
    struct linear most = linear_add(affine_greatest(&affine, gone), 1, step);
    return (struct span){values.least,
                         linear_add(affine_greatest(&affine, counter), 1, LINEAR(1 - values.least)),
                         step.constant > 1 ? symbols_quotient(affine.symbols, &most, &step) : most};
}

/* `size` becomes a polynomial: how many work-items the loop needs. */
static bool find_layout(const struct route *loop, const struct affine *start, struct layout *out,
                        struct linear *size, struct error *err)
{
    const struct counted *counted = &loop->counted;
    struct place place = loop->node->place;
    AUTO_AFFINE affine = *start;
    follow_route(&affine, loop->before, 0);
    struct linear first = affine_value(&affine, counted->first);
    struct linear limit = affine_value(&affine, counted->limit);

    struct span span = measure_turns(loop, start);
    __int128 all = 0, turns = 0;
    bool is_measured = symbols_typical(start->symbols, &span.most, &turns);
    bool starts_together = affine_is_steady(&affine, &first) && !linear_is_constant(&first);
    bool is_relative = counted->step > 1 || starts_together ||
                       !symbols_typical(start->symbols, &span.all, &all) || all > MAX_IDLE * MAX(turns, 1) ||
                       span.least <= INT64_MIN || span.least > INT64_MAX;
    __int128 typical = is_relative ? turns : all;
    bool is_vague = affine_is_vague(&affine, &first) || affine_is_vague(&affine, &limit);
    *size = is_relative ? span.most : span.all;
    if (!is_measured || (is_vague && typical > MAX_VAGUE_SIZE))
        return REFUSE_AT(
            err, place,
            "the loop's bounds depend on data or on an argument that is not fixed, or may wrap around");
    /* The loop ends at the first value that fails its test, so all later values must fail it too. */
    if (!affine_ensure(&affine, LINEAR(scalar_min(counted->limit->type->scalar)), first))
        return REFUSE_AT(err, place, "the counter %s may be negative, and wrap around in its test",
                         counted->counter->name);
    const size_t *global = start->kernel->range.global;
    if (typical > MAX_SIZE || typical > MAX_ITEMS / global[0] / global[1])
        return REFUSE_AT(err, place, "the loop has too many turns to give each a work-item");
    *out = (struct layout){is_relative, is_relative ? 0 : (int64_t)span.least};
    return true;
}

/* Finds the tests that some of the new work-items may fail. */
static bool find_tests(const struct route *loop, const struct affine *start, const struct linear *polynomial,
                       struct layout *layout, struct error *err)
{
    const struct counted *counted = &loop->counted;
    AUTO_AFFINE affine = *start;
    follow_route(&affine, loop->before, 0);
    struct linear first = affine_value(&affine, counted->first);
    struct linear limit = affine_value(&affine, counted->limit);
    struct linear least = layout->is_relative ? first : LINEAR(layout->least);
    struct linear reach = linear_add(LINEAR(0), counted->step, affine_from_polynomial(&affine, *polynomial));
    struct linear end = linear_add(least, 1, reach), last = linear_add(end, -1, LINEAR(counted->step));
    struct linear highest = LINEAR(scalar_max(counted->counter->type->scalar));
    if (!affine_ensure(&affine, reach, highest) || !affine_ensure(&affine, end, highest))
        return REFUSE_AT(err, loop->node->place, "the counter %s may wrap around", counted->counter->name);
    layout->tests_first = !system_implies(&affine.system, first, least);
    layout->tests_limit =
        !system_implies(&affine.system, linear_add(last, 1, LINEAR(!counted->is_inclusive)), limit);
    return true;
}

static void proof_clear(struct proof *proof)
{
    symbols_free(proof->symbols);
}

/* Replaces the proof, which is to be cleared either way. */
static bool prove(const struct kernel *kernel, const struct survey *survey, size_t *work, struct proof *proof,
                  struct error *err)
{
    proof_clear(proof);
    *proof = (struct proof){symbols_new()};
    struct affine start = {kernel,         survey->uses,   survey->is_inner,
                           proof->is_used, proof->symbols, {.work = work}};
    size_t count = survey->parts->loop_count;
    struct linear sizes[MAX_LOOPS];
    for (size_t i = 0; i < count; i++)
        if (!find_layout(survey->routes[i], &start, &proof->layouts[i], &sizes[i], err))
            return false;
    struct linear size = symbols_maximum(proof->symbols, 1, sizes, count);
    if (!symbols_typical(proof->symbols, &size, &proof->size))
        return REFUSE_AT(err, survey->routes[0]->node->place,
                         "the loop's bounds are too intricate to follow");
    proof->size_text = symbols_text(proof->symbols, &size);
    for (size_t i = 0; i < count; i++)
        if (!find_tests(survey->routes[i], &start, &size, &proof->layouts[i], err))
            return false;
    return check_dependences(survey, proof->layouts, &start, &proof->needs_apart, err);
}

static bool is_as_good(const struct proof *one, const struct proof *other)
{
    for (size_t i = 0; i < MAX_LOOPS; i++) {
        const struct layout *a = &one->layouts[i], *b = &other->layouts[i];
        if (a->is_relative != b->is_relative || a->least != b->least || a->tests_first != b->tests_first ||
            a->tests_limit != b->tests_limit)
            return false;
    }
    return str_eq(one->size_text, other->size_text) && symbols_ask_no_more(one->symbols, other->symbols);
}

/* A scalar may have been looked at, in a condition say, and yet make no difference. */
static void assume_less(struct kernel kernel, const struct survey *survey, struct proof *proof)
{
    size_t work = MAX_WORK;
    for (size_t i = 0; i < kernel.tree->kernel->parameter_count; i++) {
        struct scalar_value scalar = kernel.scalars[i];
        if (!proof->is_used[i] || scalar.is_assumed)
            continue;
        SCOPED(proof_clear) struct proof without = {0};
        struct error ignored;
        kernel.scalars[i] = (struct scalar_value){0};
        if (prove(&kernel, survey, &work, &without, &ignored) && is_as_good(&without, proof)) {
            proof_clear(proof);
            *proof = without;
            without.symbols = NULL;
        } else {
            kernel.scalars[i] = scalar;
        }
    }
}

static bool check_counted(const struct uses *uses, const struct node *loop, struct counted *out,
                          struct error *err)
{
    if (body_jumps(loop_body(loop)))
        return REFUSE_AT(err, loop->place, "a break or a continue may cut the loop short");
    if (!loop_counted(uses, loop, out) || node_has_effects(out->first))
        return REFUSE_AT(err, loop->place,
                         "the loop does not count in even steps to a limit that stays the same");
    return true;
}

static bool check_parts(const struct kernel *kernel, const struct uses *uses, struct spreading *spreading,
                        struct error *err)
{
    const struct parts *parts = &spreading->parts;
    for (size_t i = 0; i < parts->loop_count; i++)
        if (!check_counted(uses, parts->list[i].first, &spreading->counted[i], err))
            return false;
    SCOPED(survey_clear) struct survey survey;
    size_t work = MAX_WORK;
    if (!survey_parts(&survey, uses, parts, err) || !prove(kernel, &survey, &work, &spreading->proof, err))
        return false;
    const struct node *wasteful = find_wasteful_loop(kernel, parts);
    if (wasteful)
        return REFUSE_AT(err, wasteful->place,
                         "every new work-item would repeat this loop, for one turn of line %u",
                         parts->list[0].first->place.line);
    assume_less(*kernel, &survey, &spreading->proof);
    return check_queries(kernel->tree->kernel->body, err);
}

/* Spreads as many of the heaviest loops as can be. The reason for none is that of the heaviest alone. */
static bool plan_spreading(const struct kernel *kernel, struct spreading *out, struct error *err)
{
    struct place place = kernel->tree->kernel->place;
    if (kernel->range.dims == 3)
        return REFUSE_AT(err, place, "the launch has three dimensions already");
    AUTO_USES uses = uses_find(kernel->tree);
    struct part loops[MAX_LOOPS];
    size_t count = find_loops(kernel, &uses, loops);
    if (!count)
        return REFUSE_AT(err, place, "the kernel has no loop to spread");
    for (; count > 0; count--) {
        out->parts = parts_find(&uses, loops, count);
        if (check_parts(kernel, &uses, out, err))
            return true;
        parts_clear(&out->parts);
    }
    proof_clear(&out->proof);
    return false;
}

/* The rewrite */

static struct node *converted(struct tree *tree, enum node_kind kind, const struct ctype *type,
                              struct node *node)
{
    if (ctype_is_integer(node->type) && node->type->scalar == type->scalar)
        return node;
    return NODE(tree, kind, type, NULL, node);
}

static struct node *integer(struct tree *tree, const struct ctype *type, int64_t value)
{
    return converted(tree, NODE_CONVERT, type, node_integer(tree, value));
}

/* What the kernel asks of the dimension to come keeps the answer that it had. */
static void pin_queries(struct tree *tree, struct node *node, size_t dims)
{
    for (size_t i = 0; node && i < node->count; i++) {
        struct node *kid = node->kids[i];
        bool is_count = node_calls(kid, "get_work_dim");
        if (is_count || (asks_for_dimension(kid) && node_bare(kid->kids[0])->value == (int64_t)dims)) {
            int64_t answer = is_count ? (int64_t)dims : node_calls(kid, "get_global_size");
            struct node *pinned = NODE(tree, NODE_CAST, kid->type, NULL, node_integer(tree, answer));
            pinned->place = kid->place;
            *kid = *pinned;
        } else {
            pin_queries(tree, kid, dims);
        }
    }
}

static struct node *global_id(struct tree *tree, size_t dimension)
{
    return NODE(tree, NODE_CALL, ctype_scalar(tree, SCALAR_ULONG), "get_global_id",
                integer(tree, ctype_scalar(tree, SCALAR_UINT), (int64_t)dimension));
}

static struct node *counter_value(struct tree *tree, const struct counted *counted,
                                  const struct layout *layout, struct node *first, struct node *id)
{
    const struct ctype *type = ctype_of_value(tree, counted->counter->type);
    if (!layout->is_relative && !layout->least)
        return converted(tree, NODE_CONVERT, type, id);
    struct node *gone = converted(tree, NODE_CAST, type, id);
    if (counted->step > 1)
        gone = NODE(tree, NODE_BINARY, type, "*", gone, integer(tree, type, counted->step));
    if (layout->is_relative && first->is_known && !first->value)
        return gone;
    return NODE(tree, NODE_BINARY, type, "+",
                layout->is_relative ? first : integer(tree, type, layout->least), gone);
}

static void rewrite_loop(struct tree *tree, const struct part *part, const struct counted *counted,
                         const struct layout *layout, struct node *id)
{
    struct node *block = part->block, *loop = part->first;
    size_t index = part_index(part);
    struct node *declaration = loop->kids[0], *body = loop->kids[3];
    struct variable *counter = declaration->variable;
    const struct ctype *truth = ctype_scalar(tree, SCALAR_INT);

    /* The declaration converted the first value, which an operator would not. */
    struct node *first = converted(tree, NODE_CAST, ctype_of_value(tree, counter->type),
                                   (struct node *)node_bare(declaration->kids[0]));
    declaration->kids[0] = counter_value(tree, counted, layout, first, id);
    struct node *test = layout->tests_limit ? loop->kids[1] : NULL;
    if (layout->tests_first) {
        struct node *has_begun = NODE(tree, NODE_BINARY, truth, ">=", node_variable(tree, counter), first);
        test = test ? NODE(tree, NODE_BINARY, truth, "&&", has_begun, test) : has_begun;
    }
    if (test) {
        body = NODE(tree, NODE_IF, NULL, NULL, test, body, NULL);
        body->place = loop->place;
    }
    if (test)
        node_splice(tree, block, index, 1, 1, &body);
    else
        node_splice(tree, block, index, 1, body->count, body->kids);
    node_splice(tree, block, index, 0, 1, &declaration);
}

static void leave_to_first(struct tree *tree, const struct part *part, struct node *id)
{
    size_t index = part_index(part);
    struct node *body = node_make(tree, NODE_BLOCK, NULL, NULL, part->count, part->block->kids + index);
    struct node *is_first =
        NODE(tree, NODE_BINARY, ctype_scalar(tree, SCALAR_INT), "==", id, integer(tree, id->type, 0));
    struct node *branch = NODE(tree, NODE_IF, NULL, NULL, is_first, body, NULL);
    branch->place = part->first->place;
    node_splice(tree, part->block, index, part->count, 1, &branch);
}

static void rewrite(struct tree *tree, const struct spreading *spreading, size_t dimension)
{
    pin_queries(tree, tree->kernel->body, dimension);
    const struct parts *parts = &spreading->parts;
    for (size_t i = 0; i < parts->count; i++) {
        struct node *id = global_id(tree, dimension);
        if (i < parts->loop_count)
            rewrite_loop(tree, &parts->list[i], &spreading->counted[i], &spreading->proof.layouts[i], id);
        else
            leave_to_first(tree, &parts->list[i], id);
    }
}

bool spread_loop(struct kernel *kernel, struct error *err)
{
    struct spreading spreading = {0};
    if (!plan_spreading(kernel, &spreading, err))
        return false;
    rewrite(kernel->tree, &spreading, kernel->range.dims);
    parts_clear(&spreading.parts);
    SCOPED(proof_clear) struct proof proof = spreading.proof;
    kernel->sizes[kernel->range.dims] = TEXT(kernel->tree, "%s", proof.size_text);
    kernel->range.global[kernel->range.dims++] = (size_t)proof.size;
    kernel->assumes_apart |= proof.needs_apart;
    symbols_publish(proof.symbols, kernel);
    for (size_t i = 0; i < kernel->tree->kernel->parameter_count; i++)
        kernel->scalars[i].is_assumed |= proof.is_used[i] && kernel->scalars[i].is_known;
    return true;
}
