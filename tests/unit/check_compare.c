/* Whether two outputs agree. */
#include "common/base/rng.h"
#include "common/check/compare.h"
#include "tests/unit/job_fixture.h"

#include <math.h>

#define OF(type, ...) \
    ((struct contents){(const unsigned char *)(type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})})
#define FLOATS(...) OF(float, __VA_ARGS__)

#define EXACT ", 'tolerance': 'exact'"
#define CAPTURED EXACT ", 'captured': true"

/* A buffer that the baseline turned from zeros into `reference`. */
struct subject {
    struct job *job;
    struct contents reference;
    struct profile profile;
};

static void subject_clear(struct subject *subject)
{
    job_free(subject->job);
    profile_clear(&subject->profile);
}
#define AUTO_SUBJECT SCOPED(subject_clear) struct subject

static struct subject subject_of(const char *arg, const char *more, struct contents reference)
{
    AUTO(free) char *members = str_format("'args': [{'name': 'y', 'count': 4, %s}]%s", arg, more);
    struct subject subject = {make_job(members), reference};
    AUTO(free) unsigned char *zeros = mem_array(reference.size, 1);
    profile_make(subject.job, subject.job->args, (struct contents){zeros, reference.size}, reference,
                 &subject.profile);
    return subject;
}

/* BITS_UNKNOWN if it is wrong. */
static enum bits judge(const struct subject *subject, struct contents got)
{
    enum bits bits;
    return compare(subject->job->args, &subject->profile, subject->reference, got, &bits, &err)
               ? bits
               : BITS_UNKNOWN;
}

static bool rerun(struct subject *subject, struct contents got)
{
    return compare_rerun(subject->job->args, &subject->profile, subject->reference, got, &err);
}

static bool expect(struct subject *subject, struct contents expected)
{
    return compare_expected(subject->job, subject->job->args, &subject->profile, expected, subject->reference,
                            &err);
}

static bool agrees_in(const char *arg, const char *more, struct contents reference, struct contents got)
{
    AUTO_SUBJECT subject = subject_of(arg, more, reference);
    return judge(&subject, got) != BITS_UNKNOWN;
}

static bool agrees(const char *arg, struct contents reference, struct contents got)
{
    return agrees_in(arg, "", reference, got);
}

TEST(each_floating_type_has_its_tolerance)
{
    assert_true(agrees("'type': 'float'", FLOATS(1000), FLOATS(1000.125F)));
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

TEST(every_check_says_how_near_the_bits_were)
{
    AUTO_SUBJECT subject = subject_of("'type': 'float'", "", FLOATS(1000, 0));
    assert_int_equal(judge(&subject, FLOATS(1000, 0)), BITS_IDENTICAL);
    assert_int_equal(judge(&subject, FLOATS(1000, -0.0F)), BITS_TOLERANCE);
    assert_int_equal(judge(&subject, FLOATS(1000.001F, 0)), BITS_TOLERANCE);
    assert_true(rerun(&subject, FLOATS(1000.001F, 0)));
    assert_true(fabs(subject.profile.spread.relative - 1e-6) < 1e-7);
    assert_int_equal(judge(&subject, FLOATS(1000.002F, 0)), BITS_SPREAD);
    assert_int_equal(judge(&subject, FLOATS(1000.1F, 0)), BITS_TOLERANCE);
    assert_false(rerun(&subject, FLOATS(1001, 0)));
}

TEST(an_exact_job_demands_every_bit_but_the_padding)
{
    assert_true(agrees_in("'type': 'float3'", EXACT, FLOATS(1, NAN, 3, 4), FLOATS(1, NAN, 3, 5)));
    assert_false(agrees_in("'type': 'float'", EXACT, FLOATS(1, 0), FLOATS(1, -0.0F)));
    assert_string_equal(err.message, "y[1] is -0.0 instead of 0.0");
    assert_false(agrees_in("'type': 'float'", EXACT, FLOATS(1, NAN), FLOATS(1, -NAN)));
    assert_string_equal(err.message, "y[1] is the NaN 0xffc00000 instead of 0x7fc00000");
    assert_false(agrees_in("'type': 'float'", EXACT, FLOATS(1), FLOATS(nextafterf(1, 2))));
    assert_false(agrees_in("'type': 'double'", EXACT, OF(double, 1), OF(double, nextafter(1, 2))));
    assert_false(agrees_in("'type': 'half'", EXACT, OF(uint16_t, 0x3c00), OF(uint16_t, 0x3c01)));
    assert_true(agrees_in("'type': 'float', 'check': 'sum'", EXACT, FLOATS(1, 2), FLOATS(3)));
    assert_false(agrees_in("'type': 'float', 'check': 'sum'", EXACT, FLOATS(1, 2), FLOATS(3, 1e-7F)));
}

TEST(an_exact_job_is_held_to_the_spread_of_its_reruns)
{
    AUTO_SUBJECT subject = subject_of("'type': 'float'", EXACT, FLOATS(1, 1, 1e6F));
    assert_true(rerun(&subject, FLOATS(1, 1, 1e6F)));
    assert_int_equal(judge(&subject, FLOATS(1.000001F, 1, 1e6F)), BITS_UNKNOWN);
    assert_true(rerun(&subject, FLOATS(1, 1, 1e6F + 1)));
    assert_int_equal(judge(&subject, FLOATS(1, 1, 1e6F)), BITS_IDENTICAL);
    assert_int_equal(judge(&subject, FLOATS(1.000001F, 1, 1e6F - 3)), BITS_SPREAD);
    /* The large element's difference of 1 excuses nothing like it in the small ones. */
    assert_int_equal(judge(&subject, FLOATS(1.00001F, 1, 1e6F)), BITS_UNKNOWN);
    assert_int_equal(judge(&subject, FLOATS(NAN, 1, 1e6F)), BITS_UNKNOWN);
}

TEST(reruns_that_differ_by_more_than_rounding_are_refused)
{
    AUTO_SUBJECT floats = subject_of("'type': 'float'", EXACT, FLOATS(1, 2));
    assert_false(rerun(&floats, FLOATS(2, 1)));
    assert_false(rerun(&floats, FLOATS(1, INFINITY)));
    assert_false(floats.profile.spread.differs);
    AUTO_SUBJECT integers = subject_of("'type': 'int'", EXACT, OF(int, 100000000));
    assert_false(rerun(&integers, OF(int, 100000001)));
}

TEST(a_captured_output_is_a_rerun_only_of_what_varies)
{
    AUTO_SUBJECT captured = subject_of("'type': 'float'", CAPTURED, FLOATS(1));
    assert_true(expect(&captured, FLOATS(1)));
    assert_false(expect(&captured, FLOATS(nextafterf(1, 2))));
    assert_true(rerun(&captured, FLOATS(nextafterf(1, 2))));
    assert_false(expect(&captured, FLOATS(1.001F)));
    assert_int_equal(judge(&captured, FLOATS(1.00001F)), BITS_UNKNOWN);
    assert_true(expect(&captured, FLOATS(1.00001F)));
    assert_int_equal(judge(&captured, FLOATS(1.00001F)), BITS_SPREAD);

    AUTO_SUBJECT written = subject_of("'type': 'float'", EXACT, FLOATS(1));
    assert_true(rerun(&written, FLOATS(nextafterf(1, 2))));
    assert_true(expect(&written, FLOATS(nextafterf(1, 0))));
    assert_false(expect(&written, FLOATS(1.00001F)));
}

/* As float atomics add: in another order each time. */
static float shuffled_sum(float *terms, size_t count, struct rng *rng)
{
    float sum = 0;
    for (size_t i = 0; i < count; i++) {
        size_t pick = i + rng_below(rng, count - i);
        float term = terms[pick];
        terms[pick] = terms[i];
        sum += terms[i] = term;
    }
    return sum;
}

TEST(a_sum_in_any_order_stays_within_its_measured_spread)
{
    enum { TERMS = 1000, RERUNS = 24, CHECKS = 100 };
    for (uint64_t seed = 0; seed < 50; seed++) {
        struct rng rng = {seed};
        float terms[TERMS];
        for (size_t i = 0; i < TERMS; i++)
            terms[i] = (float)rng_unit(&rng);
        struct contents first = FLOATS(shuffled_sum(terms, TERMS, &rng));
        AUTO_SUBJECT subject = subject_of("'type': 'float'", EXACT, first);
        for (int i = 0; i < RERUNS; i++)
            assert_true(rerun(&subject, FLOATS(shuffled_sum(terms, TERMS, &rng))));
        for (int i = 0; i < CHECKS; i++)
            assert_true(bits_match(judge(&subject, FLOATS(shuffled_sum(terms, TERMS, &rng)))));
        assert_int_equal(judge(&subject, FLOATS(shuffled_sum(terms, TERMS, &rng) + 0.05F)), BITS_UNKNOWN);
    }
}

static double loosest(const char *arg, const char *more, const struct facts *facts)
{
    AUTO(free) char *members = str_format("'args': [{'count': 4, %s}]%s", arg, more);
    AUTO_JOB *job = make_job(members);
    return loosest_tolerance(job, facts);
}

TEST(the_loosest_tolerance_covers_every_lane)
{
    assert_true(loosest("'type': 'float'", EXACT, NULL) == 0);
    assert_true(loosest("'type': 'float'", "", NULL) == 1e-4);
    assert_true(loosest("'type': 'float'", ", 'tolerance': {'relative': 0.5, 'absolute': 0}", NULL) == 0.5);
    assert_true(isinf(loosest("'type': 'float'", ", 'tolerance': {'absolute': 1e-9}", NULL)));
    assert_true(isinf(loosest("'type': 'int', 'check': 'sum'", "", NULL)));
    AUTO_JSON *json = object_of("'args': [{'kind': 'buffer', 'type': 'half'}]");
    AUTO(facts_free) struct facts *facts = facts_from_json(json);
    assert_true(loosest("'type': 'uchar'", "", NULL) == 0);
    assert_true(loosest("'type': 'uchar'", "", facts) == 1e-2);
}

/* Of 100 floats that were 7, so many have become each of these, and the rest 1. */
static const char *hollowness(size_t nans, size_t infinities, size_t zeros, bool reads_data)
{
    float before[100], after[100];
    for (size_t i = 0; i < COUNT(after); i++) {
        before[i] = 7;
        after[i] = i < nans + infinities + zeros ? 0 : 1;
        if (i < nans + infinities)
            after[i] = i < nans ? NAN : -INFINITY;
    }
    AUTO_JOB *job = must(try_arg("'type': 'float', 'count': 100"));
    SCOPED(profile_clear) struct profile profile;
    profile_make(job, job->args, (struct contents){(unsigned char *)before, sizeof before},
                 (struct contents){(unsigned char *)after, sizeof after}, &profile);
    const char *phrase = profile_hollowness(&profile, reads_data);
    return phrase ? phrase : "";
}

TEST(an_output_that_would_hide_faults_is_named)
{
    assert_string_equal(hollowness(100, 0, 0, true), "only NaN");
    assert_string_equal(hollowness(97, 0, 0, true), "nearly only NaN");
    assert_string_equal(hollowness(0, 100, 0, true), "only infinities");
    assert_string_equal(hollowness(40, 40, 19, true), "nearly only NaN and infinities");
    assert_string_equal(hollowness(0, 0, 100, true), "only zeros");
    assert_string_equal(hollowness(50, 0, 0, true), "");
    assert_string_equal(hollowness(0, 0, 99, true), "");

    assert_string_equal(hollowness(0, 0, 100, false), "");
    assert_string_equal(hollowness(0, 99, 1, false), "");
    assert_string_equal(hollowness(100, 0, 0, false), "only NaN");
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
        cmocka_unit_test(every_check_says_how_near_the_bits_were),
        cmocka_unit_test(an_exact_job_demands_every_bit_but_the_padding),
        cmocka_unit_test(an_exact_job_is_held_to_the_spread_of_its_reruns),
        cmocka_unit_test(reruns_that_differ_by_more_than_rounding_are_refused),
        cmocka_unit_test(a_captured_output_is_a_rerun_only_of_what_varies),
        cmocka_unit_test(a_sum_in_any_order_stays_within_its_measured_spread),
        cmocka_unit_test(the_loosest_tolerance_covers_every_lane),
        cmocka_unit_test(an_output_that_would_hide_faults_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
