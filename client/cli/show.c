/* `hone show`: a result, and why it won. */
#include "client/cli/cli.h"
#include "client/cli/terminal.h"

static json_t *run_show(struct invocation *invocation, struct error *err)
{
    AUTO_JSON *selection =
        invocation->operand_count ? cli_selection(invocation->operands[0], err) : json_object();
    if (!selection)
        return NULL;
    AUTO_JSON *listed = json_object_get(selection, "id")
                            ? JSON("{s:[O]}", "results", selection)
                            : cli_call(invocation, "List", json_incref(selection), false, err);
    const json_t *found = json_object_get(listed, "results");
    if (listed && !json_array_size(found))
        error_set(err, ERR_NOT_FOUND, "there is no such result: `hone list` shows them");
    AUTO_JSON *results = json_array();
    for (size_t i = 0; i < json_array_size(found); i++) {
        AUTO_JSON *reply =
            cli_call(invocation, "Show", JSON("{s:O}", "id", json_object_get(json_array_get(found, i), "id")),
                     false, err);
        if (!reply)
            return NULL;
        json_array_append(results, json_object_get(reply, "result"));
    }
    return json_array_size(results) ? JSON("{s:O}", "results", results) : NULL;
}

static void print_result(const json_t *result)
{
    say(stdout, "Result %s: %s %s on %s, driver %s\n", show_member(result, "id"),
        show_member(result, "kernel"), show_pairs(json_object_get(result, "problem")),
        show_member(result, "device"), show_member(result, "driver"));
    say(stdout, "  baseline  %s +- %.1f%%\n", show_ms(json_get_number(result, "baseline_ms")),
        100 * json_get_number(result, "baseline_spread"));
    say(stdout, "  best      %s +- %.1f%%\n", show_ms(json_get_number(result, "best_ms")),
        100 * json_get_number(result, "best_spread"));
    say(stdout, "  speedup   %.2fx\n", json_get_number(result, "speedup"));
    say(stdout, "  loads in  %s, with cold driver caches\n", show_ms(json_get_number(result, "load_ms")));
    const json_t *changes = json_object_get(result, "changes");
    for (size_t i = 0; i < json_array_size(changes); i++)
        say(stdout, "  %-9s %s\n", i ? "" : "changes", show_member(json_array_get(changes, i), "text"));
}

static void print_show(const json_t *output)
{
    const json_t *results = json_object_get(output, "results");
    for (size_t i = 0; i < json_array_size(results); i++) {
        fputs(i ? "\n" : "", stdout);
        print_result(json_array_get(results, i));
    }
}

const struct command show_command = {"show",    "[ID | KERNEL | JOB]", "Explain a result", 0, 1, "", run_show,
                                     print_show};
