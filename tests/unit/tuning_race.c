/* Races, and the second check, on a fake device. */
#include "daemon/tuning/race.h"
#include "tests/unit/tuning_fixture.h"

#define JOB "'specialize': false, 'parameters': {'A': [0, 1, 2], 'IDLE': [0, 1]}"

static struct race race;
static enum step step;

static void race_now(void *unused)
{
    (void)unused;
    step = race_run(&trials, &race, &err);
}

static void recheck_now(void *unused)
{
    (void)unused;
    step = race_recheck(&trials, &race, &err);
}

/* The baseline, then A=1 and A=2. */
static void enter_all(struct behaviour *behaviours)
{
    prepare(JOB, behaviours);
    race = (struct race){0};
    race_enter(&race, trials.baseline);
    race_enter(&race, run_trial("'A': 1"));
    race_enter(&race, run_trial("'A': 2"));
    assert_int_equal(race.count, 3);
}

static enum step run_race(void)
{
    in_fiber(race_now, NULL);
    return step;
}

static enum step recheck(void)
{
    in_fiber(recheck_now, NULL);
    return step;
}

static bool beats_baseline(const char *members)
{
    return race_beats(&race, trial_of(members), trials.baseline);
}

TEST(a_slow_baseline_runs_only_once_beside_a_far_faster_rival)
{
    struct behaviour kernel[] = {{"'A': 1", 10}, {"'A': 2", 900}, {"", 1000}};
    prepare(JOB, kernel);
    runners.slow_ms = 100;
    struct trial *rivals[] = {run_trial("'A': 1"), run_trial("'A': 2")};
    for (size_t i = 0; i < COUNT(rivals); i++) {
        race = (struct race){{trials.baseline, rivals[i]}, .count = 2};
        size_t before = kernel[2].launches;
        assert_int_equal(run_race(), STEP_DONE);
        assert_int_equal(kernel[2].launches - before, i ? race.samples->count : 1);
        assert_int_equal(race_beats(&race, rivals[i], trials.baseline), !i);
    }
}

TEST(only_a_sound_trial_enters_and_only_once)
{
    struct behaviour kernel[] = {{"'A': 1", 1, FAULT_WRONG}, {"", 2}};
    prepare(JOB, kernel);
    race = (struct race){0};
    struct trial *offered[] = {NULL, trials.baseline, run_trial("'A': 1"), trials.baseline};
    for (size_t i = 0; i < COUNT(offered); i++)
        race_enter(&race, offered[i]);
    assert_int_equal(race.count, 1);
    assert_null(race_samples(&race, offered[2]));
    assert_false(race_beats(&race, trials.baseline, offered[2]));
}

TEST(three_percent_wins_and_one_does_not)
{
    struct behaviour kernel[] = {{"'A': 1", 0.97}, {"'A': 2", 0.99}, {"", 1}};
    enter_all(kernel);
    size_t built = device.builds;
    assert_int_equal(run_race(), STEP_DONE);
    assert_true(beats_baseline("'A': 1"));
    assert_false(beats_baseline("'A': 2"));
    assert_int_equal(device.builds, built);
}

TEST(racing_again_adds_rounds)
{
    struct behaviour kernel[] = {{"", 1}};
    enter_all(kernel);
    assert_int_equal(run_race(), STEP_DONE);
    assert_int_equal(race.samples[2].count, 21);
    assert_int_equal(run_race(), STEP_DONE);
    assert_int_equal(race.samples[2].count, 42);
}

static double spoil_a_round(const struct behaviour *behaviour, size_t round, size_t entrants)
{
    (void)entrants;
    bool is_equal_config = behaviour == &device.behaviours[1];
    return round == 2 && !is_equal_config ? 50 : 1;
}

TEST(a_disturbed_round_neither_makes_a_winner_nor_stops_one)
{
    struct behaviour kernel[] = {{"'A': 1", 0.9}, {"'A': 2", 1}, {"", 1}};
    enter_all(kernel);
    device.disturb = spoil_a_round;
    assert_int_equal(run_race(), STEP_DONE);
    assert_true(race.samples[0].ms[2] > 40);
    assert_true(beats_baseline("'A': 1"));
    assert_false(beats_baseline("'A': 2"));
}

static double warm_up(const struct behaviour *behaviour, size_t round, size_t entrants)
{
    (void)behaviour, (void)entrants;
    return 1 + 0.2 * (double)round;
}

TEST(drift_cancels)
{
    struct behaviour kernel[] = {{"'A': 1", 0.95}, {"'A': 2", 1}, {"", 1}};
    enter_all(kernel);
    device.disturb = warm_up;
    assert_int_equal(run_race(), STEP_DONE);
    assert_true(beats_baseline("'A': 1"));
    assert_false(beats_baseline("'A': 2"));
}

TEST(a_slow_kernel_gets_four_rounds_in_which_only_a_large_gain_wins)
{
    struct behaviour kernel[] = {{"'A': 1", 500}, {"'A': 2", 900}, {"", 1000}};
    enter_all(kernel);
    double began = device.now;
    assert_int_equal(run_race(), STEP_DONE);
    assert_int_equal(race.samples[0].count, 4);
    assert_near(device.now - began, race_seconds(&trials, 2400));
    assert_true(beats_baseline("'A': 1"));
    assert_false(beats_baseline("'A': 2"));
}

TEST(an_entrant_that_is_now_wrong_is_ruled_out_with_its_duplicates)
{
    struct behaviour kernel[] = {{"'A': 1", 0.5}, {"", 1}};
    enter_all(kernel);
    struct trial *duplicate = run_trial("'A': 1, 'IDLE': 1");
    assert_int_equal(duplicate->outcome, OUTCOME_DUPLICATE);
    kernel[0].fault = FAULT_WRONG;
    assert_int_equal(run_race(), STEP_RULED_OUT);
    assert_int_equal(trial_of("'A': 1")->outcome, OUTCOME_WRONG);
    assert_false(trial_is_sound(duplicate));
    assert_true(trial_is_sound(trial_of("'A': 2")));
}

TEST(the_entrant_that_crashes_a_round_is_found)
{
    struct behaviour kernel[] = {{"'A': 2", 0.5}, {"", 1}};
    enter_all(kernel);
    kernel[0].fault = FAULT_CRASHES_WHEN_TIMED;
    assert_int_equal(run_race(), STEP_RULED_OUT);
    assert_int_equal(trial_of("'A': 2")->outcome, OUTCOME_CRASHED);
    assert_true(trial_is_sound(trial_of("'A': 1")));
}

TEST(a_crash_that_no_entrant_repeats_alone_costs_the_first_that_is_not_the_baseline)
{
    struct behaviour kernel[] = {{"'A': 2", 0.5, FAULT_CRASHES_BESIDE_OTHERS}, {"", 1}};
    enter_all(kernel);
    assert_int_equal(run_race(), STEP_RULED_OUT);
    assert_int_equal(trial_of("'A': 1")->outcome, OUTCOME_CRASHED);
    assert_true(trial_is_sound(trials.baseline));
}

TEST(a_worker_that_died_costs_no_entrant)
{
    struct behaviour kernel[] = {{"'A': 1", 0.5}, {"", 1}};
    enter_all(kernel);
    device.deaths = 1;
    assert_int_equal(run_race(), STEP_DONE);
    assert_int_equal(device.workers, 2);
    assert_true(beats_baseline("'A': 1"));
}

TEST(a_baseline_that_keeps_failing_ends_the_task_and_is_not_ruled_out)
{
    struct behaviour kernel[] = {{"'A': 0", 1}, {"", 1}};
    enter_all(kernel);
    kernel[0].fault = FAULT_CRASHES_WHEN_TIMED;
    assert_int_equal(run_race(), STEP_FAILED);
    assert_int_equal(err.code, ERR_CRASHED);
    for (size_t i = 0; i < race.count; i++)
        assert_true(trial_is_sound(race.entrants[i]));
}

TEST(the_second_check_goes_on_past_a_failure_and_checks_each_once)
{
    struct behaviour kernel[] = {{"'A': 1", 1, FAULT_WRONG_ON_SECOND_INPUTS}, {"'A': 2", 1}, {"", 1}};
    enter_all(kernel);
    assert_int_equal(recheck(), STEP_RULED_OUT);
    assert_contains(err.message, "on a second set of inputs: y[0] differs");
    assert_int_equal(trial_of("'A': 1")->outcome, OUTCOME_WRONG);
    assert_true(trial_of("'A': 2")->rechecked);

    race = (struct race){{trial_of("'A': 2")}, .count = 1};
    size_t launches = kernel[1].launches;
    assert_int_equal(recheck(), STEP_DONE);
    assert_int_equal(kernel[1].launches, launches);
}

TEST(the_second_inputs_are_unsigned_where_the_baseline_needs_that)
{
    struct behaviour kernel[] = {{"'A': 1", 1}, {"", 1}};
    enter_all(kernel);
    device.fails_on_signed = true;
    assert_int_equal(recheck(), STEP_DONE);
    assert_true(kernel[0].saw_second_inputs);
    assert_true(has_note("used unsigned inputs"));

    enter_all(kernel);
    device.fails_on_signed = device.fails_on_unsigned = true;
    assert_int_equal(recheck(), STEP_FAILED);
    assert_contains(err.message, "the baseline fails on a second set of inputs");
    assert_false(trial_of("'A': 1")->rechecked);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_baseline_runs_only_once_beside_a_far_faster_rival),
        cmocka_unit_test(only_a_sound_trial_enters_and_only_once),
        cmocka_unit_test(three_percent_wins_and_one_does_not),
        cmocka_unit_test(racing_again_adds_rounds),
        cmocka_unit_test(a_disturbed_round_neither_makes_a_winner_nor_stops_one),
        cmocka_unit_test(drift_cancels),
        cmocka_unit_test(a_slow_kernel_gets_four_rounds_in_which_only_a_large_gain_wins),
        cmocka_unit_test(an_entrant_that_is_now_wrong_is_ruled_out_with_its_duplicates),
        cmocka_unit_test(the_entrant_that_crashes_a_round_is_found),
        cmocka_unit_test(a_crash_that_no_entrant_repeats_alone_costs_the_first_that_is_not_the_baseline),
        cmocka_unit_test(a_worker_that_died_costs_no_entrant),
        cmocka_unit_test(a_baseline_that_keeps_failing_ends_the_task_and_is_not_ruled_out),
        cmocka_unit_test(the_second_check_goes_on_past_a_failure_and_checks_each_once),
        cmocka_unit_test(the_second_inputs_are_unsigned_where_the_baseline_needs_that),
    };
    return cmocka_run_group_tests(tests, start_loop, close_loop);
}
