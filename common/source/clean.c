/* Bytes from any editor, as text that JSON can carry and that can stand in the middle of another file. */
#include "common/source/source.h"

#include "common/base/text.h"

static size_t char_length(const char *bytes, size_t size)
{
    char padded[5] = {0};
    memcpy(padded, bytes, MIN(size, 4));
    return padded[0] ? text_char_length(padded) : 0;
}

static bool ends_in_escape(const char *bytes, size_t size)
{
    size_t count = 0;
    while (count < size && bytes[size - 1 - count] == '\\')
        count++;
    return count % 2;
}

void source_clean(const char *bytes, size_t size, struct buf *out)
{
    size_t at = 0;
    while (size - at >= 3 && memcmp(bytes + at, "\xef\xbb\xbf", 3) == 0)
        at += 3;
    size_t kept = at;
    while (at < size) {
        unsigned char c = bytes[at];
        size_t length = c == '\r' ? 0 : c && c < 0x80 ? 1 : char_length(bytes + at, size - at);
        if (length) {
            at += length;
            continue;
        }
        buf_add(out, bytes + kept, at - kept);
        if (c != '\r')
            buf_printf(out, ends_in_escape(bytes, at) ? "%03o" : "\\%03o", c);
        else if (at + 1 == size || bytes[at + 1] != '\n')
            buf_puts(out, "\n");
        kept = ++at;
    }
    buf_add(out, size ? bytes + kept : "", size - kept);
}
