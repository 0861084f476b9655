/* The queries behind jobs, list, show, trials, report and export. They run on the daemon's loop, so whatever
 * grows with the database is answered a page at a time. */
#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/store/queries.h"
#include "common/store/reports.h"
#include "common/store/sql.h"
#include "common/store/unexamined.h"

enum { PAGE_ROWS = 200, PAGE_BYTES = 256 << 10, JOBS_LISTED = 100 };

/* FILTER_VALUES binds ?1 to ?7, of which ?1 is the caller, ?2 a result's id and ?7 where the page starts. */
#define FILTER                                                        \
    " AND (?3 IS NULL OR k.name = ?3) AND (?4 IS NULL OR k.key = ?4)" \
    " AND instr(lower(t.device), lower(ifnull(?5, ''))) AND instr(t.driver, ifnull(?6, ''))"
#define FILTER_VALUES(query)                                                                        \
    "inssssi", (query)->caller, json_get_int((query)->parameters, "id"),                            \
        json_get_text((query)->parameters, "kernel"), json_get_text((query)->parameters, "key"),    \
        json_get_text((query)->parameters, "device"), json_get_text((query)->parameters, "driver"), \
        json_get_int((query)->parameters, "after")

#define RESULT_COLUMNS                                                                                   \
    "r.id, k.name AS kernel, t.device, t.driver, t.hash AS target, r.problem AS 'problem:json',"         \
    " json_extract(v.launch, '$.config') AS 'config:json', r.baseline_ms, r.baseline_spread, r.best_ms," \
    " r.best_spread, r.baseline_ms / r.best_ms AS speedup,"                                              \
    " r.reads_parameters AS 'reads_parameters:bool', r.owner = -1 AS 'published:bool',"                  \
    " r.imported AS 'imported:bool', r.key, r.shape, r.confirmed_at, r.bits,"                            \
    " r.drop_in AS 'drop_in:bool', r.tolerance, r.unexamined AS 'unexamined:bool', " SQL_WHY_WITHHELD    \
    " AS withheld, r.unfinished AS 'unfinished:bool', r.objective, r.baseline_joules, r.best_joules"
#define RESULT_TABLES                                                                        \
    " FROM result r JOIN kernel k ON k.id = r.kernel_id JOIN target t ON t.id = r.target_id" \
    " JOIN variant v ON v.result_id = r.id AND v.rank = 0 WHERE r.owner IN (?1, -1)"

/* The rows must come in the order of their first column, an id. */
static json_t *page_of(struct rows *rows, const char *key, struct error *err)
{
    AUTO_JSON *list = json_array();
    json_t *next = NULL;
    for (size_t bytes = 0; !next && rows_next(rows);) {
        json_array_append_new(list, row_object(rows));
        for (int i = 0; i < sqlite3_column_count(rows->statement); i++)
            if (sqlite3_column_type(rows->statement, i) == SQLITE_TEXT)
                bytes += sqlite3_column_bytes(rows->statement, i);
        if (json_array_size(list) == PAGE_ROWS || bytes > PAGE_BYTES)
            next = json_integer(row_int(rows, 0));
    }
    return rows_ok(rows, err) ? JSON("{s:O, s:o*}", key, list, "next", next) : NULL;
}

json_t *query_jobs(const struct query *query, struct error *err)
{
    json_t *jobs = sql_objects(
        query->store, err,
        "SELECT j.id, j.name, k.name AS kernel, j.state, j.error, j.message, j.submitted_at, j.finished_at,"
        " json_extract(j.settings, '$.cause') AS cause,"
        " (SELECT count(*) FROM trial WHERE job_id = j.id AND stage = 'search' AND outcome <> 'running')"
        " AS trials"
        " FROM job j JOIN kernel k ON k.id = j.kernel_id WHERE j.owner = ?1 AND (j.id = ?2 OR (?2 IS NULL AND"
        " (j.state = 'queued' OR j.id IN (SELECT id FROM job WHERE owner = ?1 ORDER BY id DESC LIMIT ?3))))"
        " ORDER BY j.id",
        "ini", query->caller, json_get_int(query->parameters, "id"), (int64_t)JOBS_LISTED);
    return jobs ? JSON("{s:o}", "jobs", jobs) : NULL;
}

json_t *query_list(const struct query *query, struct error *err)
{
    AUTO_ROWS rows =
        sql_query(query->store,
                  "SELECT " RESULT_COLUMNS RESULT_TABLES FILTER
                  " AND r.id > max(?7, ifnull(?2, 1) - 1) AND r.id <= ifnull(?2, 1 << 62) ORDER BY r.id",
                  FILTER_VALUES(query));
    return page_of(&rows, "results", err);
}

static json_t *list_variants(const struct query *query, int64_t result, struct error *err)
{
    return sql_objects(
        query->store, err,
        "SELECT config AS 'config:json', assumptions AS 'assumptions:json', launch AS 'launch:json', load_ms,"
        " iif(?2, source, NULL) AS source, checksum, iif(?3, lower(hex(binary)), NULL) AS binary,"
        " overrides AS 'overrides:json', v.bits, any_size AS 'any_size:bool', " SQL_WHY_WITHDRAWN(
            "?4") " AS withdrawn"
                  " FROM result r JOIN variant v ON v.result_id = r.id WHERE r.id = ?1 ORDER BY rank",
        "iiii", result, (int64_t)json_get_bool(query->parameters, "source"),
        (int64_t)json_get_bool(query->parameters, "binary"), query->caller);
}

json_t *query_show(const struct query *query, struct error *err)
{
    int64_t id = json_get_int(query->parameters, "id");
    AUTO_JSON *results =
        sql_objects(query->store, err,
                    "SELECT " RESULT_COLUMNS ", r.changes AS 'changes:json',"
                    " r.silent AS 'silent:bool', r.ranged AS 'ranged:json', r.left_out AS 'left_out:json',"
                    " v.assumptions AS 'assumptions:json', v.load_ms,"
                    " iif(r.owner = ?1, r.study_id, NULL) AS study, iif(r.owner = ?1, r.job_id, NULL) AS job,"
                    " ifnull((SELECT json_extract(summary, '$.notes') FROM task"
                    "  WHERE r.owner = ?1 AND job_id = r.job_id AND study_id = r.study_id), '[]')"
                    " AS 'notes:json',"
                    " ifnull((SELECT json_extract(summary, '$.not_restructured') FROM task"
                    "  WHERE r.owner = ?1 AND job_id = r.job_id AND study_id = r.study_id), '[]')"
                    " AS 'not_restructured:json'" RESULT_TABLES " AND r.id = ?2",
                    "ii", query->caller, id);
    json_t *result = json_array_get(results, 0);
    if (results && !result)
        error_set(err, ERR_NOT_FOUND, "there is no result %lld: `hone list` shows them", (long long)id);
    json_t *variants = result ? list_variants(query, id, err) : NULL;
    if (!variants)
        return NULL;
    json_object_set_new(result, "variants", variants);
    json_t *raced = store_raced(query->store, id, query->caller, err);
    if (!raced)
        return NULL;
    json_object_set_new(result, "raced", raced);
    return JSON("{s:O}", "result", result);
}

#define STUDY_OF_RESULT "(SELECT study_id FROM result WHERE id = ?2 AND owner = ?1)"

json_t *query_studies(const struct query *query, struct error *err)
{
    AUTO_ROWS rows = sql_query(
        query->store,
        "SELECT s.id, k.name AS kernel, k.key, t.device, t.driver, s.problem AS 'problem:json',"
        " json_object('vendor', t.vendor, 'device', t.device, 'compute_units', t.compute_units,"
        "  'platform_version', t.platform_version, 'device_version', t.device_version, 'driver', t.driver)"
        "  AS 'target:json', s.knobs AS 'knobs:json', s.objective,"
        " (SELECT json_group_array(id) FROM result WHERE study_id = s.id AND owner = ?1) AS 'results:json',"
        " coalesce((SELECT job_id FROM result WHERE study_id = s.id AND owner = ?1),"
        "  (SELECT job_id FROM trial WHERE study_id = s.id ORDER BY id DESC LIMIT 1)) AS job"
        " FROM study s CROSS JOIN kernel k ON k.id = s.kernel_id JOIN target t ON t.id = s.target_id"
        " WHERE k.owner = ?1" FILTER " AND s.id > max(?7, iif(?2 IS NULL, 0, " STUDY_OF_RESULT " - 1))"
        " AND s.id <= iif(?2 IS NULL, 1 << 62, " STUDY_OF_RESULT ")"
        " ORDER BY s.id",
        FILTER_VALUES(query));
    return page_of(&rows, "studies", err);
}

json_t *query_trials(const struct query *query, struct error *err)
{
    AUTO_ROWS rows = sql_query(
        query->store,
        "SELECT id, job_id AS job, config AS 'config:json', stage, outcome, ms, spread, runs, build_ms,"
        " limit_s, code, resources AS 'resources:json', detail, elapsed_s, ended_at,"
        " imported AS 'imported:bool', bits, joules"
        " FROM trial WHERE id > ?3 AND outcome <> 'running' AND study_id ="
        " (SELECT s.id FROM study s JOIN kernel k ON k.id = s.kernel_id WHERE k.owner = ?1 AND s.id = ?2)"
        " ORDER BY id",
        "iii", query->caller, json_get_int(query->parameters, "study"),
        json_get_int(query->parameters, "after"));
    return page_of(&rows, "trials", err);
}

json_t *query_submission(const struct query *query, struct error *err)
{
    int64_t id = json_get_int(query->parameters, "id");
    AUTO_JSON *jobs =
        sql_objects(query->store, err,
                    "SELECT name, document AS 'job:json', files AS 'files:json',"
                    " data AS 'data:json', settings AS 'settings:json'"
                    " FROM job j JOIN source s ON s.id = j.source_id WHERE j.id = ? AND j.owner = ?",
                    "ii", id, query->caller);
    if (jobs && !json_array_size(jobs))
        error_set(err, ERR_NOT_FOUND, "you have no job %lld: `hone jobs` lists them", (long long)id);
    return json_incref(json_array_get(jobs, 0));
}

static bool attach_data(const struct query *query, size_t *size, struct error *err)
{
    const char *hash = json_get_text(query->parameters, "hash");
    int64_t offset = json_get_int(query->parameters, "offset");
    if (!query->attached || !hash_is_valid(hash) || offset < 0)
        return FAIL(err, ERR_USAGE, "Download needs \"upgrade\", a hash and an offset");
    AUTO(free) char *state = path_folder(query->store->path);
    AUTO(free) char *path = store_data_path(state, query->caller, hash);
    AUTO_MAPPING file = {0};
    if (!file_map(path, &file, err))
        return false;
    if ((size_t)offset < file.size)
        buf_add(query->attached, file.data + offset, MIN(PAGE_BYTES, file.size - offset));
    *size = file.size;
    return true;
}

json_t *query_download(const struct query *query, struct error *err)
{
    size_t size;
    return attach_data(query, &size, err) ? JSON("{s:I}", "size", (json_int_t)size) : NULL;
}
