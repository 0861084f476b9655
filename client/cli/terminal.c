#include "client/cli/terminal.h"

#include "common/base/text.h"

#include <math.h>
#include <wchar.h>

enum { SHOWN_AT_ONCE = 16 };

static char *defuse(const char *text, const char *allowed)
{
    AUTO_BUF out = {0};
    for (size_t length; *text; text += MAX(length, 1)) {
        unsigned char byte = *text;
        length = text_char_length(text);
        bool control = byte < ' ' || byte == 0x7f || (byte == 0xc2 && (unsigned char)text[1] < 0xa0);
        if (!length || (control && !strchr(allowed, byte)))
            buf_printf(&out, "\\x%02x", (unsigned char)text[length == 2]);
        else
            buf_add(&out, text, length);
    }
    return buf_take(&out);
}

static char *format_defused(const char *allowed, const char *format, va_list args)
{
    AUTO(free) char *text = NULL;
    return defuse(mem_must(vasprintf(&text, format, args) < 0 ? NULL : text), allowed);
}

void say(FILE *stream, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO(free) char *text = format_defused("\n\t", format, args);
    va_end(args);
    fputs(text, stream);
}

const char *show_owned(char *text)
{
    static char *kept[SHOWN_AT_ONCE];
    static size_t next;
    free(kept[next % SHOWN_AT_ONCE]);
    return kept[next++ % SHOWN_AT_ONCE] = text;
}

const char *show_ms(double ms)
{
    if (!(ms > 0) || isinf(ms))
        return "-";
    return show_owned(str_format("%.*f ms", (int)fmax(0, 3 - floor(log10(fmax(ms, 0.1)))), ms));
}

const char *show_joules(double joules)
{
    if (!(joules > 0) || isinf(joules))
        return "-";
    bool is_small = joules < 1;
    double amount = is_small ? 1e3 * joules : joules;
    int decimals = (int)fmax(0, 2 - floor(log10(fmax(amount, 0.01))));
    return show_owned(str_format("%.*f %s", decimals, amount, is_small ? "mJ" : "J"));
}

const char *show_count(int64_t count, const char *noun)
{
    return show_owned(str_format("%lld %s%s", (long long)count, noun, count == 1 ? "" : "s"));
}

static char *value_text(const json_t *value)
{
    if (!value || json_is_null(value))
        return str_dup("-");
    if (json_is_string(value))
        return str_dup(json_string_value(value));
    return mem_must(json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(12)));
}

const char *show_value(const json_t *value)
{
    return show_owned(value_text(value));
}

const char *show_member(const json_t *object, const char *key)
{
    return show_value(json_object_get(object, key));
}

const char *show_pairs(const json_t *object)
{
    AUTO_BUF out = {0};
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)object, name, value) {
        AUTO(free) char *text = value_text(value);
        buf_printf(&out, "%s%s=%s", out.size ? " " : "", name, text);
    }
    return out.size ? show_owned(buf_take(&out)) : "-";
}

void table_start(struct table *table, const char *headings)
{
    for (size_t length; *headings; headings += length + (headings[length] != '\0')) {
        length = strcspn(headings, "\t");
        table_cell(table, "%.*s", (int)length, headings);
    }
    table->columns = table->count;
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = format_defused("", format, args);
    va_end(args);
    PUSH(table->cells, table->count) = text;
}

static int width_of(const char *text)
{
    int width = 0;
    for (size_t length; *text; text += length) {
        wchar_t wide;
        length = text_char_length(text);
        width += mbrtowc(&wide, text, length, &(mbstate_t){0}) == length ? MAX(wcwidth(wide), 0) : 1;
    }
    return width;
}

void table_print(struct table *table, const char *indent)
{
    AUTO(free) int *widths = NEW_ARRAY(int, table->columns);
    for (int printing = 0; printing < 2; printing++) {
        for (size_t i = 0; i < table->count; i++) {
            size_t column = i % table->columns;
            bool right = table->cells[column][0] == '>', last = column + 1 == table->columns;
            const char *text = table->cells[i] + (right && i < table->columns);
            widths[column] = MAX(widths[column], width_of(text));
            int pad = widths[column] - width_of(text);
            if (printing)
                printf("%s%*s%s%*s%s", column ? "" : indent, right ? pad : 0, "", text,
                       right || last ? 0 : pad, "", last ? "\n" : "  ");
        }
    }
    for (size_t i = 0; i < table->count; i++)
        free(table->cells[i]);
    free(table->cells);
    *table = (struct table){0};
}
