/* The files that commands write. */
#pragma once

#include "common/base/json.h"

#include <stdio.h>

/* A file that is being written. It replaces a regular file, or the one that a link names, in one step, and
 * only if it is committed. Starts as {0}. */
struct output {
    FILE *stream; /* whose failures output_commit reports */
    char *path, *draft;
    bool is_named; /* the draft exists under its name */
};
/* A device or a pipe is refused, and so is the file that standard output or error goes to. */
bool output_open(struct output *output, const char *path, struct error *err);
/* Whether all could be written so far. */
bool output_check(const struct output *output, struct error *err);
bool output_commit(struct output *output, struct error *err);
void output_clear(struct output *output);
#define AUTO_OUTPUT SCOPED(output_clear) struct output

/* All of that, for a line of JSON. */
bool output_write_json(const char *path, const json_t *value, struct error *err);

/* Tells of {"output"}, with whichever of "results", "trials" and "data_files" it counts. */
void output_print(const json_t *output);
