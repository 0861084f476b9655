/* A set of configs of one width, numbered in the order that they were added. Starts as {.width = N}. */
#pragma once

#include "daemon/search/space.h"

#define CONFIGS_NONE SIZE_MAX

struct configs {
    size_t width, count;
    choice *rows;
    uint32_t *slots; /* open addressing; a row's number plus one, or 0 */
    size_t slot_count;
};

void configs_clear(struct configs *set);
#define AUTO_CONFIGS SCOPED(configs_clear) struct configs

/* The config's number, or CONFIGS_NONE. */
size_t configs_find(const struct configs *set, const choice *config);
/* The config's number, old or new. */
size_t configs_add(struct configs *set, const choice *config);

/* Valid until the next addition. */
static inline const choice *configs_at(const struct configs *set, size_t index)
{
    return set->rows + index * set->width;
}

static inline void config_copy(choice *to, const choice *from, size_t width)
{
    if (width)
        memcpy(to, from, width * sizeof *to);
}
