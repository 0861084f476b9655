/* Reading a JSON text that is too large for memory, one value at a time. Here only a value's end is found,
 * and Jansson parses it. Each `at` is an offset in the file, and is moved past what was read. Everything
 * blocks: call it on the thread pool. A malformed text is ERR_USAGE, and too large a value ERR_LIMIT. */
#pragma once

#include "common/base/json.h"

struct json_file {
    int fd;
    int64_t size;
    struct buf window; /* a part of the file */
    int64_t window_at;
};
bool json_file_open(const char *path, struct json_file *out, struct error *err);
void json_file_close(struct json_file *file);

/* The bytes from `at` on, `most` at most, until the next call. None at the end of the file. */
bool json_file_bytes(struct json_file *file, int64_t at, int64_t most, struct buf *out, struct error *err);
/* Moves past white space, and gives the byte that follows, or EOF. */
bool json_file_peek(struct json_file *file, int64_t *at, int *next, struct error *err);

bool json_file_skip(struct json_file *file, int64_t *at, struct error *err);
json_t *json_file_value(struct json_file *file, int64_t *at, struct error *err);

/* A member of an object that is a list, and may be long. */
struct long_list {
    const char *key;
    int64_t at; /* 0 if the object has no such list */
};
/* An object, in which those lists are left empty. Sets their `at`. */
json_t *json_file_object(struct json_file *file, int64_t *at, struct long_list *lists, size_t list_count,
                         struct error *err);

/* Must move `at` past the item. */
typedef bool visit_item(void *context, int64_t *at, struct error *err);
/* A failure's message gains the key and the item's index. */
bool json_file_each(struct json_file *file, const struct long_list *list, visit_item *visit, void *context,
                    struct error *err);
