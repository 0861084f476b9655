/* A growing run of bytes. Starts as {0}; once anything was added, `data` ends in a NUL that `size` omits. */
#pragma once

#include "common/base/mem.h"

struct buf {
    char *data;
    size_t size, capacity;
};

/* Returns room for `size` more bytes, which count once the caller passes them to buf_commit. */
char *buf_reserve(struct buf *buf, size_t size);
void buf_commit(struct buf *buf, size_t size);

void buf_add(struct buf *buf, const void *bytes, size_t size);
void buf_puts(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF(2, 3);
/* Removes the first `size` bytes. */
void buf_drop(struct buf *buf, size_t size);

/* The contents; "" when empty. */
const char *buf_text(const struct buf *buf);
/* The contents, now the caller's to free; the buffer is left empty. */
char *buf_take(struct buf *buf);
void buf_clear(struct buf *buf);
#define AUTO_BUF SCOPED(buf_clear) struct buf
