/* Which variants of hone 0.1 are served before they have been examined, and what its clients may be sent. */
#include "common/store/released.h"
#include "common/store/screen.h"
#include "tests/unit/job_fixture.h"

#define RESTRICT "'source': 'edited', 'assumptions': [{'kind': 'no_overlap'}]"
#define CONSTANT "'source': 'edited', 'assumptions': [{'kind': 'constant'}]"
#define UNROLLED "'source': 'edited'"
#define REGROUPED "'config': {'local[0]': 32}"
#define FLOATS "'args': [{'name': 'x', 'type': 'float', 'count': 8}]"
#define PARAMETERS "'parameters': {'W': [8, 16], 'A': [1, 2]}, 'local': ['W']"

/* With NULL `job`, that is gone. */
static enum screening screen(const char *text, const char *job, const char *members)
{
    AUTO_JSON *document = object_of("'source': 'k.cl', 'kernel': 'k', 'global': [64], "
                                    "'args': [{'name': 'x', 'type': 'int', 'count': 8}]");
    AUTO_JSON *changes = object_of(job ? job : ""), *variant = object_of(members);
    AUTO_JSON *files = JSON("{s:s, s:s}", "k.cl", "", "k.h", text);
    json_object_update(document, changes);
    return screen_variant(
        &(struct screened){job ? document : NULL, job ? files : NULL, json_object_get(variant, "config"),
                           json_object_get(variant, "assumptions"),
                           job ? json_get_text(variant, "source") : text, json_get_text(variant, "options")});
}

TEST(a_variant_is_screened_by_its_changes_and_the_words_of_its_source)
{
    static const struct {
        const char *text, *job, *variant;
        enum screening wanted;
    } cases[] = {
        {"global int v; barrier(f);", FLOATS, "", SCREEN_AS_WRITTEN},
        {"barrier(f);", PARAMETERS, "'config': {'W': 8, 'A': 1}", SCREEN_AS_WRITTEN},
        {"global int v;", PARAMETERS, "'config': {'A': 2}", SCREEN_MACROS_ONLY},

        {"{ x[0] = get_global_id(0); }", "", RESTRICT, SCREEN_CLEAR},
        {"{ volatile int idle = 0; local int t[4]; barrier(CLK_LOCAL_MEM_FENCE); }", "", RESTRICT,
         SCREEN_NO_DROP_IN},
        {"get_local_id(0); barrier(CLK_LOCAL_MEM_FENCE);", "", RESTRICT, SCREEN_WITHHELD},
        {"barrier(CLK_GLOBAL_MEM_FENCE);", "", UNROLLED, SCREEN_CLEAR},
        {"barrier(CLK_GLOBAL_MEM_FENCE);", "", RESTRICT, SCREEN_WITHHELD},
        {"local int t; barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);", "", RESTRICT, SCREEN_WITHHELD},
        {"mem_fence(f);", "", RESTRICT, SCREEN_WITHHELD},
        {"atom_inc(x);", "", RESTRICT, SCREEN_WITHHELD},
        {"volatile global int *p = x;", "", RESTRICT, SCREEN_WITHHELD},
        {"typedef volatile int shared;", "", RESTRICT, SCREEN_WITHHELD},
        {"#define SYNC(a) a##rier(f)", "", RESTRICT, SCREEN_WITHHELD},
        {"bar\\\nrier(f);", "", RESTRICT, SCREEN_WITHHELD},
        {"SYNC;", "", RESTRICT ", 'options': '-DSYNC=barrier(f)'", SCREEN_WITHHELD},
        {"barrier(f);", NULL, RESTRICT, SCREEN_WITHHELD},
        {"{ x[0] = 1; }", NULL, RESTRICT, SCREEN_NO_DROP_IN},

        {"", "", UNROLLED ", 'options': '-cl-std=CL2.0'", SCREEN_WITHHELD},
        {"", "", REGROUPED ", 'options': '-cl-std=CL3.0'", SCREEN_WITHHELD},
        {"__global int bias;", "", CONSTANT, SCREEN_WITHHELD},
        {"global uint bias ALIGNED(16);", "", CONSTANT, SCREEN_WITHHELD},
        {"void f(const int n) {} global int *p;", "", CONSTANT, SCREEN_WITHHELD},
        {"int a, counts[4];", "", CONSTANT, SCREEN_WITHHELD},
        {"struct s { int a; } one = {1};", "", CONSTANT, SCREEN_WITHHELD},
        {"void f(void) { static int calls; }", "", CONSTANT, SCREEN_WITHHELD},
        {"TABLE int t[2] = {1, 2};", "", UNROLLED ", 'options': '-cl-std=CL1.2'", SCREEN_CLEAR},
        {"#define N int n;\nstruct s; struct s { int a; }; typedef struct { int a; } t; enum e { A = 1 };"
         "__constant int c[] = {1}; int f(int n); static int f(int n) { static constant int k = 1; }",
         "", CONSTANT ", 'options': '-DA=1 -DB=2'", SCREEN_CLEAR},
        {"kernel void k(global int *x) {}", "", CONSTANT, SCREEN_CLEAR},

        {"", FLOATS, UNROLLED, SCREEN_NO_DROP_IN},
        {"{ x[0] = n * 0.1f; }", "", CONSTANT, SCREEN_NO_DROP_IN},
        {"{ x[0] = n * 0.1f; }", "", UNROLLED, SCREEN_CLEAR},
        {"get_global_id(0)", "", REGROUPED, SCREEN_CLEAR},
        {"get_local_id(0)", "", REGROUPED, SCREEN_NO_DROP_IN},
        {"get_num_groups(0)", PARAMETERS, "'config': {'W': 16}", SCREEN_NO_DROP_IN},
        {"", PARAMETERS, UNROLLED ", 'config': {'A': 2}", SCREEN_NO_DROP_IN},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        enum screening got = screen(cases[i].text, cases[i].job, cases[i].variant);
        if (got != cases[i].wanted)
            fail_msg("%s with %s: %d, not %d", cases[i].text, cases[i].variant, got, cases[i].wanted);
    }
}

static bool suits_release(const char *members)
{
    AUTO_JSON *variant = object_of(members);
    return released_can_launch(json_object_get(variant, "config"), json_object_get(variant, "overrides"),
                               json_object_get(variant, "assumptions"));
}

TEST(a_released_client_launches_only_what_the_config_tells_it)
{
    assert_true(suits_release("'config': {'local[0]': 8, 'local[1]': 2}, 'overrides': {'local': [8, 2]}"));
    assert_true(suits_release("'config': {}, 'overrides': {}, 'assumptions': [{'kind': 'constant'}]"));
    assert_true(suits_release("'config': {'WG': 8}, 'overrides': {'local': [8]}"));
    assert_false(suits_release("'config': {'constant:n': true}, 'overrides': {'local': [8]}"));
    assert_false(suits_release("'config': {}, 'overrides': {'global': ['global_x // 2']}"));
    assert_false(suits_release("'config': {}, 'overrides': {'options': '-cl-mad-enable'}"));
    assert_false(suits_release("'config': {}, 'overrides': {}, 'assumptions': [{'kind': 'aligned'}]"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_variant_is_screened_by_its_changes_and_the_words_of_its_source),
        cmocka_unit_test(a_released_client_launches_only_what_the_config_tells_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
