#include "common/base/hash.h"

#include "common/base/text.h"

/* Compiled in, so that libhone brings one library fewer into an application. */
#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

struct hash hash_bytes(const void *bytes, size_t size)
{
    XXH128_canonical_t sum;
    XXH128_canonicalFromHash(&sum, XXH3_128bits(bytes, size));
    struct hash hash = {0};
    text_write_hex(sum.digest, sizeof sum.digest, hash.hex);
    return hash;
}

struct hash hash_json(const json_t *value)
{
    AUTO(free) char *text = json_canonical(value);
    return hash_bytes(text, strlen(text));
}

uint64_t hash_short(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

bool hash_is_valid(const char *text)
{
    return text && strlen(text) == 32 && strspn(text, "0123456789abcdef") == 32;
}
