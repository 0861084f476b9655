/* `hone compare`: the results of two targets, side by side. */
#include "client/cli/phrases.h"
#include "client/cli/results/stored.h"

#include <math.h>

#define DEFAULT_PERCENT 5

/* Each target that has a result, and since when. */
static json_t *list_targets(const json_t *results)
{
    AUTO_JSON *by_hash = json_object();
    json_t *targets = json_array();
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        json_t *target = json_object_get(by_hash, json_get_text(result, "target"));
        if (!target) {
            target = JSON("{s:O, s:O, s:O}", "target", json_object_get(result, "target"), "device",
                          json_object_get(result, "device"), "driver", json_object_get(result, "driver"));
            json_object_set(by_hash, json_get_text(result, "target"), target);
            json_array_append_new(targets, target);
        }
        if (!json_object_get(target, "since") ||
            json_get_number(result, "confirmed_at") < json_get_number(target, "since"))
            json_object_set(target, "since", json_object_get(result, "confirmed_at"));
    }
    return targets;
}

static bool refuse(const json_t *targets, const char *cause, struct error *err)
{
    AUTO_BUF known = {0};
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        buf_printf(&known, "\n  %.8s  %s@%s", json_get_text(target, "target"),
                   json_get_text(target, "device"), json_get_text(target, "driver"));
    }
    return FAIL(err, ERR_USAGE, "compare: %s; there are %s%s", cause,
                known.size ? "results for:" : "no results", buf_text(&known));
}

/* 2 for a whole name, which wins over the longer names that hold it, 1 for a part, and 0 for no match. */
static int closeness(const json_t *target, const char *word)
{
    const char *device = json_get_text(target, "device"), *driver = json_get_text(target, "driver");
    AUTO(free) char *both = str_format("%s@%s", device, driver), *before = str_dup(word);
    if (str_eq(word, device) || str_eq(word, driver) || str_eq(word, both) ||
        (strlen(word) >= 8 && str_starts(json_get_text(target, "target"), word)))
        return 2;
    char *at = strrchr(before, '@');
    if (at)
        *at = '\0';
    return strcasestr(both, word) || (at && strcasestr(device, before) && strstr(driver, at + 1));
}

static bool find_target(const json_t *targets, const char *word, json_t **out, struct error *err)
{
    int best = 0, matches = 0;
    for (size_t i = 0; i < json_array_size(targets); i++) {
        int match = closeness(json_array_get(targets, i), word);
        if (match > best) {
            *out = json_array_get(targets, i);
            best = match;
            matches = 0;
        }
        matches += match && match == best;
    }
    AUTO(free) char *cause =
        str_format("\"%s\" names %s", word, matches ? "more than one target" : "no target");
    return matches == 1 || refuse(targets, cause, err);
}

static bool choose_sides(const struct invocation *invocation, const json_t *targets, json_t *sides[2],
                         struct error *err)
{
    if (invocation->operand_count == 2)
        return find_target(targets, invocation->operands[0], &sides[0], err) &&
               find_target(targets, invocation->operands[1], &sides[1], err) &&
               (sides[0] != sides[1] || refuse(targets, "both name the same target", err));
    if (invocation->operand_count || json_array_size(targets) != 2)
        return refuse(targets, "name an old and a new driver or device", err);
    bool swapped = json_get_number(json_array_get(targets, 0), "since") >
                   json_get_number(json_array_get(targets, 1), "since");
    sides[0] = json_array_get(targets, swapped);
    sides[1] = json_array_get(targets, !swapped);
    return true;
}

/* One entry for each kernel and problem, with the result that a lookup would serve on either side. */
static json_t *pair_results(const json_t *results, json_t *const sides[2])
{
    AUTO_JSON *by_identity = json_object();
    json_t *pairs = json_array();
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        const char *target = json_get_text(result, "target");
        const char *side = str_eq(target, json_get_text(sides[0], "target"))   ? "old"
                           : str_eq(target, json_get_text(sides[1], "target")) ? "new"
                                                                               : NULL;
        if (!side)
            continue;
        AUTO_JSON *fresh =
            JSON("{s:O, s:O, s:O, s:O, s:O*, s:n, s:n}", "kernel", json_object_get(result, "kernel"), "key",
                 json_object_get(result, "key"), "problem", json_object_get(result, "problem"),
                 "reads_parameters", json_object_get(result, "reads_parameters"), "objective",
                 json_object_get(result, "objective"), "old", "new");
        struct hash identity = hash_json(fresh);
        if (!json_object_get(by_identity, identity.hex)) {
            json_object_set(by_identity, identity.hex, fresh);
            json_array_append(pairs, fresh);
        }
        json_t *pair = json_object_get(by_identity, identity.hex);
        if (json_is_null(json_object_get(pair, side)) || !json_get_bool(result, "published"))
            json_object_set(pair, side, result);
    }
    return pairs;
}

/* Returns whether it is a regression. */
static bool judge_pair(json_t *pair, double threshold)
{
    const json_t *old = json_object_get(pair, "old"), *new = json_object_get(pair, "new");
    bool comparable = str_eq(json_get_text(old, "shape"), json_get_text(new, "shape"));
    const char *cost = result_is_for_energy(pair) ? "best_joules" : "best_ms";
    double ratio = comparable ? json_get_number(new, cost) / json_get_number(old, cost) : NAN;
    double margin =
        1 + fmax(threshold, json_get_number(old, "best_spread") + json_get_number(new, "best_spread"));
    const char *verdict = json_is_null(new)    ? "only old"
                          : json_is_null(old)  ? "only new"
                          : !comparable        ? "jobs differ"
                          : ratio > margin     ? "regression"
                          : ratio < 1 / margin ? "faster"
                                               : "same";
    json_object_update_new(pair, JSON("{s:o, s:s}", "ratio", json_from_number(ratio), "verdict", verdict));
    return ratio > margin;
}

static json_t *run_compare(struct invocation *invocation, struct error *err)
{
    AUTO_JSON *results = stored_list(invocation, NULL, err), *targets = list_targets(results);
    json_t *sides[2] = {0};
    if (!results || !choose_sides(invocation, targets, sides, err))
        return NULL;
    const json_t *percent = json_object_get(invocation->options, "threshold");
    json_t *pairs = pair_results(results, sides);
    int regressions = 0;
    for (size_t i = 0; i < json_array_size(pairs); i++)
        regressions += judge_pair(json_array_get(pairs, i),
                                  (percent ? json_number_value(percent) : DEFAULT_PERCENT) / 100);
    invocation->exit_status = regressions && json_get_bool(invocation->options, "strict");
    return JSON("{s:O, s:O, s:o, s:i}", "old", sides[0], "new", sides[1], "pairs", pairs, "regressions",
                regressions);
}

/* `which` is "baseline" or "best". */
static const char *show_cost(const json_t *result, const char *which)
{
    AUTO(free) char *ms = str_format("%s_ms", which), *joules = str_format("%s_joules", which);
    if (result_is_for_energy(result))
        return show_joules(json_get_number(result, joules));
    return show_ms(json_get_number(result, ms));
}

static void print_compare(const json_t *output)
{
    static const char *const sides[] = {"old", "new"};
    for (size_t i = 0; i < COUNT(sides); i++)
        say(stdout, "%s  %s, driver %s\n", sides[i], show_member(json_object_get(output, sides[i]), "device"),
            show_member(json_object_get(output, sides[i]), "driver"));
    putchar('\n');
    const json_t *pairs = json_object_get(output, "pairs");
    struct table table = {0};
    table_start(
        &table,
        "KERNEL\tPROBLEM\t>OLD BASELINE\t>NEW BASELINE\t>OLD BEST\t>NEW BEST\t>CHANGE\tCONFIG\tVERDICT");
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        const json_t *old = json_object_get(pair, "old"), *new = json_object_get(pair, "new");
        const char *verdict = json_get_text(pair, "verdict");
        double ratio = json_get_number(pair, "ratio");
        table_cell(&table, "%s%s", show_member(pair, "kernel"), show_marks(pair));
        table_cell(&table, "%s", show_pairs(json_object_get(pair, "problem")));
        table_cell(&table, "%s", show_cost(old, "baseline"));
        table_cell(&table, "%s", show_cost(new, "baseline"));
        table_cell(&table, "%s", show_cost(old, "best"));
        table_cell(&table, "%s", show_cost(new, "best"));
        table_cell(&table, ratio > 0 ? "%+.1f%%" : "-", 100 * (ratio - 1));
        bool same = json_equal(json_object_get(old, "config"), json_object_get(new, "config"));
        table_cell(&table, "%s", !(ratio > 0) ? "-" : same ? "same" : "differs");
        table_cell(&table, "%s", str_eq(verdict, "regression") ? "REGRESSION" : verdict);
    }
    table_print(&table, "");
}

static const struct option compare_options[] = {
    {"threshold", "PERCENT", "the least slowdown that counts as a regression (5)", OPTION_WHOLE},
    {"strict", NULL, "exit with status 1 if there is a regression", OPTION_FLAG},
    STORED_FILTERS,
    {0},
};

const struct command compare_command = {
    .name = "compare",
    .summary = "Set two drivers or devices side by side",
    .operands = "[OLD NEW]",
    .most_operands = 2,
    .own_options = compare_options,
    .run = run_compare,
    .print = print_compare,
};
