#include "tests/bench/corpus.h"

#include "common/source/token.h"

#include <stdio.h>

static bool run(const char *command, const char *mode, const char *path, const char *options, struct buf *out)
{
    AUTO(free) char *line =
        str_format("%s -x cl -cl-std=CL1.2 -Xclang -finclude-default-header -w %s %s '%s' 2>&1", command,
                   mode, options, path);
    FILE *pipe = mem_must(popen(line, "r"));
    for (size_t got; (got = fread(buf_reserve(out, BUFSIZ), 1, BUFSIZ, pipe));)
        buf_commit(out, got);
    return pclose(pipe) == 0;
}

/* From just after the "(". */
static json_t *read_arguments(struct lexer *lexer)
{
    json_t *args = JSON("[]");
    AUTO_BUF name = {0};
    AUTO_BUF type = {0};
    bool pointer = false, is_restrict = false, in_bounds = false;
    for (int depth = 1; depth;) {
        struct token token = token_next(lexer);
        depth = token.kind == TOKEN_END ? 0 : depth + (token.punct == '(') - (token.punct == ')');
        pointer |= token.punct == '*' || token.punct == '[';
        in_bounds = token.punct == '[' || (in_bounds && token.punct != ']');
        if (token_is(lexer->text, token, "restrict")) {
            is_restrict = true;
        } else if (token.kind == TOKEN_NAME && (depth == 1 || (depth == 2 && pointer)) && !in_bounds &&
                   !token_is(lexer->text, token, "__attribute__")) {
            buf_clear(&type);
            buf_puts(&type, buf_text(&name));
            token_spell(lexer->text, token, &name);
        } else if (!depth || (depth == 1 && token.punct == ',')) {
            if (type.size)
                json_array_append_new(args, JSON("{sssssbsb}", "name", name.data, "type", type.data,
                                                 "pointer", pointer, "restrict", is_restrict));
            buf_clear(&name);
            buf_clear(&type);
            pointer = is_restrict = false;
        }
    }
    return args;
}

/* From clang's own preprocessed text, so that nothing here depends on the rewriter. */
static json_t *read_kernels(const char *text)
{
    json_t *kernels = JSON("{}");
    AUTO_BUF name = {0};
    struct lexer lexer = {.text = text};
    bool in_head = false;
    for (struct token token, last = {0}; (token = token_next(&lexer)).kind != TOKEN_END; last = token) {
        in_head |= token_is(text, token, "kernel") || token_is(text, token, "__kernel");
        if (!in_head || token.punct != '(')
            continue;
        AUTO_JSON *args = read_arguments(&lexer);
        if (!token_is(text, last, "__attribute__")) {
            json_object_set(kernels, token_spell(text, last, &name), args);
            in_head = false;
        }
    }
    return kernels;
}

json_t *build_with_clang(const char *command, const char *path, const char *options, struct buf *log)
{
    AUTO_BUF text = {0};
    if (!run(command, "-fsyntax-only", path, options, log) || !run(command, "-E -P", path, options, &text))
        return NULL;
    return read_kernels(buf_text(&text));
}
