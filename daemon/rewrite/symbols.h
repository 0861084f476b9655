/* Names and numbers as small integers. Symbol 0 is none, and keywords have fixed symbols. */
#pragma once

#include "common/base/mem.h"

#define KEYWORDS(X)                        \
    X(WORD_FOR, "for")                     \
    X(WORD_WHILE, "while")                 \
    X(WORD_DO, "do")                       \
    X(WORD_IF, "if")                       \
    X(WORD_ELSE, "else")                   \
    X(WORD_SWITCH, "switch")               \
    X(WORD_CASE, "case")                   \
    X(WORD_DEFAULT, "default")             \
    X(WORD_KERNEL, "kernel")               \
    X(WORD_KERNEL_LONG, "__kernel")        \
    X(WORD_PRAGMA, "_Pragma")              \
    X(WORD_ATTRIBUTE, "__attribute__")     \
    X(WORD_ATTRIBUTE_SHORT, "__attribute") \
    X(WORD_VA_ARGS, "__VA_ARGS__")

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Those up to WORD_SWITCH shape statements. */
enum keyword {
    WORD_NONE,
#define X(word, text) word,
    KEYWORDS(X)
#undef X
        WORD_COUNT
};

struct symbol {
    const char *text;
    bool capitals;    /* has letters and none is small, as a macro's name would */
    bool says_unroll; /* holds "unroll" in any case */
    bool called;      /* stands before a "(" somewhere */
    bool tuned;
    uint32_t macro;              /* its last #define or #undef in the text, or 0 */
    uint32_t parameter_of, rank; /* the last macro that had a parameter of this name, and which, from 1 */
};

struct symbols {
    struct symbol *all;
    size_t count;
    uint32_t *slots;
    size_t slot_count;
};

void symbols_init(struct symbols *symbols);
void symbols_clear(struct symbols *symbols);
/* Moves `all`. */
uint32_t symbols_add(struct symbols *symbols, const char *text, size_t size);
uint32_t symbols_find(const struct symbols *symbols, const char *text, size_t size);

static inline bool word_is_attribute(uint32_t symbol)
{
    return symbol == WORD_ATTRIBUTE || symbol == WORD_ATTRIBUTE_SHORT;
}

static inline bool word_is_kernel(uint32_t symbol)
{
    return symbol == WORD_KERNEL || symbol == WORD_KERNEL_LONG;
}

static inline bool word_is_loop(uint32_t symbol)
{
    return symbol == WORD_FOR || symbol == WORD_WHILE || symbol == WORD_DO;
}
