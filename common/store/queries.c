#include "common/store/queries.h"

#include "common/store/sql.h"

enum { JOBS_LISTED = 100 };

query_answer *query_find(const char *method)
{
    static const struct {
        const char *name;
        query_answer *answer;
    } queries[] = {
        {"Lookup", query_lookup}, {"List", query_list}, {"Jobs", query_jobs}, {"Show", query_show}};
    for (size_t i = 0; i < COUNT(queries); i++)
        if (str_eq(queries[i].name, method))
            return queries[i].answer;
    return NULL;
}

#define RESULT_COLUMNS                                                                      \
    "r.id, k.name AS kernel, t.device, t.driver, r.problem AS 'problem:json',"              \
    " json_extract(v.launch, '$.config') AS 'config:json', r.baseline_ms, r.best_ms,"       \
    " r.baseline_ms / r.best_ms AS speedup, r.reads_parameters AS 'reads_parameters:bool'," \
    " r.owner = -1 AS 'published:bool', r.key, r.confirmed_at"
#define RESULT_TABLES                                                                        \
    " FROM result r JOIN kernel k ON k.id = r.kernel_id JOIN target t ON t.id = r.target_id" \
    " JOIN variant v ON v.result_id = r.id AND v.rank = 0 WHERE r.owner IN (?1, -1)"

json_t *query_list(const struct query *query, struct error *err)
{
    const json_t *in = query->parameters;
    json_t *results =
        sql_objects(query->store, err,
                    "SELECT " RESULT_COLUMNS RESULT_TABLES
                    " AND (?2 IS NULL OR k.name = ?2) AND (?3 IS NULL OR r.key = ?3)"
                    " AND instr(lower(t.device), lower(ifnull(?4, ''))) AND instr(t.driver, ifnull(?5, ''))"
                    " ORDER BY k.name, t.device, t.driver, r.id",
                    "issss", query->caller, json_get_text(in, "kernel"), json_get_text(in, "key"),
                    json_get_text(in, "device"), json_get_text(in, "driver"));
    return results ? JSON("{s:o}", "results", results) : NULL;
}

json_t *query_show(const struct query *query, struct error *err)
{
    int64_t id = json_get_int(query->parameters, "id");
    AUTO_JSON *results = sql_objects(
        query->store, err,
        "SELECT " RESULT_COLUMNS ", r.baseline_spread, r.best_spread, r.changes AS 'changes:json',"
        " v.assumptions AS 'assumptions:json', v.load_ms" RESULT_TABLES " AND r.id = ?2",
        "ii", query->caller, id);
    if (json_array_size(results))
        return JSON("{s:O}", "result", json_array_get(results, 0));
    if (results)
        error_set(err, ERR_NOT_FOUND, "there is no result %lld: `hone list` shows them", (long long)id);
    return NULL;
}

json_t *query_jobs(const struct query *query, struct error *err)
{
    json_t *jobs = sql_objects(
        query->store, err,
        "SELECT j.id, j.name, k.name AS kernel, j.state, j.error, j.message, j.submitted_at, j.finished_at,"
        " json_extract(j.settings, '$.cause') AS cause,"
        " (SELECT count(*) FROM trial WHERE job_id = j.id AND stage = 'search' AND outcome <> 'running') AS "
        "trials"
        " FROM job j JOIN kernel k ON k.id = j.kernel_id WHERE j.owner = ?1 AND (j.id = ?2 OR (?2 IS NULL AND"
        " (j.state = 'queued' OR j.id IN (SELECT id FROM job WHERE owner = ?1 ORDER BY id DESC LIMIT ?3))))"
        " ORDER BY j.id",
        "ini", query->caller, json_get_int(query->parameters, "id"), (int64_t)JOBS_LISTED);
    return jobs ? JSON("{s:o}", "jobs", jobs) : NULL;
}
