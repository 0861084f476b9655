#include "client/cli/fleet/import_report.h"

#include "client/cli/phrases.h"

/* Of results and of races, for a person. */
enum { MOST_SHOWN = 200 };

void import_report_clear(struct import_report *report)
{
    buf_clear(&report->results.text);
    buf_clear(&report->races.text);
}

void packed_list_add(struct packed_list *list, const json_t *item)
{
    AUTO(free) char *text = mem_must(json_dumps(item, JSON_REAL_PRECISION(15)));
    buf_add(&list->text, text, strlen(text) + 1);
    list->count++;
}

/* Moves past it. */
static const char *next_item(const char **at)
{
    const char *item = *at;
    *at += strlen(item) + 1;
    return item;
}

static json_t *parse_next(const char **at)
{
    return mem_must(json_loads(next_item(at), 0, NULL));
}

static void print_list_json(const char *key, const struct packed_list *list)
{
    const char *at = list->text.data;
    printf("  \"%s\": [", key);
    for (int64_t i = 0; i < list->count; i++)
        printf("%s\n    %s", i ? "," : "", next_item(&at));
    fputs(list->count ? "\n  ]" : "]", stdout);
}

void import_report_print_json(const struct import_report *report)
{
    puts("{");
    print_list_json("results", &report->results);
    printf(",\n  \"trials\": %lld,\n", (long long)report->trials);
    print_list_json("races", &report->races);
    puts("\n}");
}

static const char *show_action(const char *action)
{
    if (str_eq(action, "kept"))
        return "kept the result that was here";
    return str_eq(action, "refused") ? "refused: its output was wrong here" : action;
}

static void print_results(const struct packed_list *results)
{
    struct table table = {0};
    const char *at = results->text.data;
    if (results->count)
        table_start(&table, "KERNEL\tPROBLEM\tDEVICE\tDRIVER\t>SPEEDUP\tACTION");
    for (int64_t i = 0; i < results->count; i++) {
        AUTO_JSON *result = parse_next(&at);
        table_cell(&table, "%s%s", show_member(result, "kernel"), show_marks(result));
        table_cell(&table, "%s", show_pairs(json_object_get(result, "problem")));
        table_cell(&table, "%s", show_member(result, "device"));
        table_cell(&table, "%s", show_member(result, "driver"));
        table_cell(&table, "%.2fx", json_get_number(result, "speedup"));
        table_cell(&table, "%s", show_action(json_get_text(result, "action")));
    }
    table_print(&table, "");
}

static void print_actions(const struct packed_list *results)
{
    AUTO_JSON *counts = json_object();
    const char *at = results->text.data, *action;
    for (int64_t i = 0; i < results->count; i++) {
        AUTO_JSON *result = parse_next(&at);
        action = show_member(result, "action");
        json_object_set_new(counts, action, json_integer(json_get_int(counts, action) + 1));
    }
    struct table table = {0};
    table_start(&table, ">RESULTS\tACTION");
    json_t *count;
    json_object_foreach (counts, action, count) {
        table_cell(&table, "%s", show_value(count));
        table_cell(&table, "%s", show_action(action));
    }
    table_print(&table, "");
}

static void print_race(const json_t *race)
{
    const json_t *result = json_object_get(race, "result");
    say(stdout, "\n%zu configs contend for %s\n", json_array_size(json_object_get(race, "configs")),
        show_place(race));
    if (result)
        say(stdout, "  raced here: %s won, at %s (%.2fx)\n", show_pairs(json_object_get(result, "config")),
            show_ms(json_get_number(result, "best_ms")), json_get_number(result, "speedup"));
    else if (json_get_text(race, "reason"))
        say(stdout, "  not raced: %s\n", show_member(race, "reason"));
    else
        say(stdout, "  `hone watch %s` follows the race\n", show_member(race, "job"));
}

void import_report_print(const struct import_report *report)
{
    if (report->results.count > MOST_SHOWN)
        print_actions(&report->results);
    else
        print_results(&report->results);
    say(stdout, "Read %s, and stored %s.\n", show_count(report->results.count, "result"),
        show_count(report->trials, "trial"));
    const char *at = report->races.text.data;
    for (int64_t i = 0; i < MIN(report->races.count, MOST_SHOWN); i++) {
        AUTO_JSON *race = parse_next(&at);
        print_race(race);
    }
    if (report->races.count > MOST_SHOWN)
        say(stdout, "\nThat is %d of %s. --json lists them all.\n", MOST_SHOWN,
            show_count(report->races.count, "race"));
}
