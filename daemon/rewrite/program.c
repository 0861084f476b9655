#include "daemon/rewrite/program.h"

static const struct {
    const char *word;
    int kind;
} directive_words[] = {
    {"if", DO_IF},         {"ifdef", DO_IF},      {"ifndef", DO_IF},     {"elif", DO_ELSE},
    {"elifdef", DO_ELSE},  {"elifndef", DO_ELSE}, {"else", DO_ELSE},     {"endif", DO_ENDIF},
    {"define", DO_DEFINE}, {"undef", DO_DEFINE},  {"pragma", DO_PRAGMA}, {"include", DO_INCLUDE},
};

static uint32_t current_branch(const struct program *program)
{
    return program->directives[program->directive_count - 1].branch;
}

static void open_branch(struct program *program, struct directive *directive, uint32_t parent,
                        uint32_t previous)
{
    uint32_t word = directive->hash + 1;
    struct branch branch = {.parent = parent, .previous = previous, .opener = program->directive_count};
    bool lone = directive->end == word + 2;
    if (program_says(program, word, "else") || (lone && program_says(program, word + 1, "1")))
        branch.when = WHEN_ALWAYS;
    else if (lone && program_says(program, word + 1, "0"))
        branch.when = WHEN_NEVER;
    directive->branch = program->branch_count;
    PUSH(program->branches, program->branch_count) = branch;
}

static void read_conditional(struct program *program, struct directive *directive)
{
    uint32_t current = directive->branch, parent = program->branches[current].parent;
    if (directive->kind == DO_IF) {
        open_branch(program, directive, current, 0);
    } else if (!current) {
        directive->kind = DO_OTHER;
    } else {
        program->branches[current].closer = program->directive_count;
        directive->branch = parent;
        if (directive->kind == DO_ELSE) {
            program->branches[current].next = program->branch_count;
            open_branch(program, directive, parent, current);
        }
    }
}

static void read_parameters(struct program *program, struct macro *macro)
{
    const struct tok *toks = program->toks;
    for (uint32_t at = ++macro->body; at < macro->end; at = macro->body) {
        macro->body++;
        if (toks[at].punct == ')')
            return;
        bool dots = toks[at].punct == '.';
        bool unnamed = dots && !macro->variadic && toks[at - 1].kind != TOKEN_NAME;
        macro->variadic |= dots;
        if ((toks[at].kind == TOKEN_NAME || unnamed) && macro->parameter_count < UINT16_MAX) {
            struct symbol *symbol = &program->symbols.all[unnamed ? WORD_VA_ARGS : toks[at].symbol];
            symbol->parameter_of = program->macro_count;
            symbol->rank = ++macro->parameter_count;
        }
    }
}

static void read_macro(struct program *program, struct directive *directive)
{
    struct tok *toks = program->toks;
    uint32_t name = directive->hash + 2;
    if (name >= directive->end || toks[name].kind != TOKEN_NAME) {
        directive->kind = DO_OTHER;
        return;
    }
    struct symbol *symbol = &program->symbols.all[toks[name].symbol];
    struct macro macro = {.symbol = toks[name].symbol,
                          .branch = directive->branch,
                          .previous = symbol->macro,
                          .body = name + 1,
                          .end = directive->end,
                          .undefines = program_says(program, name - 1, "undef")};
    uint32_t after = toks[name].end;
    for (size_t length; (length = token_splice_length(program->text + after));)
        after += length;
    macro.takes_arguments = program->text[after] == '(';
    if (macro.takes_arguments)
        read_parameters(program, &macro);
    for (uint32_t at = macro.body; at < macro.end; at++) {
        const struct symbol *word = program_symbol(program, at);
        toks[at].parameter = word->parameter_of == program->macro_count ? word->rank : 0;
        macro.pastes |= toks[at].kind == TOKEN_PASTE;
    }
    symbol->macro = directive->macro = program->macro_count;
    PUSH(program->macros, program->macro_count) = macro;
}

/* `lexer` stands just after the directive's #, and its tokens are the last ones so far. */
static void read_directive(struct program *program, uint32_t hash, struct lexer lexer)
{
    struct directive directive = {
        .hash = hash, .end = program->tok_count - 1, .branch = current_branch(program)};
    for (size_t i = 0; i < COUNT(directive_words); i++)
        if (program_says(program, hash + 1, directive_words[i].word))
            directive.kind = directive_words[i].kind;

    struct place place = program->renumberings[program->renumbering_count - 1].place;
    struct token file;
    if (directive.kind == DO_IF || directive.kind == DO_ELSE || directive.kind == DO_ENDIF) {
        read_conditional(program, &directive);
    } else if (directive.kind == DO_DEFINE) {
        read_macro(program, &directive);
    } else if (token_line_directive(lexer, &place.line, &file)) {
        if (file.kind)
            place.file = arena_own(&program->arena, token_unquote(program->text, file));
        PUSH(program->renumberings, program->renumbering_count) =
            (struct renumbering){program->toks[directive.end].line + 1, place};
    }
    program->toks[hash].directive = program->directive_count;
    PUSH(program->directives, program->directive_count) = directive;
}

static void add_token(struct program *program, struct token token)
{
    struct tok tok = {token.start, token.end, token.line, .kind = token.kind, .punct = token.punct};
    if (token.spliced && (token.kind == TOKEN_NAME || token.kind == TOKEN_NUMBER)) {
        AUTO_BUF spelling = {0};
        token_spell(program->text, token, &spelling);
        tok.symbol = symbols_add(&program->symbols, spelling.data, spelling.size);
    } else if (token.kind == TOKEN_NAME || token.kind == TOKEN_NUMBER) {
        tok.symbol = symbols_add(&program->symbols, program->text + token.start, token.end - token.start);
    } else if (token.punct == '(' && program->toks[program->tok_count - 1].kind == TOKEN_NAME) {
        program->symbols.all[program->toks[program->tok_count - 1].symbol].called = true;
    }
    PUSH(program->toks, program->tok_count) = tok;
}

static void start_empty(struct program *program, const char *text)
{
    *program = (struct program){.text = text, .size = strlen(text)};
    symbols_init(&program->symbols);
    PUSH(program->toks, program->tok_count) = (struct tok){0};
    PUSH(program->directives, program->directive_count) = (struct directive){0};
    PUSH(program->branches, program->branch_count) = (struct branch){0};
    PUSH(program->macros, program->macro_count) = (struct macro){0};
    PUSH(program->renumberings, program->renumbering_count) = (struct renumbering){0};
}

void program_read(struct program *program, const char *text)
{
    start_empty(program, text);
    struct lexer lexer = {.text = text}, after_hash = lexer;
    uint32_t hash = 0;
    for (struct token token; (token = token_next(&lexer)).kind != TOKEN_END;) {
        if (program->tok_count == PROGRAM_MAX_TOKENS) {
            program_clear(program);
            start_empty(program, text);
            program->too_long = true;
            break;
        }
        add_token(program, token);
        if (token.kind == TOKEN_DIRECTIVE) {
            hash = program->tok_count - 1;
            after_hash = lexer;
        } else if (token.kind == TOKEN_DIRECTIVE_END) {
            read_directive(program, hash, after_hash);
        }
    }
    for (int i = 0; i < 2; i++)
        add_token(program, (struct token){program->size, program->size, lexer.newlines + 1});
}

void program_clear(struct program *program)
{
    symbols_clear(&program->symbols);
    free(program->toks);
    free(program->directives);
    free(program->branches);
    free(program->macros);
    free(program->renumberings);
    arena_clear(&program->arena);
}

struct place program_place(const struct program *program, uint32_t token)
{
    uint32_t line = program->toks[token].line;
    size_t low = 0;
    for (size_t high = program->renumbering_count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(program->renumberings[middle].from_line <= line ? &low : &high) = middle;
    }
    const struct renumbering *last = &program->renumberings[low];
    return (struct place){last->place.file, last->place.line + (line - last->from_line)};
}

static const struct directive *directive_before(const struct program *program, uint32_t token)
{
    size_t low = 0;
    for (size_t high = program->directive_count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(program->directives[middle].hash <= token ? &low : &high) = middle;
    }
    return &program->directives[low];
}

uint32_t program_branch_at(const struct program *program, uint32_t token)
{
    return directive_before(program, token)->branch;
}

uint32_t program_macro_at(const struct program *program, uint32_t token)
{
    const struct directive *directive = directive_before(program, token);
    return token <= directive->end ? directive->macro : 0;
}
