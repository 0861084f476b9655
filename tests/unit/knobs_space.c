/* From a job to its knobs, and from a config to a variant. */
#include "daemon/knobs/recipe.h"
#include "tests/unit/job_fixture.h"

#define SOURCE                                                                                               \
    "'k.cl': 'kernel void k(global int *x, global int *y, int n) {\\nfor (int i = 0; i < n; i++) y[i] = A; " \
    "}'"
#define ARGS                                                                                        \
    "'args': [{'name': 'x', 'type': 'int', 'count': 8}, {'name': 'y', 'type': 'int', 'count': 8}, " \
    "{'name': 'n', 'type': 'int', 'value': 7}], "

static struct job *job;
static struct rewrite *rewrite;
static struct knobs *knobs;

static int forget(void **state)
{
    (void)state;
    knobs_free(TAKE(knobs));
    rewrite_free(TAKE(rewrite));
    job_free(TAKE(job));
    return 0;
}

static bool find_knobs(const char *members)
{
    forget(NULL);
    job = must(try_job_with(SOURCE, members));
    rewrite = rewrite_scan(job->source->text, "k", NULL, 0);
    rewrite_resolve(rewrite, NULL);
    knobs = knobs_new(&(struct kernel_facts){job, *baseline_of(job), limits, rewrite, .can_unroll = true,
                                             .can_restrict = true, .can_fix_scalars = true},
                      &err);
    return knobs;
}

static void assert_values(size_t knob, const char *name, const char *values)
{
    AUTO(free) char *text = json_compact(knobs->list[knob].values), *wanted = requote(values);
    assert_string_equal(knobs->list[knob].name, name);
    assert_string_equal(text, wanted);
}

static choice config[SPACE_MAX_KNOBS];

static bool holds(const char *members)
{
    AUTO_JSON *json = object_of(members);
    return config_from_json(knobs, json, config);
}

TEST(each_kind_of_knob_is_found)
{
    assert_true(find_knobs(ARGS "'parameters': {'A': [3, 1]}, 'global': [1024]"));
    assert_int_equal(knobs->count, 5);
    assert_values(0, "A", "[3,1]");
    assert_values(1, "local[0]", "['driver',8,16,32,64,128,256]");
    assert_values(2, "constant:n", "[false,true]");
    assert_values(3, "restrict:buffers", "[false,true]");
    assert_values(4, "unroll:k.cl:2", "['default',1,2,4,8,16,32,'full']");
}

TEST(a_work_group_divides_the_range_and_fits_the_device)
{
    assert_true(find_knobs(ARGS "'global': [35, 256]"));
    assert_values(0, "local[0]", "['driver',1,5,7,35]");
    assert_true(holds("'local[0]': 7, 'local[1]': 32"));
    assert_false(holds("'local[0]': 7, 'local[1]': 64"));
    assert_false(holds("'local[0]': 7"));
    assert_false(find_knobs(ARGS "'global': [512], 'local': [512]"));
    assert_contains(err.message, "the baseline does not fit the device");
}

TEST(constraints_rule_configs_out)
{
    assert_true(find_knobs(ARGS "'parameters': {'A': [1, 2, 0]}, 'constraints': ['A', '6 // A != 3']"));
    assert_true(holds("'A': 1"));
    assert_false(holds("'A': 2") || holds("'A': 0") || holds("'A': 5") || holds("'B': 1"));
    assert_false(find_knobs(ARGS "'parameters': {'A': [1, 0]}, 'constraints': ['6 // A']"));
    assert_contains(err.message, "with A = 0");
}

TEST(a_variant_states_what_it_assumes)
{
    assert_true(find_knobs(ARGS "'parameters': {'A': [1, 2], 'WG': [8, 16]}, 'local': ['WG'], "
                                "'specialize': ['n', 'y']"));
    assert_true(holds("'A': 2, 'WG': 16, 'constant:n': true, 'restrict:buffers': true, 'unroll:k.cl:2': 4"));
    AUTO_VARIANT variant = {0};
    assert_true(variant_make(knobs, config, &variant, &err));
    AUTO_JSON *wanted = object_of("'all': [{'kind': 'constant', 'arg': 'n', 'bytes': '07000000', 'value': 7},"
                                  "{'kind': 'no_overlap', 'args': ['y']}]");
    assert_true(json_equal(variant.assumptions, json_object_get(wanted, "all")));
    assert_contains(variant.recipe.text, "global int *x, global int *restrict y");
    assert_contains(variant.recipe.text, "_Pragma(\"unroll 4\") for");
    /* The source never names WG, so both of its values share a build. */
    assert_contains(variant.recipe.options, "-DA=2 -DWG=8");
    assert_int_equal(variant.range.local[0], 16);
}

TEST(a_config_of_an_edited_kernel_carries_over)
{
    assert_true(find_knobs(ARGS "'parameters': {'A': [1, 16, 64]}, 'local': [8], 'specialize': false"));
    AUTO_JSON *other =
        object_of("'knobs': [{'name': 'unroll:k.cl:9'}], 'config': {'A': 20, 'unroll:k.cl:9': 8}");
    config_project(knobs, json_object_get(other, "knobs"), json_object_get(other, "config"), config);
    AUTO_JSON *got = config_to_json(knobs, config, false), *wanted = object_of("'A': 16, 'unroll:k.cl:2': 8");
    assert_true(json_equal(got, wanted));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_knob_is_found),
        cmocka_unit_test(a_work_group_divides_the_range_and_fits_the_device),
        cmocka_unit_test(constraints_rule_configs_out),
        cmocka_unit_test(a_variant_states_what_it_assumes),
        cmocka_unit_test(a_config_of_an_edited_kernel_carries_over),
    };
    return cmocka_run_group_tests(tests, NULL, forget);
}
