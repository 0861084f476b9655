/* The commands that look after jobs, results and the daemon. */
#include "client/cli/cli.h"
#include "client/cli/terminal.h"
#include "common/base/clock.h"
#include "common/base/file.h"

#include <fcntl.h>
#include <math.h>
#include <sys/file.h>
#include <unistd.h>

#define STOP_SECONDS 30.0

static json_t *run_status(struct invocation *invocation, struct error *err)
{
    json_t *status = cli_call(invocation, "Status", json_object(), false, err);
    if (!status && err->code != ERR_NO_DAEMON)
        return NULL;
    status = status ? status : JSON("{s:b, s:n}", "running", false, "pid");
    json_object_set_new(status, "socket", json_from_text(invocation->client.places.socket));
    return status;
}

static void print_status(const json_t *status)
{
    if (!json_get_bool(status, "running")) {
        say(stdout, "honed is not running at %s\n", show_member(status, "socket"));
        return;
    }
    say(stdout, "honed %s is running at %s\n", show_member(status, "version"), show_member(status, "socket"));
    say(stdout, "  pid       %s\n", show_member(status, "pid"));
    say(stdout, "  jobs      %s%s\n", show_member(status, "jobs"),
        json_get_bool(status, "paused") ? " (paused: `hone resume` goes on)" : "");
    say(stdout, "  workers   %s\n", show_member(status, "workers"));
    say(stdout, "  confined  %s%s\n", json_get_bool(status, "confined") ? "yes" : "no: ",
        json_get_bool(status, "confined") ? "" : show_member(status, "unconfined_reason"));
}

/* The daemon's lock is the last thing that it gives up. */
static void await_exit(struct client *client)
{
    double deadline = clock_now() + STOP_SECONDS;
    AUTO_MESSAGE none = {0};
    struct error closed;
    client_receive(client, &none, NULL, deadline, &closed);
    AUTO(free) char *path = places_lock(&client->places);
    AUTO_FD lock = client->places.own ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    while (lock >= 0 && flock(lock, LOCK_SH | LOCK_NB) < 0 && clock_now() < deadline)
        usleep(5000);
}

static json_t *run_stop(struct invocation *invocation, struct error *err)
{
    AUTO_JSON *reply = cli_call(invocation, "Stop", json_object(), false, err);
    if (reply)
        await_exit(&invocation->client);
    return reply || err->code == ERR_NO_DAEMON ? JSON("{s:b}", "stopped", reply != NULL) : NULL;
}

static void print_stop(const json_t *output)
{
    puts(json_get_bool(output, "stopped") ? "honed has stopped" : "honed was not running");
}

static json_t *run_cancel(struct invocation *invocation, struct error *err)
{
    bool all = json_get_bool(invocation->options, "all");
    if (all == (invocation->operand_count > 0)) {
        error_set(err, ERR_USAGE, "cancel: give the jobs' numbers, or --all");
        return NULL;
    }
    AUTO_JSON *listed = all ? cli_call(invocation, "Jobs", json_object(), false, err) : json_object(),
              *cancelled = json_array();
    const json_t *jobs = json_object_get(listed, "jobs");
    /* From the newest, so that none starts for a moment. */
    for (size_t i = all ? json_array_size(jobs) : invocation->operand_count; i-- > 0;) {
        json_int_t id = json_get_int(json_array_get(jobs, i), "id");
        if (all && json_get_number(json_array_get(jobs, i), "finished_at"))
            continue;
        AUTO_JSON *reply = all || cli_id(invocation->operands[i], &id, err)
                               ? cli_call(invocation, "Cancel", JSON("{s:I}", "id", id), true, err)
                               : NULL;
        if (!reply)
            return NULL;
        if (json_get_bool(reply, "cancelled"))
            json_array_insert_new(cancelled, 0, json_integer(id));
    }
    return listed ? JSON("{s:O}", "cancelled", cancelled) : NULL;
}

static void print_cancel(const json_t *output)
{
    const json_t *ids = json_object_get(output, "cancelled");
    for (size_t i = 0; i < json_array_size(ids); i++)
        say(stdout, "Job %s is cancelled; its trials are kept\n", show_value(json_array_get(ids, i)));
    if (!json_array_size(ids))
        puts("Nothing was still running");
}

static json_t *run_forget(struct invocation *invocation, struct error *err)
{
    if (json_get_bool(invocation->options, "all") == (invocation->operand_count > 0)) {
        error_set(err, ERR_USAGE, "forget: give a result's id, a kernel's name or a job file, or --all");
        return NULL;
    }
    json_t *selection =
        invocation->operand_count ? cli_selection(invocation->operands[0], err) : JSON("{s:b}", "all", true);
    if (!selection)
        return NULL;
    json_object_set_new(selection, "published",
                        json_boolean(json_get_bool(invocation->options, "published")));
    return cli_call(invocation, "Forget", selection, true, err);
}

static void print_forget(const json_t *output)
{
    say(stdout, "Forgot %s\n", show_count(json_get_int(output, "forgotten"), "result"));
}

static json_t *run_publish(struct invocation *invocation, struct error *err)
{
    json_int_t id;
    return cli_id(invocation->operands[0], &id, err)
               ? cli_call(invocation, "Publish", JSON("{s:I}", "id", id), true, err)
               : NULL;
}

static void print_publish(const json_t *output)
{
    say(stdout, "Published as result %s\n", show_member(output, "id"));
}

static json_t *run_pause(struct invocation *invocation, struct error *err)
{
    AUTO_JSON *reply = cli_call(invocation, "Pause", json_object(), true, err);
    return reply ? run_status(invocation, err) : NULL;
}

static json_t *run_resume(struct invocation *invocation, struct error *err)
{
    AUTO_JSON *reply = cli_call(invocation, "Resume", json_object(), true, err);
    return reply ? run_status(invocation, err) : NULL;
}

static json_t *run_gc(struct invocation *invocation, struct error *err)
{
    return cli_call(invocation, "Collect", json_object(), true, err);
}

static void print_gc(const json_t *output)
{
    printf("Freed %.1f MiB\n", json_get_number(output, "freed_bytes") / (1 << 20));
}

static bool receive_backup(struct client *client, int fd, const char *path, json_int_t *size,
                           struct error *err)
{
    if (!client_connect_or_start(client, err) ||
        !client_send(client, "Backup", json_object(), CALL_MORE | CALL_ATTACHMENTS, NULL, INFINITY, err))
        return false;
    for (bool more = true; more;) {
        AUTO_MESSAGE reply = {0};
        if (!client_receive(client, &reply, &more, INFINITY, err))
            return false;
        if (!fd_write(fd, reply.attached.data, reply.attached.size))
            return FAIL_ERRNO(err, path);
        *size = json_get_int(reply.json, "size");
    }
    return fsync(fd) == 0 || FAIL_ERRNO(err, path);
}

static json_t *run_backup(struct invocation *invocation, struct error *err)
{
    const char *path = invocation->operands[0];
    /* Never over a file: it might be the live database, or the last good copy. */
    AUTO_FD fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    json_int_t size = 0;
    if (fd < 0)
        error_set_errno(err, path);
    else if (receive_backup(&invocation->client, fd, path, &size, err))
        return JSON("{s:o, s:I}", "file", json_from_text(path), "bytes", size);
    else
        unlink(path);
    return NULL;
}

static void print_backup(const json_t *output)
{
    say(stdout, "Wrote %s (%s bytes)\n", show_member(output, "file"), show_member(output, "bytes"));
}

static const struct option forget_options[] = {
    {"published", NULL, "published results instead of your own (administrators)", OPTION_FLAG},
    {0},
};

const struct command status_command = {
    .name = "status",
    .summary = "Say whether the daemon runs, without starting it",
    .run = run_status,
    .print = print_status,
};

const struct command stop_command = {
    .name = "stop",
    .summary = "Stop the daemon; its jobs go on when it next starts",
    .run = run_stop,
    .print = print_stop,
};

const struct command cancel_command = {
    .name = "cancel",
    .summary = "Cancel jobs, keeping their trials",
    .operands = "[NUMBER]...",
    .most_operands = SIZE_MAX,
    .shared_options = "all",
    .run = run_cancel,
    .print = print_cancel,
};

const struct command forget_command = {
    .name = "forget",
    .summary = "Remove results and their trials",
    .operands = "[ID | KERNEL | JOB]",
    .most_operands = 1,
    .shared_options = "all",
    .own_options = forget_options,
    .run = run_forget,
    .print = print_forget,
};

const struct command publish_command = {
    .name = "publish",
    .summary = "Serve a result to every user (administrators)",
    .operands = "ID",
    .least_operands = 1,
    .most_operands = 1,
    .run = run_publish,
    .print = print_publish,
};

const struct command pause_command = {
    .name = "pause",
    .summary = "Hand the devices back until `hone resume`",
    .run = run_pause,
    .print = print_status,
};

const struct command resume_command = {
    .name = "resume",
    .summary = "Go on tuning after `hone pause`",
    .run = run_resume,
    .print = print_status,
};

const struct command backup_command = {
    .name = "backup",
    .summary = "Copy the live database to a new file",
    .operands = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .run = run_backup,
    .print = print_backup,
};

const struct command gc_command = {
    .name = "gc",
    .summary = "Remove the caches and data files that no job needs",
    .run = run_gc,
    .print = print_gc,
};
