#include "client/cli/fleet/shard.h"

#include "client/cli/fleet/export.h"
#include "client/cli/terminal.h"
#include "common/base/clock.h"
#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_SHARDS = 1000000, LONGEST_LOG = 1 << 20 };
#define START_SECONDS 60.0

static bool read_options(struct shard *shard, const json_t *options, struct error *err)
{
    const char *text = json_get_text(options, "shard");
    char *end;
    shard->number = strtoll(text, &end, 10);
    shard->count = *end == '/' ? strtoll(end + 1, &end, 10) : 0;
    shard->output = json_get_text(options, "output");
    if (*end || shard->number < 1 || shard->number > shard->count || shard->count > MOST_SHARDS)
        return FAIL(err, ERR_USAGE, "--shard: \"%s\" is not K/N with K from 1 to N, such as 2/8", text);
    if (json_get_bool(options, "detach") || json_object_get(options, "configs"))
        return FAIL(err, ERR_USAGE, "--shard goes with neither --detach nor --configs");
    /* Found out now, and not after the tuning. */
    AUTO(free) char *folder = shard->output ? path_folder(shard->output) : NULL;
    return !folder || access(folder, W_OK) == 0 || FAIL(err, ERR_USAGE, "--output: %s: %m", shard->output);
}

static bool make_places(struct shard *shard, struct error *err)
{
    const char *temporary = getenv("TMPDIR");
    AUTO(free) char *folder = path_join(temporary && *temporary ? temporary : "/tmp", "hone-shard-XXXXXX");
    if (!mkdtemp(folder))
        return FAIL_ERRNO(err, folder);
    shard->folder = TAKE(folder);
    struct places private;
    places_in_folder(&private, shard->folder);
    shard->places = private;
    if (!shard->output) {
        places_for_daemon(&shard->places);
        memcpy(shard->places.socket, private.socket, sizeof private.socket);
        shard->places.own = true;
    }
    return true;
}

/* In a process group of its own, so that Ctrl-C reaches only the command, which then cancels the job. */
static bool spawn_daemon(struct shard *shard, const char *log_path, struct error *err)
{
    AUTO(free) char *program = client_daemon_program();
    const struct places *places = &shard->places;
    AUTO_FD log = open(log_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    pid_t parent = getpid(), child = log < 0 ? -1 : fork();
    if (child < 0)
        return FAIL_ERRNO(err, log_path);
    if (child == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && getppid() == parent && setpgid(0, 0) == 0 &&
            dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0)
            execlp(program, program, "--socket", places->socket, "--state-dir", places->state, "--cache-dir",
                   places->cache, NULL);
        perror(program);
        _exit(1);
    }
    shard->daemon = child;
    return true;
}

static bool explain_exit(const struct shard *shard, const char *log_path, struct error *err)
{
    AUTO_BUF log = {0};
    file_read(log_path, LONGEST_LOG, &log, err);
    return FAIL(err, ERR_FAILED, "the shard's daemon did not start: %.*s%s",
                (int)strcspn(buf_text(&log), "\n"), buf_text(&log),
                shard->output ? "" : " (with --output FILE, a shard has a database of its own)");
}

static bool await_daemon(struct shard *shard, struct client *client, const char *log_path, struct error *err)
{
    for (double deadline = clock_now() + START_SECONDS; !client_connect(client, deadline, err);
         usleep(5000)) {
        if (waitpid(shard->daemon, NULL, WNOHANG) == shard->daemon) {
            shard->daemon = 0;
            return explain_exit(shard, log_path, err);
        }
        if (clock_now() >= deadline)
            return false;
    }
    return true;
}

static void stop_daemon(struct shard *shard)
{
    if (shard->daemon) {
        kill(shard->daemon, SIGTERM);
        TEMP_FAILURE_RETRY(waitpid(shard->daemon, NULL, 0));
    }
    shard->daemon = 0;
}

bool shard_start(struct shard *shard, struct invocation *invocation, struct error *err)
{
    *shard = (struct shard){0};
    progress_catch_interrupts();
    if (!read_options(shard, invocation->options, err) || !make_places(shard, err))
        return false;
    AUTO(free) char *log_path = path_join(shard->folder, "honed.log");
    /* Every client in this process now goes to that socket, and none starts a daemon in its place. */
    setenv("HONE_SOCKET", shard->places.socket, true);
    client_close(&invocation->client);
    client_init(&invocation->client);
    if (spawn_daemon(shard, log_path, err) && await_daemon(shard, &invocation->client, log_path, err))
        return true;
    stop_daemon(shard);
    folder_remove(shard->folder);
    free(TAKE(shard->folder));
    return false;
}

/* From the database itself, since a scheduler's signal may have stopped the daemon too. */
static json_t *write_bundle(const struct shard *shard, struct error *err)
{
    AUTO_JSON *options = json_object();
    struct invocation reader = {.options = options};
    client_init(&reader.client);
    reader.client.places = shard->places;
    AUTO_JSON *page = cli_call(&reader, "Studies", json_object(), false, err);
    json_t *written = page ? json_null() : NULL;
    if (json_array_size(json_object_get(page, "studies")))
        written = export_bundle(&reader, NULL, EXPORT_TRIALS | EXPORT_DATA, shard->output, err);
    client_close(&reader.client);
    return written;
}

json_t *shard_finish(struct shard *shard, struct invocation *invocation, json_t *outcome, struct error *err)
{
    AUTO_JSON *output = outcome;
    AUTO(free) char *folder = TAKE(shard->folder);
    client_close(&invocation->client);
    stop_daemon(shard);
    if (!output && err->code == ERR_NO_DAEMON)
        error_set(err, ERR_CANCELLED, "the shard's daemon stopped before the job ended");
    struct error failure = {0};
    AUTO_JSON *written = shard->output ? write_bundle(shard, &failure) : json_null();
    if (!written) {
        error_set(err, failure.code, "%s; nothing is lost: `HONE_DIR=%s hone export --trials --output FILE`",
                  failure.message, folder);
        return NULL;
    }
    folder_remove(folder);
    if (output && json_is_object(written))
        json_object_set(output, "bundle", written);
    else if (json_is_object(written))
        error_set(err, err->code, "%s (%s has %s)", err->message, shard->output,
                  show_count(json_get_int(written, "trials"), "trial"));
    return TAKE(output);
}
