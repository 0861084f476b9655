/* A reader sees the database before a commit or after it, never some of each. Every test has the commit land
 * ahead of each of the reader's statements in turn. */
#include "common/base/file.h"
#include "common/store/jobs.h"
#include "common/store/queries.h"
#include "common/store/results.h"
#include "common/store/trials.h"
#include "tests/unit/unit.h"

#include <sqlite3.h>
#include <unistd.h>

static char folder[] = "/tmp/hone-test-XXXXXX", *path;
static struct store *writer;
static struct target target = {.name = "card"};
static struct error err;
static int statements_to_go; /* before the commit; negative once it is made */
static void (*commit)(void);

static int on_statement(unsigned event, void *context, void *statement, void *sql)
{
    (void)event, (void)context, (void)statement, (void)sql;
    if (statements_to_go-- == 0)
        commit();
    return 0;
}

static int watch_reader(sqlite3 *db, char **message, const sqlite3_api_routines *api)
{
    (void)message, (void)api;
    return sqlite3_db_readonly(db, "main") ? sqlite3_trace_v2(db, SQLITE_TRACE_STMT, on_statement, NULL)
                                           : SQLITE_OK;
}

static void remove_database(void)
{
    store_close(TAKE(writer));
    for (size_t i = 0; i < 3; i++) {
        AUTO(free) char *file = str_format("%s%s", path, (const char *[]){"", "-wal", "-shm"}[i]);
        unlink(file);
    }
}

static void make_schema(void)
{
    assert_non_null(writer = store_open_writer(path, &err));
}

/* Adds the one result, or replaces it. */
static void put_result(void)
{
    AUTO_JSON *problem = JSON("{s:i}", "n", 8), *object = json_object(), *array = json_array();
    struct result_row result = {.key = {.key = "key", .problem = problem},
                                .shape = "shape",
                                .baseline_ms = 2,
                                .best_ms = 1,
                                .changes = array,
                                .variants = {{object, array, object}},
                                .variant_count = 1};
    assert_true(store_begin(writer, &err) && store_add_target(writer, &target, &result.key.target_id, &err) &&
                store_add_kernel(writer, 0, "key", "kernel", &result.kernel_id, &err) &&
                store_put_result(writer, &result, &err) && store_commit(writer, &err));
}

/* Whether the commit came while `read` ran. */
static bool interleave(void (*write)(void), int place, json_t *(*read)(void), json_t **seen)
{
    commit = write;
    statements_to_go = place;
    *seen = read();
    bool landed = statements_to_go < 0;
    statements_to_go = -1;
    return landed;
}

static void check_every_place(void (*prepare)(void), void (*write)(void), json_t *(*read)(void))
{
    statements_to_go = -1;
    remove_database();
    prepare();
    AUTO_JSON *before = read();
    write();
    AUTO_JSON *after = read();
    assert_false(json_equal(before, after));
    for (int place = 0;; place++) {
        remove_database();
        prepare();
        AUTO_JSON *seen = NULL;
        if (!interleave(write, place, read, &seen)) {
            assert_true(place > 0);
            return;
        }
        if (!json_equal(seen, before) && !json_equal(seen, after))
            fail_msg("with the commit ahead of statement %d: %s", place, json_compact(seen));
    }
}

/* Takes `parameters`. */
static json_t *ask(query_answer *answer, json_t *parameters)
{
    AUTO_JSON *owned = parameters;
    AUTO(store_close) struct store *store = store_open_reader(path, 1, &err);
    json_t *reply = store ? query_run(answer, &(struct query){store, 0, owned}, &err) : NULL;
    json_object_del(json_object_get(reply, "result"), "confirmed_at");
    return reply ? reply : JSON("[s, s]", error_name(err.code), err.message);
}

/* As a daemon's first start leaves it, just ahead of the first migration. */
static void make_empty_file(void)
{
    sqlite3 *db;
    assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
}

static json_t *list(void)
{
    return ask(query_list, json_object());
}

TEST(a_database_being_made_is_not_taken_for_another_programs)
{
    check_every_place(make_empty_file, make_schema, list);
}

static void make_one_result(void)
{
    make_schema();
    put_result();
}

static json_t *show(void)
{
    return ask(query_show, JSON("{s:i}", "id", 1));
}

TEST(a_result_being_replaced_is_not_shown_without_its_variants)
{
    check_every_place(make_one_result, put_result, show);
}

static json_t *look_up(void)
{
    return ask(query_lookup, JSON("{s:[{s:s, s:s, s:s, s:{s:i}, s:b}]}", "kernels", "key", "key", "shape",
                                  "shape", "target", target.hash.hex, "problem", "n", 8, "nearest", true));
}

TEST(a_result_being_added_is_not_taken_for_another_problems)
{
    check_every_place(make_schema, put_result, look_up);
}

int main(void)
{
    path = path_join(mem_must(mkdtemp(folder)), "hone.db");
    target_seal(&target);
    sqlite3_auto_extension((void (*)(void))watch_reader);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_database_being_made_is_not_taken_for_another_programs),
        cmocka_unit_test(a_result_being_replaced_is_not_shown_without_its_variants),
        cmocka_unit_test(a_result_being_added_is_not_taken_for_another_problems),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove_database();
    rmdir(folder);
    return failures;
}
