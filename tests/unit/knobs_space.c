/* From a job to its knobs, and from a config to a variant. */
#include "daemon/knobs/kind.h"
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
static struct facts *facts;

static int forget(void **state)
{
    (void)state;
    knobs_free(TAKE(knobs));
    rewrite_free(TAKE(rewrite));
    job_free(TAKE(job));
    facts_free(TAKE(facts));
    return 0;
}

static struct facts *facts_of(const char *members)
{
    AUTO_JSON *json = object_of("'args': [{}, {}, {}]"), *changes = object_of(members);
    json_object_update(json, changes);
    return facts_from_json(json);
}

/* With NULL `known`, the kernel could not be read. */
static bool find_knobs_given(const char *members, const char *known, bool may_keep_state)
{
    forget(NULL);
    job = must(try_job_with(SOURCE, members));
    facts = known ? facts_of(known) : NULL;
    rewrite = rewrite_scan(job->source->text, "k", NULL, 0);
    rewrite_resolve(rewrite, NULL);
    knobs = knobs_new(&(struct kernel_info){job, *baseline_of(job), limits, rewrite, .can_unroll = true,
                                            .can_restrict = true, .can_fix_scalars = true, .facts = facts,
                                            .may_keep_state = may_keep_state},
                      &err);
    return knobs;
}

static bool find_knobs(const char *members)
{
    return find_knobs_given(members, "", false);
}

/* `names` are those of the knobs that vary, and `note` a part of a note; with NULL there must be none. */
static void assert_offered(const char *names, const char *note)
{
    AUTO_BUF found = {0};
    for (size_t i = 0; i < knobs->count; i++)
        if (json_array_size(knobs->list[i].values) > 1)
            buf_printf(&found, "%s%s", found.size ? " " : "", knobs->list[i].name);
    assert_string_equal(buf_text(&found), names);
    AUTO(free) char *notes = json_compact(knobs->notes);
    assert_contains(notes, note ? note : "[]");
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

TEST(constraints_hold_in_any_order)
{
#define GUARDED ARGS "'global': [64], 'parameters': {'A': [4, 6], 'B': [1, 0, 4]}, "
    assert_true(find_knobs(GUARDED "'constraints': ['A % B == 0', 'B > 0']"));
    assert_true(holds("'A': 4, 'B': 4") && !holds("'A': 6, 'B': 4") && !holds("'A': 4, 'B': 0"));
    assert_false(find_knobs(GUARDED "'constraints': ['A % B == 0', 'B < 4']"));
    assert_contains(err.message, "division by zero");
#undef GUARDED
}

TEST(a_long_conjunction_is_counted_as_its_parts_would_be)
{
    AUTO_BUF members = {0};
    buf_puts(&members,
             ARGS "'global': [64], 'constraints': 'A < 14 and A == B == C == D and D == E == F and F "
                  "== G == H', 'parameters': {");
    for (int name = 'A'; name <= 'H'; name++)
        buf_printf(&members, "'%c': {'from': 1, 'to': 64}%s", name, name == 'H' ? "}" : ", ");
    assert_true(find_knobs(members.data));
    assert_int_equal((size_t)space_count_first(knobs->space, 8), 13);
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

#define PUBLISHED_Y "'args': [{}, {'published': 'it calls barrier at k.cl:2'}, {}]"
#define SEES_GROUP "'sees_group': 'it calls get_group_id at k.cl:1'"
#define ROUNDS "'args': [{}, {}, {'rounds': 'it divides by it at k.cl:2'}]"
#define NO_LOOPS "'unroll': false, "

TEST(restrict_is_only_for_buffers_that_are_not_published)
{
    assert_true(find_knobs_given(ARGS NO_LOOPS "'local': [8]", PUBLISHED_Y, false));
    assert_offered("constant:n restrict:buffers(x)",
                   "restrict is not tried on y: it calls barrier at k.cl:2");
    /* That trial was of both buffers. */
    assert_false(holds("'restrict:buffers': true"));
    assert_true(holds("'restrict:buffers(x)': true"));
    AUTO_VARIANT variant = {0};
    assert_true(variant_make(knobs, config, &variant, &err));
    assert_contains(variant.recipe.text, "global int *restrict x, global int *y");
    AUTO(free) char *assumptions = json_compact(variant.assumptions);
    assert_string_equal(assumptions, "[{\"kind\":\"no_overlap\",\"args\":[\"x\"]}]");

    assert_true(find_knobs_given(ARGS NO_LOOPS "'local': [8], 'specialize': ['y']", PUBLISHED_Y, false));
    assert_offered("", "restrict is not tried on y");
    assert_true(find_knobs_given(ARGS NO_LOOPS "'local': [8]", NULL, false));
    assert_offered("constant:n", "restrict is not tried, since the kernel could not be read");
}

TEST(an_exact_job_has_no_constant_that_may_change_rounding)
{
#define FLOAT_ARG "'args': [{'name': 'n', 'type': 'float', 'value': 7}], "
    assert_true(find_knobs_given(ARGS NO_LOOPS "'local': [8], 'tolerance': 'exact'", ROUNDS, false));
    assert_offered("restrict:buffers", "n is not compiled in without a tolerance");
    assert_true(find_knobs_given(ARGS NO_LOOPS "'local': [8]", ROUNDS, false));
    assert_offered("constant:n restrict:buffers", NULL);
    assert_true(find_knobs_given(ARGS NO_LOOPS "'local': [8], 'tolerance': 'exact'", NULL, false));
    assert_offered("constant:n", "restrict");
    assert_true(find_knobs_given(FLOAT_ARG NO_LOOPS "'local': [8], 'tolerance': 'exact'", NULL, false));
    assert_offered("", "it is a floating number");
}

TEST(scalars_that_may_change_rounding_share_one_note)
{
    assert_true(find_knobs_given(
        "'args': [{'name': 'x', 'type': 'float', 'value': 1}, "
        "{'name': 'y', 'type': 'float', 'value': 2}, "
        "{'name': 'n', 'type': 'float', 'value': 3}], " NO_LOOPS "'local': [8], 'tolerance': 'exact'",
        "'args': [{'rounds': 'first'}, {'rounds': 'second'}, {'rounds': 'third'}]", false));
    assert_offered("",
                   "[\"x, y and n are not compiled in without a tolerance, since that may change rounding "
                   "(x, for one): first\"]");
}

#define GROUPS_ONLY ARGS NO_LOOPS "'specialize': false"
#define OWN_GROUPS ", 'parameters': {'W': [8, 16, 32], 'A': [1, 2]}, 'baseline': {'W': 16}, 'local': ['W']"

TEST(a_captured_kernel_keeps_a_work_group_size_that_it_may_see)
{
    assert_true(find_knobs_given(GROUPS_ONLY ", 'captured': true", "", false));
    assert_offered("local[0]", NULL);
    assert_true(find_knobs_given(GROUPS_ONLY, SEES_GROUP, false));
    assert_offered("local[0]", NULL);
    assert_true(find_knobs_given(GROUPS_ONLY ", 'captured': true", SEES_GROUP, false));
    assert_offered("", "since the kernel can see it: it calls get_group_id at k.cl:1");
    assert_true(find_knobs_given(GROUPS_ONLY ", 'captured': true", NULL, false));
    assert_offered("", "could not be read and may see it");

    assert_true(find_knobs_given(GROUPS_ONLY OWN_GROUPS, SEES_GROUP, false));
    assert_offered("W A", NULL);
    assert_true(find_knobs_given(GROUPS_ONLY OWN_GROUPS ", 'captured': true", SEES_GROUP, false));
    assert_offered("A", "since the kernel can see it");
    assert_values(0, "W", "[16]");
    assert_false(holds("'W': 8, 'A': 1"));
    assert_true(holds("'W': 16, 'A': 2"));
}

TEST(a_kernel_that_shares_a_variable_has_only_its_authors_knobs)
{
    assert_true(
        find_knobs_given(ARGS "'parameters': {'A': [1, 2]}", "'shares_state': 'bias at k.cl:1'", false));
    assert_offered("A", "would not share the program's variables: bias at k.cl:1");
    assert_true(find_knobs_given(ARGS "'parameters': {'A': [1, 2]}", NULL, true));
    assert_offered("A", "may share a program-scope variable");
    assert_true(
        find_knobs_given(GROUPS_ONLY OWN_GROUPS ", 'captured': true", "'shares_state': 'bias'", false));
    assert_offered("A", "bias");
}

static bool is_refused_given(const char *known)
{
    AUTO(facts_free) struct facts *other = facts_of(known);
    AUTO(free) char *reason = config_refusal(knobs, config, other, false);
    return reason;
}

TEST(a_config_is_held_against_other_facts)
{
    assert_true(find_knobs(ARGS "'captured': true, 'tolerance': 'exact'"));
    assert_true(holds("'restrict:buffers': true"));
    assert_true(is_refused_given(PUBLISHED_Y));
    assert_false(is_refused_given(SEES_GROUP ", " ROUNDS));
    assert_true(holds("'local[0]': 8, 'constant:n': true"));
    assert_true(is_refused_given(SEES_GROUP) && is_refused_given(ROUNDS));
    assert_false(is_refused_given(PUBLISHED_Y));
    assert_true(holds(""));
    assert_false(is_refused_given("'shares_state': 'bias'"));
}

TEST(a_drop_in_is_what_a_captured_job_could_have)
{
    assert_true(find_knobs_given(ARGS "'global': [64]", SEES_GROUP ", " ROUNDS, false));
    assert_true(holds("'restrict:buffers': true, 'unroll:k.cl:2': 4") &&
                config_is_drop_in(knobs, config, true));
    assert_true(holds("'constant:n': true") && config_is_drop_in(knobs, config, false));
    assert_false(config_is_drop_in(knobs, config, true));
    assert_true(holds("'local[0]': 8"));
    assert_false(config_is_drop_in(knobs, config, false));
}

TEST(a_variant_states_its_launch_and_its_changes)
{
    assert_true(find_knobs(ARGS "'global': [64, 64], 'parameters': {'A': [1, 2]}"));
    assert_true(holds("'A': 2, 'local[0]': 8, 'local[1]': 4, 'constant:n': true, 'restrict:buffers': true, "
                      "'unroll:k.cl:2': 'full'"));
    AUTO_VARIANT variant = {0};
    assert_true(variant_make(knobs, config, &variant, &err));
    AUTO_JSON *wanted = object_of("'local': [8, 4]");
    assert_true(json_equal(variant.overrides, wanted));
    assert_memory_equal(variant.range.local, ((size_t[]){8, 4, 1}), sizeof variant.range.local);
    AUTO_BUF text = {0};
    for (size_t i = 0; i < knobs->count; i++) {
        if (!config_changes(knobs, config, i))
            continue;
        config_explain(knobs, config, i, &text);
        buf_puts(&text, "; ");
    }
    assert_string_equal(text.data,
                        "A = 2; work-group size 8 x 4; n compiled in as a constant; buffers declared not "
                        "to overlap (restrict); loop at k.cl:2 fully unrolled; ");
    assert_true(config_needs_job_key(variant.config, "unroll"));
    json_object_del(variant.config, "unroll:k.cl:2");
    assert_false(config_needs_job_key(variant.config, "unroll"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_knob_is_found),
        cmocka_unit_test(a_work_group_divides_the_range_and_fits_the_device),
        cmocka_unit_test(constraints_hold_in_any_order),
        cmocka_unit_test(a_long_conjunction_is_counted_as_its_parts_would_be),
        cmocka_unit_test(constraints_rule_configs_out),
        cmocka_unit_test(a_variant_states_what_it_assumes),
        cmocka_unit_test(a_config_of_an_edited_kernel_carries_over),
        cmocka_unit_test(restrict_is_only_for_buffers_that_are_not_published),
        cmocka_unit_test(an_exact_job_has_no_constant_that_may_change_rounding),
        cmocka_unit_test(scalars_that_may_change_rounding_share_one_note),
        cmocka_unit_test(a_captured_kernel_keeps_a_work_group_size_that_it_may_see),
        cmocka_unit_test(a_kernel_that_shares_a_variable_has_only_its_authors_knobs),
        cmocka_unit_test(a_config_is_held_against_other_facts),
        cmocka_unit_test(a_drop_in_is_what_a_captured_job_could_have),
        cmocka_unit_test(a_variant_states_its_launch_and_its_changes),
    };
    return cmocka_run_group_tests(tests, NULL, forget);
}
