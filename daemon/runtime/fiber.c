#include "daemon/runtime/fiber.h"

#include <assert.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer) && !defined(__SANITIZE_ADDRESS__)
#define __SANITIZE_ADDRESS__ 1 // NOLINT(bugprone-reserved-identifier)
#endif
#endif
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define LEAVING_FOR(saved, bottom, size) __sanitizer_start_switch_fiber(saved, bottom, size)
#define ARRIVED(saved, bottom, size) __sanitizer_finish_switch_fiber(saved, bottom, size)
#define FORGET_FRAMES(bottom, size) __asan_unpoison_memory_region(bottom, size)
#else
#define LEAVING_FOR(saved, bottom, size) ((void)(saved))
#define ARRIVED(saved, bottom, size) ((void)(saved))
#define FORGET_FRAMES(bottom, size) ((void)0)
#endif

/* Only the pages of a stack that are touched take memory. */
enum { STACK_BYTES = 2 << 20, GUARD_BYTES = 1 << 16, SPARE_FIBERS = 8 };

struct fiber {
    ucontext_t context;
    char *stack;
    void (*run)(void *); /* NULL once it has returned */
    void *argument;
    struct team *team;
    bool is_ready;
    STAILQ_ENTRY(fiber) link;
};
STAILQ_HEAD(fiber_queue, fiber);

struct waiter {
    struct fiber *fiber;
    struct waiter *next;
    bool notified;
};

static struct {
    uv_loop_t *loop;
    uv_idle_t idle;
    /* The descriptors that fibers wait for. A uv_poll_t for each wait would take eight system calls. */
    int waited_fd;
    uv_poll_t waited;
    size_t waited_count;
    ucontext_t context;
    const void *stack_bottom;
    size_t stack_size;
    struct fiber *current;
    struct fiber_queue ready, spare;
    size_t spare_count;
    uint64_t round;
} scheduler;

static void suspend(void)
{
    struct fiber *fiber = scheduler.current;
    assert(fiber);
    void *saved = NULL;
    LEAVING_FOR(&saved, scheduler.stack_bottom, scheduler.stack_size);
    swapcontext(&fiber->context, &scheduler.context);
    ARRIVED(saved, &scheduler.stack_bottom, &scheduler.stack_size);
}

/* A stack serves one function after another, which spares a short request the cost of a new one. */
static void fiber_main(void)
{
    ARRIVED(NULL, &scheduler.stack_bottom, &scheduler.stack_size);
    for (struct fiber *fiber = scheduler.current;; suspend()) {
        assert(fiber->run);
        fiber->run(fiber->argument);
        fiber->run = NULL;
        if (fiber->team) {
            fiber->team->running--;
            event_notify(&fiber->team->ended);
        }
    }
}

static void fiber_free(struct fiber *fiber)
{
    /* fiber_main never returns, so its red zones would lie in whatever is mapped here next. */
    FORGET_FRAMES(fiber->stack, STACK_BYTES);
    munmap(fiber->stack, STACK_BYTES);
    free(fiber);
}

static void resume(struct fiber *fiber)
{
    void *saved = NULL;
    fiber->is_ready = false;
    scheduler.current = fiber;
    LEAVING_FOR(&saved, fiber->stack, STACK_BYTES);
    swapcontext(&scheduler.context, &fiber->context);
    ARRIVED(saved, NULL, NULL);
    scheduler.current = NULL;
    if (fiber->run)
        return;
    if (scheduler.spare_count == SPARE_FIBERS) {
        fiber_free(fiber);
        return;
    }
    STAILQ_INSERT_HEAD(&scheduler.spare, fiber, link);
    scheduler.spare_count++;
}

/* Those that become ready meanwhile wait for the next turn, so that the loop polls in between. */
static void run_ready(uv_idle_t *idle)
{
    struct fiber_queue batch = STAILQ_HEAD_INITIALIZER(batch);
    STAILQ_CONCAT(&batch, &scheduler.ready);
    uv_idle_stop(idle);
    scheduler.round++;
    for (struct fiber *fiber; (fiber = STAILQ_FIRST(&batch));) {
        STAILQ_REMOVE_HEAD(&batch, link);
        resume(fiber);
    }
}

static void wake(struct fiber *fiber)
{
    if (fiber->is_ready)
        return;
    fiber->is_ready = true;
    STAILQ_INSERT_TAIL(&scheduler.ready, fiber, link);
    uv_idle_start(&scheduler.idle, run_ready);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    (void)poll, (void)status, (void)events;
    /* All in one turn, or a user with many connections would have several before the next user had one. */
    AUTO(free) struct epoll_event *ready = NEW_ARRAY(struct epoll_event, scheduler.waited_count);
    int count = epoll_wait(scheduler.waited_fd, ready, (int)scheduler.waited_count, 0);
    for (int i = 0; i < count; i++)
        event_notify(ready[i].data.ptr);
}

void fibers_start(uv_loop_t *loop)
{
    scheduler.loop = loop;
    STAILQ_INIT(&scheduler.ready);
    STAILQ_INIT(&scheduler.spare);
    uv_idle_init(loop, &scheduler.idle);
    scheduler.waited_fd = epoll_create1(EPOLL_CLOEXEC);
    if (uv_poll_init(loop, &scheduler.waited, scheduler.waited_fd) < 0)
        abort();
    uv_poll_start(&scheduler.waited, UV_READABLE, on_ready);
    uv_unref((uv_handle_t *)&scheduler.waited);
}

void fibers_stop(void)
{
    for (struct fiber *fiber; (fiber = STAILQ_FIRST(&scheduler.spare)); fiber_free(fiber))
        STAILQ_REMOVE_HEAD(&scheduler.spare, link);
    uv_close((uv_handle_t *)&scheduler.idle, NULL);
    uv_close((uv_handle_t *)&scheduler.waited, NULL);
    close(scheduler.waited_fd);
}

uv_loop_t *fibers_loop(void)
{
    return scheduler.loop;
}

uint64_t fibers_round(void)
{
    return scheduler.round;
}

static struct fiber *fiber_new(void)
{
    struct fiber *volatile fiber = NEW(struct fiber);
    void *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    fiber->stack = mem_must(stack == MAP_FAILED ? NULL : stack);
    mprotect(fiber->stack, GUARD_BYTES, PROT_NONE);
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_BYTES};
    makecontext(&fiber->context, fiber_main, 0);
    /* Told of the stack above, AddressSanitizer would wipe its record of it at every switch. */
    fiber->context.uc_stack = (stack_t){0};
    return fiber;
}

void fiber_start(struct team *team, void (*run)(void *), void *argument)
{
    struct fiber *fiber = STAILQ_FIRST(&scheduler.spare);
    if (fiber) {
        STAILQ_REMOVE_HEAD(&scheduler.spare, link);
        scheduler.spare_count--;
    } else {
        fiber = fiber_new();
    }
    fiber->run = run;
    fiber->argument = argument;
    fiber->team = team;
    if (team)
        team->running++;
    wake(fiber);
}

void team_join(struct team *team)
{
    while (team->running)
        event_wait(&team->ended, INFINITY);
}

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static void on_deadline(uv_timer_t *timer)
{
    wake(timer->data);
}

static void suspend_until(double deadline)
{
    if (isinf(deadline)) {
        suspend();
        return;
    }
    uv_timer_t *timer = NEW(uv_timer_t);
    uv_timer_init(scheduler.loop, timer);
    timer->data = scheduler.current;
    uv_update_time(scheduler.loop);
    /* One more millisecond, since the loop's clock is rounded down. */
    uv_timer_start(timer, on_deadline, (uint64_t)(1e3 * fmin(fmax(deadline - clock_now(), 0), 1e9)) + 2, 0);
    suspend();
    uv_close((uv_handle_t *)timer, free_handle);
}

bool event_wait(struct event *event, double deadline)
{
    struct waiter self = {scheduler.current}, **at = &event->first;
    while (*at)
        at = &(*at)->next;
    *at = &self;
    suspend_until(deadline);
    if (!self.notified) {
        for (at = &event->first; *at != &self;)
            at = &(*at)->next;
        *at = self.next;
    }
    return self.notified; // NOLINT(clang-analyzer-core.StackAddressEscape): event_notify has unlinked it
}

void event_notify(struct event *event)
{
    for (struct waiter *waiter = TAKE(event->first); waiter; waiter = waiter->next) {
        waiter->notified = true;
        wake(waiter->fiber);
    }
}

void *fiber_argument(void)
{
    return scheduler.current->argument;
}

void fiber_yield(void)
{
    wake(scheduler.current);
    suspend();
}

void fiber_sleep(double deadline)
{
    assert(isfinite(deadline));
    suspend_until(deadline);
}

bool fiber_wait_fd(int fd, bool to_write, double deadline)
{
    struct event ready = {0};
    struct epoll_event wanted = {to_write ? EPOLLOUT : EPOLLIN, {.ptr = &ready}};
    if (epoll_ctl(scheduler.waited_fd, EPOLL_CTL_ADD, fd, &wanted) < 0)
        return false;
    if (!scheduler.waited_count++)
        uv_ref((uv_handle_t *)&scheduler.waited);
    bool is_ready = event_wait(&ready, deadline);
    if (!--scheduler.waited_count)
        uv_unref((uv_handle_t *)&scheduler.waited);
    epoll_ctl(scheduler.waited_fd, EPOLL_CTL_DEL, fd, NULL);
    return is_ready;
}

struct offload {
    uv_work_t request;
    void (*work)(void *);
    void *argument;
    struct fiber *fiber;
};

static void do_work(uv_work_t *request)
{
    struct offload *offload = (struct offload *)request;
    offload->work(offload->argument);
}

static void after_work(uv_work_t *request, int status)
{
    (void)status;
    wake(((struct offload *)request)->fiber);
}

void fiber_offload(void (*work)(void *), void *argument)
{
    struct offload offload = {.work = work, .argument = argument, .fiber = scheduler.current};
    uv_queue_work(scheduler.loop, &offload.request, do_work, after_work);
    suspend();
}

void lock_take(struct lock *lock)
{
    for (uint64_t ticket = lock->next++; lock->serving != ticket;)
        event_wait(&lock->moved, INFINITY);
}

void lock_give(struct lock *lock)
{
    lock->serving++;
    event_notify(&lock->moved);
}
