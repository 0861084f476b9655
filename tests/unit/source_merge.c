/* What must be told apart in the parts of a linked program. tests/system/test_layer_programs.py builds them.
 */
#include "common/source/declarations.h"
#include "common/source/merge.h"
#include "tests/unit/unit.h"

static struct error err;

static void assert_declares(const char *text, const char *expected)
{
    SCOPED(declarations_clear) struct declarations found;
    declarations_read(text, &found);
    AUTO_BUF names = {0};
    for (size_t i = 0; i < found.count; i++)
        for (size_t n = 0; n < json_array_size(found.list[i].names); n++)
            buf_printf(&names, "%s%s%s", names.size ? " " : "", found.list[i].is_type ? "type:" : "",
                       json_string_value(json_array_get(found.list[i].names, n)));
    assert_string_equal(buf_text(&names), expected);
}

TEST(private_names_are_found)
{
    assert_declares("float shared(float x) { static int no; return x; } __kernel void k(void) {}", "");
    assert_declares("static inline float f(float x) { struct s { int a; } y; return x; } inline int g(void);",
                    "f g");
    assert_declares("static __attribute__((overloadable)) int f(int x) __attribute__((const));", "f");
    assert_declares("static __constant int a[N] = {1, 2}, b = f(c, d), e;", "a b e");
    assert_declares("typedef struct __attribute__((packed)) tag { int x; } name, *pointer;",
                    "type:tag type:name type:pointer");
    assert_declares("enum kind { A, B = MAX(C, D), E };", "type:kind type:A type:B type:E");
    assert_declares("struct outer { struct inner { int x; } y; }; struct outer *f(void);",
                    "type:outer type:inner");
    assert_declares("__constant struct pair { int x; } table[] = {{1}};", "pair");
}

static char *merge(const char *first, const char *first_options, const char *second,
                   const char *second_options)
{
    AUTO_BUF text = {0}, options = {0};
    const struct merge_part parts[] = {{first, first_options}, {second, second_options}};
    return merge_parts(parts, 2, &text, &options, &err) ? buf_take(&text) : NULL;
}

static bool shares_type(const char *first, const char *first_options, const char *second,
                        const char *second_options)
{
    AUTO(free) char *text = merge(first, first_options, second, second_options);
    assert_non_null(text);
    return !strstr(text, "#define pair ");
}

TEST(a_type_is_shared_only_if_it_must_mean_the_same)
{
    const char *pair = "typedef struct { T x[N]; } pair;";
    assert_true(shares_type(pair, "-DT=int -DN=2", pair, "-DN=2 -DT=int -DOTHER"));
    assert_false(shares_type(pair, "-DT=int -DN=2", pair, "-DT=int -DN=3"));
    assert_false(shares_type(pair, "-DT=int -DN=M -DM=2", pair, "-DT=int -DN=M -DM=3"));
    assert_false(shares_type("typedef struct s pair; struct s { int x; };", "",
                             "typedef struct s pair; struct s { float x; };", ""));
    const char *optional = "typedef struct {\n#ifdef WIDE\nint y;\n#endif\nint x; } pair;";
    assert_false(shares_type(optional, "-DWIDE", optional, ""));
}

TEST(what_one_text_cannot_say_is_refused)
{
    assert_null(merge("", "-cl-fast-relaxed-math", "", "-DX"));
    assert_contains(err.message, "different options");
    assert_null(merge("", "-DX=\"1\"", "", ""));
    assert_contains(err.message, "quotes");
    assert_null(merge("typedef int a;\nint f(void) { return __LINE__; }", "", "", ""));
    assert_contains(err.message, "__LINE__");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(private_names_are_found),
        cmocka_unit_test(a_type_is_shared_only_if_it_must_mean_the_same),
        cmocka_unit_test(what_one_text_cannot_say_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
