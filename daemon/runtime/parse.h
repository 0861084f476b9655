/* Parsing what clients and workers send. JSON can take forty times the memory of its text, so a limit on a
 * message's length is no limit on its cost. */
#pragma once

#include "common/base/json.h"

enum { PARSE_MAX_BLOCKS = 2 << 20 };

/* Before any JSON is made. */
void parse_start(void);

/* Runs `work` on the thread pool, where Jansson runs out of memory after PARSE_MAX_BLOCKS allocations, which
 * are one to three for each value. Returns about how many bytes they took, besides the text of strings, or
 * SIZE_MAX if they ran out. */
size_t parse_bounded(void (*work)(void *), void *argument);

/* Any one value under the same bound, for a caller that is on the thread pool. ERR_USAGE or ERR_LIMIT. */
json_t *parse_text(const struct buf *text, struct error *err);
