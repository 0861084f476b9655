/* Which launches the watch samples, in programs that run on a simulated clock. */
#include "client/layer/schedule.h"
#include "tests/unit/unit.h"

static const struct arg one_int = {.kind = ARG_VALUE, .type = {.size = sizeof(int32_t)}};

struct program {
    struct watch_budget budget;
    double now, watched;
};

struct kernel {
    struct schedule *schedule;
    struct watch_cost cost;
};

static struct kernel add_kernel(struct program *program, double launch, double watch)
{
    struct watch_cost cost = {1, watch, launch};
    struct kernel kernel = {schedule_new(&program->budget, &one_int, 1, cost, 7), cost};
    schedule_note_values(kernel.schedule, &(struct given){.bytes = (unsigned char *)&(uint64_t){0}});
    return kernel;
}

/* Whether it was watched. The program waits for each launch. */
static bool launch(struct program *program, const struct kernel *kernel, uint64_t scalar)
{
    struct given given = {.bytes = (unsigned char *)&scalar};
    bool is_picked = schedule_picks(kernel->schedule, program->now, 1, &given);
    if (is_picked) {
        schedule_note_values(kernel->schedule, &given);
        schedule_note_cost(kernel->schedule, kernel->cost);
        program->now += kernel->cost.watch;
        program->watched += kernel->cost.watch;
    }
    program->now += kernel->cost.launch;
    return is_picked;
}

TEST(samples_take_about_their_share_however_slow_the_original_is)
{
    for (int slower = 3; slower <= 3000; slower *= 10) {
        struct program program = {0};
        struct kernel kernel = add_kernel(&program, 1e-4, 1e-4 * slower);
        for (uint64_t step = 0; step < 2000000; step++) {
            launch(&program, &kernel, step);
            assert_true(program.watched <= WATCH_SHARE * (program.now + 1e-4) + WATCH_GRACE);
        }
        assert_true(program.watched > 0.8 * WATCH_SHARE * program.now);
        schedule_free(kernel.schedule);
    }
}

TEST(a_cheap_kernel_leaves_a_costly_one_its_samples)
{
    struct program program = {0};
    struct kernel cheap = add_kernel(&program, 1e-4, 1e-3), costly = add_kernel(&program, 1e-4, 0.1);
    size_t picked = 0;
    for (size_t i = 0; i < 500000; i++) {
        launch(&program, &cheap, 0);
        picked += launch(&program, &costly, 0);
    }
    assert_in_range(picked, 4, 5);
    assert_true(program.watched <= WATCH_SHARE * program.now);
    schedule_free(cheap.schedule);
    schedule_free(costly.schedule);
}

TEST(samples_do_not_keep_step_with_a_loop_that_pauses)
{
    enum { STEPS = 8 };
    struct program program = {0};
    struct kernel kernel = add_kernel(&program, 1e-6, 0.01);
    size_t picked[STEPS] = {0};
    for (size_t frame = 0; frame < 40000; frame++) {
        program.now += 0.02;
        for (size_t step = 0; step < STEPS; step++)
            picked[step] += launch(&program, &kernel, 0);
    }
    for (size_t step = 0; step < STEPS; step++)
        assert_in_range(picked[step], 60, 140);
    schedule_free(kernel.schedule);
}

TEST(a_new_value_of_a_flag_is_picked_once)
{
    struct program program = {0};
    struct kernel kernel = add_kernel(&program, 1e-4, 1e-3);
    assert_false(launch(&program, &kernel, 0));
    assert_true(launch(&program, &kernel, 1));
    assert_false(launch(&program, &kernel, 1));
    assert_false(launch(&program, &kernel, 0));
    schedule_free(kernel.schedule);
}

TEST(a_program_that_runs_ahead_of_the_device_is_sampled_too)
{
    struct program program = {0};
    struct kernel kernel = add_kernel(&program, 1e-3, 1e-2);
    struct given given = {.bytes = (unsigned char *)&(uint64_t){0}};
    size_t launches = 1;
    while (launches < 5000 && !schedule_picks(kernel.schedule, 0, 1, &given))
        launches++;
    assert_in_range(launches, 1000, 2001);
    schedule_free(kernel.schedule);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_take_about_their_share_however_slow_the_original_is),
        cmocka_unit_test(a_cheap_kernel_leaves_a_costly_one_its_samples),
        cmocka_unit_test(samples_do_not_keep_step_with_a_loop_that_pauses),
        cmocka_unit_test(a_new_value_of_a_flag_is_picked_once),
        cmocka_unit_test(a_program_that_runs_ahead_of_the_device_is_sampled_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
