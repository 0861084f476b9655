/* `hone report`: one HTML page that needs no network. The results go into it as JSON, and the scripts in
 * page/ draw them, only ever as text nodes. Every result is listed, in a row of a few values. The latest are
 * also explained, with their trials and sources, as far as a browser can be expected to load. */
#include "client/cli/output.h"
#include "client/cli/results/explain.h"
#include "client/cli/terminal.h"

#include <time.h>

enum { MOST_EXPLAINED = 1000, MOST_EXPLAINED_BYTES = 64 << 20, MOST_TRIALS = 40000 /* of one result */ };

/* A row of the list has these members of a result. Texts repeat, so each is [its index in "texts"]. */
static const char *const columns[] = {"id",        "kernel",          "target",      "device",
                                      "driver",    "problem",         "baseline_ms", "best_ms",
                                      "speedup",   "published",       "imported",    "reads_parameters",
                                      "objective", "baseline_joules", "best_joules"};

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

/* Adds the kernel's files to `sources`, by its key. */
static bool explain(struct invocation *invocation, json_t *result, json_t *sources, struct error *err)
{
    AUTO_JSON *study = stored_study_start(invocation, result, MOST_TRIALS + 1, err);
    AUTO(job_free) struct job *job = study ? stored_job_of(invocation, result, err) : NULL;
    if (!study || (!job && err->code != ERR_NOT_FOUND))
        return false;
    if (json_array_remove(json_object_get(study, "trials"), MOST_TRIALS) == 0)
        json_object_set_new(result, "has_more_trials", json_true());
    explain_with_study(result, study);
    explain_with_job(result, job);
    json_object_del(result, "source");
    add_rows(result, study);
    if (job && !job->is_spirv)
        json_object_set(sources, job->key.hex, job->files);
    return true;
}

struct page {
    struct invocation *invocation;
    struct output output;
    json_t *texts, *text_index;
    json_int_t latest[MOST_EXPLAINED]; /* a ring of the last ids that were listed */
    json_t *keys;                      /* of the kernels whose sources it has */
    json_int_t listed, explained, trials;
};

static void page_clear(struct page *page)
{
    output_clear(&page->output);
    json_decref(page->texts);
    json_decref(page->text_index);
    json_decref(page->keys);
}

/* With every '<' escaped, no text can end the script element or open a comment in it. */
static int write_escaped(const char *bytes, size_t size, void *stream)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '<')
            fputs("\\u003c", stream);
        else
            putc_unlocked(bytes[i], stream);
    }
    return 0;
}

static bool write_value(struct page *page, const char *before, const json_t *value, struct error *err)
{
    fputs(before, page->output.stream);
    json_dump_callback(value, write_escaped, page->output.stream, JSON_COMPACT | JSON_REAL_PRECISION(12));
    return output_check(&page->output, err);
}

static bool write_row(void *context, json_t *result, struct error *err)
{
    struct page *page = context;
    AUTO_JSON *row = json_array();
    for (size_t i = 0; i < COUNT(columns); i++) {
        json_t *value = json_object_get(result, columns[i]);
        if (json_is_string(value))
            json_array_append_new(row, JSON("[O]", intern(page->texts, page->text_index, value)));
        else
            json_array_append(row, value ? value : json_null());
    }
    page->latest[page->listed % MOST_EXPLAINED] = json_get_int(result, "id");
    return write_value(page, page->listed++ ? "," : "", row, err);
}

/* The first result of each kernel brings its "files". */
static bool write_explained(struct page *page, json_int_t id, struct error *err)
{
    AUTO_JSON *number = json_integer(id), *sources = json_object();
    AUTO_JSON *result = stored_result(page->invocation, number, false, err);
    if (!result || !explain(page->invocation, result, sources, err))
        return false;
    const char *key = json_get_text(result, "key");
    if (json_object_get(sources, key) && !json_object_get(page->keys, key)) {
        json_object_set(result, "files", json_object_get(sources, key));
        json_object_set_new(page->keys, key, json_true());
    }
    page->trials += (json_int_t)json_array_size(json_object_get(result, "rows"));
    return write_value(page, page->explained++ ? "," : "", result, err);
}

static bool write_data(struct page *page, const char *word, struct error *err)
{
    FILE *stream = page->output.stream;
    fprintf(stream, "{\"version\":\"" HONE_VERSION_TEXT "\",\"written_at\":%lld,\"columns\":[",
            (long long)time(NULL));
    for (size_t i = 0; i < COUNT(columns); i++)
        fprintf(stream, "%s\"%s\"", i ? "," : "", columns[i]);
    fputs("],\"listed\":[", stream);
    if (!stored_each_listed(page->invocation, word, write_row, page, err) ||
        !write_value(page, "],\"texts\":", page->texts, err))
        return false;
    if (word && !page->listed)
        return FAIL(err, ERR_NOT_FOUND, "there is no result for %s: `hone list` shows them", word);
    fputs(",\"results\":[", stream);
    long end = ftell(stream) + MOST_EXPLAINED_BYTES;
    while (page->explained < MIN(page->listed, MOST_EXPLAINED) && ftell(stream) < end)
        if (!write_explained(page, page->latest[(page->listed - 1 - page->explained) % MOST_EXPLAINED], err))
            return false;
    fputs("]}", stream);
    return true;
}

static bool write_page(struct page *page, const char *word, struct error *err)
{
    FILE *stream = page->output.stream;
    fprintf(stream,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<title>hone report</title>\n<style>\n%s</style>\n"
            "<body>\n<noscript>This report is drawn by JavaScript. `hone show` prints the same "
            "facts.</noscript>\n"
            "<script id=\"data\" type=\"application/json\">",
            style);
    if (!write_data(page, word, err))
        return false;
    fputs("</script>\n<script>\n\"use strict\";\n", stream);
    for (size_t i = 0; i < COUNT(scripts); i++)
        fputs(scripts[i], stream);
    fputs("</script>\n</body>\n</html>\n", stream);
    return output_commit(&page->output, err);
}

static json_t *run_report(struct invocation *invocation, struct error *err)
{
    const char *path = json_get_text(invocation->options, "output");
    path = path ? path : "hone-report.html";
    SCOPED(page_clear) struct page page = {invocation, .texts = json_array(), .text_index = json_object(),
                                           .keys = json_object()};
    if (!output_open(&page.output, path, err) || !write_page(&page, stored_word(invocation), err))
        return NULL;
    if (page.explained < page.listed)
        say(stderr,
            "hone: note: the page has charts for the latest %s only: name a kernel or an ID for others\n",
            show_count(page.explained, "result"));
    return JSON("{s:o, s:I, s:I}", "output", json_from_text(path), "results", page.listed, "trials",
                page.trials);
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
