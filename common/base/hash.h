/* Content hashes (XXH3, 128 bits). They resist accidents, not attacks, so whatever is found by hash is also
 * kept apart by owner. */
#pragma once

#include "common/base/json.h"

struct hash {
    char hex[33];
};

struct hash hash_bytes(const void *bytes, size_t size);
/* Independent of the order of object keys. */
struct hash hash_json(const json_t *value);
/* For tables in memory. */
uint64_t hash_short(const void *bytes, size_t size);
/* Whether `text` has the form of a hash, and so is safe as a file name. */
bool hash_is_valid(const char *text);

/* hash_bytes of what comes in parts. */
struct hasher;
struct hasher *hasher_new(void);
void hasher_add(struct hasher *hasher, const void *bytes, size_t size);
struct hash hasher_sum(const struct hasher *hasher);
void hasher_free(struct hasher *hasher);
DEFINE_AUTO(struct hasher *, hasher_free)
