#include "common/store/upkeep.h"

#include "common/store/sql.h"

#define UNUSED_JOB                                                                  \
    "state <> 'queued' AND NOT EXISTS (SELECT 1 FROM result WHERE job_id = job.id)" \
    " AND NOT EXISTS (SELECT 1 FROM trial WHERE job_id = job.id)"
#define SELECTED_KERNELS \
    "(SELECT id FROM kernel WHERE (?3 IS NULL OR name = ?3) AND (?4 IS NULL OR key = ?4))"
#define OWN_KERNELS "(SELECT id FROM kernel WHERE owner = ?1 AND id IN " SELECTED_KERNELS ")"

static bool drop_unused_sources(struct store *store, struct error *err)
{
    return sql_run(store, err,
                   "DELETE FROM source WHERE NOT EXISTS (SELECT 1 FROM job WHERE source_id = source.id)", "");
}

#define SELECTION "inss", selection->owner, selection->result_id, selection->kernel, selection->key

/* A withdrawal goes only with its whole kernel, since it holds for that kernel's other results too. */
static bool forget_reports(struct store *store, const struct selection *selection, struct error *err)
{
    return sql_run(store, err,
                   "DELETE FROM memo WHERE owner = ?1 AND (?3 IS NULL OR kernel = ?3) AND (?4 IS NULL OR key "
                   "= ?4)"
                   " AND (?2 IS NULL OR (key, target) IN (SELECT r.key, t.hash FROM result r"
                   "  JOIN target t ON t.id = r.target_id WHERE r.id = ?2 AND r.owner = ?1))",
                   SELECTION) &&
           sql_run(store, err,
                   "DELETE FROM withdrawal WHERE owner = ?1 AND ?2 IS NULL"
                   " AND key IN (SELECT key FROM kernel WHERE id IN " SELECTED_KERNELS ")",
                   SELECTION);
}

bool store_forget(struct store *store, const struct selection *selection, int64_t *count, struct error *err)
{
    int64_t busy;
    if (!sql_int(store, &busy, err,
                 "SELECT id FROM job WHERE state = 'queued' AND kernel_id IN " OWN_KERNELS
                 " AND (?2 IS NULL OR kernel_id = (SELECT kernel_id FROM result WHERE id = ?2))",
                 SELECTION))
        return false;
    if (busy)
        return FAIL(err, ERR_FAILED, "job %lld is still tuning that kernel: cancel it first",
                    (long long)busy);
    /* A study stays while another result has it: that one could not be explained or exported without it. */
    if (!forget_reports(store, selection, err) ||
        !sql_run(
            store, err,
            "DELETE FROM study WHERE kernel_id IN " OWN_KERNELS
            " AND (?2 IS NULL OR (kernel_id, target_id, problem, objective)"
            " IN (SELECT kernel_id, target_id, problem, objective FROM result WHERE id = ?2 AND owner = ?1))"
            " AND (?2 IS NULL OR NOT EXISTS (SELECT 1 FROM result WHERE study_id = study.id AND id <> ?2))",
            SELECTION) ||
        !sql_run(store, err,
                 "DELETE FROM result WHERE owner = ?1 AND (?2 IS NULL OR id = ?2)"
                 " AND kernel_id IN " SELECTED_KERNELS,
                 SELECTION))
        return false;
    *count = sqlite3_changes(store->db);
    return sql_run(store, err,
                   "DELETE FROM job WHERE ?2 IS NULL AND kernel_id IN " OWN_KERNELS " AND " UNUSED_JOB,
                   SELECTION) &&
           drop_unused_sources(store, err);
}

/* Gives 0 for a result that has no job. */
static bool publish_job(struct store *store, int64_t result_id, int64_t *copy_id, struct error *err)
{
#define ITS_JOB                                                                        \
    " FROM result r JOIN job j ON j.id = r.job_id JOIN kernel k ON k.id = j.kernel_id" \
    " JOIN source s ON s.id = j.source_id WHERE r.id = ? AND r.owner <> -1"
    return sql_run(store, err,
                   "INSERT OR IGNORE INTO kernel (owner, key, name) SELECT -1, k.key, k.name" ITS_JOB, "i",
                   result_id) &&
           sql_run(store, err,
                   "INSERT OR IGNORE INTO source (owner, hash, files) SELECT -1, s.hash, s.files" ITS_JOB,
                   "i", result_id) &&
           sql_int(store, copy_id, err,
                   "INSERT INTO job (owner, kernel_id, source_id, name, document, data, settings, state,"
                   " submitted_at, finished_at)"
                   " SELECT -1, (SELECT id FROM kernel WHERE owner = -1 AND key = k.key),"
                   " (SELECT id FROM source WHERE owner = -1 AND hash = s.hash),"
                   " k.name, j.document, j.data, j.settings, 'done', " SQL_NOW ", " SQL_NOW ITS_JOB
                   " RETURNING id",
                   "i", result_id);
#undef ITS_JOB
}

json_t *store_result_data(struct store *store, int64_t result_id, struct error *err)
{
    return sql_objects(
        store, err,
        "SELECT j.owner, value AS hash FROM result r JOIN job j ON j.id = r.job_id, json_each(j.data)"
        " WHERE r.id = ?",
        "i", result_id);
}

/* The tuning's race, and the withdrawals of the result's owner: what was wrong for them is wrong for all. */
static bool publish_findings(struct store *store, int64_t result_id, int64_t copy_id, struct error *err)
{
    return sql_run(store, err,
                   "INSERT INTO raced (result_id, watcher, class, rank, speedup)"
                   " SELECT ?, watcher, class, rank, speedup FROM raced WHERE result_id = ? AND watcher = -1",
                   "ii", copy_id, result_id) &&
           sql_run(store, err,
                   "INSERT OR IGNORE INTO withdrawal (owner, key, target_id, config, reason)"
                   " SELECT -1, key, target_id, config, reason FROM result JOIN withdrawal USING (owner, "
                   "key, target_id)"
                   " WHERE id = ?",
                   "i", result_id);
}

bool store_publish(struct store *store, int64_t result_id, int64_t *copy_id, struct error *err)
{
#define COPIED                                                                                            \
    "key, target_id, problem, reads_parameters, shape, kernel_id, baseline_ms, baseline_spread, best_ms," \
    " best_spread, changes, confirmed_at, imported, bits, drop_in, tolerance, unexamined, withheld,"      \
    " unfinished, silent, ranged, left_out, global, breadth, objective, baseline_joules, best_joules"
    int64_t job_id;
    if (!publish_job(store, result_id, &job_id, err) ||
        !sql_run(store, err,
                 "INSERT OR REPLACE INTO result (owner, job_id, " COPIED ") SELECT -1, ?, " COPIED
                 " FROM result"
                 " WHERE id = ? AND owner <> -1",
                 "ni", job_id, result_id))
        return false;
#undef COPIED
    if (!sqlite3_changes(store->db))
        return FAIL(err, ERR_NOT_FOUND, "there is no unpublished result %lld", (long long)result_id);
    *copy_id = sqlite3_last_insert_rowid(store->db);
#define COPIED                                                                                             \
    "rank, config, assumptions, overrides, bits, for_release, launch, load_ms, checksum, source, binary, " \
    "any_size"
    return sql_run(store, err,
                   "INSERT INTO variant (result_id, " COPIED ") SELECT ?, " COPIED
                   " FROM variant WHERE result_id = ?",
                   "ii", *copy_id, result_id) &&
           publish_findings(store, result_id, *copy_id, err);
#undef COPIED
}

bool store_prune(struct store *store, double seconds, struct error *err)
{
    return sql_run(store, err, "DELETE FROM job WHERE finished_at < " SQL_NOW " - ? AND " UNUSED_JOB, "d",
                   seconds) &&
           drop_unused_sources(store, err);
}

json_t *store_needed_data(struct store *store, struct error *err)
{
    return sql_objects(
        store, err,
        "SELECT DISTINCT owner, value AS hash FROM job, json_each(job.data) WHERE state = 'queued'"
        " OR EXISTS (SELECT 1 FROM result WHERE job_id = job.id)",
        "");
}

bool store_backup(struct store *store, const char *path, struct error *err)
{
    return sql_run(store, err, "VACUUM INTO ?", "s", path);
}
