/* What the facts say of kernels, by kind. */
#include "common/facts/facts.h"
#include "tests/unit/reading.h"

#define HEAD                                                                                  \
    "kernel void k(global int *a, global int *b, global float *f, int n, float s) { int i = " \
    "get_global_id(0); "
enum { A, B, F, N, S };

static struct facts *facts_of(const char *before, const char *body, const char *options)
{
    AUTO(free) char *text = str_format("#line 1 \"k.cl\"\n%s" HEAD "%s }", before, body);
    AUTO_JSON *json = read_facts(text, options);
    return facts_from_json(json);
}

struct example {
    const char *before, *body;
    const char *reason; /* a part of it; NULL if there must be none */
};

static void check(const struct example *examples, size_t count,
                  const char *(*reason_of)(const struct facts *))
{
    for (const struct example *example = examples; example < examples + count; example++) {
        AUTO(facts_free) struct facts *facts = facts_of(example->before, example->body, "");
        const char *reason = reason_of(facts);
        if (example->reason ? !reason || !strstr(reason, example->reason) : reason != NULL)
            fail_msg("%s %s: %s", example->before, example->body, reason ? reason : "no reason");
    }
}

static const char *b_is_published(const struct facts *facts)
{
    return facts->args[B].published;
}

TEST(a_buffer_that_work_items_may_share_is_published)
{
    static const struct example examples[] = {
        {"", "b[i] = a[i];", NULL},
        {"", "a[i] = b[i]; barrier(CLK_GLOBAL_MEM_FENCE);", NULL},
        {"", "b[i] = 1; volatile int idle = 0; printf(\"%d\", idle);", NULL},
        {"", "b[n * i] = 1; barrier(CLK_LOCAL_MEM_FENCE);", NULL},
        {"", "global int *own = b + i; b[i]++; barrier(CLK_LOCAL_MEM_FENCE); a[0] = *own;", NULL},
        {"", "b[i] = 1; barrier(CLK_LOCAL_MEM_FENCE); a[i] = b[i ^ 1];", "barrier"},
        {"", "b[i] = 1; barrier(CLK_LOCAL_MEM_FENCE); i++; a[0] = b[i];", "barrier"},
        {"", "b[i]++; barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);", "barrier"},
        {"", "b[i] = 1; barrier(CLK_GLOBAL_MEM_FENCE);", "calls barrier at k.cl:1"},
        {"#define JOIN(x, y) x##y\nvoid meet(void) { JOIN(bar, rier)(2); }\n", "b[i]++; meet();",
         "barrier at k.cl:2"},
        {"", "b[i] = 1; write_mem_fence(CLK_GLOBAL_MEM_FENCE);", "write_mem_fence"},
        {"", "b[i] = 1; atomic_inc(a);", "atomic_inc"},
        {"", "while (!*(volatile global int *)b);", "volatile"},
        {"void put(global int *p) { *p = 1; }", "put(n ? a : b + 1); barrier(2);", "barrier"},
        {"struct pair { global int *p; };", "struct pair h = {b}, *g = &h; g->p[i] = 1; barrier(2);",
         "barrier"},
        {"void aim(global int **p, global int *q) { *p = q; }", "aim(&a, b); a[i] = 1; barrier(2);",
         "barrier"},
        {"", "global int *both[] = {a, b}; both[n][i] = 1; barrier(2);", "barrier"},
        {"", "vstore2((int2)1, i, b); barrier(2);", "barrier"},
        {"", "frexp(s, b + i); barrier(2);", "barrier"},
        {"", "local int t[4]; async_work_group_copy(b, t, 4, 0);", "async_work_group_copy"},
        {"", "a[b - a + i] = 1;", "address as a number"},
        {"", "if (!get_global_id(1)) b[i] = 1; barrier(CLK_LOCAL_MEM_FENCE); a[n] = b[i];", "barrier"},
        {"", "if (!get_local_id(n)) b[i] = 1; barrier(CLK_LOCAL_MEM_FENCE); a[n] = b[i];", "barrier"},
        {"", "b[i] += get_local_id(0) + get_global_size(1); barrier(CLK_LOCAL_MEM_FENCE);", NULL},
        {"", "a[(as_long(b) - as_long(a)) / 4] = 1;", "address as a number"},
        {"", "b[i] = as_int(f[i]) + *(global char *)a;", NULL},
        {"", "union { global int *p; long l; } u = {a}; u.l += n; *u.p = 1;", "union"},
        {"", "struct { union { global int *p; long l; }; } u; u.l = n; *u.p = 1;", "union"},
        {"", "union { int i; float f; } u = {n}; b[i] = u.f;", NULL},
        {"", "*(long *)&a += n; *a = 1;", "pointer's bytes"},
        {"", "*(global int *)(size_t)n = 1;", "makes a pointer of a number"},
        {"", "__asm__ volatile(\"\");", "assembly"},
    };
    check(examples, COUNT(examples), b_is_published);
}

static const char *sees_group(const struct facts *facts)
{
    return facts->sees_group;
}

TEST(a_kernel_sees_its_group_through_whatever_it_reaches)
{
    static const struct example examples[] = {
        {"", "b[i + get_global_offset(0)] = a[a[i]] + get_global_size(0);", NULL},
        {"kernel void other(local int *t) { t[get_local_id(0)] = 1; barrier(2); }", "b[i] = 1;", NULL},
        {"", "\n#if 0\nbarrier(2);\n#endif\nint barrier = 1; b[i] = barrier;", NULL},
        {"", "atomic_add(b + a[i], 1);", NULL},
        {"int id(void) { return get_local_id(0); }", "b[i] = id();", "get_local_id"},
        {"", "b[i] = get_num_groups(0);", "get_num_groups"},
        {"", "local int t; t = 1; b[i] = t;", "__local variable t"},
        {"__attribute__((reqd_work_group_size(8, 1, 1))) ", "b[i] = 1;", "reqd_work_group_size"},
        {"", "b[i] = atomic_inc(a);", "order of its calls of atomic_inc"},
        {"", "if (atomic_inc(a)) b[i] = 1;", "order"},
        {"", "atomic_xchg(a, i);", "atomic_xchg"},
        {"", "int to = a[i] + 1; b[to] = i;", "places that its data chooses"},
        {"", "printf(\"%d\", i);", "printf"},
    };
    check(examples, COUNT(examples), sees_group);
}

static const char *prints(const struct facts *facts)
{
    return facts->is_silent ? NULL : "it prints";
}

TEST(only_a_printf_that_the_kernel_reaches_counts)
{
    static const struct example examples[] = {
        {"void tell(int i) { printf(\"%d\", i); }", "b[i] = 1;", NULL},
        {"void tell(int i) { printf(\"%d\", i); }", "if (n) tell(i);", "prints"},
    };
    check(examples, COUNT(examples), prints);
}

static const char *shares_state(const struct facts *facts)
{
    return facts->shares_state;
}

TEST(a_program_scope_variable_is_found_however_it_is_declared)
{
    static const struct example examples[] = {
        {"constant int table[] = {1, 2};", "b[i] = table[n];", NULL},
        {"global int unused;", "b[i] = 1;", NULL},
        {"#define ALIGNED(n) __attribute__((aligned(n)))\nglobal int bias ALIGNED(16);", "b[i] = bias;",
         "bias"},
        {"int counts[4]; int *first(void) { return counts; }", "*first() = 1;", "counts"},
        {"", "static global int calls; calls++;", "calls"},
        {"global int x; global int *constant p = &x;", "*p = 1;", "pointer p"},
    };
    check(examples, COUNT(examples), shares_state);
}

static const char *n_rounds(const struct facts *facts)
{
    return facts->args[N].rounds;
}

TEST(a_scalar_in_floating_arithmetic_may_change_rounding)
{
    static const struct example examples[] = {
        {"", "float t = 0; for (int j = 0; j < n; j++) t += f[i * n + j] * s; f[i] = t;", NULL},
        {"", "b[i] = a[i] / n; f[i] = fmin(f[i], n) * (i % n);", NULL},
        {"", "f[i] /= n;", "floating arithmetic"},
        {"float scale(float x, int by) { return x * by; }", "f[i] = scale(f[i], n + 1);", "floating"},
        {"", "float c[2] = {1, n}; f[i] *= c[1];", "floating"},
        {"", "f[i] = pown(f[i], n);", "floating"},
        {"", "f[i] *= n ? 1.0f : 3.0f;", "floating"},
    };
    check(examples, COUNT(examples), n_rounds);
}

TEST(a_value_that_takes_many_passes_still_arrives)
{
    AUTO_BUF body = {0};
    for (int i = 0; i <= 100; i++)
        buf_printf(&body, "global int *p%d = a; ", i);
    buf_puts(&body, "while (n--) { *p0 = 1; barrier(2); ");
    for (int i = 0; i < 100; i++)
        buf_printf(&body, "p%d = p%d; ", i, i + 1);
    buf_puts(&body, "p100 = b; }");
    AUTO(facts_free) struct facts *facts = facts_of("", body.data, "");
    assert_true(facts->args[B].uses & USE_WRITTEN);
}

static void assert_type(const struct arg_facts *arg, enum arg_kind kind, size_t size, const char *type)
{
    AUTO_JSON *wrapped = JSON("[O*]", arg->type);
    AUTO(free) char *text = json_compact(wrapped);
    assert_string_equal(text, type);
    assert_int_equal(arg->kind, kind);
    assert_int_equal(arg->size, size);
}

TEST(arguments_have_their_real_types)
{
    AUTO_JSON *json =
        read_facts("typedef T real; typedef struct { char c; real v[2][2]; } image_size;\n"
                   "typedef struct __attribute__((packed)) { char c; int i; } tight;\n"
                   "typedef sampler_t smp; enum mode { ON };\n"
                   "kernel void k(global real a[], image_size s, constant tight *t, local float3 *l,\n"
                   "              smp m, read_only image3d_t v, enum mode e, global void *any) {}",
                   "-DT=double");
    AUTO(facts_free) struct facts *facts = facts_from_json(json);
    assert_int_equal(facts->arg_count, 8);
    assert_type(&facts->args[0], ARG_BUFFER, 8, "[\"double\"]");
    assert_type(&facts->args[1], ARG_VALUE, 40,
                "[[{\"name\":\"c\",\"type\":\"char\"},{\"name\":\"v\",\"type\":\"double\",\"count\":4}]]");
    assert_type(&facts->args[2], ARG_BUFFER, 5, "[]");
    assert_type(&facts->args[3], ARG_LOCAL, 16, "[\"float3\"]");
    assert_int_equal(facts->args[4].kind, ARG_SAMPLER);
    assert_string_equal(image_shape_declared(facts->args[5].declared)->type_name, "image3d_t");
    assert_type(&facts->args[6], ARG_VALUE, 4, "[\"uint\"]");
    assert_type(&facts->args[7], ARG_BUFFER, 0, "[]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_that_work_items_may_share_is_published),
        cmocka_unit_test(a_kernel_sees_its_group_through_whatever_it_reaches),
        cmocka_unit_test(only_a_printf_that_the_kernel_reaches_counts),
        cmocka_unit_test(a_program_scope_variable_is_found_however_it_is_declared),
        cmocka_unit_test(a_scalar_in_floating_arithmetic_may_change_rounding),
        cmocka_unit_test(only_a_printf_that_the_kernel_reaches_counts),
        cmocka_unit_test(a_value_that_takes_many_passes_still_arrives),
        cmocka_unit_test(arguments_have_their_real_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
