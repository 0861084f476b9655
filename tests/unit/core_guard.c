/* From a lookup's answer to the variant that a launch gets. No driver is called. */
#include "client/core/plan_choice.h"
#include "common/store/packed.h"
#include "tests/unit/job_fixture.h"

#define JOB                                                                                                \
    "'problem': {'n': 64}, 'global': ['n'], 'args': [{'name': 'x', 'type': 'int', 'count': 'n'}, "         \
    "{'name': 'y', 'type': 'int', 'count': 'n'}, {'name': 'picture', 'type': 'float4', 'image': [4, 4]}, " \
    "{'name': 'tile', 'type': 'int', 'local': 8}, {'name': 'n', 'type': 'int', 'value': 'n'}, "            \
    "{'name': 'step', 'type': 'int', 'value': 1}]"
enum { X, Y, PICTURE, TILE, N, STEP, ARG_COUNT };

#define Y_APART "{'kind': 'no_overlap', 'args': ['y']}"
#define STEP_IS(byte) "{'kind': 'constant', 'arg': 'step', 'bytes': '" byte "000000'}"
#define ASSUMING(assumptions) "{'config': {}, 'overrides': {}, 'assumptions': [" assumptions "]}"
#define BASELINE ASSUMING("")

static struct job *job;
static struct plan plan;
static struct plan_order order;
static struct range range;
static struct given args[ARG_COUNT];
static int32_t n, step;
static const char *why;

static int forget(void **state)
{
    (void)state;
    order = (struct plan_order){0};
    plan_clear(&plan);
    plan = (struct plan){0};
    job_free(TAKE(job));
    return 0;
}

static void place(size_t arg, size_t root, size_t begin)
{
    static char roots[3];
    args[arg] = (struct given){true, .root = (cl_mem)&roots[root], .begin = begin, .end = begin + 256,
                               .region = {4, 4}};
}

/* Sets the arguments to those of the job. */
static void take_match(const char *match, const char *offer, const struct buf *attached)
{
    static struct target target;
    memcpy(target.limits, limits, sizeof limits);
    forget(NULL);
    job = make_job(JOB);
    AUTO(free) char *members = str_format("'match': '%s', 'offers': [{%s}]", match, offer);
    AUTO_JSON *answer = object_of(members);
    struct question question = {job, "/", json_array_get(job->problems, 0), &target};
    assert_true(plan_make(&question, answer, attached, NULL, &plan, &err));
    range = plan.problem.range;
    for (size_t i = X; i <= PICTURE; i++)
        place(i, i, 0);
    n = 64, step = 1;
    args[TILE] = (struct given){true, 32};
    args[N] = (struct given){true, sizeof n, (unsigned char *)&n};
    args[STEP] = (struct given){true, sizeof step, (unsigned char *)&step};
}
#define TAKE_VARIANTS(variants) take_match("exact", "'variants': [" variants "]", NULL)

static size_t choose(void)
{
    return plan_choose(&plan, &order, &range, args, 0, &why);
}

static const struct guarded_launch *launch_of(size_t variant)
{
    static struct guarded_launch launch;
    assert_true(guard_launch(plan.variants[variant].guard, &range, args, &launch));
    return &launch;
}

static void assert_baseline(const char *cause)
{
    assert_int_equal(choose(), plan.count - 1);
    assert_contains(why, cause);
}

TEST(a_launch_of_another_problem_is_told_apart)
{
    TAKE_VARIANTS(BASELINE ", " BASELINE);
    n = 65;
    assert_baseline("scalar");
    n = 64, args[X].end--;
    assert_baseline("buffer is smaller");
    args[X].end += 100, args[PICTURE].region[1] = 5;
    assert_baseline("image");
    args[PICTURE].region[1] = 4, args[TILE].size = 33;
    assert_baseline("__local");
    args[TILE].size = 32, range.offset[0] = 1;
    assert_baseline("launch sizes");
}

#define ANY_SIZE(rank, overrides, assumptions)                                     \
    "{'config': {}, 'any_size': true, 'rank': " #rank ", 'overrides': {" overrides \
    "}, 'assumptions': [" assumptions "]}, "
#define WON(rank) "{'class': {'global': [6], 'scalars': []}, 'rank': " #rank ", 'speedup': 2}"
#define RACED "'raced': [" WON(0) ", " WON(1) ", " WON(2) "], "

TEST(an_any_size_variant_runs_wherever_its_assumptions_hold_near_where_it_won)
{
    take_match(
        "exact",
        RACED "'variants': [" ANY_SIZE(
            0, "'global': ['global_x // 4'], 'args': ['arg4 + 1'], 'local_bytes': {'tile': '2 * bytes'}",
            "{'kind': 'holds', 'test': 'global_x % 4 == 0'}, {'kind': 'aligned', 'args': ['x'], 'bytes': 16}")
            ANY_SIZE(1, "'local': [2]", "") BASELINE "]",
        NULL);
    range.global[0] = 100, n = 97, args[X].end = 4, args[PICTURE].region[0] = 9, args[TILE].size = 48;
    assert_int_equal(choose(), 0);
    const struct guarded_launch *launch = launch_of(0);
    assert_true(launch->range.global[0] == 25 && launch->extra.at[0] == 98 &&
                launch->local_bytes[TILE] == 96);
    args[X].begin = 2;
    assert_int_equal(choose(), 1);
    assert_contains(why, "not aligned");
    args[X].begin = 0, range.global[0] = 90;
    assert_int_equal(choose(), 1);
    range.global[0] = 91;
    assert_int_equal(choose(), 2);
    range.global[0] = 4000;
    assert_int_equal(choose(), 2);
}

TEST(a_nearest_match_keeps_the_variants_that_suit_its_problem)
{
#define N_IS_32 "{'kind': 'constant', 'arg': 'n', 'bytes': '20000000'}"
    take_match("nearest",
               RACED "'problem': {'n': 32}, 'variants': [" ANY_SIZE(0, "", N_IS_32) ANY_SIZE(1, "", Y_APART)
                   ANY_SIZE(2, "'local': [48]", "") ANY_SIZE(3, "", STEP_IS("01")) ANY_SIZE(4, "", "")
                       BASELINE "]",
               NULL);
    assert_true(plan.match == MATCH_NEAREST && plan.count == 3);
    assert_int_equal(plan.variants[choose()].rank, 1);
    place(X, Y, 0);
    assert_int_equal(plan.variants[choose()].rank, 4);
    take_match("nearest", RACED "'problem': {'n': 32}, 'variants': [" ANY_SIZE(0, "", N_IS_32) BASELINE "]",
               NULL);
    assert_true(plan.match == MATCH_NONE && plan.count == 1);
}

TEST(a_restrict_buffer_is_held_apart_from_all_other_memory)
{
    TAKE_VARIANTS(ASSUMING(Y_APART) ", " BASELINE);
    assert_int_equal(choose(), 0);
    /* Neither of these is listed. */
    for (size_t other = X; other <= PICTURE; other += 2) {
        place(other, Y, 255);
        assert_int_equal(choose(), 1);
        assert_string_equal(why, "two buffers overlap");
        place(other, Y, 256);
        assert_int_equal(choose(), 0);
    }
    /* They lie on one another now, of which nothing was assumed. */
    assert_true(given_overlap(&args[X], &args[PICTURE]));
}

TEST(the_first_of_many_variants_whose_assumptions_hold_is_chosen)
{
    TAKE_VARIANTS(ASSUMING(STEP_IS("01") ", " Y_APART) ", " ASSUMING(STEP_IS("02")) ", " ASSUMING(
        STEP_IS("03")) ", " ASSUMING(Y_APART) ", " BASELINE);
    for (step = 1; step <= 4; step++)
        assert_int_equal(choose(), step - 1);
    /* After one that could not be launched, the next need not hold. */
    step = 1;
    assert_int_equal(plan_choose(&plan, &order, &range, args, 1, &why), 3);
    place(X, Y, 0);
    assert_int_equal(choose(), 4);
}

TEST(a_variant_is_launched_as_it_says_and_not_by_its_knobs)
{
    TAKE_VARIANTS(
        "{'config': {'local[0]': 2}, 'assumptions': [], 'overrides': {'global': ['global_x // 4'], "
        "'local': [8], 'local_bytes': {'tile': '4 * bytes'}, 'options': '-cl-mad-enable'}}, " BASELINE);
    assert_int_equal(plan.variants[0].range.global[0], 16);
    assert_int_equal(plan.variants[0].range.local[0], 8);
    assert_int_equal(launch_of(0)->local_bytes[TILE], 128);
    AUTO_JSON *json = plan_to_json(&plan);
    assert_string_equal(json_get_text(json, "options"), "-cl-mad-enable");
    assert_int_equal(json_get_int(json_object_get(json, "local_bytes"), "tile"), 128);
}

TEST(a_restructured_variant_runs_only_for_its_own_launch)
{
#define LAUNCH(members) ASSUMING("{'kind': 'launch', " members "}") ", "
    TAKE_VARIANTS(LAUNCH("'global': [32], 'offset': null") LAUNCH("'global': [64], 'offset': [1]") BASELINE);
    assert_int_equal(choose(), 2);
    assert_contains(why, "restructured");
    TAKE_VARIANTS(LAUNCH("'global': [64], 'offset': null, 'local': null, 'local_bytes': {'tile': 16}") LAUNCH(
        "'global': [64], 'offset': null, 'local': null, 'local_bytes': {'tile': 32}") BASELINE);
    assert_int_equal(choose(), 1);
    TAKE_VARIANTS(LAUNCH("'global': [64], 'offset': null, 'local': [8], 'local_bytes': {'tile': 32}")
                      LAUNCH("'global': [64], 'offset': null") BASELINE);
    assert_int_equal(choose(), 1);
}

TEST(a_released_daemons_variant_keeps_its_work_group_size)
{
    AUTO_BUF attached = {0};
    char sized[] = "{\"local[0]\":16}", plain[] = "{}", none[] = "[]";
    packed_write(&(struct packed){{{sized, strlen(sized)}, {none, 2}}}, &attached);
    packed_write(&(struct packed){{{plain, 2}, {none, 2}}}, &attached);
    AUTO(free) char *offer = str_format("'variants_at': [0, %zu]", attached.size);
    take_match("exact", offer, &attached);
    assert_int_equal(plan.count, 2);
    assert_int_equal(plan.variants[0].range.local[0], 16);
}

TEST(a_result_that_is_not_understood_leaves_the_baseline)
{
    static const char *const unsound[] = {
        ASSUMING("{'kind': 'holds', 'test': 'arg0 > 1'}") ", " BASELINE,
        ASSUMING("{'kind': 'aligned'}") ", " BASELINE,
        ASSUMING("{'kind': 'no_overlap', 'args': ['z']}") ", " BASELINE,
        ASSUMING("{'kind': 'constant', 'arg': 'x', 'bytes': '01000000'}") ", " BASELINE,
        "{'config': {}, 'assumptions': [], 'overrides': {'twice': true}}, " BASELINE,
        "{'config': {}, 'assumptions': [], 'overrides': {'local': [8]}}",
        ASSUMING(Y_APART),
        BASELINE ", " BASELINE ", " BASELINE ", " BASELINE ", " BASELINE ", " BASELINE ", " BASELINE
                 ", " BASELINE ", " BASELINE,
    };
    for (size_t i = 0; i < COUNT(unsound); i++) {
        AUTO(free) char *offer = str_format("'variants': [%s]", unsound[i]);
        take_match("exact", offer, NULL);
        assert_contains(plan.reason, "cannot be used");
        assert_true(plan.match == MATCH_NONE && plan.count == 1 && !plan.variants->range.local[0]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_launch_of_another_problem_is_told_apart),
        cmocka_unit_test(an_any_size_variant_runs_wherever_its_assumptions_hold_near_where_it_won),
        cmocka_unit_test(a_nearest_match_keeps_the_variants_that_suit_its_problem),
        cmocka_unit_test(a_restrict_buffer_is_held_apart_from_all_other_memory),
        cmocka_unit_test(the_first_of_many_variants_whose_assumptions_hold_is_chosen),
        cmocka_unit_test(a_variant_is_launched_as_it_says_and_not_by_its_knobs),
        cmocka_unit_test(a_restructured_variant_runs_only_for_its_own_launch),
        cmocka_unit_test(a_released_daemons_variant_keeps_its_work_group_size),
        cmocka_unit_test(a_result_that_is_not_understood_leaves_the_baseline),
    };
    return cmocka_run_group_tests(tests, NULL, forget);
}
