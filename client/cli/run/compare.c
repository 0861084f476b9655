/* `hone run --compare`: the program with its variants and without them, in turn, so that a machine that warms
 * up or gets busy slows both alike. Both kinds of run have the layer, and every launch is timed. */
#include "client/cli/run/tell.h"
#include "client/cli/run/tune.h"
#include "client/cli/terminal.h"
#include "common/base/file.h"
#include "common/base/sort.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

enum { DEFAULT_ROUNDS = 5, MOST_ROUNDS = 1000, MOST_ROWS = 12 };
static const char *const sides[] = {"with", "without"};

struct comparison {
    struct invocation *invocation;
    const char *parent;
    off_t input_at; /* negative if the input cannot be read again */
    json_t *first;  /* the first run's summary */
    /* For each side, {"kernel_ms": [...], "wall_ms": [...], "kernels": {NAME: [...]}}. */
    json_t *times[COUNT(sides)];
};

static void comparison_clear(struct comparison *comparison)
{
    json_decref(comparison->first);
    for (size_t i = 0; i < COUNT(sides); i++)
        json_decref(comparison->times[i]);
}

static void add_time(json_t *lists, const char *key, double ms)
{
    if (!json_object_get(lists, key))
        json_object_set_new(lists, key, json_array());
    json_array_append_new(json_object_get(lists, key), json_real(ms));
}

/* Only the first run's output is shown, so that it is what one run gives. */
static bool run_unseen(struct run *run, const struct comparison *comparison, struct error *err)
{
    AUTO_FD null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int saved[3];
    if (null < 0)
        return FAIL_ERRNO(err, "/dev/null");
    bool has_input = comparison->input_at >= 0 && lseek(STDIN_FILENO, comparison->input_at, SEEK_SET) >= 0;
    for (int fd = has_input; fd < 3; fd++) {
        saved[fd] = fcntl(fd, F_DUPFD_CLOEXEC, 3);
        dup2(null, fd);
    }
    bool ran = run_attend(run, comparison->invocation, err);
    for (int fd = has_input; fd < 3; fd++) {
        dup2(saved[fd], fd);
        fd_close_at(&saved[fd]);
    }
    return ran;
}

/* `*is_over` if another run would be of no use. */
static bool run_once(struct comparison *comparison, size_t side, bool *is_over, struct error *err)
{
    struct invocation *invocation = comparison->invocation;
    int status = invocation->exit_status;
    AUTO_RUN run = {0};
    if (!run_take_options(&run, invocation, err) ||
        !run_prepare(&run, invocation, comparison->parent, RUN_TIME_ALL | (side ? 0 : RUN_SERVE), err))
        return false;
    if (!comparison->first)
        tune_await_refits(&run, invocation);
    if (!(comparison->first ? run_unseen(&run, comparison, err) : run_attend(&run, invocation, err)))
        return false;
    if (comparison->first && invocation->exit_status != status) {
        say(stderr,
            "hone: --compare stops: the program ended with status %d, and then with %d %s its variants\n",
            status, invocation->exit_status, sides[side]);
        invocation->exit_status = status;
        *is_over = true;
        return true;
    }

    AUTO_AGENDA agenda = {0};
    agenda_start(&agenda, &run);
    AUTO_JSON *summary = run_summary(&agenda);
    const json_t *kernels = json_object_get(summary, "kernels");
    json_t *times = comparison->times[side];
    add_time(times, "kernel_ms", json_get_number(summary, "device_ms"));
    add_time(times, "wall_ms", run.wall_ms);
    for (size_t i = 0; i < json_array_size(kernels); i++) {
        const json_t *row = json_array_get(kernels, i);
        add_time(json_object_get(times, "kernels"), json_get_text(row, "kernel"),
                 json_get_number(row, "device_ms"));
    }
    if (!comparison->first) {
        run_tell(&run, summary);
        *is_over = run.was_killed || !json_array_size(kernels);
        comparison->first = TAKE(summary);
    }
    return true;
}

/* {"median", "least", "most", "runs"}; null if there are no times. */
static json_t *spread_of(json_t *list)
{
    size_t count = json_array_size(list);
    if (!count)
        return json_null();
    AUTO(free) double *ms = NEW_ARRAY(double, count);
    for (size_t i = 0; i < count; i++)
        ms[i] = json_number_value(json_array_get(list, i));
    sort_numbers(ms, count);
    return JSON("{s:f, s:f, s:f, s:O}", "median", (ms[(count - 1) / 2] + ms[count / 2]) / 2, "least", ms[0],
                "most", ms[count - 1], "runs", list);
}

/* {"with", "without", "speedup", "is_clear"}: clear if every run of one kind beat every run of the other. */
static json_t *contrast(const json_t *with_lists, const json_t *without_lists, const char *key)
{
    json_t *with = spread_of(json_object_get(with_lists, key));
    json_t *without = spread_of(json_object_get(without_lists, key));
    bool is_clear = json_array_size(json_object_get(without, "runs")) > 1 &&
                    (json_get_number(with, "most") < json_get_number(without, "least") ||
                     json_get_number(without, "most") < json_get_number(with, "least"));
    return JSON("{s:o, s:o, s:o, s:b}", "with", with, "without", without, "speedup",
                json_from_number(json_get_number(without, "median") / json_get_number(with, "median")),
                "is_clear", is_clear);
}

static json_t *sum_up(const struct comparison *comparison)
{
    const json_t *with = comparison->times[0], *without = comparison->times[1];
    const json_t *rows = json_object_get(comparison->first, "kernels");
    json_t *kernels = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *name = json_get_text(json_array_get(rows, i), "kernel");
        json_t *row = contrast(json_object_get(with, "kernels"), json_object_get(without, "kernels"), name);
        json_object_set_new(row, "kernel", json_string(name));
        json_array_append_new(kernels, row);
    }
    return JSON("{s:I, s:o, s:o, s:o}", "rounds",
                (json_int_t)json_array_size(json_object_get(without, "wall_ms")), "kernel_ms",
                contrast(with, without, "kernel_ms"), "wall_ms", contrast(with, without, "wall_ms"),
                "kernels", kernels);
}

static void add_row(struct table *table, const char *name, const json_t *row)
{
    table_cell(table, "%s", name);
    for (size_t side = COUNT(sides); side--;) {
        const json_t *spread = json_object_get(row, sides[side]);
        table_cell(table, "%s", show_ms(json_get_number(spread, "median")));
        table_cell(table, "%s to %s", show_ms(json_get_number(spread, "least")),
                   show_ms(json_get_number(spread, "most")));
    }
    table_cell(table, "%.2fx%s", json_get_number(row, "speedup"),
               json_get_bool(row, "is_clear") ? "" : ", within the spread");
}

static void print_comparison(const json_t *compared)
{
    const json_t *kernels = json_object_get(compared, "kernels");
    struct table table = {0};
    printf("\nMedians of %s each:\n", show_count(json_get_int(compared, "rounds"), "run"));
    table_start(&table, "TIME OF\t>WITHOUT\tSPREAD\t>WITH VARIANTS\tSPREAD\tGAIN");
    for (size_t i = 0; i < MIN(json_array_size(kernels), MOST_ROWS); i++)
        add_row(&table, json_get_text(json_array_get(kernels, i), "kernel"), json_array_get(kernels, i));
    add_row(&table, "kernel time", json_object_get(compared, "kernel_ms"));
    add_row(&table, "wall time", json_object_get(compared, "wall_ms"));
    table_print(&table, "");
}

json_t *run_compare(struct invocation *invocation, const char *parent, struct error *err)
{
    int64_t rounds = json_get_int(invocation->options, "rounds");
    if (rounds > MOST_ROUNDS) {
        error_set(err, ERR_USAGE, "--rounds: at most %d", MOST_ROUNDS);
        return NULL;
    }
    SCOPED(comparison_clear) struct comparison comparison = {invocation, parent,
                                                             lseek(STDIN_FILENO, 0, SEEK_CUR)};
    for (size_t i = 0; i < COUNT(sides); i++)
        comparison.times[i] = JSON("{s:{}}", "kernels");
    struct sigaction on_pipe;
    sigaction(SIGPIPE, NULL, &on_pipe);
    bool is_over = false;
    for (size_t i = 0; !is_over && i < COUNT(sides) * (rounds ? rounds : DEFAULT_ROUNDS); i++) {
        /* Each run leaves it ignored, which the next would inherit. */
        sigaction(SIGPIPE, &on_pipe, NULL);
        if (!run_once(&comparison, i % COUNT(sides), &is_over, err))
            return NULL;
    }
    json_t *summary = json_incref(comparison.first), *compared = NULL;
    json_object_set_new(summary, "jobs", json_array());
    if (json_object_get(comparison.times[1], "wall_ms"))
        compared = sum_up(&comparison);
    if (compared && !json_get_bool(invocation->options, "quiet"))
        run_print_aside(print_comparison, compared);
    json_object_set_new(summary, "compare", compared ? compared : json_null());
    return summary;
}
