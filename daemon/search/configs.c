#include "daemon/search/configs.h"

#include "common/base/hash.h"

void configs_clear(struct configs *set)
{
    free(set->rows);
    free(set->slots);
    *set = (struct configs){.width = set->width};
}

/* The slot that holds the config, or the empty one where it belongs. */
static uint32_t *slot_of(const struct configs *set, const choice *config)
{
    size_t size = set->width * sizeof *config, mask = set->slot_count - 1;
    size_t at = hash_short(config, size) & mask;
    while (set->slots[at] && size && memcmp(configs_at(set, set->slots[at] - 1), config, size) != 0)
        at = (at + 1) & mask;
    return &set->slots[at];
}

static void grow(struct configs *set)
{
    set->slot_count = MAX(64, 2 * set->slot_count);
    set->rows = mem_must(reallocarray(set->rows, set->slot_count / 2, MAX(set->width, 1) * sizeof(choice)));
    free(set->slots);
    set->slots = NEW_ARRAY(uint32_t, set->slot_count);
    for (size_t i = 0; i < set->count; i++)
        *slot_of(set, configs_at(set, i)) = i + 1;
}

size_t configs_find(const struct configs *set, const choice *config)
{
    uint32_t found = set->count ? *slot_of(set, config) : 0;
    return found ? found - 1 : CONFIGS_NONE;
}

size_t configs_add(struct configs *set, const choice *config)
{
    if (2 * set->count == set->slot_count)
        grow(set);
    uint32_t *slot = slot_of(set, config);
    if (!*slot) {
        config_copy(set->rows + set->count * set->width, config, set->width);
        *slot = ++set->count;
    }
    return *slot - 1;
}
