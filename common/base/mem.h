/* Allocation, and the tree's one cleanup idiom.
 *
 * No allocation here returns NULL. When memory runs out a program aborts; the library, which must not, sets
 * mem_rescue at each entry point and is jumped to instead. Destructors accept NULL. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))

extern _Thread_local jmp_buf *mem_rescue;

/* Passes on what another allocator returned, or takes the out-of-memory exit if that was NULL. */
void *mem_must(void *pointer) __attribute__((returns_nonnull));

/* Zeroed. */
void *mem_array(size_t count, size_t size) __attribute__((returns_nonnull));
#define NEW(type) ((type *)mem_array(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)mem_array(count, sizeof(type)))

/* A copy, followed by a NUL byte. */
void *mem_dup(const void *bytes, size_t size) __attribute__((returns_nonnull));
char *str_dup(const char *text) __attribute__((returns_nonnull));
char *str_format(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));

static inline bool str_eq(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}
bool str_starts(const char *text, const char *prefix);
bool str_ends(const char *text, const char *suffix);

/* Appends a zeroed element to an array that only PUSH has ever allocated, and is that element (an lvalue):
 *     PUSH(loops, loop_count) = (struct loop){...};
 * The right side must not read the array or its count. */
#define PUSH(array, count) (*((array) = mem_grow(array, count, sizeof *(array)), &(array)[(count)++]))
void *mem_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* At the end of the scope, `SCOPED(buf_clear) struct buf text = {0};` clears a struct, and
 * `AUTO(job_free) struct job *job = ...;` frees what a pointer owns, unless TAKE(job) has handed that on.
 * A type that is much used has a shorthand, such as AUTO_BUF. */
#define SCOPED(clear) __attribute__((cleanup(clear)))
#define AUTO(destructor) SCOPED(destructor##_at)
#define DEFINE_AUTO(type, destructor)                        \
    static inline void destructor##_at(__typeof__(type) *at) \
    {                                                        \
        if (*at)                                             \
            destructor(*at);                                 \
    }
#define TAKE(pointer)                         \
    __extension__({                           \
        __typeof__(pointer) taken_ = pointer; \
        (pointer) = NULL;                     \
        taken_;                               \
    })

/* AUTO(free), for a pointer of any type. */
void free_at(void *at);

/* Many small allocations with one lifetime. Starts as {0}. */
struct arena {
    void **blocks;
    size_t count;
};
/* Makes the arena the owner of a heap block, and returns the block. */
void *arena_own(struct arena *arena, void *block);
void arena_clear(struct arena *arena);
#define AUTO_ARENA SCOPED(arena_clear) struct arena
#define ARENA_ARRAY(arena, type, count) ((type *)arena_own(arena, NEW_ARRAY(type, count)))
