/* Removing, publishing and copying what is stored. */
#pragma once

#include "common/store/store.h"

/* Which of an owner's results. Each field that is set narrows it. */
struct selection {
    int64_t owner, result_id;
    const char *kernel, *key;
};

/* Removes the results with their trials, and the ended jobs that leave nothing behind. Without a `result_id`,
 * trials that never came to a result go too. */
bool store_forget(struct store *store, const struct selection *selection, int64_t *count, struct error *err);

/* [{"owner", "hash"}] of the data files of a result's job. */
json_t *store_result_data(struct store *store, int64_t result_id, struct error *err);
/* Copies anyone's result to OWNER_EVERYONE, so that its owner cannot change what others are served. Its job
 * is copied too, for the layer to read and for a new driver to tune again. */
bool store_publish(struct store *store, int64_t result_id, int64_t *copy_id, struct error *err);

/* Removes jobs that ended over `seconds` ago and left nothing behind, then sources that no job has. */
bool store_prune(struct store *store, double seconds, struct error *err);
/* [{"owner", "hash"}] of the data files that stored jobs need. */
json_t *store_needed_data(struct store *store, struct error *err);

/* Writes a consistent copy of the database to a file that must not exist. Others may write meanwhile. */
bool store_backup(struct store *store, const char *path, struct error *err);
