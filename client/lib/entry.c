/* What every entry point needs: errors, surviving a lack of memory, and background threads. */
#include "client/lib/library.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static _Thread_local struct error last_error;

const char *hone_version(void)
{
    return HONE_VERSION_TEXT;
}

const char *hone_last_error(void)
{
    return last_error.message;
}

cl_int refuse(cl_int status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(last_error.message, sizeof last_error.message, format, args);
    va_end(args);
    return status;
}

cl_int refuse_null(cl_int status)
{
    return *last_error.message ? status : refuse(status, "an argument is NULL");
}

static cl_int status_of(enum error_code code)
{
    return code == ERR_BUILD    ? CL_BUILD_PROGRAM_FAILURE
           : code == ERR_DEVICE ? CL_INVALID_DEVICE
           : code == ERR_USAGE  ? CL_INVALID_VALUE
                                : HONE_BAD_JOB;
}

cl_int guarded(bool (*work)(void *argument, struct error *err), void *argument)
{
    jmp_buf rescue, *outer = mem_rescue;
    struct error err;
    if (setjmp(rescue)) {
        mem_rescue = outer;
        return refuse(CL_OUT_OF_HOST_MEMORY, "out of memory");
    }
    mem_rescue = &rescue;
    bool ok = work(argument, &err);
    mem_rescue = outer;
    return ok ? CL_SUCCESS : refuse(status_of(err.code), "%s", err.message);
}

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t ended;
    size_t running;
    pid_t process; /* whose threads they are: a forked child has none of them */
} threads = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

struct errand {
    bool (*work)(void *, struct error *);
    void *argument;
};

/* A thread that is inside the driver while the driver's own exit handlers run would crash the exit. */
static void await_threads(void)
{
    if (threads.process != getpid())
        return;
    pthread_mutex_lock(&threads.mutex);
    while (threads.running)
        pthread_cond_wait(&threads.ended, &threads.mutex);
    pthread_mutex_unlock(&threads.mutex);
}

static void *run_errand(void *argument)
{
    struct errand errand = *(struct errand *)argument;
    free(argument);
    guarded(errand.work, errand.argument);
    pthread_mutex_lock(&threads.mutex);
    threads.running--;
    pthread_cond_broadcast(&threads.ended);
    pthread_mutex_unlock(&threads.mutex);
    return NULL;
}

void background_run(bool (*work)(void *argument, struct error *err), void *argument)
{
    enum { MOST_EXIT_HANDLERS = 8 };
    static int exit_handlers;
    struct errand *errand = mem_dup(&(struct errand){work, argument}, sizeof *errand);
    pthread_mutex_lock(&threads.mutex);
    /* Handlers run newest first, and a driver adds its own as it goes, so the first few threads each add one.
     */
    if (exit_handlers < MOST_EXIT_HANDLERS && atexit(await_threads) == 0)
        exit_handlers++;
    threads.running = (threads.process == getpid() ? threads.running : 0) + 1;
    threads.process = getpid();
    pthread_mutex_unlock(&threads.mutex);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, run_errand, errand) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    else
        run_errand(errand);
}
