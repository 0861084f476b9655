/* Importing, exporting or reporting one result takes as many of SQLite's steps, however many the kernel has.
 */
#include "common/store/merge.h"
#include "common/store/queries.h"
#include "common/store/sql.h"
#include "tests/unit/unit.h"

static struct error err;

static int count_step(void *steps)
{
    ++*(int64_t *)steps;
    return 0;
}

/* Takes `parameters`. */
static void ask(struct store *store, const char *method, json_t *parameters, const char *key)
{
    AUTO_JSON *owned = parameters, *reply = query_find(method)(&(struct query){store, 0, owned}, &err);
    const json_t *answer = json_object_get(reply, key);
    assert_true(json_is_object(answer) || json_array_size(answer) == 1);
}

/* Adds the result with that id, and reads it back. */
static int64_t steps_for_result(struct store *store, struct imported_study *study, int id)
{
    AUTO_JSON *problem = JSON("{s:i}", "n", id);
    AUTO_JSON *result =
        JSON("{s:f, s:f, s:f, s:b, s:[], s:[{s:{}, s:[], s:{}}]}", "baseline_ms", 2.0, "best_ms", 1.0,
             "confirmed_at", 1.0, "drop_in", true, "changes", "variants", "config", "assumptions", "launch");
    study->problem = problem;
    int64_t steps = 0;
    bool is_disputed;
    sqlite3_progress_handler(store->db, 1, count_step, &steps);
    assert_true(store_merge_study(store, study, &err));
    assert_string_equal(store_merge_result(store, study, result, &err), "added");
    assert_true(store_may_be_disputed(store, study, &is_disputed, &err));
    assert_false(is_disputed);
    AUTO_JSON *standing = store_standing_results(store, study, &err),
              *contenders = store_contenders(store, study, study->job->shape.hex, &err);
    assert_true(json_array_size(standing) == 1 && json_array_size(contenders) == 1);
    ask(store, "Show", JSON("{s:i}", "id", id), "result");
    ask(store, "Studies", JSON("{s:i}", "id", id), "studies");
    ask(store, "Studies", JSON("{s:i}", "after", id - 1), "studies");
    ask(store, "List", JSON("{s:i}", "after", id - 1), "results");
    sqlite3_progress_handler(store->db, 0, NULL, NULL);
    return steps;
}

TEST(the_work_for_a_result_does_not_grow_with_the_others)
{
    enum { RESULTS = 200 };
    AUTO_JSON *document = JSON("{s:s, s:s, s:[], s:i}", "source", "k.cl", "kernel", "k", "args", "global", 1);
    AUTO_JSON *files = JSON("{s:s}", "k.cl", "kernel void k() {}"), *none = json_object(),
              *knobs = json_array();
    AUTO(job_free) struct job *job = job_from_json("k.json", document, &(struct source_files){files}, &err);
    AUTO(store_close) struct store *store = store_open_empty(&err);
    assert_true(job && store);
    struct imported_study study = {{0, "k.json", document, files, none, none}, job, .knobs = knobs};
    int64_t steps[RESULTS];
    for (int i = 0; i < RESULTS; i++)
        steps[i] = steps_for_result(store, &study, i + 1);
    assert_in_range(steps[RESULTS - 1], 1, steps[2] + RESULTS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_work_for_a_result_does_not_grow_with_the_others)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
