/* A source as tokens, with what its directives say: #if branches, macros, and the user's line numbers.
 *
 * Everything refers to everything else by index. Entry 0 of each table stands for none, except that branch 0
 * is the text outside every #if. The tokens end in two TOKEN_ENDs, so looking ahead by one is always safe. */
#pragma once

#include "common/source/token.h"
#include "daemon/rewrite/symbols.h"

/* A longer source is left alone. */
enum { PROGRAM_MAX_TOKENS = 8 << 20 };

struct tok {
    uint32_t start, end, line;
    union {
        uint32_t symbol;    /* 0 unless a name or a number */
        uint32_t directive; /* of a TOKEN_DIRECTIVE */
    };
    uint16_t parameter; /* in a macro's body: which of its parameters this is, from 1 */
    uint8_t kind;
    char punct;
};

struct directive {
    enum { DO_OTHER, DO_IF, DO_ELSE, DO_ENDIF, DO_DEFINE, DO_PRAGMA, DO_INCLUDE } kind;
    uint32_t hash, end; /* tokens */
    uint32_t branch;    /* of the text that follows */
    uint32_t macro;
};

struct branch {
    uint32_t parent, previous, next; /* the last two within one #if ... #endif */
    uint32_t opener, closer;         /* directives; the closer is the next #elif, #else or #endif */
    enum { WHEN_TESTED, WHEN_NEVER, WHEN_ALWAYS } when; /* ALWAYS: #else, #if 1 */

    /* Set by liveness.h. */
    enum { BRANCH_DEAD, BRANCH_MAYBE, BRANCH_SURE } liveness; /* SURE: in any config that enters its parent */
    enum { BASELINE_SKIPS, BASELINE_UNKNOWN, BASELINE_ENTERS } baseline;
    uint32_t marker; /* in the probe, from 1 */
};

/* One #define or #undef. */
struct macro {
    uint32_t symbol, branch, previous; /* the last is of the same symbol */
    uint32_t body, end;                /* tokens */
    uint32_t parameter_count;
    bool undefines, takes_arguments, variadic, pastes;
};

/* Where the compiler says a token is. `file` is NULL if no #line has named one. */
struct place {
    const char *file;
    uint32_t line;
};

struct program {
    const char *text;
    size_t size;
    bool too_long;
    struct symbols symbols;
    struct tok *toks;
    struct directive *directives;
    struct branch *branches;
    struct macro *macros;
    struct renumbering {
        uint32_t from_line;
        struct place place;
    } * renumberings;
    size_t tok_count, directive_count, branch_count, macro_count, renumbering_count;
    struct arena arena;
};

/* `text` must outlive the program. */
void program_read(struct program *program, const char *text);
void program_clear(struct program *program);

struct place program_place(const struct program *program, uint32_t token);
uint32_t program_branch_at(const struct program *program, uint32_t token);
/* The macro whose definition holds the token, or 0. */
uint32_t program_macro_at(const struct program *program, uint32_t token);

static inline const struct symbol *program_symbol(const struct program *program, uint32_t token)
{
    const struct tok *tok = &program->toks[token];
    return &program->symbols.all[tok->kind == TOKEN_DIRECTIVE ? 0 : tok->symbol];
}

static inline bool program_says(const struct program *program, uint32_t token, const char *word)
{
    return str_eq(program_symbol(program, token)->text, word);
}
