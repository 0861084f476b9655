/* Two questions about clean source text with its includes written in. Nothing is preprocessed, so every #if
 * branch and every macro counts, and doubt answers true. */
#pragma once

#include <stdbool.h>

/* Whether the kernel could behave differently under another work-group size. */
bool scan_may_see_groups(const char *text, const char *options, const char *kernel);

/* Whether the program could have variables that last from one launch to the next. */
bool scan_may_keep_state(const char *text, const char *options);
