/* Which kernels are freed of their work-group, and what they then need of a launch. */
#include "reader/transform/transform.h"
#include "tests/unit/reading.h"

#define GROUP "(int)get_group_id(0)"
#define ITEM "(int)get_local_id(0)"
#define REQUIRED "__attribute__((reqd_work_group_size((4 * 4), 1, 1)))"
#define KERNEL(body) "kernel void k(global int *a, int n) { " body " }"

static json_t *launch_with(const char *changes)
{
    json_t *launch = JSON("{s:[i], s:[i], s:b, s:i, s:i, s:i}", "global", 4096, "local", 16, "apart", true,
                          "most_items", 1024, "most_local_bytes", 48 << 10, "compute_units", 100);
    json_object_update_new(launch, json_loads(changes, 0, NULL));
    return launch;
}

static json_t *jammed(const char *text, const char *changes)
{
    AUTO(tree_free) struct tree *tree = read_tree(text, "");
    AUTO_JSON *launch = launch_with(changes), *plan = JSON("{s:[i], s:[i]}", "jam", 2, "group", 64);
    struct error err;
    json_t *answer = transform_apply(tree, launch, plan, NULL, &err);
    if (!answer)
        fail_msg("%s: %s", text, err.message);
    return answer;
}

static bool is_freed(const json_t *answer)
{
    return json_integer_value(json_array_get(json_object_get(answer, "local"), 0)) == 64;
}

TEST(ids_that_add_up_to_the_global_one_are_joined)
{
    static const struct {
        const char *text, *changes;
    } examples[] = {
        {KERNEL("a[get_group_id(0) * get_local_size(0) + get_local_id(0)] = 1;"), "{}"},
        {KERNEL("a[n + " ITEM " + 16 * " GROUP "] = 1;"), "{}"},
        {KERNEL("a[(" GROUP " << 4) + " ITEM "] = 1;"), "{}"},
        {KERNEL("if (-1 + -16 * " GROUP " + -1 * " ITEM " + n >= 0) a[get_global_id(0)] = 1;"), "{}"},
        {KERNEL("int b = " GROUP ", t = " ITEM ", first = b * 16; a[first + t] = 1;"), "{}"},
        {KERNEL("a[48 * " GROUP " + 3 * " ITEM "] = get_num_groups(0) + get_local_id(1);"), "{}"},
        {KERNEL("a[" GROUP "] = " ITEM ";"), "{\"local\": [1]}"},
        {REQUIRED KERNEL("a[get_global_id(0)] = 1;"), "{\"offset\": [5], \"local\": null}"},
    };
    for (size_t i = 0; i < COUNT(examples); i++) {
        AUTO_JSON *answer = jammed(examples[i].text, examples[i].changes);
        if (!is_freed(answer))
            fail_msg("not freed: %s", examples[i].text);
    }
}

TEST(any_other_use_keeps_the_group)
{
    static const struct {
        const char *text, *changes;
    } examples[] = {
        {KERNEL("a[" GROUP " * 16 + " ITEM "] = 1;"), "{\"offset\": [5]}"},
        {KERNEL("a[" GROUP " * 32 + " ITEM "] = 1;"), "{}"},
        {KERNEL("a[n + " GROUP " * 16 - " ITEM "] = 1;"), "{}"},
        {KERNEL("a[" GROUP " * 16 + n + " ITEM "] = 1;"), "{}"},
        {KERNEL("a[" GROUP " * 16 + " ITEM "] = " ITEM ";"), "{}"},
        {KERNEL("a[" GROUP " * 16 + get_local_id(1)] = 1;"), "{\"global\": [64, 64], \"local\": [16, 16]}"},
        {KERNEL("a[(uchar)(" GROUP " * 16) + " ITEM "] = 1;"), "{}"},
        {KERNEL("a[(uint)n + " GROUP " * 16 + get_local_id(0)] = 1;"), "{}"},
        {KERNEL("a[n + (long)(-16u * " GROUP ") - " ITEM "] = 1;"), "{}"},
        {KERNEL("a[(" GROUP " << 20) + (" ITEM " << 16)] = 1;"), "{\"global\": [65536]}"},
        {KERNEL("int t = " ITEM "; if (n) t = 0; a[" GROUP " * 16 + t] = 1;"), "{}"},
        {KERNEL("barrier(1); a[" GROUP " * 16 + " ITEM "] = 1;"), "{}"},
        {KERNEL("local int s; s = n; a[" GROUP " * 16 + " ITEM "] = s;"), "{}"},
        {"kernel void k(global int *a, local int *s) { *s = 1; a[get_global_id(0)] = *s; }",
         "{\"local_bytes\": [null, 4]}"},
    };
    for (size_t i = 0; i < COUNT(examples); i++) {
        AUTO_JSON *answer = jammed(examples[i].text, examples[i].changes);
        if (is_freed(answer))
            fail_msg("freed: %s", examples[i].text);
    }
}

TEST(a_freed_kernel_is_only_for_launches_with_the_same_whole_groups)
{
    const char *text = KERNEL("a[32 * " GROUP " + 2 * " ITEM "] = 1;");
    AUTO_JSON *one = jammed(text, "{}"), *any = jammed(text, "{\"any_size\": true}");
    for (int i = 0; i < 2; i++) {
        AUTO(free) char *holds = json_compact(json_object_get(i ? any : one, "holds"));
        assert_contains(holds, "\"local_x == 16\",\"global_x % 16 == 0\",\"global_x <= 1073741823\"");
    }
}

TEST(the_required_size_gives_way_to_the_plans)
{
    static const char *const texts[] = {
        REQUIRED KERNEL("a[get_global_id(0)] = 1;"),
        "kernel void k(global int *a) __attribute__((vec_type_hint(int), __reqd_work_group_size__ (16, 1, "
        "1)))"
        "{ a[get_global_id(0)] = 1; }",
        REQUIRED "kernel void k(global int *a, int n);" KERNEL("a[get_global_id(0)] = 1;"),
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        AUTO_JSON *answer = jammed(texts[i], "{\"any_size\": true}");
        AUTO(free) char *holds = json_compact(json_object_get(answer, "holds"));
        assert_contains(holds, "local_x in [0, 16]");
        AUTO(tree_free) struct tree *again = read_tree(json_get_text(answer, "source"), "");
        assert_int_equal(again->required_local[0], 64);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_that_add_up_to_the_global_one_are_joined),
        cmocka_unit_test(any_other_use_keeps_the_group),
        cmocka_unit_test(a_freed_kernel_is_only_for_launches_with_the_same_whole_groups),
        cmocka_unit_test(the_required_size_gives_way_to_the_plans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
