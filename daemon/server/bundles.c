#include "daemon/server/bundles.h"

#include "common/base/text.h"
#include "common/store/reports.h"
#include "common/store/trials.h"
#include "common/wire/bundle.h"
#include "daemon/server/forms.h"
#include "daemon/tuning/choices.h"

#include <math.h>

#define CHANGED "the bundle was changed, or damaged: export it again"

void bundle_contents_clear(struct bundle_contents *contents)
{
    for (size_t i = 0; i < contents->job_count; i++)
        job_free(contents->jobs[i]);
    free(contents->jobs);
    free(contents->studies);
    *contents = (struct bundle_contents){0};
}

static bool check_knob(const json_t *knob, struct error *err)
{
    return has_form(knob, err, "{s:s, s:s, s:[], s:o}", "name", "kind", "values", "baseline");
}

static bool check_trial(const json_t *trial, struct error *err)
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

static bool check_data(const json_t *file, struct error *err)
{
    return hash_is_valid(json_get_text(file, "hash")) || FAIL(err, ERR_USAGE, "needs a hash");
}

static bool check_study(const json_t *study, struct error *err)
{
    return has_form(study, err, "{s:I, s:s, s:{s:s, s:s, s:s, s:s, s:s, s:I}, s:{}, s:[], s:[], s:[]}", "job",
                    "key", "target", "vendor", "device", "platform_version", "device_version", "driver",
                    "compute_units", "problem", "knobs", "trials", "results") &&
           check_each(study, "knobs", check_knob, err) && check_each(study, "trials", check_trial, err) &&
           check_each(study, "results", check_result, err) &&
           has_form(study, err, "{s?[]}", BUNDLE_NEWER_RESULTS) &&
           check_each(study, BUNDLE_NEWER_RESULTS, check_result, err);
}

static struct submission submission_in(const json_t *job, int64_t owner)
{
    return (struct submission){owner,
                               json_get_text(job, "name"),
                               json_object_get(job, "job"),
                               json_object_get(job, "files"),
                               json_object_get(job, "data"),
                               json_object_get(job, "settings")};
}

static bool add_job(struct bundle_contents *contents, const struct submission *sent, struct error *err)
{
    struct job *job = job_from_json(sent->name, sent->document, &(struct source_files){sent->files}, err);
    if (!job)
        return false;
    PUSH(contents->jobs, contents->job_count) = job;
    return job_validate(job, err) && choices_read(sent->settings, job, &(struct choices){0}, err);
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

/* The bundle's own keys are never stored. They show that its variants were made from this very job. */
static bool add_study(struct bundle_contents *contents, const json_t *study, const struct submission *sent,
                      const struct job *job, struct error *err)
{
    json_array_extend(json_object_get(study, "results"), json_object_get(study, BUNDLE_NEWER_RESULTS));
    struct bundled_study bundled = {
        {*sent, job, .problem = json_object_get(study, "problem"), .knobs = json_object_get(study, "knobs")},
        json_object_get(study, "trials"),
        json_object_get(study, "results"),
    };
    bool matches = str_eq(json_get_text(study, "key"), job->key.hex);
    for (size_t i = 0; i < json_array_size(bundled.results); i++)
        matches &= str_eq(json_get_text(json_array_get(bundled.results, i), "shape"), job->shape.hex);
    if (!matches)
        return FAIL(err, ERR_USAGE, "its job is not the one that was tuned: " CHANGED);
    for (size_t i = 0; i < json_array_size(bundled.results); i++)
        if (!check_ranking(json_array_get(bundled.results, i), job, err) ||
            !check_joules(json_array_get(bundled.results, i), job, err))
            return FAIL_AT(err, "results[%zu]", i);
    if (!job_validate_problem(job, bundled.imported.problem, err))
        return false;
    target_from_json(json_object_get(study, "target"), &bundled.imported.target);
    PUSH(contents->studies, contents->study_count) = bundled;
    return true;
}

bool bundle_contents_add(struct bundle_contents *contents, json_t *bundle, int64_t owner, struct error *err)
{
    if (!bundle_check_version(bundle, err) ||
        !has_form(bundle, err, "{s:[], s:[], s:[]}", "jobs", "studies", "data") ||
        !check_each(bundle, "jobs", check_job, err) || !check_each(bundle, "studies", check_study, err) ||
        !check_each(bundle, "data", check_data, err))
        return false;
    const json_t *jobs = json_object_get(bundle, "jobs"), *studies = json_object_get(bundle, "studies");
    size_t first = contents->job_count;
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        struct submission sent = submission_in(json_array_get(jobs, i), owner);
        if (!add_job(contents, &sent, err))
            return FAIL_AT(err, "jobs[%zu]", i);
    }
    for (size_t i = 0; i < json_array_size(studies); i++) {
        const json_t *study = json_array_get(studies, i);
        size_t index = json_get_int(study, "job");
        if (index >= json_array_size(jobs))
            return FAIL(err, ERR_USAGE, "studies[%zu]: its job is not in the bundle", i);
        struct submission sent = submission_in(json_array_get(jobs, index), owner);
        if (!add_study(contents, study, &sent, contents->jobs[first + index], err))
            return FAIL_AT(err, "studies[%zu]", i);
    }
    return true;
}
