/* Tuning for energy, on a fake device. A behaviour's watts times its milliseconds are its millijoules. */
#include "daemon/tuning/confirm.h"
#include "daemon/tuning/explore.h"
#include "tests/unit/tuning_fixture.h"

#define MACRO "'specialize': false, 'parameters': {'A': [0, 1, 2, 3]}"
#define TWENTY "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19]"
#define MANY_CONFIGS "'specialize': false, 'parameters': {'A': " TWENTY ", 'B': " TWENTY "}"
#define FOR_ENERGY ", 'objective': 'energy'"

static struct verdict verdicts[2];

static void confirm_now(void *ok)
{
    AUTO_JSON *none = json_array();
    *(bool *)ok = confirm(&trials, (const json_t *[]){none, none}, SCRUTINY_ALL, verdicts, &err);
}

static void must_confirm(void)
{
    bool ok;
    in_fiber(confirm_now, &ok);
    if (!ok)
        fail_msg("%s", err.message);
}

static void tune(const char *members, struct behaviour *kernel)
{
    prepare(members, kernel);
    try_every_config();
    must_confirm();
}

static void each_objective_has_its_own_winner(void **state)
{
    (void)state;
    struct behaviour kernel[] = {{"'A': 1", 1, .watts = 600},
                                 {"'A': 2", 1.5, .watts = 300},
                                 {"'A': 3", 5, .watts = 100},
                                 {"", 2, .watts = 400}};
    tune(MACRO, kernel);
    assert_trial(verdicts[0].best, "'A': 1");
    assert_int_equal(kernel[0].meterings + kernel[3].meterings, 0);

    tune(MACRO FOR_ENERGY, kernel);
    assert_trial(verdicts[0].best, "'A': 2");
    assert_near(trial_of("'A': 3")->ms, 5);
    assert_near(trial_cost(trial_of("'A': 3")), 500);
    assert_near(samples_median(&verdicts[0].selection.served), 450);
    assert_near(samples_median(&verdicts[0].baseline_samples), 800);
    assert_near(samples_median(&verdicts[0].best_times), 1.5);
    assert_near(samples_median(&verdicts[0].baseline_times), 2);
    assert_near(verdicts[0].gains[0], 800.0 / 450);
}

static void a_slower_config_can_win_and_a_faster_one_can_lose(void **state)
{
    (void)state;
    struct behaviour frugal[] = {{"'A': 1", 3, .watts = 100}, {"", 1, .watts = 400}};
    tune(MACRO FOR_ENERGY, frugal);
    assert_trial(verdicts[0].best, "'A': 1");

    struct behaviour hungry[] = {{"'A': 1", 0.6, .watts = 700}, {"", 1, .watts = 400}};
    tune(MACRO FOR_ENERGY, hungry);
    assert_ptr_equal(verdicts[0].best, trials.baseline);
}

static void a_lucky_reading_does_not_win(void **state)
{
    (void)state;
    struct behaviour kernel[] = {{"'A': 1", 1, .watts = 200}, {"", 1, .watts = 400}};
    prepare(MACRO FOR_ENERGY, kernel);
    try_every_config();
    assert_trial(trials_best(&trials), "'A': 1");
    kernel[0].watts = 400;
    must_confirm();
    assert_ptr_equal(verdicts[0].best, trials.baseline);
}

static void a_small_saving_is_proved_in_just_enough_rounds(void **state)
{
    (void)state;
    struct behaviour kernel[] = {{"'A': 1", 1, .watts = 380}, {"", 1, .watts = 400}};
    tune(MACRO FOR_ENERGY, kernel);
    assert_trial(verdicts[0].best, "'A': 1");
    assert_int_equal(verdicts[0].baseline_samples.count, JUDGE_ENOUGH_ROUNDS);
}

static void an_assumption_must_save_energy(void **state)
{
    (void)state;
    struct behaviour kernel[] = {{"'constant:n': true, 'constant:m': true", 0.5, .watts = 599},
                                 {"'constant:n': true", 1, .watts = 300},
                                 {"'constant:m': true", 0.5, .watts = 800},
                                 {"", 1, .watts = 400}};
    tune("'specialize': ['n', 'm'], 'parameters': {'A': [0]}" FOR_ENERGY, kernel);
    assert_trial(verdicts[0].best, "'constant:n': true");
}

/* Its check gives its time, which must not be taken for its energy. */
static void a_slow_baseline_is_metered_in_the_race(void **state)
{
    (void)state;
    struct behaviour kernel[] = {
        {"'A': 1", 10, .watts = 500}, {"'A': 2", 900, .watts = 100}, {"", 2000, .watts = 200}};
    prepare_within(120, 600, MACRO FOR_ENERGY, kernel);
    try_every_config();
    must_confirm();
    assert_trial(verdicts[0].best, "'A': 1");
    assert_near(samples_median(&verdicts[0].baseline_samples), 400000);
    assert_near(samples_median(&verdicts[0].baseline_times), 2000);
    assert_int_equal(verdicts[0].baseline_times.count, verdicts[0].best_times.count);
}

static void explore_now(void *stopped)
{
    if (!explore(&trials, &(struct choices){.search.strategy = STRATEGY_EXHAUSTIVE}, stopped, &err))
        *(const char **)stopped = NULL;
}

static void the_budget_allows_for_metering(void **state)
{
    (void)state;
    static const double budgets[] = {15, 30, 60};
    for (size_t i = 0; i < COUNT(budgets); i++) {
        struct behaviour kernel[] = {{"'A': 1, 'B': 1", 3, .watts = 600}, {"", 14, .watts = 400}};
        prepare_within(budgets[i], 0, MANY_CONFIGS FOR_ENERGY, kernel);
        trials_defer(&trials, config_of("'A': 1, 'B': 1"));
        const char *stopped;
        in_fiber(explore_now, &stopped);
        assert_string_equal(stopped, "the time ran out");
        must_confirm();
        assert_near(trial_cost(verdicts[0].best), 1800);
        assert_in_range(100 * budget_elapsed(&budget) / budgets[i], 70, 110);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_objective_has_its_own_winner),
        cmocka_unit_test(a_slower_config_can_win_and_a_faster_one_can_lose),
        cmocka_unit_test(a_lucky_reading_does_not_win),
        cmocka_unit_test(a_small_saving_is_proved_in_just_enough_rounds),
        cmocka_unit_test(an_assumption_must_save_energy),
        cmocka_unit_test(a_slow_baseline_is_metered_in_the_race),
        cmocka_unit_test(the_budget_allows_for_metering),
    };
    return cmocka_run_group_tests(tests, start_loop, close_loop);
}
