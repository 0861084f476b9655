#include "daemon/server/bundles.h"

#include "common/base/text.h"
#include "common/store/reports.h"
#include "common/store/trials.h"
#include "common/wire/bundle.h"
#include "daemon/server/forms.h"
#include "daemon/tuning/choices.h"

#include <math.h>

#define CHANGED "the bundle was changed, or damaged: export it again"

static bool check_knob(const json_t *knob, struct error *err)
{
    return has_form(knob, err, "{s:s, s:s, s:[], s:o}", "name", "kind", "values", "baseline");
}

bool bundle_check_trial(const json_t *trial, struct error *err)
{
    if (!has_form(trial, err, "{s:{}, s:s, s:s, s:F, s:F}", "config", "stage", "outcome", "elapsed_s",
                  "ended_at"))
        return false;
    const char *stage = json_get_text(trial, "stage");
    enum outcome outcome = outcome_from_name(json_get_text(trial, "outcome"));
    if (outcome == OUTCOME_RUNNING || !(str_eq(stage, "search") || str_eq(stage, "confirm")))
        return FAIL(err, ERR_USAGE, "unknown outcome or stage");
    if (json_get_number(trial, "joules") < 0)
        return FAIL(err, ERR_USAGE, "joules must be above zero");
    return outcome == OUTCOME_DUPLICATE || (outcome == OUTCOME_OK) == (json_get_number(trial, "ms") > 0) ||
           FAIL(err, ERR_USAGE, "a trial has a time above zero if it is ok, and none if it failed");
}

static bool check_assumption(const json_t *assumption, struct error *err)
{
    const char *kind = json_get_text(assumption, "kind");
    if (str_eq(kind, "constant"))
        return has_form(assumption, err, "{s:s, s:s}", "arg", "bytes");
    if (str_eq(kind, "launch"))
        return has_form(assumption, err, "{s:s, s:[I]}", "kind", "global");
    if (str_eq(kind, "holds"))
        return has_form(assumption, err, "{s:s}", "test");
    if (str_eq(kind, "aligned"))
        return has_form(assumption, err, "{s:[s], s:I}", "args", "bytes");
    return has_form(assumption, err, "{s:s, s:[s]}", "kind", "args");
}

static bool check_variant(const json_t *variant, struct error *err)
{
    if (!has_form(variant, err, "{s:{}, s:[], s:{s:{}, s:s, s:[I]}}", "config", "assumptions", "launch",
                  "config", "options", "global") ||
        !has_form(variant, err, "{s?{}, s?b}", "overrides", "any_size") ||
        !check_each(variant, "assumptions", check_assumption, err))
        return false;
    const char *hex = json_get_text(variant, "binary");
    AUTO_BUF binary = {0};
    return !hex || !*hex ||
           (text_from_hex(hex, &binary) &&
            str_eq(hash_bytes(binary.data, binary.size).hex, json_get_text(variant, "checksum"))) ||
           FAIL(err, ERR_USAGE, "the binary does not match its checksum: " CHANGED);
}

static bool check_change(const json_t *change, struct error *err)
{
    return has_form(change, err, "{s:s, s:s}", "knob", "text");
}

static bool check_result(const json_t *result, struct error *err)
{
    if (!has_form(result, err, "{s:b, s:s, s:F, s:F, s:F, s:F, s:F, s:[], s:[]}", "reads_parameters", "shape",
                  "baseline_ms", "baseline_spread", "best_ms", "best_spread", "confirmed_at", "changes",
                  "variants") ||
        !has_form(result, err, "{s?b, s?F, s?b, s?b, s?[], s?[], s?[]}", "drop_in", "tolerance", "unfinished",
                  "silent", "ranged", "left_out", "raced") ||
        !check_each(result, "raced", check_raced, err) || !check_each(result, "changes", check_change, err) ||
        !check_each(result, "variants", check_variant, err))
        return false;
    if (!isnormal(json_get_number(result, "baseline_ms") / json_get_number(result, "best_ms")) ||
        json_get_number(result, "baseline_ms") <= 0 || json_get_number(result, "best_ms") <= 0)
        return FAIL(err, ERR_USAGE, "times must be above zero");
    const json_t *variants = json_object_get(result, "variants");
    size_t count = json_array_size(variants);
    return (count && count <= RESULT_MAX_VARIANTS &&
            !json_array_size(json_object_get(json_array_get(variants, count - 1), "assumptions"))) ||
           FAIL(err, ERR_USAGE, "variants: must be 1 to %d, of which the last assumes nothing",
                RESULT_MAX_VARIANTS);
}

static bool check_job(const json_t *job, struct error *err)
{
    if (!has_form(job, err, "{s:s, s:{}, s:{}, s:{}, s:{}}", "name", "job", "files", "data", "settings"))
        return false;
    const char *name;
    json_t *hash;
    json_object_foreach (json_object_get(job, "data"), name, hash)
        if (!hash_is_valid(json_string_value(hash)))
            return FAIL(err, ERR_USAGE, "data: must map each data file's name to its hash");
    return true;
}

struct job *bundle_read_job(const json_t *entry, int64_t owner, struct submission *sent, struct error *err)
{
    if (!check_job(entry, err))
        return NULL;
    struct submission submission = {owner,
                                    json_get_text(entry, "name"),
                                    json_object_get(entry, "job"),
                                    json_object_get(entry, "files"),
                                    json_object_get(entry, "data"),
                                    json_object_get(entry, "settings")};
    AUTO(job_free) struct job *job =
        job_from_json(submission.name, submission.document, &(struct source_files){submission.files}, err);
    if (!job || !job_validate(job, err) || !choices_read(submission.settings, job, &(struct choices){0}, err))
        return NULL;
    *sent = submission;
    return TAKE(job);
}

/* What check_result cannot tell without the job. */
static bool check_ranking(const json_t *result, const struct job *job, struct error *err)
{
    const json_t *ranged = json_object_get(result, "ranged"), *raced = json_object_get(result, "raced");
    for (size_t i = 0; i < json_array_size(ranged); i++) {
        size_t arg = json_integer_value(json_array_get(ranged, i));
        if (!json_is_integer(json_array_get(ranged, i)) || arg >= job->arg_count ||
            !arg_is_integer(&job->args[arg]))
            return FAIL(err, ERR_USAGE, "ranged[%zu]: must be the position of an integer argument", i);
    }
    if (json_array_size(raced) > REPORT_MAX_RACED + (size_t)JOB_MAX_SAMPLES * RESULT_MAX_VARIANTS)
        return FAIL(err, ERR_USAGE, "raced: has more rows than a result keeps");
    for (size_t i = 0; i < json_array_size(raced); i++)
        if ((size_t)json_get_int(json_array_get(raced, i), "rank") >=
            json_array_size(json_object_get(result, "variants")))
            return FAIL(err, ERR_USAGE, "raced[%zu]: its rank is that of no variant", i);
    return true;
}

static bool check_joules(const json_t *result, const struct job *job, struct error *err)
{
    double baseline = json_get_number(result, "baseline_joules"),
           best = json_get_number(result, "best_joules");
    if (job->objective == OBJECTIVE_TIME)
        return (!baseline && !best) || FAIL(err, ERR_USAGE, "a result for time has no joules");
    return (baseline > 0 && best > 0 && isnormal(baseline / best) && json_object_get(result, "drop_in")) ||
           FAIL(err, ERR_USAGE, "a result for energy needs joules above zero, and \"drop_in\"");
}

/* The bundle's own hashes are never stored. They show that its variants were made from this very job. */
static bool check_hash(const json_t *object, const char *key, struct hash of_job, struct error *err)
{
    return str_eq(json_get_text(object, key), of_job.hex) ||
           FAIL(err, ERR_USAGE, "its job is not the one that was tuned: " CHANGED);
}

bool bundle_check_study(const json_t *study, const struct job *job, struct error *err)
{
    return has_form(study, err, "{s:I, s:s, s:{s:s, s:s, s:s, s:s, s:s, s:I}, s:{}, s:[], s:[], s:[]}", "job",
                    "key", "target", "vendor", "device", "platform_version", "device_version", "driver",
                    "compute_units", "problem", "knobs", "trials", "results") &&
           has_form(study, err, "{s?[]}", BUNDLE_NEWER_RESULTS) &&
           check_each(study, "knobs", check_knob, err) && check_hash(study, "key", job->key, err) &&
           job_validate_problem(job, json_object_get(study, "problem"), err);
}

bool bundle_check_result(const json_t *result, const struct job *job, struct error *err)
{
    return check_result(result, err) && check_hash(result, "shape", job->shape, err) &&
           check_ranking(result, job, err) && check_joules(result, job, err);
}
