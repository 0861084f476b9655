#include "common/store/jobs.h"

#include "common/store/sql.h"

enum { MOST_OUTDATED = 10000 };

void stored_job_clear(struct stored_job *job)
{
    json_decref(job->row);
    *job = (struct stored_job){0};
}

bool store_add_kernel(struct store *store, int64_t owner, const char *key, const char *name, int64_t *id,
                      struct error *err)
{
    return sql_run(store, err, "INSERT OR IGNORE INTO kernel (owner, key, name) VALUES (?, ?, ?)", "iss",
                   owner, key, name) &&
           sql_int(store, id, err, "SELECT id FROM kernel WHERE owner = ? AND key = ?", "is", owner, key);
}

bool store_add_job(struct store *store, const struct submission *submission, int64_t kernel_id,
                   const char *state, const char *once, int64_t *id, struct error *err)
{
    AUTO(free) char *files = json_canonical(submission->files);
    struct hash hash = hash_bytes(files, strlen(files));
    if (!sql_run(store, err, "INSERT OR IGNORE INTO source (owner, hash, files) VALUES (?, ?, ?)", "iss",
                 submission->owner, hash.hex, files) ||
        !sql_run(store, err,
                 "INSERT INTO job (owner, kernel_id, source_id, name, document, data, settings,"
                 " state, once, submitted_at)"
                 " VALUES (?1, ?2, (SELECT id FROM source WHERE owner = ?1 AND hash = ?3),"
                 " ?4, ?5, ?6, ?7, ?8, ?9, " SQL_NOW ")",
                 "iissJjjss", submission->owner, kernel_id, hash.hex, submission->name, submission->document,
                 submission->data, submission->settings, state, once))
        return false;
    *id = sqlite3_last_insert_rowid(store->db);
    return true;
}

bool store_find_once(struct store *store, int64_t owner, const char *once, double seconds, int64_t *id,
                     struct error *err)
{
    return sql_int(store, id, err,
                   "SELECT max(id) FROM job WHERE owner = ? AND once = ?"
                   " AND (state = 'queued' OR finished_at > " SQL_NOW " - ?)",
                   "isd", owner, once, seconds);
}

bool store_load_job(struct store *store, int64_t id, struct stored_job *out, struct error *err)
{
    AUTO_JSON *rows =
        sql_objects(store, err,
                    "SELECT j.owner, kernel_id, name, document AS 'document:json', files AS 'files:json',"
                    " data AS 'data:json', settings AS 'settings:json'"
                    " FROM job j JOIN source s ON s.id = j.source_id WHERE j.id = ?",
                    "i", id);
    json_t *row = json_array_get(rows, 0);
    if (!row)
        return rows && FAIL(err, ERR_NOT_FOUND, "there is no job %lld", (long long)id);
    *out = (struct stored_job){
        id,
        json_get_int(row, "kernel_id"),
        {json_get_int(row, "owner"), json_get_text(row, "name"), json_object_get(row, "document"),
         json_object_get(row, "files"), json_object_get(row, "data"), json_object_get(row, "settings")},
        json_incref(row),
    };
    return true;
}

json_t *store_result_place(struct store *store, int64_t owner, int64_t result, struct error *err)
{
    AUTO_JSON *rows = sql_objects(store, err,
                                  "SELECT job_id AS job, t.hash AS target, problem AS 'problem:json'"
                                  " FROM result r JOIN target t ON t.id = r.target_id"
                                  " WHERE r.id = ? AND owner = ? AND job_id IS NOT NULL",
                                  "ii", result, owner);
    if (rows && !json_array_size(rows))
        error_set(err, ERR_NOT_FOUND, "you have no result %lld with a job: `hone list` shows them",
                  (long long)result);
    return json_incref(json_array_get(rows, 0));
}

const char *job_state_after(enum error_code code)
{
    return !code ? "done" : code == ERR_CANCELLED ? "cancelled" : "failed";
}

bool store_end_job(struct store *store, int64_t id, const struct error *failure, struct error *err)
{
    const char *state = job_state_after(failure ? failure->code : ERR_NONE);
    return sql_run(store, err,
                   "UPDATE job SET state = ?, error = ?, message = ?, finished_at = " SQL_NOW " WHERE id = ?",
                   "sssi", state, failure ? error_name(failure->code) : NULL,
                   failure ? failure->message : NULL, id);
}

json_t *store_queued_jobs(struct store *store, struct error *err)
{
    return sql_objects(store, err, "SELECT id FROM job WHERE state = 'queued' ORDER BY id", "");
}

json_t *store_outdated_jobs(struct store *store, const struct target *target, const json_t *present,
                            struct error *err)
{
    return sql_objects(
        store, err,
        "WITH outdated AS (SELECT r.job_id AS id, r.problem, v.config, max(r.id) AS result"
        " FROM target t CROSS JOIN result r ON r.target_id = t.id"
        " JOIN variant v ON v.result_id = r.id AND v.rank = 0"
        " WHERE t.vendor = ?1 AND t.compute_units = ?3 AND r.job_id IS NOT NULL"
        " AND (t.device = ?2 OR (NOT r.imported AND (t.driver, t.platform_version) <> (?6, ?7)))"
        " AND t.hash NOT IN (SELECT value FROM json_each(?4))"
        " AND NOT EXISTS (SELECT 1 FROM result n WHERE n.key = r.key AND n.owner = r.owner"
        "  AND n.target_id = (SELECT id FROM target WHERE hash = ?5) AND n.problem = r.problem"
        "  AND n.objective = r.objective)"
        " GROUP BY r.key, r.owner, r.problem, r.reads_parameters, r.objective),"
        " aged AS (SELECT *, row_number() OVER (PARTITION BY id ORDER BY result DESC) AS age FROM outdated),"
        " latest AS (SELECT * FROM aged WHERE age <= ?8 ORDER BY result DESC LIMIT ?9)"
        " SELECT id, problem AS 'problem:json', config AS 'config:json' FROM latest ORDER BY id, problem",
        "ssijsssii", target->vendor, target->name, (int64_t)target->limits[LIMIT_COMPUTE_UNITS], present,
        target->hash.hex, target->driver_version, target->platform_version, (int64_t)JOB_MAX_PROBLEMS,
        (int64_t)MOST_OUTDATED);
}

bool store_add_task(struct store *store, int64_t job_id, int64_t study_id, const json_t *summary,
                    struct error *err)
{
    return sql_run(store, err, "INSERT OR REPLACE INTO task VALUES (?, ?, ?)", "iiJ", job_id, study_id,
                   summary);
}

json_t *store_task_summaries(struct store *store, int64_t job_id, struct error *err)
{
    AUTO_ROWS rows =
        sql_query(store, "SELECT summary FROM task WHERE job_id = ? ORDER BY rowid", "i", job_id);
    AUTO_JSON *summaries = json_array();
    while (rows_next(&rows))
        json_array_append_new(summaries, row_json(&rows, 0));
    return rows_ok(&rows, err) ? TAKE(summaries) : NULL;
}
