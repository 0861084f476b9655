/* A program's computed includes. tests/system/test_layer_programs.py builds them. */
#include "common/source/source.h"
#include "tests/unit/unit.h"

static struct error err;

/* No file is on disk. */
static struct source *assemble(const char *text, const char *options)
{
    AUTO_JSON *contents = JSON("{s:s, s:s, s:s, s:s}", "program.cl", text, "a.h", "IN_A", "b.h", "IN_B",
                               "lib/v2/a.h", "IN_LIB");
    struct source_files files = {contents, "/nonexistent", true, options};
    return source_assemble(&files, (const char *[]){"program.cl"}, 1, NULL, 0, &err);
}

/* `expected` lists the files that are written in, in order. */
static void assert_means(const char *text, const char *options, const char *expected)
{
    AUTO(source_free) struct source *source = assemble(text, options);
    if (!source) {
        fail_msg("%s: %s", text, err.message);
        return;
    }
    assert_null(source->headers);
    AUTO_BUF found = {0};
    for (const char *at = source->text; (at = strstr(at, "\nIN_")); at++)
        buf_printf(&found, "%s%.*s", found.size ? " " : "", (int)strcspn(at + 4, "\n"), at + 4);
    assert_string_equal(buf_text(&found), expected);
}

static void assert_refused(const char *text, const char *options, const char *reason)
{
    assert_null(assemble(text, options));
    assert_contains(err.message, reason);
}

#define QUOTE "#define Q(x) #x\n#define QUOTE(x) Q(x)\n"

TEST(macros_are_expanded)
{
    assert_means("#define N \"a.h\"\n#include N // why\n", "", "A");
    assert_means("#define N \\\n <b.h>\n#include N\n", "", "B");
    assert_means("#include M2S(PATH/a.h)\n", "-D PATH=lib/v2 -D XM2S(x)=#x -D M2S(x)=XM2S(x)", "LIB");
    assert_means(QUOTE
                 "#define CAT(x, y) x ## y\n#define V(n) CAT(v, n)\n#include QUOTE(lib/V(N)/CAT(, a).h)\n",
                 "-DN=2", "LIB");
    assert_means(QUOTE "#define a b\n#include Q(a.h)\n#include QUOTE(a.h)\n", "", "A B");
    assert_means(QUOTE "#include QUOTE(a.h)\n", "-Da=b -U a", "A");
}

TEST(each_definition_that_may_be_in_force_gets_a_branch)
{
    assert_means("#define N \"a.h\"\n#include N\n#undef N\n#define N \"b.h\"\n#include N\n", "", "A B");
    const char *either = "#if X\n#define N \"a.h\"\n#else\n#define N \"b.h\"\n#endif\n#include N\n";
    assert_means(either, "", "B A");
    AUTO(source_free) struct source *source = assemble(either, "");
    assert_contains(source->text, "\"a.h\"\n#undef HONE_DEFINITION_N\n#define HONE_DEFINITION_N 1\n");
    assert_contains(source->text, "#elif defined(N) && HONE_DEFINITION_N == 1\n#line 1 \"a.h\"");
    assert_means("#ifdef N\n#include N\n#endif\n", "", "");
}

TEST(a_name_that_the_driver_defines_cannot_go_unseen)
{
    AUTO(source_free) struct source *source = assemble(QUOTE "#include QUOTE(a.h)\n", "");
    assert_contains(source->text, "!defined(a) && !defined(h) && defined(Q))\n#error");
}

TEST(quotes_in_options_are_read_both_ways)
{
    assert_means("#include N\n", "-DN=\"a.h\"", "A");
    assert_means("#include N\n", "-DN=\\\"b.h\\\"", "B");
    assert_means(QUOTE "#include QUOTE(P/a.h)\n", "-DP=\"lib/v2\"", "LIB");
}

TEST(what_cannot_be_followed_is_refused)
{
    assert_refused("#define N N\n#include N\n", "", "cannot tell which file");
    assert_refused("#define N(x) N(x x)\n#include N(a)\n", "", "cannot tell which file");
    assert_refused("#define N(...) #__VA_ARGS__\n#include N(a.h)\n", "", "cannot tell which file");
    assert_refused("#define N(x) #x\n#include N(a.h\n", "", "cannot tell which file");
    assert_refused("#define N \"a.h\"\n#pragma pop_macro(\"N\")\n#include N\n", "", "pop_macro");
    AUTO_BUF many = {0};
    for (int i = 0; i < 100; i++)
        buf_printf(&many, "#if X == %d\n#define N \"a.h\"\n#endif\n", i);
    buf_puts(&many, "#include N\n");
    assert_refused(many.data, "", "more than 64");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(macros_are_expanded),
        cmocka_unit_test(each_definition_that_may_be_in_force_gets_a_branch),
        cmocka_unit_test(a_name_that_the_driver_defines_cannot_go_unseen),
        cmocka_unit_test(quotes_in_options_are_read_both_ways),
        cmocka_unit_test(what_cannot_be_followed_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
