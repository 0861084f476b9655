#include "common/store/merge.h"

#include "common/base/text.h"
#include "common/store/results.h"
#include "common/store/sql.h"
#include "common/store/trials.h"
#include "common/store/unexamined.h"

/* One kernel, target and problem, as ?1 to ?3. */
#define PLACE "kernel_id = ?1 AND target_id = ?2 AND problem = ?3"
/* The same of a result, whose index starts with the key, and its owner as ?4. */
#define RESULT_PLACE \
    "key = (SELECT key FROM kernel WHERE id = ?1) AND owner = ?4 AND target_id = ?2 AND problem = ?3"
#define PLACE_VALUES(study) (study)->kernel_id, (study)->target_id, (study)->problem
#define OBJECTIVE(study) objective_names[(study)->job->objective]

static bool merge_job(struct store *store, struct imported_study *study, struct error *err)
{
    const struct submission *sent = &study->submission;
    AUTO_JSON *all =
        JSON("[s, s, O, O, O]", sent->name, study->job->key.hex, sent->document, sent->data, sent->settings);
    struct hash identity = hash_json(all);
    study->fingerprint = job_fingerprint(study->job, sent->data);
    if (!store_add_kernel(store, sent->owner, study->job->key.hex, study->job->kernel, &study->kernel_id,
                          err) ||
        !sql_int(store, &study->job_id, err, "SELECT id FROM job WHERE owner = ? AND once = ?", "is",
                 sent->owner, identity.hex))
        return false;
    return study->job_id ||
           (store_add_job(store, sent, study->kernel_id, "done", identity.hex, &study->job_id, err) &&
            store_end_job(store, study->job_id, NULL, err));
}

bool store_merge_study(struct store *store, struct imported_study *study, struct error *err)
{
    return (study->job_id || merge_job(store, study, err)) &&
           store_add_target(store, &study->target, &study->target_id, err) &&
           sql_run(store, err,
                   "INSERT INTO study (kernel_id, target_id, problem, fingerprint, knobs, objective)"
                   " VALUES (?, ?, ?, ?, ?, ?)"
                   " ON CONFLICT DO UPDATE SET knobs = excluded.knobs"
                   " WHERE (length(excluded.knobs), excluded.knobs) > (length(knobs), knobs)"
                   " AND NOT EXISTS (SELECT 1 FROM task WHERE study_id = study.id)",
                   "iijsJs", PLACE_VALUES(study), study->fingerprint.hex, study->knobs, OBJECTIVE(study)) &&
           sql_int(store, &study->study_id, err, "SELECT id FROM study WHERE " PLACE " AND fingerprint = ?4",
                   "iijs", PLACE_VALUES(study), study->fingerprint.hex);
}

static enum bits bits_in(const json_t *object)
{
    return bits_from_name(json_get_text(object, "bits"));
}

/* Wrong output on any host outranks the rest; otherwise the later trial does. */
#define TRIAL_RANK(x) "(" x ".outcome = 'wrong', " x ".ended_at, " x ".outcome, ifnull(" x ".ms, 0))"

static const json_t *get_object(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    return json_is_object(member) ? member : NULL;
}

static const char *get_bits(const json_t *object, const char *key)
{
    return bits_name(bits_from_name(json_get_text(object, key)));
}

/* The columns that a trial takes from its members of the same names: each with its type in sql.h, and what
 * reads it. */
#define TRIAL_COLUMNS(X)                     \
    X(stage, "s", json_get_text)             \
    X(outcome, "s", json_get_text)           \
    X(ms, "d", json_get_number_or_nan)       \
    X(spread, "d", json_get_number_or_nan)   \
    X(runs, "i", json_get_int)               \
    X(build_ms, "d", json_get_number_or_nan) \
    X(limit_s, "d", json_get_number_or_nan)  \
    X(code, "s", json_get_text)              \
    X(resources, "j", get_object)            \
    X(detail, "s", json_get_text)            \
    X(elapsed_s, "d", json_get_number)       \
    X(ended_at, "d", json_get_number)        \
    X(joules, "d", json_get_number_or_nan)   \
    X(bits, "s", get_bits)
#define AS_NAME(name, type, get) ", " #name
#define AS_PARAMETER(name, type, get) ", ?"
#define AS_UPDATE(name, type, get) ", " #name " = excluded." #name
#define AS_TYPE(name, type, get) type
#define AS_VALUE(name, type, get) , get(trial, #name)

bool store_merge_trial(struct store *store, const struct imported_study *study, const json_t *trial,
                       int64_t *stored, struct error *err)
{
    /* clang-format off */
    if (!sql_run(store, err,
                 "INSERT INTO trial (imported, study_id, job_id, config" TRIAL_COLUMNS(AS_NAME) ")"
                 " VALUES (1, ?, ?, ?" TRIAL_COLUMNS(AS_PARAMETER) ")"
                 " ON CONFLICT DO UPDATE SET job_id = excluded.job_id" TRIAL_COLUMNS(AS_UPDATE)
                 " WHERE imported AND " TRIAL_RANK("excluded") " > " TRIAL_RANK("trial"),
                 "iij" TRIAL_COLUMNS(AS_TYPE),
                 study->study_id, study->job_id, json_object_get(trial, "config") TRIAL_COLUMNS(AS_VALUE)))
        return false;
    /* clang-format on */
    *stored += sqlite3_changes(store->db);
    return true;
}

static bool put_result(struct store *store, const struct imported_study *study, const json_t *result,
                       struct error *err)
{
    const json_t *variants = json_object_get(result, "variants");
    struct buf binaries[RESULT_MAX_VARIANTS] = {0};
    struct result_row row = {
        .key = {study->submission.owner, study->job->key.hex, study->target_id, study->problem,
                json_get_bool(result, "reads_parameters"), study->job->objective},
        .shape = study->job->shape.hex,
        .kernel_id = study->kernel_id,
        .study_id = study->study_id,
        .job_id = study->job_id,
        .baseline_ms = json_get_number(result, "baseline_ms"),
        .baseline_spread = json_get_number(result, "baseline_spread"),
        .best_ms = json_get_number(result, "best_ms"),
        .best_spread = json_get_number(result, "best_spread"),
        .changes = json_object_get(result, "changes"),
        .variant_count = json_array_size(variants),
        .bits = bits_in(result),
        .drop_in = json_get_bool(result, "drop_in"),
        .tolerance = json_get_number(result, "tolerance"),
        .unfinished = json_get_bool(result, "unfinished"),
        .is_silent = json_get_bool(result, "silent"),
        .left_out = json_object_get(result, "left_out"),
        .ranged = json_object_get(result, "ranged"),
        .raced = json_object_get(result, "raced"),
        .baseline_joules = json_get_number(result, "baseline_joules"),
        .best_joules = json_get_number(result, "best_joules"),
    };
    for (size_t i = 0; i < row.variant_count; i++) {
        const json_t *variant = json_array_get(variants, i);
        const char *hex = json_get_text(variant, "binary");
        text_from_hex(hex ? hex : "", &binaries[i]);
        row.variants[i] = (struct variant_row){
            json_object_get(variant, "config"),     json_object_get(variant, "assumptions"),
            json_object_get(variant, "launch"),     (char *)json_get_text(variant, "source"),
            binaries[i].size ? &binaries[i] : NULL, json_get_number_or_nan(variant, "load_ms"),
            json_object_get(variant, "overrides"),  bits_in(variant),
            json_get_bool(variant, "any_size")};
    }
    /* Only a result that has been examined says whether it is a drop-in. */
    bool is_examined = json_object_get(result, "drop_in");
    int64_t id;
    bool ok = store_put_result(store, &row, err) &&
              sql_int(store, &id, err,
                      "UPDATE result SET imported = 1, confirmed_at = ? WHERE id = (SELECT max(id) FROM "
                      "result) RETURNING id",
                      "d", json_get_number(result, "confirmed_at")) &&
              (is_examined || store_screen(store, id, err));
    for (size_t i = 0; i < row.variant_count; i++)
        buf_clear(&binaries[i]);
    return ok;
}

static bool was_wrong_here(struct store *store, const struct imported_study *study, const json_t *variants,
                           int64_t *wrong, struct error *err)
{
    *wrong = 0;
    for (size_t i = 0; !*wrong && i < json_array_size(variants); i++)
        if (!sql_int(store, wrong, err,
                     "SELECT 1 FROM trial WHERE study_id = ? AND config = ?"
                     " AND outcome = 'wrong' AND NOT imported",
                     "ij", study->study_id, json_object_get(json_array_get(variants, i), "config")))
            return false;
    return true;
}

/* In its objective, as the SQL below has it for a stored one. */
static double gain_of(const struct imported_study *study, const json_t *result)
{
    if (study->job->objective == OBJECTIVE_ENERGY)
        return json_get_number(result, "baseline_joules") / json_get_number(result, "best_joules");
    return json_get_number(result, "baseline_ms") / json_get_number(result, "best_ms");
}

/* A local result of either kind keeps out both kinds, since one tuning decided on the two together. Speedups
 * compare better across hosts than times do, as each comes from an interleaved race. */
static const char *choose_action(struct store *store, const struct imported_study *study,
                                 const json_t *result, const json_t *config, struct error *err)
{
    AUTO_ROWS rows = sql_query(
        store,
        "WITH here AS (SELECT *, reads_parameters = ?5 AS alike,"
        "  iif(objective = 'energy', baseline_joules / best_joules, baseline_ms / best_ms) AS gain"
        "  FROM result JOIN variant ON result_id = id AND rank = 0 WHERE " RESULT_PLACE
        "  AND objective = ?10)"
        " SELECT CASE"
        "  WHEN NOT EXISTS (SELECT 1 FROM here WHERE alike OR NOT imported) THEN 0"
        "  WHEN NOT EXISTS (SELECT 1 FROM here WHERE NOT imported OR (alike AND"
        "   (gain, confirmed_at, config, shape) >= (?6, ?7, ?8, ?9))) THEN 1"
        "  WHEN EXISTS (SELECT 1 FROM here WHERE alike AND config = ?8 AND shape = ?9) THEN 2 ELSE 3 END",
        "iijiiddjss", PLACE_VALUES(study), study->submission.owner,
        (int64_t)json_get_bool(result, "reads_parameters"), gain_of(study, result),
        json_get_number(result, "confirmed_at"), config, study->job->shape.hex, OBJECTIVE(study));
    static const char *const actions[] = {"added", "replaced", "unchanged", "kept"};
    const char *action = rows_next(&rows) ? actions[row_int(&rows, 0)] : NULL;
    return rows_ok(&rows, err) ? action : NULL;
}

const char *store_merge_result(struct store *store, const struct imported_study *study, const json_t *result,
                               struct error *err)
{
    const json_t *variants = json_object_get(result, "variants");
    const json_t *config = json_object_get(json_array_get(variants, 0), "config");
    int64_t wrong;
    if (!was_wrong_here(store, study, variants, &wrong, err))
        return NULL;
    if (wrong)
        return "refused";
    const char *action = choose_action(store, study, result, config, err);
    bool stores = str_eq(action, "added") || str_eq(action, "replaced");
    bool ok = action && (!stores || put_result(store, study, result, err)) &&
              sql_run(store, err,
                      "INSERT INTO contender (study_id, config, shape, job_id) VALUES (?, ?, ?, ?)"
                      " ON CONFLICT DO UPDATE SET job_id = ifnull(job_id, excluded.job_id)",
                      "ijsi", study->study_id, config, study->job->shape.hex, study->job_id);
    return ok ? action : NULL;
}

bool store_may_be_disputed(struct store *store, const struct imported_study *study, bool *out,
                           struct error *err)
{
    int64_t found;
    if (!sql_int(store, &found, err,
                 "SELECT 1 FROM contender c WHERE study_id IN (SELECT id FROM study WHERE " PLACE ")"
                 " AND (SELECT count(*) FROM result JOIN variant v ON result_id = id AND rank = 0"
                 "  WHERE " RESULT_PLACE " AND v.config = c.config AND result.shape = c.shape) = 0",
                 "iiji", PLACE_VALUES(study), study->submission.owner))
        return false;
    *out = found;
    return true;
}

json_t *store_standing_results(struct store *store, const struct imported_study *study, struct error *err)
{
    return sql_objects(store, err,
                       "SELECT id, job_id AS job, config AS 'config:json', shape"
                       " FROM result JOIN variant ON result_id = id AND rank = 0"
                       " WHERE " RESULT_PLACE " AND objective = ?5 ORDER BY reads_parameters",
                       "iijis", PLACE_VALUES(study), study->submission.owner, OBJECTIVE(study));
}

json_t *store_contenders(struct store *store, const struct imported_study *study, const char *shape,
                         struct error *err)
{
    return sql_objects(store, err,
                       "SELECT config AS 'config:json', max(job_id) AS job FROM contender"
                       " WHERE study_id IN (SELECT id FROM study WHERE " PLACE
                       ") AND shape = ?4 AND (race IS NULL"
                       "  OR (SELECT state FROM job WHERE id = race) IN ('failed', 'cancelled'))"
                       " GROUP BY config ORDER BY config",
                       "iijs", PLACE_VALUES(study), shape);
}

bool store_set_race(struct store *store, const struct imported_study *study, const json_t *configs,
                    int64_t race, struct error *err)
{
    for (size_t i = 0; i < json_array_size(configs); i++)
        if (!sql_run(store, err,
                     "UPDATE contender SET race = ?5"
                     " WHERE study_id IN (SELECT id FROM study WHERE " PLACE
                     " AND objective = ?6) AND config = ?4",
                     "iijjis", PLACE_VALUES(study), json_array_get(configs, i), race, OBJECTIVE(study)))
            return false;
    return true;
}
