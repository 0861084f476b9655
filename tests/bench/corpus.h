/* The two compilers that bench-corpus can ask. */
#pragma once

#include "common/base/json.h"

/* Builds the file. Returns each kernel's name with its arguments, as a list of {"name", "type", "pointer",
 * "restrict"}; or NULL, with the compiler's messages in `log`. */
json_t *build_with_driver(const char *path, const char *options, struct buf *log);
/* The same by `clang -fsyntax-only`, where `command` is the program. The options are read by a shell. */
json_t *build_with_clang(const char *command, const char *path, const char *options, struct buf *log);
