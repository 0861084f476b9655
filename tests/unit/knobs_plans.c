/* From the reader's offers to knobs, and from its answer to a variant. */
#include "daemon/knobs/breadth.h"
#include "daemon/knobs/kind.h"
#include "daemon/knobs/plans.h"
#include "tests/unit/job_fixture.h"

#define SOURCE                                                                                              \
    "'k.cl': 'kernel void k(global float *x, global float *y, int n) {\\nfor (int i = 0; i < n; i++) y[i] " \
    "= A; }'"
#define ARGS                                                                                            \
    "'args': [{'name': 'x', 'type': 'float', 'count': 8}, {'name': 'y', 'type': 'float', 'count': 8}, " \
    "{'name': 'n', 'type': 'int', 'value': 7}], "
#define ROWS ARGS "'global': [1000]"
/* A sum for each work-item, inside a loop that can be spread. */
#define OFFERS                                                                 \
    "'levels': [{'sizes': [1000], 'split': true, 'stage': [4, 4, 0, 0]},"      \
    " {'sizes': [1000, 100], 'stage': [0, 4, 4, 0]}],"                         \
    " 'first': [{'spread': 1, 'jam': [4, 4], 'group': [16, 16], 'stage': 16}," \
    " {'split': 64, 'group': [4]}, {'spread': 2, 'jam': [3, 64], 'group': [4096]}]"
#define ON "'restructure:version': 3, "
#define ANY_SIZE ON "'restructure:any_size': true, "
#define TWO_LAUNCHES ROWS ", 'samples': [{'global': [600]}]"

static struct job *job;
static struct rewrite *rewrite;
static struct knobs *knobs;
static struct facts *facts;
static json_t *offers;
static choice config[SPACE_MAX_KNOBS];

static int forget(void **state)
{
    (void)state;
    knobs_free(TAKE(knobs));
    rewrite_free(TAKE(rewrite));
    job_free(TAKE(job));
    facts_free(TAKE(facts));
    json_decref(TAKE(offers));
    return 0;
}

static void find_knobs_on(bool is_nvidia, const char *members, const char *offered)
{
    forget(NULL);
    job = must(try_job_with(SOURCE, members));
    AUTO_JSON *known = object_of("'args': [{'name': 'x'}, {'name': 'y'}, {'name': 'n'}]");
    facts = facts_from_json(known);
    offers = object_of(offered);
    rewrite = rewrite_scan(job->source->text, "k", NULL, 0);
    rewrite_resolve(rewrite, NULL);
    knobs = knobs_new(&(struct kernel_info){job, *baseline_of(job), limits, rewrite, .can_unroll = true,
                                            .can_restrict = true, .can_fix_scalars = true, .facts = facts,
                                            .offers = offers, .is_nvidia = is_nvidia},
                      &err);
    assert_non_null(knobs);
}

static void find_knobs(const char *members, const char *offered)
{
    find_knobs_on(false, members, offered);
}

static size_t knob_named(const char *name)
{
    for (size_t i = 0; i < knobs->count; i++)
        if (str_eq(knobs->list[i].name, name))
            return i;
    return SIZE_MAX;
}

static bool has_knob(const char *name)
{
    return knob_named(name) != SIZE_MAX;
}

static bool holds(const char *members)
{
    AUTO_JSON *json = object_of(members);
    return config_from_json(knobs, json, config);
}

static void assert_members(const json_t *json, const char *members)
{
    AUTO_JSON *wanted = object_of(members);
    AUTO(free) char *a = json_canonical(json), *b = json_canonical(wanted);
    assert_string_equal(a, b);
}

static void assert_config(const char *members)
{
    AUTO_JSON *json = config_to_json(knobs, config, false);
    assert_members(json, members);
    assert_true(space_holds(knobs->space, config));
}

static void assert_reason(const char *part)
{
    AUTO_JSON *refusals = offers_refusals(&knobs->kernel);
    AUTO(free) char *text = json_compact(refusals);
    assert_contains(text, part);
}

TEST(the_job_and_the_offers_decide_which_knobs_there_are)
{
    find_knobs(ROWS, OFFERS);
    assert_true(has_knob("jam[1]") && has_knob("split:parts") && has_knob("stage:fetchers"));
    assert_false(has_knob("jam[2]"));
    find_knobs(ROWS, OFFERS ", 'refused': {'spread': 'k.cl:2: no'}");
    assert_false(has_knob("spread:loops") || has_knob("jam[1]") || has_knob("swap:dimension"));
    assert_reason("[{\"transform\":\"spread\",\"reason\":\"k.cl:2: no\"}]");
    find_knobs(ROWS ", 'restructure': ['split']", OFFERS ", 'refused': {'spread': 'k.cl:2: no'}");
    assert_true(has_knob("split:parts") && !has_knob("jam[0]") && !has_knob("stage:turns"));
    assert_reason("[]");

    find_knobs(ROWS ", 'restructure': false", OFFERS);
    assert_null(knobs->plans);
    find_knobs(ROWS ", 'unroll': false, 'specialize': false", OFFERS);
    assert_null(knobs->plans);
    find_knobs(ROWS ", 'unroll': false, 'specialize': false, 'restructure': true", OFFERS);
    assert_non_null(knobs->plans);
    assert_null(try_job_with(SOURCE, ROWS ", 'restructure': ['tile']"));
    assert_contains(err.message, "restructure[0]");
}

TEST(only_parameters_of_the_work_group_go_with_restructuring)
{
    find_knobs(ROWS ", 'parameters': {'A': [1, 2]}", OFFERS);
    assert_null(knobs->plans);
    assert_reason("the job tunes A, which reaches the source");
    find_knobs(ARGS "'parameters': {'B': [1, 2]}, 'global': ['1000 * B']", OFFERS);
    assert_null(knobs->plans);
    assert_reason("the job tunes B, which reaches the launch's global range");

    find_knobs(ROWS ", 'parameters': {'A': [1], 'B': [8, 40]}, 'local': ['B']", OFFERS);
    assert_true(holds("'B': 40") && holds(ON "'group[0]': 64"));
    assert_false(holds(ON "'group[0]': 64, 'B': 40"));
    find_knobs(ROWS ", 'parameters': {'B': [8, 40]}, 'local': ['B']",
               "'by_groups': true, 'levels': [{'sizes': [125]}]");
    assert_true(holds(ON "'jam[0]': 4, 'B': 40"));
    assert_false(has_knob("group[0]"));
}

TEST(a_knob_without_meaning_stays_at_its_baseline_and_a_plan_fits_the_device)
{
    find_knobs(ROWS, OFFERS);
    assert_true(holds(ON "'group[0]': 32, 'stage:turns': 16, 'stage:fetchers': 8"));
    static const char *const invalid[] = {
        "'jam[0]': 2",
        ON "'group[0]': 64, 'local[0]': 8",
        ON "'group[0]': 64, 'jam[1]': 2",
        ON "'group[0]': 64, 'swap:dimension': 1",
        ON "'group[0]': 64, 'jam[0]': 2, 'jam:adjacent': 4",
        ON "'group[0]': 32, 'stage:fetchers': 8",
        ON "'group[0]': 32, 'stage:turns': 16, 'split:parts': 2",
        ON "'group[0]': 32, 'spread:loops': 1, 'split:parts': 2",
        ON "'group[0]': 2",
        ON "'group[0]': 64, 'split:parts': 8",
        ON "'group[0]': 256, 'stage:turns': 256",
        ON "'group[0]': 32, 'spread:loops': 1, 'jam[0]': 16, 'jam[1]': 8",
        "'restructure:version': 99, 'group[0]': 64",
    };
    for (size_t i = 0; i < COUNT(invalid); i++)
        assert_false(holds(invalid[i]));
}

TEST(proposals_become_valid_configs_with_every_assumption)
{
    find_knobs(ROWS, OFFERS);
    assert_true(config_proposed(knobs, 0, config));
    assert_config(ON "'constant:n': true, 'restrict:buffers': true, 'spread:loops': 1, 'jam[0]': 4,"
                     " 'jam[1]': 4, 'group[0]': 16, 'group[1]': 16, 'stage:turns': 16");
    assert_true(config_proposed(knobs, 2, config) && space_holds(knobs->space, config));
    assert_false(config_proposed(knobs, 3, config));

    find_knobs(ROWS ", 'specialize': false, 'restructure': 'jam'", OFFERS);
    assert_true(config_proposed(knobs, 1, config));
    assert_config(ON "'group[0]': 128");
}

TEST(the_search_moves_freely_and_any_change_can_be_taken_out)
{
    find_knobs(ROWS, OFFERS);
    struct rng rng = {1};
    size_t plain = 0, regrouped = 0, reached = 0;
    enum { DRAWS = 2000 };
    for (size_t draw = 0; draw < DRAWS; draw++) {
        space_sample(knobs->space, &rng, config);
        plain += !config_is_restructured(knobs, config);
        regrouped += config[knob_named("local[0]")] != 0;
        for (size_t i = 0; i < knobs->count; i++) {
            if (!config_changes(knobs, config, i))
                continue;
            AUTO(free) choice *without = config_dup(knobs, config);
            config_revert(knobs, without, i);
            assert_true(space_holds(knobs->space, without));
            assert_false(config_changes(knobs, without, i));
        }
        size_t knob = rng_below(&rng, knobs->count);
        choice value = rng_below(&rng, space_axis(knobs->space, knob)->count);
        space_move(knobs->space, &rng, config, knob, value);
        assert_true(space_holds(knobs->space, config));
        reached += config[knob] == value;
        config_drop_assumptions(knobs, config);
        assert_true(space_holds(knobs->space, config) && !config_assumes(knobs, config));
    }
    assert_in_range(plain, DRAWS * 2 / 5, DRAWS * 3 / 5);
    assert_in_range(regrouped, DRAWS / 5, plain);
    assert_in_range(reached, DRAWS * 9 / 10, DRAWS);
}

TEST(the_reader_may_assume_only_what_the_job_allows)
{
    static const struct {
        const char *members, *scalars;
        bool apart, reorder;
    } cases[] = {
        {ROWS, "[null,null,7]", true, true},
        {ROWS ", 'specialize': ['x', 'n'], 'tolerance': 'exact'", "[null,null,7]", false, false},
        {ROWS ", 'specialize': false, 'restructure': true", "[null,null,null]", true, true},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        find_knobs(cases[i].members, OFFERS);
        assert_true(holds(ON "'group[0]': 64, 'unroll:k.cl:2': 4"));
        AUTO_JSON *request = variant_request(knobs, config, &err);
        const json_t *launch = json_object_get(request, "launch");
        AUTO(free) char *scalars = json_compact(json_object_get(launch, "scalars"));
        assert_string_equal(scalars, cases[i].scalars);
        assert_int_equal(json_get_bool(launch, "apart"), cases[i].apart);
        assert_int_equal(json_get_bool(launch, "reorder"), cases[i].reorder);
        assert_contains(json_get_text(json_object_get(request, "unroll"), "k.cl:2"), "unroll 4");
    }
}

TEST(a_restructured_variant_has_its_own_launch_and_assumes_the_original)
{
    find_knobs(ROWS ", 'offset': [5]", OFFERS);
    assert_true(holds(ON "'group[0]': 64, 'restrict:buffers': true, 'constant:n': true"));
    AUTO_JSON *answer = object_of("'source': 'kernel void k(global float *x, global float *y, int n) { }',"
                                  " 'global': [64, 16], 'local': [64, 1], 'fixed': [2], 'apart': true");
    AUTO_VARIANT variant = {0};
    assert_true(variant_make_with(knobs, config, answer, &variant, &err));
    assert_contains(variant.source, "restrict");
    assert_contains(variant.source, "int n = 7;");
    assert_null(strstr(variant.source, "#line"));
    assert_members(variant.overrides, "'global': [64, 16], 'local': [64, 1], 'offset': [0, 0]");
    assert_int_equal(json_array_size(variant.assumptions), 3);
    assert_members(json_array_get(variant.assumptions, 0),
                   "'kind': 'launch', 'global': [1000], 'offset': [5]");
    assert_members(json_array_get(variant.assumptions, 2), "'kind': 'no_overlap', 'args': ['x', 'y']");
    assert_string_equal(json_get_text(json_array_get(variant.assumptions, 1), "arg"), "n");

    json_object_set_new(answer, "fixed", JSON("[i]", 0));
    AUTO_VARIANT malformed = {0};
    assert_false(variant_make_with(knobs, config, answer, &malformed, &err));
}

static void assert_request(bool any_size, const char *scalars)
{
    AUTO_JSON *request = variant_request(knobs, config, &err);
    const json_t *launch = json_object_get(request, "launch");
    AUTO(free) char *given = json_compact(json_object_get(launch, "scalars"));
    AUTO(free) char *typical = json_compact(json_object_get(launch, "typical"));
    assert_int_equal(json_get_bool(launch, "any_size"), any_size);
    assert_string_equal(given, scalars);
    assert_string_equal(typical, "[null,null,7]");
}

TEST(a_plan_for_any_size_is_valid_but_not_searched_and_fixes_only_its_constants)
{
    find_knobs(ROWS, OFFERS);
    assert_true(holds(ANY_SIZE "'group[0]': 64"));
    assert_false(space_holds(knobs->space, config));
    assert_request(true, "[null,null,null]");
    assert_true(holds(ANY_SIZE "'group[0]': 64, 'constant:n': true"));
    assert_request(true, "[null,null,7]");
    assert_false(holds("'restructure:any_size': true"));
}

TEST(where_launches_differ_every_plan_is_for_any_size)
{
    find_knobs(TWO_LAUNCHES, OFFERS);
    assert_true(holds(ON "'group[0]': 64"));
    assert_config(ANY_SIZE "'group[0]': 64");
    assert_true(config_proposed(knobs, 0, config) && plans_serve_any_size(knobs, config));
    struct rng rng = {2};
    size_t restructured = 0;
    for (size_t draw = 0; draw < 400; draw++) {
        space_sample(knobs->space, &rng, config);
        size_t knob = rng_below(&rng, knobs->count);
        restructured += config_is_restructured(knobs, config);
        space_move(knobs->space, &rng, config, knob, rng_below(&rng, space_axis(knobs->space, knob)->count));
        assert_true(space_holds(knobs->space, config));
        assert_int_equal(plans_serve_any_size(knobs, config), config_is_restructured(knobs, config));
    }
    assert_in_range(restructured, 140, 260);
    assert_true(holds("'local[0]': 8"));
    assert_false(holds("'local[0]': 250"));
}

TEST(a_scalar_whose_sign_differs_among_the_samples_has_no_typical_value)
{
    find_knobs(ROWS ", 'samples': [{'args': {'n': {'value': 0}}}]", OFFERS);
    assert_true(holds(ANY_SIZE "'group[0]': 64"));
    assert_request(true, "[null,null,null]");
    find_knobs(ROWS ", 'samples': [{'args': {'n': {'value': -1}}}]", OFFERS);
    assert_true(holds(ANY_SIZE "'group[0]': 64"));
    AUTO_JSON *request = variant_request(knobs, config, &err);
    assert_true(
        json_is_null(json_array_get(json_object_get(json_object_get(request, "launch"), "typical"), 2)));
}

TEST(an_integer_that_the_kernel_reads_with_the_other_sign_is_known_only_where_both_agree)
{
    static const struct {
        const char *value, *scalars;
    } cases[] = {{"7", "[null,null,7]"}, {"-7", "[null,null,null]"}};
    AUTO_JSON *unsigned_type = json_string("uint");
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO(free) char *members = str_format(
            "'args': [{'name': 'x', 'type': 'float', 'count': 9}, {'name': 'y', 'type': 'float', 'count': 9},"
            " {'name': 'n', 'type': 'int', 'value': %s}], 'global': [1000]",
            cases[i].value);
        find_knobs(members, OFFERS);
        ((struct arg_facts *)facts->args)[2].type = unsigned_type;
        assert_true(holds(ON "'group[0]': 64"));
        AUTO_JSON *request = variant_request(knobs, config, &err);
        const json_t *launch = json_object_get(request, "launch");
        AUTO(free) char *given = json_compact(json_object_get(launch, "scalars"));
        assert_string_equal(given, cases[i].scalars);
        assert_true(json_is_null(json_array_get(json_object_get(launch, "typical"), 2)));
    }
}

TEST(plain_products_are_a_knob_only_where_the_reader_has_some)
{
    find_knobs(ROWS, OFFERS);
    assert_false(has_knob("multiply:plain"));
    find_knobs(ROWS ", 'restructure': ['jam']", OFFERS ", 'multiplies': true");
    assert_false(has_knob("multiply:plain"));
    find_knobs(
        ROWS, "'levels': [{'sizes': [1000]}], 'multiplies': true, 'first': [{'group': [64], 'multiply': 1}]");
    assert_true(config_proposed(knobs, 0, config) && config_plan(knobs, config).multiply);
    assert_false(holds("'multiply:plain': true"));
}

TEST(a_scalar_that_differs_among_the_samples_is_never_assumed)
{
    find_knobs(ROWS ", 'samples': [{'args': {'n': {'value': 8}}}]", OFFERS);
    assert_false(has_knob("constant:n"));
    assert_true(holds(ON "'group[0]': 64"));
    assert_request(false, "[null,null,null]");
}

TEST(a_variant_for_any_size_has_conditions_that_every_sample_meets)
{
    find_knobs(TWO_LAUNCHES, OFFERS);
    assert_true(holds(ANY_SIZE "'group[0]': 64"));
    AUTO_JSON *answer =
        object_of("'source': 'kernel void k(global float *x, global float *y, int n, int w) { }',"
                  " 'global': ['round_up(global_x, 64)'], 'local': [64], 'args': ['global_x'],"
                  " 'holds': ['global_x % 4 == 0'], 'aligned': [1]");
    AUTO_VARIANT variant = {0};
    assert_true(variant_make_with(knobs, config, answer, &variant, &err) && variant.any_size);
    assert_members(
        variant.overrides,
        "'global': ['round_up(global_x, 64)'], 'local': [64], 'offset': [0], 'args': ['global_x']");
    assert_int_equal(json_array_size(variant.assumptions), 2);
    assert_members(json_array_get(variant.assumptions, 0), "'kind': 'holds', 'test': 'global_x % 4 == 0'");
    assert_members(json_array_get(variant.assumptions, 1), "'kind': 'aligned', 'args': ['y'], 'bytes': 16");

    json_object_set_new(answer, "holds", JSON("[s]", "global_x % 500 == 0"));
    AUTO_VARIANT unfit = {0};
    assert_false(variant_make_with(knobs, config, answer, &unfit, &err));
    assert_contains(err.message, "samples[0]: it needs global_x % 500 == 0");
}

TEST(a_group_serves_any_size_where_the_kernel_ignores_it_and_a_tuned_macro_never_does)
{
    static const struct {
        const char *members, *config, *overrides;
        bool sees_group, any_size;
    } cases[] = {
        {ROWS, "'constant:n': true, 'restrict:buffers': true", "", true, true},
        {ROWS, "'local[0]': 8", "'local': [8]", false, true},
        {ROWS, "'local[0]': 8", "'local': [8]", true, false},
        {ROWS ", 'parameters': {'B': [8, 40]}, 'local': ['B']", "'B': 40", "'local': [40]", false, true},
        {ROWS ", 'parameters': {'B': [8, 40]}, 'local': ['B']", "'B': 40", "", true, false},
        {ROWS ", 'parameters': {'A': [8, 40]}, 'local': ['A']", "'A': 40", "", false, false},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        find_knobs(cases[i].members, OFFERS);
        facts->sees_group = cases[i].sees_group ? "it calls barrier" : NULL;
        assert_true(holds(cases[i].config));
        AUTO_VARIANT variant = {0};
        assert_true(variant_make(knobs, config, &variant, &err));
        assert_int_equal(variant.any_size, cases[i].any_size);
        assert_members(variant.overrides, cases[i].overrides);
    }
}

TEST(widening_drops_a_size_and_a_group_becomes_a_plan)
{
    find_knobs(ROWS, OFFERS);
    assert_true(holds(ON "'group[0]': 64, 'constant:n': true, 'restrict:buffers': true"));
    config_widen(knobs, config, KEEP_OTHER_CONSTANTS);
    assert_true(config[knob_named("constant:n")] && plans_serve_any_size(knobs, config));

    find_knobs(
        "'args': [{'name': 'x', 'type': 'float', 'count': 8}, {'name': 'y', 'type': 'float', 'count': 8},"
        " {'name': 'n', 'type': 'int', 'value': 990}], 'global': [1000]",
        OFFERS);
    assert_true(holds("'local[0]': 200, 'constant:n': true, 'restrict:buffers': true"));
    assert_true(config_mask_group(knobs, config));
    config_widen(knobs, config, KEEP_OTHER_CONSTANTS);
    AUTO_JSON *wide = config_to_json(knobs, config, false);
    assert_members(wide, ANY_SIZE "'group[0]': 128, 'restrict:buffers': true");
    config_narrow(knobs, config);
    assert_config(ON "'group[0]': 128, 'constant:n': true, 'restrict:buffers': true");
}

TEST(another_group_is_no_other_plan_and_runs_of_neighbours_need_strides_or_strips)
{
    find_knobs(ROWS, OFFERS);
    assert_true(holds(ANY_SIZE "'group[0]': 64, 'jam[0]': 4, 'jam:adjacent': 4"));
    AUTO(free) choice *wide = config_dup(knobs, config);
    assert_true(holds(ON "'group[0]': 128, 'jam[0]': 4, 'jam:adjacent': 4, 'constant:n': true"));
    assert_true(plans_differ_only_in_group(knobs, wide, config) && plans_need_strides(knobs, config));
    assert_true(holds(ON "'group[0]': 64, 'jam[0]': 4"));
    assert_false(plans_differ_only_in_group(knobs, wide, config) || plans_need_strides(knobs, config));
    assert_true(holds(ON "'group[0]': 64, 'jam[0]': 4, 'jam:adjacent': 4, 'stage:turns': 8"));
    assert_false(plans_need_strides(knobs, config));
}

TEST(a_config_repeats_another_if_it_has_all_its_changes)
{
    find_knobs(ROWS, OFFERS);
    AUTO_JSON *withdrawn = object_of(ANY_SIZE "'group[0]': 64, 'jam[0]': 2"), *none = json_object();
    assert_true(holds(ON "'group[0]': 64, 'jam[0]': 2, 'constant:n': true"));
    assert_true(config_repeats(knobs, config, withdrawn));
    assert_false(config_repeats(knobs, config, none));
    assert_true(holds(ON "'group[0]': 64, 'jam[0]': 4"));
    assert_false(config_repeats(knobs, config, withdrawn));
}

TEST(what_changes_rounding_is_no_drop_in_for_an_exact_caller)
{
    find_knobs(ROWS ", 'tolerance': {'relative': 0.001}", OFFERS);
    assert_true(holds(ON "'group[0]': 64, 'jam[0]': 2") && config_is_drop_in(knobs, config, true));
    assert_true(holds(ON "'group[0]': 4, 'split:parts': 8") && config_is_drop_in(knobs, config, false));
    assert_false(config_is_drop_in(knobs, config, true));
    assert_true(holds("'option:arithmetic': 'fast-relaxed-math'"));
    assert_false(config_is_drop_in(knobs, config, true));
}

TEST(build_options_are_knobs_where_the_driver_and_the_job_allow)
{
    find_knobs(ROWS, "");
    assert_false(has_knob("option:registers") || has_knob("option:arithmetic"));
    find_knobs_on(true, ROWS ", 'unroll': false, 'specialize': false", "");
    assert_false(has_knob("option:registers"));
    find_knobs_on(true, ROWS ", 'options': '-w', 'tolerance': {'absolute': 0.1}", "");
    assert_true(holds("'option:registers': 64, 'option:arithmetic': 'unsafe-math-optimizations'"));
    AUTO_VARIANT variant = {0};
    assert_true(variant_make(knobs, config, &variant, &err));
    assert_string_equal(variant.recipe.options, "-w -cl-nv-maxrregcount=64 -cl-unsafe-math-optimizations");
    assert_true(holds("'option:registers': 32"));
    AUTO_VARIANT other = {0};
    assert_true(variant_make(knobs, config, &other, &err));
    assert_string_not_equal(variant_code(knobs, &variant, "ptx").hex, variant_code(knobs, &other, "ptx").hex);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_job_and_the_offers_decide_which_knobs_there_are),
        cmocka_unit_test(only_parameters_of_the_work_group_go_with_restructuring),
        cmocka_unit_test(a_knob_without_meaning_stays_at_its_baseline_and_a_plan_fits_the_device),
        cmocka_unit_test(proposals_become_valid_configs_with_every_assumption),
        cmocka_unit_test(the_search_moves_freely_and_any_change_can_be_taken_out),
        cmocka_unit_test(the_reader_may_assume_only_what_the_job_allows),
        cmocka_unit_test(a_restructured_variant_has_its_own_launch_and_assumes_the_original),
        cmocka_unit_test(a_plan_for_any_size_is_valid_but_not_searched_and_fixes_only_its_constants),
        cmocka_unit_test(where_launches_differ_every_plan_is_for_any_size),
        cmocka_unit_test(a_scalar_whose_sign_differs_among_the_samples_has_no_typical_value),
        cmocka_unit_test(an_integer_that_the_kernel_reads_with_the_other_sign_is_known_only_where_both_agree),
        cmocka_unit_test(plain_products_are_a_knob_only_where_the_reader_has_some),
        cmocka_unit_test(a_scalar_that_differs_among_the_samples_is_never_assumed),
        cmocka_unit_test(a_variant_for_any_size_has_conditions_that_every_sample_meets),
        cmocka_unit_test(a_group_serves_any_size_where_the_kernel_ignores_it_and_a_tuned_macro_never_does),
        cmocka_unit_test(widening_drops_a_size_and_a_group_becomes_a_plan),
        cmocka_unit_test(another_group_is_no_other_plan_and_runs_of_neighbours_need_strides_or_strips),
        cmocka_unit_test(a_config_repeats_another_if_it_has_all_its_changes),
        cmocka_unit_test(what_changes_rounding_is_no_drop_in_for_an_exact_caller),
        cmocka_unit_test(build_options_are_knobs_where_the_driver_and_the_job_allow),
    };
    return cmocka_run_group_tests(tests, NULL, forget);
}
