/* Gives loops the shape that loop_counted knows, and works out from the counter what goes up with it.
 *
 *   int k = 0;                         for (int k = 0; k < n; k++) {
 *   while (n > k) {                        global float *p_2 = p + (long)k * m;
 *       s += *p;                ─▶         s += *p_2;
 *       p += m;                            p_2 += m;
 *       k = k + 1;                     }
 *   }                                  p += (0 < n ? (long)n : 0) * m;
 *
 * The last line is there only if `p` is read again, and split_variables clears `p_2 += m` away. Products are
 * taken in 64 bits, since they may overflow where the sums did not.
 *
 * A counter that goes down is the complement of one that goes up, which overflows just where that did:
 *
 *   for (int k = n; k > m; k--)   ─▶   for (int k_up = ~n; k_up < ~m; k_up++) {
 *                                          int k = ~k_up;
 */
#include "reader/transform/plain_passes.h"

/* A statement that adds to a variable or takes from it. */
struct bump {
    struct variable *variable;
    struct node *amount;
    bool is_down;
};

static bool is_bump(struct tree *tree, const struct node *node, struct bump *out)
{
    struct variable *variable = node && target_of(node) ? target_of(node)->variable : NULL;
    if (!variable || !(ctype_is_integer(variable->type) || variable->type->kind == CTYPE_POINTER))
        return false;
    const struct node *sum = node_bare(stored_value(tree, node));
    bool is_down = is_operator(sum, NODE_BINARY, "-");
    if (!is_down && !is_operator(sum, NODE_BINARY, "+"))
        return false;
    size_t own = !is_down && node_bare(sum->kids[1])->variable == variable;
    struct node *amount = (struct node *)node_bare(sum->kids[1 - own]);
    if (node_bare(sum->kids[own])->variable != variable || !ctype_is_integer(amount->type) ||
        node_names(amount, variable))
        return false;
    *out = (struct bump){variable, amount, is_down};
    return true;
}

static bool is_integer(const struct node *node, int64_t value)
{
    return node_bare(node)->is_known && node_bare(node)->value == value;
}

static struct node *make_bump(struct tree *tree, struct bump bump)
{
    struct node *target = node_variable(tree, bump.variable);
    if (is_integer(bump.amount, 1))
        return NODE(tree, NODE_POSTFIX, target->type, bump.is_down ? "--" : "++", target);
    return NODE(tree, NODE_ASSIGN, target->type, bump.is_down ? "-=" : "+=", target, bump.amount);
}

static size_t count_assignments(const struct node *node, const struct variable *variable)
{
    size_t count = node && target_of(node) && variable_of(target_of(node)) == variable;
    for (size_t i = 0; node && i < node->count; i++)
        count += count_assignments(node->kids[i], variable);
    return count;
}

struct within {
    const struct tree *tree;
    const struct node *statement;
};

static bool may_differ(const struct node *node, const void *argument)
{
    const struct within *in = argument;
    if (node->kind == NODE_VARIABLE)
        return !node->is_known &&
               (!is_register(in->tree, node->variable) || node_assigns(in->statement, node->variable) ||
                node_declares(in->statement, node->variable));
    if (is_operator(node, NODE_BINARY, "/") || is_operator(node, NODE_BINARY, "%"))
        return !node_bare(node->kids[1])->is_known;
    return node->function != NULL;
}

/* Whether an expression is the same before, in and after a statement, and harmless to evaluate there. */
static bool is_steady(const struct tree *tree, const struct node *value, const struct node *statement)
{
    return !node_has_effects(value) && !node_loads(value) &&
           !node_any(value, may_differ, &(struct within){tree, statement});
}

static bool is_changing(const struct tree *tree, const struct node *loop, const struct node *operand)
{
    const struct variable *variable = node_bare(operand)->variable;
    return variable && node_assigns(loop, variable) && is_register(tree, variable);
}

/* while (k-- > m) { ... }   ─▶   while (k > m) { k--; ... } k--;
 * An unsigned `k--`, `k` or `k != 0` is compared with 0 in that way. */
static void shape_countdown(struct tree *tree, struct node *block, size_t at)
{
    struct node *loop = block->kids[at], *test = (struct node *)node_bare(loop_test(loop));
    if (!test)
        return;
    bool is_compared = is_operator(test, NODE_BINARY, ">") || is_operator(test, NODE_BINARY, ">=");
    bool is_unequal = is_operator(test, NODE_BINARY, "!=") && is_integer(test->kids[1], 0);
    struct node *left = (struct node *)node_bare(is_compared || is_unequal ? test->kids[0] : test);
    bool steps = is_operator(left, NODE_POSTFIX, "--");
    struct variable *counter = steps ? left->kids[0]->variable : left->variable;
    if (!counter || !ctype_is_integer(counter->type) || counter->type->size < sizeof(int32_t) ||
        !is_register(tree, counter) || body_jumps(loop_body(loop)) ||
        (is_compared ? node_names(test->kids[1], counter) : scalar_is_signed(counter->type->scalar)))
        return;
    if (steps) {
        struct bump down = {counter, node_integer(tree, 1), true};
        if (is_live_after(tree, loop, counter))
            insert_statement(tree, block, at + 1, make_bump(tree, down));
        insert_statement(tree, loop_body(loop), 0, make_bump(tree, down));
        *left = *node_variable(tree, counter);
    }
    if (!is_compared)
        loop->kids[loop->kind != NODE_WHILE] =
            NODE(tree, NODE_BINARY, ctype_scalar(tree, SCALAR_INT), ">", left,
                 NODE(tree, NODE_CONVERT, ctype_of_value(tree, counter->type), NULL, node_integer(tree, 0)));
}

/* The variable that the test compares, which this puts on its left. */
static struct variable *find_counter(const struct tree *tree, const struct node *loop)
{
    static const char *const mirrors[][2] = {
        {"<", ">"}, {">", "<"}, {"<=", ">="}, {">=", "<="}, {"!=", "!="}};
    struct node *test = (struct node *)node_bare(loop_test(loop));
    if (!test)
        return NULL;
    if (is_changing(tree, loop, test))
        return test->variable;
    for (size_t i = 0; i < COUNT(mirrors); i++) {
        if (!is_operator(test, NODE_BINARY, mirrors[i][0]) || node_has_effects(test))
            continue;
        struct node *left = test->kids[0], *right = test->kids[1];
        if (is_changing(tree, loop, left))
            return node_bare(left)->variable;
        if (!is_changing(tree, loop, right))
            return NULL;
        test->text = mirrors[i][1];
        test->kids[0] = right;
        test->kids[1] = left;
        return node_bare(right)->variable;
    }
    return NULL;
}

/* Makes the counter's one bump the whole step of a `for`, where that can be done. */
static void isolate_step(struct tree *tree, struct node *loop, struct variable *counter)
{
    struct node *body = loop_body(loop), *step = loop->kind == NODE_FOR ? loop->kids[2] : NULL;
    struct bump bump;
    if (is_bump(tree, step, &bump) && bump.variable == counter) {
        loop->kids[2] = make_bump(tree, bump);
        return;
    }
    if (leaves_by(body, NODE_CONTINUE) || count_assignments(loop, counter) != 1)
        return;
    struct node *turn = NODE(tree, NODE_BLOCK, NULL, NULL, step);
    tidy_block(tree, turn);
    node_splice(tree, turn, 0, 0, body->count, body->kids);
    size_t at = 0;
    while (at < turn->count && !(is_bump(tree, turn->kids[at], &bump) && bump.variable == counter))
        at++;
    if (at == turn->count || !is_steady(tree, bump.amount, loop))
        return;
    struct node *after = node_make(tree, NODE_BLOCK, NULL, NULL, turn->count - at - 1, turn->kids + at + 1);
    if (leaves_by(after, NODE_BREAK))
        return;
    if (node_names(after, counter)) {
        struct variable *next = variable_like(tree, counter);
        rename_variable(after, counter, next);
        turn->kids[at] = node_declare(tree, next, node_copy(tree, stored_value(tree, turn->kids[at]), NULL));
    } else {
        cut_statements(tree, turn, at, at + 1);
    }
    struct node *made = NODE(tree, NODE_FOR, NULL, NULL, NULL, loop_test(loop), make_bump(tree, bump), turn);
    made->hints = loop->hints;
    made->place = loop->place;
    *loop = *made;
}

/* Moves the counter's declaration into the loop at `*at`, if it lies in this block and can move. */
static bool adopt_declaration(struct tree *tree, struct node *block, size_t *at,
                              const struct variable *counter)
{
    struct node *loop = block->kids[*at];
    size_t from = *at;
    while (from > 0 && !count_mentions(block->kids[from - 1], counter))
        from--;
    struct node *declaration = from ? block->kids[from - 1] : NULL;
    if (!declaration || declaration->kind != NODE_DECLARE || declaration->variable != counter ||
        !declaration->kids[0])
        return false;
    for (size_t i = *at + 1; i < block->count; i++)
        if (node_names(block->kids[i], counter))
            return false;
    for (size_t i = from; i < *at; i++)
        if (node_has_effects(declaration) ||
            (node_has_effects(block->kids[i]) && !is_steady(tree, declaration->kids[0], block->kids[i])))
            return false;
    loop->kids[0] = declaration;
    cut_statements(tree, block, from - 1, from);
    --*at;
    return true;
}

/* What the counter is before the loop: the constant that it was just given, or else its name. */
static struct node *value_before(struct tree *tree, const struct node *block, size_t at,
                                 struct variable *counter)
{
    while (at > 0 && !count_mentions(block->kids[at - 1], counter) && block->kids[at - 1]->kind != NODE_CASE)
        at--;
    const struct node *last = at ? block->kids[at - 1] : NULL, *value = NULL;
    if (last && last->kind == NODE_DECLARE && last->variable == counter)
        value = last->kids[0];
    if (is_operator(last, NODE_ASSIGN, "=") && last->kids[0]->variable == counter)
        value = last->kids[1];
    return value && node_bare(value)->is_known ? node_copy(tree, value, NULL) : node_variable(tree, counter);
}

/* Whether a counter that goes up by one cannot start beyond the limit of its `!=`. */
static bool starts_below_limit(const struct counted *counted, const struct node *test)
{
    const struct node *first = node_bare(counted->first), *limit = node_bare(counted->limit);
    const struct ctype *type = counted->counter->type;
    if (counted->step != 1 || !first->is_known || first->value < 0)
        return false;
    if (limit->is_known)
        return first->value <= limit->value && limit->value <= scalar_max(type->scalar);
    return first->value == 0 && !scalar_is_signed(type->scalar) && can_stand_for(test->kids[0]->type, type);
}

static bool prove_counted(const struct tree *tree, struct node *loop, struct counted *out)
{
    AUTO_USES uses = uses_find(tree);
    struct node *test = loop->kids[1];
    if (!is_operator(test, NODE_BINARY, "!="))
        return loop_counted(&uses, loop, out);
    test->text = "<";
    if (loop_counted(&uses, loop, out) && starts_below_limit(out, test))
        return true;
    test->text = "!=";
    return false;
}

static struct node *complement(struct tree *tree, const struct ctype *type, struct node *value)
{
    const struct node *bare = node_bare(value);
    type = ctype_of_value(tree, type);
    if (bare->is_known && bare->value >= 0 && bare->value <= INT32_MAX && type->scalar == SCALAR_INT)
        return node_integer(tree, ~bare->value);
    return NODE(tree, NODE_UNARY, type, "~", make_cast(tree, type, value));
}

/* Makes a loop that counts down count up, if it is counted then. */
static bool turn_around(struct tree *tree, struct node *loop, struct counted *out)
{
    struct node *start = loop->kids[0], *test = loop->kids[1], *step = loop->kids[2], *body = loop->kids[3];
    struct variable *counter = start->variable;
    bool is_inclusive = is_operator(test, NODE_BINARY, ">=");
    struct bump bump;
    if ((!is_inclusive && !is_operator(test, NODE_BINARY, ">")) || !is_bump(tree, step, &bump) ||
        bump.variable != counter || !bump.is_down || !ctype_is_integer(counter->type) ||
        count_assignments(loop, counter) != 1 || !is_register(tree, counter) ||
        node_names(test->kids[1], counter))
        return false;
    /* Widening without a sign does not keep the complement. */
    const struct ctype *compared = test->kids[0]->type;
    if (!ctype_is_integer(compared) ||
        (!scalar_is_signed(counter->type->scalar) && compared->size > counter->type->size))
        return false;
    AUTO(free) char *name = str_format("%s_up", counter->name);
    struct variable *up = variable_new(tree, name, ctype_of_value(tree, counter->type));
    struct node *left = node_copy(tree, test->kids[0], NULL);
    rename_variable(left, counter, up);
    loop->kids[0] = node_declare(tree, up, complement(tree, up->type, start->kids[0]));
    loop->kids[1] = NODE(tree, NODE_BINARY, test->type, is_inclusive ? "<=" : "<", left,
                         complement(tree, compared, test->kids[1]));
    loop->kids[2] = make_bump(tree, (struct bump){up, bump.amount});
    insert_statement(tree, body, 0,
                     node_declare(tree, counter, complement(tree, up->type, node_variable(tree, up))));
    if (prove_counted(tree, loop, out))
        return true;
    cut_statements(tree, body, 0, 1);
    loop->kids[0] = start;
    loop->kids[1] = test;
    loop->kids[2] = step;
    return false;
}

static struct node *widened(struct tree *tree, struct node *value)
{
    value = (struct node *)node_bare(value);
    return value->type->size == sizeof(int64_t) ? value
                                                : make_cast(tree, ctype_scalar(tree, SCALAR_LONG), value);
}

static struct node *first_of(struct tree *tree, const struct counted *counted)
{
    return make_cast(tree, counted->counter->type, node_copy(tree, counted->first, NULL));
}

/* How many turns have gone before this one. */
static struct node *turns_so_far(struct tree *tree, const struct counted *counted)
{
    struct node *turns = node_variable(tree, counted->counter);
    if (!is_integer(counted->first, 0))
        turns = make_arithmetic(tree, widened(tree, turns), "-", first_of(tree, counted));
    return counted->step == 1 ? turns : make_arithmetic(tree, turns, "/", node_integer(tree, counted->step));
}

static struct node *turns_in_all(struct tree *tree, const struct node *loop, const struct counted *counted)
{
    struct node *enters = node_copy(tree, loop->kids[1], NULL);
    replace_variable(tree, &enters, counted->counter, first_of(tree, counted));
    /* Both ends as the test compares them, which may be without their signs. */
    const struct ctype *compared = enters->kids[0]->type;
    struct node *turns = widened(tree, make_cast(tree, compared, node_copy(tree, counted->limit, NULL)));
    if (!is_integer(counted->first, 0))
        turns = make_arithmetic(tree, turns, "-", make_cast(tree, compared, first_of(tree, counted)));
    int64_t more = counted->step - !counted->is_inclusive;
    if (more)
        turns = make_arithmetic(tree, turns, "+", node_integer(tree, more));
    if (counted->step > 1)
        turns = make_arithmetic(tree, turns, "/", node_integer(tree, counted->step));
    return NODE(tree, NODE_CHOICE, turns->type, NULL, enters, turns,
                NODE(tree, NODE_CONVERT, turns->type, NULL, node_integer(tree, 0)));
}

static struct node *times(struct tree *tree, struct node *turns, const struct node *amount)
{
    if (is_integer(amount, 1))
        return turns;
    return make_arithmetic(tree, widened(tree, turns), "*", node_copy(tree, amount, NULL));
}

/* Whether all that the loop does to the variable is to bump it by steady amounts, on every turn. */
static bool goes_in_step(struct tree *tree, const struct node *loop, const struct variable *variable)
{
    const struct node *body = loop_body(loop);
    size_t bumps = 0;
    struct bump bump;
    for (size_t i = 0; i < body->count; i++)
        bumps += is_bump(tree, body->kids[i], &bump) && bump.variable == variable &&
                 is_steady(tree, bump.amount, loop);
    return bumps == count_assignments(loop, variable) && !node_declares(loop, variable) &&
           is_register(tree, variable);
}

static void derive_from_counter(struct tree *tree, struct node *block, size_t at,
                                const struct counted *counted, struct variable *variable)
{
    struct node *loop = block->kids[at], *body = loop_body(loop), *value = node_variable(tree, variable);
    bool outlasts = is_live_after(tree, loop, variable);
    struct bump bump;
    for (size_t i = 0; i < body->count; i++) {
        if (!is_bump(tree, body->kids[i], &bump) || bump.variable != variable)
            continue;
        value = make_arithmetic(tree, value, bump.is_down ? "-" : "+",
                                times(tree, turns_so_far(tree, counted), bump.amount));
        if (outlasts) {
            bump.amount = times(tree, turns_in_all(tree, loop, counted), bump.amount);
            insert_statement(tree, block, at + 1, make_bump(tree, bump));
        }
    }
    struct variable *derived = variable_like(tree, variable);
    rename_variable(body, variable, derived);
    insert_statement(tree, body, 0, node_declare(tree, derived, make_cast(tree, derived->type, value)));
}

/* Returns where the loop now is. */
static size_t derive_inductions(struct tree *tree, struct node *block, size_t at, struct counted *counted)
{
    struct node *loop = block->kids[at], *body = loop_body(loop);
    struct bump bump;
    for (size_t i = 0; i < body->count; i++) {
        if (!is_bump(tree, body->kids[i], &bump) || !goes_in_step(tree, loop, bump.variable))
            continue;
        if (!is_steady(tree, counted->first, loop)) {
            AUTO(free) char *name = str_format("%s_first", counted->counter->name);
            struct variable *first = variable_new(tree, name, counted->counter->type);
            insert_statement(tree, block, at++, node_declare(tree, first, loop->kids[0]->kids[0]));
            counted->first = loop->kids[0]->kids[0] = node_variable(tree, first);
        }
        derive_from_counter(tree, block, at, counted, bump.variable);
    }
    return at;
}

/* Returns where the loop now is. */
static size_t shape_loop(struct tree *tree, struct node *block, size_t at)
{
    struct node *loop = block->kids[at];
    shape_countdown(tree, block, at);
    struct variable *counter = find_counter(tree, loop);
    if (counter)
        isolate_step(tree, loop, counter);
    if (!counter || loop->kind != NODE_FOR)
        return at;
    bool outlasts = false;
    if (!adopt_declaration(tree, block, &at, counter)) {
        outlasts = is_live_after(tree, loop, counter);
        struct variable *own = variable_like(tree, counter);
        rename_variable(loop, counter, own);
        loop->kids[0] = node_declare(tree, own, value_before(tree, block, at, counter));
    }
    struct counted counted;
    bool is_down = !prove_counted(tree, loop, &counted);
    if (is_down && !turn_around(tree, loop, &counted)) {
        if (outlasts)
            rename_variable(loop, TAKE(loop->kids[0])->variable, counter);
        return at;
    }
    if (outlasts) {
        struct node *gone = times(tree, turns_in_all(tree, loop, &counted), node_integer(tree, counted.step));
        insert_statement(tree, block, at + 1, make_bump(tree, (struct bump){counter, gone, is_down}));
    }
    return derive_inductions(tree, block, at, &counted);
}

void shape_loops(struct tree *tree, struct node *block)
{
    for (size_t at = 0; at < block->count; at++) {
        struct node *statement = block->kids[at];
        for (size_t i = 0; i < statement->count; i++)
            if (statement->kids[i] && statement->kids[i]->kind == NODE_BLOCK)
                shape_loops(tree, statement->kids[i]);
        if (statement->kind == NODE_FOR || statement->kind == NODE_WHILE)
            at = shape_loop(tree, block, at);
    }
}
