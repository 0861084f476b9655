/* The declarations at file scope that other parts of a linked program cannot see. They are found from tokens
 * alone, in every #if branch, so one that a macro writes is missed. */
#pragma once

#include "common/base/json.h"

struct declaration {
    uint32_t start, end;
    bool is_type;        /* else it is static or inline */
    bool has_directives; /* inside it */
    json_t *names;       /* a list of those that it declares */
    json_t *words;       /* a list of its tokens */
};

struct declarations {
    struct declaration *list;
    size_t count;
    json_t
        *macros; /* each that is defined or undefined, to a list of what follows its name in each #define */
};

void declarations_read(const char *text, struct declarations *out);
void declarations_clear(struct declarations *declarations);
