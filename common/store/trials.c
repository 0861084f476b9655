#include "common/store/trials.h"

#include "common/store/sql.h"

#include <stdio.h>

const char *const outcome_names[] = {
#define X(outcome, name) name,
    OUTCOMES(X)
#undef X
};

enum outcome outcome_from_name(const char *name)
{
    enum outcome outcome = OUTCOME_OK;
    while (outcome < OUTCOME_RUNNING && !str_eq(outcome_names[outcome], name))
        outcome++;
    return outcome;
}

bool store_add_target(struct store *store, const struct target *target, int64_t *id, struct error *err)
{
    return sql_run(store, err,
                   "INSERT OR IGNORE INTO target (hash, vendor, device, compute_units, platform_version,"
                   " device_version, driver) VALUES (?, ?, ?, ?, ?, ?, ?)",
                   "sssisss", target->hash.hex, target->vendor, target->name,
                   (int64_t)target->limits[LIMIT_COMPUTE_UNITS], target->platform_version,
                   target->device_version, target->driver_version) &&
           sql_int(store, id, err, "SELECT id FROM target WHERE hash = ?", "s", target->hash.hex);
}

bool store_unroll_hint(struct store *store, int64_t target_id, char out[16], struct error *err)
{
    AUTO_ROWS rows =
        sql_query(store, "SELECT ifnull(unroll_hint, '') FROM target WHERE id = ?", "i", target_id);
    snprintf(out, 16, "%s", rows_next(&rows) ? row_text(&rows, 0) : "");
    return rows_ok(&rows, err);
}

bool store_set_unroll_hint(struct store *store, int64_t target_id, const char *hint, struct error *err)
{
    return sql_run(store, err, "UPDATE target SET unroll_hint = ? WHERE id = ?", "si", hint, target_id);
}

bool store_add_study(struct store *store, const struct study *study, const json_t *knobs, int64_t *id,
                     struct error *err)
{
    return sql_run(store, err,
                   "INSERT INTO study (kernel_id, target_id, problem, fingerprint, knobs, objective)"
                   " VALUES (?, ?, ?, ?, ?, ?)"
                   " ON CONFLICT (kernel_id, target_id, problem, fingerprint)"
                   " DO UPDATE SET knobs = excluded.knobs",
                   "iijsJs", study->kernel_id, study->target_id, study->problem, study->fingerprint, knobs,
                   objective_names[study->objective]) &&
           sql_int(store, id, err,
                   "SELECT id FROM study"
                   " WHERE kernel_id = ? AND target_id = ? AND problem = ? AND fingerprint = ?",
                   "iijs", study->kernel_id, study->target_id, study->problem, study->fingerprint);
}

bool store_put_trial(struct store *store, const struct trial_row *trial, struct error *err)
{
    return sql_run(
        store, err,
        "INSERT INTO trial (study_id, job_id, config, stage, outcome, ms, spread, runs, build_ms,"
        " limit_s, code, resources, detail, elapsed_s, bits, joules, attempts, ended_at)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?5 = 'running', " SQL_NOW ")"
        " ON CONFLICT (study_id, config) DO UPDATE SET"
        " (job_id, stage, outcome, ms, spread, runs, build_ms, limit_s, code, resources, detail,"
        " elapsed_s, bits, joules, ended_at)"
        " = (?2, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, excluded.joules,"
        " excluded.ended_at),"
        " imported = 0, attempts = (attempts + 1) * excluded.attempts",
        "injssddiddsjsdsd", trial->study_id, trial->job_id, trial->config,
        trial->confirming ? "confirm" : "search", outcome_names[trial->outcome], trial->ms, trial->spread,
        (int64_t)trial->runs, trial->build_ms, trial->limit_s, trial->code, trial->resources, trial->detail,
        trial->elapsed_s, bits_name(trial->bits), trial->joules);
}

bool store_drop_running(struct store *store, int64_t study_id, const json_t *config, struct error *err)
{
    return sql_run(store, err, "DELETE FROM trial WHERE study_id = ? AND config = ? AND outcome = 'running'",
                   "ij", study_id, config);
}

bool store_each_trial(struct store *store, int64_t study_id, visit_trial *visit, void *context,
                      struct error *err)
{
    AUTO_ROWS rows = sql_query(
        store,
        "SELECT job_id, config, stage = 'confirm', outcome, attempts, runs, ms, spread, build_ms, limit_s,"
        " elapsed_s, code, detail, resources, imported, bits, ifnull(joules, 0)"
        " FROM trial WHERE study_id = ? ORDER BY id",
        "i", study_id);
    while (rows_next(&rows)) {
        AUTO_JSON *config = row_json(&rows, 1), *resources = row_json(&rows, 13);
        visit(context, &(struct trial_row){.study_id = study_id,
                                           .job_id = row_int(&rows, 0),
                                           .config = config,
                                           .confirming = row_int(&rows, 2),
                                           .outcome = outcome_from_name(row_text(&rows, 3)),
                                           .attempts = (int)row_int(&rows, 4),
                                           .runs = (int)row_int(&rows, 5),
                                           .ms = row_number(&rows, 6),
                                           .spread = row_number(&rows, 7),
                                           .build_ms = row_number(&rows, 8),
                                           .limit_s = row_number(&rows, 9),
                                           .elapsed_s = row_number(&rows, 10),
                                           .code = row_text(&rows, 11),
                                           .detail = row_text(&rows, 12),
                                           .resources = json_is_null(resources) ? NULL : resources,
                                           .imported = row_int(&rows, 14),
                                           .bits = bits_from_name(row_text(&rows, 15)),
                                           .joules = row_number(&rows, 16)});
    }
    return rows_ok(&rows, err);
}

json_t *store_related_studies(struct store *store, int64_t study_id, int64_t limit, struct error *err)
{
    return sql_objects(
        store, err,
        "SELECT s.id, s.knobs AS 'knobs:json' FROM study me"
        " JOIN kernel mine ON mine.id = me.kernel_id JOIN target here ON here.id = me.target_id"
        " JOIN kernel k ON k.name = mine.name AND k.owner = mine.owner"
        " JOIN study s ON s.kernel_id = k.id AND s.id <> me.id JOIN target t ON t.id = s.target_id"
        " WHERE me.id = ? AND EXISTS (SELECT 1 FROM trial WHERE study_id = s.id AND outcome = 'ok')"
        " ORDER BY 2 * (t.vendor = here.vendor) + 2 * (t.device = here.device) + 2 * (k.id = mine.id)"
        "  + (s.problem = me.problem) DESC, s.id DESC LIMIT ?",
        "ii", study_id, limit);
}
