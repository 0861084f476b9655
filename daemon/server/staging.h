/* The bundles that one connection has sent and not yet imported, and whatever else their import keeps on
 * disk. It all lies in one folder beside the database, which goes when the import or the connection ends, or
 * else when the daemon next starts. */
#pragma once

#include "common/base/buf.h"
#include "daemon/server/callers.h"

/* Starts as {0}. */
struct staging {
    char *folder;
    struct caller *caller;
    size_t bundle_count;
    int64_t bytes; /* its share of the caller's */
};

/* Appends to the latest bundle, or with a `name` starts another. A failure clears the staging. Call these two
 * from a fiber. */
bool staging_add(struct staging *staging, struct caller *caller, const char *name, const struct buf *bytes,
                 struct error *err);
void staging_clear(struct staging *staging);

/* The caller frees these. */
char *staging_path(const struct staging *staging, const char *name);
char *staging_bundle_path(const struct staging *staging, size_t index);
char *staging_bundle_name(const struct staging *staging, size_t index);

/* Removes what a daemon that was killed has left. */
void staging_sweep(void);
