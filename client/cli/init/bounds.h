/* How large an expression in the kernel's body can get, as far as a look at the text shows: a variable is as
 * large as the test that guards it lets it be, or else as what it was last given. */
#pragma once

#include "client/cli/init/code.h"
#include "client/cli/init/poly.h"

/* A name whose value is known: a scalar argument or a parameter; or an integer buffer, whose elements are. */
struct known {
    const char *name;
    const struct poly *value;
    bool is_buffer;
    bool was_read; /* set by each bound that rests on it */
};

struct bounds {
    const struct code *code;
    struct arena *arena;
    struct known *known;
    size_t known_count;
    const struct poly *global[3], *local[3]; /* NULL until they are chosen */
};

struct known *bounds_known(const struct bounds *bounds, const char *name);
/* For the sum that starts at `at`. NULL where the text does not show. */
const struct poly *bound_of(struct bounds *bounds, size_t at);
/* Whether the word at `at` is compared with an upper limit, as in `i < n`, or `i >= n` before a return. */
bool is_limited_at(const struct code *code, size_t at);
