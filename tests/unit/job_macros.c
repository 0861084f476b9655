/* What a job gives the compiler, and where its baseline comes from. */
#include "common/job/baseline.h"
#include "common/job/macros.h"
#include "tests/unit/job_fixture.h"

static void assert_options(const struct job *job, const char *wanted)
{
    AUTO(free) char *options = job_build_options(job, baseline_of(job));
    assert_string_equal(options, wanted);
}

TEST(a_space_in_a_value_needs_no_quotes)
{
    AUTO_JOB *job = make_job("'parameters': {'T': 'unsigned  int', 'E': ' a / b * c'}");
    assert_options(job, "-DT=unsigned/**/int -DE=a/**//b/**/*/**/c");
}

TEST(macros_are_derived_or_left_out)
{
    AUTO_JOB *job = must(try_job_with(
        "'k.cl': 'TILE'", "'problem': {'n': 8}, 'parameters': {'A': 2, 'B': 3, 'C': 1},"
                          "'macros': {'A': null, 'TILE': 'A * n', 'REAL': '`long double` if B else 0'}"));
    assert_options(job, "-DB=3 -DC=1 -DTILE=16 -DREAL=long/**/double");
    assert_true(job_compiles_parameter(job, 0));
    assert_false(job_compiles_parameter(job, 1));
    AUTO_JSON *eight = object_of("'n': 8"), *nine = object_of("'n': 9");
    assert_true(job_builds_alike(job, eight, eight));
    assert_false(job_builds_alike(job, eight, nine));
}

TEST(macros_are_part_of_what_a_result_is_found_by)
{
    AUTO_JOB *plain = make_job("'parameters': {'A': 2}");
    AUTO_JOB *derived = make_job("'parameters': {'A': 2}, 'macros': {'B': 'A'}");
    AUTO_JOB *other = make_job("'parameters': {'A': 2}, 'macros': {'B': 'A + 1'}");
    AUTO_JOB *hidden = make_job("'parameters': {'A': 2}, 'macros': {'A': null}");
    AUTO_JOB *open = make_job("'parameters': {'A': 2}, 'any_baseline': 'A'");
    assert_string_not_equal(plain->key.hex, derived->key.hex);
    assert_string_not_equal(other->key.hex, derived->key.hex);
    assert_string_not_equal(plain->shape.hex, hidden->shape.hex);
    assert_string_equal(plain->shape.hex, open->shape.hex);
}

TEST(each_problem_can_have_its_own_baseline)
{
    AUTO_JOB *job = make_job("'problem': [{'n': 64}, {'n': 6}], 'parameters': {'WG': [8, 16]},"
                             "'baseline': {'WG': {'expr': 'min(n / 2, 16.0)'}}, 'constraints': 'WG <= n'");
    assert_options(job, "-DWG=16");
    struct scope scope;
    assert_true(scope_init(&scope, job, json_array_get(job->problems, 1), limits, &err));
    assert_true(value_equal(scope.slots[0], value_int(3)));
}

TEST(candidates_move_only_what_is_open_and_stay_valid)
{
    AUTO_JOB *job =
        make_job("'parameters': {'A': [512, 1, 2], 'B': [0, 1], 'C': [5, 6]}, 'global': 1024, 'local': 'A',"
                 "'any_baseline': ['A', 'B']");
    static const char *const wanted[] = {"'A': 1, 'B': 0", "'A': 1, 'B': 1", "'A': 1, 'B': 0",
                                         "'A': 1, 'B': 1", "'A': 2, 'B': 0"};
    for (size_t i = 0; i < COUNT(wanted); i++) {
        AUTO_JSON *candidate = baseline_candidate(job, json_array_get(job->problems, 0), limits, i);
        AUTO_JSON *expected = object_of(wanted[i]);
        assert_true(json_equal(candidate, expected));
    }
}

TEST(what_cannot_be_meant_is_refused)
{
    static const char *const cases[][2] = {
        {"'parameters': {'A': 'a / *b'}", "parentheses"},
        {"'parameters': {'A': 0}, 'macros': {'B': '1 // A'}", "macros.B: division by zero"},
        {"'parameters': {'A': 0}, 'macros': {'A': 1}", "is also a parameter"},
        {"'macros': {'A': null}", "unknown parameter 'A'"},
        {"'problem': {'n': 1}, 'macros': {'N': 'n'}, 'samples': [{'weight': 1, 'problem': {'n': 2}}]",
         "one build serves all"},
        {"'parameters': {'A': 1, 'B': 1}, 'baseline': {'A': {'expr': 'B'}}", "only the problem`s names"},
        {"'parameters': {'A': 1}, 'visible': 'A', 'any_baseline': 'A'", "cannot move"},
    };
    assert_refused(try_job, cases, COUNT(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_space_in_a_value_needs_no_quotes),
        cmocka_unit_test(macros_are_derived_or_left_out),
        cmocka_unit_test(macros_are_part_of_what_a_result_is_found_by),
        cmocka_unit_test(each_problem_can_have_its_own_baseline),
        cmocka_unit_test(candidates_move_only_what_is_open_and_stay_valid),
        cmocka_unit_test(what_cannot_be_meant_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
