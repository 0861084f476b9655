/* The parsed form of an expression; private to this folder.
 *
 * A run of operators of one precedence is one node with many operands, so a tree is only as deep as its text
 * is nested, and EXPR_MAX_DEPTH bounds every recursion over it. */
#pragma once

#include "common/expr/expr.h"

enum op {
    OP_CONSTANT,
    OP_NAME,
    OP_CHOOSE,  /* operands: the condition, then the two outcomes */
    OP_FOLD,    /* from the left, by each later operand's `join` */
    OP_COMPARE, /* each operand with the one before it, by its `join` */
    OP_LIST,    /* the right side of `in` */
    OP_RANGE,   /* likewise; operands: start, stop and step */
    OP_TUPLE,   /* only ever compared with one of its length, or sought in a list of such */
    OP_AND,
    OP_OR,

    /* Of one operand. */
    OP_NOT,
    OP_NEGATE,
    OP_PLUS,
    OP_INVERT,
    OP_ABS,
    OP_INT,
    OP_FLOAT,

    /* Joins of a fold. */
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_FLOOR_DIVIDE,
    OP_MODULO,
    OP_POWER,
    OP_BIT_AND,
    OP_BIT_OR,
    OP_BIT_XOR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_MIN,
    OP_MAX,
    OP_CEIL_DIV,
    OP_ROUND_UP,

    /* Joins of a comparison. */
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_IN,
    OP_NOT_IN,
};

struct node {
    enum op op, join;
    struct node *first, *next; /* its first operand; the operand after itself */
    union {
        struct value constant;
        struct {
            size_t slot;
            const char *name; /* within the expression's text */
        };
    };
};

struct expr {
    const char *text;
    const struct node *root;
};

/* Python's arithmetic, in place. Each returns NULL, or why there is no result. */
const char *arithmetic_unary(enum op op, struct value *value);
const char *arithmetic_binary(enum op op, struct value *left, const struct value *right);
