#include "client/cli/results/written.h"

#include "common/base/text.h"

static bool open_unchanged(const char *path, const char *clean, struct mapping *out)
{
    struct error ignored;
    AUTO_MAPPING file = {0};
    AUTO_BUF text = {0};
    if (!clean || !file_map(path, &file, &ignored) || file.size > SOURCE_MAX_BYTES ||
        memchr(file.size ? (const void *)file.data : "", '\0', file.size))
        return false;
    source_clean((const char *)file.data, file.size, &text);
    if (!str_eq(buf_text(&text), clean))
        return false;
    *out = file;
    file = (struct mapping){0};
    return true;
}

bool written_find(const struct job *job, const char *name, struct written *out)
{
    const char *clean = json_get_text(job->files, name);
    AUTO(free) char *folder = path_folder(job->name), *beside_job = path_join(folder, name);
    if (!open_unchanged(name, clean, &out->file) && !open_unchanged(beside_job, clean, &out->file))
        return false;
    size_t count = 0;
    for (size_t at = 0; at <= out->file.size; at++)
        if (at == 0 || at == out->file.size || out->file.data[at - 1] == '\n')
            PUSH(out->starts, count) = at;
    out->line_count = count - 1;
    return true;
}

void written_clear(struct written *written)
{
    file_unmap(&written->file);
    free(written->starts);
    *written = (struct written){0};
}

/* Empty if there is none. After a #line directive of the author's own, it is another line than hone means. */
static struct mapping line_at(const struct written *written, long number)
{
    if (number < 1 || (size_t)number > written->line_count)
        return (struct mapping){(const unsigned char *)"", 0};
    size_t start = written->starts[number - 1];
    return (struct mapping){written->file.data + start, written->starts[number] - start};
}

void written_add_line(const struct written *written, long number, const char *clean, struct buf *out)
{
    struct mapping line = line_at(written, number);
    AUTO_BUF text = {0};
    source_clean((const char *)line.data, line.size, &text);
    AUTO(free) char *ended = str_format("%s\n", clean);
    if (line.size && (str_eq(buf_text(&text), ended) || str_eq(buf_text(&text), clean)))
        buf_add(out, line.data, line.size);
    else
        written_add_new_line(written, number, clean, out);
}

static bool holds(const struct written *written, const void *bytes, size_t size)
{
    return memmem(written->file.data, written->file.size, bytes, size);
}

/* The byte that source_clean wrote as the escape at `at`, or 0. */
static unsigned char escaped_byte(const struct written *written, const char *at)
{
    if (*at != '\\' || strspn(at + 1, "01234567") < 3 || (at[1] != '2' && at[1] != '3'))
        return 0;
    unsigned char byte = (at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0');
    return holds(written, &byte, 1) && !holds(written, at, 4) ? byte : 0;
}

void written_add_new_line(const struct written *written, long beside, const char *clean, struct buf *out)
{
    if (!written->line_count) {
        buf_printf(out, "%s\n", clean);
        return;
    }
    for (size_t length; *clean; clean += length) {
        unsigned char first = *clean, byte = escaped_byte(written, clean);
        length = byte ? 4 : text_char_length(clean);
        length = MAX(length, 1);
        bool is_control = (first < ' ' && first != '\t') || (first == 0xc2 && (unsigned char)clean[1] < 0xa0);
        if (byte)
            buf_add(out, &byte, 1);
        else if (is_control && !holds(written, clean, length))
            buf_printf(out, "\\%03o", (unsigned char)clean[length - 1]);
        else
            buf_add(out, clean, length);
    }
    struct mapping model = line_at(written, beside);
    if (!model.size || model.data[model.size - 1] != '\n')
        model = line_at(written, 1);
    buf_puts(out, model.size > 1 && model.data[model.size - 2] == '\r' ? "\r\n" : "\n");
}
