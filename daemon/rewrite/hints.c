#include "daemon/rewrite/hints.h"

enum { MAX_HINTS = 16, FIRST_LIST = HINTS_HIDDEN + 1 };

uint32_t hints_add(struct hints *hints, uint32_t list, struct span span)
{
    if (list == HINTS_HIDDEN)
        return list;
    for (uint32_t at = list; at; at = hints->pool[at - FIRST_LIST].rest)
        if (hints->pool[at - FIRST_LIST].span.first == span.first)
            return list;
    uint32_t length = list ? hints->pool[list - FIRST_LIST].length + 1 : 1;
    if (length > MAX_HINTS)
        return HINTS_HIDDEN;
    PUSH(hints->pool, hints->count) = (struct hint){span, list, length};
    return hints->count - 1 + FIRST_LIST;
}

uint32_t hints_merge(struct hints *hints, uint32_t list, uint32_t other)
{
    if (!list || list == other || other == HINTS_HIDDEN)
        return other;
    for (; other; other = hints->pool[other - FIRST_LIST].rest)
        list = hints_add(hints, list, hints->pool[other - FIRST_LIST].span);
    return list;
}

void hints_give(const struct hints *hints, uint32_t list, struct site *site)
{
    if (list == HINTS_HIDDEN)
        site->obstacle = "what stands before it may hold a hint that cannot be taken out";
    else
        for (; list; list = hints->pool[list - FIRST_LIST].rest)
            PUSH(site->hints, site->hint_count) = hints->pool[list - FIRST_LIST].span;
}

/* What a pragma is about. `clang loop` takes several options, of which unrolling may be one. */
enum subject { ABOUT_OTHER, ABOUT_UNROLLING, ABOUT_BOTH };

static bool is_unroll_option(const char *word)
{
    return str_eq(word, "unroll") || str_eq(word, "unroll_count");
}

/* `text` starts after "pragma", or inside the string of a _Pragma. */
static enum subject subject_of(const char *text)
{
    struct lexer lexer = {.text = text, .mid_line = true, .in_directive = true};
    AUTO_BUF word = {0};
    struct token token = token_next(&lexer);
    if (token_is(text, token, "GCC") || token_is(text, token, "clang"))
        token = token_next(&lexer);
    if (token_is(text, token, "unroll") || token_is(text, token, "nounroll"))
        return ABOUT_UNROLLING;
    if (!token_is(text, token, "loop"))
        return ABOUT_OTHER;
    bool unrolling = false, other = false;
    for (int depth = 0; (token = token_next(&lexer)).kind != TOKEN_DIRECTIVE_END;) {
        depth += (token.punct == '(') - (token.punct == ')');
        if (token.kind == TOKEN_NAME && !depth)
            *(is_unroll_option(token_spell(text, token, &word)) ? &unrolling : &other) = true;
    }
    return !unrolling ? ABOUT_OTHER : other ? ABOUT_BOTH : ABOUT_UNROLLING;
}

uint32_t hints_after_directive(struct hints *hints, uint32_t list, const struct program *program,
                               const struct directive *pragma)
{
    enum subject subject = subject_of(program->text + program->toks[pragma->hash + 1].end);
    if (subject == ABOUT_UNROLLING)
        return hints_add(hints, list, (struct span){pragma->hash, pragma->end - 1});
    uint32_t option = 0;
    for (uint32_t at = pragma->hash + 1, depth = 0; subject == ABOUT_BOTH && at < pragma->end; at++) {
        const struct tok *tok = &program->toks[at];
        if (!depth && tok->kind == TOKEN_NAME)
            option = is_unroll_option(program_symbol(program, at)->text) ? at : 0;
        depth += (tok->punct == '(') - (tok->punct == ')');
        if (option && tok->line != program->toks[option].line)
            return HINTS_HIDDEN;
        if (option && !depth && tok->punct == ')')
            list = hints_add(hints, list, (struct span){option, at});
    }
    return list;
}

uint32_t hints_after_operator(struct hints *hints, uint32_t list, const struct program *program,
                              struct span span)
{
    const struct tok *literal = &program->toks[span.first + 2];
    AUTO(free) char *text = token_unquote(program->text, (struct token){literal->start, literal->end});
    enum subject subject = subject_of(text);
    return subject == ABOUT_OTHER  ? list
           : subject == ABOUT_BOTH ? HINTS_HIDDEN
                                   : hints_add(hints, list, span);
}
