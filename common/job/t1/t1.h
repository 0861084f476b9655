/* T1, the autotuning community's format for tuning problems, translated into hone's. */
#pragma once

#include "common/source/source.h"

bool t1_detect(const json_t *document);

/* A new document in hone's format. The kernel is sought in `files`. Appends a sentence to `notes` for each
 * key that may matter and that hone does not follow. Failures are ERR_BAD_JOB and read "KEY: cause". */
json_t *t1_translate(json_t *file, struct source_files *files, json_t *notes, struct error *err);
