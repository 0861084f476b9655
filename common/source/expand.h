/* Macro expansion, as far as the operand of a computed #include needs it. */
#pragma once

#include "common/base/mem.h"

struct macro_finder {
    /* What follows the name in its #define, or NULL if it is no macro. */
    const char *(*find)(void *context, const char *name);
    void *context;
};

/* The file name that `operand` stands for, which is the arena's. NULL if it gives none, or if it needs a
 * macro that is variadic or names itself. */
const char *expand_file_name(const char *operand, const struct macro_finder *finder, struct arena *arena,
                             bool *angled);
