#include "common/base/mem.h"

#include <stdio.h>

_Thread_local jmp_buf *mem_rescue;

void *mem_must(void *pointer)
{
    if (pointer)
        return pointer;
    if (mem_rescue)
        longjmp(*mem_rescue, 1);
    abort();
}

void *mem_array(size_t count, size_t size)
{
    return mem_must(calloc(MAX(count, 1), MAX(size, 1)));
}

void *mem_dup(const void *bytes, size_t size)
{
    char *copy = mem_must(malloc(size + 1));
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *str_dup(const char *text)
{
    return mem_dup(text, strlen(text));
}

char *str_format(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return mem_must(length < 0 ? NULL : text);
}

bool str_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool str_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

void *mem_grow(void *array, size_t count, size_t size)
{
    /* The capacity is the count rounded up to a power of two, so it needs no variable of its own. */
    if ((count & (count - 1)) == 0)
        array = mem_must(reallocarray(array, count ? 2 * count : 1, size));
    memset((char *)array + count * size, 0, size);
    return array;
}

void free_at(void *at)
{
    free(*(void **)at);
}

void *arena_own(struct arena *arena, void *block)
{
    PUSH(arena->blocks, arena->count) = block;
    return block;
}

void arena_clear(struct arena *arena)
{
    for (size_t i = 0; i < arena->count; i++)
        free(arena->blocks[i]);
    free(arena->blocks);
    *arena = (struct arena){0};
}
