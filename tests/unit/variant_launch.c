/* A variant's launch, from the job's and the variant's overrides. */
#include "common/variant/launch.h"
#include "tests/unit/job_fixture.h"

#define JOB                                                                                    \
    "'parameters': {'W': [8, 16]}, 'global': [100, 64], 'local': ['W', 2], 'offset': [5, 0], " \
    "'args': [{'name': 'tile', 'type': 'int', 'local': 'W'}, {'name': 'n', 'type': 'int', 'value': 1}]"

/* The launch with W at 16 as text, or else the failure. Lasts until the next call. */
static const char *launch_of(const char *members)
{
    AUTO_JOB *job = make_job(JOB);
    AUTO_JSON *config = object_of("'W': 16"), *overrides = object_of(members);
    struct scope *scope = baseline_of(job);
    struct range r;
    size_t bytes;
    if (variant_launch(job, config, overrides, scope, &r, &err) &&
        variant_local_bytes(job, overrides, 0, scope, &bytes, &err))
        error_set(&err, ERR_NONE, "%zu: %zu %zu %zu / %zu %zu %zu + %zu %zu %zu, %zu", r.dims, r.global[0],
                  r.global[1], r.global[2], r.local[0], r.local[1], r.local[2], r.offset[0], r.offset[1],
                  r.offset[2], bytes);
    return err.message;
}

TEST(overrides_are_expressions_in_the_original_launch)
{
    static const char *const cases[][2] = {
        {"", "2: 100 64 1 / 16 2 1 + 5 0 0, 64"},
        {"'local': [4, 8]", "2: 100 64 1 / 4 8 1 + 5 0 0, 64"},
        {"'local': null", "2: 100 64 1 / 0 0 0 + 5 0 0, 64"},
        {"'global': ['global_y', 'round_up(global_x, 16)'], 'local': ['local_y', 'local_x'], "
         "'offset': ['offset_y', 'offset_x']",
         "2: 64 112 1 / 2 16 1 + 0 5 0, 64"},
        {"'global': ['arg0 + arg1', 'dims']", "2: 65 2 1 / 16 2 1 + 5 0 0, 64"},
        {"'global': ['global_x', 'global_y', 7]", "3: 100 64 7 / 16 2 1 + 5 0 0, 64"},
        {"'local': [1, 1], 'local_bytes': {'tile': '2 * bytes + local_x'}",
         "2: 100 64 1 / 1 1 1 + 5 0 0, 144"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(launch_of(cases[i][0]), cases[i][1]);
}

TEST(an_override_that_is_not_understood_is_refused)
{
    static const char *const cases[][2] = {
        {"'twice': true", "does not know"},
        {"'options': 3", "does not know"},
        {"'local_bytes': {'n': 4}", "does not know"},
        {"'local_bytes': {'tile': 0}", "not positive"},
        {"'global': []", "1 to 3 sizes"},
        {"'global': [1, 1, 1, 1]", "1 to 3 sizes"},
        {"'global': [64]", "drops a dimension"},
        {"'global': [-1, 1]", "not positive"},
        {"'global': ['bytes', 1]", "unknown name"},
        {"'global': ['W', 1]", "unknown name"},
        {"'global': ['arg2', 1]", "unknown name"},
        {"'local': [8, 2]", "does not divide"},
        {"'args': 3", "does not know"},
        {"'local': [8]", "must have 2 sizes"},
        {"'local': [8, {}]", "a whole number or an expression"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_contains(launch_of(cases[i][0]), cases[i][1]);
}

TEST(extra_arguments_are_ints)
{
    AUTO_JOB *job = make_job(JOB);
    AUTO_JSON *fitting = object_of("'args': ['global_x', '-arg1', 7]"),
              *wide = object_of("'args': ['2 ** 31']");
    struct extra_args extra;
    assert_true(variant_args(job, fitting, baseline_of(job), &extra, &err));
    assert_int_equal(extra.count, 3);
    assert_memory_equal(extra.at, ((int32_t[]){100, -1, 7}), 3 * sizeof(int32_t));
    assert_false(variant_args(job, wide, baseline_of(job), &extra, &err));
    assert_contains(err.message, "no int");
}

TEST(a_test_reads_a_scalar_by_its_type_and_fails_where_it_has_no_value)
{
    AUTO_ARENA arena = {0};
    AUTO_JSON *test = json_string("arg0 == -1 and arg1 == 2 ** 32 - 1 and 64 // arg3 == 4");
    const struct launch_arg list[] = {{LAUNCH_ARG_INTEGER, SCALAR_INT},
                                      {LAUNCH_ARG_INTEGER, SCALAR_UINT},
                                      {LAUNCH_ARG_OTHER},
                                      {LAUNCH_ARG_LOCAL}};
    struct launch_args args = {list, COUNT(list)};
    const struct expr *expr = launch_expr_parse(&arena, test, args, false, &err);
    struct launch_values values;
    int32_t ones = -1;
    assert_false(launch_values_set_arg(&values, args, 0, 2, &ones));
    assert_true(launch_values_set_arg(&values, args, 0, sizeof ones, &ones));
    assert_true(launch_values_set_arg(&values, args, 1, sizeof ones, &ones));
    assert_true(launch_values_set_arg(&values, args, 3, 16, NULL));
    assert_true(launch_expr_holds(expr, &values));
    assert_true(launch_values_set_arg(&values, args, 3, 0, NULL));
    assert_false(launch_expr_holds(expr, &values));
}

TEST(a_variants_options_follow_the_jobs)
{
    AUTO_JSON *overrides = object_of("'options': '-cl-mad-enable'");
    AUTO(free) char *both = variant_options("-DA=1", overrides), *plain = variant_options("-DA=1", NULL);
    assert_string_equal(both, "-DA=1 -cl-mad-enable");
    assert_string_equal(plain, "-DA=1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overrides_are_expressions_in_the_original_launch),
        cmocka_unit_test(an_override_that_is_not_understood_is_refused),
        cmocka_unit_test(extra_arguments_are_ints),
        cmocka_unit_test(a_test_reads_a_scalar_by_its_type_and_fails_where_it_has_no_value),
        cmocka_unit_test(a_variants_options_follow_the_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
