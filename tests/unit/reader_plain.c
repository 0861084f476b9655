/* The shapes that plain_form gives, and what it refuses. */
#include "tests/unit/plain_form.h"

static struct plain plain_of(const char *before, const char *body)
{
    AUTO(free) char *source =
        str_format("%s\nkernel void k(global float *a, int n, int m) {\n%s\n}\n", before, body);
    return make_plain(source, PROMOTE_NOTHING);
}

/* `part` is in the result, which Clang accepts. Returns the number of counted loops. */
static size_t gives(const char *before, const char *body, const char *part)
{
    AUTO_PLAIN plain = plain_of(before, body);
    if (plain.is_refused)
        fail_msg("%s", plain.text);
    tree_free(read_tree(plain.text, ""));
    assert_contains(on_one_line(plain.text), part);
    return plain.counted_loops;
}

static void refuses(const char *before, const char *body, const char *reason)
{
    AUTO_PLAIN plain = plain_of(before, body);
    assert_true(plain.is_refused);
    assert_contains(plain.text, reason);
}

TEST(floats_pass_through_variables)
{
    const char *mul = "float mul(float x, float y) { return x * y; }";
    gives(mul, "float t = a[1]; a[0] = mul(t, 2.0f) + t;",
          "{ float t = a[1]; float y = 2.0f; float mul_result = t * y; a[0] = mul_result + t; }");
    gives("float f(int i, float x) { return i * 0.1f + x; }", "a[0] = f(3, a[1]);", "int i = 3;");
    gives("void add(float *s, float x) { *s += x; }", "float s = 0; add(&s, a[1]); a[0] = s;",
          "float s_2 = s + x; a[0] = s_2;");
    AUTO_PLAIN plain = plain_of(mul, "a[0] = mul(a[1], a[2]);");
    assert_null(strstr(plain.text, "mul("));
}

#define LONG_LOOP "float s = 0; for (int j = 0; j < n; j++) "

TEST(a_short_loop_within_a_longer_one_is_written_out)
{
    assert_int_equal(gives("", LONG_LOOP "for (int d = 1; d <= 4; d += 2) s += a[j + d]; a[0] = s;",
                           "{ int d = 1; s += a[j + d]; int d_2 = 3; s += a[j + d_2]; }"),
                     1);
    gives("", LONG_LOOP "for (ulong d = 0; d < 1; d++) s += a[d]; a[0] = s;",
          "{ ulong d = (ulong)0; s += a[d]; }");
    static const char *const kept[] = {
        "for (int d = 0; d < 5; d++) s += a[d];",
        "for (int d = 0; d < m; d++) s += a[d];",
        "for (int d = 2; d < 2; d++) s += a[d];",
        "for (int d = -1; d < 2u; d++) s += a[d];",
        "for (int d = 0; d < 3; d++) s += d;",
        "for (int d = 0; d < 3; d++) { if (a[d]) break; s++; }",
        "for (int e = 0; e < 3; e++) for (int d = 0; d < 3; d++) s += a[d + e];",
    };
    for (size_t i = 0; i < COUNT(kept); i++) {
        AUTO(free) char *body = str_format(LONG_LOOP "%s a[0] = s;", kept[i]);
        gives("", body, "for (int d = ");
    }
}

TEST(formulas_are_substituted_anywhere)
{
    gives("int id(void) { return get_global_id(0); } int at(uchar i, int w) { return i * w + id(); }",
          "for (int i = 0; i < at(n, m); i++) a[i] = 0;", "i < (uchar)n * m + (int)get_global_id(0);");
}

TEST(calls_keep_their_order_and_conditions)
{
    const char *bump = "float bump(global float *p) { return ++*p; }";
    gives(bump, "a[1] = n ? bump(a) : 0;", "a[1] = n ? bump(a) : 0;");
    gives(bump, "a[1] = a[0] + bump(a);", "a[1] = a[0] + bump(a);");
    gives(bump, "a[1] = bump(a) + a[0];", "float bump_result = ++*a; a[1] = bump_result + a[0];");
    refuses("float f(void) { return get_local_id(0); }", "a[0] = n ? f() : 0;", ":3: f asks for an id");
}

TEST(kernels_and_images_are_written_in)
{
    gives("kernel void other(global float *b, int w) { if (w) return; b[get_global_id(0)] = 1; }",
          "other(a, n); a[1] = 2;", "{ if (!n) { a[get_global_id(0)] = 1; } a[1] = 2; }");
    AUTO_PLAIN plain =
        make_plain("constant sampler_t near = CLK_FILTER_NEAREST;\n"
                   "float4 f(read_only image2d_t i, sampler_t s) { return read_imagef(i, s, (int2)0); }\n"
                   "kernel void k(read_only image2d_t in, global float4 *o) { *o = f(in, near); }",
                   PROMOTE_NOTHING);
    assert_contains(plain.text, "read_imagef(in, near, ");
}

TEST(contraction_pragmas_hold)
{
    gives("float f(float x) { return x * x + 1; }\n#pragma OPENCL FP_CONTRACT OFF", "a[0] = f(a[1]);",
          "a[0] = f(a[1]);");
    gives("float f(float x) {\n#pragma OPENCL FP_CONTRACT OFF\nreturn x * x + 1; }", "a[0] = f(a[1]);",
          "a[0] = f(a[1]);");
    gives("float f(float x) { return x * x + 1; }", "#pragma OPENCL FP_CONTRACT OFF\na[0] = f(a[1]);",
          "} #pragma OPENCL FP_CONTRACT OFF kernel void k(__global float *a, int n, int m) { a[0] = f(a[1]); "
          "}");
    refuses("", "if (n) {\n#pragma OPENCL FP_CONTRACT OFF\na[0] = a[1] * a[2] + 1; }", "how floats round");
    AUTO_PLAIN plain = make_plain("float f(float x);\nkernel void k(global float *a) { *a = f(*a); }\n"
                                  "#pragma OPENCL FP_CONTRACT OFF\nfloat f(float x) { return x * x + 1; }",
                                  PROMOTE_NOTHING);
    assert_contains(on_one_line(plain.text), "#pragma OPENCL FP_CONTRACT DEFAULT kernel void k");
}

TEST(jumps_become_branches)
{
    gives("", "if (n > 3) return; local float t[4]; t[n] = 1; a[0] = t[m];",
          "{ __local float t[4]; if (!(n > 3)) { t[n] = 1; a[0] = t[m]; } }");
    gives("", "if (n) { if (m) return; } a[0] = 1;", "{ if (!(n && m)) { a[0] = 1; } }");
    gives("", "for (int i = 0; i < n; i++) if (a[i]) return; a[0] = 1;",
          "done = 1; break; } } if (!done) { a[0] = 1; }");
    gives("", "do { if (n) break; a[0] = 1; } while (0);", "{ if (!n) { a[0] = 1; } }");
    assert_int_equal(gives("", "for (int i = 0; i < n; i++) { if (i == m) continue; a[i] = 1; }",
                           "{ if (!(i == m)) { a[i] = 1; } }"),
                     1);
    gives("", "for (int i = 0; i < n; i++) { switch (i) { case 1: continue; } a[i] = 1; }", "continue;");
}

TEST(names_are_unique)
{
    gives("constant float w = 2; float f(float x) { return x * w; }",
          "float w = a[0], min = 1, hone_x = 2; { float w = f(min); a[1] = w; } a[2] = w + hone_x;",
          "float w_2 = a[0]; float min_2 = 1; float my_hone_x_2 = 2; float w_3 = min_2 * w;");
    gives("typedef struct { float x; } point;", "point p = {1}; float x = p.x; a[0] = x;", "float x = p.x;");
}

TEST(values_get_variables_of_their_own)
{
    gives("", "a += n; a[0] = 1;", "{ __global float *a_2 = a + n; a_2[0] = 1; }");
    gives("", "float t; for (int i = 0; i < n; i++) { if (m) t = 1; else t = 2; a[i] = t; }",
          "i++) { float t; if (m)");
    gives("", "float t = 0; for (int i = 0; i < n; i++) { if (a[i]) t = 1; a[i] = t; }",
          "{ float t = 0; for");
}

TEST(loops_are_counted)
{
    static const char *const loops[] = {
        "int i = 0; while (n > i) { a[i] = 1; i = i + 1; }",
        "int i; for (i = 0; i < n; ++i) a[i] = 1;",
        "int i = 0; while (i < n) a[i++] = 1;",
        "for (int j = 0, i = 0; i < n; j++, i += 1) a[i] = 1;",
    };
    for (size_t i = 0; i < COUNT(loops); i++)
        assert_int_equal(gives("", loops[i], "for (int i = 0; i < n; i++) { a[i] = 1; }"), 1);
    assert_int_equal(gives("", "int i; for (i = 0; i < n; i++) a[i] = 1; for (i = 1; i < m; i++) a[i] = 2;",
                           "for (int i_2 = 1; i_2 < m; i_2++)"),
                     2);
    assert_int_equal(gives("", "int i; for (i = 0; i < n; i++) a[i] = 1; a[i] = 2;", "0 < n ? (long)n : 0"),
                     1);
    assert_int_equal(gives("", "for (uint i = 0; i != n; i++) a[i] = 1;", "i < n"), 1);
    assert_int_equal(gives("", "for (int i = m; i != n; i++) a[i] = 1;", "i != n"), 0);
    gives("", "int i = 0;\n#pragma unroll 2\nwhile (i < n) a[i++] = 1;", "#pragma unroll 2 for (int i = 0;");
    gives("", "const int w = 2;\n#pragma unroll w\nfor (int i = 0; i < n; i++) a[i] = w;", "= 2; for (");
}

TEST(loops_that_count_down_are_turned_around)
{
    static const char *const counted[][2] = {
        {"for (int i = n - 1; i >= 0; i--) a[i] = 1;",
         "for (int i_up = ~(n - 1); i_up <= (-1); i_up++) { int i = ~i_up; a[i] = 1; }"},
        {"int i = n; while (m < i) { a[i] = 1; i -= 2; }", "for (int i_up = ~n; i_up < ~m; i_up += 2)"},
        {"while (n-- > m) a[n] = 1;", "< ~m;"},
        {"for (uint i = n; i--;) a[i] = 1;", "for (uint i_up = ~(uint)n; i_up < ~(uint)0; i_up++)"},
        {"for (size_t i = n; i != 0; --i) *a++ = 1;", "_up++"},
    };
    for (size_t i = 0; i < COUNT(counted); i++)
        assert_int_equal(gives("", counted[i][0], counted[i][1]), 1);
    static const char *const left[][2] = {
        {"for (uint i = n; i > (long)m; i--) a[i] = 1;", "i--"},
        {"for (int i = n; i > i / 2; i--) a[i] = 1;", "i--"},
        {"for (int i = n; i > a[0]; i--) a[i] = 1;", "i--"},
        {"for (int i = n; i > 0; i--) if (a[i]) break;", "i--"},
        {"for (int i = n; i > 0; i--) i -= a[i];", "i--"},
        {"for (int i = n; i--;) a[i] = 1;", "i--"},
    };
    for (size_t i = 0; i < COUNT(left); i++)
        assert_int_equal(gives("", left[i][0], left[i][1]), 0);
}

TEST(pointers_follow_the_counter)
{
    gives("", "for (int i = 0; i < n; i++) { *a = 1; a += m; }",
          "i++) { __global float *a_2 = a + (long)i * m; *a_2 = 1; }");
    gives("", "for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) *a++ = 1;",
          "a_2 = a + (long)i * (0 < m ? (long)m : 0);");
    gives("", "for (int i = 0; i < n; i++) if (*a) *a++ = 1;", "a_2++;");
}

TEST(types_move_to_program_scope)
{
    gives("float f(float x) { typedef struct { float x; } box; box b = {x}; return b.x; }",
          "a[0] = f(a[1]) + f(a[2]);", "} box; kernel void k");
    refuses("typedef float real; constant real one = 1;", "typedef int real; real r = n; a[0] = r + one;",
            "the name real is defined here and elsewhere");
    refuses("", "float t[2]; a[0] = sizeof(char[sizeof t]);", "names a variable");
}

TEST(what_cannot_be_plain_is_refused)
{
    refuses("", "if (n) goto end; a[0] = 1; end:;", ":3: the kernel cannot be rearranged: it has a goto");
    refuses("", "a[0] = ({ n; });", "a statement within an expression");
    refuses("", "switch (n) { case 0: if (m) { case 1: a[0] = 1; } }", "a case within");
    refuses("int f(int x) { return x ? f(x - 1) : 0; }", "a[0] = f(n);", "f is recursive");
    AUTO_BUF doubling = {0};
    buf_puts(&doubling, "float f0(float x) { return x * x; }");
    for (int i = 1; i <= 20; i++)
        buf_printf(&doubling, "float f%d(float x) { return f%d(x) + f%d(x + 1); }", i, i - 1, i - 1);
    refuses(doubling.data, "a[0] = f20(a[1]);", "too large");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_pass_through_variables),
        cmocka_unit_test(a_short_loop_within_a_longer_one_is_written_out),
        cmocka_unit_test(formulas_are_substituted_anywhere),
        cmocka_unit_test(calls_keep_their_order_and_conditions),
        cmocka_unit_test(kernels_and_images_are_written_in),
        cmocka_unit_test(contraction_pragmas_hold),
        cmocka_unit_test(jumps_become_branches),
        cmocka_unit_test(names_are_unique),
        cmocka_unit_test(values_get_variables_of_their_own),
        cmocka_unit_test(loops_are_counted),
        cmocka_unit_test(loops_that_count_down_are_turned_around),
        cmocka_unit_test(pointers_follow_the_counter),
        cmocka_unit_test(types_move_to_program_scope),
        cmocka_unit_test(what_cannot_be_plain_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
