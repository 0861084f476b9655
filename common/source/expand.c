#include "common/source/expand.h"

#include "common/source/token.h"

#include <limits.h>

/* A macro that names itself ends at these. */
enum { MOST_WORDS = 4096, MOST_DEPTH = 64, MOST_PARAMETERS = 32 };

struct word {
    const char *text;
    bool is_spaced; /* white space comes before it */
    struct word *next;
};

struct list {
    struct word *first, *last;
};

struct expansion {
    const struct macro_finder *finder;
    struct arena *arena;
    size_t words, depth;
    bool failed;
};

/* One use of a macro. */
struct call {
    size_t count;
    const char *parameters[MOST_PARAMETERS];
    struct list arguments[MOST_PARAMETERS];
};

static bool is(const struct word *word, const char *text)
{
    return word && str_eq(word->text, text);
}

static void append(struct expansion *expansion, struct list *list, const char *text, bool is_spaced)
{
    expansion->failed |= ++expansion->words > MOST_WORDS || strlen(text) > PATH_MAX;
    if (expansion->failed)
        return;
    struct word *word = ARENA_ARRAY(expansion->arena, struct word, 1);
    *word = (struct word){text, is_spaced};
    if (list->last)
        list->last->next = word;
    else
        list->first = word;
    list->last = word;
}

static struct list split(struct expansion *expansion, const char *text)
{
    struct list list = {0};
    struct lexer lexer = {.text = text, .mid_line = true};
    AUTO_BUF spelling = {0};
    uint32_t end = 0;
    for (struct token token; !expansion->failed && (token = token_next(&lexer)).kind; end = token.end) {
        while (token_splice_length(text + end))
            end += token_splice_length(text + end);
        char *word = arena_own(expansion->arena, str_dup(token_spell(text, token, &spelling)));
        append(expansion, &list, word, token.start > end);
    }
    return list;
}

/* Up to `end`, which may be NULL. */
static char *spell(const struct word *first, const struct word *end)
{
    AUTO_BUF text = {0};
    for (const struct word *word = first; word != end; word = word->next)
        buf_printf(&text, "%s%s", word != first && word->is_spaced ? " " : "", word->text);
    return str_dup(buf_text(&text));
}

/* From the opening bracket. Returns the macro's body. */
static const struct word *read_parameters(struct expansion *expansion, const struct word *word,
                                          struct call *call)
{
    for (word = word->next; word && !is(word, ")"); word = word->next) {
        if (is(word, ".") || call->count == MOST_PARAMETERS)
            break;
        if (!is(word, ","))
            call->parameters[call->count++] = word->text;
    }
    expansion->failed |= !is(word, ")");
    return word ? word->next : NULL;
}

/* From the opening bracket. Returns what follows the call. */
static struct word *read_arguments(struct expansion *expansion, struct word *word, struct call *call)
{
    size_t index = 0, depth = 0;
    for (word = word->next; word && index < MOST_PARAMETERS && (depth || !is(word, ")")); word = word->next) {
        depth += is(word, "(");
        depth -= is(word, ")");
        if (!depth && is(word, ","))
            index++;
        else
            append(expansion, &call->arguments[index], word->text, word->is_spaced);
    }
    expansion->failed |= !word || index + 1 != MAX(call->count, 1);
    return word ? word->next : NULL;
}

static const struct list *argument_for(const struct call *call, const struct word *word)
{
    for (size_t i = 0; i < call->count; i++)
        if (is(word, call->parameters[i]))
            return &call->arguments[i];
    return NULL;
}

static struct list expand(struct expansion *expansion, struct word *input);

/* What the word of a body at `*at` becomes. Takes the parameter after a # too. */
static struct list replace(struct expansion *expansion, const struct call *call, const struct word **at,
                           bool is_pasted)
{
    const struct word *word = *at;
    const struct list *argument = argument_for(call, word), *quoted = argument_for(call, word->next);
    struct list out = {0};
    if (is(word, "#") && quoted) {
        AUTO(free) char *text = spell(quoted->first, NULL);
        expansion->failed |= strpbrk(text, "\"\\") != NULL; /* no file's name needs escapes */
        append(expansion, &out, arena_own(expansion->arena, str_format("\"%s\"", text)), false);
        *at = word->next;
    } else if (!argument) {
        append(expansion, &out, word->text, false);
    } else if (is_pasted || is(word->next, "##")) {
        out = *argument;
    } else {
        out = expand(expansion, argument->first);
    }
    return out;
}

static struct list substitute(struct expansion *expansion, const struct word *body, const struct call *call)
{
    struct list out = {0};
    bool has_left = false; /* what lies before a ## was not empty */
    for (const struct word *at = body; at && !expansion->failed; at = at->next) {
        bool is_pasted = is(at, "##") && at->next, is_spaced = at->is_spaced && !is_pasted;
        if (is_pasted)
            at = at->next;
        const struct word *first = replace(expansion, call, &at, is_pasted).first;
        for (const struct word *word = first; word && !expansion->failed; word = word->next) {
            if (word == first && is_pasted && has_left)
                out.last->text = arena_own(expansion->arena, str_format("%s%s", out.last->text, word->text));
            else
                append(expansion, &out, word->text, word == first ? is_spaced : word->is_spaced);
        }
        has_left = first || (is_pasted && has_left);
    }
    return out;
}

static bool is_name(const char *text)
{
    struct token token = token_next(&(struct lexer){.text = text});
    return token.kind == TOKEN_NAME && !text[token.end];
}

static struct list expand(struct expansion *expansion, struct word *input)
{
    struct list out = {0};
    expansion->failed |= ++expansion->depth > MOST_DEPTH;
    while (input && !expansion->failed) {
        const struct word *word = input;
        const struct macro_finder *finder = expansion->finder;
        const char *definition = is_name(word->text) ? finder->find(finder->context, word->text) : NULL;
        input = input->next;
        if (!definition || (*definition == '(' && !is(input, "("))) {
            append(expansion, &out, word->text, word->is_spaced);
            continue;
        }
        struct call call = {0};
        const struct word *body = split(expansion, definition).first;
        if (*definition == '(' && body && input) {
            body = read_parameters(expansion, body, &call);
            input = read_arguments(expansion, input, &call);
        }
        struct list replacement = substitute(expansion, body, &call);
        if (replacement.first) {
            replacement.first->is_spaced = word->is_spaced;
            replacement.last->next = input;
            input = replacement.first;
        }
    }
    expansion->depth--;
    return out;
}

const char *expand_file_name(const char *operand, const struct macro_finder *finder, struct arena *arena,
                             bool *angled)
{
    AUTO_ARENA scratch = {0};
    struct expansion expansion = {finder, &scratch};
    struct list words = expand(&expansion, split(&expansion, operand).first);
    if (expansion.failed || !words.first)
        return NULL;
    AUTO(free) char *text = spell(words.first, NULL);
    size_t length = strlen(text);
    *angled = text[0] == '<' && text[length - 1] == '>';
    bool is_quoted = words.first == words.last && text[0] == '"' && text[length - 1] == '"';
    return length > 2 && (*angled || is_quoted) ? arena_own(arena, mem_dup(text + 1, length - 2)) : NULL;
}
