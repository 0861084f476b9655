/* One pass over the tokens. A condition that only asks whether one macro is defined is followed; under any
 * other, a branch may or may not be compiled. */
#include "daemon/rewrite/clashes.h"

#include "common/facts/options.h"
#include "common/source/token.h"

enum truth { NO, MAYBE, YES };

struct branch {
    enum truth outside, taken; /* whether the #if is reached, and whether an earlier branch of it was taken */
    json_t *tested;            /* those of the job's macros that the conditions around name */
};

struct scan {
    struct lexer lexer;
    struct buf spelling;
    json_t *macros;  /* the job's, each to whether it has been reported */
    json_t *defined; /* any macro to its truth */
    struct branch *branches;
    size_t depth;
    enum truth live;
    char *file;
    int64_t line_shift;
    struct clashes found;
};

static enum truth opposite(enum truth truth)
{
    return YES - truth;
}

static const char *spell(struct scan *scan, struct token token)
{
    return token_spell(scan->lexer.text, token, &scan->spelling);
}

static bool is_any(const struct scan *scan, struct token token, const char *const *words)
{
    while (*words && !token_is(scan->lexer.text, token, *words))
        words++;
    return *words;
}
#define IS_ANY(scan, token, ...) is_any(scan, token, (const char *const[]){__VA_ARGS__, NULL})

static enum truth is_defined(const struct scan *scan, const char *name)
{
    if (json_object_get(scan->defined, name))
        return (enum truth)json_get_int(scan->defined, name);
    bool may_be_drivers =
        *name == '_' || str_starts(name, "cl_") || str_starts(name, "CL") || str_starts(name, "FP_");
    return may_be_drivers ? MAYBE : NO;
}

/* Of the rest of the directive. */
static enum truth read_condition(struct scan *scan, bool asks_definition, json_t *tested)
{
    enum truth truth = MAYBE;
    size_t operands = 0;
    bool is_negated = false;
    for (struct token token; (token = token_next(&scan->lexer)).kind != TOKEN_DIRECTIVE_END;) {
        const char *word = spell(scan, token);
        if (token.punct == '!' && !operands) {
            is_negated = !is_negated;
        } else if (str_eq(word, "defined")) {
            asks_definition = true;
        } else if (token.punct != '(' && token.punct != ')') {
            operands++;
            if (asks_definition)
                truth = is_defined(scan, word);
            else if (str_eq(word, "0") || str_eq(word, "1"))
                truth = *word == '1' ? YES : NO;
            if (json_object_get(scan->macros, word))
                json_object_set_new(tested, word, json_true());
        }
    }
    if (operands != 1)
        return MAYBE;
    return is_negated ? opposite(truth) : truth;
}

static void enter_branch(struct scan *scan, const char *directive)
{
    if (str_starts(directive, "if")) {
        json_t *tested = scan->depth ? json_copy(scan->branches[scan->depth - 1].tested) : json_object();
        struct branch branch = {scan->live, NO, mem_must(tested)};
        PUSH(scan->branches, scan->depth) = branch;
    }
    if (!scan->depth)
        return;
    struct branch *branch = &scan->branches[scan->depth - 1];
    enum truth holds = YES;
    if (!str_eq(directive, "else"))
        holds = read_condition(scan, str_ends(directive, "def"), branch->tested);
    if (str_ends(directive, "ndef"))
        holds = opposite(holds);
    enum truth chosen = MIN(holds, opposite(branch->taken));
    scan->live = MIN(branch->outside, chosen);
    branch->taken = MAX(branch->taken, holds);
}

static void leave_branch(struct scan *scan)
{
    struct branch *branch = &scan->branches[--scan->depth];
    scan->live = branch->outside;
    json_decref(branch->tested);
}

/* Takes `sentence`, which follows the token's place. */
static void report(struct scan *scan, json_t *list, struct token token, char *sentence)
{
    AUTO(free) char *text =
        str_format("%s:%lld %s", scan->file, (long long)token.line + scan->line_shift, sentence);
    free(sentence);
    json_array_append_new(list, json_from_text(text));
    json_object_set_new(scan->macros, spell(scan, token), json_true());
}

static void take_definition(struct scan *scan, bool defines)
{
    struct token token = token_next(&scan->lexer);
    AUTO(free) char *name = str_dup(spell(scan, token));
    if (token.kind != TOKEN_NAME || scan->live == NO)
        return;
    enum truth was = is_defined(scan, name);
    json_object_set_new(scan->defined, name,
                        json_integer(defines ? MAX(was, scan->live) : MIN(was, opposite(scan->live))));
    /* A source that tests a macro before it changes it, as to turn 0 into a default, knows what it does. */
    bool is_meant = scan->live == MAYBE && json_object_get(scan->branches[scan->depth - 1].tested, name);
    if (defines && !is_meant && json_is_false(json_object_get(scan->macros, name)))
        report(
            scan, scan->found.redefinitions, token,
            str_format("%s %s itself, so the job's values of it do not reach the code after that line; put "
                       "the #define under #ifndef %s",
                       scan->live == YES ? "defines" : "may #define", name, name));
}

static void take_directive(struct scan *scan, struct token hash)
{
    uint32_t line;
    struct token file;
    if (token_line_directive(scan->lexer, &line, &file)) {
        scan->line_shift = (int64_t)line - hash.line - 1;
        if (file.kind != TOKEN_END) {
            free(scan->file);
            scan->file = token_unquote(scan->lexer.text, file);
        }
    }
    AUTO(free) char *directive = str_dup(spell(scan, token_next(&scan->lexer)));
    if (str_starts(directive, "if") || str_starts(directive, "el"))
        enter_branch(scan, directive);
    else if (str_eq(directive, "endif") && scan->depth)
        leave_branch(scan);
    else if (str_eq(directive, "define") || str_eq(directive, "undef"))
        take_definition(scan, *directive == 'd');
    while (scan->lexer.in_directive)
        token_next(&scan->lexer);
}

/* Whether a name after these two tokens is being declared, or is a member. A value cannot stand there. */
static bool declares(const struct scan *scan, const struct token before[2])
{
    struct lexer ahead = scan->lexer;
    struct token next = token_next(&ahead), after_next = token_next(&ahead);
    if (before[1].punct == '.' || (before[0].punct == '-' && before[1].punct == '>'))
        return true;
    if (next.punct == '=' && after_next.punct != '=')
        return true;
    if (before[1].punct == '*')
        return IS_ANY(scan, before[0], "void", "char", "uchar", "short", "ushort", "int", "uint", "long",
                      "ulong", "half", "float", "double");
    return before[1].kind == TOKEN_NAME && next.punct && strchr(",;)[(", next.punct) &&
           !IS_ANY(scan, before[1], "return", "else", "do", "sizeof", "const", "unsigned");
}

struct clashes clashes_find(const char *text, const char *options, const char *const *macros, size_t count)
{
    AUTO_JSON *unreported = json_object(), *defined = json_object(), *words = options_split(options);
    for (size_t i = 0; i < count; i++)
        json_object_set_new(unreported, macros[i], json_false());
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        AUTO(free) char *name = str_starts(word, "-D") ? option_macro(word) : NULL;
        if (name)
            json_object_set_new(defined, name, json_integer(YES));
    }
    struct scan scan = {{text},      .macros = unreported,    .defined = defined,
                        .live = YES, .file = str_dup("line"), .found = {json_array(), json_array()}};
    struct token before[2] = {0};
    for (struct token token; (token = token_next(&scan.lexer)).kind != TOKEN_END;) {
        if (token.kind == TOKEN_DIRECTIVE) {
            take_directive(&scan, token);
            continue;
        }
        const char *name = token.kind == TOKEN_NAME && scan.live != NO ? spell(&scan, token) : "";
        if (json_is_false(json_object_get(unreported, name)) && is_defined(&scan, name) != NO &&
            declares(&scan, before))
            report(
                &scan, scan.found.other_uses, token,
                str_format("has its own use for the name %s, which the job passes as a macro; rename one of "
                           "the two, or give \"macros\": {\"%s\": null} if the source needs no such macro",
                           name, name));
        before[0] = before[1];
        before[1] = token;
    }
    while (scan.depth)
        leave_branch(&scan);
    free(scan.branches);
    free(scan.file);
    buf_clear(&scan.spelling);
    return scan.found;
}

void clashes_clear(struct clashes *clashes)
{
    json_decref(clashes->redefinitions);
    json_decref(clashes->other_uses);
}
