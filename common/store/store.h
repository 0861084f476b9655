/* A connection to the database. All SQL in the tree is in this folder. Failures are ERR_STORE.
 * One thread at a time, though not always the same one. */
#pragma once

#include "common/base/json.h"

enum { OWNER_EVERYONE = -1 };

struct store;

/* Creates the database if need be and applies the migrations that it lacks. */
struct store *store_open_writer(const char *path, struct error *err);
/* ERR_NOT_FOUND if there is no database yet. Waits for a lock no longer than `patience` seconds. */
struct store *store_open_reader(const char *path, double patience, struct error *err);
/* In memory, with the schema and no rows: what a user who has never tuned has. */
struct store *store_open_empty(struct error *err);
void store_close(struct store *store);
DEFINE_AUTO(struct store *, store_close)

/* Every write belongs between these. store_begin may wait for a lock and store_commit waits for the disk. */
bool store_begin(struct store *store, struct error *err);
bool store_commit(struct store *store, struct error *err);
void store_rollback(struct store *store);
/* While set, a writer takes tens of MiB more, so that a transaction of many small statements neither thrashes
 * nor journals each in a file. Set it between transactions. */
void store_expect_bulk(struct store *store, bool is_bulk);

/* Where a job's data file is kept, in the database's folder. The caller frees. */
#define STORE_DATA_FOLDER "data"
char *store_data_path(const char *folder, int64_t owner, const char *hash);
