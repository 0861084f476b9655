/* The daemon's two connections to the database. Reads run on the loop. Writes take turns, and wait for locks
 * and for the disk on the thread pool, so a lookup never waits for one. */
#pragma once

#include "common/store/store.h"

bool db_start(struct error *err);
void db_stop(void);

struct store *db_reader(void);
/* For a read whose time grows with the database: runs it on the thread pool, with a connection of its own. */
typedef json_t *long_read(struct store *store, void *context, struct error *err);
json_t *db_read_at_length(long_read *read, void *context, struct error *err);

/* Whether `work`, an expression that writes to db_writer(), succeeded and is on disk. It is one transaction:
 *     return DB_WRITE(store_put_trial(db_writer(), &row, err), err); */
#define DB_WRITE(work, err) (db_begin(err) && db_end(work, err))
/* The same for a great many rows. */
#define DB_WRITE_BULK(work, err) (db_begin_bulk(err) && db_end(work, err))
struct store *db_writer(void);

/* For those two alone. */
bool db_begin(struct error *err);
bool db_begin_bulk(struct error *err);
bool db_end(bool ok, struct error *err);
