#include "common/base/buf.h"

#include <stdio.h>

char *buf_reserve(struct buf *buf, size_t size)
{
    if (!buf->data || buf->size + size >= buf->capacity) {
        size_t capacity = MAX(buf->size + size + 1, MAX(2 * buf->capacity, 64));
        buf->data = mem_must(realloc(buf->data, capacity));
        buf->data[buf->size] = '\0';
        buf->capacity = capacity;
    }
    return buf->data + buf->size;
}

void buf_commit(struct buf *buf, size_t size)
{
    buf->size += size;
    buf->data[buf->size] = '\0';
}

void buf_add(struct buf *buf, const void *bytes, size_t size)
{
    char *room = buf_reserve(buf, size);
    if (size)
        memcpy(room, bytes, size);
    buf_commit(buf, size);
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    size_t size = vsnprintf(NULL, 0, format, args);
    va_end(args);
    va_start(args, format);
    vsnprintf(buf_reserve(buf, size), size + 1, format, args);
    va_end(args);
    buf_commit(buf, size);
}

void buf_drop(struct buf *buf, size_t size)
{
    if (!size)
        return;
    buf->size -= size;
    memmove(buf->data, buf->data + size, buf->size + 1);
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

char *buf_take(struct buf *buf)
{
    buf_reserve(buf, 0);
    char *data = buf->data;
    *buf = (struct buf){0};
    return data;
}

void buf_clear(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}
