/* The daemon's two connections to the database. Reads run on the loop. Writes take turns, and wait for locks
 * and for the disk on the thread pool, so a lookup never waits for one. */
#pragma once

#include "common/store/store.h"

bool db_start(struct error *err);
void db_stop(void);

struct store *db_reader(void);

/*     struct store *store = db_begin(err);
 *     return store && db_end(store_put_trial(store, &row, err), err);
 * db_end commits if `ok`, rolls back if not, and says whether the write is on disk. */
struct store *db_begin(struct error *err);
bool db_end(bool ok, struct error *err);
