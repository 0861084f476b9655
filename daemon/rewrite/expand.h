/* Expands the macros that the text itself defines, to see what a declaration declares. The result is only
 * read: macros from the compiler, the options and computed includes are unknown here and stay as they are. */
#pragma once

#include "daemon/rewrite/program.h"

/* A token after expansion. */
struct piece {
    uint32_t symbol;
    uint32_t origin; /* the token that it is a copy of, perhaps in a macro's body */
    uint32_t root;   /* the written token whose expansion brought it; `origin` if not `expanded` */
    uint8_t kind;
    char punct;
    bool expanded, pasted;
    bool vague;   /* pasted from what may be an unknown macro, so its real spelling may differ */
    bool blocked; /* a macro's name inside its own expansion */
};

struct pieces {
    struct piece *at;
    size_t count;
};

void pieces_clear(struct pieces *pieces);
#define AUTO_PIECES SCOPED(pieces_clear) struct pieces

struct expander {
    struct program *program;
    uint32_t *latest; /* for each symbol of the text: its last macro that the scan has passed */
    bool *active;     /* for each macro */
    size_t budget;    /* steps left for the whole source, which keeps the scan linear */
};

void expander_init(struct expander *expander, struct program *program);
void expander_clear(struct expander *expander);

struct piece piece_of(const struct program *program, uint32_t token);

/* Appends the expansion. False, with `out` unfinished, if it costs too much or a macro's call is unclosed. */
bool expand(struct expander *expander, const struct pieces *in, struct pieces *out);
