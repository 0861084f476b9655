#include "common/source/source.h"
#include "tests/unit/rewrite_cases.h"

/* `marked` is a source with "@" before each loop that is a knob, and `backquotes` around each hint to go. */
static void check(const char *marked)
{
    AUTO_BUF text = {0};
    AUTO_BUF expected = {0};
    bool removed = false;
    for (const char *at = marked; *at; at++) {
        if (*at == '`') {
            removed = !removed;
        } else if (*at == '@') {
            buf_puts(&expected, "_Pragma(\"unroll 3\") ");
        } else {
            buf_add(&text, at, 1);
            buf_add(&expected, at, !removed);
        }
    }
    RESOLVE(rewrite, text.data);
    AUTO(free) char *variant = with_factor(rewrite, 3, HINT_PRAGMA);
    assert_string_equal(variant, expected.data);
    AUTO(free) char *untouched = with_factor(rewrite, UNROLL_AS_WRITTEN, HINT_PRAGMA);
    assert_string_equal(untouched, text.data);
}

#define K(body) "kernel void k(global int *a)\n{\n" body "\n}\n"

TEST(each_kind_of_loop)
{
    check(K("@for (;;) {} @while (a) {} @do {} while (a); @do a++; while (a); @while (*a++);"));
    check(K("@do @do @while (a) a++; while (a); while (a); @do if (a) a++; else a--; while (a);"));
    check(K("@do v = (int2){1, 2}; while (a); @do if (a) a++; else @while (a) a++; while (a);"));
    check(K("do { @for (;;) a++; } while (0); do a++; while (false); @while (1) {}"));
    check(K("@fo\\\nr (;;); /* for (;;) \xc3\xa9 */ printf(\"while (1)\"); // do \\\n for (;;)"));
}

TEST(unbraced_bodies_and_labels)
{
    check(K("if (a) @for (;;) @for (;;) a++; else @while (a) a++;"));
    check(K("top: @for (;;) switch (*a) { case 1: @for (;;); default: @do {} while (a); }"));
    RESOLVE(rewrite, K("top: for (;;) switch (*a) { case ONE: for (;;); }\n#pragma clang loop "
                       "vectorize(enable)\nfor (;;);"));
    AUTO(free) char *variant = with_factor(rewrite, 2, HINT_ATTRIBUTE);
    assert_contains(variant, "(enable)\n_Pragma(\"unroll 2\") for");
    assert_contains(variant, "top: _Pragma(\"unroll 2\") for");
    assert_contains(variant, "ONE: __attribute__((opencl_unroll_hint(2))) for");
}

TEST(only_what_the_kernel_reaches)
{
    check("int deep(int n);\n"
          "static inline int __attribute__((x)) near(int n) { @for (;;) return deep(n); }\n"
          "int deep(int n) { @while (n) n--; }\n"
          "int idle(int n) { for (;;) deep(n); }\n"
          "kernel void called(global int *a) { @for (;;); }\n"
          "kernel void other(global int *a) { for (;;) k(a); }\n" K("int idle = near(1); called(a);"));
}

TEST(loops_in_and_through_macros)
{
    check("#define EACH(i) @for (i = 0; \\\n i < 4; i++)\n#define IDLE for (;;)\n#define CALL helper\n"
          "#define APPLY(f) f(1)\n#define TWICE(i) EACH(i) EACH(i)\n#define ONCE(x) do { x; } while (0)\n"
          "void helper(void) { @for (;;); }\nvoid passed(int n) { @for (;;); }\n" K(
              "TWICE(i) @for (;;) CALL(); APPLY(passed); ONCE(@for (;;) a++); ONCE(a++; @while (a) a++);"));
}

TEST(pasted_names_may_be_any_that_fit)
{
    const char *helpers = "#define CAT(x, y) x##y\nvoid sum_float(void) { %sfor (;;); }\n"
                          "void apart(void) { for (;;); }\nkernel void sum_all(void) { for (;;); }\n" K("%s");
    AUTO(free) char *pasting = str_format(helpers, "@", "CAT(sum_, TYPE)();");
    AUTO(free) char *plain = str_format(helpers, "", "sum_();");
    check(pasting);
    check(plain);
    check("#define NAME(x) my_##x\nvoid NAME(f)(void) { @for (;;); }\nvoid NAME(g)(void) { for (;;); }\n" K(
        "my_f();"));
    check("void UNKNOWN(f)(void) { @for (;;); }\n" K("my_f();"));
}

TEST(functions_that_macros_define)
{
    check("#define SUM(T) T sum_##T(T n) { @for (;;); }\n#define IDLE(T) T idle_##T(T n) { for (;;); }\n"
          "SUM(int)\nIDLE(float)\n" K("sum_int(1);"));
    check("#define DEFINE(name, body) kernel void name(void) body\n"
          "DEFINE(j, { for (;;); })\nDEFINE(k, { @for (;;); })\n");
}

TEST(the_authors_hints_are_replaced)
{
    check(K("`  #pragma unroll 4`\n  @for (;;);\n`#pragma nounroll `// why\n\n@for (;;);"));
    check(K("`_Pragma(\"unroll\") `@for (;;); `__attribute__((opencl_unroll_hint(2))) `@while (a) {}"));
    check(K("#pragma clang loop `unroll_count(4) `vectorize(enable)\n#pragma ivdep\n@for (;;);"));
    check(K("`#pragma clang loop unroll(full)`\n@for (;;);\n`#pragma GCC unroll 2`\n@for (;;);"));
    check(K("#ifdef FAST //live\n`#pragma unroll`\n#endif\n@for (;;);"));
    check(K("#if TUNED\n`#pragma unroll`\n#else //live\n`#pragma unroll 1`\n#endif\n@for (;;);"));
    check("#define PRAGMA(x) _Pragma(#x)\n#define HINT(n) PRAGMA(unroll n)\n#define ALL _Pragma(\"unroll\")\n"
          "#define NOTHING\n" K(
              "`HINT(4) `@for (;;); `ALL `NOTHING @for (;;); `PRAGMA(unroll) `PRAGMA(ivdep) @for (;;);"));
    check("#define EACH `_Pragma(\"unroll\") `\\\n @for (;;)\n" K("EACH a++;"));
    check("#define EACH(i) @for (;;)\n#define ROWS EACH(r)\n" K("`#pragma unroll`\nROWS a++;"));
}

TEST(every_factor_and_hint)
{
    RESOLVE(rewrite, K("#pragma unroll \\\n 2\nfor (;;); for (;;);"));
    const struct loop *loops = rewrite_loops(rewrite, &(size_t){0});
    assert_true(loops[0].has_hint && !loops[1].has_hint);
    AUTO(free) char *none = with_factor(rewrite, UNROLL_NO_HINT, HINT_PRAGMA);
    assert_string_equal(none, K("\n\nfor (;;); for (;;);"));
    AUTO(free) char *full = rewrite_apply(rewrite, &(struct edits){(int[]){UNROLL_AS_WRITTEN, UNROLL_FULL}});
    assert_string_equal(full, K("#pragma unroll \\\n 2\nfor (;;); _Pragma(\"unroll\") for (;;);"));
    AUTO(free) char *attribute = with_factor(rewrite, UNROLL_FULL, HINT_ATTRIBUTE);
    assert_contains(attribute, "\n__attribute__((opencl_unroll_hint)) for");
    AUTO(free) char *probe = rewrite_hint_probe(HINT_ATTRIBUTE, 8);
    assert_contains(probe, "opencl_unroll_hint(8))) for");
}

TEST(what_is_unsafe_is_left_with_a_note)
{
    const char *cases[][2] = {
        {K("FROM_OPTIONS for (;;);"), "source:3 is left alone: what stands before it"},
        {K("_Pragma(\"clang loop unroll(full) vectorize(enable)\") for (;;);"), "cannot be taken out"},
        {"#define TRACE(x) printf(#x); x\n" K("TRACE(a++; for (;;););"), "into a string"},
        {"#define FAST(x) _Pragma(\"unroll\") x\n" K("FAST(for (;;););"), "may give it a hint"},
        {"#define UNTIL(x) while (!(x))\n" K("do {} UNTIL(a);"), "the end of a do loop"},
        {"#include HEADER\n" K(""), "computed or recursive #include, as at source:1"},
        {"kernel void j(void) { for (;;); }", "its definition was not found"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        check(cases[i][0]);
        RESOLVE(rewrite, cases[i][0]);
        assert_true(has_note(rewrite, cases[i][1]));
    }
    check(K("FROM_OPTIONS for (;;) @for (;;);"));
}

TEST(only_live_branches)
{
    check(K(
        "#if A\nfor (;;);\n#elif B //live\n@for (;;);\n#if 0\nfor (;;);\n#endif\n#else\nfor (;;);\n#endif"));
    check("void f(void) { for (;;); }\n#ifdef A\n#define STEP f()\n#else //live\n#define STEP @for "
          "(;;)\n#endif\n" K("STEP;"));
}

TEST(a_tuned_macro_keeps_branches_live)
{
    check(K("#if TUNED > 1\n@for (;;);\n#if A\n@for (;;);\n#endif\n#else //live\n@for (;;);\n#if A\nfor "
            "(;;);\n#endif\n#endif"));
    check("#define WIDE (TUNED > 4)\n#if WIDE\n#define VECTORS\n#endif\n" K(
        "#ifdef VECTORS\n@for (;;);\n#endif"));
    check(K("#if A //live\n@for (;;);\n#elif TUNED\nfor (;;);\n#endif"));
}

TEST(braces_need_not_balance_in_a_branch)
{
    const char *after = "void idle(void) { for (;;); }\n";
    const char *cases[] = {
        K("#if TUNED\n@for (;;) {\n#else //live\n@while (a) {\n#endif\n}\n@for (;;);"),
        K("#if TUNED\nif (a) {\n#endif\n@for (;;);\n#if TUNED\n}\n#endif\n@for (;;);"),
        "#ifdef __cplusplus\nextern \"C\" {\n#endif\n" K("@for (;;);"),
        "#if TUNED\nkernel void k(int n) {\n#else //live\nkernel void j(void) {\n#endif\n@for (;;); }\n",
        "#define BEGIN if (a) {\n#define END }\n" K("BEGIN } @for (;;); { END @for (;;);"),
        "#define BEGIN(name) kernel void name(void) {\nBEGIN(k) a++; @for (;;); }\n",
        K("UNKNOWN_BEGIN; } @for (;;) { @for (;;); }"),
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO(free) char *text = str_format("%s%s", cases[i], after);
        check(text);
    }
}

TEST(the_probe)
{
    AUTO(rewrite_free) struct rewrite *idle =
        rewrite_scan("#ifndef N\n#define N 4\n#endif\n" K("#if 0\nfor (;;);\n#endif"), "k", NULL, 0);
    assert_null(rewrite_probe(idle));

    AUTO_BUF text = {0};
    buf_puts(&text, "kernel void k(void) {\n");
    for (int i = 0; i < 130; i++)
        buf_puts(&text, "#if A\nfor (;;);\n#endif\n");
    AUTO(free) char *names = str_format("hone_probe_120_0000000001;k;hone_probe_0_1%0119d", 0);
    const char *answers[] = {names, NULL, "k;hone_probe_0_1"};
    for (size_t i = 0; i < COUNT(answers); i++) {
        AUTO(rewrite_free) struct rewrite *rewrite = rewrite_scan(text.data, "k", NULL, 0);
        AUTO(free) char *probe = rewrite_probe(rewrite);
        assert_contains(probe,
                        "{\n#if A\n#define HONE_LIVE_0 1\n#line 3\nfor (;;);\n#endif\n#line 5\n#if A\n");
        assert_contains(probe, "__kernel void HONE_SPELL_120(");
        rewrite_resolve(rewrite, answers[i]);
        size_t count;
        const struct loop *loops = rewrite_loops(rewrite, &count);
        assert_int_equal(count, i ? 130 : 2);
        assert_string_equal(loops[count - 1].name, "source:390");
    }
}

TEST(loops_are_named_by_file_line_and_rank)
{
    RESOLVE(rewrite,
            "#line 10 \"dir/m.cl\"\n#define EACH for (;;)\n"
            "kernel void k(void) { for (;;) if (a) for (;;) a++; else do { while (a) a++; } while (0);\n"
            "for (;;) EACH; }");
    size_t count;
    const struct loop *loops = rewrite_loops(rewrite, &count);
    AUTO_BUF seen = {0};
    for (size_t i = 0; i < count; i++)
        buf_printf(&seen, "%s ", loops[i].name);
    assert_string_equal(seen.data, "dir/m.cl:10 dir/m.cl:11 dir/m.cl:11.2 dir/m.cl:11.3 dir/m.cl:12 ");
}

TEST(a_header_written_in_twice_has_one_knob_a_loop)
{
    AUTO_JSON *contents =
        JSON("{ssss}", "h.h", "void NAME(void) { for (;;); }", "k.cl",
             "#define NAME f\n#include \"h.h\"\n#undef NAME\n#define NAME g\n#include \"h.h\"\n"
             "#undef NAME\n#define NAME idle\n#include \"h.h\"\n" K("f(); g();"));
    struct error err;
    AUTO(source_free) struct source *source =
        source_assemble(&(struct source_files){contents}, (const char *[]){"k.cl"}, 1, NULL, 0, &err);
    RESOLVE(rewrite, source->text);
    size_t count, hints = 0;
    assert_string_equal(rewrite_loops(rewrite, &count)->name, "h.h:1");
    assert_int_equal(count, 1);
    AUTO(free) char *variant = with_factor(rewrite, 2, HINT_PRAGMA);
    for (const char *at = variant; (at = strstr(at, "unroll 2")); at++)
        hints++;
    assert_int_equal(hints, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_loop),
        cmocka_unit_test(unbraced_bodies_and_labels),
        cmocka_unit_test(only_what_the_kernel_reaches),
        cmocka_unit_test(loops_in_and_through_macros),
        cmocka_unit_test(pasted_names_may_be_any_that_fit),
        cmocka_unit_test(functions_that_macros_define),
        cmocka_unit_test(the_authors_hints_are_replaced),
        cmocka_unit_test(every_factor_and_hint),
        cmocka_unit_test(what_is_unsafe_is_left_with_a_note),
        cmocka_unit_test(only_live_branches),
        cmocka_unit_test(a_tuned_macro_keeps_branches_live),
        cmocka_unit_test(braces_need_not_balance_in_a_branch),
        cmocka_unit_test(the_probe),
        cmocka_unit_test(loops_are_named_by_file_line_and_rank),
        cmocka_unit_test(a_header_written_in_twice_has_one_knob_a_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
