#include "client/cli/init/macros.h"

#include "client/cli/init/names.h"
#include "common/base/text.h"
#include "common/expr/expr.h"
#include "common/source/token.h"

#include <ctype.h>

/* The tokens of a text. A directive runs from "#" to "\n". */
struct words {
    const char **each;
    size_t count;
    struct arena arena;
};

static struct words words_read(const char *text)
{
    struct words words = {0};
    struct lexer lexer = {.text = text};
    AUTO_BUF spelling = {0};
    for (struct token token; (token = token_next(&lexer)).kind != TOKEN_END;) {
        const char *word = token.kind == TOKEN_DIRECTIVE_END ? "\n" : token_spell(text, token, &spelling);
        PUSH(words.each, words.count) = arena_own(&words.arena, str_dup(word));
    }
    return words;
}

static void words_clear(struct words *words)
{
    free(words->each);
    arena_clear(&words->arena);
}

/* "" beyond either end. */
static const char *word_at(const struct words *words, size_t at)
{
    return at < words->count ? words->each[at] : "";
}

/* Whether the words from `at` are these, which are separated by spaces; "_" is any. */
static bool words_say(const struct words *words, size_t at, const char *pattern)
{
    for (size_t length; *pattern; pattern += length + (pattern[length] == ' '), at++) {
        const char *word = word_at(words, at);
        length = strcspn(pattern, " ");
        if ((length != 1 || *pattern != '_') && (strncmp(word, pattern, length) != 0 || word[length]))
            return false;
    }
    return true;
}

static size_t directive_end(const struct words *words, size_t at)
{
    while (at < words->count && *words->each[at] != '\n')
        at++;
    return at;
}

/* Macros that the source lacks */

enum role { ROLE_ABSENT, ROLE_NUMBER, ROLE_TYPE };

static enum role role_of(const struct words *words, const char *name)
{
    enum role role = ROLE_ABSENT;
    for (size_t at = 0; at < words->count; at++) {
        if (*words->each[at] == '#' && !words_say(words, at, "# define"))
            at = directive_end(words, at);
        if (!str_eq(word_at(words, at), name))
            continue;
        if (expr_name_length(word_at(words, at + 1)) || words_say(words, at - 1, "__global") ||
            words_say(words, at - 1, "global") || words_say(words, at - 1, "const"))
            return ROLE_TYPE;
        role = ROLE_NUMBER;
    }
    return role;
}

static size_t count_uses(const struct words *words, const char *name)
{
    size_t count = 0;
    for (size_t at = 0; at < words->count; at++)
        count += str_eq(words->each[at], name);
    return count;
}

/* The compiler also proposes built-in names, and far-fetched ones. */
static bool has_correction(const struct words *words, const char *name, const char *rest_of_log)
{
    static const char lead[] = "'; did you mean '";
    if (!str_starts(rest_of_log, lead))
        return false;
    const char *start = rest_of_log + strlen(lead);
    AUTO(free) char *correction = mem_dup(start, expr_name_length(start));
    return text_nearest(name, (const char *[]){correction}, 1) && count_uses(words, correction);
}

static bool sizes_an_array(const struct words *words, const char *name)
{
    for (size_t at = 0; at < words->count; at++)
        if (str_eq(words->each[at], name) && words_say(words, at - 1, "[ _ ]") &&
            name_matches(word_at(words, at - 3), "^u?(char|short|int|long|half|float|double)[0-9]*$"))
            return true;
    return false;
}

/* Any other unknown name is more likely a slip. */
static bool is_macro_name(const struct words *words, const char *name, const char *rest_of_log)
{
    bool capitals = *name;
    for (const char *at = name; *at; at++)
        capitals &= !islower((unsigned char)*at);
    if (capitals)
        return !str_starts(name, "CL");
    if (strstr(name, "_size") || strstr(name, "unroll"))
        return true;
    return !has_correction(words, name, rest_of_log) &&
           (strchr(name, '_') || count_uses(words, name) > 1 || sizes_an_array(words, name));
}

static bool guess_named(const struct words *words, const char *log, bool even_absent, json_t *numbers,
                        struct buf *types)
{
    size_t before = json_object_size(numbers) + types->size;
    for (const char *at = log; (at = strstr(at, " '")); at++) {
        AUTO(free) char *lead = mem_dup(log, at - log), *name = mem_dup(at + 2, expr_name_length(at + 2));
        AUTO(free) char *define = str_format(" -D%s=", name);
        if ((!str_ends(lead, "undeclared identifier") && !str_ends(lead, "unknown type name")) ||
            !is_macro_name(words, name, at + 2 + strlen(name)) || strstr(buf_text(types), define) ||
            json_object_get(numbers, name))
            continue;
        enum role role = role_of(words, name);
        if (role == ROLE_ABSENT && !even_absent)
            continue;
        if (str_ends(lead, "type name") || role == ROLE_TYPE)
            buf_printf(types, "%sfloat", define);
        else
            json_object_set_new(numbers, name, json_integer(macro_guess(name)));
    }
    return json_object_size(numbers) + types->size > before;
}

bool macros_guess(const char *text, const char *log, json_t *numbers, struct buf *types)
{
    SCOPED(words_clear) struct words words = words_read(text);
    /* A name that is not in the text was mostly pasted together from one that is. */
    return guess_named(&words, log, false, numbers, types) || guess_named(&words, log, true, numbers, types);
}

/* Macros with a default */

static void add_default(json_t *defaults, const char *name, const char *value)
{
    char *end;
    long long number = strtoll(value, &end, 0);
    end += strspn(end, "uUlL");
    if (isdigit((unsigned char)*value) && (!*end || *end == ' ') && !json_object_get(defaults, name))
        json_object_set_new(defaults, name, json_integer(number));
}

static void add_option_defaults(const char *options, json_t *defaults)
{
    for (const char *at = options; (at = strstr(at, "-D"));) {
        at += 2 + strspn(at + 2, " ");
        AUTO(free) char *name = mem_dup(at, expr_name_length(at));
        if (at[strlen(name)] == '=')
            add_default(defaults, name, at + strlen(name) + 1);
    }
}

void macros_copy_options(const char *options, const json_t *except, struct buf *out)
{
    for (const char *at; (at = strstr(options, "-D"));) {
        const char *start = at + 2 + strspn(at + 2, " "), *end = start + strcspn(start, " ");
        AUTO(free) char *name = mem_dup(start, expr_name_length(start));
        buf_add(out, options, (json_object_get(except, name) ? at : end) - options);
        options = end;
    }
    buf_puts(out, options);
}

static void add_source_defaults(const struct words *words, json_t *defaults)
{
    static const struct {
        const char *words;
        size_t name;
    } tests[] = {{"# ifndef _ \n", 2}, {"# if ! defined _ \n", 4}, {"# if ! defined ( _ ) \n", 5}};
    for (size_t at = 0; at < words->count; at++) {
        for (size_t i = 0; i < COUNT(tests); i++) {
            if (!words_say(words, at, tests[i].words))
                continue;
            const char *name = word_at(words, at + tests[i].name);
            size_t define = directive_end(words, at) + 1;
            bool bracketed = words_say(words, define, "# define _ ( _ ) \n");
            if ((bracketed || words_say(words, define, "# define _ _ \n")) &&
                str_eq(word_at(words, define + 2), name))
                add_default(defaults, name, word_at(words, define + 3 + bracketed));
        }
    }
}

/* Adds the words that an #if tests for their value. */
static void add_tested(const struct words *words, size_t at, json_t *used)
{
    if (!words_say(words, at, "# if") && !words_say(words, at, "# elif"))
        return;
    for (size_t end = directive_end(words, at); at < end; at++)
        if (!words_say(words, at - 1, "defined") && !words_say(words, at - 2, "defined ("))
            json_object_set_new(used, words->each[at], json_true());
}

/* The words of each function's definition that has one of the names in its head, as keys; and those of #ifs.
 */
static json_t *words_of_functions(const struct words *words, const json_t *functions)
{
    json_t *used = json_object();
    AUTO_JSON *item = json_object();
    size_t depth = 0;
    bool is_wanted = !functions, found_any = false;
    for (size_t at = 0; at < words->count; at++) {
        const char *word = words->each[at];
        if (*word == '#') {
            add_tested(words, at, used);
            at = directive_end(words, at);
            continue;
        }
        AUTO_JSON *name = json_string(word);
        json_object_set_new(item, word, json_true());
        is_wanted |= !depth && json_array_holds(functions, name);
        depth += *word == '{';
        depth -= *word == '}' && depth;
        if (depth || (*word != '}' && *word != ';'))
            continue;
        if (is_wanted)
            json_object_update(used, item);
        found_any |= is_wanted;
        is_wanted = !functions;
        json_object_clear(item);
    }
    if (found_any || !functions)
        return used;
    json_decref(used); /* the kernel's name is made by a macro */
    return words_of_functions(words, NULL);
}

/* Adds the words of the macros that are used. */
static void add_expansions(const struct words *words, json_t *used)
{
    for (size_t known = 0; known < json_object_size(used);) {
        known = json_object_size(used);
        for (size_t at = 0; at < words->count; at++) {
            if (!words_say(words, at, "# define") || !json_object_get(used, word_at(words, at + 2)))
                continue;
            for (size_t end = directive_end(words, at); at < end; at++)
                json_object_set_new(used, words->each[at], json_true());
        }
    }
}

json_t *macros_defaults(const char *text, const char *options, const json_t *functions)
{
    SCOPED(words_clear) struct words words = words_read(text);
    AUTO_JSON *used = words_of_functions(&words, functions);
    add_expansions(&words, used);
    json_t *defaults = json_object(), *value;
    add_option_defaults(options, defaults);
    add_source_defaults(&words, defaults);
    const char *name;
    void *next;
    json_object_foreach_safe (defaults, next, name, value)
        if (!json_object_get(used, name))
            json_object_del(defaults, name);
    return defaults;
}
