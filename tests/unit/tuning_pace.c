/* A search and its confirmation keep to the budget, on a fake clock and device. */
#include "common/base/rng.h"
#include "daemon/tuning/confirm.h"
#include "daemon/tuning/explore.h"
#include "tests/unit/tuning_fixture.h"

#define MANY "'specialize': ['n', 'm'], 'parameters': {'A': {'from': 0, 'to': 999}}"
#define EVEN_SAMPLES ", 'samples': [{}, {}, {}]"

static struct verdict verdicts[2];

static void tune_now(void *ok)
{
    AUTO_JSON *none = json_array();
    const char *stopped;
    *(bool *)ok = explore(&trials, &(struct choices){0}, &stopped, &err) &&
                  confirm(&trials, (const json_t *[]){none, none}, SCRUTINY_ALL, verdicts, &err);
}

static void prepare_for(double seconds, const char *members, struct behaviour *kernel)
{
    prepare_within(seconds, fmax(100, 10 * seconds), members, kernel);
}

/* Returns the seconds that the task has taken. */
static double tune(void)
{
    bool ok = false;
    in_fiber(tune_now, &ok);
    if (!ok)
        fail_msg("%s", err.message);
    assert_true(verdicts[0].best->rechecked);
    return budget_elapsed(&budget);
}

TEST(a_budget_is_kept_to_within_a_fifth_or_one_launch)
{
    struct rng rng = {14};
    for (int round = 0; round < 200; round++) {
        double seconds = 5 * pow(24, rng_unit(&rng)), ms = 1e3 * seconds * pow(0.004, rng_unit(&rng));
        bool has_samples = rng_below(&rng, 3) == 0;
        double each = has_samples ? ms / 4 : ms, gain = pow(20, rng_unit(&rng));
        struct behaviour kernel[] = {{"'A': 0", each},
                                     {"'A': 1", each / gain},
                                     {"'constant:n': true", each / sqrt(gain)},
                                     {"", each * (0.5 + rng_unit(&rng))}};
        prepare_for(seconds, has_samples ? MANY EVEN_SAMPLES : MANY, kernel);
        device.build_seconds = 0.05 * seconds * rng_unit(&rng);
        trials_defer(&trials, config_of("'A': 1, 'constant:m': true"));
        double took = tune();
        if (took > seconds + fmax(0.2 * seconds, 1e-3 * ms) + 0.1)
            fail_msg("round %d: %g s of %g, with launches of %g ms and a gain of %g", round, took, seconds,
                     ms, gain);
    }
}

TEST(a_launch_that_takes_the_whole_budget_is_made_once)
{
    struct behaviour kernel[] = {{"", 5500}};
    prepare_for(5, MANY, kernel);
    tune();
    assert_int_equal(kernel[0].launches, 1);
    assert_ptr_equal(verdicts[0].best, trials.baseline);
    assert_true(has_note("left no time to try a config"));
}

TEST(what_a_slow_kernel_is_owed_is_tried_and_checked_on_both_inputs_however_short_the_budget)
{
    struct behaviour kernel[] = {{"'A': 1", 100}, {"", 5500}};
    prepare_for(5, MANY, kernel);
    trials_defer(&trials, config_of("'A': 1"));
    trials.owed = 1;
    assert_true(tune() < 2 * 5.5 + 2);
    assert_trial(verdicts[0].best, "'A': 1");
    assert_true(kernel[0].saw_second_inputs);
    assert_int_equal(kernel[1].launches, 2);

    kernel[0].fault = FAULT_WRONG_ON_SECOND_INPUTS;
    prepare_for(5, MANY, kernel);
    trials_defer(&trials, config_of("'A': 1"));
    trials.owed = 1;
    tune();
    assert_ptr_equal(verdicts[0].best, trials.baseline);
}

TEST(the_first_configs_may_take_longer_to_build_than_later_ones)
{
    struct behaviour kernel[] = {{"'A': 1", 1}, {"", 95}};
    prepare_for(5, MANY, kernel);
    device.build_seconds = 3.3 - budget_elapsed(&budget);
    trials_defer(&trials, config_of("'A': 1"));
    tune();
    assert_trial(verdicts[0].best, "'A': 1");
}

TEST(a_hurried_race_is_won_only_by_a_plain_gain)
{
    for (int plain = 0; plain < 2; plain++) {
        struct behaviour kernel[] = {{"'A': 1", plain ? 600 : 900}, {"", 1000}};
        prepare_for(7, MANY, kernel);
        run_trial("'A': 1");
        assert_true(tune() < 1.2 * 7);
        assert_ptr_equal(verdicts[0].best, plain ? trial_of("'A': 1") : trials.baseline);
    }
}

TEST(a_small_gain_of_a_slow_kernel_is_confirmed_where_the_budget_allows)
{
    struct behaviour kernel[] = {{"'A': 1", 900}, {"", 1000}};
    prepare_for(60, MANY, kernel);
    run_trial("'A': 1");
    assert_true(tune() < 1.2 * 60);
    assert_trial(verdicts[0].best, "'A': 1");
}

TEST(a_config_is_as_fast_as_the_weighted_mean_of_its_samples)
{
    struct behaviour kernel[] = {
        {"'A': 1", .sample_ms = {0.1, 5}}, {"'A': 2", .sample_ms = {2, 1}}, {"", .sample_ms = {1, 2}}};
    prepare_for(60, "'specialize': false, 'parameters': {'A': [0, 1, 2]}, 'samples': [{'weight': 3}]",
                kernel);
    tune();
    assert_trial(verdicts[0].best, "'A': 2");
    assert_near(verdicts[0].best->ms, 1.25);
    assert_near(verdicts[0].best->sample_costs[0], 2);
    assert_near(trial_of("'A': 1")->sample_costs[1], 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_budget_is_kept_to_within_a_fifth_or_one_launch),
        cmocka_unit_test(a_launch_that_takes_the_whole_budget_is_made_once),
        cmocka_unit_test(
            what_a_slow_kernel_is_owed_is_tried_and_checked_on_both_inputs_however_short_the_budget),
        cmocka_unit_test(the_first_configs_may_take_longer_to_build_than_later_ones),
        cmocka_unit_test(a_hurried_race_is_won_only_by_a_plain_gain),
        cmocka_unit_test(a_small_gain_of_a_slow_kernel_is_confirmed_where_the_budget_allows),
        cmocka_unit_test(a_config_is_as_fast_as_the_weighted_mean_of_its_samples),
    };
    return cmocka_run_group_tests(tests, start_loop, close_loop);
}
