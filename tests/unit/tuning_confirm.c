/* Confirming and simplifying, on a fake device. */
#include "common/base/rng.h"
#include "daemon/tuning/confirm.h"
#include "tests/unit/tuning_fixture.h"

#define MACROS "'specialize': false, 'parameters': {'A': [0, 1, 2, 3], 'B': [0, 1]}"
#define ONE_MACRO "'specialize': false, 'parameters': {'A': [0, 1, 2, 3]}"
#define ONE_SCALAR "'specialize': ['n'], 'parameters': {'A': [0, 1, 2]}"
#define TWO_SCALARS "'specialize': ['n', 'm'], 'parameters': {'A': [0, 1]}"
#define VISIBLE_B MACROS ", 'visible': ['B']"
#define N "'constant:n': true"
#define M "'constant:m': true"

static struct verdict verdicts[2];

static struct trial *baseline_in(const struct verdict *verdict)
{
    return verdict->selection.trials[verdict->selection.count - 1];
}

static struct trial *fallback_in(const struct verdict *verdict)
{
    struct trial *const *trial = verdict->selection.trials;
    while (config_assumes(knobs, (*trial)->config))
        trial++;
    return *trial;
}

struct confirming {
    const json_t *stored[2];
    bool explain, ok;
};

static void confirm_now(void *argument)
{
    struct confirming *confirming = argument;
    confirming->ok = confirm(&trials, confirming->stored,
                             confirming->explain ? SCRUTINY_ALL : SCRUTINY_ASSUMPTIONS, verdicts, &err);
}

/* `current` is the config of the result that stands, or NULL. */
static void confirm_with(const char *current, bool explain)
{
    AUTO_JSON *stored = current ? JSON("[{s:o}]", "config", object_of(current)) : json_array();
    struct confirming confirming = {{stored, NULL}, explain};
    in_fiber(confirm_now, &confirming);
    if (!confirming.ok)
        fail_msg("%s", err.message);
    assert_non_null(verdicts[0].best);
    for (size_t i = 0; i < 2 && verdicts[i].best; i++) {
        struct trial *const *served = verdicts[i].selection.trials;
        for (size_t rank = 0; rank < verdicts[i].selection.count; rank++) {
            assert_true(trial_is_sound(served[rank]) && served[rank]->rechecked);
            assert_true(config_looks_like(knobs, served[rank]->config, verdicts[i].best->config));
        }
    }
}

static void tune(const char *members, struct behaviour *kernel)
{
    prepare(members, kernel);
    try_every_config();
    confirm_with(NULL, true);
}

static double gain_of(const char *name)
{
    size_t i = 0;
    while (!str_eq(knobs->list[i].name, name))
        i++;
    return verdicts[0].gains[i];
}

TEST(a_faster_config_wins_and_each_change_has_its_gain)
{
    struct behaviour kernel[] = {{"'A': 2, 'B': 1", 1}, {"'A': 2", 1.2}, {"'B': 1", 3}, {"", 4}};
    tune(MACROS, kernel);
    assert_trial(verdicts[0].best, "'A': 2, 'B': 1");
    assert_ptr_equal(fallback_in(&verdicts[0]), verdicts[0].best);
    assert_ptr_equal(baseline_in(&verdicts[0]), trials.baseline);
    assert_near(judge_gain(&verdicts[0].selection.served, &verdicts[0].baseline_samples), 4);
    assert_near(gain_of("A"), 3);
    assert_near(gain_of("B"), 1.2);
    assert_null(verdicts[1].best);
    assert_int_equal(json_array_size(trials.notes), 0);
}

TEST(equal_configs_keep_the_baseline_however_noisy)
{
    for (int percent = 0; percent <= 30; percent += 5) {
        struct behaviour kernel[] = {{"'A': 1", 1}, {"'A': 2", 1}, {"'A': 3", 1}, {"", 1}};
        prepare(MACROS, kernel);
        device.noise = 0.01 * percent;
        try_every_config();
        confirm_with(NULL, true);
        assert_ptr_equal(verdicts[0].best, trials.baseline);
    }
}

TEST(a_lucky_time_in_the_search_does_not_decide)
{
    struct behaviour kernel[] = {{"'A': 1", 0.7}, {"'A': 2", 0.8}, {"", 1}};
    prepare(ONE_MACRO, kernel);
    try_every_config();
    kernel[0].ms = 0.9;
    confirm_with(NULL, true);
    assert_trial(verdicts[0].best, "'A': 2");
}

TEST(a_winner_that_is_no_faster_afresh_keeps_the_baseline)
{
    struct behaviour kernel[] = {{"'A': 1", 0.5}, {"", 1}};
    prepare(ONE_MACRO, kernel);
    try_every_config();
    kernel[0].ms = 1.1;
    confirm_with(NULL, true);
    assert_ptr_equal(verdicts[0].best, trials.baseline);
    assert_true(isnan(gain_of("A")));
}

static double spoil_a_third(const struct behaviour *behaviour, size_t round, size_t entrants)
{
    return entrants > 1 && behaviour == device.behaviours && round % 3 == 0 ? 2 : 1;
}

TEST(an_unclear_race_gets_more_rounds)
{
    struct behaviour kernel[] = {{"'A': 1", 0.5}, {"", 1}};
    prepare(ONE_MACRO, kernel);
    try_every_config();
    kernel[0].ms = 0.9;
    device.disturb = spoil_a_third;
    confirm_with(NULL, true);
    assert_trial(verdicts[0].best, "'A': 1");
    assert_int_equal(verdicts[0].selection.served.count, 63);
}

TEST(the_current_result_stands_until_it_is_clearly_beaten)
{
    struct behaviour kernel[] = {{"'A': 1", 0.5}, {"'A': 2", 0.495}, {"'A': 3", 0.4}, {"", 1}};
    prepare(ONE_MACRO, kernel);
    run_trial("'A': 2");
    confirm_with("'A': 1", true);
    assert_trial(verdicts[0].best, "'A': 1");
    run_trial("'A': 3");
    confirm_with("'A': 1", true);
    assert_trial(verdicts[0].best, "'A': 3");
}

/* The first loses one round in seven to all, and in another the last beats all. */
static double spoil_two_in_seven(const struct behaviour *behaviour, size_t round, size_t entrants)
{
    if (entrants > 1 && behaviour == &device.behaviours[0] && round % 7 == 0)
        return 4;
    return entrants > 1 && behaviour == &device.behaviours[2] && round % 7 == 1 ? 0.25 : 1;
}

TEST(beating_the_current_result_is_not_enough_without_beating_the_baseline)
{
    struct behaviour kernel[] = {{"'A': 1", 0.5}, {"'A': 2", 0.8}, {"", 1}};
    prepare(ONE_MACRO, kernel);
    try_every_config();
    device.disturb = spoil_two_in_seven;
    confirm_with("'A': 2", true);
    assert_trial(verdicts[0].best, "'A': 2");
}

TEST(a_current_result_that_is_now_slow_or_wrong_or_no_config_gives_way)
{
    struct behaviour kernel[] = {{"'A': 1", 2}, {"'A': 2", 0.5, FAULT_WRONG_ON_SECOND_INPUTS}, {"", 1}};
    const char *currents[] = {"'A': 1", "'A': 2", "'A': 99"};
    for (size_t i = 0; i < COUNT(currents); i++) {
        prepare(ONE_MACRO, kernel);
        confirm_with(currents[i], true);
        assert_ptr_equal(verdicts[0].best, trials.baseline);
    }
}

TEST(a_winner_that_fails_the_second_inputs_gives_way_to_the_next)
{
    struct behaviour kernel[] = {{"'A': 1", 0.2, FAULT_WRONG_ON_SECOND_INPUTS}, {"'A': 2", 0.5}, {"", 1}};
    tune(ONE_MACRO, kernel);
    assert_trial(verdicts[0].best, "'A': 2");
    assert_int_equal(trial_of("'A': 1")->outcome, OUTCOME_WRONG);
    assert_true(has_note("a config that had passed was then ruled out: on a second set of inputs"));
}

TEST(a_winner_that_fails_when_timed_again_gives_way_to_the_next)
{
    struct behaviour kernel[] = {{"'A': 1", 0.45}, {"'A': 2", 0.5}, {"", 1}};
    prepare(ONE_MACRO, kernel);
    try_every_config();
    kernel[0].fault = FAULT_CRASHES_WHEN_TIMED;
    confirm_with(NULL, true);
    assert_trial(verdicts[0].best, "'A': 2");
    assert_int_equal(trial_of("'A': 1")->outcome, OUTCOME_CRASHED);
}

#define MANY "'specialize': false, 'parameters': {'A': {'from': 0, 'to': 49}, 'B': [0, 1]}"

TEST(a_family_that_fails_the_second_inputs_is_swept_in_one_go)
{
    struct behaviour kernel[] = {
        {"'A': 0, 'B': 0", 1}, {"'B': 1", 0.2, FAULT_WRONG_ON_SECOND_INPUTS}, {"'A': 7", 0.5}, {"", 2}};
    prepare("'specialize': false, 'parameters': {'A': {'from': 0, 'to': 9}, 'B': [0, 1]}", kernel);
    try_every_config();
    size_t before = device.references;
    confirm_with(NULL, true);
    assert_trial(verdicts[0].best, "'A': 7");
    /* The second inputs, and the first again for the next race. */
    assert_int_equal(device.references - before, 2);
}

TEST(after_two_sweeps_only_what_has_passed_is_taken)
{
    struct behaviour kernel[] = {{"'A': 0, 'B': 0", 1},
                                 {"'A': 5, 'B': 1", 0.3},
                                 {"'A': 6, 'B': 1", 0.2, FAULT_WRONG_ON_SECOND_INPUTS},
                                 {"'B': 1", 0.25, FAULT_WRONG_ON_SECOND_INPUTS},
                                 {"", 2}};
    tune(MANY, kernel);
    assert_ptr_equal(verdicts[0].best, trials.baseline);
    assert_false(kernel[1].saw_second_inputs);
    assert_true(device.references <= 6);
}

TEST(an_assumption_that_pays_stays_and_has_a_fallback)
{
    struct behaviour kernel[] = {
        {"'A': 1, " N, 0.4}, {"'A': 1", 0.8}, {"'A': 2, " N, 0.9}, {"'A': 2", 0.6}, {"", 1}};
    tune(ONE_SCALAR, kernel);
    assert_trial(verdicts[0].best, "'A': 1, " N);
    assert_trial(fallback_in(&verdicts[0]), "'A': 2");
    assert_near(gain_of("constant:n"), 2);
}

TEST(a_small_gain_gets_enough_rounds_behind_a_plain_winner)
{
    struct behaviour kernel[] = {{"'A': 1, " N, 80}, {"'A': 1", 160}, {"", 200}};
    tune(ONE_SCALAR, kernel);
    assert_trial(verdicts[0].best, "'A': 1, " N);
    assert_trial(fallback_in(&verdicts[0]), "'A': 1");
}

TEST(the_fallback_is_the_baseline_where_nothing_else_beats_it)
{
    struct behaviour kernel[] = {{"'A': 1, " N, 0.4}, {"'A': 1", 1.2}, {"", 1}};
    tune(ONE_SCALAR, kernel);
    assert_trial(verdicts[0].best, "'A': 1, " N);
    assert_ptr_equal(fallback_in(&verdicts[0]), trials.baseline);
}

TEST(a_fallback_that_fails_the_second_inputs_is_not_served)
{
    struct behaviour kernel[] = {
        {"'A': 1, " N, 0.4}, {"'A': 1", 0.6, FAULT_WRONG_ON_SECOND_INPUTS}, {"'A': 2", 0.8}, {"", 1}};
    tune(ONE_SCALAR, kernel);
    assert_trial(verdicts[0].best, "'A': 1, " N);
    assert_trial(fallback_in(&verdicts[0]), "'A': 2");
}

TEST(an_assumption_that_does_not_pay_is_dropped)
{
    struct behaviour kernel[] = {{"'A': 1, " N, 0.498}, {"'A': 1", 0.5}, {"", 1}};
    prepare(ONE_SCALAR, kernel);
    run_trial("'A': 1, " N);
    confirm_with(NULL, true);
    assert_trial(verdicts[0].best, "'A': 1");
}

TEST(assumptions_that_pay_neither_alone_nor_together_all_go)
{
    struct behaviour kernel[] = {{"'A': 1", 0.5}, {"", 1}};
    prepare(TWO_SCALARS, kernel);
    run_trial("'A': 1, " N ", " M);
    confirm_with(NULL, true);
    assert_trial(verdicts[0].best, "'A': 1");
}

TEST(of_two_assumptions_that_stand_in_for_each_other_one_stays)
{
    struct behaviour kernel[] = {{N, 0.5}, {M, 0.5}, {"", 1}};
    prepare(TWO_SCALARS, kernel);
    run_trial(N ", " M);
    confirm_with(NULL, true);
    assert_trial(verdicts[0].best, M);
}

TEST(a_change_that_leaves_the_code_as_it_was_is_dropped)
{
    struct behaviour kernel[] = {{"'A': 1", 0.5}, {"", 1}};
    prepare("'specialize': false, 'parameters': {'A': [0, 1], 'IDLE': [0, 1]}", kernel);
    run_trial("'A': 1, 'IDLE': 1");
    confirm_with(NULL, true);
    assert_trial(verdicts[0].best, "'A': 1");
    assert_int_equal(verdicts[0].best->outcome, OUTCOME_DUPLICATE);
}

TEST(a_change_that_loses_time_is_dropped_though_the_search_never_tried_that)
{
    struct behaviour kernel[] = {{"'A': 2, 'B': 1", 1}, {"'A': 2", 0.8}, {"", 2}};
    prepare(MACROS, kernel);
    run_trial("'A': 2, 'B': 1");
    confirm_with(NULL, true);
    assert_trial(verdicts[0].best, "'A': 2");
}

TEST(without_time_or_leave_to_explain_assumptions_are_still_decided)
{
    for (int explain = 0; explain < 2; explain++) {
        struct behaviour kernel[] = {{"'A': 1", 0.5}, {"", 1}};
        prepare(ONE_SCALAR, kernel);
        run_trial("'A': 1, " N);
        if (explain)
            device.now = budget_deadline(&budget) - 0.1;
        confirm_with(NULL, explain);
        assert_trial(verdicts[0].best, "'A': 1");
        assert_null(trial_of(N));
        assert_true(isnan(gain_of("A")));
    }
}

TEST(confirming_takes_no_longer_than_was_set_aside)
{
    static const double times[] = {0.01, 1, 30, 500};
    for (size_t i = 0; i < COUNT(times); i++) {
        double ms = times[i];
        struct behaviour kernel[] = {{"'A': 1, " N ", " M, ms}, {"'A': 1", 1.2 * ms}, {"", 2 * ms}};
        prepare(TWO_SCALARS, kernel);
        device.build_seconds = 2;
        run_trial("'A': 1, " N ", " M);
        double until = device.now + confirm_seconds(&trials);
        confirm_with(NULL, true);
        assert_true(device.now <= until);
    }
}

TEST(a_visible_parameter_gets_a_result_of_its_own_if_it_gains)
{
    struct behaviour kernel[] = {{"'A': 2, 'B': 1", 0.2}, {"'A': 1, 'B': 0", 0.5}, {"", 1}};
    tune(VISIBLE_B, kernel);
    assert_trial(verdicts[0].best, "'A': 1");
    assert_trial(verdicts[1].best, "'A': 2, 'B': 1");
    assert_trial(baseline_in(&verdicts[1]), "'B': 1");

    kernel[0].ms = 0.499;
    tune(VISIBLE_B, kernel);
    assert_trial(verdicts[0].best, "'A': 1");
    assert_null(verdicts[1].best);
}

TEST(a_visible_parameter_gets_none_if_the_kernel_as_written_fails_with_it)
{
    struct behaviour kernel[] = {{"'A': 2, 'B': 1", 0.2}, {"'A': 0, 'B': 1", 1, FAULT_WRONG}, {"", 1}};
    tune(VISIBLE_B, kernel);
    assert_null(verdicts[1].best);
}

TEST(a_winner_that_is_ruled_out_in_the_second_contest_loses_the_first_too)
{
    struct behaviour kernel[] = {{"'A': 1, 'B': 0", 0.3, FAULT_WRONG_AFTER_SECOND_INPUTS},
                                 {"'A': 2, 'B': 0", 0.6},
                                 {"'A': 3, 'B': 1", 0.4},
                                 {"", 1}};
    tune(VISIBLE_B, kernel);
    assert_true(trial_of("'A': 1")->rechecked);
    assert_int_equal(trial_of("'A': 1")->outcome, OUTCOME_WRONG);
    assert_trial(verdicts[0].best, "'A': 2");
    assert_trial(verdicts[1].best, "'A': 3, 'B': 1");
}

static void assert_served(const char *const *configs, size_t count)
{
    assert_int_equal(verdicts[0].selection.count, count);
    for (size_t rank = 0; rank < count; rank++)
        assert_trial(verdicts[0].selection.trials[rank], configs[rank]);
}
#define ASSERT_SERVED(...) \
    assert_served((const char *[]){__VA_ARGS__}, COUNT(((const char *[]){__VA_ARGS__})))

TEST(a_form_without_constants_is_kept_only_if_it_beats_the_baseline)
{
    struct behaviour kernel[] = {{"'A': 1, " N, 0.4}, {"'A': 1", 0.7}, {"", 1}};
    prepare(ONE_SCALAR, kernel);
    run_trial("'A': 1, " N);
    confirm_with(NULL, false);
    ASSERT_SERVED("'A': 1, " N, "'A': 1", "");
    assert_near(verdicts[0].selection.speedups[0][0], 2.5);
    assert_near(verdicts[0].selection.speedups[1][0], 1 / 0.7);

    kernel[1].ms = 1.01;
    confirm_with(NULL, false);
    ASSERT_SERVED("'A': 1, " N, "");
}

#define TWO_MODES ONE_MACRO ", 'ranged': ['n'], 'samples': [{'weight': 3, 'args': {'n': {'value': 1}}}]"

TEST(each_class_gets_its_own_winner)
{
    struct behaviour kernel[] = {
        {"'A': 1", .sample_ms = {2, 0.2}}, {"'A': 2", .sample_ms = {0.5, 3}}, {"'A': 3", 0.95}, {"", 1}};
    tune(TWO_MODES, kernel);
    ASSERT_SERVED("'A': 1", "'A': 2", "");
    const struct selection *selection = &verdicts[0].selection;
    assert_int_equal(selection->class_count, 2);
    assert_near(selection->speedups[0][0], 0.5);
    assert_near(selection->speedups[0][1], 5);
    assert_near(selection->speedups[1][0], 2);
    assert_near(samples_median(&selection->served), (0.5 + 3 * 0.2) / 4);
    AUTO_JSON *rows = selection_raced(selection);
    assert_int_equal(json_array_size(rows), 6);
}

TEST(a_variant_that_loses_on_the_sum_is_kept_for_the_class_that_it_wins)
{
    struct behaviour kernel[] = {{"'A': 1", .sample_ms = {0.1, 5}}, {"", 1}};
    tune(TWO_MODES, kernel);
    ASSERT_SERVED("'A': 1", "");
    assert_near(verdicts[0].selection.speedups[0][1], 0.2);
    assert_near(samples_median(&verdicts[0].selection.served), (0.1 + 3) / 4);
}

TEST(samples_of_one_class_have_one_winner)
{
    struct behaviour kernel[] = {
        {"'A': 1", .sample_ms = {2, 0.1}}, {"'A': 2", .sample_ms = {0.5, 0.9}}, {"", 1}};
    tune(ONE_MACRO ", 'samples': [{'weight': 3, 'args': {'n': {'value': 1}}}]", kernel);
    ASSERT_SERVED("'A': 1", "");
    assert_near(verdicts[0].selection.speedups[0][0], 4 / 2.3);
}

TEST(a_withdrawn_config_does_not_come_back_with_further_changes)
{
    struct behaviour kernel[] = {{"'A': 1", 0.2}, {"'A': 2", 0.5}, {"", 1}};
    prepare(MACROS, kernel);
    builds.withdrawn = JSON("[o]", object_of("'A': 1, 'B': 0"));
    try_every_config();
    confirm_with("'A': 1", true);
    assert_int_equal(verdicts[0].best->config[0], 2);
    assert_int_equal(trial_of("'A': 1, 'B': 1")->outcome, OUTCOME_WRONG);
    assert_int_equal(kernel[0].launches, 0);
}

/* A random time and fault for each of the 24 configs, but no fault for the baseline, which is number 12. */
static void make_random_kernel(struct rng *rng, char whens[24][64], struct behaviour kernel[25])
{
    for (size_t i = 0; i < 24; i++) {
        /* A config leaves out an assumption that is off, so those that have it on must come first. */
        snprintf(whens[i], sizeof whens[i], "'A': %zu, 'B': %zu%s", i % 6, i / 6 % 2, i < 12 ? ", " N : "");
        kernel[i] = (struct behaviour){whens[i], 0.3 + 0.1 * (double)rng_below(rng, 12)};
        if (i != 12 && rng_below(rng, 2))
            kernel[i].fault = 1 + rng_below(rng, FAULT_CRASHES_BESIDE_OTHERS);
    }
    kernel[24] = (struct behaviour){"", 1};
}

TEST(whatever_fails_nothing_wrong_or_slower_is_served)
{
    struct rng rng = {12};
    for (int round = 0; round < 40; round++) {
        char whens[24][64];
        struct behaviour kernel[25];
        make_random_kernel(&rng, whens, kernel);
        tune("'specialize': ['n'], 'parameters': {'A': {'from': 0, 'to': 5}, 'B': [0, 1]}, 'visible': ['B']",
             kernel);
        for (size_t i = 0; i < 2 && verdicts[i].best; i++) {
            struct trial *const *served = verdicts[i].selection.trials;
            for (size_t rank = 0; rank < verdicts[i].selection.count; rank++) {
                AUTO_JSON *config = config_to_json(knobs, served[rank]->config, false);
                const struct behaviour *behaviour = behaviour_of(config);
                assert_true(behaviour->fault != FAULT_WRONG &&
                            behaviour->fault != FAULT_WRONG_ON_SECOND_INPUTS);
                bool needs_no_gain =
                    served[rank] == trials.baseline || (rank && served[rank] == baseline_in(&verdicts[i]));
                assert_true(needs_no_gain || behaviour->ms < kernel[12].ms);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_faster_config_wins_and_each_change_has_its_gain),
        cmocka_unit_test(equal_configs_keep_the_baseline_however_noisy),
        cmocka_unit_test(a_lucky_time_in_the_search_does_not_decide),
        cmocka_unit_test(a_winner_that_is_no_faster_afresh_keeps_the_baseline),
        cmocka_unit_test(an_unclear_race_gets_more_rounds),
        cmocka_unit_test(the_current_result_stands_until_it_is_clearly_beaten),
        cmocka_unit_test(beating_the_current_result_is_not_enough_without_beating_the_baseline),
        cmocka_unit_test(a_current_result_that_is_now_slow_or_wrong_or_no_config_gives_way),
        cmocka_unit_test(a_winner_that_fails_the_second_inputs_gives_way_to_the_next),
        cmocka_unit_test(a_winner_that_fails_when_timed_again_gives_way_to_the_next),
        cmocka_unit_test(a_family_that_fails_the_second_inputs_is_swept_in_one_go),
        cmocka_unit_test(after_two_sweeps_only_what_has_passed_is_taken),
        cmocka_unit_test(an_assumption_that_pays_stays_and_has_a_fallback),
        cmocka_unit_test(a_small_gain_gets_enough_rounds_behind_a_plain_winner),
        cmocka_unit_test(the_fallback_is_the_baseline_where_nothing_else_beats_it),
        cmocka_unit_test(a_fallback_that_fails_the_second_inputs_is_not_served),
        cmocka_unit_test(an_assumption_that_does_not_pay_is_dropped),
        cmocka_unit_test(assumptions_that_pay_neither_alone_nor_together_all_go),
        cmocka_unit_test(of_two_assumptions_that_stand_in_for_each_other_one_stays),
        cmocka_unit_test(a_change_that_leaves_the_code_as_it_was_is_dropped),
        cmocka_unit_test(a_change_that_loses_time_is_dropped_though_the_search_never_tried_that),
        cmocka_unit_test(without_time_or_leave_to_explain_assumptions_are_still_decided),
        cmocka_unit_test(confirming_takes_no_longer_than_was_set_aside),
        cmocka_unit_test(a_visible_parameter_gets_a_result_of_its_own_if_it_gains),
        cmocka_unit_test(a_visible_parameter_gets_none_if_the_kernel_as_written_fails_with_it),
        cmocka_unit_test(a_winner_that_is_ruled_out_in_the_second_contest_loses_the_first_too),
        cmocka_unit_test(a_form_without_constants_is_kept_only_if_it_beats_the_baseline),
        cmocka_unit_test(each_class_gets_its_own_winner),
        cmocka_unit_test(a_variant_that_loses_on_the_sum_is_kept_for_the_class_that_it_wins),
        cmocka_unit_test(samples_of_one_class_have_one_winner),
        cmocka_unit_test(a_withdrawn_config_does_not_come_back_with_further_changes),
        cmocka_unit_test(whatever_fails_nothing_wrong_or_slower_is_served),
    };
    return cmocka_run_group_tests(tests, start_loop, close_loop);
}
