/* Random kernels compute the same bits in the plain form and with their cells promoted. Clang builds them all
 * for the host, as one library. */
#include "common/base/rng.h"
#include "tests/unit/plain_form.h"

#include <dlfcn.h>
#include <stdio.h>

enum { KERNELS = 60, HELPERS = 3, MOST_DEPTH = 3, FLOATS = 1 << 14, CELLS = 64 };

/* In a rule, $ and a letter stands for a rule of another table, or for the following:
 *
 *   $K  the counter of a loop at this depth       $B  a loop's body, which may jump
 *   $N  a counter of a loop around this place     $W  the same, but with no `continue`
 *   $H  the number of an earlier helper           $J  a jump that is allowed here */
static const char *const integers[] = {"n", "m",  "$N", "$N",        "u",          "v",
                                       "2", "k0", "id", "($I + $I)", "at($I, $I)", "($C ? $I : at(1, $I))"};
static const char *const floats[] = {"x",
                                     "y",
                                     "a[$I & 15]",
                                     "a[$I & 15]",
                                     "a[id]",
                                     "*p",
                                     "0.3f",
                                     "$F * $F",
                                     "($F + $F)",
                                     "($F * $F - $F)",
                                     "(float)$I",
                                     "$M",
                                     "h$H($P, $F)",
                                     "mul($F, $F)",
                                     "mul(0.1f, 0.7f) + $F",
                                     "next(&y)",
                                     "($C ? $F : mul($F, x))"};
static const char *const conditions[] = {"$I < $I", "$F > 0.5f", "($I & 1)", "!($I & 2)", "(n > 1 && $C)"};
static const char *const cells[] = {"c[id]",   "c[id]",   "c[id + 1]",  "c[$I & 7]",
                                    "d[id].x", "d[id].y", "d[id + 1].x"};
static const char *const parameters[] = {"a, c, d, n, m", "a + 1, c, d, m, n", "a, c + 1, d, 2, $I & 3"};
static const char *const limits[] = {"n", "m", "3", "n + 1", "(uint)m", "(size_t)n"};
static const char *const simple[] = {"x = $F;",
                                     "y = $F;",
                                     "x += $F;",
                                     "y *= $F;",
                                     "x = y = $F;",
                                     "u = $I & 15;",
                                     "v = $I & 7;",
                                     "u++;",
                                     "v += m;",
                                     "u = u - 2;",
                                     "x += *p++;",
                                     "y -= *++p * x;",
                                     "p += n;",
                                     "p = a + ($I & 7);",
                                     "a++;",
                                     "y += a[v++ & 15];",
                                     "$M += $F;",
                                     "$M += $F;",
                                     "$M = $F;",
                                     "$M *= 0.9f;",
                                     "h$H($P, $F);",
                                     "next(&x);",
                                     "{ float x = y; int u = n; y = x + u + $F; }",
                                     "{ int cell = id + 1; c[cell] += $F; }",
                                     "if ($C) $J",
                                     "if ($C) { $M = x; $J }"};
static const char *const compound[] = {
    "if ($C) { $S $S }",
    "if ($C) { $S } else { $S $S }",
    "for ($K = 0; $K < $L; $K++) { $B }",
    "for (int $K = 1; $L >= $K; $K = $K + 2) { $B }",
    "for (int $K = u & 1, w = 3; $K < $L; ++$K, w += n) { x += w; $B }",
    "for ($K = 0; $K < $L; p += 2, $K++, v += $K) { $B }",
    "for (uint $K = 0; $K != (uint)n; $K++) { $B }",
    "for ($K = m; $K > 0; $K--) { $B }",
    "for ($K = $L; $K >= 1; p++, $K -= 2) { $W }",
    "for ($K = $L; $K-- > 1; v += 2) { $W }",
    "$K = $L; while ($K-- > 0) { $B }",
    "for (uint $K = n; $K--;) { $W }",
    "$K = 0; while ($K < $L) { $W $K++; }",
    "$K = 1; while ($K <= $L) { y += a[$K++]; $B }",
    "$K = 0; do { $W } while (++$K < n);",
    "do { $B } while (0);",
    "switch ($I & 3) { case 0: $S case 1: $S break; default: $S }",
    "$M = $F; for (int $K = 0; $K < $L; $K++) $M += $F; $M *= x;",
    "for (int $K = 0; $K < $L; $K++) { $M += $F; $M -= $F; }",
    "for (int $K = 0; $K < $L; $K++) if (a[$K] < c[id]) c[id] = a[$K];",
    "for (int $K = 0; $K < $L; $K++) for (int w = 0; w < $L; w++) $M += *p++;",
};

struct writer {
    struct rng *rng;
    struct buf *out;
    size_t helper; /* HELPERS in the kernel */
    size_t depth, loops, nesting;
    bool may_break, may_continue;
};

static void write_rule(struct writer writer, const char *rule);

/* Deep in an expression, it keeps to a table's first two rules, which end the descent. */
#define WRITE_ANY(writer, table) \
    write_rule(writer, (table)[rng_below((writer).rng, (writer).nesting > 3 ? 2 : COUNT(table))])

static void write_statement(struct writer writer)
{
    writer.nesting = 0;
    if (writer.depth < MOST_DEPTH && rng_below(writer.rng, 2 + writer.depth) == 0) {
        writer.depth++;
        WRITE_ANY(writer, compound);
    } else {
        WRITE_ANY(writer, simple);
    }
}

static void write_jump(struct writer writer)
{
    size_t choice = rng_below(writer.rng, 3);
    if (choice == 0 && writer.may_break)
        write_rule(writer, "break;");
    else if (choice <= 1 && writer.may_continue)
        write_rule(writer, "continue;");
    else
        write_rule(writer, writer.helper == HELPERS ? "return;" : "return $F;");
}

static void write_symbol(struct writer writer, char symbol)
{
    writer.nesting++;
    switch (symbol) {
    case 'I':
        return WRITE_ANY(writer, integers);
    case 'F':
        return WRITE_ANY(writer, floats);
    case 'C':
        return WRITE_ANY(writer, conditions);
    case 'M':
        return WRITE_ANY(writer, cells);
    case 'P':
        return WRITE_ANY(writer, parameters);
    case 'L':
        return WRITE_ANY(writer, limits);
    case 'S':
        return write_statement(writer);
    case 'J':
        return write_jump(writer);
    case 'K':
        return buf_printf(writer.out, "k%zu", writer.depth - 1);
    case 'N':
        return writer.loops ? buf_printf(writer.out, "k%zu", writer.loops - 1) : buf_puts(writer.out, "1");
    case 'H':
        return buf_printf(writer.out, "%zu", (size_t)rng_below(writer.rng, writer.helper));
    default:
        writer.loops = writer.depth;
        writer.may_break = true;
        writer.may_continue = symbol == 'B';
        write_rule(writer, "$S $S");
    }
}

static void write_rule(struct writer writer, const char *rule)
{
    for (const char *at = rule; *at; at++) {
        if (*at == '$')
            write_symbol(writer, *++at);
        else
            buf_add(writer.out, at, 1);
    }
}

#define SIGNATURE "global const float *a, global float *c, global float2 *d, int n, int m"
#define LOCALS "int k0 = 0, k1 = 0, k2 = 0, u = 1, v = n; float y = 0.7f; global const float *p = a;\n"

static char *random_program(uint64_t seed)
{
    AUTO_BUF out = {0};
    struct writer writer = {&(struct rng){seed}, &out};
    buf_puts(&out, "int at(int i, uchar j) { return i * 2 + j; }\n"
                   "float mul(float x, const float y) { return x * y; }\n"
                   "float next(float *s) { *s = *s * 0.9f + 0.1f; return *s; }\n"
                   "float h0(" SIGNATURE ", float x) { return x * a[n]; }\n");
    for (writer.helper = 1; writer.helper < HELPERS; writer.helper++) {
        buf_printf(&out, "float h%zu(" SIGNATURE ", float x) {\nint id = n;" LOCALS, writer.helper);
        write_rule(writer, "$S\n$S\nreturn $F; }\n");
    }
    buf_puts(&out, "kernel void k(" SIGNATURE ") {\nint id = get_global_id(0); float x = 0.2f;" LOCALS);
    write_rule(writer, "$S\n$S\n$S\n$S\n$S\nc[40] = x; c[41] = y; c[42] = $I; c[43] = $F; }\n");
    return buf_take(&out);
}

static void add_program(struct buf *all, const char *text, size_t number, const char *form)
{
    static const char *const names[] = {"k", "at", "mul", "next", "h0", "h1", "h2"};
    for (size_t i = 0; i < COUNT(names); i++)
        buf_printf(all, "#undef %s\n#define %s %s_%s_%zu\n", names[i], names[i], form, names[i], number);
    buf_puts(all, text);
}

/* For this very processor, so that it fuses what the source allows it to. */
static void *build_library(const struct buf *source)
{
    char folder[] = "/tmp/hone-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    AUTO(free) char *path = path_join(folder, "all.cl");
    AUTO(free) char *library = path_join(folder, "all.so");
    struct error err;
    assert_true(file_write(path, source->data, source->size, &err));
    AUTO(free) char *command =
        str_format(HONE_CLANG " -x cl -cl-std=CL1.2 -w -O0 -march=native -fPIC -shared -nostdlib -Dkernel= "
                              "'-Dget_global_id(d)=(size_t)3' %s -o %s",
                   path, library);
    int status = system(command);
    void *loaded = dlopen(library, RTLD_NOW);
    folder_remove(folder);
    assert_int_equal(status, 0);
    assert_non_null(loaded);
    return loaded;
}

struct memory {
    float a[FLOATS], c[CELLS], d[2 * CELLS];
} __attribute__((aligned(16)));

static void run(void *library, const char *form, size_t number, int launch, bool overlaps,
                struct memory *memory)
{
    AUTO(free) char *name = str_format("%s_k_%zu", form, number);
    void (*kernel)(const float *, float *, float *, int, int) = dlsym(library, name);
    assert_non_null(kernel);
    struct rng rng = {number};
    for (size_t i = 0; i < FLOATS; i++)
        memory->a[i] = (float)rng_unit(&rng);
    memcpy(memory->c, memory->a + CELLS, sizeof memory->c);
    memcpy(memory->d, memory->a + 2 * CELLS, sizeof memory->d);
    kernel(memory->a, overlaps ? memory->a : memory->c, overlaps ? memory->a : memory->d, launch % 4,
           launch / 4);
}

/* HONE_SEED picks other kernels. */
TEST(random_kernels_keep_their_bits)
{
    const char *chosen = getenv("HONE_SEED");
    uint64_t seed = chosen ? strtoull(chosen, NULL, 10) * KERNELS : 0;
    AUTO_BUF all = {0};
    bool assumes_apart[KERNELS];
    size_t counted_loops = 0, promoted = 0;
    for (size_t i = 0; i < KERNELS; i++) {
        AUTO(free) char *source = random_program(seed + i);
        AUTO_PLAIN plain = make_plain(source, i % 4 ? PROMOTE_IF_APART : PROMOTE_IF_OVERLAPPING);
        if (plain.is_refused)
            fail_msg("%s\n%s", plain.text, source);
        add_program(&all, source, i, "before");
        add_program(&all, plain.text, i, "after");
        assumes_apart[i] = plain.assumes_apart;
        counted_loops += plain.counted_loops;
        promoted += strstr(plain.text, "float sum") != NULL;
    }
    assert_true(counted_loops > KERNELS && promoted > KERNELS / 5);

    void *library = build_library(&all);
    static struct memory before, after;
    for (size_t i = 0; i < KERNELS; i++) {
        for (int launch = 0; launch < (assumes_apart[i] ? 16 : 32); launch++) {
            run(library, "before", i, launch % 16, launch >= 16, &before);
            run(library, "after", i, launch % 16, launch >= 16, &after);
            if (memcmp((const char *)&before, (const char *)&after, sizeof before) == 0)
                continue;
            AUTO(free) char *source = random_program(seed + i);
            AUTO_PLAIN plain = make_plain(source, i % 4 ? PROMOTE_IF_APART : PROMOTE_IF_OVERLAPPING);
            fprintf(stderr, "%s\n%s\n", source, plain.text);
            fail_msg("kernel %zu differs in launch %d", i, launch);
        }
    }
    dlclose(library);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_kernels_keep_their_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
