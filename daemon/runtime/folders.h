/* The daemon's files besides the database.
 *
 *   STATE/data/OWNER/HASH      a data file that a job came with
 *   CACHE/OWNER-KEY/           the drivers' caches for one user's kernel: all that its workers can write
 */
#pragma once

#include "common/base/error.h"

/* Makes the folders, and locks the state folder against a second daemon for as long as this one lives. */
bool folders_start(struct error *err);

/* The caller frees. */
char *folders_data_path(int64_t owner, const char *hash);
/* Whether the file is there. If so, it is spared for an hour, in which a job that needs it can be stored. */
bool folders_claim_data(int64_t owner, const char *hash);

/* Gives OWNER_EVERYONE a link to an owner's data file, unless that is gone. */
bool folders_publish_data(int64_t owner, const char *hash, struct error *err);

/* ERR_LIMIT if one data file may not be so large. */
bool folders_check_data_size(int64_t bytes, struct error *err);
/* ERR_LIMIT if the owner may not have so many bytes more. This and the next block, as folders_size does. */
bool folders_check_data_room(int64_t owner, int64_t bytes, struct error *err);
/* Moves a folder's files, which are named by their hashes, among the owner's data files. */
bool folders_adopt_data(int64_t owner, const char *folder, struct error *err);

/* The bytes on disk of all within a folder. Blocks: call it on the thread pool. */
int64_t folders_size(const char *folder);

/* Makes the cache folder, and keeps it from being collected until it is released, which frees the path. */
char *folders_hold_cache(int64_t owner, const char *key, struct error *err);
void folders_release_cache(char *path);

/* Removes the least recently used caches until the rest fit in `cache_bytes`, and the data files that no job
 * needs or has claimed. Gives the bytes freed. Call from a fiber. */
bool folders_collect(double cache_bytes, int64_t *freed, struct error *err);
