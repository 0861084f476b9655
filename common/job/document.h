/* The text of a job file as JSON. */
#pragma once

#include "common/base/json.h"

/* Skips a BOM. An integer beyond int64_t arrives as a string of its digits. A slip is ERR_BAD_JOB and reads
 * "NAME:LINE:COLUMN: cause". */
json_t *document_parse(const char *name, const char *text, size_t size, struct error *err);

/* With a line for each key and each argument, as a person would write it. The caller frees. */
char *document_lay_out(const json_t *document);
