#include "common/base/text.h"

#include <ctype.h>

enum { LONGEST_WORD = 64 };

size_t text_char_length(const char *text)
{
    const unsigned char *s = (const unsigned char *)text;
    if (s[0] < 0x80)
        return 1;
    if (s[0] < 0xc2 || s[0] > 0xf4)
        return 0;
    size_t length = s[0] < 0xe0 ? 2 : s[0] < 0xf0 ? 3 : 4;
    uint32_t point = s[0] & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((s[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (s[i] & 0x3f);
    }
    bool overlong = point < (length == 2 ? 0x80U : length == 3 ? 0x800U : 0x10000U);
    return overlong || point > 0x10ffff || (point >= 0xd800 && point < 0xe000) ? 0 : length;
}

char *text_repair(char *text)
{
    for (char *at = text; *at;) {
        size_t length = text_char_length(at);
        if (length)
            at += length;
        else
            *at++ = '?';
    }
    return text;
}

static const char digits[] = "0123456789abcdef";

char *text_to_hex(const void *bytes, size_t size)
{
    const unsigned char *in = bytes;
    char *hex = mem_array(size + 1, 2);
    for (size_t i = 0; i < size; i++) {
        hex[2 * i] = digits[in[i] >> 4];
        hex[2 * i + 1] = digits[in[i] & 15];
    }
    return hex;
}

bool text_from_hex(const char *hex, struct buf *out)
{
    size_t length = strlen(hex);
    if (length % 2 || strspn(hex, "0123456789abcdefABCDEF") != length)
        return false;
    char *bytes = buf_reserve(out, length / 2);
    for (size_t i = 0; i < length; i += 2)
        bytes[i / 2] = (char)strtol((char[]){hex[i], hex[i + 1], '\0'}, NULL, 16);
    buf_commit(out, length / 2);
    return true;
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t row[LONGEST_WORD + 1], length = strnlen(b, LONGEST_WORD);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < LONGEST_WORD; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t change = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(change, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

const char *text_nearest(const char *word, const char *const *names, size_t count)
{
    const char *nearest = NULL;
    size_t least = strlen(word) / 2 + 2;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(word, names[i]);
        if (distance < least) {
            least = distance;
            nearest = names[i];
        }
    }
    return nearest;
}

bool text_choose(const char *what, const char *word, const char *const *names, size_t count,
                 const char *advice, size_t *out, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (str_eq(names[i], word)) {
            *out = i;
            return true;
        }
    }
    const char *nearest = text_nearest(word, names, count);
    return nearest ? FAIL(err, ERR_USAGE, "unknown %s \"%s\": did you mean \"%s\"?", what, word, nearest)
                   : FAIL(err, ERR_USAGE, "unknown %s \"%s\": %s", what, word, advice);
}
