/* The layer never runs Clang. Where a launch's buffers are large, it asks `hone run` what the kernel touches.
 * A process of its own answers, as this one is busy passing signals on. */
#include "client/cli/run/capture_facts.h"
#include "client/cli/run/touched.h"
#include "common/base/clock.h"
#include "common/base/file.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool answer(const void *argument, struct error *err)
{
    const struct run *run = argument;
    const struct ledger *ledger = run->ledger;
    AUTO(free) char *folder = ledger_capture_folder(run->folder, ledger->question);
    AUTO(free) char *path = path_join(folder, TOUCHED_FILE);
    AUTO_JSON *launch = capture_read_launch(folder, err);
    AUTO(facts_free) struct facts *facts =
        launch ? capture_facts_with_extents(run, &ledger->kernels[ledger->question_kernel], launch, err)
               : NULL;
    AUTO_JSON *touched = facts ? touched_by_launch(facts, launch) : NULL;
    AUTO(free) char *text = touched ? json_compact(touched) : NULL;
    return text && file_write(path, text, strlen(text), err);
}

/* It has a process group of its own, so that a Ctrl-C which the program outlives does not end it. */
static pid_t start_answering(const struct run *run)
{
    pid_t parent = getpid(), child = fork();
    if (child > 0)
        setpgid(child, child);
    if (child)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* What a driver prints is not the program's output, and a pipe of the program's must be free to close. */
    if (!freopen("/dev/null", "r", stdin) || !freopen("/dev/null", "w", stdout) ||
        !freopen("/dev/null", "w", stderr))
        _exit(1);
    run_leave_layer();
    while (getppid() == parent && TEMP_FAILURE_RETRY(sem_wait(&run->ledger->asked)) == 0) {
        struct error ignored;
        capture_in_child(answer, run, &ignored);
        run->ledger->question = 0;
    }
    _exit(0);
}

bool run_attend(struct run *run, struct invocation *invocation, struct error *err)
{
    struct ledger *ledger = run->ledger;
    pid_t answerer = ledger && ledger->capture ? start_answering(run) : -1;
    if (answerer > 0)
        ledger->takes_questions = true;
    double start = clock_now();
    bool ran = run_program(run, invocation, err);
    run->wall_ms = 1e3 * (clock_now() - start);
    /* The program may have left processes behind. */
    if (ledger) {
        ledger->takes_questions = false;
        ledger->capture = false;
    }
    if (answerer > 0) {
        kill(-answerer, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(answerer, NULL, 0));
    }
    return ran;
}
