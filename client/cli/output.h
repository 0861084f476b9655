/* The files that commands write. */
#pragma once

#include "common/base/json.h"

/* Replaces a regular file, or the one that a link names, in one step. A device or a pipe is refused, and so
 * is the file that standard output or error goes to. */
bool output_write(const char *path, const struct buf *contents, struct error *err);
/* The same for a line of JSON. */
bool output_write_json(const char *path, const json_t *value, struct error *err);

/* Tells of {"output"}, with whichever of "results", "trials" and "data_files" it counts. */
void output_print(const json_t *output);
