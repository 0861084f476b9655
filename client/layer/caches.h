/* Where well-known programs and libraries keep the binaries that they took from a driver. One that was filled
 * without hone hides its sources. Nothing here changes a file of the user's. */
#pragma once

#include "common/base/json.h"

/* Below the user's state folder: the caches that stand in for the user's own. */
#define CACHES_FOLDER "caches"

struct cache_plan {
    json_t *variables; /* to set, so that the program leaves alone each cache that has unknown binaries */
    uint32_t known;    /* a bit for each cache that has none */
};

/* Before `command` is run under the layer. */
struct cache_plan caches_plan(const char *command);
/* After it: what it added to the known caches is known too. */
void caches_mark_seen(const struct cache_plan *plan);
void cache_plan_clear(struct cache_plan *plan);

struct cache_entry {
    char *folder; /* whose removal clears the cache */
    char *source; /* NULL unless the cache keeps it, and builds the binary with the source's options */
};

/* Both are NULL if no cache holds the binary. */
struct cache_entry caches_find(const void *binary, size_t size);
void cache_entry_clear(struct cache_entry *entry);
