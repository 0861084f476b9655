/* honed: starts each part in order, waits to be told to stop, and stops them in reverse. */
#include "daemon/runtime/db.h"
#include "daemon/runtime/folders.h"
#include "daemon/runtime/log.h"
#include "daemon/runtime/parse.h"
#include "daemon/runtime/settings.h"
#include "daemon/server/peer.h"
#include "daemon/server/staging.h"
#include "daemon/tuning/queue.h"
#include "daemon/tuning/renew.h"
#include "daemon/tuning/upgrade.h"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/stat.h>

#ifdef HONE_HAVE_SYSTEMD
#include <systemd/sd-daemon.h>
#else
#define sd_notify(unset, state) ((void)0)
#define sd_watchdog_enabled(unset, microseconds) ((void)(microseconds), 0)
#endif

static uv_signal_t signals[2];
static int exit_status;

static void on_signal(uv_signal_t *handle, int number)
{
    (void)handle, (void)number;
    stop_request();
}

static void feed_watchdog(void *unused)
{
    (void)unused;
    uint64_t microseconds = 0;
    while (!stop_requested && sd_watchdog_enabled(0, &microseconds) > 0) {
        sd_notify(0, "WATCHDOG=1");
        event_wait(&stop_event, clock_now() + 1e-6 * (double)microseconds / 3);
    }
}

/* Gives memory back when the last job ends, and notes when that was. */
static void tidy_when_idle(void *argument)
{
    double *busy_at = argument;
    while (!stop_requested) {
        event_wait(&queue_shortened, INFINITY);
        *busy_at = clock_now();
        if (!queue_length())
            malloc_trim(0);
    }
}

static void await_stop(const double *busy_at)
{
    while (!stop_requested) {
        bool busy = queue_length() || callers_connections() || turns_are_paused();
        double exit_at = (busy ? clock_now() : fmax(*busy_at, server_last_active())) + settings.idle_exit;
        if (settings.idle_exit && !busy && clock_now() >= exit_at)
            stop_request();
        else
            event_wait(&stop_event, settings.idle_exit ? exit_at : INFINITY);
    }
}

static void live(void *unused)
{
    (void)unused;
    struct error err;
    struct team chores = {0};
    double busy_at = 0;
    if (!queue_resume(&err)) {
        log_line(LEVEL_ERROR, "%s", err.message);
        exit_status = 1;
        stop_request();
    }
    server_start();
    renew_start(&chores);
    upgrade_start(&chores);
    fiber_start(&chores, feed_watchdog, NULL);
    fiber_start(&chores, tidy_when_idle, &busy_at);
    if (processes_unconfined())
        log_line(LEVEL_WARNING, "workers are not fully confined: %s", processes_unconfined());
    log_line(LEVEL_INFO, "version " HONE_VERSION_TEXT " is ready, with its database in %s",
             settings.places.state);
    sd_notify(0, "READY=1");

    await_stop(&busy_at);

    sd_notify(0, "STOPPING=1");
    server_stop_accepting();
    renew_stop();
    upgrade_stop();
    queue_stop();
    server_stop();
    event_notify(&queue_shortened);
    team_join(&chores);
    queue_stop(); /* what the last calls submitted, or the last renewal */
    for (size_t i = 0; i < COUNT(signals); i++)
        uv_close((uv_handle_t *)&signals[i], NULL);
}

static void prepare_process(void)
{
    umask(0077);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    /* Or each thread of the pool keeps a heap of its own, which malloc_trim does not shrink. */
    mallopt(M_ARENA_MAX, 2);
    /* Fixed, or it would rise with each long message, and the heap would keep the next one's memory. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    /* That fixes this one too, at a size that would have each lookup grow the heap and shrink it again. */
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
    /* Commits must not queue behind searches on several targets. */
    setenv("UV_THREADPOOL_SIZE", "8", 0);
}

int main(int argc, char **argv)
{
    struct error err;
    bool ok = settings_load(argc, argv, &err);
    log_start(settings.verbose ? LEVEL_DEBUG : LEVEL_INFO);
    prepare_process();
    parse_start();
    if (!ok || !folders_start(&err) || !db_start(&err) || !server_listen(&err)) {
        log_line(LEVEL_ERROR, "%s", err.message);
        db_stop();
        return ok ? 1 : 2;
    }
    staging_sweep();
    peers_start();

    uv_loop_t *loop = uv_default_loop();
    fibers_start(loop);
    for (size_t i = 0; i < COUNT(signals); i++) {
        uv_signal_init(loop, &signals[i]);
        uv_signal_start(&signals[i], on_signal, i ? SIGINT : SIGTERM);
    }
    fiber_start(NULL, live, NULL);
    uv_run(loop, UV_RUN_DEFAULT);

    fibers_stop();
    uv_run(loop, UV_RUN_DEFAULT);
    db_stop();
    log_line(LEVEL_INFO, "stopped");
    return uv_loop_close(loop) == 0 ? exit_status : 1;
}
