/* What `hone export` writes. `word` selects as in stored.h. */
#pragma once

#include "client/cli/results/stored.h"

enum { EXPORT_TRIALS = 1, EXPORT_DATA = 2 };

/* Replaces the file in one step, and returns {"output", "results", "trials", "data_files"}. */
json_t *export_bundle(struct invocation *invocation, const char *word, int flags, const char *path,
                      struct error *err);
json_t *export_t4(struct invocation *invocation, const char *word, const char *path, struct error *err);
