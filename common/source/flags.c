#include "common/source/flags.h"

#define SPACE " \t\r\n"

bool flags_remain(const char *cursor)
{
    return cursor[strspn(cursor, SPACE)];
}

static const char *escapable_within(char quote)
{
    if (!quote)
        return "\"' ";
    return quote == '"' ? "\"" : "";
}

bool flags_next(const char **cursor, struct arena *arena, struct flag *out, struct error *err)
{
    const char *start = *cursor + strspn(*cursor, SPACE), *at = start;
    AUTO_BUF text = {0};
    char quote = '\0';
    for (; *at && (quote || !strchr(SPACE, *at)); at++) {
        if (*at == '\\' && at[1] && strchr(escapable_within(quote), at[1]))
            buf_add(&text, ++at, 1);
        else if (quote && *at == quote)
            quote = '\0';
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        else
            buf_add(&text, at, 1);
    }
    if (quote)
        return FAIL(err, ERR_BAD_JOB, "the quote in %.200s is not closed", start);
    *out = (struct flag){start, (int)(at - start), arena_own(arena, str_dup(buf_text(&text)))};
    *cursor = at;
    return true;
}

void flags_split_folders(const char *flags, json_t *folders, struct buf *rest)
{
    AUTO_ARENA arena = {0};
    struct error ignored;
    for (struct flag flag; flags_remain(flags) && flags_next(&flags, &arena, &flag, &ignored);) {
        if (!str_starts(flag.text, "-I"))
            buf_printf(rest, "%s%.*s", rest->size ? " " : "", flag.length, flag.written);
        else if (flag.text[2])
            json_array_append_new(folders, json_from_text(flag.text + 2));
        else if (flags_next(&flags, &arena, &flag, &ignored) && *flag.text)
            json_array_append_new(folders, json_from_text(flag.text));
    }
}

/* Reads a word, and if that is `option`, or starts with it, sets `*operand`. Else its text is NULL. */
static bool next_option(const char **cursor, struct arena *arena, const char *option, struct flag *flag,
                        struct flag *operand, struct error *err)
{
    *operand = (struct flag){0};
    if (!flags_remain(*cursor) || !flags_next(cursor, arena, flag, err))
        return false;
    int length = (int)strlen(option);
    if (str_eq(flag->text, option))
        return flags_next(cursor, arena, operand, err);
    if (str_starts(flag->text, option))
        *operand = (struct flag){flag->written + length, flag->length - length, flag->text + length};
    return true;
}

static const char *macro_option_at(const char *cursor)
{
    return str_starts(cursor + strspn(cursor, SPACE), "-U") ? "-U" : "-D";
}

json_t *flags_macros(const char *flags, bool keep_quotes)
{
    json_t *macros = json_object();
    AUTO_ARENA arena = {0};
    struct error ignored;
    for (struct flag flag, operand;
         next_option(&flags, &arena, macro_option_at(flags), &flag, &operand, &ignored);) {
        if (!operand.text)
            continue;
        AUTO(free) char *text =
            keep_quotes ? mem_dup(operand.written, operand.length) : str_dup(operand.text);
        AUTO(free) char *name = mem_dup(text, strcspn(text, "(="));
        char *equals = strchr(text, '=');
        if (equals)
            *equals = ' ';
        AUTO(free) char *definition = str_format("%s%s", text + strlen(name), equals ? "" : " 1");
        json_object_set_new(macros, name, json_from_text(flag.text[1] == 'D' ? definition : NULL));
    }
    return macros;
}

char *flags_without_macros(const char *flags)
{
    AUTO_BUF rest = {0};
    AUTO_ARENA arena = {0};
    struct error ignored;
    for (struct flag flag, operand;
         next_option(&flags, &arena, macro_option_at(flags), &flag, &operand, &ignored);)
        if (!operand.text)
            buf_printf(&rest, "%s%.*s", rest.size ? " " : "", flag.length, flag.written);
    return str_dup(buf_text(&rest));
}

bool flags_split_includes(const char *flags, struct buf *includes, struct buf *rest, struct error *err)
{
    AUTO_ARENA arena = {0};
    for (struct flag flag, file; flags_remain(flags);) {
        if (!next_option(&flags, &arena, "-include", &flag, &file, err))
            return false;
        /* -include-pch is another option. */
        if (!file.text || str_starts(flag.text, "-include-"))
            buf_printf(rest, "%s%.*s", rest->size ? " " : "", flag.length, flag.written);
        else if (strpbrk(file.text, "\"\n") || strcspn(file.written, "'\\") < (size_t)file.length)
            return FAIL(err, ERR_BAD_JOB, "drivers differ on which file -include %.*s is", file.length,
                        file.written);
        else
            buf_printf(includes, "#include \"%s\"\n", file.text);
    }
    return true;
}

char *flags_for_folder(const char *folder)
{
    AUTO_BUF option = {0};
    buf_puts(&option, "-I \"");
    for (const char *at = folder; *at; at++)
        buf_printf(&option, "%s%c", *at == '"' ? "\\" : "", *at);
    buf_puts(&option, "\"");
    return buf_take(&option);
}

static bool names_files(const char *flag)
{
    static const char *const starts[] = {
        "-include",   "--include", "-imacros", "--imacros", "-isystem",  "-iquote",
        "-idirafter", "-iprefix",  "-iwith",   "-isysroot", "--sysroot", "-ivfsoverlay",
        "--config",   "-Wp,",      "-mlink-",  "-fmodule-", "@"};
    for (size_t i = 0; i < COUNT(starts); i++)
        if (str_starts(flag, starts[i]))
            return true;
    return str_eq(flag, "-I-") || strstr(flag, "__has_include");
}

bool flags_name_no_files(const char *flags, struct error *err)
{
    AUTO_ARENA arena = {0};
    for (struct flag flag; flags_remain(flags);) {
        if (!flags_next(&flags, &arena, &flag, err))
            return false;
        if (names_files(flag.text))
            return FAIL(err, ERR_BAD_JOB, "the build option %.100s names files other than by -I and #include",
                        flag.text);
    }
    return true;
}
