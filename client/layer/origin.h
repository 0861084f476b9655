/* Where a program came from: {"source", "options"}, with its includes written in and no -I. That is all that
 * a job needs, and it is the same on every run. */
#pragma once

#include "common/job/job.h"

/* Reads the includes from disk. Fails, saying why, for a program that a variant could not stand in for. */
json_t *origin_of_source(const char *text, const char *options, struct error *err);

/* Notes on disk, for this user, that the binary was built from the origin. */
void origin_remember(const json_t *origin, const void *binary, size_t size);
/* NULL if the binary was never noted. */
json_t *origin_of_binary(const void *binary, size_t size);

/* The job that `document` describes, with the origin as its source. */
struct job *origin_job(const json_t *origin, json_t *document, struct error *err);
bool origin_key(const json_t *origin, const char *kernel, struct hash *out, struct error *err);
