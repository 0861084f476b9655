/* Which forms of a winner are tried, on a fake clock and device. */
#include "daemon/tuning/widen.h"

#define KERNEL \
    "'k.cl': 'kernel void k(global int *y, int n, int m) { for (int i = 0; i < n; i++) y[i] = m; }'"
#include "tests/unit/tuning_fixture.h"

#define JAMMED "'restructure:version': 3, 'jam[0]': 4, 'group[0]': 32"
#define ANY_SIZE JAMMED ", 'restructure:any_size': true"
#define CONSTANT ", 'constant:n': true"
#define UNROLLED ", 'unroll:k.cl:1': 32"
#define FULLY_UNROLLED ", 'unroll:k.cl:1': 'full'"

static void widen_now(void *winner)
{
    if (widen(&trials, winner, true, &(struct forms){0}, &err))
        err.code = ERR_NONE;
}

static void widen_after(double seconds, const char *config)
{
    static struct behaviour kernel[] = {{"", 1}};
    prepare("'global': [1024], 'specialize': ['n']", kernel);
    struct trial *winner = trials_add(&trials, config_of(config));
    winner->outcome = OUTCOME_OK;
    winner->ms = 0.5;
    device.now += seconds;
    in_fiber(widen_now, winner);
    assert_int_equal(err.code, ERR_NONE);
}

TEST(in_time_a_form_keeps_its_unroll_factor)
{
    widen_after(0, JAMMED CONSTANT UNROLLED);
    assert_non_null(trial_of(ANY_SIZE UNROLLED));
}

TEST(past_the_budget_no_factor_is_built_without_the_constant_that_it_was_found_with)
{
    widen_after(100, JAMMED CONSTANT UNROLLED);
    assert_null(trial_of(ANY_SIZE UNROLLED));
    assert_non_null(trial_of(ANY_SIZE));
}

TEST(past_the_budget_other_hints_stay)
{
    widen_after(100, JAMMED UNROLLED);
    assert_non_null(trial_of(ANY_SIZE UNROLLED));
    assert_null(trial_of(ANY_SIZE));

    widen_after(100, JAMMED CONSTANT FULLY_UNROLLED);
    assert_non_null(trial_of(ANY_SIZE FULLY_UNROLLED));
    assert_null(trial_of(ANY_SIZE));
}

int main(void)
{
    AUTO_JSON *known = object_of("'args': [{'name': 'y'}, {'name': 'n'}, {'name': 'm'}]");
    AUTO_JSON *offered = object_of("'levels': [{'sizes': [1024]}]");
    AUTO(facts_free) struct facts *read = facts_from_json(known);
    facts = read;
    offers = offered;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_time_a_form_keeps_its_unroll_factor),
        cmocka_unit_test(past_the_budget_no_factor_is_built_without_the_constant_that_it_was_found_with),
        cmocka_unit_test(past_the_budget_other_hints_stay),
    };
    return cmocka_run_group_tests(tests, start_loop, close_loop);
}
