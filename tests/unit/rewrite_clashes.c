/* Sources that are at odds with a job's macro, P. */
#include "daemon/rewrite/clashes.h"
#include "tests/unit/unit.h"

/* Each case is a source, and how its one sentence starts, or NULL if there is none. */
static void assert_found(const char *const cases[][2], size_t count, bool are_redefinitions)
{
    for (size_t i = 0; i < count; i++) {
        AUTO(free) char *text = str_format("#line 1 \"k.cl\"\n%s\n", cases[i][0]);
        SCOPED(clashes_clear) struct clashes clashes =
            clashes_find(text, "-DP=4 -D tuner", (const char *[]){"P"}, 1);
        const json_t *found = are_redefinitions ? clashes.redefinitions : clashes.other_uses;
        if (json_array_size(found) != (cases[i][1] != NULL))
            fail_msg("%zu sentences for: %s", json_array_size(found), cases[i][0]);
        if (cases[i][1])
            assert_contains(json_string_value(json_array_get(found, 0)), cases[i][1]);
    }
}

TEST(a_definition_counts_unless_it_is_guarded)
{
    static const char *const cases[][2] = {
        {"#define P 1", "k.cl:1 defines P"},
        {"\n#undef P\n#define P 1\n#define P 2", "k.cl:3 defines P"},
        {"#line 7 \"a.h\"\n#ifndef other\n#define P 1\n#endif", "a.h:8 defines P"},
        {"#ifndef P\n#else\n#define P 1\n#endif", "k.cl:3 defines P"},
        {"#if Q > 1\n#define P 1\n#endif", "k.cl:2 may #define P"},
        {"#ifndef P\n#define P 1\n#endif", NULL},
        {"#if !defined(tuner)\n#define P 1\n#endif", NULL},
        {"#ifdef P\n#elif Q\n#define P 1\n#endif", NULL},
        {"#define Q\n#ifndef Q\n#define P 1\n#endif", NULL},
        {"#if 0\n#define P 1\n#endif\n// #define P 2", NULL},
        {"#if P == 0\n#undef P\n#define P 1\n#endif", NULL},
        {"#endif\n#else\n#\n#if\n#define", NULL},
    };
    assert_found(cases, COUNT(cases), true);
}

TEST(a_declaration_counts_and_a_use_does_not)
{
    static const char *const cases[][2] = {
        {"float f(float v, int P) { return P; }", "k.cl:1 has its own use for the name P"},
        {"\nvoid f(global float *P);", "k.cl:2"},
        {"int a, P = 1;", "k.cl:1"},
        {"x = s->P;", "k.cl:1"},
        {"int f() { int a[P]; if (P == 1) return P; return a * P; }", NULL},
        {"#pragma unroll P\nfor (;;);", NULL},
        {"const P x; (unsigned P)y;", NULL},
        {"#ifndef P\nconst int P = 1;\n#endif", NULL},
    };
    assert_found(cases, COUNT(cases), false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_definition_counts_unless_it_is_guarded),
        cmocka_unit_test(a_declaration_counts_and_a_use_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
