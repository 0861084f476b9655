#include "common/store/reports.h"

#include "common/store/sql.h"

/* The variant of rank ?3 in the result ?2, if the user ?1 is served it. */
#define REPORTED_VARIANT                                       \
    " FROM result r JOIN variant v ON v.result_id = r.id"      \
    " WHERE r.id = ?2 AND r.owner IN (?1, -1) AND v.rank = ?3" \
    " AND v.rank < (SELECT max(rank) FROM variant WHERE result_id = ?2)"

static bool add_raced(struct store *store, int64_t owner, const json_t *row, struct error *err)
{
    int64_t result = json_get_int(row, "result");
    return sql_run(store, err,
                   "INSERT OR REPLACE INTO raced (result_id, watcher, class, rank, speedup)"
                   " SELECT ?2, ?1, ?4, ?3, ?5" REPORTED_VARIANT,
                   "iiijd", owner, result, json_get_int(row, "rank"), json_object_get(row, "class"),
                   json_get_number(row, "speedup")) &&
           sql_run(store, err,
                   "DELETE FROM raced WHERE id IN (SELECT id FROM raced WHERE result_id = ? AND watcher = ?"
                   " ORDER BY id DESC LIMIT -1 OFFSET ?)",
                   "iii", result, owner, (int64_t)REPORT_MAX_RACED);
}

static bool add_withdrawal(struct store *store, int64_t owner, const json_t *row, struct error *err)
{
    return sql_run(store, err,
                   "INSERT OR IGNORE INTO withdrawal (owner, key, target_id, config, reason)"
                   " SELECT ?1, r.key, r.target_id, v.config, substr(?4, 1, ?5)" REPORTED_VARIANT,
                   "iiisi", owner, json_get_int(row, "result"), json_get_int(row, "rank"),
                   json_get_text(row, "reason"), (int64_t)REPORT_MAX_REASON_LENGTH);
}

static bool add_memo(struct store *store, int64_t owner, const json_t *row, struct error *err)
{
    if (!json_is_object(json_object_get(row, "memo")))
        return sql_run(store, err, "DELETE FROM memo WHERE owner = ? AND key = ? AND target = ?", "iss",
                       owner, json_get_text(row, "key"), json_get_text(row, "target"));
    return sql_run(store, err,
                   "INSERT OR REPLACE INTO memo (owner, key, target, kernel, notes) VALUES (?, ?, ?, ?, ?)",
                   "isssJ", owner, json_get_text(row, "key"), json_get_text(row, "target"),
                   json_get_text(row, "kernel"), json_object_get(row, "memo"));
}

typedef bool row_writer(struct store *store, int64_t owner, const json_t *row, struct error *err);

static bool add_each(struct store *store, int64_t owner, const json_t *rows, row_writer *add,
                     struct error *err)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!add(store, owner, json_array_get(rows, i), err))
            return false;
    return true;
}

bool store_report(struct store *store, int64_t owner, const json_t *report, struct error *err)
{
    return add_each(store, owner, json_object_get(report, "raced"), add_raced, err) &&
           add_each(store, owner, json_object_get(report, "withdrawn"), add_withdrawal, err) &&
           add_each(store, owner, json_object_get(report, "memos"), add_memo, err) &&
           sql_run(store, err,
                   "DELETE FROM memo WHERE id IN"
                   " (SELECT id FROM memo WHERE owner = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                   "ii", owner, (int64_t)REPORT_MAX_MEMOS);
}

json_t *store_raced(struct store *store, int64_t result, int64_t caller, struct error *err)
{
    return sql_objects(store, err,
                       "SELECT class AS 'class:json', rank, speedup, watcher <> -1 AS 'watched:bool'"
                       " FROM raced WHERE result_id = ? AND (watcher = -1 OR watcher = ?) ORDER BY id",
                       "ii", result, caller);
}

json_t *store_withdrawn_configs(struct store *store, const struct result_key *key, struct error *err)
{
    AUTO_ROWS rows =
        sql_query(store, "SELECT config FROM withdrawal WHERE key = ? AND target_id = ? AND owner = ?", "sii",
                  key->key, key->target_id, key->owner);
    AUTO_JSON *configs = json_array();
    while (rows_next(&rows))
        json_array_append_new(configs, row_json(&rows, 0));
    return rows_ok(&rows, err) ? TAKE(configs) : NULL;
}
