/* Text to tree, by precedence climbing straight over the characters. */
#include "common/base/text.h"
#include "common/expr/tree.h"

enum level {
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARE,
    LEVEL_BIT_OR,
    LEVEL_BIT_XOR,
    LEVEL_BIT_AND,
    LEVEL_SHIFT,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_UNARY,
};

/* A token comes before those that are its prefixes. */
static const struct infix {
    const char *token;
    enum level level;
    enum op op;
} infixes[] = {
    {"or", LEVEL_OR, OP_OR},
    {"||", LEVEL_OR, OP_OR},
    {"and", LEVEL_AND, OP_AND},
    {"&&", LEVEL_AND, OP_AND},
    {"<<", LEVEL_SHIFT, OP_SHIFT_LEFT},
    {">>", LEVEL_SHIFT, OP_SHIFT_RIGHT},
    {"<=", LEVEL_COMPARE, OP_LESS_EQUAL},
    {">=", LEVEL_COMPARE, OP_GREATER_EQUAL},
    {"==", LEVEL_COMPARE, OP_EQUAL},
    {"!=", LEVEL_COMPARE, OP_NOT_EQUAL},
    {"<", LEVEL_COMPARE, OP_LESS},
    {">", LEVEL_COMPARE, OP_GREATER},
    {"in", LEVEL_COMPARE, OP_IN},
    {"not", LEVEL_COMPARE, OP_NOT_IN},
    {"|", LEVEL_BIT_OR, OP_BIT_OR},
    {"^", LEVEL_BIT_XOR, OP_BIT_XOR},
    {"&", LEVEL_BIT_AND, OP_BIT_AND},
    {"+", LEVEL_SUM, OP_ADD},
    {"-", LEVEL_SUM, OP_SUBTRACT},
    {"*", LEVEL_PRODUCT, OP_MULTIPLY},
    {"//", LEVEL_PRODUCT, OP_FLOOR_DIVIDE},
    {"/", LEVEL_PRODUCT, OP_DIVIDE},
    {"%", LEVEL_PRODUCT, OP_MODULO},
};

static const struct {
    const char *token;
    enum op op;
} prefixes[] = {{"-", OP_NEGATE}, {"+", OP_PLUS}, {"~", OP_INVERT}, {"!", OP_NOT}};

static const struct function {
    const char *name;
    enum op op;
    size_t arity; /* 0: two or more */
} functions[] = {
    {"min", OP_MIN, 0}, {"max", OP_MAX, 0},     {"abs", OP_ABS, 1},           {"ceil_div", OP_CEIL_DIV, 2},
    {"int", OP_INT, 1}, {"float", OP_FLOAT, 1}, {"round_up", OP_ROUND_UP, 2}, {"pow", OP_POWER, 2},
};

struct parser {
    struct arena *arena;
    const char *text, *at;
    const char *const *names;
    size_t name_count;
    unsigned depth;
    size_t loose_tuples; /* those that no comparison has taken */
    struct error *err;
};

#define REJECT(parser, ...) (error_set((parser)->err, ERR_BAD_JOB, __VA_ARGS__), (struct node *)NULL)

static bool is_letter(char c)
{
    return c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

size_t expr_name_length(const char *text)
{
    size_t length = 0;
    while (is_letter(text[length]) || (length && is_digit(text[length])))
        length++;
    return length;
}

static void advance(struct parser *parser, size_t length)
{
    parser->at += length;
    parser->at += strspn(parser->at, " \t\r\n");
}

static bool sees(const struct parser *parser, const char *token)
{
    return parser->at[0] == token[0] && str_starts(parser->at, token) &&
           (!is_letter(token[0]) || expr_name_length(parser->at) == strlen(token));
}

static bool accept(struct parser *parser, const char *token)
{
    if (!sees(parser, token))
        return false;
    advance(parser, strlen(token));
    return true;
}

static struct node *expected(struct parser *parser, const char *what)
{
    if (!*parser->at)
        return REJECT(parser, "expected %s at the end of \"%.200s\"", what, parser->text);
    const char *hint = *parser->at == '='   ? "; compare with =="
                       : *parser->at == '?' ? "; write \"a if condition else b\""
                                            : "";
    return REJECT(parser, "expected %s before \"%.24s\" in \"%.200s\"%s", what, parser->at, parser->text,
                  hint);
}

static struct node *new_node(struct parser *parser, enum op op, struct node *first)
{
    struct node *node = ARENA_ARRAY(parser->arena, struct node, 1);
    node->op = op;
    node->first = first;
    return node;
}

static struct node *new_constant(struct parser *parser, struct value value)
{
    struct node *node = new_node(parser, OP_CONSTANT, NULL);
    node->constant = value;
    return node;
}

static struct node *parse_conditional(struct parser *parser);
static struct node *parse_unary(struct parser *parser);
static struct node *parse_not(struct parser *parser);

/* Every rule that can lead back to itself is entered through here. */
static struct node *nested(struct parser *parser, struct node *(*rule)(struct parser *))
{
    if (parser->depth == EXPR_MAX_DEPTH)
        return REJECT(parser, "the expression is nested more than %d deep", EXPR_MAX_DEPTH);
    parser->depth++;
    struct node *node = rule(parser);
    parser->depth--;
    return node;
}

static struct node *parse_operand_of(struct parser *parser, enum op op, struct node *(*rule)(struct parser *))
{
    struct node *operand = nested(parser, rule);
    return operand ? new_node(parser, op, operand) : NULL;
}

static size_t operand_count(const struct node *node)
{
    size_t count = 0;
    for (const struct node *operand = node->first; operand; operand = operand->next)
        count++;
    return count;
}

/* What follows an opening bracket. */
static struct node *parse_items(struct parser *parser, const char *close)
{
    struct node *list = new_node(parser, OP_LIST, NULL);
    for (struct node **link = &list->first; !accept(parser, close); link = &(*link)->next) {
        if (!(*link = nested(parser, parse_conditional)))
            return NULL;
        if (!accept(parser, ",") && !sees(parser, close)) {
            AUTO(free) char *wanted = str_format("\",\" or \"%s\"", close);
            return expected(parser, wanted);
        }
    }
    return list;
}

static struct node *parse_range(struct parser *parser)
{
    struct node *range = accept(parser, "(") ? parse_items(parser, ")") : expected(parser, "\"(\"");
    if (!range)
        return NULL;
    size_t count = operand_count(range);
    if (count < 1 || count > 3)
        return REJECT(parser, "range takes one to three arguments in \"%.200s\"", parser->text);
    if (count == 1) {
        struct node *start = new_constant(parser, value_int(0));
        start->next = range->first;
        range->first = start;
    }
    if (count < 3)
        range->first->next->next = new_constant(parser, value_int(1));
    range->op = OP_RANGE;
    return range;
}

static struct node *parse_list(struct parser *parser)
{
    if (accept(parser, "range"))
        return parse_range(parser);
    if (accept(parser, "{"))
        return parse_items(parser, "}");
    if (accept(parser, "["))
        return parse_items(parser, "]");
    return accept(parser, "(") ? parse_items(parser, ")") : expected(parser, "a list such as [1, 2]");
}

static struct node *parse_call(struct parser *parser, const char *name)
{
    const struct function *function = functions;
    while (!str_eq(function->name, name))
        if (++function == functions + COUNT(functions))
            return REJECT(
                parser, "unknown function \"%s\" (known: min, max, abs, pow, int, float, ceil_div, round_up)",
                name);
    struct node *call = parse_items(parser, ")");
    if (!call)
        return NULL;
    size_t count = operand_count(call);
    for (struct node *operand = call->first; operand; operand = operand->next)
        operand->join = function->op;
    static const char *const arities[] = {"two or more arguments", "one argument", "two arguments"};
    if (function->arity ? count != function->arity : count < 2)
        return REJECT(parser, "%s takes %s in \"%.200s\"", name, arities[function->arity], parser->text);
    call->op = function->arity == 1 ? function->op : OP_FOLD;
    return call;
}

static struct node *unknown_name(struct parser *parser, const char *name)
{
    AUTO_BUF list = {0};
    AUTO(free) const char **known = NEW_ARRAY(const char *, parser->name_count);
    size_t count = 0;
    for (size_t i = 0; i < parser->name_count; i++) {
        if (parser->names[i]) {
            buf_printf(&list, "%s%s", count ? ", " : "", parser->names[i]);
            known[count++] = parser->names[i];
        }
    }
    if (!count)
        return REJECT(parser, "unknown name \"%s\" (only numbers can stand here)", name);
    const char *nearest = text_nearest(name, known, count);
    if (nearest)
        return REJECT(parser, "unknown name \"%s\" (known: %s); did you mean \"%s\"?", name, list.data,
                      nearest);
    return REJECT(parser, "unknown name \"%s\" (known: %s)", name, list.data);
}

static struct node *parse_name(struct parser *parser)
{
    const char *start = parser->at;
    AUTO(free) char *name = mem_dup(start, expr_name_length(start));
    advance(parser, strlen(name));
    if (accept(parser, "("))
        return parse_call(parser, name);
    for (size_t slot = 0; slot < parser->name_count; slot++) {
        if (str_eq(parser->names[slot], name)) {
            struct node *node = new_node(parser, OP_NAME, NULL);
            node->slot = slot;
            node->name = start;
            return node;
        }
    }
    if (str_eq(name, "True") || str_eq(name, "true"))
        return new_constant(parser, value_int(1));
    if (str_eq(name, "False") || str_eq(name, "false"))
        return new_constant(parser, value_int(0));
    return unknown_name(parser, name);
}

static struct node *parse_text(struct parser *parser)
{
    const char *start = parser->at + 1, *end = strchr(start, *parser->at);
    if (!end)
        return REJECT(parser, "a quote is not closed in \"%.200s\"", parser->text);
    const char *text = arena_own(parser->arena, mem_dup(start, end - start));
    advance(parser, end + 1 - parser->at);
    return new_constant(parser, (struct value){VALUE_TEXT, .text = text});
}

static struct node *parse_number(struct parser *parser)
{
    struct value number;
    size_t length = value_scan(parser->at, &number);
    if (!length)
        return REJECT(parser, "the number at \"%.48s\" is malformed or too large", parser->at);
    advance(parser, length);
    return new_constant(parser, number);
}

/* `first` is the item that has been read already, or NULL. */
static struct node *parse_tuple(struct parser *parser, struct node *first, const char *close)
{
    struct node *tuple = parse_items(parser, close);
    if (!tuple)
        return NULL;
    if (first) {
        first->next = tuple->first;
        tuple->first = first;
    }
    tuple->op = OP_TUPLE;
    parser->loose_tuples++;
    return tuple;
}

static struct node *parse_atom(struct parser *parser)
{
    if (accept(parser, "["))
        return parse_tuple(parser, NULL, "]");
    if (accept(parser, "(")) {
        struct node *inner = nested(parser, parse_conditional);
        if (inner && accept(parser, ","))
            return parse_tuple(parser, inner, ")");
        return !inner || accept(parser, ")") ? inner : expected(parser, "\")\"");
    }
    char first = *parser->at;
    if (first == '\'' || first == '"')
        return parse_text(parser);
    if (is_digit(first) || (first == '.' && is_digit(parser->at[1])))
        return parse_number(parser);
    return is_letter(first) && !sees(parser, "not") ? parse_name(parser) : expected(parser, "a value");
}

/* A power binds tighter than a sign on its left, and looser than one on its right. */
static struct node *parse_unary(struct parser *parser)
{
    for (size_t i = 0; i < COUNT(prefixes); i++)
        if (accept(parser, prefixes[i].token))
            return parse_operand_of(parser, prefixes[i].op, parse_unary);
    struct node *base = parse_atom(parser);
    if (!base || !accept(parser, "**"))
        return base;
    if (!(base->next = nested(parser, parse_unary)))
        return NULL;
    base->next->join = OP_POWER;
    return new_node(parser, OP_FOLD, base);
}

static const struct infix *next_infix(const struct parser *parser)
{
    for (size_t i = 0; i < COUNT(infixes); i++)
        if (sees(parser, infixes[i].token))
            return &infixes[i];
    return NULL;
}

static struct node *parse_from(struct parser *parser, enum level least);

/* If the comparison is one that tuples can stand in, they are no longer loose. */
static void take_tuples(struct parser *parser, const struct node *left)
{
    const struct node *right = left->next;
    bool is_list = right->op == OP_LIST;
    if (left->op != OP_TUPLE || right->next ||
        (!is_list && right->join != OP_EQUAL && right->join != OP_NOT_EQUAL))
        return;
    size_t taken = 1, length = operand_count(left);
    for (const struct node *other = is_list ? right->first : right; other; other = other->next, taken++)
        if (other->op != OP_TUPLE || operand_count(other) != length)
            return;
    parser->loose_tuples -= taken;
}

/* The operators of one level that follow `first`, with their operands. */
static struct node *parse_run(struct parser *parser, struct node *first, enum level level)
{
    struct node *last = first;
    for (const struct infix *infix; (infix = next_infix(parser)) && infix->level == level;) {
        advance(parser, strlen(infix->token));
        if (infix->op == OP_NOT_IN && !accept(parser, "in"))
            return expected(parser, "\"in\"");
        bool is_membership = infix->op == OP_IN || infix->op == OP_NOT_IN;
        last = last->next = is_membership ? parse_list(parser) : parse_from(parser, level + 1);
        if (!last)
            return NULL;
        last->join = infix->op;
        if (is_membership && (infix = next_infix(parser)) && infix->level >= level)
            return expected(parser, "\"and\", \"or\" or the end");
    }
    if (level == LEVEL_COMPARE)
        take_tuples(parser, first);
    enum op op = level == LEVEL_OR ? OP_OR : level == LEVEL_AND ? OP_AND : OP_FOLD;
    return new_node(parser, level == LEVEL_COMPARE ? OP_COMPARE : op, first);
}

static struct node *parse_from(struct parser *parser, enum level least)
{
    struct node *left = least <= LEVEL_NOT && accept(parser, "not")
                            ? parse_operand_of(parser, OP_NOT, parse_not)
                            : parse_unary(parser);
    for (const struct infix *infix; left && (infix = next_infix(parser)) && infix->level >= least;)
        left = parse_run(parser, left, infix->level);
    return left;
}

static struct node *parse_not(struct parser *parser)
{
    return parse_from(parser, LEVEL_NOT);
}

static struct node *parse_conditional(struct parser *parser)
{
    struct node *chosen = parse_from(parser, LEVEL_OR);
    if (!chosen || !accept(parser, "if"))
        return chosen;
    struct node *condition = parse_from(parser, LEVEL_OR);
    if (!condition)
        return NULL;
    if (!accept(parser, "else"))
        return expected(parser, "\"else\"");
    condition->next = chosen;
    chosen->next = nested(parser, parse_conditional);
    return chosen->next ? new_node(parser, OP_CHOOSE, condition) : NULL;
}

static const struct expr *finish(const struct parser *parser, const struct node *root)
{
    struct expr *expr = ARENA_ARRAY(parser->arena, struct expr, 1);
    *expr = (struct expr){parser->text, root};
    return expr;
}

const struct expr *expr_parse(struct arena *arena, const char *text, const char *const *names,
                              size_t name_count, struct error *err)
{
    if (strnlen(text, EXPR_MAX_LENGTH + 1) > EXPR_MAX_LENGTH) {
        error_set(err, ERR_BAD_JOB, "the expression is longer than %d characters", EXPR_MAX_LENGTH);
        return NULL;
    }
    text = arena_own(arena, str_dup(text));
    struct parser parser = {arena, text, text, names, name_count, .err = err};
    advance(&parser, 0);
    struct node *root = parse_conditional(&parser);
    if (root && *parser.at)
        root = expected(&parser, "an operator");
    if (root && parser.loose_tuples)
        root = REJECT(&parser,
                      "a tuple or a list can only be compared with others of its length, by ==, != or in, "
                      "in \"%.200s\"",
                      text);
    return root ? finish(&parser, root) : NULL;
}

const struct expr *expr_constant(struct arena *arena, struct value value)
{
    AUTO_BUF text = {0};
    value_print(value, &text);
    struct parser parser = {.arena = arena, .text = arena_own(arena, buf_take(&text))};
    return finish(&parser, new_constant(&parser, value));
}
