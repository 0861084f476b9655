#include "common/source/log.h"

#include "common/source/token.h"

#define UNNAMED "<kernel>"

/* From the text's line `from` on, lines count from `line` in `file`. */
struct mark {
    uint32_t from, line;
    struct token file;
};

static struct mark *list_marks(const char *text, size_t *count)
{
    struct mark *marks = NULL;
    struct lexer lexer = {.text = text};
    struct token file = {.kind = TOKEN_END}, named;
    uint32_t line;
    for (struct token token; (token = token_next(&lexer)).kind != TOKEN_END;) {
        if (token.kind != TOKEN_DIRECTIVE || !token_line_directive(lexer, &line, &named))
            continue;
        file = named.kind == TOKEN_END ? file : named;
        if (file.kind != TOKEN_END)
            PUSH(marks, *count) = (struct mark){token.line + 1, line, file};
    }
    return marks;
}

char *log_relabel(const char *log, const char *text)
{
    size_t count = 0;
    AUTO(free) struct mark *marks = list_marks(text, &count);
    AUTO_BUF out = {0};
    for (const char *at; marks && (at = strstr(log, UNNAMED ":"));) {
        char *end;
        unsigned long line = strtoul(at + strlen(UNNAMED ":"), &end, 10);
        size_t after = count;
        while (after && marks[after - 1].from > line)
            after--;
        buf_add(&out, log, (after ? at : end) - log);
        if (after) {
            const struct mark *mark = &marks[after - 1];
            AUTO(free) char *file = token_unquote(text, mark->file);
            buf_printf(&out, "%s:%lu", file, mark->line + line - mark->from);
        }
        log = end;
    }
    buf_puts(&out, log);
    return buf_take(&out);
}
