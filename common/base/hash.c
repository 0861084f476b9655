#include "common/base/hash.h"

#include <inttypes.h>
#include <stdio.h>

/* Compiled in, so that libhone brings one library fewer into an application. */
#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

static struct hash hash_from_sum(XXH128_hash_t sum)
{
    struct hash hash;
    snprintf(hash.hex, sizeof hash.hex, "%016" PRIx64 "%016" PRIx64, sum.high64, sum.low64);
    return hash;
}

struct hash hash_bytes(const void *bytes, size_t size)
{
    return hash_from_sum(XXH3_128bits(bytes, size));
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

struct hasher *hasher_new(void)
{
    XXH3_state_t *state = mem_must(XXH3_createState());
    XXH3_128bits_reset(state);
    return (struct hasher *)state;
}

void hasher_add(struct hasher *hasher, const void *bytes, size_t size)
{
    XXH3_128bits_update((XXH3_state_t *)hasher, bytes, size);
}

struct hash hasher_sum(const struct hasher *hasher)
{
    return hash_from_sum(XXH3_128bits_digest((const XXH3_state_t *)hasher));
}

void hasher_free(struct hasher *hasher)
{
    XXH3_freeState((XXH3_state_t *)hasher);
}
