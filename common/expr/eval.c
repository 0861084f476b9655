/* Evaluates a tree. Building a space or filling a buffer does this many millions of times, so leaves are read
 * in place, and the common operators on small integers never leave this file. */
#include "common/expr/tree.h"

bool expr_is_true(struct value value)
{
    return value.kind == VALUE_INT    ? value.integer != 0
           : value.kind == VALUE_REAL ? value.real != 0
                                      : value.text[0] != '\0';
}

/* Like the functions below, returns NULL or why there is no result. */
static const char *evaluate_inner(const struct node *node, const struct value *slots, struct value *out);

static inline const char *evaluate(const struct node *node, const struct value *slots, struct value *out)
{
    if (node->op != OP_NAME && node->op != OP_CONSTANT)
        return evaluate_inner(node, slots, out);
    *out = node->op == OP_NAME ? slots[node->slot] : node->constant;
    return NULL;
}

static inline bool is_narrow(const struct value *value)
{
    return value->kind == VALUE_INT && value->integer == (int64_t)value->integer;
}

/* False, with `left` untouched, where the general arithmetic is needed. */
static inline bool apply_narrow(enum op op, struct value *left, const struct value *right)
{
    if (!is_narrow(left) || !is_narrow(right))
        return false;
    int64_t a = (int64_t)left->integer, b = (int64_t)right->integer;
    switch (op) {
    case OP_ADD:
        left->integer += b;
        return true;
    case OP_SUBTRACT:
        left->integer -= b;
        return true;
    case OP_MULTIPLY:
        left->integer = (__int128)a * b;
        return true;
    case OP_FLOOR_DIVIDE:
    case OP_MODULO:
        if (a < 0 || b <= 0)
            return false;
        left->integer = op == OP_MODULO ? a % b : a / b;
        return true;
    default:
        return false;
    }
}

static const char *fold(const struct node *operand, const struct value *slots, struct value *out)
{
    const char *fault = evaluate(operand, slots, out);
    while (!fault && (operand = operand->next)) {
        struct value right;
        fault = evaluate(operand, slots, &right);
        if (!fault && !apply_narrow(operand->join, out, &right))
            fault = arithmetic_binary(operand->join, out, &right);
    }
    return fault;
}

static const char *find(struct value sought, const struct node *list, const struct value *slots,
                        struct value *out)
{
    bool found = false;
    for (const struct node *item = list->first; item; item = item->next) {
        const char *fault = evaluate(item, slots, out);
        if (fault)
            return fault;
        found = found || value_equal(sought, *out);
    }
    *out = value_int(found == (list->join == OP_IN));
    return NULL;
}

static const char *find_in_range(struct value sought, const struct node *range, const struct value *slots,
                                 struct value *out)
{
    __int128 bounds[3] = {0}, *bound = bounds, whole;
    for (const struct node *operand = range->first; operand; operand = operand->next) {
        const char *fault = evaluate(operand, slots, out);
        if (fault)
            return fault;
        if (!is_narrow(out))
            return "a range of other than 64-bit integers";
        *bound++ = out->integer;
    }
    __int128 start = bounds[0], stop = bounds[1], step = bounds[2];
    if (!step)
        return "a range with a step of 0";
    bool found = value_whole(sought, &whole) &&
                 (step > 0 ? start <= whole && whole < stop : stop < whole && whole <= start) &&
                 (whole - start) % step == 0;
    *out = value_int(found == (range->join == OP_IN));
    return NULL;
}

static const char *compare_tuples(const struct node *tuple, const struct value *slots, struct value *out)
{
    const struct node *right = tuple->next;
    bool found = false;
    for (const struct node *other = right->op == OP_LIST ? right->first : right; other; other = other->next) {
        bool is_equal = true;
        for (const struct node *a = tuple->first, *b = other->first; a; a = a->next, b = b->next) {
            struct value mine, theirs;
            const char *fault = evaluate(a, slots, &mine);
            if (fault || (fault = evaluate(b, slots, &theirs)))
                return fault;
            is_equal &= value_equal(mine, theirs);
        }
        found |= is_equal;
    }
    *out = value_int(found == (right->join == OP_IN || right->join == OP_EQUAL));
    return NULL;
}

static bool satisfies(enum order order, enum op op)
{
    switch (op) {
    case OP_LESS:
        return order == ORDER_LESS;
    case OP_LESS_EQUAL:
        return order == ORDER_LESS || order == ORDER_EQUAL;
    case OP_GREATER:
        return order == ORDER_GREATER;
    case OP_GREATER_EQUAL:
        return order == ORDER_GREATER || order == ORDER_EQUAL;
    default:
        return (order == ORDER_EQUAL) == (op == OP_EQUAL);
    }
}

static const char *compare(const struct node *operand, const struct value *slots, struct value *out)
{
    if (operand->op == OP_TUPLE)
        return compare_tuples(operand, slots, out);
    struct value left, right;
    const char *fault = evaluate(operand, slots, &left);
    if (fault)
        return fault;
    bool holds = true;
    while (holds && (operand = operand->next)) {
        if (operand->op == OP_LIST)
            return find(left, operand, slots, out);
        if (operand->op == OP_RANGE)
            return find_in_range(left, operand, slots, out);
        if ((fault = evaluate(operand, slots, &right)))
            return fault;
        enum order order;
        if (left.kind == VALUE_INT && right.kind == VALUE_INT)
            order = left.integer < right.integer    ? ORDER_LESS
                    : left.integer == right.integer ? ORDER_EQUAL
                                                    : ORDER_GREATER;
        else if ((left.kind == VALUE_TEXT) == (right.kind == VALUE_TEXT) || operand->join == OP_EQUAL ||
                 operand->join == OP_NOT_EQUAL)
            order = value_compare(left, right);
        else
            return "an order between text and a number";
        holds = satisfies(order, operand->join);
        left = right;
    }
    *out = value_int(holds);
    return NULL;
}

static const char *evaluate_inner(const struct node *node, const struct value *slots, struct value *out)
{
    const struct node *operand = node->first;
    if (node->op == OP_FOLD)
        return fold(operand, slots, out);
    if (node->op == OP_COMPARE)
        return compare(operand, slots, out);
    const char *fault = evaluate(operand, slots, out);
    if (fault)
        return fault;
    if (node->op == OP_CHOOSE)
        return evaluate(expr_is_true(*out) ? operand->next : operand->next->next, slots, out);
    if (node->op != OP_AND && node->op != OP_OR)
        return arithmetic_unary(node->op, out);
    while (!fault && expr_is_true(*out) == (node->op == OP_AND) && (operand = operand->next))
        fault = evaluate(operand, slots, out);
    return fault;
}

bool expr_eval(const struct expr *expr, const struct value *slots, struct value *out, struct error *err)
{
    struct value result;
    const char *fault = evaluate(expr->root, slots, &result);
    if (fault)
        return err && FAIL(err, ERR_BAD_JOB, "%s in \"%.200s\"", fault, expr->text);
    *out = result;
    return true;
}
