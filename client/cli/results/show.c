/* `hone show`: a result, and why it won. */
#include "client/cli/phrases.h"
#include "client/cli/results/explain.h"
#include "client/cli/results/variants.h"

#include <math.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, LOG_LINES = 8, CAUSES_SHOWN = 10 };

static bool add_code(struct invocation *invocation, json_t *result, const char *part, struct error *err)
{
    AUTO(job_free) struct job *job = stored_job_of(invocation, result, err);
    if (!job && err->code != ERR_NOT_FOUND)
        return false;
    bool is_for_patch = str_eq(part, "diff") && !invocation->json && !isatty(STDOUT_FILENO);
    AUTO(free) char *patch = is_for_patch ? explain_patch(result, job) : NULL;
    if (patch)
        json_object_set_new(result, "patch", json_string_nocheck(patch));
    explain_with_job(result, job);
    if (!json_get_text(result, part))
        return job && FAIL(err, ERR_FAILED, "result %s is of a SPIR-V module, which has no source to show",
                           show_member(result, "id"));
    json_object_del(result, str_eq(part, "diff") ? "source" : "diff");
    return true;
}

static bool add_study(struct invocation *invocation, json_t *result, struct error *err)
{
    AUTO_JSON *study = stored_study_of(invocation, result, err);
    if (!study)
        return false;
    explain_with_study(result, study);
    struct error ignored;
    bool has_ranged = json_array_size(json_object_get(result, "ranged"));
    AUTO(job_free) struct job *job = has_ranged ? stored_job_of(invocation, result, &ignored) : NULL;
    variants_name_ranges(result, job);
    return true;
}

static bool explain_all(struct invocation *invocation, json_t *results, const char *part, struct error *err)
{
    size_t count = json_array_size(results);
    if (!count)
        return FAIL(err, ERR_NOT_FOUND, "there is no such result: `hone list` shows them");
    if (part && count > 1 && !invocation->json)
        return FAIL(err, ERR_USAGE, "--%s is for one result, and %zu match: give an ID from `hone list`",
                    part, count);
    for (size_t i = 0; i < count; i++) {
        json_t *result = json_array_get(results, i);
        if (!(part ? add_code(invocation, result, part, err) : add_study(invocation, result, err)))
            return false;
    }
    return true;
}

static json_t *run_show(struct invocation *invocation, struct error *err)
{
    bool source = json_get_bool(invocation->options, "source"),
         diff = json_get_bool(invocation->options, "diff");
    if (source && diff) {
        error_set(err, ERR_USAGE, "show: give --source or --diff, not both");
        return NULL;
    }
    AUTO_JSON *results = stored_results(invocation, stored_word(invocation), source || diff, err);
    const char *part = source ? "source" : diff ? "diff" : NULL;
    return results && explain_all(invocation, results, part, err) ? JSON("{s:O}", "results", results) : NULL;
}

/* What it takes to build and launch the variant by hand. A table keeps each text on its own line. */
static void print_launch(const json_t *result, const char *indent)
{
    const json_t *best = json_array_get(json_object_get(result, "variants"), 0);
    const json_t *launch = json_object_get(best, "launch");
    const json_t *assumptions = json_object_get(result, "assumptions");
    const char *options = json_get_text(launch, "options");
    struct table table = {.columns = 1};
    table_cell(&table, "options   %s", options && *options ? options : "none");
    table_cell(&table, "launch    %s", show_launch(launch));
    const json_t *overrides = json_object_get(best, "overrides");
    const json_t *blocks = json_object_get(overrides, "local_bytes");
    if (json_get_bool(best, "any_size") && json_object_get(overrides, "global"))
        table_cell(&table, "any size  global %s", show_member(overrides, "global"));
    if (json_object_get(overrides, "args"))
        table_cell(&table, "int args  %s, after the kernel's own", show_member(overrides, "args"));
    if (json_object_size(blocks))
        table_cell(&table, "__local   %s (bytes)", show_pairs(blocks));
    for (size_t i = 0; i < json_array_size(assumptions); i++)
        table_cell(&table, "%-9s %s", i ? "" : "assumes", show_assumption(json_array_get(assumptions, i)));
    table_print(&table, indent);
}

static void print_time(const json_t *result, const char *name, const char *resources_key)
{
    static const struct {
        const char *key, *unit;
    } figures[] = {{"registers", "registers"},
                   {"spill_bytes", "bytes spilled"},
                   {"local_bytes", "bytes of local memory"}};
    AUTO(free) char *ms = str_format("%s_ms", name), *spread = str_format("%s_spread", name);
    say(stdout, "  %-9s %s +- %.1f%%", name, show_ms(json_get_number(result, ms)),
        100 * json_get_number(result, spread));
    const json_t *resources = json_object_get(result, resources_key);
    for (size_t i = 0; i < COUNT(figures); i++)
        if (json_object_get(resources, figures[i].key))
            say(stdout, ", %s %s", show_member(resources, figures[i].key), figures[i].unit);
    putchar('\n');
}

static void print_changes(const json_t *changes, bool for_energy)
{
    if (!json_array_size(changes)) {
        puts("\nNo changes: nothing beat the kernel as it is written.");
        return;
    }
    printf("\nChanges, and how many times as %s the kernel takes without each:\n",
           for_energy ? "much energy" : "long");
    struct table table = {0};
    table_start(&table, ">WITHOUT\tCHANGE");
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        double gain = json_get_number(change, "gain");
        table_cell(&table, gain > 0 ? "%.2fx" : "not measured", gain);
        table_cell(&table, "%s", show_member(change, "text"));
    }
    table_print(&table, "  ");
}

/* Neighbours with the same reason share a row. */
static void print_refusals(const json_t *refusals)
{
    if (!json_array_size(refusals))
        return;
    puts("\nTransforms that were not offered:");
    struct table table = {.columns = 2};
    AUTO_BUF names = {0};
    for (size_t i = 0; i < json_array_size(refusals); i++) {
        const json_t *refusal = json_array_get(refusals, i);
        buf_printf(&names, "%s%s", names.size ? ", " : "", show_member(refusal, "transform"));
        if (str_eq(json_get_text(refusal, "reason"),
                   json_get_text(json_array_get(refusals, i + 1), "reason")))
            continue;
        table_cell(&table, "%s", names.data);
        table_cell(&table, "%s", show_member(refusal, "reason"));
        buf_clear(&names);
    }
    table_print(&table, "  ");
}

static double slowest_best(const json_t *knobs)
{
    double slowest = 0;
    for (size_t k = 0; k < json_array_size(knobs); k++) {
        const json_t *values = json_object_get(json_array_get(knobs, k), "values");
        for (size_t i = 0; i < json_array_size(values); i++)
            slowest = fmax(slowest, json_get_number(json_array_get(values, i), "best_ms"));
    }
    return slowest;
}

/* A full bar stands for `slowest`. */
static void add_knob_rows(struct table *table, const json_t *knob, const json_t *config, double slowest)
{
    const json_t *values = json_object_get(knob, "values");
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *level = json_array_get(values, i), *value = json_object_get(level, "value");
        double best = json_get_number(level, "best_ms");
        char bar[BAR_WIDTH + 1] = "";
        memset(bar, '#', best > 0 ? (size_t)ceil(BAR_WIDTH * (best / slowest)) : 0);
        table_cell(table, "%s", i ? "" : show_member(knob, "name"));
        table_cell(table, "%s%s%s", show_value(value),
                   json_equal(value, json_object_get(config, json_get_text(knob, "name"))) ? " *" : "",
                   json_equal(value, json_object_get(knob, "baseline")) ? " (baseline)" : "");
        table_cell(table, "%s", show_member(level, "trials"));
        table_cell(table, "%s", show_ms(json_get_number(level, "median_ms")));
        table_cell(table, "%s", show_ms(best));
        table_cell(table, "%s", *bar ? bar : "all failed");
    }
}

static void print_idle_knobs(const json_t *knobs, const char *reason, const char *heading)
{
    AUTO_BUF names = {0};
    for (size_t i = 0; i < json_array_size(knobs); i++)
        if (str_eq(json_get_text(json_array_get(knobs, i), "idle"), reason))
            buf_printf(&names, "%s%s", names.size ? ", " : "", show_member(json_array_get(knobs, i), "name"));
    if (names.size)
        say(stdout, "\n%s: %s\n", heading, names.data);
}

static void print_knobs(const json_t *knobs, const json_t *config)
{
    if (json_array_size(knobs) && !json_get_text(json_array_get(knobs, 0), "idle")) {
        puts("\nTime by knob, those that matter most first (* is the winner's value):");
        struct table table = {0};
        table_start(&table, "KNOB\tVALUE\t>TRIALS\t>MEDIAN\t>BEST\tAS A BAR");
        for (size_t i = 0; i < json_array_size(knobs); i++)
            if (!json_get_text(json_array_get(knobs, i), "idle"))
                add_knob_rows(&table, json_array_get(knobs, i), config, slowest_best(knobs));
        table_print(&table, "  ");
    }
    print_idle_knobs(knobs, "same binary", "Changed nothing in the binary");
    print_idle_knobs(knobs, "same time", "Reached the same best time at every value");
    print_idle_knobs(knobs, "not varied", "Tried at one value only");
}

static void print_failures(const json_t *failures)
{
    size_t count = json_array_size(failures);
    fputs(count ? "\nFailed trials:\n" : "", stdout);
    for (size_t i = 0; i < MIN(count, CAUSES_SHOWN); i++) {
        const json_t *group = json_array_get(failures, i), *shared = json_object_get(group, "shared");
        say(stdout, "  %s %s%s%s\n", show_member(group, "count"), show_member(group, "outcome"),
            json_object_size(shared) ? ", with " : "", json_object_size(shared) ? show_pairs(shared) : "");
        AUTO(free) char *log = str_dup(json_get_text(group, "log"));
        char *rest, *line = strtok_r(log, "\n", &rest);
        /* The error may come after many warnings. */
        const char *cause = json_get_text(group, "cause");
        bool seen = !*cause;
        for (int shown = 0; line; line = strtok_r(NULL, "\n", &rest), shown++) {
            if (shown < LOG_LINES || (!seen && str_eq(line, cause)))
                say(stdout, "    | %s\n", line);
            else if (shown == LOG_LINES)
                puts("    | ... (--json has the whole log)");
            seen |= str_eq(line, cause);
        }
    }
    if (count > CAUSES_SHOWN)
        printf("  and %zu more causes, which --json lists\n", count - CAUSES_SHOWN);
}

static void print_explanation(const json_t *result)
{
    print_time(result, "baseline", "baseline_resources");
    print_time(result, "best", "resources");
    say(stdout, "  speedup   %.2fx\n", json_get_number(result, "speedup"));
    if (result_is_for_energy(result))
        say(stdout, "  energy    %s\n", show_energy(result));
    say(stdout, "  bits      %s\n", show_bits_in_full(result));
    if (json_get_text(result, "withheld"))
        say(stdout, "  withheld  %s\n", show_member(result, "withheld"));
    if (json_get_bool(result, "unfinished"))
        puts("  search    cut short by its budget: tuning again goes on from there");
    print_launch(result, "  ");
    if (json_get_number(result, "load_ms") > 0)
        say(stdout, "  loads in  %s, with cold driver caches\n", show_ms(json_get_number(result, "load_ms")));
    if (outcomes_total(json_object_get(result, "trials")))
        say(stdout, "  trials    %s\n", show_outcomes(json_object_get(result, "trials")));
    const json_t *notes = json_object_get(result, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        say(stdout, "  %-9s %s\n", i ? "" : "notes", show_value(json_array_get(notes, i)));
    print_changes(json_object_get(result, "changes"), result_is_for_energy(result));
    variants_print(result);
    print_refusals(json_object_get(result, "not_restructured"));
    print_knobs(json_object_get(result, "knobs"), json_object_get(result, "config"));
    print_failures(json_object_get(result, "failures"));
}

static void print_code(const json_t *result)
{
    const char *code = json_get_text(result, json_get_text(result, "source") ? "source" : "diff");
    if (json_get_text(result, "patch"))
        printf("\n%s", json_get_text(result, "patch"));
    else
        say(stdout, "\n%s", *code ? code : "// The source is unchanged.\n");
}

static void print_show(const json_t *output)
{
    const json_t *results = json_object_get(output, "results");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const char *source = json_get_text(result, "source"), *diff = json_get_text(result, "diff");
        fputs(i ? "\n" : "", stdout);
        struct table heading = {.columns = 1};
        table_cell(&heading, "Result %s%s: %s", show_member(result, "id"), show_marks(result),
                   show_place(result));
        table_print(&heading, source || diff ? "// " : "");
        if (source || diff) {
            print_launch(result, "// ");
            say(stdout, "// bits      %s\n", show_bits_in_full(result));
            print_code(result);
        } else {
            print_explanation(result);
        }
    }
}

static const struct option show_options[] = {
    {"source", NULL, "print the winning variant's source", OPTION_FLAG},
    {"diff", NULL, "print how that differs from your files, as a patch", OPTION_FLAG},
    STORED_FILTERS,
    {0},
};

const struct command show_command = {
    .name = "show",
    .summary = "Explain a result",
    .operands = STORED_OPERAND,
    .most_operands = 1,
    .own_options = show_options,
    .run = run_show,
    .print = print_show,
};
