/* Splits clean OpenCL C text (see source_clean) into preprocessing tokens, skipping comments and line
 * continuations. Any text is accepted, in time linear in its length. Trigraphs and digraphs are not known. */
#pragma once

#include "common/base/buf.h"

enum token_kind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_LITERAL,       /* a string or character; an unclosed one runs to the end of its line */
    TOKEN_PUNCT,         /* one character */
    TOKEN_PASTE,         /* ## */
    TOKEN_DIRECTIVE,     /* the # that opens one */
    TOKEN_DIRECTIVE_END, /* empty; at the newline that closes it, or at the end of the text */
};

struct token {
    uint32_t start, end; /* offsets; line continuations may lie between them */
    uint32_t line;       /* of `start`, from 1, whatever #line says */
    uint8_t kind;
    char punct;   /* TOKEN_PUNCT's character, else 0 */
    bool spliced; /* holds a line continuation */
};

/* Starts as {.text = TEXT}, for a text shorter than 4 GiB. A copy looks ahead. */
struct lexer {
    const char *text;
    uint32_t at, newlines;
    bool mid_line, in_directive;
    bool open_comment; /* the text ended inside a block comment */
};

/* TOKEN_END for ever, once the text is spent. */
struct token token_next(struct lexer *lexer);

bool token_is(const char *text, struct token token, const char *word);
/* Replaces the contents of `out` with the token less its line continuations, and returns them. */
const char *token_spell(const char *text, struct token token, struct buf *out);

/* The length of the line continuation at `at`, or 0. */
size_t token_splice_length(const char *at);

/* What follows the # of `#line 12 "name"` or `# 12 "name"`. `file` is TOKEN_END if no name is given. False
 * for any other directive. */
bool token_line_directive(struct lexer after_hash, uint32_t *line, struct token *file);

/* Appends `text` as a string literal. */
void token_quote(const char *text, struct buf *out);
/* The reverse, as far as file names need it. The caller frees. */
char *token_unquote(const char *text, struct token literal);
