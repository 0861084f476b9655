/* What `hone export` writes. `studies` are those of stored.h. */
#pragma once

#include "client/cli/results/stored.h"

enum { EXPORT_TRIALS = 1, EXPORT_DATA = 2 };

/* Replaces the file in one step, and returns {"output", "results", "trials", "data_files"}. */
json_t *export_bundle(struct invocation *invocation, const json_t *studies, int flags, const char *path,
                      struct error *err);
json_t *export_t4(const json_t *studies, const char *path, struct error *err);
