/* Whether two outputs agree. */
#include "daemon/check/compare.h"
#include "tests/unit/job_fixture.h"

#include <math.h>

#define OF(type, ...) \
    ((struct contents){(const unsigned char *)(type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})})
#define FLOATS(...) OF(float, __VA_ARGS__)

static double worst;

/* The baseline turned zeros into `reference`. */
static bool agrees_in(const char *arg, const char *more, struct contents reference, struct contents got)
{
    AUTO(free) char *members = str_format("'args': [{'name': 'y', 'count': 4, %s}]%s", arg, more);
    AUTO_JOB *job = make_job(members);
    AUTO(free) unsigned char *zeros = mem_array(reference.size, 1);
    struct profile profile;
    profile_make(job, job->args, (struct contents){zeros, reference.size}, reference, &profile);
    worst = 0;
    bool same = compare(job->args, &profile, reference, got, &worst, &err);
    profile_clear(&profile);
    return same;
}

static bool agrees(const char *arg, struct contents reference, struct contents got)
{
    return agrees_in(arg, "", reference, got);
}

TEST(each_floating_type_has_its_tolerance)
{
    assert_true(agrees("'type': 'float'", FLOATS(1000), FLOATS(1000.125F)));
    assert_true(fabs(worst - 1.25e-4) < 1e-7);
    assert_false(agrees("'type': 'float'", FLOATS(1000), FLOATS(1000.25F)));
    assert_string_equal(err.message, "y[0] is 1000.25 instead of 1000.0");
    assert_true(agrees("'type': 'double'", OF(double, 1), OF(double, 1 + 1e-10)));
    assert_false(agrees("'type': 'double'", OF(double, 1), OF(double, 1 + 1e-9)));
    assert_true(agrees("'type': 'half'", OF(uint16_t, 0x3c00), OF(uint16_t, 0x3c10)));
    assert_false(agrees("'type': 'half'", OF(uint16_t, 0x3c00), OF(uint16_t, 0x3c20)));
}

TEST(the_median_sets_the_scale_near_zero)
{
    assert_true(agrees("'type': 'float'", FLOATS(0, 1, 1, 1e30F), FLOATS(5e-5F, 1, 1, 1e30F)));
    assert_false(agrees("'type': 'float'", FLOATS(0, 1, 1, 1e30F), FLOATS(5e-4F, 1, 1, 1e30F)));
    assert_false(agrees("'type': 'float'", FLOATS(1e-20F, 1e-20F), FLOATS(1e-20F, 0)));
    assert_false(agrees("'type': 'float2'", FLOATS(1e6F, 1), FLOATS(1e6F, 1.5F)));
    assert_false(
        agrees_in("'type': 'float'", ", 'tolerance': {'absolute': 0}", FLOATS(0, 1), FLOATS(1e-9F, 1)));
}

TEST(what_is_not_finite_agrees_only_with_its_like)
{
    assert_true(agrees("'type': 'float'", FLOATS(NAN, INFINITY, 0), FLOATS(-NAN, INFINITY, -0.0F)));
    assert_false(agrees("'type': 'float'", FLOATS(NAN), FLOATS(1)));
    assert_false(agrees("'type': 'float'", FLOATS(1), FLOATS(NAN)));
    assert_false(agrees("'type': 'float'", FLOATS(INFINITY), FLOATS(3e38F)));
    assert_false(agrees("'type': 'float'", FLOATS(INFINITY), FLOATS(-INFINITY)));
}

TEST(integers_are_exact_and_padding_is_ignored)
{
    assert_false(agrees("'type': 'ulong'", OF(uint64_t, UINT64_MAX), OF(uint64_t, UINT64_MAX - 1)));
    assert_string_equal(err.message, "y[0] is 18446744073709551614 instead of 18446744073709551615");
    assert_true(agrees("'type': 'int3'", OF(int, 1, 2, 3, 4), OF(int, 1, 2, 3, 5)));
    assert_false(agrees("'type': 'int3'", OF(int, 1, 2, 3, 4), OF(int, 1, 2, 0, 4)));
    assert_contains(err.message, "y[0], lane 2,");
}

TEST(sums_may_be_split_in_any_way)
{
    assert_true(agrees("'type': 'float', 'check': 'sum'", FLOATS(1, 2, 3), FLOATS(6)));
    assert_false(agrees("'type': 'float', 'check': 'sum'", FLOATS(1, 2, 3), FLOATS(1, 2)));
    assert_true(agrees("'type': 'float', 'check': 'sum'", FLOATS(1000, -1000), FLOATS(0.01F)));
    assert_true(agrees("'type': 'uint', 'check': 'sum'", OF(uint32_t, UINT32_MAX, 3), OF(uint32_t, 2)));
    assert_false(agrees("'type': 'uint', 'check': 'sum'", OF(uint32_t, UINT32_MAX, 3), OF(uint32_t, 3)));
    assert_true(agrees("'type': 'float', 'check': 'scratch'", FLOATS(1), FLOATS(2)));
}

TEST(a_difference_at_the_very_end_is_found)
{
    static int reference[5000], got[5000];
    got[4999] = 1;
    assert_false(agrees("'type': 'int'", (struct contents){(void *)reference, sizeof reference},
                        (struct contents){(void *)got, sizeof got}));
    assert_contains(err.message, "y[4999]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_floating_type_has_its_tolerance),
        cmocka_unit_test(the_median_sets_the_scale_near_zero),
        cmocka_unit_test(what_is_not_finite_agrees_only_with_its_like),
        cmocka_unit_test(integers_are_exact_and_padding_is_ignored),
        cmocka_unit_test(sums_may_be_split_in_any_way),
        cmocka_unit_test(a_difference_at_the_very_end_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
