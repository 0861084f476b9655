#include "client/cli/run/tell.h"

#include "client/cli/output.h"
#include "client/cli/phrases.h"
#include "client/cli/run/loader.h"
#include "common/base/sort.h"

#include <math.h>

enum { MOST_ROWS = 12, MOST_LOSSES = 4 };

static json_t *text_in(const char *field, size_t size)
{
    AUTO(free) char *text = mem_dup(field, size);
    text[strcspn(text, "\n")] = '\0';
    return json_from_text(text);
}

static void add_to(json_t *row, const char *key, uint64_t amount)
{
    json_object_set_new(row, key, json_integer(json_get_int(row, key) + (json_int_t)amount));
}

static void add_ms(json_t *row, const char *key, double ms)
{
    json_object_set_new(row, key, json_from_number(json_get_number(row, key) + ms));
}

static json_t *reason_of(const struct kernel_state *state)
{
    const struct ledger_kernel *kernel = state->kernel;
    if (state->reason)
        return text_in(state->reason, strlen(state->reason));
    return *kernel->why ? text_in(kernel->why, sizeof kernel->why) : json_string(CAPTURED);
}

/* Kernels come heaviest first, and the first that has a reason speaks for all of its name. */
static void add_kernel(json_t *row, const struct agenda *agenda, const struct kernel_state *state)
{
    bool is_searched = json_get_bool(row, "searched"), ran_own = false;
    FOR_EACH_CLASS (class, agenda->run->ledger, state->kernel) {
        double served_ms = tally_ms(&class->served);
        add_to(row, "launches", class_launches(class));
        add_to(row, "tuned_launches", class->served.launches);
        add_ms(row, "served_ms", served_ms);
        add_ms(row, "saved_ms", class->speedup > 0 ? served_ms * (class->speedup - 1) : 0);
        if (class->speedup > 0)
            json_object_set_new(row, "speedup", json_from_number(class->speedup));
        ran_own |= class->own.launches > 0;
    }
    add_ms(row, "device_ms", state->ms);
    add_ms(row, "searched_ms", state_searched_ms(agenda, state, &is_searched));
    json_object_set_new(row, "searched", json_boolean(is_searched));
    if (state->is_going_on)
        json_object_set_new(row, "unfinished", json_true());
    enum bits bits = bits_worst(bits_from_name(json_get_text(row, "bits")), state->kernel->bits);
    json_object_set_new(row, "bits", json_from_text(bits_name(bits)));
    if (ran_own && json_is_null(json_object_get(row, "reason")))
        json_object_set_new(row, "reason", reason_of(state));
}

static json_t *ratio(const json_t *object, const char *key, double whole)
{
    return json_from_number(json_get_number(object, key) / whole);
}

static int heavier_row_first(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    int order = ORDER(json_get_number(b, "device_ms"), json_get_number(a, "device_ms"));
    return order ? order : strcmp(json_get_text(a, "kernel"), json_get_text(b, "kernel"));
}

/* A row for each name. */
static json_t *list_kernels(const struct agenda *agenda)
{
    AUTO_JSON *by_name = json_object(), *rows = json_array();
    double total_ms = 0;
    for (const struct kernel_state *state = agenda->states; state < agenda->states + agenda->state_count;
         state++) {
        AUTO_JSON *name = text_in(state->kernel->name, sizeof state->kernel->name);
        json_t *row = json_object_get(by_name, json_string_value(name));
        if (!row) {
            row = JSON("{s:O, s:i, s:i, s:n, s:n, s:n, s:n, s:n, s:b}", "kernel", name, "launches", 0,
                       "tuned_launches", 0, "device_ms", "share", "speedup", "bits", "reason", "unfinished",
                       false);
            json_object_set_new(by_name, json_string_value(name), row);
            json_array_append(rows, row);
        }
        add_kernel(row, agenda, state);
        total_ms += state->ms;
    }
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        double served_ms = json_get_number(row, "served_ms");
        json_object_set_new(row, "share", ratio(row, "device_ms", total_ms));
        json_object_set_new(row, "served_share", ratio(row, "served_ms", json_get_number(row, "device_ms")));
        if (served_ms > 0 && json_get_number(row, "speedup") > 0)
            json_object_set_new(row, "speedup",
                                json_from_number(1 + json_get_number(row, "saved_ms") / served_ms));
    }
    return json_array_sorted(rows, heavier_row_first);
}

json_t *run_summary(const struct agenda *agenda)
{
    static const char *const sums[] = {"device_ms", "served_ms", "searched_ms", "saved_ms"};
    const struct ledger *ledger = agenda->run->ledger;
    json_t *kernels = list_kernels(agenda);
    json_t *summary = JSON("{s:o, s:b}", "kernels", kernels, "layer_loaded", ledger && ledger->attached);
    if (!json_array_size(kernels))
        return summary;
    for (size_t s = 0; s < COUNT(sums); s++)
        for (size_t i = 0; i < json_array_size(kernels); i++)
            add_ms(summary, sums[s], json_get_number(json_array_get(kernels, i), sums[s]));
    double ms = json_get_number(summary, "device_ms");
    json_object_update_new(summary,
                           JSON("{s:o, s:o, s:f, s:o}", "served_share", ratio(summary, "served_ms", ms),
                                "searched_share", ratio(summary, "searched_ms", ms), "wall_ms",
                                agenda->run->wall_ms, "withdrawn", findings_withdrawn(&ledger->findings)));
    return summary;
}

static bool any_was_served(const json_t *kernels)
{
    for (size_t i = 0; i < json_array_size(kernels); i++)
        if (json_get_int(json_array_get(kernels, i), "tuned_launches"))
            return true;
    return false;
}

static void print_kernels(const json_t *kernels)
{
    struct table table = {0};
    bool has_bits = any_was_served(kernels);
    table_start(&table, has_bits ? "KERNEL\t>LAUNCHES\t>TIME\tBITS\t>GAIN\tTUNED"
                                 : "KERNEL\t>LAUNCHES\t>TIME\t>GAIN\tTUNED");
    for (size_t i = 0; i < MIN(json_array_size(kernels), MOST_ROWS); i++) {
        const json_t *row = json_array_get(kernels, i);
        const char *reason = json_get_text(row, "reason");
        double speedup = json_get_number(row, "speedup");
        table_cell(&table, "%s", show_member(row, "kernel"));
        table_cell(&table, "%s", show_member(row, "launches"));
        table_cell(&table, json_is_null(json_object_get(row, "share")) ? "-" : "%.0f%%",
                   100 * json_get_number(row, "share"));
        if (has_bits)
            table_cell(&table, "%s", json_get_int(row, "tuned_launches") ? show_bits(row) : "-");
        table_cell(&table, speedup > 0 ? "%.2fx" : "-", speedup);
        if (!reason)
            table_cell(&table, "yes");
        else if (json_get_int(row, "tuned_launches"))
            table_cell(&table, "%s launches; the rest: %s", show_member(row, "tuned_launches"), reason);
        else
            table_cell(&table, "%s: %s", str_eq(reason, CAPTURED) ? "not yet" : "no", reason);
    }
    putchar('\n');
    table_print(&table, "");
    if (json_array_size(kernels) > MOST_ROWS)
        printf("and %zu more, which --summary lists\n", json_array_size(kernels) - MOST_ROWS);
}

void run_print_aside(void (*print)(const json_t *), const json_t *value)
{
    FILE *real = stdout;
    stdout = stderr;
    print(value);
    stdout = real;
}

static void tell_withdrawn(const json_t *withdrawn, bool for_good)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(withdrawn); i++) {
        const json_t *row = json_array_get(withdrawn, i);
        if (json_get_bool(row, "for_good") != for_good)
            continue;
        if (for_good)
            say(stderr,
                "hone: a variant of %s is withdrawn for good: at %s, %s. The program got the original's "
                "output there; launches that were not watched may have differed.\n",
                show_member(row, "kernel"), show_member(row, "range"), show_member(row, "reason"));
        else if (count++ < MOST_LOSSES)
            say(stderr, "hone: a variant of %s is withdrawn for the range %s, where it was slower (%.2fx)\n",
                show_member(row, "kernel"), show_member(row, "range"), json_get_number(row, "speedup"));
    }
    if (count > MOST_LOSSES)
        say(stderr, "hone: and in %zu more ranges, which --summary lists\n", count - MOST_LOSSES);
}

static void tell_saving(const json_t *summary)
{
    double saved = json_get_number(summary, "saved_ms"), ms = json_get_number(summary, "device_ms");
    double wall = json_get_number(summary, "wall_ms");
    if (saved > 0)
        say(stderr,
            "Estimated saving: %s, which is %.0f%% of the kernels' time and %.0f%% of the whole run\n",
            show_ms(saved), 100 * saved / (ms + saved), 100 * saved / (wall + saved));
    else
        say(stderr, "Estimated saving: none; kernels took %s of the run's %s\n", show_ms(ms), show_ms(wall));
}

void run_tell(const struct run *run, const json_t *summary)
{
    const struct ledger *ledger = run->ledger;
    const json_t *kernels = json_object_get(summary, "kernels");
    tell_withdrawn(json_object_get(summary, "withdrawn"), true);
    if (run->is_quiet)
        return;
    tell_withdrawn(json_object_get(summary, "withdrawn"), false);
    if (ledger && ledger->is_full)
        say(stderr, "hone: only the first %d kernels were counted\n", LEDGER_KERNELS);
    if (json_array_size(kernels)) {
        run_print_aside(print_kernels, kernels);
        tell_saving(summary);
    } else if (ledger && ledger->attached) {
        say(stderr, "hone: the program launched no kernel\n");
    } else if (ledger && !ledger->unstarted) {
        loader_explain();
    }
}

void run_save_summary(struct invocation *invocation, const json_t *summary)
{
    const char *path = json_get_text(invocation->options, "summary");
    struct error err;
    if (!path || output_write_json(path, summary, &err))
        return;
    say(stderr, "hone: --summary: %s\n", err.message);
    invocation->exit_status += !invocation->exit_status;
}
