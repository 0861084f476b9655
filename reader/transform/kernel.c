#include "reader/transform/kernel.h"

#include <stdarg.h>
#include <stdio.h>

void kernel_require(struct kernel *kernel, const char *format, ...)
{
    struct arena *arena = &kernel->tree->arena;
    char *test = NULL;
    va_list args;
    va_start(args, format);
    mem_must(vasprintf(&test, format, args) < 0 ? NULL : test);
    va_end(args);
    arena_own(arena, test);
    const char **holds = ARENA_ARRAY(arena, const char *, kernel->hold_count + 1);
    for (size_t i = 0; i < kernel->hold_count; i++) {
        if (str_eq(kernel->holds[i], test))
            return;
        holds[i] = kernel->holds[i];
    }
    holds[kernel->hold_count++] = test;
    kernel->holds = holds;
}
