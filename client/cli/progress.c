/* Following a job. On a terminal, a line for each device is redrawn in place. */
#include "client/cli/cli.h"
#include "client/cli/phrases.h"
#include "common/base/clock.h"

#include <math.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The daemon reports four times a second. */
#define SILENCE_SECONDS 120.0
#define PLAIN_REPORT_SECONDS 10.0
#define SUBMIT_SECONDS 600.0

static volatile sig_atomic_t interrupted;

static void on_interrupt(int number)
{
    (void)number;
    interrupted = true;
}

void progress_catch_interrupts(void)
{
    /* A second Ctrl-C ends this program at once. */
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static char *describe(const json_t *task)
{
    AUTO_BUF line = {0};
    double best = json_get_number(task, "best_ms"), baseline = json_get_number(task, "baseline_ms");
    buf_printf(&line, "%s, %s", show_member(task, "stage"),
               show_count(outcomes_total(json_object_get(task, "trials")), "trial"));
    if (best > 0 && baseline > 0)
        buf_printf(&line, ", best %s (%.2fx)", show_ms(best), baseline / best);
    buf_printf(&line, ", %.0f s left - %s", ceil(json_get_number(task, "seconds_left")),
               show_member(task, "device"));
    if (json_object_size(json_object_get(task, "problem")))
        buf_printf(&line, ", %s", show_pairs(json_object_get(task, "problem")));
    return buf_take(&line);
}

struct display {
    bool live;
    size_t lines;
    double printed_at;
};

static void draw(struct display *display, const json_t *tasks)
{
    struct winsize window = {0};
    if (display->live) {
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
        if (display->lines)
            fprintf(stderr, "\r\033[%zuA\033[J", display->lines);
    } else if (clock_now() - display->printed_at < PLAIN_REPORT_SECONDS) {
        return;
    }
    display->printed_at = clock_now();
    for (display->lines = 0; display->lines < json_array_size(tasks); display->lines++) {
        AUTO(free) char *line = describe(json_array_get(tasks, display->lines));
        say(stderr, "%.*s\n", window.ws_col ? window.ws_col - 1 : 1000, line);
    }
}

/* On a connection of its own, since the first is taken up by the watch. */
static bool cancel_job(int64_t id, struct error *err)
{
    AUTO_CLIENT client;
    client_init(&client);
    AUTO_MESSAGE reply = {0};
    return client_call(&client, "Cancel", JSON("{s:I}", "id", (json_int_t)id), 0,
                       clock_now() + SILENCE_SECONDS, &reply, err);
}

/* Returns the last Watch reply. */
static json_t *watch(struct invocation *invocation, int64_t id, bool cancel, struct error *err)
{
    struct client *client = &invocation->client;
    if (cancel)
        progress_catch_interrupts();
    if (!client_connect_or_start(client, err) ||
        !client_send(client, "Watch", JSON("{s:I}", "id", (json_int_t)id), CALL_MORE, NULL,
                     clock_now() + SILENCE_SECONDS, err))
        return NULL;
    struct display display = {isatty(STDERR_FILENO) && !str_eq(getenv("TERM"), "dumb"), 0, clock_now()};
    for (bool more = true;;) {
        AUTO_MESSAGE reply = {0};
        if (!client_receive(client, &reply, &more, clock_now() + SILENCE_SECONDS, err)) {
            if (err->code == ERR_NO_DAEMON)
                error_set(err, ERR_NO_DAEMON, "%s; job %lld goes on when it runs again: `hone watch %lld`",
                          err->message, (long long)id, (long long)id);
            return NULL;
        }
        if (!json_get_bool(invocation->options, "quiet"))
            draw(&display, json_object_get(reply.json, "tasks"));
        if (!more)
            return TAKE(reply.json);
        if (interrupted && !cancel_job(id, err))
            return NULL;
        interrupted = false;
    }
}

json_t *progress_follow(struct invocation *invocation, int64_t id, bool cancel, struct error *err)
{
    AUTO_JSON *report = watch(invocation, id, cancel, err);
    if (!report)
        return NULL;
    json_t *results = json_object_get(report, "results");
    const char *error = json_get_text(report, "error"), *message = json_get_text(report, "message");
    for (size_t i = 0; i < json_array_size(results) && !json_get_bool(invocation->options, "quiet"); i++) {
        const json_t *notes = json_object_get(json_array_get(results, i), "notes");
        for (size_t n = 0; n < json_array_size(notes); n++)
            if (!i || !json_equal(notes, json_object_get(json_array_get(results, i - 1), "notes")))
                say(stderr, "hone: note: %s\n", show_value(json_array_get(notes, n)));
    }
    if (error) {
        error_set(err, error_from_name(error), "%s", message ? message : error);
        if (!json_array_size(results))
            return NULL;
        say(stderr, "hone: %s\n", err->message);
        invocation->exit_status = error_exit_status(err->code);
    }
    return JSON("{s:I, s:O, s:s*, s:s*}", "job", (json_int_t)id, "results", results, "error", error,
                "message", message);
}

json_t *progress_submit(struct invocation *invocation, const struct outgoing *outgoing, bool detach,
                        struct error *err)
{
    int64_t id;
    if (!client_submit(&invocation->client, outgoing, SUBMIT_SECONDS, &id, err))
        return NULL;
    return detach ? JSON("{s:I, s:[], s:b}", "job", (json_int_t)id, "results", "detached", true)
                  : progress_follow(invocation, id, true, err);
}
