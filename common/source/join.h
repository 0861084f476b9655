#pragma once

#include "common/source/files.h"

/* Sets `text` and `headers` of `source`, as source_assemble describes. */
bool join_sources(struct files *files, const char *const *names, size_t name_count,
                  const char *const *include_folders, size_t folder_count, struct source *source,
                  struct error *err);
