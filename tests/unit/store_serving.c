/* Which results and variants a caller is offered. */
#include "common/base/rng.h"
#include "common/base/sort.h"
#include "common/store/jobs.h"
#include "common/store/nearest.h"
#include "common/store/problem.h"
#include "common/store/queries.h"
#include "common/store/reports.h"
#include "common/store/sql.h"
#include "common/store/trials.h"
#include "common/store/unexamined.h"
#include "common/store/upkeep.h"
#include "tests/unit/job_fixture.h"

static struct store *store;
static struct target target = {.name = "card"};

static int open_store(void **state)
{
    (void)state;
    return !(store = store_open_empty(&err));
}

static int close_store(void **state)
{
    (void)state;
    store_close(TAKE(store));
    return 0;
}

/* For the problem n. `members` has "variants", and may have "drop_in" and "tolerance". */
static void put_result(int n, const char *members)
{
    AUTO_JSON *given = object_of(members), *problem = JSON("{s:i}", "n", n);
    AUTO_JSON *object = json_object(), *array = json_array();
    const json_t *variants = json_object_get(given, "variants");
    struct result_row row = {.key = {.key = "key", .problem = problem},
                             .shape = "shape",
                             .baseline_ms = 2,
                             .best_ms = 1,
                             .changes = array,
                             .variant_count = MAX(1, json_array_size(variants)),
                             .drop_in = json_get_bool(given, "drop_in"),
                             .tolerance = json_get_number(given, "tolerance"),
                             .raced = json_object_get(given, "raced")};
    AUTO_JSON *configs = json_array();
    for (size_t i = 0; i < row.variant_count; i++) {
        const json_t *variant = json_array_get(variants, i);
        json_t *assumptions = json_object_get(variant, "assumptions"),
               *config = JSON("{s:i}", "rank", (int)i);
        json_array_append_new(configs, config);
        row.variants[i] = (struct variant_row){config, assumptions ? assumptions : array, object,
                                               .overrides = json_object_get(variant, "overrides")};
    }
    struct submission job = {0, "job", object, object, object, object};
    assert_true(store_add_target(store, &target, &row.key.target_id, &err) &&
                store_add_kernel(store, 0, "key", "kernel", &row.kernel_id, &err) &&
                store_add_job(store, &job, row.kernel_id, "done", NULL, &row.job_id, &err) &&
                store_put_result(store, &row, &err));
}

/* Compares a member of a member of each item with the numbers in `wanted`. */
static void assert_numbers(const json_t *list, const char *outer, const char *inner, const char *wanted)
{
    AUTO_BUF got = {0};
    for (size_t i = 0; i < json_array_size(list); i++)
        buf_printf(&got, "%d", (int)json_get_int(json_object_get(json_array_get(list, i), outer), inner));
    assert_string_equal(buf_text(&got), wanted);
}

static void assert_documents(int64_t caller, double tolerance, const char *problems)
{
    AUTO_JSON *parameters = JSON("{s:s, s:s, s:o*}", "key", "key", "target", target.hash.hex, "tolerance",
                                 tolerance ? json_real(tolerance) : NULL);
    AUTO_JSON *reply = query_run(query_documents, &(struct query){store, caller, parameters}, &err);
    assert_non_null(reply);
    assert_numbers(json_object_get(reply, "results"), "problem", "n", problems);
}

TEST(the_layer_gets_only_drop_ins_within_its_tolerance)
{
    put_result(1, "'drop_in': true");
    put_result(2, "'drop_in': true, 'tolerance': 1e-4");
    put_result(3, "");
    assert_documents(0, 0, "1");
    assert_documents(0, 1e-5, "1");
    assert_documents(0, 1e-4, "21");
    assert_documents(0, 1, "21");
}

/* Its lookup would find the caller's own. */
TEST(a_published_drop_in_is_not_offered_over_a_result_that_is_none)
{
    int64_t copy;
    put_result(1, "'drop_in': true");
    assert_true(store_publish(store, 1, &copy, &err));
    put_result(1, "");
    assert_documents(0, 0, "");
    assert_documents(7, 0, "1");
}

TEST(an_old_result_whose_baseline_has_changed_is_no_drop_in)
{
    AUTO_JSON *ids = JSON("[i]", 1);
    put_result(1, "'drop_in': true");
    assert_true(sql_run(store, &err, "UPDATE result SET unexamined = 1", ""));
    assert_true(store_set_obstacle(store, ids, &(struct error){ERR_NOT_FOUND}, &err));
    assert_documents(0, 0, "1");
    assert_true(store_set_obstacle(store, ids, &(struct error){ERR_WRONG}, &err));
    assert_documents(0, 0, "");
}

static void assert_offered(bool overrides, const char *ranks, bool has_speedup)
{
    AUTO_JSON *parameters =
        JSON("{s:[{s:s, s:s, s:s, s:{s:i}}], s:b}", "kernels", "key", "key", "shape", "shape", "target",
             target.hash.hex, "problem", "n", 1, "overrides", overrides);
    AUTO_JSON *reply = query_run(query_lookup, &(struct query){store, 0, parameters}, &err);
    const json_t *answer = json_array_get(json_object_get(reply, "answers"), 0);
    const json_t *offer = json_array_get(json_object_get(answer, "offers"), 0);
    assert_numbers(json_object_get(offer, "variants"), "config", "rank", ranks);
    assert_int_equal(json_is_number(json_object_get(offer, "speedup")), has_speedup);
}

#define CONSTANT "{'assumptions': [{'kind': 'constant'}]}"

TEST(a_released_client_gets_three_variants_that_it_launches_rightly)
{
    put_result(1, "'variants': [" CONSTANT ", {}, {}]");
    assert_offered(false, "012", true);
    put_result(
        1, "'variants': [{'overrides': {'global': [4]}}, {'assumptions': [{'kind': 'aligned'}]}, " CONSTANT
           ", " CONSTANT ", {'overrides': {'options': '-O1'}}, {}, {}, {}]");
    assert_offered(true, "01234567", true);
    assert_offered(false, "257", false);
}

static json_t *look_up(const char *members)
{
    AUTO(free) char *text =
        str_format("'overrides': true, 'kernels': [{'key': 'key', 'shape': 'shape', 'target': '%s', %s}]",
                   target.hash.hex, members);
    AUTO_JSON *parameters = object_of(text);
    AUTO_JSON *reply = query_run(query_lookup, &(struct query){store, 0, parameters}, &err);
    assert_non_null(reply);
    return json_incref(
        json_array_get(json_object_get(json_array_get(json_object_get(reply, "answers"), 0), "offers"), 0));
}

static void assert_ranks(const char *members, const char *ranks)
{
    AUTO_JSON *offer = look_up(members);
    assert_numbers(json_object_get(offer, "variants"), "config", "rank", ranks);
}

#define RACED(bucket, rank, speedup) \
    "{'class': {'global': [" #bucket "], 'scalars': []}, 'rank': " #rank ", 'speedup': " #speedup "}"
#define EXACT "'problem': {'n': 1}"
#define NEAREST "'problem': {'n': 2}, 'nearest': true"
#define GUARDED ", 'guarded': true"

TEST(a_caller_without_a_guard_gets_only_what_needs_none)
{
    put_result(1, "'variants': [{'assumptions': [{'kind': 'launch'}]}, " CONSTANT
                  ", {'overrides': {'args': [1]}}, {}, {}, {}], "
                  "'raced': [" RACED(1, 0, 3) ", " RACED(1, 2, 2) ", " RACED(1, 3, 0.5) ", " RACED(
                      1, 4, 1.5) ", " RACED(5, 1, 2) ", " RACED(5, 3, 2) "]");
    assert_ranks(EXACT, "0245");
    assert_ranks(EXACT GUARDED, "012345");
    assert_ranks(NEAREST, "45");
    assert_ranks(NEAREST GUARDED, "12345");

    AUTO_JSON *report = object_of(
        "'withdrawn': [{'result': 1, 'rank': 4, 'reason': ''}, {'result': 1, 'rank': 5, 'reason': ''}]");
    assert_true(store_report(store, 0, report, &err));
    assert_ranks(EXACT GUARDED, "01235");
    assert_ranks(NEAREST, "5");
    assert_offered(false, "5", false);
}

static json_t *random_problem(struct rng *rng)
{
    json_int_t m = 1 + (json_int_t)rng_below(rng, 1 << rng_below(rng, 16));
    return JSON("{s:I, s:I, s:f}", "m", m, "n", (json_int_t)rng_below(rng, 4000) - 100, "step",
                0.01 * (double)rng_below(rng, 400));
}

TEST(the_walk_by_scale_finds_the_same_neighbours_as_a_look_at_every_problem)
{
    enum { PROBLEMS = 600 };
    struct rng rng = {1};
    char *problems[PROBLEMS];
    for (int i = 0; i < PROBLEMS; i++) {
        AUTO_JSON *problem = random_problem(&rng);
        problems[i] = json_canonical(problem);
        put_result(i, "");
        assert_true(sql_run(store, &err, "UPDATE result SET problem = ? WHERE id = ?", "si", problems[i],
                            (int64_t)i + 1));
    }
    for (int round = 0; round < 50; round++) {
        AUTO_JSON *problem = random_problem(&rng);
        AUTO(free) char *text = json_canonical(problem);
        double values[3], distances[PROBLEMS];
        problem_values(text, values);
        for (int i = 0; i < PROBLEMS; i++)
            distances[i] = problem_distance(text, values, problems[i]);
        sort_numbers(distances, PROBLEMS);
        struct neighbours found;
        assert_true(store_find_nearest(
            store, &(struct nearest_question){0, "key", "shape", target.hash.hex, problem, 1 << 20}, &found,
            &err));
        assert_int_equal(found.count, NEAREST_COUNT);
        for (size_t i = 0; i < found.count; i++)
            assert_true(found.at[i].distance == distances[i]);
    }
    for (int i = 0; i < PROBLEMS; i++)
        free(problems[i]);
}

static size_t count_outdated(struct target now, bool old_is_present)
{
    target_seal(&now);
    AUTO_JSON *present = JSON("[s, s*]", now.hash.hex, old_is_present ? target.hash.hex : NULL);
    AUTO_JSON *rows = store_outdated_jobs(store, &now, present, &err);
    assert_non_null(rows);
    return json_array_size(rows);
}

TEST(a_device_that_a_new_driver_renames_is_tuned_again)
{
    put_result(1, "");
    struct target renamed = {.name = "card (LLVM 20)", .driver_version = "2"};
    assert_int_equal(count_outdated(renamed, false), 1);
    assert_int_equal(count_outdated(renamed, true), 0);
    assert_int_equal(count_outdated((struct target){.name = "another card"}, false), 0);
    assert_int_equal(
        count_outdated((struct target){.vendor = "other", .name = "x", .driver_version = "2"}, false), 0);
    assert_true(sql_run(store, &err, "UPDATE result SET imported = 1", ""));
    assert_int_equal(count_outdated(renamed, false), 0);
    assert_int_equal(count_outdated((struct target){.name = "card", .driver_version = "2"}, false), 1);
}

int main(void)
{
    target_seal(&target);
#define WITH_STORE(test) cmocka_unit_test_setup_teardown(test, open_store, close_store)
    const struct CMUnitTest tests[] = {
        WITH_STORE(the_layer_gets_only_drop_ins_within_its_tolerance),
        WITH_STORE(a_published_drop_in_is_not_offered_over_a_result_that_is_none),
        WITH_STORE(an_old_result_whose_baseline_has_changed_is_no_drop_in),
        WITH_STORE(a_released_client_gets_three_variants_that_it_launches_rightly),
        WITH_STORE(a_caller_without_a_guard_gets_only_what_needs_none),
        WITH_STORE(the_walk_by_scale_finds_the_same_neighbours_as_a_look_at_every_problem),
        WITH_STORE(a_device_that_a_new_driver_renames_is_tuned_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
