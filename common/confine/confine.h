#pragma once

#include "common/base/error.h"

/* For a program's own driver: further folders with its code, with colons between them. Any folder can then be
 * listed. */
#define CONFINE_FOLDERS_VARIABLE "HONE_DRIVER_FOLDERS"

struct confinement {
    const char *writable;
    const char *const *private; /* folders that stay closed even where they lie within something readable */
    size_t private_count;
    char *const *readable;
    size_t readable_count;
    const char *compiler; /* may be run with its own files, wherever it is installed; or NULL */
};

/* Confines this process and its children for good, as far as the host allows. Call before any thread starts.
 * Afterwards it can read the system's programs, the drivers and `readable`; write only to `writable` and the
 * GPUs; and neither reach a socket nor signal or trace another process. */
bool confine(const struct confinement *to, struct error *err);

bool confine_files(const struct confinement *to, struct error *err);

/* Lowers one of setrlimit's limits for good. */
void confine_limit(int resource, uint64_t most);
