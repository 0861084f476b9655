/* What can be told of an expression without evaluating it. */
#include "common/expr/tree.h"

static bool node_uses(const struct node *node, size_t first, size_t count)
{
    if (node->op == OP_NAME)
        return node->slot >= first && node->slot - first < count;
    for (const struct node *operand = node->first; operand; operand = operand->next)
        if (node_uses(operand, first, count))
            return true;
    return false;
}

bool expr_uses(const struct expr *expr, size_t first, size_t count)
{
    return expr && node_uses(expr->root, first, count);
}

const char *expr_text(const struct expr *expr)
{
    return expr->text;
}

struct conditions {
    struct arena *arena;
    const char *text;
    const struct expr **list;
    size_t count;
};

static void add_condition(struct conditions *conditions, const struct node *node)
{
    struct expr *expr = ARENA_ARRAY(conditions->arena, struct expr, 1);
    *expr = (struct expr){conditions->text, node};
    PUSH(conditions->list, conditions->count) = expr;
}

static void add_conditions(struct conditions *conditions, const struct node *node)
{
    if (node->op == OP_AND) {
        for (const struct node *operand = node->first; operand; operand = operand->next)
            add_conditions(conditions, operand);
    } else if (node->op == OP_COMPARE) {
        for (const struct node *left = node->first; left->next; left = left->next) {
            struct node *link = ARENA_ARRAY(conditions->arena, struct node, 3);
            link[0] = (struct node){OP_COMPARE, .first = &link[1]};
            link[1] = *left;
            link[2] = *left->next;
            link[1].next = &link[2];
            link[2].next = NULL;
            add_condition(conditions, link);
        }
    } else {
        add_condition(conditions, node);
    }
}

const struct expr *const *expr_conditions(struct arena *arena, const struct expr *expr, size_t *count)
{
    struct conditions conditions = {arena, expr->text};
    add_conditions(&conditions, expr->root);
    *count = conditions.count;
    return arena_own(arena, conditions.list);
}

/* Descriptions end up in stored hashes, so these words must stay as they are. */
static const char *const words[] = {
    [OP_CHOOSE] = "if",
    [OP_COMPARE] = "compare",
    [OP_LIST] = "list",
    [OP_RANGE] = "range",
    [OP_TUPLE] = "tuple",
    [OP_AND] = "and",
    [OP_OR] = "or",
    [OP_NOT] = "not",
    [OP_NEGATE] = "neg",
    [OP_PLUS] = "pos",
    [OP_INVERT] = "~",
    [OP_ABS] = "abs",
    [OP_INT] = "int",
    [OP_FLOAT] = "float",
    [OP_ADD] = "+",
    [OP_SUBTRACT] = "-",
    [OP_MULTIPLY] = "*",
    [OP_DIVIDE] = "/",
    [OP_FLOOR_DIVIDE] = "//",
    [OP_MODULO] = "%",
    [OP_POWER] = "**",
    [OP_BIT_AND] = "&",
    [OP_BIT_OR] = "|",
    [OP_BIT_XOR] = "^",
    [OP_SHIFT_LEFT] = "<<",
    [OP_SHIFT_RIGHT] = ">>",
    [OP_MIN] = "min",
    [OP_MAX] = "max",
    [OP_CEIL_DIV] = "ceil_div",
    [OP_ROUND_UP] = "round_up",
    [OP_LESS] = "<",
    [OP_LESS_EQUAL] = "<=",
    [OP_GREATER] = ">",
    [OP_GREATER_EQUAL] = ">=",
    [OP_EQUAL] = "==",
    [OP_NOT_EQUAL] = "!=",
    [OP_IN] = "in",
    [OP_NOT_IN] = "not_in",
};

static void describe_constant(struct value value, struct buf *out)
{
    if (value.kind == VALUE_TEXT)
        buf_printf(out, "%zu'%s ", strlen(value.text), value.text);
    else
        buf_printf(out, "%s ", value_show(value).text);
}

/* In postfix, where (a * b) * c reads as a * b * c does. */
static void describe(const struct node *node, struct buf *out)
{
    if (node->op == OP_CONSTANT) {
        describe_constant(node->constant, out);
        return;
    }
    if (node->op == OP_NAME) {
        buf_printf(out, "$%.*s ", (int)expr_name_length(node->name), node->name);
        return;
    }
    /* The text "-1" is the JSON number -1. */
    if (node->op == OP_NEGATE && node->first->op == OP_CONSTANT) {
        struct value negated = node->first->constant;
        if (!arithmetic_unary(OP_NEGATE, &negated)) {
            describe_constant(negated, out);
            return;
        }
    }
    size_t count = 0;
    for (const struct node *operand = node->first; operand; operand = operand->next, count++) {
        describe(operand, out);
        if (count && (node->op == OP_FOLD || node->op == OP_COMPARE))
            buf_printf(out, "%s ", words[operand->join]);
    }
    if (node->op != OP_FOLD)
        buf_printf(out, "%s:%zu ", words[node->op], count);
}

void expr_describe(const struct expr *expr, struct buf *out)
{
    describe(expr->root, out);
}
