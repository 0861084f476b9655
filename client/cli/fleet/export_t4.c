/* Trials in T4, the autotuning community's format for results. */
#include "client/cli/fleet/export.h"
#include "client/cli/output.h"
#include "client/cli/phrases.h"
#include "client/cli/terminal.h"

#include <time.h>

static const char *invalidity_of(const json_t *trial)
{
    static const char *const names[][2] = {
        {"wrong", "correctness"}, {"build_failed", "compile"}, {"timed_out", "timeout"}};
    for (size_t i = 0; i < COUNT(names); i++)
        if (str_eq(json_get_text(trial, "outcome"), names[i][0]))
            return names[i][1];
    return json_get_number(trial, "ms") > 0 ? "correct" : "runtime";
}

static json_t *make_row(const json_t *study, const json_t *trial, const char *invalidity)
{
    double ms = json_get_number(trial, "ms"), build_ms = json_get_number(trial, "build_ms");
    char when[32] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){(time_t)json_get_number(trial, "ended_at")}, &parts))
        strftime(when, sizeof when, "%F %T+00:00", &parts);
    /* The schema says compilation_time, and Kernel Tuner's own files compilation. */
    json_t *times = JSON("{s:f, s:f, s:o}", "compilation_time", build_ms, "compilation", build_ms, "runtimes",
                         ms > 0 ? JSON("[f]", ms) : json_array());
    return JSON("{s:s, s:o, s:o, s:s, s:i, s:[s], s:[{s:s, s:o, s:s}], s:O, s:O, s:O, s:O}", "timestamp",
                when, "configuration", trial_config(trial, json_object_get(study, "knobs")), "times", times,
                "invalidity", invalidity, "correctness", ms > 0, "objectives", "time", "measurements", "name",
                "time", "value", ms > 0 ? json_real(ms) : json_string(invalidity), "unit", "ms", "kernel",
                json_object_get(study, "kernel"), "device", json_object_get(study, "device"), "driver",
                json_object_get(study, "driver"), "problem", json_object_get(study, "problem"));
}

static void add_energy(json_t *row, const json_t *trial)
{
    double joules = json_get_number(trial, "joules");
    json_t *value = joules > 0 ? json_real(joules) : json_incref(json_object_get(row, "invalidity"));
    json_array_append_new(json_object_get(row, "measurements"),
                          JSON("{s:s, s:o, s:s}", "name", "energy", "value", value, "unit", "J"));
    json_object_set_new(row, "objectives", JSON("[s]", "energy"));
}

struct t4 {
    struct invocation *invocation;
    struct output output;
    size_t study_count;
    json_int_t row_count;
    const json_t *study; /* under way */
    json_t *failures;    /* the invalidity of each of its codes that failed; NULL until it is needed */
};

static bool has_failed_itself(const json_t *trial)
{
    return !(json_get_number(trial, "ms") > 0) && !str_eq(json_get_text(trial, "outcome"), "duplicate");
}

static bool note_failure(void *failures, json_t *trial, struct error *err)
{
    (void)err;
    if (json_get_text(trial, "code") && has_failed_itself(trial))
        json_object_set_new(failures, json_get_text(trial, "code"), json_string(invalidity_of(trial)));
    return true;
}

static bool write_row(void *context, json_t *trial, struct error *err)
{
    struct t4 *t4 = context;
    const char *invalidity = invalidity_of(trial), *code = json_get_text(trial, "code");
    /* A duplicate failed as the trial did that ran its code. */
    if (code && !str_eq(invalidity, "correct") && !has_failed_itself(trial)) {
        if (!t4->failures) {
            t4->failures = json_object();
            if (!stored_each_trial(t4->invocation, t4->study, SIZE_MAX, note_failure, t4->failures, err))
                return false;
        }
        if (json_get_text(t4->failures, code))
            invalidity = json_get_text(t4->failures, code);
    }
    AUTO_JSON *row = make_row(t4->study, trial, invalidity);
    if (result_is_for_energy(t4->study))
        add_energy(row, trial);
    AUTO(free) char *text = json_compact(row);
    fprintf(t4->output.stream, "%s%s", t4->row_count++ ? "," : "", text);
    return output_check(&t4->output, err);
}

static bool write_rows(void *context, json_t *study, struct error *err)
{
    struct t4 *t4 = context;
    t4->study = study;
    t4->study_count++;
    bool ok = stored_each_trial(t4->invocation, study, SIZE_MAX, write_row, t4, err);
    json_decref(TAKE(t4->failures));
    return ok;
}

static bool write_t4(struct t4 *t4, const char *word, struct error *err)
{
    fputs("{\"schema_version\":\"1.0.0\",\"metadata\":{\"timeunit\":\"milliseconds\"},\"results\":[",
          t4->output.stream);
    if (!stored_each_study(t4->invocation, word, write_rows, t4, err))
        return false;
    fputs("]}\n", t4->output.stream);
    return output_commit(&t4->output, err);
}

json_t *export_t4(struct invocation *invocation, const char *word, const char *path, struct error *err)
{
    struct t4 t4 = {invocation};
    bool ok = output_open(&t4.output, path, err) && write_t4(&t4, word, err);
    output_clear(&t4.output);
    if (!ok)
        return NULL;
    if (t4.study_count > 1)
        say(stderr,
            "hone: note: these trials are of %zu kernels, problems or devices, and other tuners expect one: "
            "give an ID from `hone list`\n",
            t4.study_count);
    return JSON("{s:o, s:I}", "output", json_from_text(path), "trials", t4.row_count);
}
