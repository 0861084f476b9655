/* Where a source is at odds with the macros that a job defines. Pure, and linear in the text's length. */
#pragma once

#include "common/base/json.h"

struct clashes {
    json_t *redefinitions; /* a sentence for each macro that the source defines itself */
    json_t *other_uses;    /* likewise for each whose name it declares, so that it cannot build */
};

/* `text` is an assembled source, and `options` the whole of what it is built with. */
struct clashes clashes_find(const char *text, const char *options, const char *const *macros, size_t count);
void clashes_clear(struct clashes *clashes);
