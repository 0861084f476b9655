/* From the ledger to the launches worth tuning, and to the table of kernels. */
#include "client/cli/output.h"
#include "client/cli/phrases.h"
#include "client/cli/run/loader.h"
#include "client/cli/run/run.h"
#include "client/cli/terminal.h"
#include "common/base/sort.h"

enum { MOST_PICKS = 8, MOST_ROWS = 12 };
#define LEAST_SHARE 0.02
#define CAPTURED "captured"

static int heavier_first(const void *left, const void *right)
{
    const struct site *a = *(struct site *const *)left, *b = *(struct site *const *)right;
    int order = ORDER(site_ms(b), site_ms(a));
    return order ? order : strncmp(a->kernel, b->kernel, sizeof a->kernel);
}

/* Those that had a launch. */
static size_t list_sites(struct ledger *ledger, struct site *out[LEDGER_SITES])
{
    size_t count = 0;
    for (size_t i = 0; ledger && i < LEDGER_SITES; i++)
        if (ledger->sites[i].launches)
            out[count++] = &ledger->sites[i];
    qsort(out, count, sizeof *out, heavier_first);
    return count;
}

void run_pick(struct run *run)
{
    struct site *sites[LEDGER_SITES];
    size_t count = list_sites(run->ledger, sites);
    double total = count ? ledger_ms(run->ledger) : 0;
    for (size_t i = 0; i < count; i++) {
        struct site *site = sites[i];
        if (site->capture != CAPTURE_DONE)
            continue;
        AUTO(free) char *folder = ledger_capture_folder(run->folder, run->ledger, site);
        struct error err;
        if (site_ms(site) * (double)site->missed < LEAST_SHARE * total * (double)site->launches)
            error_set(&err, ERR_LIMIT, "too little of the time to be worth tuning");
        else if (run->pick_count == MOST_PICKS)
            error_set(&err, ERR_LIMIT, "left for a later run");
        else if (capture_make_job(run, site, folder, &err))
            PUSH(run->picks, run->pick_count) = (struct pick){site, TAKE(folder)};
        snprintf(site->why, sizeof site->why, "%.*s", (int)sizeof site->why - 1,
                 folder ? err.message : CAPTURED);
    }
}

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

/* Sites come heaviest first, and the first that has a gain or a reason speaks for the kernel. */
static void add_site(json_t *row, const struct site *site, double total)
{
    double ms = json_get_number(row, "device_ms") + site_ms(site);
    add_to(row, "launches", site->launches);
    add_to(row, "tuned_launches", site->tuned_launches);
    json_object_set_new(row, "device_ms", json_from_number(ms));
    json_object_set_new(row, "share", json_from_number(ms / total));
    if (site->speedup > 0 && json_is_null(json_object_get(row, "speedup")))
        json_object_set_new(row, "speedup", json_from_number(site->speedup));
    enum bits bits = bits_worst(bits_from_name(json_get_text(row, "bits")), site->bits);
    json_object_set_new(row, "bits", json_from_text(bits_name(bits)));
    if (site->tuned_launches < site->launches && json_is_null(json_object_get(row, "reason")))
        json_object_set_new(row, "reason", text_in(site->why, sizeof site->why));
}

static int heavier_row_first(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    int order = ORDER(json_get_number(b, "device_ms"), json_get_number(a, "device_ms"));
    return order ? order : strcmp(json_get_text(a, "kernel"), json_get_text(b, "kernel"));
}

/* A row for each name. */
static json_t *list_kernels(struct ledger *ledger)
{
    struct site *sites[LEDGER_SITES];
    size_t count = list_sites(ledger, sites);
    double total = count ? ledger_ms(ledger) : 0;
    AUTO_JSON *by_name = json_object(), *rows = json_array();
    for (size_t i = 0; i < count; i++) {
        AUTO_JSON *name = text_in(sites[i]->kernel, sizeof sites[i]->kernel);
        json_t *row = json_object_get(by_name, json_string_value(name));
        if (!row) {
            row = JSON("{s:O, s:i, s:i, s:n, s:n, s:n, s:n, s:n}", "kernel", name, "launches", 0,
                       "tuned_launches", 0, "device_ms", "share", "speedup", "bits", "reason");
            json_object_set_new(by_name, json_string_value(name), row);
            json_array_append(rows, row);
        }
        add_site(row, sites[i], total);
    }
    return json_array_sorted(rows, heavier_row_first);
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

json_t *run_tell(const struct run *run)
{
    struct ledger *ledger = run->ledger;
    json_t *kernels = list_kernels(ledger);
    if (json_array_size(kernels))
        run_print_aside(print_kernels, kernels);
    else if (ledger && ledger->attached)
        say(stderr, "hone: the program launched no kernel\n");
    else if (ledger && !ledger->unstarted)
        loader_explain();
    return JSON("{s:o, s:b}", "kernels", kernels, "layer_loaded", ledger && ledger->attached);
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
