#include "client/layer/scan.h"

#include "common/source/token.h"

static bool is_either(const char *name, const char *word)
{
    return str_eq(name + (str_starts(name, "__") ? 2 : 0), word);
}

static bool tells_of_groups(const char *name)
{
    static const char *const parts[] = {"get_local_", "get_enqueued_", "get_group_id", "get_num_groups",
                                        "work_group", "workgroup",     "sub_group",    "barrier",
                                        "__builtin_", "__nvvm_",       "__spirv_",     "__ockl_",
                                        "__asm",      "address_space", "opencl_local"};
    for (size_t i = 0; i < COUNT(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return is_either(name, "local") || str_eq(name, "asm");
}

static bool occurs_once(const char *text, const char *name)
{
    struct lexer lexer = {text};
    size_t count = 0;
    for (struct token token; count < 2 && (token = token_next(&lexer)).kind != TOKEN_END;)
        count += token_is(text, token, name);
    return count == 1;
}

/* Just after `kernel`: moves past the function if it is plainly another kernel, which nothing calls. */
static void skip_other_kernel(struct lexer *lexer, const char *options, const char *kernel)
{
    struct lexer ahead = *lexer;
    const char *text = lexer->text;
    struct token type = token_next(&ahead), name = token_next(&ahead);
    AUTO_BUF spelling = {0};
    const char *other = token_spell(text, name, &spelling);
    if (!token_is(text, type, "void") || name.kind != TOKEN_NAME || token_next(&ahead).punct != '(' ||
        str_eq(other, kernel) || strstr(options, other) || !occurs_once(text, other))
        return;
    for (int depth = 0;;) {
        struct token token = token_next(&ahead);
        if (token.kind == TOKEN_END || token.kind == TOKEN_DIRECTIVE || (token.punct == ';' && !depth))
            return;
        depth += (token.punct == '{') - (token.punct == '}');
        if (token.punct == '}' && depth <= 0)
            break;
    }
    *lexer = ahead;
}

static bool mentions_groups(const char *text, const char *options, const char *kernel)
{
    struct lexer lexer = {text};
    AUTO_BUF spelling = {0};
    for (struct token token; (token = token_next(&lexer)).kind != TOKEN_END;) {
        const char *name = token.kind == TOKEN_NAME ? token_spell(text, token, &spelling) : "";
        /* Pasting can make any name. */
        if (token.kind == TOKEN_PASTE || tells_of_groups(name))
            return true;
        if (is_either(name, "kernel") && !lexer.in_directive)
            skip_other_kernel(&lexer, options, kernel);
    }
    return false;
}

bool scan_may_see_groups(const char *text, const char *options, const char *kernel)
{
    /* An option may hold quotes, which would hide its names from the lexer. */
    return tells_of_groups(options) || strstr(options, "local") || strstr(options, "asm") ||
           strstr(options, "##") || mentions_groups(text, options, kernel);
}

/* What has been seen of a declaration at file scope, or of a `static` one in a function. */
struct declaration {
    bool is_harmless; /* a constant or a type */
    bool in_initializer;
    size_t names; /* since its start or its last brace */
    bool starts_with_tag, has_attribute;
};

static bool declares_variable(const struct declaration *seen)
{
    return !seen->is_harmless && seen->names > (seen->starts_with_tag ? 2 : 0);
}

static void note_name(struct declaration *seen, const char *name)
{
    if (seen->in_initializer)
        return;
    if (!seen->names++)
        seen->starts_with_tag = str_eq(name, "struct") || str_eq(name, "union") || str_eq(name, "enum");
    seen->has_attribute |= str_starts(name, "__attribute");
    seen->is_harmless |= is_either(name, "constant") || str_eq(name, "typedef") || str_eq(name, "sampler_t");
}

/* Just after a `static` that is in a function or a macro. */
static bool is_static_variable(struct lexer ahead)
{
    AUTO_BUF spelling = {0};
    for (struct token token; (token = token_next(&ahead)).kind == TOKEN_NAME;) {
        const char *name = token_spell(ahead.text, token, &spelling);
        if (is_either(name, "constant") || is_either(name, "inline"))
            return false;
    }
    return true;
}

/* Before OpenCL C 2.0 there are only constants at file scope. */
static bool allows_state(const char *options)
{
    const char *standard = options;
    while ((standard = strstr(standard, "-cl-std=")))
        if (!str_starts(standard += strlen("-cl-std="), "CL1."))
            return true;
    return false;
}

bool scan_may_keep_state(const char *text, const char *options)
{
    if (!allows_state(options))
        return false;
    struct lexer lexer = {text};
    struct declaration seen = {0};
    AUTO_BUF spelling = {0};
    int braces = 0, brackets = 0;
    char before = 0;
    bool macro_is_global = false;
    for (struct token token; (token = token_next(&lexer)).kind != TOKEN_END;) {
        const char *name = token.kind == TOKEN_NAME ? token_spell(text, token, &spelling) : NULL;
        if ((braces || lexer.in_directive) && str_eq(name, "static") && is_static_variable(lexer))
            return true;
        /* A macro that holds a whole declaration may be used at file scope. */
        macro_is_global = lexer.in_directive && (macro_is_global || (name && is_either(name, "global")));
        if (macro_is_global && token.punct == ';')
            return true;
        if (lexer.in_directive || token.kind == TOKEN_DIRECTIVE_END)
            continue;
        bool outside = !braces && !brackets;
        if (outside && name)
            note_name(&seen, name);
        /* A pointer to constants is itself a variable. */
        if (outside && token.punct == '*' && !seen.in_initializer)
            seen.is_harmless = false;
        seen.in_initializer |= outside && token.punct == '=';
        if (outside && token.punct == '{' && !seen.in_initializer)
            seen = (struct declaration){.is_harmless = seen.is_harmless && before != ')'};
        if (outside && token.punct == ';') {
            /* Ending in a bracket, it is a prototype only if no attribute or macro explains that. */
            bool is_prototype =
                before == ')' && !seen.in_initializer && seen.names > 1 && !seen.has_attribute;
            if (!is_prototype && declares_variable(&seen))
                return true;
            seen = (struct declaration){0};
        }
        braces += (token.punct == '{') - (token.punct == '}');
        brackets += (token.punct == '(') - (token.punct == ')');
        before = token.punct;
    }
    return braces || brackets;
}
