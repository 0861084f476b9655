/* Merging a bundle's studies into the database, with one job, trial or result in memory at a time. Blocks. */
#pragma once

#include "common/store/store.h"
#include "daemon/server/bundle_file.h"

#include <stdio.h>

/* One import, which may have several bundles. */
struct merging {
    struct store *store; /* within a transaction */
    int64_t owner;
    int client; /* once this socket has hung up, merging fails */
    /* These get a line of JSON for each result, as the Import method replies with it, and for each study
     * that may need a race. */
    FILE *results, *disputes;
    int64_t result_count, trial_count;
    size_t steps;
};

/* Checks each part as it goes, so a failure needs the transaction rolled back. */
bool bundle_merge(struct merging *merging, struct json_file *file, const struct bundle_layout *layout,
                  struct error *err);
bool merging_check_client(const struct merging *merging, struct error *err);
