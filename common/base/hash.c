#include "common/base/hash.h"

#include <inttypes.h>
#include <stdio.h>

/* Compiled in, so that libhone brings one library fewer into an application. */
#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

struct hash hash_bytes(const void *bytes, size_t size)
{
    XXH128_hash_t sum = XXH3_128bits(bytes, size);
    struct hash hash;
    snprintf(hash.hex, sizeof hash.hex, "%016" PRIx64 "%016" PRIx64, sum.high64, sum.low64);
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
