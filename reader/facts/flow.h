/* Follows the kernel's arguments through variables, pointers and calls, and notes what is done with them.
 *
 * The order of statements and the site of a call play no part: a variable stands for all that is ever put in
 * it. So what is noted may happen, and what is not noted cannot. */
#pragma once

#include "common/facts/facts.h"
#include "reader/tree/tree.h"

/* The first place where something is done; `what` is NULL if there is none. */
struct finding {
    const char *what, *name; /* "calls", "barrier"; `name` may be NULL */
    struct place place;
};

struct effects {
    struct finding sees_group;
    struct finding in_turn;      /* its output may depend on which work-item comes first */
    struct finding orders;       /* one work-item's writes may be read by another */
    struct finding orders_local; /* the same, by a fence that names only __local memory */
    bool prints;
    struct finding state;
    struct finding strays; /* memory may be reached by a pointer that comes from no argument */
    bool tells_rows_apart; /* work-items that have the same get_global_id(0) may do different things */

    struct arg_effects {
        unsigned uses;
        bool is_shared; /* an access may be to another element than the one at the work-item's own id */
        struct finding address; /* is used as a number */
        struct finding rounds;
    } args[JOB_MAX_ARGS];
};

/* For a kernel of at most JOB_MAX_ARGS parameters. `out` starts as {0}. */
void flow_follow(const struct tree *tree, struct effects *out);
