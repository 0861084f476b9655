#include "client/layer/scan.h"
#include "tests/unit/unit.h"

#include "common/base/mem.h"

#define PLAIN "kernel void k(global int *x) { x[get_global_id(0)] = get_global_size(0); }\n"
#define TILED "kernel void tiled(local int *t) { if (t) { barrier(CLK_LOCAL_MEM_FENCE); } }\n"

struct row {
    const char *text, *options;
    bool answer;
};

TEST(sees_groups_unless_it_plainly_cannot)
{
    static const struct row rows[] = {
        {PLAIN, "", false},
        {PLAIN "// get_local_id(0)\nconstant char s[] = \"barrier\";", "-DN=4", false},
        {TILED PLAIN, "", false},
        {PLAIN TILED, "", false},
        {TILED "kernel void k(void) { tiled(0); }", "", true},
        {TILED "kernel void k(void) { CALL(0); }", "-DCALL=tiled", true},
        {"kernel void NAME(void) { get_local_id(0); }", "-DNAME=k", true},
        {"#define NAME k\nkernel void NAME(void) { get_local_id(0); }", "", true},
        {"kernel void other(void);\nkernel void k(void) { get_group_id(0); }", "", true},
        {"#if A\nkernel void other(void) {\n#else\nkernel void k(void) {\n#endif\nget_num_groups(0); }", "",
         true},
        {"int helper(void) { return get_local_size(0); }\n" PLAIN, "", true},
        {"kernel void k(void) { __local int t[4]; }", "", true},
        {"kernel void k(void) { get_sub_group_id(); }", "", true},
        {"kernel void k(void) { work_group_all(1); }", "", true},
        {"kernel void k(void) { get_lo\\\ncal_id(0); }", "", true},
        {"kernel void k(void) { asm(\"mov.u32 %0, %tid.x;\"); }", "", true},
        {"__attribute__((reqd_work_group_size(8, 1, 1))) " PLAIN, "", true},
        {"#define ID(a) get_##a##_id(0)\n" PLAIN, "", true},
        {PLAIN, "-DID=\"get_local_id(0)\"", true},
    };
    for (size_t i = 0; i < COUNT(rows); i++)
        if (scan_may_see_groups(rows[i].text, rows[i].options, "k") != rows[i].answer)
            fail_msg("%s [%s]", rows[i].text, rows[i].options);
}

TEST(keeps_state_only_with_variables)
{
    static const struct row rows[] = {
        {"int n;" PLAIN, "-cl-std=CL1.2", false},
        {PLAIN, NULL, false},
        {"constant float pi = 2 * 1.57f; constant int a[] = {1, 2}; const sampler_t s = 0;" PLAIN, NULL,
         false},
        {"typedef struct { int a; } t; struct s { int a; }; struct f; enum { A = 1 }; int *f(int);", NULL,
         false},
        {"#define N 3\nstatic inline int f(void) { static constant int a = 1; return a; }" PLAIN, NULL,
         false},
        {"global int n;" PLAIN, NULL, true},
        {PLAIN "int n = 0;", NULL, true},
        {PLAIN "int n[2] = {1, 2};", "-cl-std=CL3.0", true},
        {"struct s { int a; } one;", NULL, true},
        {"struct s one;", NULL, true},
        {"constant int *p;", NULL, true},
        {"int n __attribute__((aligned(8)));", NULL, true},
        {"atomic_int n = ATOMIC_VAR_INIT(0);", NULL, true},
        {"kernel void k(void) { static global int n; }", NULL, true},
        {"#define COUNTER(name) global int name\nCOUNTER(n);", NULL, true},
        {"#define COUNTER global int n;\nCOUNTER\n" PLAIN, NULL, true},
    };
    for (size_t i = 0; i < COUNT(rows); i++)
        if (scan_may_keep_state(rows[i].text, rows[i].options ? rows[i].options : "-cl-std=CL2.0") !=
            rows[i].answer)
            fail_msg("%s", rows[i].text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sees_groups_unless_it_plainly_cannot),
        cmocka_unit_test(keeps_state_only_with_variables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
