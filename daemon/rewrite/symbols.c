#include "daemon/rewrite/symbols.h"

#include "common/base/hash.h"

static uint32_t *slot_for(const struct symbols *symbols, const char *text, size_t size)
{
    for (size_t at = hash_short(text, size);; at++) {
        uint32_t *slot = &symbols->slots[at & (symbols->slot_count - 1)];
        const char *held = symbols->all[*slot].text;
        if (!*slot || (strncmp(held, text, size) == 0 && !held[size]))
            return slot;
    }
}

static void resize(struct symbols *symbols, size_t slot_count)
{
    free(symbols->slots);
    symbols->slots = NEW_ARRAY(uint32_t, slot_count);
    symbols->slot_count = slot_count;
    for (size_t i = 1; i < symbols->count; i++)
        *slot_for(symbols, symbols->all[i].text, strlen(symbols->all[i].text)) = i;
}

void symbols_init(struct symbols *symbols)
{
    *symbols = (struct symbols){0};
    PUSH(symbols->all, symbols->count) = (struct symbol){.text = str_dup("")};
    resize(symbols, 256);
#define X(word, text) symbols_add(symbols, text, sizeof(text) - 1);
    KEYWORDS(X)
#undef X
}

void symbols_clear(struct symbols *symbols)
{
    for (size_t i = 0; i < symbols->count; i++)
        free((char *)symbols->all[i].text);
    free(symbols->all);
    free(symbols->slots);
}

uint32_t symbols_add(struct symbols *symbols, const char *text, size_t size)
{
    if (2 * symbols->count > symbols->slot_count)
        resize(symbols, 2 * symbols->slot_count);
    uint32_t *slot = slot_for(symbols, text, size);
    if (!*slot) {
        char *copy = mem_dup(text, size);
        *slot = symbols->count;
        PUSH(symbols->all, symbols->count) = (struct symbol){
            .text = copy,
            .capitals = strpbrk(copy, CAPITALS) && !strpbrk(copy, "abcdefghijklmnopqrstuvwxyz"),
            .says_unroll = strcasestr(copy, "unroll"),
        };
    }
    return *slot;
}

uint32_t symbols_find(const struct symbols *symbols, const char *text, size_t size)
{
    return *slot_for(symbols, text, size);
}
