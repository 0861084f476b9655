#include "reader/transform/variation.h"

#include "reader/transform/nodes.h"

bool is_barrier(const struct node *node)
{
    return node->kind == NODE_CALL && !node->function &&
           (str_eq(node->text, "barrier") || str_eq(node->text, "work_group_barrier") ||
            str_ends(node->text, "mem_fence"));
}

static bool is_together(const struct node *node, const void *or_barrier)
{
    return (node->mark & MARK_TOGETHER) || (or_barrier && is_barrier(node));
}

bool holds_barrier(const struct node *node)
{
    return node_any(node, is_together, node);
}

bool holds_together(const struct node *node)
{
    return node_any(node, is_together, NULL);
}

static bool is_loop(const struct node *node, const void *unused)
{
    (void)unused;
    return loop_body(node) != NULL;
}

bool holds_loop(const struct node *node)
{
    return node_any(node, is_loop, NULL);
}

void variation_set(struct variation *variation, const struct variable *variable, unsigned dims)
{
    while (variation->count <= variable->id)
        PUSH(variation->dims, variation->count) = 0;
    variation->dims[variable->id] = dims;
}

void variation_clear(struct variation *variation)
{
    free(variation->dims);
}

static unsigned dims_of_variable(const struct variation *variation, const struct variable *variable)
{
    return variable->id < variation->count ? variation->dims[variable->id] : 0;
}

static bool is_local_argument(const struct variable *variable)
{
    return variable->is_parameter && ctype_points_to_local(variable->type);
}

/* A __local argument that is only ever indexed is as good as an array. NULL for any other memory. */
static const struct variable *changed_by(const struct uses *uses, const struct node *target)
{
    const struct node *pointer = pointer_of(target);
    if (!pointer)
        return variable_of(target);
    bool is_array = pointer->kind == NODE_VARIABLE && is_local_argument(pointer->variable) &&
                    !uses->variables[pointer->variable->id].escapes;
    return is_array ? pointer->variable : NULL;
}

static bool reads_written(const struct uses *uses, const struct node *pointer)
{
    bool points = pointer->type->kind == CTYPE_POINTER || pointer->type->kind == CTYPE_IMAGE;
    return points && !(pointer->mark & MARK_EARLY) && buffer_of(uses, pointer) != NO_BUFFER &&
           !is_read_only(uses, pointer);
}

static unsigned own_dims(const struct variation *variation, const struct node *node)
{
    if (node->variable)
        return dims_of_variable(variation, node->variable);
    unsigned first_part = variation->is_split ? FIRST_PART : 0;
    if (!node->type || is_barrier(node))
        return 0;
    if ((target_of(node) && !changed_by(variation->uses, target_of(node))) ||
        (node->kind == NODE_CALL && call_has_effects(node)))
        return ALL_DIMS | first_part;
    if (!first_part)
        return 0;
    for (size_t i = 0; node->kind == NODE_CALL && i < node->count; i++)
        if (reads_written(variation->uses, node->kids[i]))
            return first_part;
    return pointer_of(node) && reads_written(variation->uses, pointer_of(node)) ? first_part : 0;
}

unsigned dims_of(const struct variation *variation, const struct node *node)
{
    if (!node)
        return 0;
    unsigned dims = own_dims(variation, node);
    for (size_t i = 0; i < node->count; i++)
        dims |= dims_of(variation, node->kids[i]);
    return dims;
}

/* Of the conditions under which a loop's body leaves a turn early. */
static unsigned dims_of_jumps(const struct variation *variation, const struct node *node)
{
    if (!node || !body_jumps(node))
        return 0;
    if (node->kind == NODE_SWITCH)
        return ALL_DIMS | dims_of(variation, node);
    unsigned dims = node->kind == NODE_IF ? dims_of(variation, node->kids[0]) : 0;
    for (size_t i = 0; i < node->count; i++)
        dims |= dims_of_jumps(variation, node->kids[i]);
    return dims;
}

static unsigned dims_of_control(const struct variation *variation, const struct node *statement)
{
    if (!loop_body(statement))
        return statement->kind == NODE_BLOCK ? 0 : dims_of(variation, statement->kids[0]);
    unsigned dims = dims_of_jumps(variation, loop_body(statement));
    for (size_t i = 0; i < statement->count; i++)
        if (statement->kids[i] != loop_body(statement))
            dims |= dims_of(variation, statement->kids[i]);
    return dims;
}

enum sharing sharing_of(const struct variation *variation, const struct node *statement)
{
    if (statement->kind == NODE_SWITCH)
        return SHARING_REPEATED;
    if (statement->kind != NODE_BLOCK && statement->kind != NODE_IF && !loop_body(statement))
        return SHARING_SIMPLE;
    unsigned control = dims_of_control(variation, statement);
    bool is_mask = statement->kind == NODE_IF && !node_has_effects(statement->kids[0]);
    if (control & FIRST_PART)
        return SHARING_REPEATED;
    if (is_mask && holds_together(statement))
        return SHARING_MASKED;
    if (!(control & variation->jammed))
        return SHARING_SHARED;
    bool is_worth_it = (statement->mark & MARK_GUARD) || holds_loop(statement) || holds_barrier(statement);
    return is_mask && is_worth_it ? SHARING_MASKED : SHARING_REPEATED;
}

struct finder {
    struct variation *variation;
    size_t *depths; /* by variable: how many conditions stood around its declaration */
    bool changed;
};

/* The conditions around a statement, innermost first. */
struct control {
    unsigned dims;
    size_t depth;
    const struct control *outer;
};

/* A variable differs between work-items that take different ways only if it was there before they parted. */
static void widen(struct finder *finder, const struct variable *variable, unsigned dims,
                  const struct control *control)
{
    for (; control && control->depth > finder->depths[variable->id]; control = control->outer)
        dims |= control->dims;
    unsigned before = dims_of_variable(finder->variation, variable);
    finder->changed |= (before | dims) != before;
    variation_set(finder->variation, variable, before | dims);
}

static bool is_constant(const struct ctype *type)
{
    return type->is_const || type->space == SPACE_CONSTANT;
}

/* What runs as one, once for each copy, must have a copy of each variable that it changes. */
static void widen_all(struct finder *finder, const struct node *node, unsigned dims,
                      const struct control *control)
{
    if (!node)
        return;
    const struct variation *variation = finder->variation;
    if (node->kind == NODE_DECLARE) {
        const struct variable *variable = node->variable;
        finder->depths[variable->id] = control->depth;
        /* It may be changed by any store through a pointer, and only the first part makes those. */
        if (variation->uses->variables[variable->id].escapes && !is_constant(variable->type))
            dims |= ALL_DIMS | (variation->is_split ? FIRST_PART : 0);
        widen(finder, variable, dims, control);
    }
    if (target_of(node) && changed_by(variation->uses, target_of(node)))
        widen(finder, changed_by(variation->uses, target_of(node)), dims, control);
    for (size_t i = 0; i < node->count; i++)
        widen_all(finder, node->kids[i], dims, control);
}

static void find_in(struct finder *finder, const struct node *node, const struct control *control)
{
    if (!node)
        return;
    const struct variation *variation = finder->variation;
    enum sharing sharing = sharing_of(variation, node);
    if (sharing == SHARING_SIMPLE || sharing == SHARING_REPEATED) {
        widen_all(finder, node, dims_of(variation, node), control);
        return;
    }
    struct control inner = {dims_of_control(variation, node), control->depth + 1, control};
    for (size_t i = 0; i < node->count; i++)
        find_in(finder, node->kids[i], &inner);
}

void variation_find(struct variation *variation, const struct node *body)
{
    AUTO(free) size_t *depths = NEW_ARRAY(size_t, variation->uses->count);
    struct finder finder = {variation, depths, true};
    const struct function *kernel = variation->uses->tree->kernel;
    for (size_t i = 0; i < kernel->parameter_count; i++)
        if (is_local_argument(kernel->parameters[i]) &&
            variation->uses->variables[kernel->parameters[i]->id].escapes)
            variation_set(variation, kernel->parameters[i], ALL_DIMS);
    while (finder.changed) {
        finder.changed = false;
        find_in(&finder, body, &(struct control){0});
    }
}
