/* From stored results, through the Variants method, to the variant that a program's launch gets. */
#include "client/core/tuned.h"
#include "common/store/jobs.h"
#include "common/store/queries.h"
#include "common/store/reports.h"
#include "common/store/trials.h"
#include "common/store/upkeep.h"
#include "tests/unit/job_fixture.h"

#define ARGS                                                                                         \
    "'problem': {'n': 1024}, 'global': ['n'], 'args': [{'name': 'x', 'type': 'int', 'count': 'n'}, " \
    "{'name': 'n', 'type': 'int', 'value': 'n'}, {'name': 'mode', 'type': 'int', 'value': 0}, "      \
    "{'name': 'pair', 'type': [{'name': 'a', 'type': 'char'}, {'name': 'b', 'type': 'int'}], 'value': 0}]"
enum { X, N, MODE, PAIR, ARG_COUNT };
enum { OWNER = 5, OTHER_USER = 6, ORIGINAL = -1 };

#define ANY_SIZE(members) "{'any_size': true, " members "}"
#define FOR_1024 ANY_SIZE("'assumptions': [{'kind': 'launch', 'global': [1024], 'offset': null}]")
#define FOR_EVEN                                                             \
    ANY_SIZE("'assumptions': [{'kind': 'holds', 'test': 'arg1 % 2 == 0'}], " \
             "'overrides': {'global': ['global_x // 2'], 'args': ['global_x']}")
#define FOR_ALL "{'any_size': true}"
#define RACED(bucket, scalars, rank, speedup)                                                                \
    "{'class': {'global': [" #bucket "], 'scalars': [" scalars "]}, 'rank': " #rank ", 'speedup': " #speedup \
    "}"
#define THREE_VARIANTS                                  \
    "'variants': [" FOR_1024 ", " FOR_EVEN ", " FOR_ALL \
    ", {}], 'raced': [" RACED(10, "", 0, 4) ", " RACED(10, "", 1, 3) ", " RACED(10, "", 2, 2) "]"

static struct store *store;
static struct target target = {.name = "card"};
static struct tuned_kernel *kernel;
static const struct hash key = {"0123456789abcdef0123456789abcdef"};
static int32_t n, mode;
static struct given args[ARG_COUNT];
static struct range range;
static const struct tuned_variant *chosen;
static const char *why;

static int open_store(void **state)
{
    (void)state;
    mode = 0;
    return !(store = store_open_empty(&err));
}

static int close_store(void **state)
{
    (void)state;
    tuned_free(TAKE(kernel));
    store_close(TAKE(store));
    return 0;
}

static void put_result_of(const char *job_members, int size, const char *members)
{
    AUTO(job_free) struct job *job = make_job(job_members);
    AUTO_JSON *given = object_of(members), *problem = JSON("{s:i}", "n", size);
    AUTO_JSON *object = json_object(), *array = json_array(), *launch = JSON("{s:[i]}", "global", size);
    AUTO_JSON *configs = JSON("[{s:i}, {s:i}, {s:i}, {s:i}]", "v", 0, "v", 1, "v", 2, "v", 3);
    const json_t *variants = json_object_get(given, "variants");
    struct buf binary = {"code", 4};
    struct result_row row = {.key = {OWNER, key.hex, .problem = problem},
                             .shape = "shape",
                             .baseline_ms = 4,
                             .best_ms = 1,
                             .changes = array,
                             .variant_count = json_array_size(variants),
                             .drop_in = true,
                             .tolerance = json_get_number(given, "tolerance"),
                             .ranged = json_object_get(given, "ranged"),
                             .raced = json_object_get(given, "raced")};
    for (size_t i = 0; i < row.variant_count; i++) {
        const json_t *variant = json_array_get(variants, i);
        json_t *assumptions = json_object_get(variant, "assumptions");
        row.variants[i] = (struct variant_row){json_array_get(configs, i),
                                               assumptions ? assumptions : array,
                                               launch,
                                               .binary = &binary,
                                               .overrides = json_object_get(variant, "overrides"),
                                               .any_size = json_get_bool(variant, "any_size")};
    }
    struct submission submission = {OWNER, "job", job->document, object, object, object};
    assert_true(store_add_target(store, &target, &row.key.target_id, &err) &&
                store_add_kernel(store, OWNER, key.hex, "kernel", &row.kernel_id, &err) &&
                store_add_job(store, &submission, row.kernel_id, "done", NULL, &row.job_id, &err) &&
                store_put_result(store, &row, &err));
}
#define PUT_RESULT(size, members) put_result_of(ARGS, size, members)

static void ask(int64_t caller, double tolerance, size_t global)
{
    struct range asked = range_from_call(1, NULL, &global, NULL);
    AUTO_JSON *parameters = tuned_parameters(&(struct tuned_question){key, &target, tolerance, &asked});
    AUTO_MESSAGE reply = {0};
    reply.json = query_run(query_variants, &(struct query){store, caller, parameters, &reply.attached}, &err);
    assert_non_null(reply.json);
    tuned_free(kernel);
    kernel = tuned_read(&reply);
}

static void report(int64_t caller, const char *members)
{
    AUTO_JSON *parameters = object_of(members);
    assert_true(store_report(store, caller, parameters, &err));
}

/* The rank of the variant that runs. */
static int choose(size_t size, bool only_raced)
{
    static unsigned char pair[8];
    n = (int32_t)size;
    range = range_from_call(1, NULL, &size, NULL);
    args[X] = (struct given){true, sizeof(cl_mem), .end = sizeof(int32_t) * size};
    args[N] = (struct given){true, sizeof n, (unsigned char *)&n};
    args[MODE] = (struct given){true, sizeof mode, (unsigned char *)&mode};
    args[PAIR] = (struct given){true, sizeof pair, pair};
    struct candidate candidates[TUNED_MAX_CANDIDATES];
    size_t count = tuned_candidates(kernel, &range, args, ARG_COUNT, candidates);
    const struct candidate *candidate = tuned_choose(candidates, count, only_raced, &range, args, &why);
    if (!candidate)
        return ORIGINAL;
    chosen = candidate->variant;
    return (int)chosen->rank;
}

TEST(one_result_serves_the_sizes_near_its_own)
{
    PUT_RESULT(1024, THREE_VARIANTS);
    ask(OWNER, 0, 1);
    assert_int_equal(choose(1024, true), 0);
    assert_memory_equal(chosen->binary.data, "code", 4);
    assert_int_equal(chosen->result->args[PAIR].type.lanes[1].offset, 4);
    assert_int_equal(choose(513, true), 2);
    assert_int_equal(choose(2050, true), 1);
    struct guarded_launch launch;
    assert_true(tuned_launch(chosen, &range, args, &launch));
    assert_true(launch.range.global[0] == 1025 && launch.extra.count == 1 && launch.extra.at[0] == 2050);

    assert_int_equal(choose(1 << 20, true), ORIGINAL);
    assert_contains(why, "not raced");
    assert_int_equal(choose(1 << 20, false), 1);
}

TEST(a_result_from_before_size_classes_serves_only_its_problem)
{
    PUT_RESULT(1024, "'variants': [{'overrides': {'local': [64]}}, {}]");
    ask(OWNER, 0, 1);
    assert_int_equal(choose(1024, true), 0);
    assert_int_equal(choose(1088, false), ORIGINAL);
    const struct tuned_variant *variant = kernel->results->variants;
    choose(1024, true);
    n--;
    assert_string_equal(tuned_broken(variant, &range, args), "a scalar is not the problem's");
}

TEST(each_value_of_a_flag_gets_the_variant_that_won_there)
{
    PUT_RESULT(
        1024, "'ranged': [2], 'variants': [" FOR_ALL ", " FOR_ALL
              ", {}], 'raced': [" RACED(10, "0", 0, 9) ", " RACED(10, "0", 1, 2) ", " RACED(
                  10, "1", 0, 1.5) ", " RACED(10, "1", 1, 2) ", " RACED(10, "2", 0,
                                                                        0.2) ", " RACED(10, "2", 1, 0.9) "]");
    ask(OWNER, 0, 1);
    static const int wanted[] = {0, 1, ORIGINAL, ORIGINAL};
    for (mode = 0; mode < 4; mode++)
        assert_int_equal(choose(1024, true), wanted[mode]);
    mode = 2;
    assert_int_equal(choose(1024, false), ORIGINAL);
}

TEST(a_result_for_this_very_launch_goes_first)
{
    PUT_RESULT(1024, THREE_VARIANTS);
    PUT_RESULT(1100, "'variants': [" FOR_ALL ", {}], 'raced': [" RACED(10, "", 0, 9) "]");
    PUT_RESULT(4096, "'variants': [{}], 'raced': [" RACED(12, "", 0, 1) "]");
    ask(OWNER, 0, 1);
    choose(1024, true);
    assert_int_equal(chosen->result->id, 1);
    choose(1026, true);
    assert_int_equal(chosen->result->id, 2);
    assert_int_equal(choose(4096, true), ORIGINAL);
}

TEST(within_a_class_the_result_of_the_nearest_size_goes_first_unless_it_gains_far_less)
{
    PUT_RESULT(1024, "'variants': [" FOR_ALL ", {}], 'raced': [" RACED(10, "", 0, 27) "]");
    PUT_RESULT(1500, "'variants': [" FOR_ALL ", {}], 'raced': [" RACED(10, "", 0, 18) "]");
    PUT_RESULT(2000, "'variants': [" FOR_ALL ", {}], 'raced': [" RACED(10, "", 0, 2) "]");
    ask(OWNER, 0, 1);
    static const size_t sizes[] = {1100, 1400, 1990}, wanted[] = {1, 2, 2};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        choose(sizes[i], true);
        assert_int_equal(chosen->result->id, wanted[i]);
    }
}

#define WATCHED(bucket, rank, speedup)                                         \
    "'raced': [{'result': 1, 'rank': " #rank ", 'class': {'global': [" #bucket \
    "], 'scalars': []}, 'speedup': " #speedup "}]"

TEST(a_report_widens_and_narrows_what_is_served)
{
    PUT_RESULT(1024, THREE_VARIANTS);
    report(OWNER, WATCHED(20, 2, 1.5));
    report(OWNER, WATCHED(11, 1, 2));
    report(OWNER, WATCHED(11, 1, 0.5));
    report(OTHER_USER, WATCHED(10, 0, 0.5));
    ask(OWNER, 0, 1);
    assert_int_equal(choose(1 << 21, true), 2);
    assert_int_equal(choose(2050, false), 2);
    assert_int_equal(choose(1026, true), 1);
    assert_int_equal(choose(1024, true), 0);
}

TEST(a_withdrawal_outlasts_its_result_and_is_its_users_alone)
{
    int64_t count;
    PUT_RESULT(1024, THREE_VARIANTS);
    assert_true(store_publish(store, 1, &count, &err));
    report(OTHER_USER, "'withdrawn': [{'result': 2, 'rank': 0, 'reason': 'wrong'}, {'result': 1, 'rank': 1, "
                       "'reason': 'not theirs'}]");
    ask(OTHER_USER, 0, 1);
    assert_int_equal(choose(1024, true), 1);
    ask(OWNER, 0, 1);
    assert_int_equal(choose(1024, true), 0);

    report(OWNER, "'withdrawn': [{'result': 1, 'rank': 1, 'reason': 'wrong'}]");
    PUT_RESULT(1024, THREE_VARIANTS);
    ask(OWNER, 0, 1);
    assert_int_equal(choose(1026, true), 2);
    assert_true(store_forget(store, &(struct selection){OWNER, .kernel = "kernel"}, &count, &err));
    PUT_RESULT(1024, THREE_VARIANTS);
    ask(OWNER, 0, 1);
    assert_int_equal(choose(1026, true), 1);
}

TEST(a_memo_needs_no_result_and_is_forgotten_by_its_kernels_name)
{
    int64_t count;
    AUTO(free) char *memo =
        str_format("'memos': [{'key': '%s', 'target': '%s', 'kernel': 'k', 'memo': {'seen': 2}}]", key.hex,
                   target.hash.hex);
    report(OWNER, memo);
    ask(OTHER_USER, 0, 1);
    assert_null(kernel->memo);
    ask(OWNER, 0, 1);
    assert_int_equal(json_get_int(kernel->memo, "seen"), 2);
    assert_true(store_forget(store, &(struct selection){OWNER, .kernel = "k"}, &count, &err));
    ask(OWNER, 0, 1);
    assert_null(kernel->memo);
}

TEST(of_many_results_come_the_broadest_and_those_for_the_size)
{
    PUT_RESULT(1024, THREE_VARIANTS);
    for (int size = 1; size <= 40; size++)
        PUT_RESULT(size, "'variants': [{}, {}]");
    ask(OWNER, 0, 7);
    assert_true(kernel->result_count == TUNED_MAX_RESULTS && kernel->has_more);
    assert_true(choose(7, true) == 0 && choose(40, true) == 0 && choose(1026, true) == 1);
    assert_int_equal(choose(8, true), ORIGINAL);
}

TEST(a_program_gets_no_macros_and_no_more_tolerance_than_it_allows)
{
    put_result_of(ARGS ", 'parameters': {'TILE': [1, 2]}", 1, "'variants': [{}, {}]");
    PUT_RESULT(2, "'tolerance': 1e-4, 'variants': [{}, {}]");
    PUT_RESULT(3, "'variants': [{'assumptions': [{'kind': 'new'}]}, {}]");
    ask(OWNER, 1e-5, 1);
    assert_true(kernel->result_count == 0 && !kernel->has_more);
    ask(OWNER, 1e-4, 1);
    assert_true(kernel->result_count == 1 && kernel->results->needs_tolerance);
}

int main(void)
{
    memcpy(target.limits, limits, sizeof limits);
    target_seal(&target);
#define WITH_STORE(test) cmocka_unit_test_setup_teardown(test, open_store, close_store)
    const struct CMUnitTest tests[] = {
        WITH_STORE(one_result_serves_the_sizes_near_its_own),
        WITH_STORE(a_result_from_before_size_classes_serves_only_its_problem),
        WITH_STORE(each_value_of_a_flag_gets_the_variant_that_won_there),
        WITH_STORE(a_result_for_this_very_launch_goes_first),
        WITH_STORE(within_a_class_the_result_of_the_nearest_size_goes_first_unless_it_gains_far_less),
        WITH_STORE(a_report_widens_and_narrows_what_is_served),
        WITH_STORE(a_withdrawal_outlasts_its_result_and_is_its_users_alone),
        WITH_STORE(a_memo_needs_no_result_and_is_forgotten_by_its_kernels_name),
        WITH_STORE(of_many_results_come_the_broadest_and_those_for_the_size),
        WITH_STORE(a_program_gets_no_macros_and_no_more_tolerance_than_it_allows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
