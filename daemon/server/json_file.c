#include "daemon/server/json_file.h"

#include "common/base/file.h"
#include "common/wire/link.h"
#include "daemon/runtime/parse.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { WINDOW_BYTES = 64 << 10 };
#define SPACE " \t\r\n"

bool json_file_open(const char *path, struct json_file *out, struct error *err)
{
    struct stat status;
    int fd = stat(path, &status) < 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FAIL_ERRNO(err, path);
    *out = (struct json_file){fd, status.st_size};
    return true;
}

void json_file_close(struct json_file *file)
{
    fd_close_at(&file->fd);
    buf_clear(&file->window);
}

/* What reaches to the window's end is followed by a NUL, which the scans here rely on. */
bool json_file_bytes(struct json_file *file, int64_t at, int64_t most, struct buf *out, struct error *err)
{
    struct buf *window = &file->window;
    if (at < file->window_at || at >= file->window_at + (int64_t)window->size) {
        window->size = 0;
        ssize_t got =
            TEMP_FAILURE_RETRY(pread(file->fd, buf_reserve(window, WINDOW_BYTES), WINDOW_BYTES, at));
        if (got < 0)
            return FAIL_ERRNO(err, "the daemon's copy");
        buf_commit(window, got);
        file->window_at = at;
    }
    size_t skipped = at - file->window_at;
    *out = (struct buf){window->data + skipped, MIN(window->size - skipped, (size_t)most)};
    return true;
}

static bool malformed(int64_t at, const char *why, struct error *err)
{
    return FAIL(err, ERR_USAGE, "cut short or damaged near byte %lld (%s)", (long long)at, why);
}

/* Moves on by `span`, which is strspn or strcspn, and gives the byte there, or EOF. */
static bool scan(struct json_file *file, int64_t *at, size_t (*span)(const char *, const char *),
                 const char *set, int *next, struct error *err)
{
    for (;;) {
        struct buf bytes;
        if (!json_file_bytes(file, *at, INT64_MAX, &bytes, err))
            return false;
        size_t length = span(bytes.data, set);
        *at += (int64_t)length;
        if (length < bytes.size || !bytes.size) {
            *next = bytes.size ? (unsigned char)bytes.data[length] : EOF;
            return true;
        }
    }
}

bool json_file_peek(struct json_file *file, int64_t *at, int *next, struct error *err)
{
    return scan(file, at, strspn, SPACE, next, err);
}

bool json_file_skip(struct json_file *file, int64_t *at, struct error *err)
{
    int next;
    if (!json_file_peek(file, at, &next, err))
        return false;
    if (next != '"' && next != '[' && next != '{')
        return scan(file, at, strcspn, SPACE ",]}", &next, err);
    bool in_string = false;
    int64_t depth = 0;
    do {
        if (!scan(file, at, strcspn, in_string ? "\"\\" : "\"[]{}", &next, err))
            return false;
        if (next == EOF || next == '\0')
            return malformed(MIN(*at, file->size), "the text ends within a value", err);
        *at += 1 + (next == '\\');
        in_string ^= next == '"';
        depth += (next == '[' || next == '{') - (next == ']' || next == '}');
    } while (in_string || depth);
    return true;
}

/* Appends the next value's text. */
static bool copy_value(struct json_file *file, int64_t *at, struct buf *text, struct error *err)
{
    int64_t start = *at;
    if (!json_file_skip(file, at, err))
        return false;
    if ((int64_t)text->size + *at - start > LINK_MAX_MESSAGE)
        return FAIL(err, ERR_LIMIT, "longer than the limit of %d bytes", LINK_MAX_MESSAGE);
    for (struct buf bytes; start < *at; start += (int64_t)bytes.size) {
        if (!json_file_bytes(file, start, *at - start, &bytes, err))
            return false;
        if (!bytes.size)
            return malformed(start, "the file has shrunk", err);
        buf_add(text, bytes.data, bytes.size);
    }
    return true;
}

static json_t *parse(const struct buf *text, int64_t at, struct error *err)
{
    json_t *value = parse_text(text, err);
    if (!value && err->code == ERR_USAGE)
        malformed(at, err->message, err);
    return value;
}

json_t *json_file_value(struct json_file *file, int64_t *at, struct error *err)
{
    AUTO_BUF text = {0};
    return copy_value(file, at, &text, err) ? parse(&text, *at, err) : NULL;
}

/* Takes the next byte, which must be one of `allowed`. */
static bool take(struct json_file *file, int64_t *at, const char *allowed, int *taken, struct error *err)
{
    if (!json_file_peek(file, at, taken, err))
        return false;
    if (*taken == EOF || !*taken || !strchr(allowed, *taken)) {
        AUTO(free) char *why = str_format("'%c' is missing", *allowed);
        return malformed(*at, why, err);
    }
    ++*at;
    return true;
}

/* Visits what lies between the brackets. `key` may be NULL. */
static bool walk(struct json_file *file, int64_t *at, const char brackets[2], const char *key,
                 visit_item *visit, void *context, struct error *err)
{
    int next;
    if (!take(file, at, (char[]){brackets[0], '\0'}, &next, err) || !json_file_peek(file, at, &next, err))
        return false;
    *at += next == brackets[1];
    for (size_t i = 0; next != brackets[1]; i++) {
        if (!visit(context, at, err))
            return key && FAIL_AT(err, "%s[%zu]", key, i);
        if (!take(file, at, (char[]){brackets[1], ',', '\0'}, &next, err))
            return false;
    }
    return true;
}

bool json_file_each(struct json_file *file, const struct long_list *list, visit_item *visit, void *context,
                    struct error *err)
{
    return !list->at || walk(file, &(int64_t){list->at}, "[]", list->key, visit, context, err);
}

/* An object's text without its long lists, so that one parse bounds and checks all the rest. */
struct outline {
    struct json_file *file;
    struct long_list *lists;
    size_t list_count;
    struct buf text;
};

static bool outline_member(void *context, int64_t *at, struct error *err)
{
    struct outline *outline = context;
    struct json_file *file = outline->file;
    AUTO_JSON *key = json_file_value(file, at, err);
    int next;
    if (!key || !take(file, at, ":", &next, err) || !json_file_peek(file, at, &next, err))
        return false;
    buf_puts(&outline->text, outline->text.size > 1 ? "," : "");
    json_append(&outline->text, key);
    buf_puts(&outline->text, ":");
    for (size_t i = 0; next == '[' && i < outline->list_count; i++) {
        if (!str_eq(outline->lists[i].key, json_string_value(key)))
            continue;
        if (outline->lists[i].at)
            return malformed(*at, "a key comes twice", err);
        outline->lists[i].at = *at;
        buf_puts(&outline->text, "[]");
        return json_file_skip(file, at, err);
    }
    return copy_value(file, at, &outline->text, err);
}

json_t *json_file_object(struct json_file *file, int64_t *at, struct long_list *lists, size_t list_count,
                         struct error *err)
{
    struct outline outline = {file, lists, list_count};
    buf_puts(&outline.text, "{");
    bool ok = walk(file, at, "{}", NULL, outline_member, &outline, err);
    buf_puts(&outline.text, "}");
    json_t *object = ok ? parse(&outline.text, *at, err) : NULL;
    buf_clear(&outline.text);
    return object;
}
