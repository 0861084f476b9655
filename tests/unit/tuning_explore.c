/* The search's trials, and when it stops, on a fake device. */
#include "daemon/tuning/confirm.h"
#include "daemon/tuning/explore.h"
#include "tests/unit/tuning_fixture.h"

#define FEW "'specialize': false, 'parameters': {'A': [0, 1, 2, 3], 'IDLE': [0, 1]}"
#define MANY "'specialize': false, 'parameters': {'A': {'from': 0, 'to': 99}}"

static const char *stopped;

static void explore_now(void *choices)
{
    if (explore(&trials, choices, &stopped, &err))
        err.code = ERR_NONE;
}

static enum error_code run_search(struct choices choices)
{
    stopped = NULL;
    in_fiber(explore_now, &choices);
    return err.code;
}

static size_t count(enum outcome outcome)
{
    size_t found = 0;
    for (size_t i = 0; i < trials.count; i++)
        found += trials.list[i]->outcome == outcome;
    return found;
}

TEST(each_config_costs_one_trial_and_equal_code_is_timed_once)
{
    struct behaviour kernel[] = {
        {"'A': 1", 1, FAULT_WRONG}, {"'A': 2", 1, FAULT_CRASHES_WHEN_TIMED}, {"", 1}};
    prepare(FEW, kernel);
    assert_int_equal(run_search((struct choices){0}), ERR_NONE);
    assert_string_equal(stopped, "every config was tried");
    assert_int_equal(trials.started, 8);
    assert_int_equal(count(OUTCOME_OK), 2);
    assert_int_equal(count(OUTCOME_WRONG), 1);
    assert_int_equal(count(OUTCOME_CRASHED), 1);
    assert_int_equal(count(OUTCOME_DUPLICATE), 4);
    assert_int_equal(device.builds, 4);
}

TEST(a_config_gets_as_many_runs_as_it_is_close_to_the_best)
{
    struct behaviour kernel[] = {{"'A': 1", 30}, {"'A': 2", 2}, {"'A': 3", 1.2}, {"'A': 4", 1}, {"", 1}};
    prepare(MANY, kernel);
    assert_int_equal(run_trial("'A': 1")->runs, 1);
    assert_int_equal(kernel[0].launches, 1);
    assert_int_equal(run_trial("'A': 2")->runs, 2);
    assert_int_equal(kernel[1].launches, 2);
    assert_int_equal(run_trial("'A': 3")->runs, 3);
    assert_int_equal(run_trial("'A': 4")->runs, 7);
}

static size_t held_up_launch;

static double hold_up(const struct behaviour *behaviour, size_t round, size_t entrants)
{
    (void)round, (void)entrants;
    return behaviour == device.behaviours && behaviour->launches == held_up_launch ? 100 : 1;
}

TEST(no_one_run_that_was_held_up_hides_a_fast_config)
{
    for (held_up_launch = 1; held_up_launch <= 8; held_up_launch++) {
        struct behaviour kernel[] = {{"'A': 1", 0.1}, {"", 1}};
        prepare(FEW, kernel);
        device.disturb = hold_up;
        assert_near(run_trial("'A': 1")->ms, 0.1);
    }
}

TEST(it_stops_at_the_number_of_trials_or_after_the_given_configs)
{
    struct behaviour kernel[] = {{"", 1}};
    prepare(MANY, kernel);
    assert_int_equal(run_search((struct choices){.trials = 5}), ERR_NONE);
    assert_string_equal(stopped, "the trials ran out");
    assert_int_equal(trials.count, 5);

    prepare(MANY, kernel);
    trials_defer(&trials, config_of("'A': 42"));
    assert_int_equal(run_search((struct choices){.only = true}), ERR_NONE);
    assert_string_equal(stopped, "the given configs were tried");
    assert_int_equal(trials.count, 2);
    assert_true(trial_is_sound(trial_of("'A': 42")));
}

TEST(it_leaves_the_time_for_confirming)
{
    struct behaviour kernel[] = {{"", 100}};
    prepare(MANY, kernel);
    budget.seconds = 30;
    assert_int_equal(run_search((struct choices){0}), ERR_NONE);
    assert_string_equal(stopped, "the time ran out");
    double left = budget_deadline(&budget) - device.now, needed = confirm_seconds(&trials);
    assert_true(needed > 3 && fabs(left - needed) < 1.5);
}

TEST(a_search_that_lost_its_turn_goes_on_where_it_was)
{
    struct behaviour kernel[] = {{"", 1}};
    prepare(FEW, kernel);
    run_trial("'A': 1");
    turns_pause(true);
    enum error_code code = run_search((struct choices){0});
    turns_pause(false);
    assert_int_equal(code, ERR_CANCELLED);
    assert_int_equal(trials.count, 2);
    assert_int_equal(run_search((struct choices){0}), ERR_NONE);
    assert_int_equal(count(OUTCOME_OK) + count(OUTCOME_DUPLICATE), 8);
}

/* Times A=1 while another program has the device, which it keeps for so long. */
static struct trial *time_while_busy(double seconds)
{
    device.busy_from = device.now;
    device.busy_until = device.now + seconds;
    struct trial *trial = run_trial("'A': 1");
    assert_near(trial->ms, 1.5);
    return trial;
}

TEST(a_time_taken_while_the_device_was_busy_is_taken_again)
{
    struct behaviour kernel[] = {{"'A': 1", 0.5}, {"", 1}};
    prepare(FEW, kernel);
    struct trial *trial = time_while_busy(5);
    assert_int_equal(run_search((struct choices){.only = true}), ERR_NONE);
    assert_near(trial->ms, 0.5);
    assert_false(trial->doubted);
    assert_true(device.now - device.busy_until < 0.5);
    assert_true(has_note("something else used the device"));
}

TEST(a_device_that_stays_busy_is_waited_for_only_so_long)
{
    struct behaviour kernel[] = {{"'A': 1", 0.5}, {"", 1}};
    prepare(FEW, kernel);
    time_while_busy(1000);
    assert_int_equal(run_search((struct choices){.only = true}), ERR_NONE);
    assert_true(fabs(budget_elapsed(&budget) - 15) < 1);
}

TEST(a_trial_that_fails_when_timed_again_is_ruled_out_with_its_duplicates)
{
    struct behaviour kernel[] = {{"'A': 1", 0.5}, {"", 1}};
    prepare(FEW, kernel);
    struct trial *trial = time_while_busy(5), *duplicate = run_trial("'A': 1, 'IDLE': 1");
    kernel[0].fault = FAULT_WRONG;
    assert_int_equal(run_search((struct choices){.only = true}), ERR_NONE);
    assert_int_equal(trial->outcome, OUTCOME_WRONG);
    assert_false(trial_is_sound(duplicate));
    assert_ptr_equal(trials_best(&trials), trials.baseline);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_config_costs_one_trial_and_equal_code_is_timed_once),
        cmocka_unit_test(a_config_gets_as_many_runs_as_it_is_close_to_the_best),
        cmocka_unit_test(no_one_run_that_was_held_up_hides_a_fast_config),
        cmocka_unit_test(it_stops_at_the_number_of_trials_or_after_the_given_configs),
        cmocka_unit_test(it_leaves_the_time_for_confirming),
        cmocka_unit_test(a_search_that_lost_its_turn_goes_on_where_it_was),
        cmocka_unit_test(a_time_taken_while_the_device_was_busy_is_taken_again),
        cmocka_unit_test(a_device_that_stays_busy_is_waited_for_only_so_long),
        cmocka_unit_test(a_trial_that_fails_when_timed_again_is_ruled_out_with_its_duplicates),
    };
    return cmocka_run_group_tests(tests, start_loop, close_loop);
}
