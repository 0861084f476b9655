#include "tests/unit/rewrite_cases.h"

#include <math.h>

static const int seven = 7;

/* With `a` as restrict and `n` as 7. The caller frees. */
static char *specialized(const char *text, bool plain_c)
{
    RESOLVE(rewrite, text);
    const struct arg_edit args[] = {{"a", true}, {"n", false, &seven, sizeof seven}};
    return rewrite_apply(rewrite, &(struct edits){.args = args, .arg_count = 2, .plain_c = plain_c});
}

static void check(const char *text, const char *expected)
{
    AUTO(free) char *variant = specialized(text, false);
    assert_string_equal(variant, expected ? expected : text);
}

static void check_part(const char *text, const char *part)
{
    AUTO(free) char *variant = specialized(text, false);
    assert_contains(variant, part);
}

TEST(written_parameters_are_edited_in_place)
{
    check("kernel void k(global int *a, const int n)\n{\n    local int tile[4];\n}\n",
          "kernel void k(global int *restrict a, const int hone_arg_n)\n{\n    const int n = 7;\n#line 3\n"
          "    local int tile[4];\n}\n");
    check("kernel void k(int n) { n--; }",
          "kernel void k(int hone_arg_n) {\n    int n = 7;\n#line 1\n n--; }");
}

TEST(pointer_forms)
{
    check("kernel void k(global int a[]) {}", "kernel void k(global int a[restrict]) {}");
    check("kernel void k(global int a[static 4]) {}", "kernel void k(global int a[restrict static 4]) {}");
    check("kernel void k(global int (*a)[4]) {}", "kernel void k(global int (*restrict a)[4]) {}");
    check("kernel void k(global struct a *const a) {}",
          "kernel void k(global struct a *const restrict a) {}");
    check("kernel void k(global int *restrict const a) {}", NULL);
    check("kernel void k(global int a[restrict]) {}", NULL);
    check("#define R __restrict\nkernel void k(global int *R a) {}", NULL);
    check("#define A global int a[]\nkernel void k(A) {}", NULL);
}

TEST(only_the_kernels_definition_changes)
{
    check("kernel void k(global int *a);\nkernel void j(global int *a) { k(a); }\n"
          "kernel __attribute__((reqd_work_group_size(8, 1, 1))) void SIZE(8) k(global int *a) HINT(2) {}",
          "kernel void k(global int *a);\nkernel void j(global int *a) { k(a); }\n"
          "kernel __attribute__((reqd_work_group_size(8, 1, 1))) void SIZE(8) k(global int *restrict a) "
          "HINT(2) {}");
}

TEST(parameters_from_macros_are_reached_by_define)
{
    check(
        "#define ARGS global int *a, int n\nkernel void k(ARGS)\n{\n}",
        "#define ARGS global int *a, int n\n#define a restrict a\n#define n hone_arg_n\n#line 2\nkernel void "
        "k(ARGS)\n"
        "#undef a\n#undef n\n#line 3\n{\n"
        "    const union { unsigned char hone_bytes[4]; __typeof__(((void)0, hone_arg_n)) hone_value; }\n"
        "        hone_n_constant = {{7, 0, 0, 0}};\n    __typeof__(hone_arg_n) n = "
        "hone_n_constant.hone_value;\n"
        "#line 4\n}");
    check_part("KERNEL void k(UNKNOWN()) {}", "#define n hone_arg_n\n#line 1\nKERNEL");
    check_part("UNKNOWN(k)(global int *a) {}", "*restrict a");
    check_part("#define HEAD(x) kernel void x(global int *a)\nHEAD(k) {}",
               "#define a restrict a\n#line 2\nHEAD");
    check("#define ARGS struct n n\nkernel void k(ARGS) {}", NULL);
    check("kernel void k(int m) {}", NULL);
}

TEST(a_name_from_the_options)
{
    check_part("kernel void NAME(global int *a) {}", "*restrict a");
    check("kernel void NAME(global int *a) {}\nkernel void OTHER(global int *a) {}", NULL);
    check("#include HEADER\nkernel void NAME(global int *a) {}", NULL);
    AUTO(rewrite_free) struct rewrite *rewrite = rewrite_scan(
        "#define CAT(x, y) x##y\nkernel void CAT(add_, T)(int n) {}\nkernel void CAT(mul_, T)(int n) {}",
        "mul_int", NULL, 0);
    rewrite_resolve(rewrite, NULL);
    assert_true(rewrite_can_specialize(rewrite));
}

TEST(kernels_that_a_macro_defines)
{
    check(
        "#define K(x) kernel void x(global int *a, int n) { n++; }\nK(j) K(k)",
        "#define K(x) kernel void x(global int *restrict a, int hone_arg_n) { int n = 7; n++; }\nK(j) K(k)");
    check("#define K(x, y) kernel void x(int y) { y++; }\nK(k, n)", NULL);
    RESOLVE(calling, "#define K(x, y) kernel void x(global int *a) { y; }\nK(j, 0) K(k, j(a))");
    assert_false(rewrite_can_specialize(calling));
    assert_true(has_note(calling, "the arguments of k are left alone"));
}

TEST(signatures_under_if)
{
    check("kernel void k(\n#if A\nglobal long *a, int b\n#else //live\nglobal int *a\n#endif\n) {}",
          "kernel void k(\n#if A\nglobal long *a, int b\n#else //live\nglobal int *restrict a\n#endif\n) {}");
    const char *split = "kernel void k(\n#if TUNED\nuint n\n#else //live\nint n\n#endif\n) {}";
    check_part(split, "uint hone_arg_n\n#else //live\nint hone_arg_n\n");
    check_part(split, "__typeof__(hone_arg_n) n =");
    check("#if TUNED\nkernel void k(int n) {\n}\n#else //live\nkernel void k(uint n) {\n}\n#endif\n",
          "#if TUNED\nkernel void k(int hone_arg_n) {\n    int n = 7;\n#line 3\n}\n#else //live\n#line 5\n"
          "kernel void k(uint hone_arg_n) {\n    uint n = 7u;\n#line 6\n}\n#endif\n#line 8\n");
}

static void check_value(const char *type, const void *bytes, size_t size, const char *declared,
                        const char *tested)
{
    AUTO(free) char *text = str_format("kernel void k(%s x) {}", type);
    RESOLVE(rewrite, text);
    struct edits edits = {.args = &(struct arg_edit){"x", false, bytes, size}, .arg_count = 1};
    AUTO(free) char *variant = rewrite_apply(rewrite, &edits);
    assert_contains(variant, declared);
    edits.plain_c = true;
    AUTO(free) char *plain = rewrite_apply(rewrite, &edits);
    assert_contains(plain, tested);
    assert_null(strstr(plain, "hone_"));
}

#define VALUE(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})

TEST(values_are_exact)
{
    check_value("char", VALUE(int8_t, -3), "char x = -3;", "if (x != -3) return;");
    check_value("long", VALUE(int64_t, INT64_MIN), "(-9223372036854775807L - 1);",
                "x != (-9223372036854775807L");
    check_value("unsigned long", VALUE(uint64_t, UINT64_MAX), "18446744073709551615UL;", "615UL) return;");
    check_value("const float", VALUE(float, 0.1F), "const float x = 0.1f;", "as_uint(x) != 0x3dcccccdu");
    check_value("float", VALUE(float, 16777216), "= 16777216.0f;", "0x4b800000u");
    check_value("float", VALUE(float, -0.0F), "as_float(0x80000000u)", "0x80000000u");
    check_value("float", VALUE(float, NAN), "as_float(0x7fc00000u)", "0x7fc00000u");
    check_value("double", VALUE(double, 0.1), "as_double(0x3fb999999999999aUL)", "as_ulong(x)");
    check_value("half", VALUE(uint8_t, 0, 60), "{{0, 60}}", "&x)[1] != 60) return;");
    check_value("real", VALUE(uint8_t, 1, 2, 3, 4), "{{1, 2, 3, 4}}", "&x)[3] != 4) return;");
    check_value("char3", VALUE(uint8_t, 1, 2, 3, 4), "{{1, 2, 3, 4}}", "&x)[2] != 3) return;");
    check_value("struct s", VALUE(uint8_t, 1, 2, 3), "hone_bytes[3]", "&x)[2] != 3) return;");
}

TEST(names_that_pocl_reports_with_a_prefix)
{
    RESOLVE(rewrite, "#define MORE int length\nkernel void k(int step, MORE) {}");
    const struct arg_edit args[] = {{"_cl_step", false, &seven, 4}, {"_cl_length", false, &seven, 4}};
    AUTO(free) char *variant =
        rewrite_apply(rewrite, &(struct edits){.args = args, .arg_count = COUNT(args)});
    assert_contains(variant,
                    "#define _cl_length hone_arg_length\n#line 2\nkernel void k(int hone_arg_step, MORE)");
    assert_contains(variant, "int step = 7;");
}

TEST(names_that_are_none_are_ignored)
{
    const char *text = "kernel void k(UNKNOWN) {}";
    RESOLVE(rewrite, text);
    const struct arg_edit args[] = {{"", true}, {NULL, true}, {"a\n#error", true}};
    AUTO(free) char *variant =
        rewrite_apply(rewrite, &(struct edits){.args = args, .arg_count = COUNT(args)});
    assert_string_equal(variant, text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(written_parameters_are_edited_in_place),
        cmocka_unit_test(pointer_forms),
        cmocka_unit_test(only_the_kernels_definition_changes),
        cmocka_unit_test(parameters_from_macros_are_reached_by_define),
        cmocka_unit_test(a_name_from_the_options),
        cmocka_unit_test(kernels_that_a_macro_defines),
        cmocka_unit_test(signatures_under_if),
        cmocka_unit_test(values_are_exact),
        cmocka_unit_test(names_that_pocl_reports_with_a_prefix),
        cmocka_unit_test(names_that_are_none_are_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
