/* Writes the parts that a program compiled apart and then linked as one text, so that it builds in one step.
 */
#pragma once

#include "common/base/buf.h"
#include "common/base/error.h"

struct merge_part {
    const char *text; /* clean, with its includes written in */
    const char *options;
};

/* Appends the text, and the options to build it with. Fails where one text cannot say what the parts did. A
 * name that two parts use for different things, and that this does not see, makes a text that does not build.
 */
bool merge_parts(const struct merge_part *parts, size_t count, struct buf *text, struct buf *options,
                 struct error *err);
