/* Runs a program under the layer, as if hone were not in between. */
#include "client/cli/run/loader.h"
#include "client/cli/run/run.h"
#include "client/cli/terminal.h"
#include "client/layer/caches.h"
#include "common/base/file.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* In a build tree, or installed. */
static char *find_layer(struct error *err)
{
    static const char *const steps[] = {"../lib", HONE_LAYER_FROM_BIN};
    AUTO(free) char *self = realpath("/proc/self/exe", NULL);
    AUTO(free) char *folder = path_folder(self ? self : "");
    for (size_t i = 0; i < COUNT(steps); i++) {
        AUTO(free) char *path = str_format("%s/%s/" LAYER_FILE, folder, steps[i]);
        AUTO(free) char *real = realpath(path, NULL);
        if (real && !strchr(real, ':'))
            return TAKE(real);
        if (real) {
            error_set(err, ERR_FAILED, "%s: OPENCL_LAYERS cannot hold a path with a colon: move hone", real);
            return NULL;
        }
    }
    error_set(err, ERR_NOT_FOUND, LAYER_FILE " is not in %s/" HONE_LAYER_FROM_BIN ": install hone again",
              folder);
    return NULL;
}

void run_leave_layer(void)
{
    const char *given = getenv("OPENCL_LAYERS");
    AUTO(free) char *copy = str_dup(given ? given : "");
    AUTO_BUF others = {0};
    for (char *rest = copy, *layer; (layer = strsep(&rest, ":"));)
        if (*layer && !str_ends(layer, LAYER_FILE))
            buf_printf(&others, "%s%s", others.size ? ":" : "", layer);
    if (others.size)
        setenv("OPENCL_LAYERS", others.data, true);
    else
        unsetenv("OPENCL_LAYERS");
    unsetenv(LEDGER_VARIABLE);
    unsetenv(TOLERANCE_VARIABLE);
}

/* The program may change its working folder. */
static void anchor_variable(const char *name)
{
    const char *value = getenv(name);
    AUTO(free) char *here = getcwd(NULL, 0);
    AUTO(free) char *path = value && *value && here ? path_join(here, value) : NULL;
    if (path)
        setenv(name, path, true);
}

static _Noreturn void become(const struct run *run, const char *layer, json_t *variables, char *const *words)
{
    const char *name;
    json_t *value;
    json_object_foreach (variables, name, value)
        setenv(name, json_string_value(value), true);
    if (run->folder)
        loader_replace(run->folder);
    /* The last layer in the list is the one next to the program. */
    const char *others = getenv("OPENCL_LAYERS");
    AUTO(free) char *layers = str_format("%s%s%s", others ? others : "", others ? ":" : "", layer);
    setenv("OPENCL_LAYERS", layers, true);
    anchor_variable("HONE_DIR");
    anchor_variable("HONE_SOCKET");
    if (run->folder && run->ledger)
        setenv(LEDGER_VARIABLE, run->folder, true);
    if (run->tolerance)
        setenv(TOLERANCE_VARIABLE, value_show(value_real(run->tolerance)).text, true);
    execvp(words[0], words);
    int status = errno == ENOENT ? 127 : 126; /* as a shell has them */
    say(stderr, "hone: %s: %m\n", words[0]);
    if (run->ledger)
        run->ledger->unstarted = true;
    _exit(status);
}

/* A terminal's own signals have reached the program already, but for a hang-up. */
static int relay_until_end(pid_t child, const sigset_t *signals)
{
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        int number = sigwaitinfo(signals, &info);
        bool is_from_another = number > 0 && info.si_code <= 0 && info.si_pid != child;
        if (number != SIGCHLD && (is_from_another || number == SIGHUP))
            kill(child, number);
    }
    return status;
}

static int fatal_signal;

static void die_likewise(void)
{
    fflush(NULL);
    /* The core that matters is the program's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    prctl(PR_SET_DUMPABLE, 0);
    signal(fatal_signal, SIG_DFL);
    raise(fatal_signal);
}

bool run_program(struct run *run, struct invocation *invocation, struct error *err)
{
    static const int relayed[] = {SIGHUP,  SIGINT,  SIGQUIT,  SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGWINCH, SIGCHLD};
    AUTO(free) char *layer = find_layer(err);
    if (!layer)
        return false;
    run_leave_layer();
    AUTO(free) char **words = NEW_ARRAY(char *, invocation->operand_count + 1);
    memcpy(words, invocation->operands, invocation->operand_count * sizeof *words);
    SCOPED(cache_plan_clear) struct cache_plan caches = caches_plan(words[0]);

    sigset_t signals, before;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT(relayed); i++)
        sigaddset(&signals, relayed[i]);
    sigprocmask(SIG_BLOCK, &signals, &before);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be relayed */
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &before, NULL);
        become(run, layer, caches.variables, words);
    }
    if (child < 0)
        return FAIL_ERRNO(err, words[0]);
    int status = relay_until_end(child, &signals);
    /* What is still pending was meant for the program. */
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    /* A reader that has gone must not change the exit status. */
    signal(SIGPIPE, SIG_IGN);

    if (run->ledger && run->ledger->attached)
        caches_mark_seen(&caches);
    run->was_killed = WIFSIGNALED(status);
    invocation->exit_status = run->was_killed ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    if (run->was_killed) {
        fatal_signal = WTERMSIG(status);
        atexit(die_likewise);
    }
    return true;
}
