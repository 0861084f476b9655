#include "common/source/declarations.h"

#include "common/source/token.h"

/* The declaration that is being read. */
struct scan {
    struct declaration found;
    size_t braces, brackets;
    bool is_private, is_typedef, in_enum;
    bool is_named; /* this declarator has had its name */
    bool in_value; /* after its = */
    bool in_body;  /* of a function */
    /* The last name outside brackets, and the token before this one, attributes aside. */
    const char *name, *last, *before_last;
    size_t attribute; /* 1 more than the brackets around an __attribute__, while inside it */
};

static bool is_tag_keyword(const char *word)
{
    return str_eq(word, "struct") || str_eq(word, "union") || str_eq(word, "enum");
}

static void declare(struct scan *scan, const char *name)
{
    if (name)
        json_array_append_new(scan->found.names, json_from_text(name));
}

static void end_declarator(struct scan *scan)
{
    if (!scan->is_named && (scan->is_private || scan->is_typedef))
        declare(scan, scan->name);
    scan->is_named = true;
    scan->name = NULL;
}

static void open_brace(struct scan *scan)
{
    bool has_tag = is_tag_keyword(scan->before_last);
    if (has_tag || is_tag_keyword(scan->last)) {
        scan->found.is_type = true;
        scan->in_enum = str_eq(has_tag ? scan->before_last : scan->last, "enum");
        declare(scan, has_tag ? scan->last : NULL);
        scan->name = NULL;
    } else if (!scan->braces && !scan->in_value) {
        scan->in_body = true;
    }
}

static void take_name(struct scan *scan, const char *word)
{
    if (scan->in_enum && !scan->brackets && (str_eq(scan->last, "{") || str_eq(scan->last, ",")))
        declare(scan, word);
    if (scan->braces || scan->brackets || scan->in_value)
        return;
    scan->is_private |= str_eq(word, "static") || str_eq(word, "inline");
    scan->is_typedef |= str_eq(word, "typedef");
    scan->name = word;
}

/* True once the declaration has ended. */
static bool take_token(struct scan *scan, struct token token, const char *word)
{
    char c = token.punct;
    if (!scan->attribute && str_eq(word, "__attribute__"))
        scan->attribute = scan->brackets + 1;
    bool is_outside = !scan->braces && !scan->brackets && !scan->attribute;
    if (is_outside && c && strchr("([=,;", c))
        end_declarator(scan);
    if (is_outside && (c == '=' || c == ',')) {
        scan->in_value = c == '=';
        scan->is_named = c == '=';
    }
    if (c == '{' && !scan->in_body)
        open_brace(scan);
    if (token.kind == TOKEN_NAME && !scan->attribute && !scan->in_body)
        take_name(scan, word);
    scan->braces += c == '{';
    scan->braces -= c == '}' && scan->braces;
    scan->brackets += c == '(' || c == '[';
    scan->brackets -= (c == ')' || c == ']') && scan->brackets;
    scan->in_enum &= c != '}';
    if (!scan->attribute) {
        scan->before_last = scan->last;
        scan->last = word;
    } else if (c == ')' && scan->brackets + 1 == scan->attribute) {
        scan->attribute = 0;
    }
    return !scan->braces && (c == ';' || (c == '}' && scan->in_body));
}

static void read_directive(struct lexer *lexer, json_t *macros)
{
    const char *text = lexer->text;
    struct token token = token_next(lexer);
    bool defines = token_is(text, token, "define");
    json_t *definitions = NULL, *words = NULL;
    AUTO_BUF word = {0};
    if ((defines || token_is(text, token, "undef")) && (token = token_next(lexer)).kind == TOKEN_NAME) {
        if (!(definitions = json_object_get(macros, token_spell(text, token, &word))))
            json_object_set_new(macros, word.data, definitions = json_array());
        if (defines)
            json_array_append_new(definitions, words = json_array());
    }
    while (token.kind != TOKEN_DIRECTIVE_END && (token = token_next(lexer)).kind != TOKEN_DIRECTIVE_END)
        if (words)
            json_array_append_new(words, json_from_text(token_spell(text, token, &word)));
}

static void declaration_clear(struct declaration *declaration)
{
    json_decref(declaration->names);
    json_decref(declaration->words);
}

void declarations_read(const char *text, struct declarations *out)
{
    *out = (struct declarations){.macros = json_object()};
    struct lexer lexer = {.text = text};
    struct scan scan = {0};
    AUTO_BUF spelling = {0};
    for (struct token token; (token = token_next(&lexer)).kind != TOKEN_END;) {
        if (token.kind == TOKEN_DIRECTIVE) {
            read_directive(&lexer, out->macros);
            scan.found.has_directives = true;
            continue;
        }
        if (!scan.found.words)
            scan.found = (struct declaration){token.start, .names = json_array(), .words = json_array()};
        json_t *word = json_from_text(token_spell(text, token, &spelling));
        json_array_append_new(scan.found.words, word);
        if (!take_token(&scan, token, json_string_value(word)))
            continue;
        scan.found.end = token.end;
        /* One that declares a variable too cannot be left out. */
        scan.found.is_type =
            !scan.is_private &&
            (scan.is_typedef || (scan.found.is_type && !scan.in_value && str_eq(scan.before_last, "}")));
        if (json_array_size(scan.found.names))
            PUSH(out->list, out->count) = scan.found;
        else
            declaration_clear(&scan.found);
        scan = (struct scan){0};
    }
    declaration_clear(&scan.found);
}

void declarations_clear(struct declarations *declarations)
{
    for (size_t i = 0; i < declarations->count; i++)
        declaration_clear(&declarations->list[i]);
    free(declarations->list);
    json_decref(declarations->macros);
}
