#include "tests/unit/job_fixture.h"

#define BASE                                                                                \
    "'problem': {'n': 64, 'm': 2}, 'global': ['n'], 'local': [8], 'args': ["                \
    "{'name': 'x', 'type': 'float', 'count': 'n', 'fill': {'file': 'x.bin'}, 'expect': 1}," \
    "{'name': 'flag', 'type': 'int', 'value': 0}, {'name': 'scale', 'type': 'float', 'value': 2}]"

static struct job *try_beside(const char *members)
{
    AUTO(free) char *all = str_format(BASE ", %s", members);
    return try_job(all);
}

static struct range range_of(const struct job *job, size_t sample, const char *problem)
{
    static struct scope scope;
    AUTO_JSON *values = object_of(problem);
    struct range range;
    assert_true(sample_scope(&scope, job, sample, values, limits, &err));
    assert_true(range_eval(job->samples[sample].job, &scope, &range, &err));
    return range;
}

TEST(a_job_is_its_own_first_sample)
{
    AUTO_JOB *job = make_job(BASE);
    assert_int_equal(job->sample_count, 1);
    assert_ptr_equal(job->samples[0].job, job);
    assert_true(job_mean_ms(job, (double[]){3}) == 3);
}

TEST(a_sample_replaces_what_it_names_and_keeps_the_rest)
{
    AUTO_JOB *job = must(try_beside("'ranged': ['flag'], 'samples': [{'weight': 3, 'problem': {'n': 128}},"
                                    "{'global': ['n', 'm'], 'local': null, 'args': {'flag': {'value': 1},"
                                    " 'x': {'fill': {'file': 'y.bin'}, 'expect': null}}}]"));
    assert_int_equal(job->sample_count, 3);
    assert_true(job->args[1].ranged && !job->args[2].ranged);
    assert_true(job_mean_ms(job, (double[]){1, 2, 3}) == 2);

    assert_int_equal(range_of(job, 0, "'n': 32, 'm': 5").global[0], 32);
    assert_int_equal(range_of(job, 1, "'n': 32, 'm': 5").global[0], 128);
    struct range last = range_of(job, 2, "'n': 32, 'm': 5");
    assert_true(last.dims == 2 && last.global[0] == 32 && last.global[1] == 5 && last.local[0] == 0);

    const struct job *patched = job->samples[2].job;
    assert_string_equal(expr_text(patched->args[1].values[0]), "1");
    assert_int_equal(patched->args[0].expect.kind, FILL_NONE);
    assert_int_equal(job->args[0].expect.kind, FILL_CONSTANT);
    AUTO_JSON *files = job_data_files(job), *wanted = object_of("'x.bin': true, 'y.bin': true");
    assert_true(json_equal(files, wanted));
}

TEST(samples_decide_which_trials_are_reused_and_not_which_job_is_served)
{
    static const char *const others[] = {
        "'samples': [{}]",
        "'samples': [{}, {}]",
        "'samples': [{'weight': 2}]",
        "'samples': [{'problem': {'n': 8}}]",
        "'samples': [{'global': [8]}]",
        "'samples': [{'args': {'flag': {'value': 1}}}]",
        "'samples': [{'args': {'x': {'fill': {'file': 'y.bin'}}}}]",
    };
    AUTO_JOB *plain = make_job(BASE), *empty = must(try_beside("'samples': [], 'ranged': ['flag']"));
    assert_string_equal(job_fingerprint(plain, NULL).hex, job_fingerprint(empty, NULL).hex);
    AUTO_JSON *seen = JSON("[s]", job_fingerprint(plain, NULL).hex);
    for (size_t i = 0; i < COUNT(others); i++) {
        AUTO_JOB *job = must(try_beside(others[i]));
        assert_string_equal(job->key.hex, plain->key.hex);
        assert_string_equal(job->shape.hex, plain->shape.hex);
        AUTO_JSON *fingerprint = json_string(job_fingerprint(job, NULL).hex);
        assert_true(json_array_add_once(seen, fingerprint));
    }
}

TEST(a_bad_sample_is_refused_by_its_place)
{
    static const char *const cases[][2] = {
        {"'samples': [{}, {}, {}, {}, {}, {}, {}, {}]", "job.json: samples: more than 7"},
        {"'samples': [{}, 3]", "job.json: samples[1]: expected an object"},
        {"'samples': [{'kernel': 'j'}]", "samples[0]: unknown key 'kernel'"},
        {"'samples': [{'weight': 0}]", "samples[0].weight: must be above 0"},
        {"'samples': [{'problem': {'rows': 1}}]", "samples[0].problem: unknown key 'rows'"},
        {"'samples': [{'problem': {'n': -1}}]", "job.json: samples[0]: args[0].count"},
        {"'samples': [{'global': [8, 8]}]", "job.json: samples[0]: local: must have as many"},
        {"'samples': [{'args': {'flags': {}}}]", "samples[0].args: unknown argument 'flags'"},
        {"'samples': [{'args': {'flag': {'name': 'f'}}}]", "cannot rename"},
        {"'samples': [{'args': {'flag': {'type': 'uint'}}}]",
         "samples[0].args.flag: must keep its type, int"},
        {"'samples': [{'args': {'flag': {'value': null, 'count': 1}}}]", "must stay the kind"},
        {"'ranged': ['scale']", "ranged[0]: 'scale' is not an integer scalar"},
        {"'ranged': ['rows']", "ranged[0]: unknown argument"},
    };
    assert_refused(try_beside, cases, COUNT(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_is_its_own_first_sample),
        cmocka_unit_test(a_sample_replaces_what_it_names_and_keeps_the_rest),
        cmocka_unit_test(samples_decide_which_trials_are_reused_and_not_which_job_is_served),
        cmocka_unit_test(a_bad_sample_is_refused_by_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
