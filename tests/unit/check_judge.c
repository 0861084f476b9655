/* What timings show. */
#include "common/check/judge.h"
#include "tests/unit/unit.h"

#define TIMES(...) (&(struct samples){{__VA_ARGS__}, COUNT(((double[]){__VA_ARGS__}))})

static const struct samples tens = {{10, 10, 10, 10, 10, 10, 10}, 7};

TEST(an_outlier_moves_neither_median_nor_spread)
{
    assert_true(samples_median(TIMES(5, 1, 900, 3, 4)) == 4);
    assert_true(samples_spread(TIMES(5, 1, 900, 3, 4)) == 0.25);
    assert_true(samples_least(TIMES(5, 1, 900)) == 1);
}

TEST(a_win_must_be_large_enough_and_beyond_chance)
{
    assert_true(judge_beats(TIMES(9, 9, 9, 9, 9, 9, 9), &tens));
    assert_false(judge_beats(TIMES(9, 9, 9, 9, 9, 9, 11), &tens));
    assert_false(judge_is_clear(TIMES(9, 9, 9, 9, 9, 9, 11), &tens));
    assert_false(judge_beats(TIMES(9.9, 9.9, 9.9, 9.9, 9.9, 9.9, 9.9), &tens));
    assert_true(judge_is_clear(&tens, &tens));
}

TEST(few_rounds_settle_only_a_plain_gain)
{
    assert_true(judge_beats(TIMES(5, 5, 5), &tens));
    assert_false(judge_beats(TIMES(8, 8, 8), &tens));
    assert_false(judge_beats(TIMES(1, 1), &tens));
}

TEST(a_winner_never_reads_as_the_slower)
{
    /* The device slows down in the sixth round, between the two. */
    const struct samples *best = TIMES(8, 8, 8, 8, 8, 24, 24, 24, 24, 24, 24);
    const struct samples *baseline = TIMES(10, 10, 10, 10, 10, 10, 30, 30, 30, 30, 30);
    assert_true(judge_beats(best, baseline) && samples_median(best) > samples_median(baseline));
    assert_true(judge_time_beside(best, baseline) == 8);
    assert_true(judge_time_beside(baseline, baseline) == 10);
}

TEST(drift_cancels)
{
    assert_true(judge_beats(TIMES(9, 18, 27, 36, 45, 54, 63), TIMES(10, 20, 30, 40, 50, 60, 70)));
}

TEST(only_contenders_are_run_again)
{
    assert_int_equal(judge_more_runs(TIMES(40), 10, false), 0);
    assert_int_equal(judge_more_runs(TIMES(20), 10, false), 1);
    assert_int_equal(judge_more_runs(TIMES(20, 20), 10, false), 0);
    assert_int_equal(judge_more_runs(TIMES(10), 10, false), 2);
    assert_int_equal(judge_more_runs(TIMES(10, 10, 10), 10, false), 4);
    assert_int_equal(judge_more_runs(&tens, 10, false), 0);
}

TEST(on_a_cpu_one_run_that_lost_its_core_rules_nothing_out)
{
    assert_int_equal(judge_more_runs(TIMES(6), 2, true), 2);
    assert_int_equal(judge_more_runs(TIMES(6, 0.1, 0.1), 2, true), 4);
    assert_int_equal(judge_more_runs(TIMES(6, 6, 6), 2, true), 0);
    assert_int_equal(judge_more_runs(TIMES(60), 2, true), 0);
}

TEST(a_batch_is_averaged_without_its_interrupted_launches)
{
    assert_true(samples_steady_mean(TIMES(2, 3, 3000, 2, 3)) == 2.5);
    assert_true(samples_steady_mean(TIMES(0, 0, 1, 0)) == 0.25);
    assert_true(samples_steady_mean(TIMES(7)) == 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_outlier_moves_neither_median_nor_spread),
        cmocka_unit_test(a_win_must_be_large_enough_and_beyond_chance),
        cmocka_unit_test(few_rounds_settle_only_a_plain_gain),
        cmocka_unit_test(a_winner_never_reads_as_the_slower),
        cmocka_unit_test(drift_cancels),
        cmocka_unit_test(only_contenders_are_run_again),
        cmocka_unit_test(on_a_cpu_one_run_that_lost_its_core_rules_nothing_out),
        cmocka_unit_test(a_batch_is_averaged_without_its_interrupted_launches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
