/* Starting this user's own daemon. Its messages go to honed.log beside the database. */
#include "client/core/client.h"

#include "common/base/clock.h"
#include "common/base/file.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ALIVE_FD = 3, LONGEST_LOG = 1 << 20 };
#define START_SECONDS 15.0
#define RIVAL "another honed is already running"
#define IDLE_SECONDS "300"

char *client_daemon_program(void)
{
    Dl_info library = {0};
    dladdr(INTERFACE, &library);
    const char *const homes[] = {"/proc/self/exe", library.dli_fname};
    const char *const steps[] = {"honed", "../bin/honed", "../../bin/honed", "../../../bin/honed"};
    for (size_t i = 0; i < COUNT(homes); i++) {
        AUTO(free) char *file = homes[i] ? realpath(homes[i], NULL) : NULL;
        AUTO(free) char *folder = file ? path_folder(file) : NULL;
        for (size_t step = 0; folder && step < (i ? COUNT(steps) : 1); step++) {
            AUTO(free) char *path = path_join(folder, steps[step]);
            if (access(path, X_OK) == 0)
                return TAKE(path);
        }
    }
    return str_dup("honed");
}

/* Through a child that is made with no exit signal and ends at once, so that an application gets neither a
 * SIGCHLD nor a zombie. Returns an errno. */
static int spawn_orphan(char *const *arguments, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes)
{
    pid_t child = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
    if (child == 0)
        syscall(SYS_exit_group, posix_spawnp(&child, arguments[0], actions, attributes, arguments, environ));
    int status = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, __WCLONE)) < 0)
        return errno;
    return WEXITSTATUS(status);
}

/* The daemon holds `alive` for as long as it runs. */
static bool spawn_daemon(const struct places *places, int log, int alive, struct error *err)
{
    AUTO(free) char *program = client_daemon_program();
    const char *arguments[] = {program,       "--socket",    places->socket, "--state-dir", places->state,
                               "--cache-dir", places->cache, "--idle-exit",  IDLE_SECONDS,  NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, alive, ALIVE_FD);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, ALIVE_FD + 1);
    posix_spawn_file_actions_addchdir_np(&actions, "/");
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    errno = spawn_orphan((char *const *)arguments, &actions, &attributes);
    bool ok = !errno || FAIL(err, ERR_NO_DAEMON, "%s could not be started: %m", program);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return ok;
}

/* Other daemons may be writing to the log too, as they start or stop. */
static bool explain_exit(int log, const char *path, off_t from, struct error *err)
{
    char text[8192] = "";
    if (pread(log, text, sizeof text - 1, from) <= 0)
        return FAIL(err, ERR_NO_DAEMON,
                    "the daemon did not start, and wrote nothing to %s: is that disk full?", path);
    const char *message = text;
    for (const char *at = text; !str_starts(message, RIVAL) && (at = strstr(at, "honed: "));)
        message = at += strlen("honed: ");
    return FAIL(err, ERR_NO_DAEMON, "the daemon did not start: %.*s", (int)strcspn(message, "\n"), message);
}

static bool start_once(struct client *client, double deadline, struct error *err)
{
    AUTO(free) char *path = path_join(client->places.state, "honed.log");
    if (!folder_make(client->places.state, err))
        return false;
    AUTO_FD log = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0)
        return FAIL_ERRNO(err, path);
    /* One process at a time, or the daemons that lose would starve the one that wins. No child inherits this
     * kind of lock, and closing the log ends it. */
    if (lockf(log, F_TLOCK, 0) < 0 && (errno == EAGAIN || errno == EACCES))
        return FAIL(err, ERR_NO_DAEMON, RIVAL ", but does not answer yet: see %s", path);
    if (client_connect(client, deadline, err))
        return true;
    int ends[2];
    if ((lseek(log, 0, SEEK_END) > LONGEST_LOG && ftruncate(log, 0) < 0) || pipe2(ends, O_CLOEXEC) < 0)
        return FAIL_ERRNO(err, path);
    AUTO_FD gone = ends[0];
    off_t from = lseek(log, 0, SEEK_END);
    bool spawned = spawn_daemon(&client->places, log, ends[1], err);
    close(ends[1]);
    for (bool exited = false; spawned && !exited && clock_now() < deadline;) {
        exited = poll(&(struct pollfd){gone, POLLIN}, 1, 5) > 0;
        if (client_connect(client, deadline, err))
            return true;
    }
    return spawned && explain_exit(log, path, from, err);
}

bool client_connect_or_start(struct client *client, struct error *err)
{
    double deadline = clock_now() + START_SECONDS;
    while (!client_connect(client, deadline, err)) {
        if (err->code != ERR_NO_DAEMON || !client->places.own)
            return false;
        if (start_once(client, deadline, err))
            return true;
        /* Another one is just starting, or just stopping. */
        if (!strstr(err->message, RIVAL) || clock_now() >= deadline)
            return false;
        usleep(100000);
    }
    return true;
}
