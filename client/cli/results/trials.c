/* `hone trials`: every trial, as a table or as CSV. */
#include "client/cli/phrases.h"
#include "client/cli/results/stored.h"

static const char *const study_columns[] = {"kernel", "device", "driver", "problem"};
static const char *const trial_columns[] = {"id",   "job",      "stage",     "outcome",  "ms",      "spread",
                                            "runs", "build_ms", "elapsed_s", "ended_at", "imported"};
static const char *const energy_columns[] = {"objective", "joules"};
static const char *const resource_columns[] = {"registers", "spill_bytes", "local_bytes"};

static json_t *run_trials(struct invocation *invocation, struct error *err)
{
    AUTO_JSON *studies = stored_studies(invocation, stored_word(invocation), err), *rows = json_array();
    for (size_t s = 0; s < json_array_size(studies); s++) {
        const json_t *study = json_array_get(studies, s), *trials = json_object_get(study, "trials");
        for (size_t i = 0; i < json_array_size(trials); i++) {
            json_t *trial = json_array_get(trials, i);
            for (size_t c = 0; c < COUNT(study_columns); c++)
                json_object_set(trial, study_columns[c], json_object_get(study, study_columns[c]));
            json_object_set(trial, "objective", json_object_get(study, "objective"));
            json_object_set(trial, "study", json_object_get(study, "id"));
            json_object_set_new(trial, "config", trial_config(trial, json_object_get(study, "knobs")));
            json_array_append(rows, trial);
        }
    }
    bool csv = json_get_bool(invocation->options, "csv") && !invocation->json;
    return studies ? JSON("{s:O, s:o*}", "trials", rows, "csv", csv ? json_true() : NULL) : NULL;
}

/* A spreadsheet runs text that starts like a formula, quoted or not, unless an apostrophe leads. */
static void put_text(const char *text, char end)
{
    char first = text[strspn(text, " \t\r\n")];
    AUTO_BUF field = {0};
    buf_puts(&field, (first && strchr("=+-@", first)) || *text == '\t' || *text == '\r' ? "'" : "");
    for (; *text; text++)
        buf_add(&field, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    say(stdout, strpbrk(buf_text(&field), ",;\"\n\t") ? "\"%s\"%c" : "%s%c", buf_text(&field), end);
}

static void put_value(const json_t *value, char end)
{
    if (!value || json_is_null(value))
        putchar(end);
    else if (json_is_number(value))
        printf("%s%c", show_value(value), end);
    else
        put_text(json_is_object(value) ? (json_object_size(value) ? show_pairs(value) : "")
                                       : show_value(value),
                 end);
}

/* With no `row`, the columns' names. */
static void put_columns(const json_t *row, const char *const *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (row)
            put_value(json_object_get(row, columns[i]), ',');
        else
            put_text(columns[i], ',');
}

static void put_row(const json_t *row, json_t *knobs, bool has_energy)
{
    put_columns(row, study_columns, COUNT(study_columns));
    put_columns(row, trial_columns, COUNT(trial_columns));
    if (has_energy)
        put_columns(row, energy_columns, COUNT(energy_columns));
    put_columns(json_object_get(row, "resources"), resource_columns, COUNT(resource_columns));
    const char *name;
    json_t *value;
    json_object_foreach (knobs, name, value) {
        if (row)
            put_value(json_object_get(json_object_get(row, "config"), name), ',');
        else
            put_text(json_string_value(value), ',');
    }
    if (row)
        put_value(json_object_get(row, "detail"), '\n');
    else
        put_text("detail", '\n');
}

static void print_csv(const json_t *trials)
{
    /* The prefix keeps a parameter named "ms" apart from that column. */
    AUTO_JSON *knobs = json_object();
    bool has_energy = false;
    for (size_t i = 0; i < json_array_size(trials); i++) {
        has_energy |= result_is_for_energy(json_array_get(trials, i));
        const char *name;
        json_t *value;
        json_object_foreach (json_object_get(json_array_get(trials, i), "config"), name, value)
            if (!json_object_get(knobs, name))
                json_object_set_new(knobs, name, json_sprintf("config.%s", name));
    }
    put_row(NULL, knobs, has_energy);
    for (size_t i = 0; i < json_array_size(trials); i++)
        put_row(json_array_get(trials, i), knobs, has_energy);
}

/* Prints the trials from `first` that are of one study, and returns where they end. */
static size_t print_study(const json_t *trials, size_t first)
{
    const json_t *head = json_array_get(trials, first), *trial;
    say(stdout, "%s%s\n", first ? "\n" : "", show_place(head));
    struct table table = {0};
    bool has_energy = result_is_for_energy(head);
    table_start(&table, has_energy ? ">TRIAL\t>JOB\tOUTCOME\t>TIME\t>ENERGY\t>BUILD\tCONFIG"
                                   : ">TRIAL\t>JOB\tOUTCOME\t>TIME\t>BUILD\tCONFIG");
    for (; json_get_int(trial = json_array_get(trials, first), "study") == json_get_int(head, "study");
         first++) {
        table_cell(&table, "%s", show_member(trial, "id"));
        table_cell(&table, "%s", show_member(trial, "job"));
        table_cell(&table, "%s", show_member(trial, "outcome"));
        table_cell(&table, "%s", show_ms(json_get_number(trial, "ms")));
        if (has_energy)
            table_cell(&table, "%s", show_joules(json_get_number(trial, "joules")));
        table_cell(&table, "%s", show_ms(json_get_number(trial, "build_ms")));
        table_cell(&table, "%s", show_pairs(json_object_get(trial, "config")));
    }
    table_print(&table, "  ");
    return first;
}

static void print_trials(const json_t *output)
{
    const json_t *trials = json_object_get(output, "trials");
    if (json_get_bool(output, "csv"))
        print_csv(trials);
    else if (!json_array_size(trials))
        puts("No trials.");
    else
        for (size_t at = 0; at < json_array_size(trials);)
            at = print_study(trials, at);
}

static const struct option trials_options[] = {
    {"csv", NULL, "print CSV, with a column for each knob", OPTION_FLAG},
    STORED_FILTERS,
    {0},
};

const struct command trials_command = {
    .name = "trials",
    .summary = "List the trials",
    .operands = STORED_OPERAND,
    .most_operands = 1,
    .own_options = trials_options,
    .run = run_trials,
    .print = print_trials,
};
