#include "common/source/token.h"

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\v' || c == '\f' || c == '\r';
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_digit(c) || c == '_' || c == '$' || (c & 0x80);
}

size_t token_splice_length(const char *at)
{
    if (*at != '\\')
        return 0;
    size_t length = 1;
    while (is_blank(at[length])) /* compilers forgive blanks after the backslash */
        length++;
    return at[length] == '\n' ? length + 1 : 0;
}

/* The next character, after stepping over any line continuations. */
static inline char peek(struct lexer *lexer)
{
    for (size_t length; lexer->text[lexer->at] == '\\'; lexer->at += length, lexer->newlines++)
        if (!(length = token_splice_length(lexer->text + lexer->at)))
            break;
    return lexer->text[lexer->at];
}

static void skip_block_comment(struct lexer *lexer)
{
    for (char c, last = 0; (c = peek(lexer)); last = c) {
        lexer->at++;
        lexer->newlines += c == '\n';
        if (last == '*' && c == '/')
            return;
    }
    lexer->open_comment = true;
}

/* At a slash. */
static bool skip_comment(struct lexer *lexer)
{
    struct lexer ahead = *lexer;
    ahead.at++;
    char c = peek(&ahead);
    if (c != '*' && c != '/')
        return false;
    ahead.at++;
    if (c == '*')
        skip_block_comment(&ahead);
    else
        while ((c = peek(&ahead)) && c != '\n')
            ahead.at++;
    *lexer = ahead;
    return true;
}

static char skip_space(struct lexer *lexer)
{
    for (;;) {
        char c = peek(lexer);
        if (is_blank(c)) {
            lexer->at++;
        } else if (c == '\n' && !lexer->in_directive) {
            lexer->at++;
            lexer->newlines++;
            lexer->mid_line = false;
        } else if (c != '/' || !skip_comment(lexer)) {
            return c;
        }
    }
}

/* Makes the character that was just peeked at part of the token. */
static inline void take(struct lexer *lexer, struct token *token)
{
    token->spliced |= lexer->at != token->end;
    token->end = ++lexer->at;
}

static void read_number(struct lexer *lexer, struct token *token)
{
    for (char c, last = 0;; last = c) {
        c = peek(lexer);
        bool sign = (c == '+' || c == '-') && ((last | 0x20) == 'e' || (last | 0x20) == 'p');
        if (!is_word(c) && c != '.' && !sign)
            return;
        take(lexer, token);
    }
}

static void read_literal(struct lexer *lexer, struct token *token, char quote)
{
    bool escaped = false;
    for (char c; (c = peek(lexer)) && c != '\n'; escaped = c == '\\' && !escaped) {
        take(lexer, token);
        if (c == quote && !escaped)
            return;
    }
}

struct token token_next(struct lexer *lexer)
{
    char c = skip_space(lexer);
    struct token token = {.start = lexer->at, .end = lexer->at, .line = lexer->newlines + 1};
    if (!c || c == '\n') {
        token.kind = lexer->in_directive ? TOKEN_DIRECTIVE_END : TOKEN_END;
        lexer->in_directive = false;
        return token;
    }
    take(lexer, &token);
    if (is_digit(c)) {
        token.kind = TOKEN_NUMBER;
        read_number(lexer, &token);
    } else if (is_word(c)) {
        token.kind = TOKEN_NAME;
        while (is_word(peek(lexer)))
            take(lexer, &token);
    } else if (c == '"' || c == '\'') {
        token.kind = TOKEN_LITERAL;
        read_literal(lexer, &token, c);
    } else if (c == '#' && peek(lexer) == '#') {
        token.kind = TOKEN_PASTE;
        take(lexer, &token);
    } else if (c == '#' && !lexer->mid_line) {
        token.kind = TOKEN_DIRECTIVE;
        lexer->in_directive = true;
    } else {
        token.kind = TOKEN_PUNCT;
        token.punct = c;
    }
    lexer->mid_line = true;
    return token;
}

bool token_is(const char *text, struct token token, const char *word)
{
    struct lexer lexer = {.text = text, .at = token.start};
    for (; lexer.at < token.end; lexer.at++)
        if (peek(&lexer) != *word++)
            return false;
    return !*word;
}

const char *token_spell(const char *text, struct token token, struct buf *out)
{
    out->size = 0;
    char *room = buf_reserve(out, token.end - token.start);
    size_t size = 0;
    for (struct lexer lexer = {.text = text, .at = token.start}; lexer.at < token.end; lexer.at++)
        room[size++] = peek(&lexer);
    buf_commit(out, size);
    return out->data;
}

bool token_line_directive(struct lexer after_hash, uint32_t *line, struct token *file)
{
    struct token number = token_next(&after_hash);
    if (token_is(after_hash.text, number, "line"))
        number = token_next(&after_hash);
    if (number.kind != TOKEN_NUMBER)
        return false;
    AUTO_BUF digits = {0};
    *line = strtoul(token_spell(after_hash.text, number, &digits), NULL, 10);
    struct token name = token_next(&after_hash);
    *file = name.kind == TOKEN_LITERAL ? name : (struct token){0};
    return true;
}

void token_quote(const char *text, struct buf *out)
{
    buf_puts(out, "\"");
    for (const char *at = text; *at; at++) {
        if ((unsigned char)*at < ' ')
            buf_printf(out, "\\%03o", *at);
        else if (*at == '"' || *at == '\\' || (*at == '?' && at > text && at[-1] == '?'))
            buf_printf(out, "\\%c", *at);
        else
            buf_add(out, at, 1);
    }
    buf_puts(out, "\"");
}

char *token_unquote(const char *text, struct token literal)
{
    AUTO_BUF spelling = {0};
    AUTO_BUF out = {0};
    for (const char *at = token_spell(text, literal, &spelling) + 1; *at && *at != '"'; at++) {
        at += at[0] == '\\' && at[1] && strchr("\"\\?", at[1]);
        buf_add(&out, at, 1);
    }
    return buf_take(&out);
}
