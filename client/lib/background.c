/* The library's own threads, and what the process's exit does about them. */
#include "client/lib/entry.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { EXIT_SECONDS = 5, MOST_EXIT_HANDLERS = 8 };

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t ended;
    size_t running[2];     /* by `uses_driver` */
    _Atomic pid_t process; /* whose threads they are: a forked child has none of them */
    atomic_bool ending;
    struct timespec last_moment;
    int exit_handlers;
} threads = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

struct thread_work {
    bool (*work)(void *, struct error *);
    void *argument;
    bool uses_driver;
};

bool background_is_ending(void)
{
    return threads.ending;
}

/* A thread that is inside the driver while the driver's own exit handlers run would crash the exit. */
static void await_threads(void)
{
    if (threads.process != getpid())
        return;
    pthread_mutex_lock(&threads.mutex);
    if (!atomic_exchange(&threads.ending, true)) {
        clock_gettime(CLOCK_MONOTONIC, &threads.last_moment);
        threads.last_moment.tv_sec += EXIT_SECONDS;
    }
    while (threads.running[true])
        pthread_cond_wait(&threads.ended, &threads.mutex);
    while (threads.running[false] &&
           pthread_cond_clockwait(&threads.ended, &threads.mutex, CLOCK_MONOTONIC, &threads.last_moment) == 0)
        continue;
    pthread_mutex_unlock(&threads.mutex);
}

/* glibc's call behind C++'s thread_local objects. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *in_library);

static void await_threads_first(void *unused)
{
    (void)unused;
    await_threads();
}

/* A driver may load its compiler in the middle of one of our threads' builds, as NVIDIA's does, and the
 * compiler's exit handlers are then newer than any of ours. Only the exiting thread's destructors run
 * before them all. Another thread's would also run when it merely ends. */
__attribute__((constructor)) static void await_before_all_handlers(void)
{
    if (gettid() == getpid())
        __cxa_thread_atexit_impl(await_threads_first, NULL, &threads);
}

static void count_in(bool uses_driver)
{
    pthread_mutex_lock(&threads.mutex);
    /* This is for an exit from another thread than the main one. Handlers run newest first and a driver
     * adds its own as it goes, so the first few threads each add one. */
    if (threads.exit_handlers < MOST_EXIT_HANDLERS && atexit(await_threads) == 0)
        threads.exit_handlers++;
    if (atomic_exchange(&threads.process, getpid()) != getpid())
        memset(threads.running, 0, sizeof threads.running);
    threads.running[uses_driver]++;
    pthread_mutex_unlock(&threads.mutex);
}

static void count_out(struct thread_work *given)
{
    pthread_mutex_lock(&threads.mutex);
    threads.running[given->uses_driver]--;
    free(given);
    pthread_cond_broadcast(&threads.ended);
    pthread_mutex_unlock(&threads.mutex);
}

static void *run_thread(void *argument)
{
    struct thread_work *given = argument;
    struct error ignored;
    rescued(given->work, given->argument, &ignored);
    count_out(given);
    return NULL;
}

bool background_run(bool (*work)(void *argument, struct error *err), void *argument, bool uses_driver)
{
    struct thread_work *given = mem_dup(&(struct thread_work){work, argument, uses_driver}, sizeof *given);
    count_in(uses_driver);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, run_thread, given) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    else
        count_out(given);
    return started;
}
