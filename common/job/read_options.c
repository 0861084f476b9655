/* `options`: takes out the include folders and the parameters' macros, and keeps the rest as written. */
#include "common/job/reader.h"

#define SPACE " \t\r\n"

struct word {
    const char *written; /* with its quotes */
    int length;
    const char *text; /* without them */
};

/* Splits as a shell does, except that a backslash escapes only a quote or a space, for the sake of Windows
 * paths. At the end of the text the word is empty. */
static bool next_word(struct reader *reader, const char **cursor, struct word *out)
{
    const char *start = *cursor + strspn(*cursor, SPACE), *at = start;
    AUTO_BUF text = {0};
    char quote = '\0';
    for (; *at && (quote || !strchr(SPACE, *at)); at++) {
        if (*at == '\\' && at[1] && strchr(quote == '"' ? "\"" : quote ? "" : "\"' ", at[1]))
            buf_add(&text, ++at, 1);
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = quote ? '\0' : *at;
        else
            buf_add(&text, at, 1);
    }
    if (quote)
        return REFUSE(reader, "options", "the quote in %.200s is not closed", start);
    *out = (struct word){start, (int)(at - start), arena_own(&reader->scratch, str_dup(buf_text(&text)))};
    *cursor = at;
    return true;
}

/* False if the macro is no parameter. */
static bool take_define(struct reader *reader, const json_t *parameters, const char *definition)
{
    const char *equals = strchrnul(definition, '=');
    AUTO(free) char *name = mem_dup(definition, equals - definition);
    if (!json_object_get(parameters, name))
        return false;
    json_object_set_new(reader->defines, name, json_from_text(*equals ? equals + 1 : "1"));
    return true;
}

static void keep_word(struct buf *kept, const struct word *word)
{
    if (word->length)
        buf_printf(kept, "%s%.*s", kept->size ? " " : "", word->length, word->written);
}

static bool split(struct reader *reader, const char *text, const json_t *parameters)
{
    struct job *job = reader->job;
    AUTO_BUF kept = {0};
    AUTO(free) const char **folders = NULL;
    size_t folder_count = 0;
    while (text[strspn(text, SPACE)]) {
        struct word word, operand = {0};
        if (!next_word(reader, &text, &word))
            return false;
        if (str_eq(word.text, "-I") || str_eq(word.text, "-D")) {
            if (!next_word(reader, &text, &operand))
                return false;
            if (!*operand.text)
                return REFUSE(reader, "options", "%s lacks its %s", word.text,
                              word.text[1] == 'I' ? "folder" : "macro");
        }
        if (str_starts(word.text, "-I")) {
            PUSH(folders, folder_count) =
                reader_keep_path(reader, operand.text ? operand.text : word.text + 2);
        } else if (!str_starts(word.text, "-D") ||
                   !take_define(reader, parameters, operand.text ? operand.text : word.text + 2)) {
            keep_word(&kept, &word);
            keep_word(&kept, &operand);
        }
    }
    job->options = arena_own(&job->arena, str_dup(buf_text(&kept)));
    job->include_folders = arena_own(&job->arena, TAKE(folders));
    job->include_folder_count = folder_count;
    return true;
}

bool read_options(struct reader *reader, json_t *document)
{
    json_t *options = json_object_get(document, "options");
    AUTO_BUF text = {0};
    for (size_t i = 0; i < list_size(options); i++) {
        const char *part = json_string_value(list_item(options, i));
        if (!part)
            return REFUSE(reader, place_of_item(reader, "options", options, i), "expected a string");
        buf_printf(&text, "%s ", part);
    }
    return split(reader, buf_text(&text), json_object_get(document, "parameters"));
}
