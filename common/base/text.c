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

static bool is_same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* In letters changed, added, left out or swapped with the next, whatever their case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t table[LONGEST_WORD + 1][LONGEST_WORD + 1];
    size_t rows = strnlen(a, LONGEST_WORD), columns = strnlen(b, LONGEST_WORD);
    for (size_t j = 0; j <= columns; j++)
        table[0][j] = j;
    for (size_t i = 1; i <= rows; i++) {
        table[i][0] = i;
        for (size_t j = 1; j <= columns; j++) {
            size_t least = table[i - 1][j - 1] + !is_same_letter(a[i - 1], b[j - 1]);
            least = MIN(least, MIN(table[i - 1][j], table[i][j - 1]) + 1);
            if (i > 1 && j > 1 && is_same_letter(a[i - 1], b[j - 2]) && is_same_letter(a[i - 2], b[j - 1]))
                least = MIN(least, table[i - 2][j - 2] + 1);
            table[i][j] = least;
        }
    }
    return table[rows][columns];
}

const char *text_nearest(const char *word, const char *const *names, size_t count)
{
    /* Any name of one or two letters is a slip away from many others, so only its case may differ. */
    size_t length = strlen(word), least = 1 + (length >= 3) + (length >= 7) + (length >= 14);
    const char *nearest = NULL;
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
