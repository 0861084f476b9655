/* `hone report`: one HTML page that needs no network. The results go into it as JSON, and the scripts in
 * page/ draw them, only ever as text nodes. */
#include "client/cli/output.h"
#include "client/cli/results/explain.h"

#include <time.h>

static const char style[] = {
#include "report.css.inc"
};
static const char *const scripts[] = {
    (const char[]){
#include "dom.js.inc"
    },
    (const char[]){
#include "charts.js.inc"
    },
    (const char[]){
#include "tables.js.inc"
    },
    (const char[]){
#include "page.js.inc"
    },
};

/* The index of `value` in `list`, to which it is added if it is new. `index` remembers them. */
static json_t *intern(json_t *list, json_t *index, json_t *value)
{
    AUTO(free) char *text = json_compact(value);
    if (!json_object_get(index, text)) {
        json_object_set_new(index, text, json_integer((json_int_t)json_array_size(list)));
        json_array_append(list, value);
    }
    return json_object_get(index, text);
}

/* Adds "rows", a list for each trial in the order that page.js reads, with each log once in "logs". */
static void add_rows(json_t *result, const json_t *study)
{
    static const char *const fields[] = {"job", "outcome", "ms", "joules", "build_ms", "elapsed_s"};
    const json_t *trials = json_object_get(study, "trials"), *knobs = json_object_get(result, "knobs");
    json_t *rows = json_array(), *logs = json_array();
    AUTO_JSON *known = json_object();
    for (size_t i = 0; i < json_array_size(trials); i++) {
        const json_t *trial = json_array_get(trials, i);
        json_t *row = json_array(), *detail = json_object_get(trial, "detail");
        json_t *registers = json_object_get(json_object_get(trial, "resources"), "registers");
        for (size_t f = 0; f < COUNT(fields); f++)
            json_array_append(row, json_object_get(trial, fields[f]));
        json_array_append(row, registers ? registers : json_null());
        json_array_append(row, json_is_string(detail) ? intern(logs, known, detail) : json_null());
        for (size_t k = 0; k < json_array_size(knobs); k++)
            json_array_append(row, trial_value(trial, json_array_get(knobs, k)));
        json_array_append_new(rows, row);
    }
    json_object_update_new(result, JSON("{s:o, s:o}", "rows", rows, "logs", logs));
}

/* `sources` has each kernel's files once, by its key. */
static bool explain(struct invocation *invocation, json_t *result, json_t *sources, struct error *err)
{
    AUTO_JSON *study = stored_study_of(invocation, result, err);
    AUTO(job_free) struct job *job = study ? stored_job_of(invocation, result, err) : NULL;
    if (!study || (!job && err->code != ERR_NOT_FOUND))
        return false;
    explain_with_study(result, study);
    explain_with_job(result, job);
    json_object_del(result, "source");
    add_rows(result, study);
    if (job && !job->is_spirv)
        json_object_set(sources, job->key.hex, job->files);
    return true;
}

/* With every '<' escaped, no text can end the script element or open a comment in it. */
static int add_escaped(const char *bytes, size_t size, void *page)
{
    for (size_t i = 0; i < size; i++)
        buf_add(page, bytes[i] == '<' ? "\\u003c" : &bytes[i], bytes[i] == '<' ? strlen("\\u003c") : 1);
    return 0;
}

static bool write_page(const char *path, const json_t *data, struct error *err)
{
    AUTO_BUF page = {0};
    buf_printf(&page,
               "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
               "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
               "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
               "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
               "<title>hone report</title>\n<style>\n%s</style>\n"
               "<body>\n<noscript>This report is drawn by JavaScript. `hone show` prints the same "
               "facts.</noscript>\n"
               "<script id=\"data\" type=\"application/json\">",
               style);
    json_dump_callback(data, add_escaped, &page, JSON_COMPACT | JSON_REAL_PRECISION(12));
    buf_puts(&page, "</script>\n<script>\n\"use strict\";\n");
    for (size_t i = 0; i < COUNT(scripts); i++)
        buf_puts(&page, scripts[i]);
    buf_puts(&page, "</script>\n</body>\n</html>\n");
    return output_write(path, &page, err);
}

static json_t *run_report(struct invocation *invocation, struct error *err)
{
    const char *path = json_get_text(invocation->options, "output");
    path = path ? path : "hone-report.html";
    AUTO_JSON *results = stored_results(invocation, stored_word(invocation), true, err),
              *sources = json_object();
    if (!results)
        return NULL;
    size_t trials = 0;
    for (size_t i = 0; i < json_array_size(results); i++) {
        if (!explain(invocation, json_array_get(results, i), sources, err))
            return NULL;
        trials += json_array_size(json_object_get(json_array_get(results, i), "rows"));
    }
    AUTO_JSON *data = JSON("{s:s, s:I, s:O, s:O}", "version", HONE_VERSION_TEXT, "written_at",
                           (json_int_t)time(NULL), "results", results, "sources", sources);
    return write_page(path, data, err)
               ? JSON("{s:o, s:I, s:I}", "output", json_from_text(path), "results",
                      (json_int_t)json_array_size(results), "trials", (json_int_t)trials)
               : NULL;
}

static const struct option report_options[] = {
    {"output", "FILE", "the page to write (hone-report.html)"},
    STORED_FILTERS,
    {0},
};

const struct command report_command = {
    .name = "report",
    .summary = "Write an HTML page of results, with charts",
    .operands = STORED_OPERAND,
    .most_operands = 1,
    .own_options = report_options,
    .run = run_report,
    .print = output_print,
};
