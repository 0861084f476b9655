/* Trials in T4, the autotuning community's format for results. */
#include "client/cli/fleet/export.h"
#include "client/cli/output.h"
#include "client/cli/phrases.h"
#include "client/cli/results/analysis.h"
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

static void add_rows(json_t *rows, const json_t *study)
{
    const json_t *trials = json_object_get(study, "trials");
    AUTO_JSON *originals = analyse_originals(study);
    for (size_t i = 0; i < json_array_size(trials); i++) {
        json_t *row = make_row(study, json_array_get(trials, i), invalidity_of(json_array_get(originals, i)));
        if (result_is_for_energy(study))
            add_energy(row, json_array_get(trials, i));
        json_array_append_new(rows, row);
    }
}

json_t *export_t4(const json_t *studies, const char *path, struct error *err)
{
    json_t *rows = json_array();
    AUTO_JSON *t4 = JSON("{s:s, s:{s:s}, s:o}", "schema_version", "1.0.0", "metadata", "timeunit",
                         "milliseconds", "results", rows);
    for (size_t i = 0; i < json_array_size(studies); i++)
        add_rows(rows, json_array_get(studies, i));
    if (json_array_size(studies) > 1)
        say(stderr,
            "hone: note: these trials are of %zu kernels, problems or devices, and other tuners expect one: "
            "give an ID from `hone list`\n",
            json_array_size(studies));
    if (!output_write_json(path, t4, err))
        return NULL;
    return JSON("{s:o, s:I}", "output", json_from_text(path), "trials", (json_int_t)json_array_size(rows));
}
