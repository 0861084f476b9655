#include "daemon/crew/process.h"

#include "common/base/file.h"
#include "common/confine/child.h"
#include "common/source/environment.h"
#include "common/wire/drivers.h"
#include "daemon/runtime/fiber.h"
#include "daemon/runtime/parse.h"
#include "daemon/runtime/settings.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LAST_WORDS = 600 };
/* A process stuck in a driver may outlast SIGKILL. */
#define DYING_SECONDS 2.0

struct process {
    struct link link; /* first, so that the link's wait finds the process */
    uv_process_t handle;
    int messages; /* its standard error */
    bool pausable, exited, aborted, killed;
    int signal, status;
    void (*on_death)(void *owner, int signal);
    void *owner;
    struct event exit;
    LIST_ENTRY(process) entry;
};

static LIST_HEAD(, process) processes;
static double paused_since, paused_total; /* `paused_since` is 0 while they run */

double processes_clock(void)
{
    return (paused_since ? paused_since : clock_now()) - paused_total;
}

size_t processes_count(void)
{
    size_t count = 0;
    const struct process *process;
    LIST_FOREACH (process, &processes, entry)
        count++;
    return count;
}

static void send_signal(const struct process *process, int number)
{
    if (!process->exited)
        kill(-process->handle.pid, number);
}

void processes_pause(bool paused)
{
    if (!paused)
        paused_total += clock_now() - paused_since;
    paused_since = paused ? clock_now() : 0;
    struct process *process;
    LIST_FOREACH (process, &processes, entry)
        if (process->pausable)
            send_signal(process, paused ? SIGSTOP : SIGCONT);
}

const char *processes_unconfined(void)
{
    if (settings.no_confine)
        return "confinement is switched off (--no-confine)";
    if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) < 2)
        return "this kernel lacks Landlock (version 2, Linux 5.19): a job can read and write the daemon's "
               "files";
    if (prctl(PR_GET_SECCOMP) < 0)
        return "this kernel lacks seccomp: a job can reach sockets and signal the daemon";
    return NULL;
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

static void on_process_exit(uv_process_t *handle, int64_t status, int signal)
{
    struct process *process = handle->data;
    send_signal(process, SIGKILL); /* to any children that it left */
    process->exited = true;
    process->status = (int)status;
    process->signal = signal;
    if (signal && signal != SIGALRM && !process->killed && process->on_death)
        process->on_death(process->owner, signal);
    event_notify(&process->exit);
}

static bool wait_for_link(struct link *link, bool to_write, double deadline)
{
    const struct process *process = (struct process *)link;
    for (double left; (left = deadline - (process->pausable ? processes_clock() : clock_now())) > 0;)
        if (fiber_wait_fd(link->fd, to_write, clock_now() + fmax(left, 0.05)))
            return true;
    return false;
}

/* A worker runs its user's code, so its replies are no more to be trusted than a client's calls. */
static void parse_long_reply(void (*work)(void *), void *argument)
{
    parse_bounded(work, argument);
}

static char **make_arguments(struct arena *arena, const struct sandbox *sandbox)
{
    char **arguments = NULL;
    size_t count = 0;
    PUSH(arguments, count) =
        arena_own(arena, places_helper(sandbox->program ? sandbox->program : "hone-worker"));
    PUSH(arguments, count) = arena_own(arena, str_format("%d", getpid()));
    if (!settings.no_confine) {
        const char *fixed[] = {"confine", sandbox->cache, settings.places.state, settings.places.cache},
                   *name;
        for (size_t i = 0; i < COUNT(fixed); i++)
            PUSH(arguments, count) = (char *)fixed[i];
        json_t *path;
        json_object_foreach ((json_t *)sandbox->data, name, path)
            PUSH(arguments, count) = (char *)json_string_value(path);
    }
    PUSH(arguments, count) = NULL;
    return arena_own(arena, arguments);
}

/* Only what drivers read is passed on: a kernel can read its process's environment. */
static bool is_inherited(const char *variable, const struct sandbox *sandbox)
{
    static const char *const prefixes[] = {"LD_PRELOAD=", "ASAN_", "UBSAN_", "HONE_"};
    for (size_t i = 0; i < COUNT(prefixes); i++)
        if (str_starts(variable, prefixes[i]))
            return true;
    return !sandbox->driver && driver_reads(variable);
}

/* As NAME=VALUE, with a NULL at the end. */
static char **drivers_variables(struct arena *arena, const struct sandbox *sandbox)
{
    char **variables = NULL;
    size_t count = 0;
    for (char **variable = environ; *variable; variable++)
        if (is_inherited(*variable, sandbox))
            PUSH(variables, count) = *variable;
    AUTO_JSON *recorded = sandbox->driver ? driver_variables(sandbox->driver) : NULL;
    const char *name;
    json_t *value;
    json_object_foreach (recorded, name, value)
        PUSH(variables, count) = arena_own(arena, str_format("%s=%s", name, json_string_value(value)));
    PUSH(variables, count) = NULL;
    return arena_own(arena, variables);
}

static char **make_environment(struct arena *arena, const struct sandbox *sandbox)
{
    /* A job's workers share these, so that a runner finds what a builder compiled. */
    static const char *const caches[] = {
        "HOME=", "TMPDIR=", "XDG_CACHE_HOME=", "POCL_CACHE_DIR=", "CUDA_CACHE_PATH="};
    char **variables = NULL;
    size_t count = 0;
    AUTO(free) char *cold = str_format("%s/cold-%llx", sandbox->cache, (unsigned long long)uv_hrtime());
    for (size_t i = 0; i < COUNT(caches); i++)
        PUSH(variables, count) =
            arena_own(arena, str_format("%s%s", caches[i], sandbox->cold && i > 1 ? cold : sandbox->cache));
    for (char **variable = drivers_variables(arena, sandbox); *variable; variable++) {
        bool wanted = !environment_includes(*variable);
        for (size_t i = 0; i < COUNT(caches); i++)
            wanted &= !str_starts(*variable, caches[i]);
        if (wanted)
            PUSH(variables, count) = *variable;
    }
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)sandbox->environment, name, value)
        PUSH(variables, count) = arena_own(arena, str_format("%s=%s", name, json_string_value(value)));
    PUSH(variables, count) = NULL;
    return arena_own(arena, variables);
}

struct process *process_start(const struct sandbox *sandbox, bool pausable, struct error *err)
{
    int ends[2];
    AUTO_FD messages = memfd_create("hone-worker", MFD_CLOEXEC);
    if (messages < 0 || fcntl(messages, F_SETFL, O_APPEND) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        error_set_errno(err, "starting a worker");
        return NULL;
    }
    AUTO_ARENA arena = {0};
    char **arguments = make_arguments(&arena, sandbox);
    uv_stdio_container_t stdio[] = {{UV_IGNORE},
                                    {UV_IGNORE},
                                    {UV_INHERIT_FD, .data.fd = messages},
                                    [CHILD_FD] = {UV_INHERIT_FD, .data.fd = ends[1]}};
    struct process *process = NEW(struct process);
    int status = uv_spawn(fibers_loop(), &process->handle,
                          &(uv_process_options_t){.exit_cb = on_process_exit,
                                                  .file = arguments[0],
                                                  .args = arguments,
                                                  .env = make_environment(&arena, sandbox),
                                                  .cwd = sandbox->cache,
                                                  .flags = UV_PROCESS_DETACHED,
                                                  .stdio_count = COUNT(stdio),
                                                  .stdio = stdio});
    process->handle.data = process;
    close(ends[1]);
    if (status < 0) {
        error_set(err, ERR_FAILED, "%s: %s", arguments[0], uv_strerror(status));
        close(ends[0]);
        uv_close((uv_handle_t *)&TAKE(process)->handle, on_closed);
    } else {
        process->link = (struct link){ends[0], LINK_MAX_MESSAGE, wait_for_link, parse_long_reply};
        process->messages = messages;
        messages = -1; // NOLINT(clang-analyzer-deadcode.DeadStores): its cleanup reads it
        process->pausable = pausable;
        process->on_death = sandbox->on_death;
        process->owner = sandbox->owner;
        LIST_INSERT_HEAD(&processes, process, entry);
        if (pausable && paused_since)
            send_signal(process, SIGSTOP);
    }
    return process;
}

void process_spare_core(struct process *process)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) < 0)
        return;
    int first = 0;
    while (!CPU_ISSET(first, &cores))
        first++;
    CPU_CLR(first, &cores);
    sched_setaffinity(process->handle.pid, sizeof cores, &cores);
}

static void await_exit(struct process *process, double seconds)
{
    if (!process->exited)
        event_wait(&process->exit, clock_now() + seconds);
}

static void kill_now(struct process *process)
{
    process->killed = true;
    send_signal(process, SIGKILL);
    shutdown(process->link.fd, SHUT_RDWR);
}

void process_abort(struct process *process)
{
    process->aborted = true;
    kill_now(process);
}

bool process_is_alive(const struct process *process)
{
    return !process->exited && !process->killed;
}

void process_end(struct process *process)
{
    if (!process)
        return;
    kill_now(process);
    await_exit(process, DYING_SECONDS);
    LIST_REMOVE(process, entry);
    link_close(&process->link);
    close(process->messages);
    uv_close((uv_handle_t *)&process->handle, on_closed);
}

static void explain_death(struct process *process, struct error *err)
{
    char words[LAST_WORDS + 1] = "";
    if (pread(process->messages, words, LAST_WORDS, 0) < 0)
        *words = '\0';
    for (size_t length = strlen(words); length && words[length - 1] == '\n';)
        words[--length] = '\0';
    const char *colon = *words ? ": " : "";
    if (process->signal == SIGALRM)
        error_set(err, ERR_TIMEOUT, "a launch did not end in time");
    else if (process->signal)
        error_set(err, ERR_CRASHED, "the worker died of SIG%s%s%s", sigabbrev_np(process->signal), colon,
                  words);
    else
        error_set(err, ERR_CRASHED, "the worker ended with status %d%s%s", process->status, colon, words);
}

bool process_call(struct process *process, json_t *request, const struct buf *attached, double seconds,
                  struct message *reply, struct error *err)
{
    AUTO_JSON *owned = request;
    double deadline = (process->pausable ? processes_clock() : clock_now()) + seconds;
    if (process_is_alive(process) && ftruncate(process->messages, 0) < 0)
        return FAIL_ERRNO(err, "clearing a worker's messages");
    if (link_send(&process->link, owned, attached, deadline, err) &&
        link_receive(&process->link, reply, deadline, err)) {
        if (reply_unwrap(reply, err))
            return true;
        /* A driver that has faulted fails every later call, even in a new context. */
        if (err->code == ERR_CRASHED || err->code == ERR_DEVICE)
            kill_now(process);
        return false;
    }
    if (!process->aborted && err->code != ERR_TIMEOUT)
        await_exit(process, 0.5);
    if (process->aborted)
        error_set(err, ERR_CANCELLED, "cancelled");
    else if (err->code == ERR_TIMEOUT)
        error_set(err, ERR_TIMEOUT, "no answer within %.3g s", seconds);
    else
        explain_death(process, err);
    kill_now(process);
    return false;
}
