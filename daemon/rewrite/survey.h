/* What the live part of a program holds: its loops, its functions and who uses whom. */
#pragma once

#include "daemon/rewrite/expand.h"
#include "daemon/rewrite/graph.h"

struct span {
    uint32_t first, last; /* tokens */
};

/* A loop in the text. A header that was written in twice has two sites for one loop. */
struct site {
    uint32_t token;       /* its keyword */
    uint32_t owner;       /* the node of `uses` that must be reached for it to run */
    bool is_loop;         /* false for `do ... while (0)` and the like */
    bool needs_pragma;    /* an attribute would go to a label, or upset older compilers after `#pragma clang
                             loop` */
    const char *obstacle; /* why it must be left alone, or NULL */
    struct span *hints;   /* the author's */
    size_t hint_count;
};

struct function {
    uint32_t name;  /* a symbol */
    uint32_t node;  /* of its body */
    uint32_t brace; /* the token that opens it, perhaps in a macro */
    bool is_kernel;
    /* How surely it is the kernel sought. An unknown macro may give that name to a VAGUE kernel, and to a
     * FAINT function that is not seen to be a kernel. */
    enum { MATCH_NONE, MATCH_FAINT, MATCH_VAGUE, MATCH_MENTION, MATCH_NAME } match;
};

/* The head of a function that may be the kernel. One split by #if has a signature for each branch. */
struct signature {
    size_t function;
    struct pieces pieces; /* up to and including the brace */
    size_t open, close;   /* the parameter list's brackets, in `pieces` */
    bool *unique;         /* for each piece: nothing else in the function is a copy of its origin */
    uint32_t start;       /* a token before which a #define would reach this head and no other; or 0 */
    bool opaque;          /* unknown macros may declare parameters */
};

struct survey {
    uint32_t kernel; /* a symbol */
    struct graph uses;
    struct site *sites; /* from 1 */
    struct function *functions;
    struct signature *signatures;
    size_t site_count, function_count, signature_count;
    uint32_t include; /* the first live #include, as a token; or 0 */
    bool incomplete;  /* some declarations were too costly to read */
};

/* The nodes of `uses`: a name, and the written code that starts at a token. */
static inline uint32_t node_of_symbol(uint32_t symbol)
{
    return 2 * symbol;
}

static inline uint32_t node_of_code(uint32_t token)
{
    return 2 * token + 1;
}

/* Fills a survey that has only `kernel` set, once liveness is settled. */
void survey_take(struct survey *survey, struct program *program);
void survey_clear(struct survey *survey);
