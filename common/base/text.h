/* Text that came from outside: drivers' logs, users' names. */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

/* The length of the UTF-8 character at `text`, or 0 if the bytes there are none. */
size_t text_char_length(const char *text);

/* Overwrites each byte that is not UTF-8 with '?', so that the text can stand in JSON. Returns `text`. */
char *text_repair(char *text);

/* Two lower-case digits a byte; the caller frees. */
char *text_to_hex(const void *bytes, size_t size);
/* Appends the bytes. False if `hex` is not pairs of hexadecimal digits. */
bool text_from_hex(const char *hex, struct buf *out);

/* The one of `count` names that `word` is most likely a slip for, or NULL if none is close. */
const char *text_nearest(const char *word, const char *const *names, size_t count);
/* The index of `word` among the names. If it is none of them, fails with ERR_USAGE and `unknown WHAT "word":
 * `, followed by the nearest name, or else by `advice`. */
bool text_choose(const char *what, const char *word, const char *const *names, size_t count,
                 const char *advice, size_t *out, struct error *err);
