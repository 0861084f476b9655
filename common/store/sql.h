/* Running SQL: private to the store.
 *
 * `sql` must be a string literal, since its prepared statement is kept by its address. `types` has a letter
 * for each parameter that follows, and a NULL pointer binds NULL:
 *
 *   i  int64_t                       s  const char *
 *   n  int64_t, NULL if 0            j  json_t *, with its keys sorted
 *   d  double, NULL if not finite    J  json_t *, with its keys in their order
 *   b  const struct buf *
 */
#pragma once

#include "common/store/store.h"

#include <sqlite3.h>

#define SQL_NOW "((julianday('now') - 2440587.5) * 86400)"
/* The `global` of a row of `result`. */
#define SQL_BASELINE_GLOBAL                                                                                 \
    "(SELECT json_extract(launch, '$.global') FROM main.variant WHERE result_id = result.id ORDER BY rank " \
    "DESC)"

struct store {
    sqlite3 *db;
    char *path;
    struct prepared {
        const char *sql;
        sqlite3_stmt *statement;
    } * prepared;
    size_t prepared_count;
    bool is_viewed; /* at an earlier schema, and read through store_view_as_migrated */
};

struct rows {
    struct store *store;
    sqlite3_stmt *statement;
    int status;
};
void rows_close(struct rows *rows);
#define AUTO_ROWS SCOPED(rows_close) struct rows

/*     AUTO_ROWS rows = sql_query(...);
 *     while (rows_next(&rows)) ...
 *     return rows_ok(&rows, err); */
struct rows sql_query(struct store *store, const char *sql, const char *types, ...);
bool rows_next(struct rows *rows);
bool rows_ok(const struct rows *rows, struct error *err);

/* Text lasts until the next row. NULL reads as 0, NAN and NULL. */
int64_t row_int(const struct rows *rows, int column);
double row_number(const struct rows *rows, int column);
const char *row_text(const struct rows *rows, int column);
json_t *row_json(const struct rows *rows, int column);
/* The row as an object by column name. A column named "x:json" is parsed, and "x:bool" made a boolean. */
json_t *row_object(const struct rows *rows);

bool sql_run(struct store *store, struct error *err, const char *sql, const char *types, ...);
/* Several statements, without parameters. This `sql` need not be a literal. */
bool sql_script(struct store *store, const char *sql, struct error *err);
/* The first column of the first row, or 0 if there is none. */
bool sql_int(struct store *store, int64_t *out, struct error *err, const char *sql, const char *types, ...);
/* An array with a row_object for each row. */
json_t *sql_objects(struct store *store, struct error *err, const char *sql, const char *types, ...);

/* Statements between these read one state of the database. The first returns `store`, or NULL:
 *     AUTO(sql_snapshot_end) struct store *snapshot = sql_snapshot(store, err); */
struct store *sql_snapshot(struct store *store, struct error *err);
void sql_snapshot_end(struct store *store);
DEFINE_AUTO(struct store *, sql_snapshot_end)

/* Fails with the connection's last error, and what to do about it. */
bool sql_fail(struct store *store, struct error *err);
