#include "client/cli/init/code.h"

#include "common/source/token.h"

#include <ctype.h>

static bool is_operator(const char *at)
{
    return (at[1] == '=' && strchr("<>=!+-*/%&|^", at[0])) || (at[1] == at[0] && strchr("<>+-&|", at[0])) ||
           (at[0] == '-' && at[1] == '>');
}

static void add_words(struct code *code, const char *text, bool directives)
{
    struct lexer lexer = {.text = text};
    AUTO_BUF spelling = {0};
    bool inside = false;
    for (struct token token; (token = token_next(&lexer)).kind != TOKEN_END;) {
        bool closes = token.kind == TOKEN_DIRECTIVE_END;
        inside |= token.kind == TOKEN_DIRECTIVE;
        if (token.punct && is_operator(text + token.start))
            token.end = token_next(&lexer).end;
        if (inside == directives)
            PUSH(code->words, code->count) =
                closes ? "\n" : arena_own(&code->arena, str_dup(token_spell(text, token, &spelling)));
        inside &= !closes;
    }
}

void code_read(struct code *code, const char *text)
{
    *code = (struct code){.reached = json_object(), .dims = 1};
    add_words(code, text, false);
    code->last = code->directives = code->count;
    add_words(code, text, true);
}

void code_clear(struct code *code)
{
    free(code->words);
    json_decref(code->reached);
    arena_clear(&code->arena);
    *code = (struct code){0};
}

const char *code_word(const struct code *code, size_t at)
{
    return at < code->count ? code->words[at] : "";
}

bool code_says(const struct code *code, size_t at, const char *words)
{
    for (size_t length; *words; words += length + (words[length] == ' '), at++) {
        const char *word = code_word(code, at);
        length = strcspn(words, " ");
        if ((length != 1 || *words != '_') && (strncmp(word, words, length) != 0 || word[length]))
            return false;
    }
    return true;
}

size_t code_next(const struct code *code, size_t at, const char *stops)
{
    for (size_t depth = 0; at < code->count; at++) {
        const char *word = code->words[at];
        bool closes = strchr(")]}", *word);
        if (*word == '\n' || (!depth && (closes || (!word[1] && strchr(stops, *word)))))
            break;
        depth += strchr("([{", *word) != NULL;
        depth -= closes;
    }
    return at;
}

size_t code_closing(const struct code *code, size_t at)
{
    return code_next(code, at + 1, "");
}

size_t code_statement_end(const struct code *code, size_t at)
{
    at = code_next(code, at, ";{");
    return code_says(code, at, "{") ? code_closing(code, at) : at;
}

size_t code_macro(const struct code *code, const char *name)
{
    for (size_t at = code->directives; at < code->count; at++)
        if (code_says(code, at, "# define") && str_eq(code_word(code, at + 2), name))
            return at + 3;
    return 0;
}

bool code_integer(const struct code *code, size_t at, long long *out)
{
    const char *word = code_word(code, at);
    char *end;
    long long number = strtoll(word, &end, 0);
    if (!isdigit((unsigned char)*word) || end[strspn(end, "uUlL")])
        return false;
    *out = number;
    return true;
}

/* Name to [first, last] for each function and macro. */
static json_t *list_definitions(const struct code *code)
{
    json_t *definitions = json_object();
    for (size_t start = 0, at = 0; at < code->count; at++) {
        size_t end = code_says(code, at, "(") ? code_closing(code, at) : at;
        const char *name = NULL;
        if (code_says(code, at, "# define")) {
            name = code_word(code, at + 2);
            start = at + 3;
            end = code_next(code, start, "");
        } else if (end > at && at < code->directives && code_says(code, end + 1, "{")) {
            name = code_word(code, at - 1);
            end = code_closing(code, end + 1);
        }
        if (name && !json_object_get(definitions, name))
            json_object_set_new(definitions, name, JSON("[I, I]", (json_int_t)start, (json_int_t)end));
        at = at < code->directives ? MIN(end, code->directives - 1) : at;
        if (name || code_says(code, at, ";"))
            start = at + 1;
    }
    return definitions;
}

static size_t end_of(const json_t *definition, size_t which)
{
    return json_integer_value(json_array_get(definition, which));
}

static void reach(struct code *code, size_t first, size_t last)
{
    for (size_t at = first; at < last; at++) {
        long long dim;
        json_object_set_new(code->reached, code_word(code, at), json_true());
        if (str_starts(code_word(code, at), "get_") && str_ends(code_word(code, at), "_id") &&
            code_integer(code, at + 2, &dim) && dim < 3)
            code->dims = MAX(code->dims, (size_t)dim + 1);
    }
}

void code_focus(struct code *code, const char *kernel)
{
    AUTO_JSON *definitions = list_definitions(code);
    const json_t *own = json_object_get(definitions, kernel);
    if (own) {
        code->first = end_of(own, 0);
        code->last = end_of(own, 1);
    }
    reach(code, code->first, code->last);
    for (size_t known = 0; known < json_object_size(code->reached);) {
        known = json_object_size(code->reached);
        const char *name;
        json_t *definition;
        json_object_foreach (definitions, name, definition)
            if (json_object_get(code->reached, name))
                reach(code, end_of(definition, 0), end_of(definition, 1));
    }
}

static bool is_tested(const struct code *code, const char *macro)
{
    bool in_condition = false;
    for (size_t at = code->directives; at < code->count; at++) {
        if (code_says(code, at, "#"))
            in_condition = code_says(code, at, "# if") || code_says(code, at, "# elif");
        if (in_condition && str_eq(code->words[at], macro) && !code_says(code, at - 1, "defined") &&
            !code_says(code, at - 2, "defined ("))
            return true;
    }
    return false;
}

json_t *code_defaults(const struct code *code)
{
    static const char *const tests[] = {"# ifndef _ \n", "# if ! defined _ \n", "# if ! defined ( _ ) \n"};
    static const size_t name_at[] = {2, 4, 5};
    json_t *defaults = json_object();
    for (size_t at = code->directives; at < code->count; at++) {
        for (size_t i = 0; i < COUNT(tests); i++) {
            if (!code_says(code, at, tests[i]))
                continue;
            const char *name = code_word(code, at + name_at[i]);
            size_t define = code_next(code, at, "") + 1;
            bool bracketed = code_says(code, define, "# define _ ( _ ) \n");
            long long value;
            if ((bracketed || code_says(code, define, "# define _ _ \n")) &&
                str_eq(code_word(code, define + 2), name) &&
                code_integer(code, define + 3 + bracketed, &value) && !json_object_get(defaults, name) &&
                (json_object_get(code->reached, name) || is_tested(code, name)))
                json_object_set_new(defaults, name, json_integer(value));
        }
    }
    return defaults;
}

/* The brace that opens the struct with this tag or typedef name, or 0. */
static size_t find_struct(const struct code *code, const char *name)
{
    for (size_t at = 0; at < code->directives; at++) {
        if (code_says(code, at, "typedef struct _ _ ;") && str_eq(code_word(code, at + 3), name))
            name = code_word(code, at + 2);
    }
    for (size_t at = 0; at < code->directives; at++) {
        size_t brace = code_says(code, at, "struct") ? code_next(code, at, "{;") : 0;
        if (brace && code_says(code, brace, "{") &&
            (str_eq(code_word(code, brace - 1), name) ||
             str_eq(code_word(code, code_next(code, brace, ";") - 1), name)))
            return brace;
    }
    return 0;
}

json_t *code_fields(const struct code *code, const char *type)
{
    size_t brace = find_struct(code, str_starts(type, "struct ") ? type + strlen("struct ") : type);
    if (!brace)
        return NULL;
    json_t *fields = json_array();
    const char *field_type = "";
    for (size_t at = brace + 1, end = code_closing(code, brace); at < end; at++) {
        size_t name = code_next(code, at, ",;[") - 1;
        int rank = 0;
        if (name > at)
            field_type = code_word(code, name - 1);
        for (at = name + 1; code_says(code, at, "["); at = code_closing(code, at) + 1)
            rank++;
        json_array_append_new(
            fields, JSON("{s:s, s:s, s:i}", "name", code_word(code, name), "type", field_type, "rank", rank));
    }
    return fields;
}
