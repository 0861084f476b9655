/* Which transforms are offered, why the others are not, and what jammed copies share. That their output is
 * right is for the random kernels of tests/fuzz. */
#include "reader/transform/transform.h"
#include "tests/unit/reading.h"

#define HEAD \
    "kernel void k(global int *a, global int *b, global float *f, int n) { int i = get_global_id(0); "

static json_t *launch_with(const char *changes)
{
    json_t *launch =
        JSON("{s:[i], s:[i], s:[n, n, n, i], s:b, s:i, s:i, s:i}", "global", 4096, "local", 64, "scalars",
             1000, "apart", true, "most_items", 1024, "most_local_bytes", 48 << 10, "compute_units", 100);
    json_object_update_new(launch, json_loads(changes, 0, NULL));
    return launch;
}

static json_t *offers_for(const char *body, const char *changes)
{
    AUTO(free) char *text = str_format("#line 1 \"k.cl\"\n" HEAD "%s }", body);
    AUTO(tree_free) struct tree *tree = read_tree(text, "");
    AUTO_JSON *launch = launch_with(changes);
    return transform_offers(tree, launch);
}

#define SUM "int s = 0; for (int j = 0; j < n; j++) "
#define NESTED "for (int r = 0; r < n; r++) { " SUM "s += a[r * n + j]; b[i] = b[i] * 3 + s; }"
#define CPU "{\"is_cpu\": true}"

TEST(each_refusal_has_its_line_and_its_reason)
{
    static const struct {
        const char *transform, *body, *changes;
        const char *reason; /* NULL if it is offered */
    } examples[] = {
        {"stage", SUM "s += a[i * n + j]; b[i] = s;", "{}", NULL},
        {"stage", SUM "s += a[i * n + j]; a[i * n] = s;", "{}", NULL},
        {"stage", "a[i * n] = 1;" SUM "s += a[i * n + j]; b[i] = s;", "{}", "read-only buffer"},
        {"stage", SUM "if (j > i) s += a[i * n + j]; b[i] = s;", "{}", "no turn is sure to load"},
        {"stage", SUM "{ s += a[j]; if (s > 9) break; } b[i] = s;", "{}", "cannot be counted"},
        {"stage", "int s = 0; for (int j = i; j < n; j++) s += a[j]; b[i] = s;", "{}", "bounds differ"},
        {"stage", "int s = 0; for (uchar j = 0; j < n; j++) s += a[j]; b[i] = s;", "{}", "cannot be counted"},
        {"stage", "int s = 0; for (int j = 0; j < n; j += 4u) s += a[j]; b[i] = s;", "{}",
         "cannot be counted"},
        {"stage", "int s = 0; for (int j = 0; j < n; j += 4L) s += a[j]; b[i] = s;", "{}",
         "cannot be counted"},
        {"stage", "int s = 0; for (long j = 0; j < n; j += 4u) s += a[j]; b[i] = s;", "{}", NULL},
        {"stage", "int s = 0; for (int j = 0; j < 3; j++) s += a[j]; b[i] = s;", "{}", "too few turns"},
        {"stage", SUM "for (int d = 0; d < 3; d++) s += a[3 * j + d]; b[i] = s;", "{}", NULL},
        {"stage",
         "int s[1] = {0}, at = 4 * i; for (int j = 0; j < n; j++, at += n) for (int c = 0; c < 1; c++)"
         " s[c] += ((global int *)((global char *)a + at))[c]; b[i] = s[0];",
         "{}", NULL},
        {"stage", SUM "s += a[i * n + j]; b[i] = s;", "{\"apart\": false}", "may overlap"},
        {"stage", NESTED, "{}", NULL},
        {"stage", NESTED, CPU, "on a CPU"},
        {"stage", SUM "for (int d = 0; d < 3; d++) s += a[3 * j + d]; b[i] = s;", CPU, NULL},
        {"split", NESTED, "{}", NULL},
        {"split", NESTED, CPU, "on a CPU"},
        {"split", SUM "s += a[i * n + j]; b[i] = s;", CPU, NULL},
        {"split", SUM "s += a[i * n + j]; b[i] = s;", "{}", NULL},
        {"split", SUM "s = a[j] > s ? a[j] : s; b[i] = s;", "{}", NULL},
        {"split", SUM "s += f[j]; b[i] = s;", "{}", "carries s"},
        {"split", SUM "{ s += a[j]; if (a[j] == 7) s = 0; } b[i] = s;", "{}", "carries s"},
        {"split", SUM "s += a[j] * s; b[i] = s;", "{}", "reads s while"},
        {"split", "for (int j = 0; j < n; j++) f[i] += a[j];", "{}", "needs a tolerance"},
        {"split", "for (int j = 0; j < n; j++) f[i] += a[j];", "{\"reorder\": true}", NULL},
        {"jam", "barrier(1); b[i] = get_local_id(0);", "{}", NULL},
        {"jam", "for (int j = 0; j < get_group_id(0); j++) barrier(1); b[i] = 1;", "{}", "different ways"},
        {"jam", "barrier(1); b[i] = 1;", "{\"local\": null}", "left open"},
        {"jam", "b[a[i]] = i;", "{}", "places that its data chooses"},
        {"jam", "b[i] = atomic_inc(a);", "{}", "order of its calls"},
        {"jam", "b[i] = get_global_size(n);", "{}", "not a constant"},
        {"swap", "b[i] = 1;", "{}", "one dimension"},
    };
    for (size_t i = 0; i < COUNT(examples); i++) {
        AUTO_JSON *offers = offers_for(examples[i].body, examples[i].changes);
        const char *reason = json_get_text(json_object_get(offers, "refused"), examples[i].transform);
        bool is_right = examples[i].reason
                            ? reason && str_starts(reason, "k.cl:1: ") && strstr(reason, examples[i].reason)
                            : !reason;
        if (!is_right)
            fail_msg("%s of %s: %s", examples[i].transform, examples[i].body, reason ? reason : "offered");
    }
}

TEST(a_few_long_sums_are_staged_first_and_a_tolerance_would_split_them)
{
    AUTO_JSON *offers = offers_for("for (int j = 0; j < n; j++) f[i] += a[i * n + j];", "{}");
    const json_t *first = json_array_get(json_object_get(offers, "first"), 0);
    assert_true(json_get_int(first, "stage") > 0 && json_get_int(first, "fetchers") > 1);
    assert_true(json_get_bool(offers, "tolerance_opens_split"));
}

TEST(copies_share_the_memory_whose_contents_they_agree_in)
{
    AUTO(tree_free) struct tree *tree = read_tree(HEAD "local int same[64], own[64]; int l = get_local_id(0);"
                                                       "same[l] = a[l]; own[l] = a[i]; barrier(1);"
                                                       "b[i] = same[63 - l] + own[63 - l]; }",
                                                  "");
    AUTO_JSON *launch = launch_with("{}"), *plan = JSON("{s:[i]}", "jam", 4);
    struct error err;
    AUTO_JSON *made = transform_apply(tree, launch, plan, NULL, &err);
    assert_contains(json_get_text(made, "source"), "__local int same[64];");
    assert_contains(json_get_text(made, "source"), "__local int own[4][64];");
    assert_int_equal(json_integer_value(json_array_get(json_object_get(made, "global"), 0)), 1024);
}

static json_t *answer_for(const char *body, const char *changes, const char *plan_text)
{
    AUTO(free) char *text = str_format(HEAD "%s }", body);
    AUTO(tree_free) struct tree *tree = read_tree(text, "");
    AUTO_JSON *launch = launch_with(changes), *plan = json_loads(plan_text, 0, NULL);
    struct error err;
    json_t *answer = transform_apply(tree, launch, plan, NULL, &err);
    assert_non_null(answer);
    return answer;
}

TEST(jamming_groups_puts_no_barrier_under_a_condition)
{
    AUTO_JSON *answer = answer_for("local int own[64]; int l = get_local_id(0); own[l] = a[i]; barrier(1);"
                                   "b[i] = own[63 - l];",
                                   "{}", "{\"jam\": [3]}");
    assert_contains(json_get_text(answer, "source"), "hone_mask_1");
    assert_contains(json_get_text(answer, "source"), "\n    barrier(");
}

static void assert_member(const json_t *answer, const char *key, const char *expected)
{
    AUTO(free) char *text = json_compact(json_object_get(answer, key));
    assert_string_equal(text, expected);
}

TEST(a_kernel_for_any_size_takes_its_sizes_and_says_what_it_relies_on)
{
    AUTO_JSON *items = answer_for("b[i] = get_global_size(0);", "{\"any_size\": true, \"offset\": [3]}",
                                  "{\"jam\": [4], \"group\": [32]}");
    assert_member(items, "args", "[\"offset_x\",\"global_x\"]");
    assert_member(items, "global", "[\"ceil_div(global_x, 128) * 32\"]");
    assert_member(items, "holds", "[\"dims == 1\",\"0 < (offset_x + global_x) <= 2147483519\"]");
    assert_null(strstr(json_get_text(items, "source"), "4096"));

    AUTO_JSON *groups = answer_for("b[i] = get_local_id(0);", "{\"any_size\": true}", "{\"jam\": [2]}");
    assert_member(groups, "args", "[\"global_x // 64\"]");
    assert_member(groups, "holds",
                  "[\"dims == 1\",\"offset_x == 0\",\"0 < (global_x) <= 2147483519\",\"local_x == 64\","
                  "\"global_x % 64 == 0\"]");
}

TEST(runs_are_fetched_only_where_rows_are_aligned)
{
    static const char body[] = SUM "s += a[i * n + j]; b[i] = s;";
    static const char plan[] = "{\"jam\": [4], \"adjacent\": 4, \"group\": [32], \"stage\": 8}";
    AUTO_JSON *even = answer_for(body, "{}", plan), *on_cpu = answer_for(body, "{\"is_cpu\": true}", plan);
    AUTO_JSON *odd = answer_for(body, "{\"scalars\": [null, null, null, 1001]}", plan);
    assert_member(even, "aligned", "[0,1,2]");
    assert_member(on_cpu, "aligned", "[]");
    assert_non_null(strstr(json_get_text(even, "source"), "hone_slot % 4"));
    assert_null(strstr(json_get_text(odd, "source"), "hone_slot % 4"));
}

TEST(a_product_is_plain_just_where_it_is_sure_to_be_the_same)
{
    static const struct {
        const char *body, *plain; /* NULL if the call stays */
    } examples[] = {
        {"b[mad24(i, n, 3)] = 1;", "b[i * n + 3] = 1;"},
        {"b[i] = mul24(i + 8384512, 2);", "(i + 8384512) * 2"},
        {"b[i] = mul24(i + 8384513, 2);", NULL},
        {"b[i] = mul24(2, i - 8388608);", "2 * (i - 8388608)"},
        {"b[i] = mul24(2, i - 8388609);", NULL},
        {"b[i] = mul24((uint)i + 16773120, 70000u);", "((uint)i + 16773120) * 70000u"},
        {"b[i] = mul24((uint)i + 16773121, 70000u);", NULL},
        {"b[i] = mul24((uint)(i - 1), 2u);", NULL},
        {"b[i] = mul24(i, 524416);", "i * 524416"},
        {"b[i] = mul24(i, 524417);", NULL},
        {"b[i] = mad24(i, 524417, -524417);", NULL},
        {"b[i] = mad24(i, 524416, 128);", NULL},
        {"b[i] = mad24(i, 2, a[i]);", NULL},
        {"b[i] = mul24(a[i], 2);", NULL},
        {"int v = a[i]; b[i] = mul24(v & 255, 2);", "(v & 255) * 2"},
        {"short v = a[i]; if (v >= 0 && v < n) b[i] = mul24(v * 8000, 2);", "v * 8000 * 2"},
        {"short v = a[i]; if (v >= 0 && v < n) b[0] = 1; else b[i] = mul24(v * 8000, 2);", NULL},
        {"switch (a[i]) { case 0: if (i < 9) { case 1: b[i] = mul24(i * 8000, 2); } }", NULL},
        {SUM "s += mul24(j * 8397, 2); b[i] = s;", "j * 8397 * 2"},
        {SUM "s += mul24(j * 8398, 2); b[i] = s;", NULL},
        {"int l = get_local_id(0); b[i] = mul24(l + 8388544, 2);", "(l + 8388544) * 2"},
        {"int l = get_local_id(0); b[i] = mul24(l + 8388545, 2);", NULL},
        {"int g = get_group_id(0); b[i] = mul24(g + 8388544, 2);", "(g + 8388544) * 2"},
        {"int g = get_group_id(0); b[i] = mul24(g + 8388545, 2);", NULL},
        {"int w = get_local_size(0) + get_num_groups(0); b[i] = mul24(w + 8388479, 2);", "(w + 8388479) * 2"},
        {"int w = get_local_size(0) + get_num_groups(0); b[i] = mul24(w + 8388480, 2);", NULL},
    };
    for (size_t i = 0; i < COUNT(examples); i++) {
        AUTO_JSON *offers = offers_for(examples[i].body, "{}");
        if (json_get_bool(offers, "multiplies") != (examples[i].plain != NULL))
            fail_msg("%s", examples[i].body);
        if (!examples[i].plain) {
            assert_contains(json_get_text(json_object_get(offers, "refused"), "multiply"), "k.cl:1: ");
            continue;
        }
        AUTO_JSON *answer = answer_for(examples[i].body, "{}", "{\"multiply\": 1}");
        assert_contains(json_get_text(answer, "source"), examples[i].plain);
    }
    AUTO_JSON *without = offers_for("b[i] = 1;", "{}");
    assert_false(json_get_bool(without, "multiplies"));
    assert_null(json_object_get(json_object_get(without, "refused"), "multiply"));
}

TEST(a_plain_product_assumes_what_its_proof_needs_and_no_more)
{
    static const char plan[] = "{\"multiply\": 1}";
    static const char any_size[] = "{\"any_size\": true, \"scalars\": [], \"typical\": [0, 0, 0, 1000]}";
    AUTO_JSON *fixed = answer_for("b[mul24(i, n)] = 1;", "{}", plan);
    AUTO_JSON *open = answer_for("b[mul24(i, n)] = 1;", any_size, plan);
    assert_member(fixed, "fixed", "[3]");
    assert_member(open, "fixed", "[]");
    AUTO(free) char *holds = json_compact(json_object_get(open, "holds"));
    assert_contains(holds, "\"arg3 <= 8388607\"");
    assert_contains(holds, "\"global_x <= 8388608\"");

    static const char partly[] = "b[mul24(i, 2)] = mul24(n, a[i]);";
    AUTO_JSON *one = answer_for(partly, "{}", plan), *any = answer_for(partly, any_size, plan);
    assert_member(one, "fixed", "[]");
    assert_contains(json_get_text(any, "source"), "b[i * 2] = mul24(n, a[i]);");
    AUTO(free) char *fewer = json_compact(json_object_get(any, "holds"));
    assert_null(strstr(fewer, "arg3"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_refusal_has_its_line_and_its_reason),
        cmocka_unit_test(a_few_long_sums_are_staged_first_and_a_tolerance_would_split_them),
        cmocka_unit_test(copies_share_the_memory_whose_contents_they_agree_in),
        cmocka_unit_test(jamming_groups_puts_no_barrier_under_a_condition),
        cmocka_unit_test(a_kernel_for_any_size_takes_its_sizes_and_says_what_it_relies_on),
        cmocka_unit_test(runs_are_fetched_only_where_rows_are_aligned),
        cmocka_unit_test(a_product_is_plain_just_where_it_is_sure_to_be_the_same),
        cmocka_unit_test(a_plain_product_assumes_what_its_proof_needs_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
