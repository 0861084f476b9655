#include "common/wire/places.h"

#include "common/base/clock.h"
#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static char *anchor;

void places_anchor(void)
{
    anchor = getcwd(NULL, 0);
}

static void set(char place[PATH_MAX], const char *folder, const char *rest)
{
    AUTO(free) char *here = NULL;
    if (folder[0] != '/')
        here = anchor ? str_dup(anchor) : getcwd(NULL, 0);
    snprintf(place, PATH_MAX, "%s%s%s%s", here ? here : "", here ? "/" : "", folder, rest);
}

static void set_xdg(char place[PATH_MAX], const char *name, const char *below_home)
{
    const char *folder = variable(name), *home = variable("HOME");
    if (folder)
        set(place, folder, "/hone");
    else
        set(place, home ? home : "/nonexistent", below_home);
}

void places_in_folder(struct places *out, const char *folder)
{
    set(out->socket, folder, "/hone.sock");
    set(out->state, folder, "");
    set(out->cache, folder, "/cache");
    out->own = true;
}

void places_for_user(struct places *out)
{
    const char *folder = variable("HONE_DIR"), *runtime = variable("XDG_RUNTIME_DIR");
    if (folder) {
        places_in_folder(out, folder);
        return;
    }
    set_xdg(out->state, "XDG_STATE_HOME", "/.local/state/hone");
    set_xdg(out->cache, "XDG_CACHE_HOME", "/.cache/hone");
    AUTO(free) char *state = str_dup(out->state);
    set(out->socket, runtime ? runtime : state, runtime ? "/hone/hone.sock" : "/hone.sock");
    out->own = true;
}

void places_for_daemon(struct places *out)
{
    const char *socket = variable("HONE_SOCKET");
    places_for_user(out);
    if (socket)
        set(out->socket, socket, "");
    out->own = !socket;
}

void places_for_client(struct places *out)
{
    places_for_daemon(out);
    if (out->own && !variable("HONE_DIR") && access(SYSTEM_SOCKET, F_OK) == 0) {
        set(out->socket, SYSTEM_SOCKET, "");
        out->own = false;
    }
}

char *places_database(const struct places *places)
{
    return path_join(places->state, "hone.db");
}

char *places_lock(const struct places *places)
{
    return path_join(places->state, "hone.lock");
}

char *places_helper(const char *name)
{
    /* Not realpath, which fails once an upgrade has replaced the program. */
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        *self = '\0';
    AUTO(free) char *folder = path_folder(self);
    AUTO(free) char *beside = path_join(folder, name);
    return access(beside, X_OK) == 0 ? TAKE(beside)
                                     : str_format("%s/" HONE_HELPERS_FROM_BIN "/%s", folder, name);
}

bool socket_address(const char *path, struct sockaddr_un *out, int *folder_fd, struct error *err)
{
    *out = (struct sockaddr_un){AF_UNIX};
    *folder_fd = -1;
    if ((size_t)snprintf(out->sun_path, sizeof out->sun_path, "%s", path) < sizeof out->sun_path)
        return true;
    AUTO(free) char *folder = path_folder(path);
    *folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (*folder_fd < 0)
        return FAIL_ERRNO(err, folder);
    size_t length =
        snprintf(out->sun_path, sizeof out->sun_path, "/proc/self/fd/%d/%s", *folder_fd, basename(path));
    return length < sizeof out->sun_path || FAIL(err, ERR_USAGE, "%s: the socket's name is too long", path);
}

int socket_connect(const char *path, double deadline, struct error *err)
{
    struct sockaddr_un address;
    AUTO_FD folder = -1;
    if (!socket_address(path, &address, &folder, err)) {
        err->code = ERR_NO_DAEMON;
        return -1;
    }
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    while (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0) {
        /* A full backlog cannot be polled for. */
        if (errno == EAGAIN && clock_now() < deadline) {
            usleep(500);
            continue;
        }
        if (errno == EAGAIN)
            error_set(err, ERR_TIMEOUT, "the daemon at %s takes no connections", path);
        else if (errno == ENOENT || errno == ECONNREFUSED || errno == ENOTDIR)
            error_set(err, ERR_NO_DAEMON, "no daemon is running at %s", path);
        else
            error_set(err, errno == EACCES ? ERR_DENIED : ERR_FAILED, "%s: %m", path);
        fd_close_at(&fd);
        break;
    }
    return fd;
}
