/* Follows statements token by token, through code or through a macro's body, and adds loops and uses to the
 * survey. It knows brackets and the keywords that shape statements, and nothing of types or expressions. */
#pragma once

#include "daemon/rewrite/hints.h"

/* Where a walk stands. It holds only indexes into tables that never change an entry, so a copy is a snapshot:
 * that is how each branch of an #if starts from the same point. */
struct position {
    uint32_t frame;    /* the innermost open bracket or statement, or 0 */
    uint32_t hints;    /* that a loop would receive here */
    uint32_t previous; /* the last token, hints and pragmas aside; 0 at the start of a macro's body */
    bool ended;        /* a statement has just ended */
    bool after_loop_pragma;
    uint32_t owner; /* the node that uses what is named here */
};

struct walker {
    struct program *program;
    struct survey *survey;
    struct hints hints;
    struct frame *frames;
    size_t frame_count;
    struct summary **summaries; /* for each symbol of the text */
    size_t nesting;
    uint32_t unroll_words; /* how many names so far have spoken of unrolling */
};

void walker_init(struct walker *walker, struct program *program, struct survey *survey);
void walker_clear(struct walker *walker);

/* Walks every macro's definitions. Call first. */
void walk_macros(struct walker *walker);
/* Takes one token of code. */
void walk_token(struct walker *walker, struct position *position, uint32_t token);

/* The innermost open bracket: '(', '{' or 0. */
char walk_bracket(const struct walker *walker, const struct position *position);
/* Whether a brace is open outside all round brackets. */
bool walk_in_block(const struct walker *walker, const struct position *position);
