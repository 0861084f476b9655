#include "common/base/rng.h"
#include "common/expr/expr.h"
#include "reader/transform/plain.h"
#include "reader/transform/spread.h"
#include "reader/tree/print.h"
#include "tests/unit/reading.h"

enum { ARG_N = 3, ARG_M, ARG_U };

static void kernel_clear(struct kernel *kernel)
{
    tree_free(kernel->tree);
}
#define AUTO_KERNEL SCOPED(kernel_clear) struct kernel

/* The body starts on line 3. */
static struct tree *read_body(const char *body)
{
    AUTO(free)
    char *text =
        str_format("typedef struct { float x, v[3]; } body; kernel void k(global float *a, global int *at, "
                   "global float *c, int n, int m, int u, write_only image2d_t image) {\n"
                   "int p = get_global_id(0);\n%s\n}",
                   body);
    return read_tree(text, "-cl-std=CL2.0");
}

/* 128 work-items, with n = 100, m = 7, and u not known. */
static struct kernel kernel_of(const struct tree *tree)
{
    return (struct kernel){
        tree_copy_kernel(tree),
        {1, {128, 1, 1}},
        .scalars = {[ARG_N] = {true, true, .value = 100}, [ARG_M] = {true, true, .value = 7}},
        .may_assume_apart = true};
}

/* The same launch, as no more than typical. */
static void open_sizes(struct kernel *kernel)
{
    kernel->any_size = true;
    kernel->sizes[0] = "global_x";
    for (size_t i = 0; i < JOB_MAX_ARGS; i++)
        kernel->scalars[i].is_known = false;
}

enum { SCALARS = 14 };

struct launch {
    int64_t global, offset, args[SCALARS];
};

static int64_t evaluate(const char *text, const struct launch *launch)
{
    AUTO_ARENA arena = {0};
    const char *names[2 + SCALARS] = {"global_x", "offset_x"};
    struct value slots[2 + SCALARS] = {value_int(launch->global), value_int(launch->offset)}, value;
    for (size_t i = 0; i < SCALARS; i++) {
        names[2 + i] = arena_own(&arena, str_format("arg%zu", i));
        slots[2 + i] = value_int(launch->args[i]);
    }
    struct error err;
    __int128 whole = 0;
    const struct expr *expr = expr_parse(&arena, text, names, COUNT(names), &err);
    if (!expr || !expr_eval(expr, slots, &value, &err) || !value_whole(value, &whole))
        fail_msg("%s: %s", text, err.message);
    return (int64_t)whole;
}

static bool holds(const struct kernel *kernel, const struct launch *launch)
{
    for (size_t i = 0; i < kernel->hold_count; i++)
        if (!evaluate(kernel->holds[i], launch))
            return false;
    return true;
}

/* Reading is slow, so a table's cases are read as the last blocks of one kernel. This leaves only one of
 * them. */
static void keep_case(struct tree *tree, size_t index)
{
    struct node *body = tree->kernel->body, *block = body->kids[1 + index];
    node_splice(tree, body, 1, body->count - 1, block->count, block->kids);
}

static void add_case(struct buf *all, const char *body)
{
    buf_printf(all, "{\n#line 3\n%s }\n", body);
}

static const char *printed(const struct kernel *kernel, struct buf *out)
{
    buf_clear(out);
    print_tree(kernel->tree, out);
    return buf_text(out);
}

static void spread(struct kernel *kernel)
{
    struct error err;
    AUTO_BUF text = {0};
    if (!spread_loop(kernel, &err))
        fail_msg("%s\n%s", err.message, printed(kernel, &text));
}

static void assert_refused(struct kernel *kernel, const char *reason)
{
    struct error err;
    AUTO_BUF before = {0};
    AUTO_BUF after = {0};
    size_t dims = kernel->range.dims;
    printed(kernel, &before);
    if (spread_loop(kernel, &err))
        fail_msg("spread in spite of \"%s\":\n%s", reason, before.data);
    if (!strstr(err.message, reason))
        fail_msg("\"%s\" lacks \"%s\":\n%s", err.message, reason, before.data);
    assert_string_equal(printed(kernel, &after), before.data);
    assert_int_equal(kernel->range.dims, dims);
}

#define EACH_Q "for (int q = 0; q < n; q++) "

TEST(a_triangle_is_spread_over_its_square)
{
    AUTO(tree_free)
    struct tree *tree =
        read_body("if (p < n) { for (int q = p; q < n; q++) { c[p * n + q] = 0;\n"
                  "for (int i = 0; i < n; i++) { c[p * n + q] += a[i * m + p] * a[i * m + q]; }\n"
                  "c[q * n + p] = c[p * n + q]; } }");
    AUTO_KERNEL kernel = kernel_of(tree);
    spread(&kernel);
    AUTO_BUF text = {0};
    assert_contains(printed(&kernel, &text), "int q = get_global_id(1);\n        if (q >= p) {\n");
    assert_int_equal(kernel.range.dims, 2);
    assert_int_equal(kernel.range.global[1], 100);
    assert_true(kernel.assumes_apart && kernel.scalars[ARG_N].is_assumed);
    assert_false(kernel.scalars[ARG_M].is_assumed);
    assert_refused(&kernel, ":4: a turn may write c[p * n + q] that another writes");

    AUTO_KERNEL overlapping = kernel_of(tree);
    overlapping.may_assume_apart = false;
    assert_refused(&overlapping, ":4: a may overlap c");
}

TEST(two_calls_spread_two_loops)
{
    AUTO(tree_free)
    struct tree *tree = read_body(EACH_Q "{ for (int r = 0; r < m; r++) { for (int s = 0; s < 4; s++) {"
                                         "c[((p * n + q) * m + r) * 4 + s] += 1; } } }");
    AUTO_KERNEL kernel = kernel_of(tree);
    spread(&kernel);
    spread(&kernel);
    AUTO_BUF text = {0};
    assert_contains(printed(&kernel, &text),
                    "int q = get_global_id(1);\n    int r = get_global_id(2);\n    for");
    assert_int_equal(kernel.range.global[1], 100);
    assert_int_equal(kernel.range.global[2], 7);
    assert_false(kernel.assumes_apart);
    assert_refused(&kernel, "three dimensions");
}

TEST(independent_turns_are_spread)
{
    static const struct {
        const char *body;
        size_t size;
        const char *text;
    } cases[] = {
        {EACH_Q
         "{ c[p * n + q] = 0; for (int i = 0; i < m; i++) { c[p * n + q] += a[p * m + i] * a[i * n + q]; } }",
         100},
        {EACH_Q "{ for (int i = 0; i < m; i++) { c[(p * m + i) * n + q] = a[at[q]]; } }", 100},
        {"if (p > m && p < n) { float f = c[p * n + m] / c[m * n + m];"
         "for (int q = m + 1; q < n; q++) { c[p * n + q] -= f * c[m * n + q]; } }",
         92, "q = 8 + (int)get_global_id(1);"},
        {EACH_Q "{ if (q != m) { c[p * n + q] -= c[p * n + m]; } }", 100},
        {"for (int q = 1; q <= n; q += 2) { c[q] = c[q - 1]; }", 50, "q = 1 + (int)get_global_id(1) * 2;"},
        {"for (int q = p * m; q < min(p * m + m, n); q++) { c[q] = 1; }", 7,
         "q = p * m + (int)get_global_id(1);"},
        {"for (int q = get_global_id(0); q < 1000; q += 128) { c[q] = 1; }", 8, "(int)get_global_id(0) + "},
        {"for (int q = -m; q <= m; q++) { c[p * 15 + q + m] = 1; }", 15, "(-7) + "},
        {"for (int q = 0; q <= p; q++) { c[p * (p + 1) / 2 + q] += 1; }", 128, "if (q <= p)"},
        {"for (uint q = p; q < n; q++) { c[q - p] += 1; }", 100, "q >= (uint)p"},
        {"for (size_t q = 1; q < n; q++) { int back = -1; c[q + back] += 1; }", 99},
        {"for (int q = n; q < m; q++) { c[0] += 1; }", 1, "if (q >= n)"},
        {"int end = min(at[p], 20); for (int q = 0; q < end; q++) { c[(uchar)q] = 1; }", 20, "if (q < end)"},
        {"global float *row = c + u; " EACH_Q "{ row[q] += c[(long)u + q]; }", 100},
        {"global body *b = (global body *)c; " EACH_Q "{ b[q].v[1] = b[q + 1].x + (b + q + 2)->v[2]; }", 100},
        {EACH_Q "{ vstore4(vload4(q, c) + c[4 * q + 3], q, c); }", 100},
        {EACH_Q "{ ((global float4 *)c)[q].y = *(&c[4 * q] + 2); }", 100},
        {EACH_Q "{ c[mad24(p / m, n, q) * m + p % m] += 1; }", 100},
        {EACH_Q "{ c[(q >> 2) * 64 + (q & 3)] += 1; }", 100},
        {EACH_Q "{ int2 xy = (int2)(p, q); write_imagef(image, xy, (float4)(1)); }", 100},
        {EACH_Q "{ float t[2]; float *to = t + 1; *to = sincos(a[q], &t[0]); c[q] = t[0] + t[1]; }", 100},
        {EACH_Q "{ c[q] = get_work_dim() + get_global_size(1) + get_global_id(1); }", 100,
         "(uint)1 + (ulong)1 + (ulong)0;"},
    };
    AUTO_BUF all = {0};
    for (size_t i = 0; i < COUNT(cases); i++)
        add_case(&all, cases[i].body);
    AUTO(tree_free) struct tree *tree = read_body(all.data);
    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        AUTO_KERNEL kernel = kernel_of(tree);
        keep_case(kernel.tree, i / 2);
        if (i % 2)
            open_sizes(&kernel);
        spread(&kernel);
        AUTO_BUF text = {0};
        if (!kernel.any_size && cases[i / 2].text)
            assert_contains(printed(&kernel, &text), cases[i / 2].text);
        if (kernel.range.global[1] != cases[i / 2].size)
            fail_msg("%zu turns of %s", kernel.range.global[1], cases[i / 2].body);
        assert_true(holds(&kernel, &(struct launch){128, 0, {[ARG_N] = 100, [ARG_M] = 7}}));
    }
}

TEST(each_refusal_gives_its_line_and_reason)
{
    static const char *const cases[][2] = {
        {"c[p] = 1;", ":1: the kernel has no loop"},
        {EACH_Q "{\nc[q] = c[q + 1]; }", ":4: a turn may read c[q + 1] that another writes"},
        {EACH_Q "{ c[p] += a[q]; }", "a turn may write c[p] that another writes"},
        {EACH_Q "{ c[at[q]] = q; }", "depends on data"},
        {EACH_Q "{ int i = q; if (a[q] > 9) { i = 0; } c[i] = q; }", "depends on data"},
        {EACH_Q "{ c[q * u] = q; }", "not fixed"},
        {EACH_Q "{ c[(uchar)(q * 4)] = q; }", "wrap around"},
        {EACH_Q "{ c[q * 0x40000000u] = q; }", "wrap around"},
        {"for (long q = 0; q < 2; q++) { c[q << 62] = q; }", "a turn may write"},
        {EACH_Q "{ c[q / 2] = q; }", "a turn may write"},
        {EACH_Q "{ c[q % 99] = q; }", "a turn may write"},
        {EACH_Q "{ c[min(q, 98)] = q; }", "a turn may write"},
        {EACH_Q "{ for (int i = 0; i <= m; i++) { c[q * m + i] = q; } }", "a turn may write"},
        {"if (p < n) { " EACH_Q "{ c[p * n + q] = c[q * n + p + 1]; } }", "a turn may read"},
        {EACH_Q "{ if (q < 1 || a[q] > 0) { c[0] = q; } }", "a turn may write"},
        {EACH_Q "{ switch (at[q]) { case 0: if (q == 0) { case 1: c[0] = q; } } }", "a turn may write"},
        {EACH_Q "{ vstore4((float4)(q), 0, c + 3 * q); }", "c + 3 * q in vstore4"},
        {EACH_Q "{ c[q] = ((global uchar *)c)[4 * q + 4]; }", "a turn may read"},
        {EACH_Q "{ write_imagef(image, (int2)(p, q / 2), (float4)(q)); }", "image in write_imagef"},
        {"float f = c[p * n + m];\n" EACH_Q "{ c[p * n + q] /= f; }",
         ":3: every new work-item would read c[p * n + m], which line 4 may write"},
        {"for (int q = at[0] & 1; q < n; q++) { at[q] = 1; }", "would read at[0]"},
        {EACH_Q "{ c[q] = *(q ? a : c + 1); }", "cannot tell whether this reads c"},
        {EACH_Q "{ *(q ? a : c) = 1; }", "cannot tell what this writes"},
        {EACH_Q "{ if (a[q] < 0) { break; } c[q] = 1; }", "a break"},
        {"float last = 0; " EACH_Q "{ c[q] = last; if (a[q] > 1e9f) {\nlast = 1; } }",
         ":4: last carries a value"},
        {"float t[1] = {0}; " EACH_Q "{ float *to = t; c[q] = to[0]++; }", "t carries a value"},
        {"float t = 0; " EACH_Q "{ c[q] = t; fract(a[q], &t); }", "t carries a value"},
        {EACH_Q "{ c[q] = atomic_inc(at); }", "atomic_inc has effects"},
        {EACH_Q "{ ((volatile global float *)c)[q] = 1; }", "volatile"},
        {EACH_Q "{ c[q] = get_local_id(0); }", "get_local_id depends on the work-group"},
        {EACH_Q "{ c[q] = get_global_id(m); }", "get_global_id might see the new dimension"},
        {EACH_Q "{ c[q] = get_global_linear_id(); }", "get_global_linear_id might see"},
        {EACH_Q "{ c[q] = 1; }\nc[1] = 2;",
         ":4: code outside the loop may write c[1] that a loop writes on line 3"},
        {"c[0] = 1;\n" EACH_Q "{ a[q] = c[0]; }",
         ":4: a turn may read c[0] that code outside the loop writes on line 3"},
        {"float f = a[p]; a[p] = 0; " EACH_Q "{ c[q] = f; }", "would read a[p]"},
        {"float f = a[p]++; " EACH_Q "{ c[q] = f; }", "a is written by code that every new work-item"},
        {"float f = 0; float *to = &f; a[p] = *to = 1; " EACH_Q "{ c[q] = f; }",
         "f is set by code that only one"},
        {EACH_Q "{ c[q] = 1; } for (int r = 0; r < m; r++) { a[r] = c[r + 1]; }", "may read c[r + 1]"},
        {"float s = 0; for (int i = 0; i < 999; i++) { s += a[i]; }\n" EACH_Q "{ c[q] = s; }",
         ":3: every new work-item would repeat this loop"},
        {"float s = 0; " EACH_Q "{ s += a[q]; } c[p] = s;", "s carries a value"},
        {"for (int q = 1; q < n; q *= 2) { c[q] = 1; }", "does not count in even"},
        {"for (int q = 0; q < u / 1024; q++) { c[q] = 1; }", "bounds depend on data"},
        {"for (int q = at[p]; q < at[p + 1]; q++) { c[q] = 1; }", "bounds depend on data"},
        {"for (int q = p - 2; q < (uint)n; q++) { c[q] = 1; }", "wrap around"},
        {"for (int q = INT_MAX - 3; q <= INT_MAX; q++) { c[q] = 1; }", "the counter q may wrap around"},
        {"for (long q = 0; q < 1L << 40; q++) { c[q] = 1; }", "too many turns"},
        {"float s = 0; for (int i = 0; i < m; i++) { s += a[i]; }\n" EACH_Q
         "{ for (int j = 0; j < m; j++) { c[j] += s; } }",
         ":4: a turn may write c[j]"},
    };
    AUTO_BUF all = {0};
    for (size_t i = 0; i < COUNT(cases); i++)
        add_case(&all, cases[i][0]);
    AUTO(tree_free) struct tree *tree = read_body(all.data);
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_KERNEL kernel = kernel_of(tree);
        keep_case(kernel.tree, i);
        assert_refused(&kernel, cases[i][1]);
        open_sizes(&kernel);
        assert_refused(&kernel, cases[i][1]);
        assert_int_equal(kernel.hold_count, 0);
    }
}

TEST(for_any_size_the_conditions_admit_other_launches_and_keep_out_the_wrong_ones)
{
    /* The typical launch is {128, 100, 7, 120}. */
    static const struct {
        const char *body, *size;
        struct {
            int64_t global, n, m, u;
        } right[2], wrong[2];
    } cases[] = {
        {"if (p < n) { for (int q = p; q < n; q++) { c[p * n + q] = a[m]; c[q * n + p] = 2; } }",
         "max(arg3, 1)",
         {{40064, 40001, -5}, {1, 0}},
         {{46400, 46341}, {128, -1}}},
        {"if (p < n) { for (int q = p; q < n; q++) { c[p * u + q] = 1; c[q * u + p] = 2; } }",
         "max(arg3, 1)",
         {{1024, 999, 0, 999}, {64, 3, 0, 5000}},
         {{128, 100, 7, 99}, {128, 100, 7, 1 << 25}}},
        {"int row = m + 1 + p; if (row < n) { for (int q = m + 1; q < n; q++) {"
         "c[row * n + q] -= c[row * n + m] * c[m * n + q]; } }",
         "max(arg3 - arg4 - 1, 1)",
         {{1, 20000, 19998}, {20000, 20000, 0}},
         {{128, 100, -2}, {128, 100, INT32_MAX}}},
        {EACH_Q "{ for (int i = 0; i < m; i++) { c[q * u + i] += p; } }",
         "max(arg3, 1)",
         {{1, 5000, 33, 33}, {1, 9, 0, 1}},
         {{128, 100, 34, 33}, {128, 100, 7, 0}}},
        {EACH_Q "{ for (int i = 0; i < m; i++) { c[q * (m + 2) * u + (i + 1) * u + p] += 1; } }",
         "max(arg3, 1)",
         {{1, 500, 500, 500}, {9, 1, 1, 1}},
         {{1, 2000, 2000, 2000}, {128, 100, 7, 0}}},
        {EACH_Q "{ c[q] = c[q + u]; }",
         "max(arg3, 1)",
         {{1, 9, 0, 9}, {1, 0}},
         {{1, 9, 0, 8}, {1, 9, 0, -3}}},
        {"for (int q = 0; q < n / 2; q++) { c[q] += c[n - 1 - q]; }",
         "max((arg3 // 2), 1)",
         {{1, 1000001}, {1, 1}},
         {{1, -1}, {1, INT32_MIN}}},
        {"for (int q = 0; q < (n < u ? n : u); q += 3) { c[(uchar)q] = 1; }",
         NULL,
         {{1, 255, 0, 999}, {1, 0}},
         {{1, 300, 0, 300}, {1, 999, 0, 999}}},
        {"for (uint q = 0; q < n - 1u; q++) { c[(p % m * n + q) * u + p / m] = 1; }",
         "max(arg3 - 1, 1)",
         {{999, 1, 1, 1}, {5000, 300, 50, 100}},
         {{128, 0, 7, 120}, {128, 100, 0, 120}}},
    };
    AUTO_BUF all = {0};
    for (size_t i = 0; i < COUNT(cases); i++)
        add_case(&all, cases[i].body);
    AUTO(tree_free) struct tree *tree = read_body(all.data);
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_KERNEL kernel = kernel_of(tree);
        keep_case(kernel.tree, i);
        kernel.scalars[ARG_U] = (struct scalar_value){true, true, .value = 120};
        open_sizes(&kernel);
        spread(&kernel);
        if (cases[i].size)
            assert_string_equal(kernel.sizes[1], cases[i].size);
        assert_false(kernel.scalars[ARG_N].is_assumed);
        for (size_t j = 0; j < 4; j++) {
            __auto_type at = j < 2 ? cases[i].right[j] : cases[i].wrong[j - 2];
            struct launch launch = {at.global, 0, {[ARG_N] = at.n, [ARG_M] = at.m, [ARG_U] = at.u}};
            if (holds(&kernel, &launch) != (j < 2))
                fail_msg("launch %zu of %s", j, cases[i].body);
        }
    }
}

TEST(a_global_offset_moves_the_ids)
{
    AUTO(tree_free) struct tree *tree = read_body("for (int q = 0; q < n; q++) { c[q] = c[p]; }");
    AUTO_KERNEL kernel = kernel_of(tree);
    kernel.range.offset[0] = 99;
    assert_refused(&kernel, "a turn may read c[p]");
    kernel.range.offset[0] = 100;
    spread(&kernel);
    assert_int_equal(kernel.range.offset[1], 0);
}

TEST(a_scalar_that_makes_no_difference_is_not_assumed)
{
    AUTO(tree_free) struct tree *tree = read_body("if (p > m) { " EACH_Q "{ (c + m)[p * n + q] += 1; } }");
    AUTO_KERNEL kernel = kernel_of(tree);
    spread(&kernel);
    assert_true(kernel.scalars[ARG_N].is_assumed);
    assert_false(kernel.scalars[ARG_M].is_assumed || kernel.scalars[ARG_U].is_assumed);
}

TEST(what_writes_outside_the_loop_is_left_to_the_first_work_item)
{
    AUTO(tree_free) struct tree *tree =
        read_body("int row = m + 1 + p; if (row < n) { float f = c[row * n + m] / c[m * n + m];"
                  "for (int q = m + 1; q < n; q++) { c[row * n + q] -= f * c[m * n + q]; }"
                  "float old = a[row]; a[row] = old - f * a[m]; }");
    AUTO_KERNEL kernel = kernel_of(tree);
    spread(&kernel);
    AUTO_BUF text = {0};
    assert_contains(printed(&kernel, &text),
                    "if (get_global_id(1) == 0) {\n            float old = a[row];\n            a[row] =");
    assert_int_equal(kernel.range.global[1], 92);
}

TEST(loops_side_by_side_share_the_dimension)
{
    AUTO(tree_free) struct tree *tree =
        read_body(EACH_Q "{ c[p * n + q] = 0; } for (int r = 0; r < m; r++) { c[p * n + r] += 1; }"
                         "for (int s = 0; s < 3; s++) { at[p] += s; }");
    AUTO_KERNEL kernel = kernel_of(tree);
    spread(&kernel);
    AUTO_BUF text = {0};
    assert_contains(printed(&kernel, &text),
                    "c[p * n + q] = 0;\n    int r = get_global_id(1);\n    if (r < m) {");
    assert_contains(text.data, "if (get_global_id(1) == 0) {\n        for (int s = 0;");
    assert_int_equal(kernel.range.global[1], 100);
}

TEST(kernels_as_they_are_written_are_spread_once_plain)
{
    static const struct {
        const char *body;
        size_t sizes[2];
    } cases[] = {
        {"int i, j; if (p < n - 1) { c[p * n + p] = 1; for (j = p + 1; j < n; j++) { for (i = 0; i < m; i++)"
         "c[p * n + j] += a[i * n + p] * a[i * n + j]; c[j * n + p] = c[p * n + j]; } }",
         {99}},
        {"int j = 0, k; float sum; if (p >= n) return; c += p * n; while (j < n) { sum = 0;"
         "for (k = 0; k < m; k++) sum += a[p * m + k] * a[k * n + j]; *c++ = sum; j++; }",
         {100}},
        {"int q, r, s; for (q = 0; q < m; q++) for (r = 0; r < n; r++) { c[p * (m * n) + q * n + r] = 0;"
         "for (s = 0; s < n; s++) c[p * (m * n) + q * n + r] += a[p * (m * n) + q * n + s] * a[s * n + r]; }",
         {7, 100}},
        {"if (p < 1 || p >= n - 1) return; for (int y = 1; y < m - 1; ++y) for (int z = 1; z < n - 1; ++z)"
         "c[(y * n + z) * n + p] = a[((y - 1) * n + z + 1) * n + p - 1];",
         {5, 98}},
        {"if (p < n) for (int j = n - 1; j > p; j--) c[p * n + j] -= c[j * n + p];", {99}},
        {"if (p < n) for (uint j = n; j--;) for (int i = m; i-- > 0;) c[(i * n + p) * n + j] += 1;",
         {100, 7}},
        {"if (p < n) for (unsigned j = 0; j < n; j++) { if (j == p) continue; c[p * n + j] /= c[p * n + p]; "
         "}",
         {100}},
        {"if (p < n) for (int j = 0; j < p; j++) { float t = c[p * n + j]; c[p * n + j] = c[j * n + p]; c[j "
         "* n + p] = t; }",
         {99}},
    };
    AUTO_BUF all = {0};
    for (size_t i = 0; i < COUNT(cases); i++)
        add_case(&all, cases[i].body);
    AUTO(tree_free) struct tree *tree = read_body(all.data);
    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        AUTO_KERNEL kernel = kernel_of(tree);
        keep_case(kernel.tree, i / 2);
        if (i % 2)
            open_sizes(&kernel);
        struct error err;
        assert_true(plain_form(kernel.tree, &err));
        for (size_t j = 0; j < 2 && cases[i / 2].sizes[j]; j++) {
            spread(&kernel);
            assert_int_equal(kernel.range.global[1 + j], cases[i / 2].sizes[j]);
        }
    }
}

/* Runs the random kernels, which hold only integers and one buffer, and notes who touches which cell. */
enum { REACH = 512, SHAPES = 60 };

struct machine {
    int64_t variables[1024], ids[3];
    struct {
        int64_t toucher; /* the last one's new id, plus 1 */
        bool is_shared, is_written;
        int64_t value; /* a hash of all that went into it */
    } cells[2 * REACH];
};

static int64_t run(struct machine *machine, const struct node *node);

static int64_t *touch(struct machine *machine, const struct node *cell, bool writes)
{
    int64_t at = run(machine, cell->kids[1]) + REACH;
    assert_in_range(at, 0, 2 * REACH - 1);
    machine->cells[at].is_shared |=
        machine->cells[at].toucher && machine->cells[at].toucher != machine->ids[1] + 1;
    machine->cells[at].toucher = machine->ids[1] + 1;
    machine->cells[at].is_written |= writes;
    return &machine->cells[at].value;
}

static int64_t mix(int64_t a, int64_t b)
{
    return (int64_t)(rng_next(&(struct rng){3 * a + b}) >> 32);
}

static int64_t compute(const char *symbol, int64_t a, int64_t b)
{
    const struct {
        const char *symbol;
        int64_t value;
    } results[] = {{"+", a + b},   {"*", a * b},   {"/", b ? a / b : 0}, {"%", b ? a % b : 0},
                   {"<", a < b},   {"<=", a <= b}, {">=", a >= b},       {"!=", a != b},
                   {"==", a == b}, {"&&", a && b}, {"min", MIN(a, b)}};
    for (size_t i = 0; i < COUNT(results); i++)
        if (str_eq(symbol, results[i].symbol))
            return results[i].value;
    fail_msg("no operator %s", symbol);
    return 0;
}

static int64_t run(struct machine *machine, const struct node *node)
{
    if (!node || node->is_known)
        return node ? node->value : 0;
    struct node *const *kids = node->kids;
    switch (node->kind) {
    case NODE_VARIABLE:
        return machine->variables[node->variable->id];
    case NODE_DECLARE:
        return machine->variables[node->variable->id] = run(machine, kids[0]);
    case NODE_CAST:
    case NODE_CONVERT:
        return node->type->size == 1 ? run(machine, kids[0]) & 255 : run(machine, kids[0]);
    case NODE_CALL:
    case NODE_BINARY:
        if (node_calls(node, "get_global_id"))
            return machine->ids[run(machine, kids[0])];
        return compute(node->text, run(machine, kids[0]), run(machine, kids[1]));
    case NODE_INDEX:
        return *touch(machine, node, false);
    case NODE_ASSIGN:
        if (kids[0]->kind == NODE_VARIABLE)
            return machine->variables[kids[0]->variable->id] += run(machine, kids[1]);
        int64_t value = run(machine, kids[1]), *cell = touch(machine, kids[0], true);
        return *cell = mix(*cell, value);
    case NODE_IF:
        return run(machine, kids[run(machine, kids[0]) ? 1 : 2]);
    case NODE_FOR:
        for (run(machine, kids[0]); run(machine, kids[1]); run(machine, kids[2]))
            run(machine, kids[3]);
        return 0;
    default:
        assert_int_equal(node->kind, NODE_BLOCK);
        for (size_t i = 0; i < node->count; i++)
            run(machine, kids[i]);
        return 0;
    }
}

/* A hash of what one original work-item writes, as so many new ones. */
static uint64_t run_item(const struct tree *tree, const struct launch *launch, int64_t id, int64_t count)
{
    struct machine machine = {.ids = {launch->offset + id}};
    const struct function *function = tree->kernel;
    assert_true(tree->variable_count <= COUNT(machine.variables));
    for (size_t i = 0; i < SCALARS; i++)
        machine.variables[function->parameters[i]->id] = launch->args[i];
    for (; machine.ids[1] < count; machine.ids[1]++)
        run(&machine, function->body);
    int64_t hash = 0;
    for (size_t i = 0; i < COUNT(machine.cells); i++) {
        assert_false(machine.cells[i].is_shared && machine.cells[i].is_written);
        if (machine.cells[i].is_written)
            hash = mix(mix(hash, (int64_t)i), machine.cells[i].value);
    }
    return hash;
}

static struct tree *random_cases(struct rng *rng, size_t count)
{
    static const char *const befores[] = {"", "", "int early = c[j * p + l];", "c[f * p + l] = 1;"};
    static const char *const afters[] = {"", "", "c[j] = c[l];",
                                         "for (int t = b; t < e + 3; t += 1) { c[f * p + g * t] = t; }",
                                         "for (int t = l; t < 4; t += 2) { c[f * p + g * t] = c[o * t]; }"};
    static const char *const limits[] = {"< d * p + e + 4", "<= e + 3", "< min(p + e, 5)"};
    static const int steps[] = {1, 1, 2, 3};
    static const char *const guards[] = {"1", "q != m", "q + i < m + p", "q >= m && i != p"};
    static const char *const writes[] = {"f * p + g * q + h * i", "g * q + h * i + f",
                                         "(q + 20) / 2 * g + q % 2 + h * i", "(uchar)(64 * g * q + f)"};
    static const char *const reads[] = {"j * p + o * q + r * i + l", "f * p + g * q + h * i + l",
                                        "g * p + f * q"};
#define ANY(list) list[rng_below(rng, COUNT(list))]
    AUTO_BUF text = {0};
    buf_puts(&text,
             "kernel void k(int a, int b, int d, int e, int f, int g, int h, int j, int l, int m, int n, "
             "int o, int r, int s, global int *c) { int p = get_global_id(0);");
    for (size_t i = 0; i < count; i++) {
        buf_puts(&text, "{ if (s <= p) {");
        buf_puts(&text, ANY(befores));
        buf_printf(&text, "for (int q = a * p + b; q %s;", ANY(limits));
        buf_printf(&text, "q += %d) { for (int i = 0; i < n; i += 1) {", ANY(steps));
        buf_printf(&text, "if (%s) {", ANY(guards));
        buf_printf(&text, "c[%s] = ", ANY(writes));
        buf_printf(&text, "q + c[%s]; } } }", ANY(reads));
        buf_printf(&text, "%s } }", ANY(afters));
    }
    buf_puts(&text, "}");
    return read_tree(text.data, "");
}

static int64_t random_scalar(struct rng *rng)
{
    return (int64_t)rng_below(rng, 6) - 2;
}

/* Another launch for a spread kernel, which keeps what that assumes. */
static struct launch random_launch(struct rng *rng, const struct kernel *kernel)
{
    struct launch launch = {(int64_t)kernel->range.global[0], (int64_t)kernel->range.offset[0]};
    if (kernel->any_size)
        launch =
            (struct launch){1 + (int64_t)rng_below(rng, 5), launch.offset ? (int64_t)rng_below(rng, 3) : 0};
    for (size_t i = 0; i < SCALARS; i++) {
        launch.args[i] = kernel->scalars[i].value;
        if (!kernel->scalars[i].is_assumed && (!kernel->any_size || !rng_below(rng, 3)))
            launch.args[i] = random_scalar(rng);
    }
    return launch;
}

/* Whether it wrote anything, in more than one turn. */
static bool assert_does_the_same(const struct tree *original, const struct kernel *kernel,
                                 const struct launch *launch)
{
    int64_t count = kernel->any_size ? evaluate(kernel->sizes[1], launch) : (int64_t)kernel->range.global[1];
    bool writes = false;
    for (int64_t id = 0; id < launch->global; id++) {
        uint64_t expected = run_item(original, launch, id, 1);
        AUTO_BUF text = {0};
        if (run_item(kernel->tree, launch, id, count) != expected)
            fail_msg("it writes other cells:\n%s", printed(kernel, &text));
        writes |= expected != 0;
    }
    return writes && count > 1;
}

static void spread_random_kernels(bool any_size, size_t rounds, size_t launches)
{
    size_t with_turns = 0, refused = 0;
    struct rng rng = {1};
    AUTO(tree_free) struct tree *all = random_cases(&rng, SHAPES);
    for (size_t shape = 0; shape < SHAPES; shape++) {
        AUTO(tree_free) struct tree *tree = tree_copy_kernel(all);
        keep_case(tree, shape);
        for (size_t round = 0; round < rounds; round++) {
            AUTO_KERNEL kernel = {tree_copy_kernel(tree),
                                  {1, {1 + rng_below(&rng, 4), 1, 1}, {rng_below(&rng, 3)}}};
            if (any_size)
                open_sizes(&kernel);
            for (size_t i = 0; i < SCALARS; i++) {
                bool is_known = !any_size || rng_below(&rng, 3);
                kernel.scalars[i] = (struct scalar_value){is_known, true, is_known && rng_below(&rng, 4),
                                                          random_scalar(&rng)};
            }
            struct error err;
            bool is_spread = spread_loop(&kernel, &err);
            refused += !is_spread;
            for (size_t i = 0; is_spread && i < launches; i++) {
                struct launch launch = random_launch(&rng, &kernel);
                if (holds(&kernel, &launch))
                    with_turns += assert_does_the_same(tree, &kernel, &launch);
            }
        }
    }
    assert_in_range(with_turns, 100, SIZE_MAX);
    assert_in_range(refused, 20, SIZE_MAX);
}

TEST(a_spread_loop_does_the_same_and_its_turns_share_no_written_cell)
{
    spread_random_kernels(false, 30, 1);
}

TEST(a_loop_spread_for_any_size_does_so_at_each_launch_that_meets_its_conditions)
{
    spread_random_kernels(true, 2, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_triangle_is_spread_over_its_square),
        cmocka_unit_test(two_calls_spread_two_loops),
        cmocka_unit_test(independent_turns_are_spread),
        cmocka_unit_test(each_refusal_gives_its_line_and_reason),
        cmocka_unit_test(for_any_size_the_conditions_admit_other_launches_and_keep_out_the_wrong_ones),
        cmocka_unit_test(a_global_offset_moves_the_ids),
        cmocka_unit_test(a_scalar_that_makes_no_difference_is_not_assumed),
        cmocka_unit_test(what_writes_outside_the_loop_is_left_to_the_first_work_item),
        cmocka_unit_test(loops_side_by_side_share_the_dimension),
        cmocka_unit_test(kernels_as_they_are_written_are_spread_once_plain),
        cmocka_unit_test(a_spread_loop_does_the_same_and_its_turns_share_no_written_cell),
        cmocka_unit_test(a_loop_spread_for_any_size_does_so_at_each_launch_that_meets_its_conditions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
