#include "daemon/runtime/fiber.h"
#include "tests/unit/unit.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

static char trace[32];
static struct lock lock;
static struct event event;

static void mark(char letter)
{
    trace[strlen(trace)] = letter;
}

/* Runs it as the only fiber, and shows that nothing is left on the loop. */
static const char *run(void (*body)(void *))
{
    uv_loop_t loop;
    memset(trace, 0, sizeof trace);
    uv_loop_init(&loop);
    fibers_start(&loop);
    fiber_start(NULL, body, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    fibers_stop();
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
    return trace;
}

static void hold_twice(void *letter)
{
    for (int i = 0; i < 2; i++) {
        lock_take(&lock);
        mark(*(char *)letter);
        fiber_yield();
        mark(*(char *)letter);
        lock_give(&lock);
    }
}

static void contend(void *unused)
{
    (void)unused;
    struct team team = {0};
    for (const char *letter = "abc"; *letter; letter++)
        fiber_start(&team, hold_twice, (void *)letter);
    team_join(&team);
    mark('.');
}

TEST(a_lock_is_granted_in_the_order_asked)
{
    assert_string_equal(run(contend), "aabbccaabbcc.");
}

static void wait_briefly(void *unused)
{
    (void)unused;
    double deadline = clock_now() + 0.01;
    mark(!event_wait(&event, deadline) && clock_now() >= deadline ? 't' : '!');
    event_notify(&event);
}

static void wait_long(void *unused)
{
    (void)unused;
    fiber_start(NULL, wait_briefly, NULL);
    mark(event_wait(&event, clock_now() + 1000) ? 'n' : '!');
}

TEST(a_wait_ends_by_its_deadline_or_by_notice)
{
    assert_string_equal(run(wait_long), "tn");
}

static int ends[2];

static void write_elsewhere(void *loop_thread)
{
    if (!pthread_equal(pthread_self(), *(pthread_t *)loop_thread) && write(ends[1], "x", 1) == 1)
        mark('w');
}

static void read_pipe(void *unused)
{
    (void)unused;
    mark(fiber_wait_fd(ends[0], false, clock_now()) ? '!' : 'e');
    fiber_offload(write_elsewhere, &(pthread_t){pthread_self()});
    mark(fiber_wait_fd(ends[0], false, INFINITY) ? 'r' : '!');
}

TEST(offloaded_work_runs_on_another_thread)
{
    assert_int_equal(pipe(ends), 0);
    assert_string_equal(run(read_pipe), "ewr");
}

static uint64_t first_round, last_round;

static void wait_for_what_is_ready(void *unused)
{
    (void)unused;
    int fd = eventfd(1, 0);
    assert_true(fiber_wait_fd(fd, false, INFINITY));
    last_round = fibers_round();
    first_round = first_round ? first_round : last_round;
    close(fd);
}

static void wait_in_a_crowd(void *unused)
{
    (void)unused;
    for (int i = 0; i < 600; i++)
        fiber_start(NULL, wait_for_what_is_ready, NULL);
}

TEST(all_whose_descriptors_are_ready_run_in_one_round)
{
    run(wait_in_a_crowd);
    assert_int_not_equal(first_round, 0);
    assert_int_equal(first_round, last_round);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lock_is_granted_in_the_order_asked),
        cmocka_unit_test(a_wait_ends_by_its_deadline_or_by_notice),
        cmocka_unit_test(offloaded_work_runs_on_another_thread),
        cmocka_unit_test(all_whose_descriptors_are_ready_run_in_one_round),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
