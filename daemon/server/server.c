#include "daemon/server/server.h"

#include "common/base/file.h"
#include "daemon/runtime/log.h"
#include "daemon/runtime/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ACTIVATED_FD = 3,
    BACKLOG = 4096,
    ACCEPTS_A_TURN = 32,
};

static struct {
    int fd;
    bool own_path, stopping;
    uv_poll_t poll;
    struct team fibers;
    double started_at;
} server = {-1};

bool stop_requested;
struct event stop_event;

void stop_request(void)
{
    stop_requested = true;
    event_notify(&stop_event);
}

double server_last_active(void)
{
    return fmax(server.started_at, connections_last_closed());
}

static bool is_activated(void)
{
    const char *pid = getenv("LISTEN_PID"), *fds = getenv("LISTEN_FDS");
    return pid && strtol(pid, NULL, 10) == getpid() && str_eq(fds, "1");
}

static bool clear_stale_socket(const char *path, struct error *err)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return true;
    if (!S_ISSOCK(status.st_mode))
        return FAIL(err, ERR_FAILED,
                    "%s is in the way, and is no socket: move it, or choose another --socket", path);
    AUTO_FD other = socket_connect(path, 0, err);
    if (other >= 0 || err->code == ERR_TIMEOUT)
        return FAIL(err, ERR_FAILED, "another honed is already running at %s: `hone stop` ends it", path);
    return unlink(path) == 0 || FAIL_ERRNO(err, path);
}

/* Others may then reach the socket by its name. What else lies there is private by its own mode. */
static bool open_folder(const char *folder, struct error *err)
{
    struct stat status;
    return (stat(folder, &status) == 0 &&
            (status.st_mode & 0011 || chmod(folder, status.st_mode | 0011) == 0)) ||
           FAIL_ERRNO(err, folder);
}

bool server_listen(struct error *err)
{
    if (is_activated()) {
        server.fd = ACTIVATED_FD;
        return (fcntl(server.fd, F_SETFD, FD_CLOEXEC) == 0 && fcntl(server.fd, F_SETFL, O_NONBLOCK) == 0) ||
               FAIL_ERRNO(err, "the socket from systemd");
    }
    const char *path = settings.places.socket;
    AUTO(free) char *folder = path_folder(path);
    struct sockaddr_un address;
    AUTO_FD folder_fd = -1;
    if (!folder_make(folder, err) || (settings.shared && !open_folder(folder, err)) ||
        !clear_stale_socket(path, err) || !socket_address(path, &address, &folder_fd, err))
        return false;
    server.fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (server.fd < 0 || bind(server.fd, (struct sockaddr *)&address, sizeof address) < 0)
        return FAIL_ERRNO(err, path);
    server.own_path = true;
    return (chmod(path, settings.shared ? 0666 : 0600) == 0 && listen(server.fd, BACKLOG) == 0) ||
           FAIL_ERRNO(err, path);
}

static void on_callers(uv_poll_t *watcher, int status, int events);

/* Out of descriptors, the socket stays readable, and polling it would spin. */
static void rest_then_accept(void *unused)
{
    (void)unused;
    log_line(LEVEL_WARNING, "out of file descriptors: callers wait");
    event_wait(&stop_event, clock_now() + 0.5);
    if (!server.stopping)
        uv_poll_start(&server.poll, UV_READABLE, on_callers);
}

/* An accept that finds nobody costs as much as one that does, and the last caller would wait for it. A lone
 * caller is not even made to wait for the question: the loop's next turn finds any other. */
static bool has_more_callers(void)
{
    return callers_connections() > 1 && poll(&(struct pollfd){server.fd, POLLIN}, 1, 0) > 0;
}

static void on_callers(uv_poll_t *watcher, int status, int events)
{
    (void)status, (void)events;
    int fd = 0;
    for (int i = 0; fd >= 0 && i < ACCEPTS_A_TURN && (!i || has_more_callers()); i++)
        if ((fd = accept4(server.fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0)
            connections_admit(fd);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        uv_poll_stop(watcher);
        fiber_start(&server.fibers, rest_then_accept, NULL);
    }
}

void server_start(void)
{
    server.started_at = clock_now();
    uv_poll_init(fibers_loop(), &server.poll, server.fd);
    uv_poll_start(&server.poll, UV_READABLE, on_callers);
}

void server_stop_accepting(void)
{
    server.stopping = true;
    uv_close((uv_handle_t *)&server.poll, NULL);
    if (server.own_path)
        unlink(settings.places.socket);
    fd_close_at(&server.fd);
}

void server_stop(void)
{
    connections_stop();
    team_join(&server.fibers);
}
