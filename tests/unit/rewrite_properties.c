/* Seeded programs whose loops are known, seeded nonsense, and inputs built to be slow. */

#include "common/base/rng.h"
#include "common/source/token.h"
#include "tests/unit/rewrite_cases.h"

struct writer {
    struct rng rng;
    struct buf text;
    struct buf loops; /* "LINE/DEPTH " for each knob */
    unsigned line;
};

static void emit(struct writer *writer, const char *text)
{
    buf_puts(&writer->text, text);
    for (; *text; text++)
        writer->line += *text == '\n';
}

static void emit_loop(struct writer *writer, const char *head, bool live)
{
    static const char *const hints[] = {"\n", "\n#pragma unroll\n", "\n_Pragma(\"unroll 2\") ",
                                        "\nHINT /* for */ ", "\n#if TUNED\n#pragma unroll \\\n4\n#endif\n"};
    emit(writer, hints[rng_below(&writer->rng, COUNT(hints))]);
    if (live)
        buf_printf(&writer->loops, "source:%u ", writer->line);
    emit(writer, head);
}

static void emit_statement(struct writer *writer, int room, bool live)
{
    switch (room ? rng_below(&writer->rng, 8) : 0) {
    case 0:
        emit(writer, "n = f(__LINE__, (int2){1, 2}, \"do {\");");
        break;
    case 1:
        emit_loop(writer, rng_below(&writer->rng, 2) ? "for (;;) " : "while (n) ", live);
        emit_statement(writer, room - 1, live);
        break;
    case 2:
        emit_loop(writer, "do ", live);
        emit_statement(writer, room - 1, live);
        emit(writer, " while (n);");
        break;
    case 3:
        emit(writer, "do ");
        emit_statement(writer, room - 1, live);
        emit(writer, " while (0);");
        break;
    case 4:
        emit(writer, "if (n) {");
        emit_statement(writer, room - 1, live);
        emit(writer, "} else ");
        emit_statement(writer, room - 1, live);
        break;
    case 5: {
        bool tuned = rng_below(&writer->rng, 2);
        emit(writer, tuned ? "\n#if TUNED\n" : "\n#if 0\n");
        emit_statement(writer, room - 1, live && tuned);
        emit(writer, "\n#else\n");
        emit_statement(writer, room - 1, live);
        emit(writer, "\n#endif\n");
        break;
    }
    default:
        emit(writer, "{");
        emit_statement(writer, room - 1, live);
        emit_statement(writer, room - 1, live);
        emit(writer, "}");
    }
}

/* The lines that each live __LINE__ would give, with TUNED true or false. The caller frees. */
static char *lines_seen(const char *text, bool tuned)
{
    AUTO_BUF out = {0};
    struct lexer lexer = {.text = text};
    uint64_t dead = 0; /* a stack of bits */
    uint32_t shift = 0, line;
    for (struct token token, file; (token = token_next(&lexer)).kind != TOKEN_END;) {
        if (!dead && token_is(text, token, "__LINE__"))
            buf_printf(&out, "%u ", token.line + shift);
        if (token.kind != TOKEN_DIRECTIVE)
            continue;
        if (!dead && token_line_directive(lexer, &line, &file))
            shift = line - token.line - 1;
        token = token_next(&lexer);
        if (token_is(text, token, "if") || token_is(text, token, "ifndef"))
            dead = dead << 1 | !(token_is(text, token_next(&lexer), "TUNED") && tuned);
        dead = token_is(text, token, "endif") ? dead >> 1 : dead ^ token_is(text, token, "else");
    }
    return buf_take(&out);
}

static void assert_same_lines(const char *text, const char *edited)
{
    for (int tuned = 0; edited && tuned < 2; tuned++) {
        AUTO(free) char *before = lines_seen(text, tuned);
        AUTO(free) char *after = lines_seen(edited, tuned);
        assert_string_equal(after, before);
    }
}

/* With everything edited. The caller frees. */
static char *edit_all(const struct rewrite *rewrite, int factor)
{
    size_t count;
    rewrite_loops(rewrite, &count);
    AUTO(free) int *factors = NEW_ARRAY(int, count);
    for (size_t i = 0; i < count; i++)
        factors[i] = factor;
    const struct arg_edit args[] = {{"a", true}, {"n", false, &factor, sizeof factor}};
    return rewrite_apply(rewrite, &(struct edits){factors, HINT_PRAGMA, args, COUNT(args)});
}

TEST(generated_loops_are_found_and_lines_are_kept)
{
    for (uint64_t seed = 0; seed < 500; seed++) {
        struct writer writer = {{seed}, .line = 1};
        emit(&writer, "#define HINT _Pragma(\"unroll\")\n#define ARGS int *a, int n\nvoid idle(int n) {");
        emit_statement(&writer, 3, false);
        emit(&writer, "}\n#if TUNED\nkernel void k(ARGS) {\n#else\nkernel void k(int *a, int n) {\n#endif\n");
        emit_statement(&writer, 6, true);
        emit(&writer, "}\n");
        AUTO_BUF text = writer.text;
        AUTO_BUF expected = writer.loops;

        AUTO(rewrite_free) struct rewrite *rewrite =
            rewrite_scan(text.data, "k", (const char *[]){"TUNED"}, 1);
        AUTO(free) char *probe = rewrite_probe(rewrite);
        rewrite_resolve(rewrite, NULL);
        AUTO_BUF found = {0};
        size_t count, count_after;
        const struct loop *loops = rewrite_loops(rewrite, &count);
        for (size_t i = 0; i < count; i++)
            buf_printf(&found, "%s ", loops[i].name);
        if (!str_eq(buf_text(&found), buf_text(&expected)))
            fail_msg("found %s for %s in:\n%s", buf_text(&found), buf_text(&expected), text.data);

        AUTO(free) char *variant = edit_all(rewrite, UNROLL_NO_HINT);
        assert_same_lines(text.data, probe);
        assert_same_lines(text.data, variant);
        AUTO(rewrite_free) struct rewrite *again = rewrite_scan(variant, "k", NULL, 0);
        rewrite_resolve(again, NULL);
        const struct loop *after = rewrite_loops(again, &count_after);
        assert_int_equal(count_after, count);
        for (size_t i = 0; i < count; i++)
            assert_false(after[i].has_hint);
    }
}

static void exercise(const char *text)
{
    AUTO(rewrite_free) struct rewrite *rewrite = rewrite_scan(text, "k", (const char *[]){"TUNED"}, 1);
    free(rewrite_probe(rewrite));
    rewrite_resolve(rewrite, NULL);
    free(edit_all(rewrite, 2));
    AUTO(free) char *same = rewrite_apply(rewrite, &(struct edits){0});
    assert_true(str_eq(same, text));
}

TEST(nonsense_is_survived)
{
    static const char *const words[] = {"kernel void k(",
                                        "k",
                                        "a",
                                        "n",
                                        "M",
                                        "M(",
                                        "for(",
                                        "while(",
                                        "do",
                                        "if(",
                                        "else",
                                        "(",
                                        ")",
                                        ")",
                                        "{",
                                        "}",
                                        "[",
                                        "]",
                                        ";",
                                        ",",
                                        "*",
                                        "##",
                                        "#",
                                        "\\\n",
                                        "\n",
                                        "\"",
                                        "_Pragma(",
                                        "\"unroll\"",
                                        "...",
                                        "\n#if TUNED\n",
                                        "\n#else\n",
                                        "\n#endif\n",
                                        "\n#define M ",
                                        "\n#define M(a,n)",
                                        "\n#pragma unroll\n",
                                        "\n#line 1\n"};
    for (uint64_t seed = 0; seed < 5000; seed++) {
        struct rng rng = {seed};
        AUTO_BUF text = {0};
        for (int i = 0; i < 50; i++)
            buf_printf(&text, "%s ", words[rng_below(&rng, COUNT(words))]);
        exercise(text.data);
    }
}

/* With a quadratic pass this would not end. */
TEST(long_and_deep_sources_are_survived)
{
    /* A start, and two parts that are each repeated. "%1$d" counts the repeats and "%2$d" is one more. */
    static const char *const shapes[][3] = {
        {"kernel void k() {", "for (;;) ", "#elif A\n;"},
        {"kernel void k() {", "\n#if A\nif (a) {", "\n#else\n)}\n#endif"},
        {"kernel void k(\n", "int a%1$d,\n", "#if A\n) {}\n#endif\n"},
        {"kernel void k(\n", "int a%1$d,\n#if A\n) {\n#endif\n", ""},
        {"kernel void k() {\n", "#pragma unroll\n", "#if A\nfor (;;);\n#endif\n"},
        {"", "#define M%1$d M%2$d M%2$d\n", "M0 k() { M0 }\n"},
        {"#define M(x) x x\n", "M(", ");"},
        {"#define C(x, y) x##y\nkernel void k() { C(f, 1)(); }", "void f%1$d() { for (;;) f%2$d(); }\n", ""},
        {"", "#define M for (;;)\n", "kernel void k(int n) { M; }\n"},
    };
    for (size_t i = 0; i < COUNT(shapes); i++) {
        AUTO_BUF text = {0};
        buf_puts(&text, shapes[i][0]);
        for (int part = 1; part < 3; part++)
            for (int repeat = 0; repeat < 50000; repeat++)
                buf_printf(&text, shapes[i][part], repeat, repeat + 1);
        exercise(text.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generated_loops_are_found_and_lines_are_kept),
        cmocka_unit_test(nonsense_is_survived),
        cmocka_unit_test(long_and_deep_sources_are_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
