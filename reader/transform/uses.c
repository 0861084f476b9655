#include "reader/transform/uses.h"

#include "reader/facts/builtins.h"

enum { BUFFER_UNSET = -3 };

static bool is_unary(const struct node *node, const char *symbol)
{
    return node->kind == NODE_UNARY && str_eq(node->text, symbol);
}

const struct node *target_of(const struct node *node)
{
    bool assigns = node->kind == NODE_ASSIGN || node->kind == NODE_POSTFIX || is_unary(node, "++") ||
                   is_unary(node, "--");
    return assigns ? node->kids[0] : NULL;
}

/* What is left after taking off lanes, members and elements: a variable, a pointer, or a value. */
static const struct node *base_of(const struct node *node, bool *is_behind)
{
    *is_behind = false;
    while (node->kind == NODE_INDEX || node->kind == NODE_MEMBER || node->kind == NODE_SWIZZLE ||
           is_unary(node, "*")) {
        const struct node *base = node->kids[0];
        if (node_bare(base)->type->kind != CTYPE_ARRAY && base->type->kind == CTYPE_POINTER) {
            *is_behind = true;
            return base;
        }
        node = node_bare(base);
    }
    return node;
}

struct variable *variable_of(const struct node *node)
{
    bool is_behind;
    const struct node *base = base_of(node, &is_behind);
    return !is_behind && base->kind == NODE_VARIABLE ? base->variable : NULL;
}

const struct node *pointer_of(const struct node *node)
{
    bool is_behind;
    const struct node *base = base_of(node, &is_behind);
    return is_behind ? base : NULL;
}

static bool writes_through(const struct node *call, const struct node *arg)
{
    const struct ctype *type = arg->type;
    if (type->kind == CTYPE_RECORD)
        return call->function && type->record->holds_pointer;
    if (type->kind == CTYPE_IMAGE && call->function)
        return !strstr(type->name, "read_only");
    if (type->kind != CTYPE_POINTER && type->kind != CTYPE_IMAGE)
        return false;
    if (type->element && type->element->space == SPACE_CONSTANT)
        return false;
    if (call->function)
        return call->function->has_effects;
    return (builtin_traits(call->text) & BUILTIN_WRITES) && !(type->element && type->element->is_const);
}

/* Of a helper, what it does to its own variables does not count. */
static bool outlasts_helper(const struct node *node, const void *unused)
{
    (void)unused;
    if (node->kind == NODE_CALL)
        return call_has_effects(node);
    const struct variable *variable = target_of(node) ? variable_of(target_of(node)) : NULL;
    return target_of(node) && (!variable || variable->type->space == SPACE_GLOBAL);
}

bool call_has_effects(const struct node *call)
{
    if (call->function)
        return call->function->has_effects;
    if (builtin_traits(call->text) & (BUILTIN_ORDERS | BUILTIN_IN_TURN))
        return true;
    for (size_t i = 0; i < call->count; i++)
        if (writes_through(call, call->kids[i]))
            return true;
    return false;
}

bool node_any(const struct node *node, bool (*test)(const struct node *, const void *), const void *argument)
{
    if (!node)
        return false;
    bool found = test(node, argument);
    for (size_t i = 0; !found && i < node->count; i++)
        found = node_any(node->kids[i], test, argument);
    return found;
}

static bool is_name(const struct node *node, const void *variable)
{
    return node->kind == NODE_VARIABLE && node->variable == variable;
}

bool node_names(const struct node *node, const struct variable *variable)
{
    return node_any(node, is_name, variable);
}

static bool is_assignment(const struct node *node, const void *variable)
{
    return target_of(node) && variable_of(target_of(node)) == variable;
}

bool node_assigns(const struct node *node, const struct variable *variable)
{
    return node_any(node, is_assignment, variable);
}

static bool is_declaration(const struct node *node, const void *variable)
{
    return node->kind == NODE_DECLARE && node->variable == variable;
}

bool node_declares(const struct node *node, const struct variable *variable)
{
    return node_any(node, is_declaration, variable);
}

static bool is_effect(const struct node *node, const void *unused)
{
    (void)unused;
    return target_of(node) || (node->kind == NODE_CALL && call_has_effects(node));
}

bool node_has_effects(const struct node *node)
{
    return node_any(node, is_effect, NULL);
}

static bool is_load(const struct node *node, const void *unused)
{
    (void)unused;
    for (size_t i = 0; node->kind == NODE_CALL && i < node->count; i++) {
        const struct ctype *type = node->kids[i]->type;
        if (type->kind == CTYPE_POINTER || (type->record && type->record->holds_pointer) ||
            (type->kind == CTYPE_IMAGE && !str_starts(node->text, "get_image")))
            return true;
    }
    return node->type && pointer_of(node);
}

bool node_loads(const struct node *node)
{
    return node_any(node, is_load, NULL);
}

static bool jumps(const struct node *node, bool in_switch)
{
    if (!node || node->kind == NODE_FOR || node->kind == NODE_WHILE || node->kind == NODE_DO)
        return false;
    bool found = node->kind == NODE_CONTINUE || (node->kind == NODE_BREAK && !in_switch);
    for (size_t i = 0; !found && i < node->count; i++)
        found = jumps(node->kids[i], in_switch || node->kind == NODE_SWITCH);
    return found;
}

bool body_jumps(const struct node *body)
{
    return jumps(body, false);
}

static int either_buffer(int a, int b)
{
    if (a == BUFFER_UNSET || b == BUFFER_UNSET)
        return a == BUFFER_UNSET ? b : a;
    return a == b ? a : ANY_BUFFER;
}

static int buffer_of_object(const struct uses *uses, const struct node *object)
{
    return pointer_of(object) ? buffer_of(uses, pointer_of(object)) : NO_BUFFER;
}

int buffer_of(const struct uses *uses, const struct node *pointer)
{
    if (pointer->type->kind == CTYPE_ARRAY)
        return buffer_of_object(uses, pointer);
    if (pointer->type->kind == CTYPE_POINTER && pointer->type->element->space == SPACE_PRIVATE)
        return NO_BUFFER;
    switch (pointer->kind) {
    case NODE_VARIABLE:
        return uses->variables[pointer->variable->id].is_exposed || !pointer->variable->function
                   ? ANY_BUFFER
                   : uses->variables[pointer->variable->id].buffer;
    case NODE_CAST:
    case NODE_CONVERT:
    case NODE_POSTFIX:
        return pointer->kids[0]->type->kind == CTYPE_NUMBER ? ANY_BUFFER : buffer_of(uses, pointer->kids[0]);
    case NODE_UNARY:
        if (is_unary(pointer, "*"))
            return ANY_BUFFER;
        return is_unary(pointer, "&") ? buffer_of_object(uses, pointer->kids[0])
                                      : buffer_of(uses, pointer->kids[0]);
    case NODE_BINARY:
    case NODE_ASSIGN:
        return buffer_of(uses, pointer->kids[pointer->kids[1]->type->kind != CTYPE_NUMBER]);
    case NODE_CHOICE:
        return either_buffer(buffer_of(uses, pointer->kids[1]), buffer_of(uses, pointer->kids[2]));
    default:
        return ANY_BUFFER;
    }
}

static void give_address(struct uses *uses, const struct node *object)
{
    const struct variable *variable = variable_of(object);
    const struct node *pointer = pointer_of(object);
    if (variable)
        uses->variables[variable->id].is_exposed = uses->variables[variable->id].escapes = true;
    if (pointer && pointer->kind == NODE_VARIABLE && pointer->variable->is_parameter)
        uses->variables[pointer->variable->id].escapes = true;
}

static void count_uses(struct uses *uses, const struct node *node)
{
    if (!node)
        return;
    if (node->kind == NODE_DECLARE) {
        uses->variables[node->variable->id].declaration = node;
        uses->variables[node->variable->id].is_exposed |= node->variable->type->kind == CTYPE_ARRAY;
    }
    if (target_of(node) && variable_of(target_of(node)))
        uses->variables[variable_of(target_of(node))->id].assignments++;
    if (is_unary(node, "&"))
        give_address(uses, node->kids[0]);
    for (size_t i = 0; i < node->count; i++) {
        const struct node *kid = node_bare(node->kids[i]);
        bool is_value = kid && kid->type && node->kind != NODE_INDEX && node->kind != NODE_CONVERT;
        if (is_value && kid->type->kind == CTYPE_ARRAY)
            give_address(uses, kid);
        if (is_value && kid->kind == NODE_VARIABLE && kid->variable->is_parameter &&
            kid->type->kind == CTYPE_POINTER)
            uses->variables[kid->variable->id].escapes = true;
        count_uses(uses, node->kids[i]);
    }
}

static bool aim_pointers(struct uses *uses, const struct node *node)
{
    if (!node)
        return false;
    const struct variable *variable = node->variable;
    const struct node *value = node->kind == NODE_DECLARE ? node->kids[0] : NULL;
    if (node->kind == NODE_ASSIGN && str_eq(node->text, "=") && node->kids[0]->kind == NODE_VARIABLE) {
        variable = node->kids[0]->variable;
        value = node->kids[1];
    }
    bool changed = false;
    if (value && (variable->type->kind == CTYPE_POINTER || variable->type->kind == CTYPE_IMAGE)) {
        int *buffer = &uses->variables[variable->id].buffer, before = *buffer;
        *buffer = either_buffer(before, buffer_of(uses, value));
        changed = *buffer != before;
    }
    for (size_t i = 0; i < node->count; i++)
        changed |= aim_pointers(uses, node->kids[i]);
    return changed;
}

static void note_written(struct uses *uses, int buffer)
{
    for (size_t i = 0; i < uses->tree->kernel->parameter_count; i++)
        uses->is_written[i] |= buffer == ANY_BUFFER || buffer == (int)i;
}

static void find_writes(struct uses *uses, const struct node *node)
{
    if (!node)
        return;
    if (target_of(node) && pointer_of(target_of(node)))
        note_written(uses, buffer_of(uses, pointer_of(target_of(node))));
    if (node->type && node->type->is_volatile && pointer_of(node))
        note_written(uses, buffer_of(uses, pointer_of(node)));
    for (size_t i = 0; i < node->count; i++) {
        if (node->kind == NODE_CALL && writes_through(node, node->kids[i]))
            note_written(uses, buffer_of(uses, node->kids[i]));
        find_writes(uses, node->kids[i]);
    }
}

/* OpenCL C has no recursion, but a source may, so this goes by passes. */
static void find_helpers_effects(const struct tree *tree)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < tree->function_count; i++) {
            struct function *function = tree->functions[i];
            if (function != tree->kernel && !function->has_effects &&
                node_any(function->body, outlasts_helper, NULL))
                changed = function->has_effects = true;
        }
    }
}

struct uses uses_find(const struct tree *tree)
{
    const struct function *kernel = tree->kernel;
    struct uses uses = {tree, NEW_ARRAY(struct use, tree->variable_count), tree->variable_count,
                        NEW_ARRAY(bool, kernel->parameter_count)};
    find_helpers_effects(tree);
    for (size_t i = 0; i < uses.count; i++)
        uses.variables[i].buffer = BUFFER_UNSET;
    for (size_t i = 0; i < kernel->parameter_count; i++)
        uses.variables[kernel->parameters[i]->id].buffer = (int)i;
    count_uses(&uses, kernel->body);
    while (aim_pointers(&uses, kernel->body))
        continue;
    for (size_t i = 0; i < uses.count; i++)
        if (uses.variables[i].buffer == BUFFER_UNSET)
            uses.variables[i].buffer = ANY_BUFFER;
    find_writes(&uses, kernel->body);
    return uses;
}

static bool is_node(const struct node *node, const void *wanted)
{
    return node == wanted;
}

/* False once it has passed the loop. */
static bool find_writes_up_to(struct uses *uses, const struct node *node, const struct node *loop)
{
    bool holds = node_any(node, is_node, loop);
    if (!holds || (node->kind != NODE_BLOCK && node->kind != NODE_IF)) {
        find_writes(uses, node);
        return !holds;
    }
    for (size_t i = 0; i < node->count && find_writes_up_to(uses, node->kids[i], loop); i++)
        continue;
    return false;
}

struct uses uses_up_to(const struct uses *uses, struct tree *tree, const struct node *loop)
{
    struct uses early = *uses;
    early.is_written = ARENA_ARRAY(&tree->arena, bool, tree->kernel->parameter_count);
    find_writes_up_to(&early, tree->kernel->body, loop);
    return early;
}

void uses_clear(struct uses *uses)
{
    free(uses->variables);
    free(uses->is_written);
}

const struct node *value_of(const struct uses *uses, const struct variable *variable)
{
    const struct use *use = &uses->variables[variable->id];
    if (!use->declaration || use->assignments || use->is_exposed || variable->type->is_volatile)
        return NULL;
    return use->declaration->kids[0];
}

bool is_read_only(const struct uses *uses, const struct node *pointer)
{
    int buffer = buffer_of(uses, pointer);
    return buffer >= 0 && !uses->is_written[buffer];
}

struct invariance {
    const struct uses *uses;
    const struct node *loop;
};

static bool may_change(const struct node *node, const void *argument)
{
    const struct invariance *in = argument;
    if (node->kind == NODE_VARIABLE)
        return in->uses->variables[node->variable->id].is_exposed || node->type->is_volatile ||
               node->type->space == SPACE_LOCAL || node_assigns(in->loop, node->variable);
    if (node->kind == NODE_CALL)
        return node_loads(node);
    return node->type && pointer_of(node) && !is_read_only(in->uses, pointer_of(node));
}

static int64_t step_of(const struct node *step, const struct variable *counter)
{
    if (!step || !target_of(step) || !is_name(target_of(step), counter))
        return 0;
    if (str_eq(step->text, "++"))
        return 1;
    const struct node *amount = str_eq(step->text, "+=") ? node_bare(step->kids[1]) : NULL;
    if (!amount || !amount->is_known || amount->value >= INT16_MAX)
        return 0;
    /* Added in another type than its own, a signed counter may step over its limit and wrap around. */
    bool keeps_type =
        amount->type->size < counter->type->size || amount->type->scalar == counter->type->scalar;
    return keeps_type || amount->value == 1 ? amount->value : 0;
}

bool loop_counted(const struct uses *uses, const struct node *loop, struct counted *out)
{
    if (loop->kind != NODE_FOR)
        return false;
    const struct node *start = loop->kids[0], *test = loop->kids[1], *body = loop->kids[3];
    if (!start || start->kind != NODE_DECLARE || !start->kids[0] || !test || test->kind != NODE_BINARY ||
        (!str_eq(test->text, "<") && !str_eq(test->text, "<=")))
        return false;
    struct variable *counter = start->variable;
    const struct ctype *type = counter->type;
    const struct node *limit = test->kids[1];
    int64_t step = step_of(loop->kids[2], counter);
    if (!ctype_is_integer(type) || type->size < sizeof(int32_t) || type->is_volatile || step <= 0 ||
        (step > 1 && !scalar_is_signed(type->scalar)) || !ctype_is_integer(limit->type) ||
        !is_name(node_bare(test->kids[0]), counter))
        return false;
    if (uses->variables[counter->id].assignments != 1 || uses->variables[counter->id].is_exposed ||
        body_jumps(body) || node_has_effects(limit) ||
        node_any(limit, may_change, &(struct invariance){uses, loop}))
        return false;
    *out = (struct counted){counter, start->kids[0], limit, str_eq(test->text, "<="), step};
    return true;
}
