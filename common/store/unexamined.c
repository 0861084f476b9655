#include "common/store/unexamined.h"

#include "common/store/problem.h"
#include "common/store/released.h"
#include "common/store/screen.h"
#include "common/store/sql.h"

#include <assert.h>

static_assert(SCREEN_AS_WRITTEN == 0 && SCREEN_CLEAR == 2 && SCREEN_WITHHELD == 4,
              "the SQL has these numbers");

static json_t *parse(sqlite3_value *value)
{
    const char *text = (const char *)sqlite3_value_text(value);
    return text ? json_loads(text, 0, NULL) : NULL;
}

static void call_screen(sqlite3_context *context, int count, sqlite3_value **values)
{
    assert(count == 6);
    AUTO_JSON *document = parse(values[0]), *files = parse(values[1]), *config = parse(values[2]);
    AUTO_JSON *assumptions = parse(values[3]), *launch = parse(values[4]);
    struct screened variant = {document,
                               files,
                               config,
                               assumptions,
                               (const char *)sqlite3_value_text(values[5]),
                               json_get_text(launch, "options")};
    sqlite3_result_int(context, screen_variant(&variant));
}

static void call_released_overrides(sqlite3_context *context, int count, sqlite3_value **values)
{
    assert(count == 1);
    AUTO_JSON *config = parse(values[0]), *overrides = released_overrides(config);
    sqlite3_result_text(context, json_compact(overrides), -1, free);
}

static void call_problem_scale(sqlite3_context *context, int count, sqlite3_value **values)
{
    assert(count == 1);
    const char *problem = (const char *)sqlite3_value_text(values[0]);
    sqlite3_result_double(context, problem ? problem_scale(problem) : 0);
}

void store_add_functions(struct store *store)
{
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    sqlite3_create_function(store->db, "screen", 6, flags, NULL, call_screen, NULL, NULL);
    sqlite3_create_function(store->db, "problem_scale", 1, flags, NULL, call_problem_scale, NULL, NULL);
    sqlite3_create_function(store->db, "released_overrides", 1, flags, NULL, call_released_overrides, NULL,
                            NULL);
}

bool store_screen(struct store *store, int64_t result_id, struct error *err)
{
    return sql_run(store, err,
                   "UPDATE result SET (drop_in, unexamined, withheld) ="
                   " (SELECT found" SQL_IS_DROP_IN ", found" SQL_IS_UNEXAMINED ", found" SQL_IS_WITHHELD
                   "  FROM (SELECT " SQL_SCREENING " AS found))"
                   " WHERE id BETWEEN ?1 AND iif(?1, ?1, 1 << 62)",
                   "i", result_id);
}

json_t *store_unexamined(struct store *store, struct error *err)
{
    return sql_objects(
        store, err,
        "SELECT r.job_id AS job, t.hash AS target, r.problem AS 'problem:json',"
        " r.owner, (SELECT j.id FROM job j INDEXED BY job_queued, json_each(j.settings, '$.examine') e"
        "  WHERE j.state = 'queued' AND j.owner = r.owner AND e.value = r.id) AS examiner,"
        " json_group_array(r.id) AS 'results:json', max(r.withheld) AS 'withheld:bool'"
        " FROM result r JOIN target t ON t.id = r.target_id"
        " WHERE r.unexamined AND r.job_id IS NOT NULL GROUP BY r.job_id, r.target_id, r.problem"
        " ORDER BY max(r.withheld) DESC, min(r.drop_in), max(r.id) DESC",
        "");
}

bool store_find_unexamined(struct store *store, const struct result_key *key, int64_t *id, struct error *err)
{
    return sql_int(store, id, err,
                   "SELECT id FROM result WHERE owner = ? AND key = ? AND target_id = ? AND problem = ?"
                   " AND reads_parameters = ? AND objective = ? AND unexamined",
                   "isijis", key->owner, key->key, key->target_id, key->problem,
                   (int64_t)key->reads_parameters, objective_names[key->objective]);
}

bool store_set_obstacle(struct store *store, const json_t *ids, const struct error *obstacle,
                        struct error *err)
{
    return sql_run(store, err,
                   "UPDATE result SET obstacle = ?, drop_in = drop_in AND NOT ?"
                   " WHERE id IN (SELECT value FROM json_each(?)) AND unexamined",
                   "sij", obstacle->message,
                   (int64_t)(obstacle->code == ERR_WRONG || obstacle->code == ERR_BUILD), ids);
}

bool store_set_examined(struct store *store, int64_t id, const struct result_row *found, struct error *err)
{
    for (size_t rank = 0; rank < found->variant_count; rank++)
        if (!sql_run(store, err, "UPDATE variant SET bits = ? WHERE result_id = ? AND rank = ?", "sii",
                     bits_name(found->variants[rank].bits), id, (int64_t)rank))
            return false;
    return sql_run(store, err,
                   "UPDATE result SET bits = ?, drop_in = ?, tolerance = ?, unexamined = 0, withheld = 0,"
                   " obstacle = NULL WHERE id = ?",
                   "sidi", bits_name(found->bits), (int64_t)found->drop_in, found->tolerance, id);
}

bool store_drop_binaries(struct store *store, int64_t id, struct error *err)
{
    return sql_run(store, err, "UPDATE variant SET binary = NULL, checksum = NULL WHERE result_id = ?", "i",
                   id);
}
