/* Whether the baseline's output can tell a right variant from a wrong one. It is enough that one sample shows
 * something in one argument: a program may well launch a kernel with nothing to do. */
#pragma once

#include "daemon/worker/bench.h"

struct substance {
    size_t telling, hollow; /* how many of the checked arguments that it writes are each */
};

struct substance substance_measure(const struct benches *benches);
/* Appends what is wrong with the output: "it writes only NaN to y". */
void substance_describe(const struct benches *benches, struct buf *out);
/* Always fails, as ERR_PROVES_NOTHING, with the cause and the way out. */
bool substance_refuse(const struct benches *benches, struct error *err);
