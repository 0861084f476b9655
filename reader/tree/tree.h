/* One kernel and what it reaches: typed, with macros expanded, and printable as OpenCL C. Pure.
 *
 * Expressions and statements are both nodes, so that one loop over `kids` walks anything. Parentheses are not
 * kept. Declarations of types and of program-scope variables stay text, since nothing restructures them. */
#pragma once

#include "common/type/type.h"

enum { TREE_MAX_DEPTH = 2000 };

enum space { SPACE_NONE, SPACE_PRIVATE, SPACE_GLOBAL, SPACE_LOCAL, SPACE_CONSTANT }; /* NONE: generic */

enum ctype_kind {
    CTYPE_VOID,
    CTYPE_BOOL,
    CTYPE_NUMBER, /* a scalar, a vector or an enum */
    CTYPE_POINTER,
    CTYPE_ARRAY,
    CTYPE_RECORD,
    CTYPE_IMAGE,
    CTYPE_SAMPLER,
    CTYPE_OTHER, /* an event, an atomic, a pipe */
};

/* A type with its typedefs seen through. `name` remembers the outermost one. */
struct ctype {
    enum ctype_kind kind;
    const char
        *name; /* "real", "float4", "struct body"; NULL for a pointer or an array that is written out */
    enum space space; /* where an object of this type lies */
    bool is_const, is_volatile, is_restrict;
    const char *qualifiers; /* those of the above that must be written beside `name` or after the `*` */
    size_t size, alignment; /* 0 if incomplete */

    enum scalar scalar;          /* NUMBER */
    size_t count;                /* NUMBER: lanes; ARRAY: elements; IMAGE: 2 for 2D, 3 for 3D, else 0 */
    const struct ctype *element; /* POINTER, ARRAY */
    const struct record *record; /* RECORD */
};

struct record {
    bool is_union;
    bool holds_pointer; /* at any depth */
    struct member {
        const char *name;
        const struct ctype *type;
        size_t offset;
    } * members;
    size_t count;
};

struct place {
    const char *file;
    unsigned line;
};

struct variable {
    const char *name; /* not unique: scopes nest as in the source */
    const struct ctype *type;
    struct function *function; /* NULL at program scope */
    bool is_parameter, is_static;
    const char *attributes; /* as written, or NULL */
    size_t id;              /* below tree.variable_count, for tables beside the tree */
    struct place place;
};

/* The comments give the kids in order. One in brackets may be NULL. */
enum node_kind {
    NODE_LITERAL,   /* `text`: a literal, an enumerator, a program-scope sampler, or FLT_MAX and its like */
    NODE_VARIABLE,  /* `variable` */
    NODE_UNARY,     /* operand; `text` is one of + - ~ ! * & ++ -- */
    NODE_POSTFIX,   /* operand; ++ or -- */
    NODE_BINARY,    /* left, right; `text` is the operator, the comma among them */
    NODE_ASSIGN,    /* target, value; `text` is =, += and so on */
    NODE_CHOICE,    /* condition, then, else */
    NODE_INDEX,     /* pointer or vector, index */
    NODE_MEMBER,    /* record, or pointer to one; `text` is the member's name */
    NODE_SWIZZLE,   /* vector, or pointer to one; `text` is "xy", "s0" and so on */
    NODE_CALL,      /* arguments; `text` is the name, and `function` is NULL for a built-in, as_T included */
    NODE_CAST,      /* operand */
    NODE_CONVERT,   /* operand: an implicit change of type, or an array's decay. Prints as its operand. */
    NODE_VECTOR,    /* parts: (float4)(a, b) */
    NODE_LIST,      /* initializers in braces */
    NODE_DESIGNATE, /* value; `text` is ".x =" or "[2] =" */
    NODE_COMPOUND,  /* list: (struct body){...} */
    NODE_SIZEOF, /* [operand], which is not evaluated; `text` is the keyword, or the whole if it has no kid */
    NODE_RESULT, /* block: GNU's ({ ... }) */

    NODE_BLOCK,    /* statements; an expression may stand as one */
    NODE_GROUP,    /* declarations of one statement, which opens no scope */
    NODE_DECLARE,  /* [initializer]; `variable` */
    NODE_TEXT,     /* `text`: a local typedef, struct or enum, a pragma at a block's end, or nothing */
    NODE_IF,       /* condition, then, [else] */
    NODE_FOR,      /* [start], [condition], [step], body */
    NODE_WHILE,    /* condition, body */
    NODE_DO,       /* body, condition */
    NODE_SWITCH,   /* value, body */
    NODE_CASE,     /* [value, NULL for default], statement */
    NODE_LABEL,    /* statement; `text` */
    NODE_GOTO,     /* `text` */
    NODE_BREAK,    /* */
    NODE_CONTINUE, /* */
    NODE_RETURN,   /* [value] */
    NODE_ASM,      /* operands; `text` is the whole statement */
};

struct node {
    enum node_kind kind;
    const struct ctype *type; /* NULL for a statement */
    const char *text;
    struct variable *variable;
    struct function *function;
    struct node **kids;
    size_t count;

    bool is_known; /* an integer LITERAL, SIZEOF or program-scope constant, whose value is `value` */
    int64_t value;
    const char *hints; /* the pragmas and attributes before a statement, as written; or NULL */
    unsigned mark;     /* for a transform's own use */
    struct place place;
};

struct function {
    const char *name;
    const char *head; /* as written, up to the parameters: "kernel void k" */
    const char *tail; /* attributes after the parameters, or "" */
    const struct ctype *result;
    struct variable **parameters;
    size_t parameter_count;
    struct node *body;
    bool has_effects; /* besides its result; set by uses_find */
    size_t id;        /* its place in tree.functions */
    struct place place;
};

struct tree {
    struct function *kernel;
    struct function **functions; /* the kernel and all that it calls, in source order */
    size_t function_count;
    size_t variable_count;
    size_t required_local[3]; /* from reqd_work_group_size, or all 0 */

    /* The program in source order: each is text, or else a function's definition. */
    struct item {
        const char *text;
        struct function *function;
        bool declares_kernel; /* the text is its prototype */
    } * items;
    size_t item_count;

    const char **fresh; /* the names that variable_fresh gave */
    size_t fresh_count;

    struct arena arena; /* owns everything */
};

void tree_free(struct tree *tree);
DEFINE_AUTO(struct tree *, tree_free)

/* With room for `count` kids, all NULL. */
struct node *node_new(struct tree *tree, enum node_kind kind, const struct ctype *type, size_t count);
/* The node under any implicit conversions. */
const struct node *node_bare(const struct node *node);
/* Whether it calls the built-in function of that name. */
bool node_calls(const struct node *node, const char *name);

/* "float4", for a number's type under whatever name. */
struct number_name {
    char text[32];
};
struct number_name ctype_number_name(const struct ctype *type);

static inline bool ctype_is_float(const struct ctype *type)
{
    return type && type->kind == CTYPE_NUMBER && scalar_is_float(type->scalar);
}

static inline bool ctype_points_to_local(const struct ctype *type)
{
    return type->kind == CTYPE_POINTER && type->element->space == SPACE_LOCAL;
}

static inline bool ctype_is_integer(const struct ctype *type)
{
    return type && type->kind == CTYPE_NUMBER && type->count == 1 && !scalar_is_float(type->scalar);
}
