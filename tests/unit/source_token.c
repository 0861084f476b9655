#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/source/source.h"
#include "common/source/token.h"
#include "tests/unit/unit.h"

/* The tokens with a bar after each; the end of a directive is "$". The caller frees. */
static char *split(const char *text)
{
    AUTO_BUF out = {0};
    AUTO_BUF word = {0};
    struct lexer lexer = {.text = text};
    for (struct token token; (token = token_next(&lexer)).kind != TOKEN_END;)
        buf_printf(&out, "%s|", token.kind == TOKEN_DIRECTIVE_END ? "$" : token_spell(text, token, &word));
    return buf_take(&out);
}

TEST(tokens)
{
    const char *cases[][2] = {
        {"for(i=1e+3f;x->y)", "for|(|i|=|1e+3f|;|x|-|>|y|)|"},
        {"a/* for */b// for\nc/ /d", "a|b|c|/|/|d|"},
        {"\"a\\\"/*\" '\\'' '\"' \"\\\\\"x", "\"a\\\"/*\"|'\\''|'\"'|\"\\\\\"|x|"},
        {"don't {\n}", "don|'t {|}|"},
        {"fo\\\nr // c \\ \n still\nx /\\\n* c *\\\n/y", "for|x|y|"},
        {"/**/ # define A(x) #x a##b /*\n*/ c \\\n d\ne # f", "#|define|A|(|x|)|#|x|a|##|b|c|d|$|e|#|f|"},
        {"#endif", "#|endif|$|"},
        {"/*/ x", ""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO(free) char *got = split(cases[i][0]);
        assert_string_equal(got, cases[i][1]);
    }
}

TEST(property_continuations_change_nothing_but_lines)
{
    static const char alphabet[] = "ab1e+./*\"'# \n(";
    for (uint64_t seed = 0; seed < 3000; seed++) {
        struct rng rng = {seed};
        AUTO_BUF plain = {0};
        AUTO_BUF spliced = {0};
        for (int i = 0; i < 40; i++) {
            char c = alphabet[rng_below(&rng, sizeof alphabet - 1)];
            buf_add(&plain, &c, 1);
            buf_printf(&spliced, "%c%s", c, rng_below(&rng, 4) ? "" : "\\\n");
        }
        AUTO(free) char *expected = split(plain.data);
        AUTO(free) char *got = split(spliced.data);
        assert_string_equal(got, expected);

        struct lexer lexer = {.text = spliced.data};
        uint32_t at = 0, line = 1;
        for (struct token token; (token = token_next(&lexer)).kind != TOKEN_END;) {
            while (at < token.start)
                line += spliced.data[at++] == '\n';
            assert_int_equal(token.line, line);
        }
    }
}

TEST(property_clean_text_is_utf8_and_stays_as_it_is)
{
    for (uint64_t seed = 0; seed < 3000; seed++) {
        struct rng rng = {seed};
        char bytes[24];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = "\xef\xbb\xbf\r\n\\a\xc3\xf0"[rng_below(&rng, 10)];
        AUTO_BUF once = {0};
        AUTO_BUF twice = {0};
        source_clean(bytes, sizeof bytes, &once);
        source_clean(once.data, once.size, &twice);
        assert_int_equal(strcspn(once.data, "\r"), once.size);
        assert_string_equal(once.data, text_repair(twice.data));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tokens),
        cmocka_unit_test(property_continuations_change_nothing_but_lines),
        cmocka_unit_test(property_clean_text_is_utf8_and_stays_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
