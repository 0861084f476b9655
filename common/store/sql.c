#include "common/store/sql.h"

#include <assert.h>
#include <math.h>

bool sql_fail(struct store *store, struct error *err)
{
    static const struct {
        int code;
        const char *advice;
    } advice[] = {
        {SQLITE_FULL, "free some space; what was stored before is intact"},
        {SQLITE_IOERR, "check the disk and its free space; what was stored before is intact"},
        {SQLITE_BUSY, "another program holds a write lock on it; close that program"},
        {SQLITE_CORRUPT, "the file is damaged and was left as it is; restore a backup, or move it away"},
        {SQLITE_NOTADB, "the file is damaged and was left as it is; restore a backup, or move it away"},
        {SQLITE_READONLY, "check the permissions of the file and its folder"},
        {SQLITE_CANTOPEN, "check the permissions of the file and its folder"},
    };
    for (size_t i = 0; i < COUNT(advice); i++)
        if (sqlite3_errcode(store->db) == advice[i].code)
            return FAIL(err, ERR_STORE, "%s: %s: %s", store->path, sqlite3_errmsg(store->db),
                        advice[i].advice);
    return FAIL(err, ERR_STORE, "%s: %s", store->path, sqlite3_errmsg(store->db));
}

static sqlite3_stmt *prepare(struct store *store, const char *sql)
{
    for (size_t i = 0; i < store->prepared_count; i++)
        if (store->prepared[i].sql == sql)
            return store->prepared[i].statement;
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) == SQLITE_OK)
        PUSH(store->prepared, store->prepared_count) = (struct prepared){sql, statement};
    return statement;
}

static int bind(sqlite3_stmt *statement, int index, char type, va_list *args)
{
    if (type == 'i' || type == 'n') {
        int64_t value = va_arg(*args, int64_t);
        return value || type == 'i' ? sqlite3_bind_int64(statement, index, value) : SQLITE_OK;
    }
    if (type == 'd') {
        double value = va_arg(*args, double);
        return isfinite(value) ? sqlite3_bind_double(statement, index, value) : SQLITE_OK;
    }
    const void *pointer = va_arg(*args, const void *);
    if (!pointer)
        return SQLITE_OK;
    if (type == 's')
        return sqlite3_bind_text(statement, index, pointer, -1, SQLITE_STATIC);
    if (type == 'b') {
        const struct buf *bytes = pointer;
        return sqlite3_bind_blob64(statement, index, bytes->data, bytes->size, SQLITE_STATIC);
    }
    assert(type == 'j' || type == 'J');
    return sqlite3_bind_text(statement, index, type == 'j' ? json_canonical(pointer) : json_compact(pointer),
                             -1, free);
}

static struct rows start(struct store *store, const char *sql, const char *types, va_list *args)
{
    struct rows rows = {store, prepare(store, sql), SQLITE_OK};
    if (!rows.statement)
        rows.status = SQLITE_ERROR;
    for (int i = 0; types[i] && rows.status == SQLITE_OK; i++)
        rows.status = bind(rows.statement, i + 1, types[i], args);
    return rows;
}

#define START(rows)                                   \
    va_list args;                                     \
    va_start(args, types);                            \
    AUTO_ROWS rows = start(store, sql, types, &args); \
    va_end(args)

struct rows sql_query(struct store *store, const char *sql, const char *types, ...)
{
    START(rows);
    return (struct rows){store, TAKE(rows.statement), rows.status};
}

bool rows_next(struct rows *rows)
{
    if (rows->status == SQLITE_OK || rows->status == SQLITE_ROW)
        rows->status = sqlite3_step(rows->statement);
    return rows->status == SQLITE_ROW;
}

bool rows_ok(const struct rows *rows, struct error *err)
{
    return rows->status == SQLITE_DONE || rows->status == SQLITE_ROW || sql_fail(rows->store, err);
}

void rows_close(struct rows *rows)
{
    if (rows->statement) {
        sqlite3_reset(rows->statement);
        sqlite3_clear_bindings(TAKE(rows->statement));
    }
}

int64_t row_int(const struct rows *rows, int column)
{
    return sqlite3_column_int64(rows->statement, column);
}

double row_number(const struct rows *rows, int column)
{
    bool missing = sqlite3_column_type(rows->statement, column) == SQLITE_NULL;
    return missing ? NAN : sqlite3_column_double(rows->statement, column);
}

const char *row_text(const struct rows *rows, int column)
{
    return (const char *)sqlite3_column_text(rows->statement, column);
}

json_t *row_json(const struct rows *rows, int column)
{
    const char *text = row_text(rows, column);
    json_t *json = text ? json_loads(text, JSON_DECODE_ANY, NULL) : NULL;
    return json ? json : json_null();
}

static json_t *row_value(const struct rows *rows, int column, const char *suffix)
{
    if (str_eq(suffix, ":json"))
        return row_json(rows, column);
    if (str_eq(suffix, ":bool"))
        return json_boolean(row_int(rows, column));
    switch (sqlite3_column_type(rows->statement, column)) {
    case SQLITE_INTEGER:
        return json_integer(row_int(rows, column));
    case SQLITE_FLOAT:
        return json_from_number(row_number(rows, column));
    default:
        return json_from_text(row_text(rows, column));
    }
}

json_t *row_object(const struct rows *rows)
{
    json_t *object = json_object();
    for (int i = 0; i < sqlite3_column_count(rows->statement); i++) {
        const char *name = mem_must((void *)sqlite3_column_name(rows->statement, i));
        const char *suffix = strchrnul(name, ':');
        AUTO(free) char *key = mem_dup(name, suffix - name);
        json_object_set_new(object, key, row_value(rows, i, suffix));
    }
    return object;
}

bool sql_run(struct store *store, struct error *err, const char *sql, const char *types, ...)
{
    START(rows);
    while (rows_next(&rows))
        continue;
    return rows_ok(&rows, err);
}

bool sql_script(struct store *store, const char *sql, struct error *err)
{
    return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK || sql_fail(store, err);
}

bool sql_int(struct store *store, int64_t *out, struct error *err, const char *sql, const char *types, ...)
{
    START(rows);
    int64_t value = rows_next(&rows) ? row_int(&rows, 0) : 0;
    if (!rows_ok(&rows, err))
        return false;
    *out = value;
    return true;
}

json_t *sql_objects(struct store *store, struct error *err, const char *sql, const char *types, ...)
{
    START(rows);
    AUTO_JSON *objects = json_array();
    while (rows_next(&rows))
        json_array_append_new(objects, row_object(&rows));
    return rows_ok(&rows, err) ? TAKE(objects) : NULL;
}

struct store *sql_snapshot(struct store *store, struct error *err)
{
    return sql_run(store, err, "BEGIN", "") ? store : NULL;
}

/* This fails only where an error has ended the transaction already. */
void sql_snapshot_end(struct store *store)
{
    struct error ignored;
    if (store)
        sql_run(store, &ignored, "ROLLBACK", "");
}
