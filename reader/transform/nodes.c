#include "reader/transform/nodes.h"

struct node *loop_body(const struct node *node)
{
    if (node->kind == NODE_DO)
        return node->kids[0];
    return node->kind == NODE_FOR || node->kind == NODE_WHILE ? node->kids[node->count - 1] : NULL;
}

struct node *loop_test(const struct node *loop)
{
    return loop->kids[loop->kind != NODE_WHILE];
}

static bool is_of_kind(const struct node *node, const void *kind)
{
    return node->kind == *(const enum node_kind *)kind;
}

bool has_kind(const struct node *node, enum node_kind kind)
{
    return node_any(node, is_of_kind, &kind);
}

static bool is_floating(const struct node *node, const void *unused)
{
    (void)unused;
    return ctype_is_float(node->type);
}

bool has_floats(const struct node *node)
{
    return node_any(node, is_floating, NULL);
}

static bool is_volatile(const struct node *node, const void *unused)
{
    (void)unused;
    const struct ctype *type = node->type;
    return type && (type->is_volatile || (type->element && type->element->is_volatile));
}

bool has_volatile(const struct node *node)
{
    return node_any(node, is_volatile, NULL);
}

size_t count_nodes(const struct node *node)
{
    size_t count = node != NULL;
    for (size_t i = 0; node && i < node->count; i++)
        count += count_nodes(node->kids[i]);
    return count;
}

size_t count_mentions(const struct node *node, const struct variable *variable)
{
    size_t count = node && node->variable == variable;
    for (size_t i = 0; node && i < node->count; i++)
        count += count_mentions(node->kids[i], variable);
    return count;
}

bool is_always_evaluated(const struct node *node, size_t kid)
{
    if (node->kind == NODE_IF || node->kind == NODE_CHOICE || is_operator(node, NODE_BINARY, "&&") ||
        is_operator(node, NODE_BINARY, "||"))
        return kid == 0;
    return node->kind != NODE_SIZEOF;
}

enum evaluation evaluation_of(const struct node *node, size_t kid)
{
    if (!is_always_evaluated(node, kid))
        return EVALUATED_PERHAPS;
    bool holds_place = target_of(node) || is_operator(node, NODE_UNARY, "&") || node->kind == NODE_MEMBER ||
                       node->kind == NODE_SWIZZLE || node->kind == NODE_INDEX;
    return kid == 0 && holds_place ? EVALUATED_AS_PLACE : EVALUATED_AS_VALUE;
}

static bool gives_address(const struct node *node, const void *variable)
{
    if (is_operator(node, NODE_UNARY, "&"))
        return variable_of(node->kids[0]) == variable;
    for (size_t i = 0; node->kind != NODE_INDEX && node->kind != NODE_CONVERT && i < node->count; i++) {
        const struct node *kid = node_bare(node->kids[i]);
        if (kid && kid->type && kid->type->kind == CTYPE_ARRAY && variable_of(kid) == variable)
            return true;
    }
    return false;
}

bool takes_address(const struct node *node, const struct variable *variable)
{
    return node_any(node, gives_address, variable);
}

bool is_register(const struct tree *tree, const struct variable *variable)
{
    const struct ctype *type = variable->type;
    bool is_value = type->kind == CTYPE_BOOL || type->kind == CTYPE_NUMBER || type->kind == CTYPE_POINTER ||
                    type->kind == CTYPE_RECORD;
    return is_value && variable->function && !variable->is_static && type->space <= SPACE_PRIVATE &&
           !type->is_volatile && !takes_address(tree->kernel->body, variable);
}

bool can_stand_for(const struct ctype *from, const struct ctype *to)
{
    if (from->kind != to->kind || from->scalar != to->scalar || from->count != to->count ||
        from->record != to->record)
        return false;
    if (!from->element)
        return true;
    return from->element->space == to->element->space &&
           from->element->is_volatile == to->element->is_volatile &&
           (!from->element->is_const || to->element->is_const) && can_stand_for(from->element, to->element);
}

struct node *empty_block(struct tree *tree)
{
    return node_make(tree, NODE_BLOCK, NULL, NULL, 0, NULL);
}

void insert_statement(struct tree *tree, struct node *block, size_t at, struct node *statement)
{
    node_splice(tree, block, at, 0, 1, &statement);
}

void append_statement(struct tree *tree, struct node *block, struct node *statement)
{
    insert_statement(tree, block, block->count, statement);
}

void append_statements(struct tree *tree, struct node *block, const struct node *more)
{
    node_splice(tree, block, block->count, 0, more->count, more->kids);
}

struct node *cut_statements(struct tree *tree, struct node *block, size_t from, size_t to)
{
    struct node *cut = node_make(tree, NODE_BLOCK, NULL, NULL, to - from, block->kids + from);
    memmove(block->kids + from, block->kids + to, (block->count - to) * sizeof *block->kids);
    block->count -= to - from;
    return cut;
}

struct node *make_if(struct tree *tree, struct node *condition, struct node *then)
{
    if (then->kind != NODE_BLOCK)
        then = NODE(tree, NODE_BLOCK, NULL, NULL, then);
    return NODE(tree, NODE_IF, NULL, NULL, condition, then, NULL);
}

struct node *make_not(struct tree *tree, struct node *condition)
{
    if (is_operator(condition, NODE_UNARY, "!"))
        return condition->kids[0];
    return NODE(tree, NODE_UNARY, ctype_scalar(tree, SCALAR_INT), "!", condition);
}

struct node *make_assignment(struct tree *tree, struct node *target, struct node *value)
{
    struct node *assignment = NODE(tree, NODE_ASSIGN, ctype_of_value(tree, target->type), "=", target, value);
    assignment->place = value->place;
    return assignment;
}

struct node *make_cast(struct tree *tree, const struct ctype *type, struct node *value)
{
    struct node *bare = (struct node *)node_bare(value);
    if (can_stand_for(bare->type, type))
        return bare;
    return NODE(tree, NODE_CAST, ctype_of_value(tree, type), NULL,
                bare->type->kind == CTYPE_ARRAY ? value : bare);
}

static struct node *converted(struct tree *tree, const struct ctype *type, struct node *value)
{
    return can_stand_for(value->type, type) ? value : NODE(tree, NODE_CONVERT, type, NULL, value);
}

static enum scalar promoted(const struct ctype *type)
{
    return type->kind == CTYPE_BOOL || type->size < sizeof(int32_t) ? SCALAR_INT : type->scalar;
}

struct node *make_arithmetic(struct tree *tree, struct node *left, const char *symbol, struct node *right)
{
    left = (struct node *)node_bare(left);
    right = (struct node *)node_bare(right);
    if (left->type->kind == CTYPE_POINTER)
        return NODE(tree, NODE_BINARY, ctype_of_value(tree, left->type), symbol, left, right);
    /* The integer types are listed in the order in which one gives way to another. */
    const struct ctype *type = ctype_scalar(tree, MAX(promoted(left->type), promoted(right->type)));
    return NODE(tree, NODE_BINARY, type, symbol, converted(tree, type, left), converted(tree, type, right));
}

struct node *stored_value(struct tree *tree, const struct node *assignment)
{
    if (is_operator(assignment, NODE_ASSIGN, "="))
        return assignment->kids[1];
    struct node *target = assignment->kids[0];
    const struct ctype *type = ctype_of_value(tree, target->type);
    bool is_whole = ctype_is_integer(type) || type->kind == CTYPE_POINTER;
    if (assignment->kind != NODE_ASSIGN) {
        const char *symbol = str_eq(assignment->text, "++") ? "+" : "-";
        return is_whole ? converted(tree, type, make_arithmetic(tree, target, symbol, node_integer(tree, 1)))
                        : NULL;
    }
    struct node *operand = assignment->kids[1];
    const char *symbol = arena_own(&tree->arena, mem_dup(assignment->text, strlen(assignment->text) - 1));
    bool is_shift = strlen(symbol) == 2;
    if (is_whole && !is_shift && ctype_is_integer(node_bare(operand)->type))
        return converted(tree, type, make_arithmetic(tree, target, symbol, operand));
    if (type->kind != CTYPE_NUMBER || type->size < sizeof(int32_t) ||
        (!is_shift && !can_stand_for(operand->type, type)))
        return NULL;
    return NODE(tree, NODE_BINARY, type, symbol, target, operand);
}

struct variable *variable_like(struct tree *tree, const struct variable *variable)
{
    const struct ctype *type = variable->type;
    struct variable *made =
        variable_new(tree, variable->name, type->is_volatile ? type : ctype_of_value(tree, type));
    made->place = variable->place;
    return made;
}

void rename_variable(struct node *node, const struct variable *from, struct variable *to)
{
    if (!node)
        return;
    if (node->kind == NODE_VARIABLE && node->variable == from) {
        node->variable = to;
        node->type = to->type;
    }
    for (size_t i = 0; i < node->count; i++)
        rename_variable(node->kids[i], from, to);
}

void replace_variable(struct tree *tree, struct node **slot, const struct variable *variable,
                      const struct node *value)
{
    struct node *node = *slot;
    if (!node)
        return;
    if (node->kind == NODE_VARIABLE && node->variable == variable) {
        *slot = node_copy(tree, value, NULL);
        return;
    }
    for (size_t i = 0; i < node->count; i++)
        replace_variable(tree, &node->kids[i], variable, value);
}
