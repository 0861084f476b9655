/* Expressions yield what Python yields. */
#include "common/base/rng.h"
#include "common/expr/expr.h"
#include "tests/unit/unit.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>

static const char *const names[] = {"a", "b", NULL, "type", "order"};
static const struct value slots[] = {
    {VALUE_INT, .integer = 7},      {VALUE_INT, .integer = -2}, {VALUE_INT},
    {VALUE_TEXT, .text = "float4"}, {VALUE_REAL, .real = 2.5},
};

/* The value as printed, or the error's message. */
static const char *outcome(const char *text)
{
    static struct error err;
    struct arena arena = {0};
    struct value value;
    const struct expr *expr = expr_parse(&arena, text, names, COUNT(names), &err);
    if (expr && expr_eval(expr, slots, &value, &err))
        error_set(&err, ERR_NONE, "%s", value_show(value).text);
    else
        assert_int_equal(err.code, ERR_BAD_JOB);
    arena_clear(&arena);
    return err.message;
}

TEST(values_are_pythons)
{
    static const char *const cases[][2] = {
        {"1 + 2 * 3", "7"},
        {"10 - 3 - 2", "5"},
        {"a / 2", "3.5"},
        {"8 / 2", "4.0"},
        {"a // b", "-4"},
        {"a % b", "-1"},
        {"-a % 2", "1"},
        {"-a // 2", "-4"},
        {"-7.5 // 2", "-4.0"},
        {"-7.5 % 2", "0.5"},
        {"1 // 0.1", "9.0"},
        {"-2 ** 2", "-4"},
        {"2 ** -1", "0.5"},
        {"2 ** 3 ** 2", "512"},
        {"0 ** 0", "1"},
        {"2 ** 64 - 1", "18446744073709551615"},
        {"-2 ** 63 // -1", "9223372036854775808"},
        {"0xFFFFFFFFFFFFFFFF * 3 % 2 ** 64", "18446744073709551613"},
        {"0b101 + 0o17", "20"},
        {"1e3", "1000.0"},
        {".5e-1", "0.05"},
        {"0.1 + 0.2", "0.30000000000000004"},
        {"1e22", "1e+22"},
        {"1 < a <= 7", "1"},
        {"3 > 2 > 2", "0"},
        {"1 > 2 > 1 // 0", "0"},
        {"(3 > 2) > 2", "0"},
        {"2 == 2.0", "1"},
        {"2 ** 53 + 1 == 2.0 ** 53", "0"},
        {"0 or a", "7"},
        {"a and b", "-2"},
        {"0 and 1 // 0", "0"},
        {"a or 1 // 0", "7"},
        {"1 or 0 and 0", "1"},
        {"not a == 3", "1"},
        {"not not a", "1"},
        {"a > 1 && !(b > 0) || False", "1"},
        {"!a == 3", "0"},
        {"True + True", "2"},
        {"1 if a > 9 else 2 if b < 0 else 3", "2"},
        {"a if True else 1 // 0", "7"},
        {"type == 'float4'", "1"},
        {"type != \"float4\"", "0"},
        {"type == 4", "0"},
        {"type in ['float', 'float4']", "1"},
        {"a not in (1, 7,)", "0"},
        {"a in []", "0"},
        {"a in {1, 7}", "1"},
        {"a in range(7)", "0"},
        {"a in range(1, a + 1, 3)", "1"},
        {"b in range(4, -3, -2)", "1"},
        {"b not in range(4, -2, -2)", "1"},
        {"order in range(5)", "0"},
        {"(a, b) == (7, -2)", "1"},
        {"[a, type] != [7, 'float4']", "0"},
        {"(a, b) in [(7, 2), (1, -2)]", "0"},
        {"(a, b) not in ((7, 2), (7, -2))", "0"},
        {"pow(b, 3)", "-8"},
        {"a + 1 in [8] and b", "-2"},
        {"a & 3 == 3", "1"},
        {"1 | 2 ^ 3 & 4", "3"},
        {"1 << 2 + 1", "8"},
        {"~a", "-8"},
        {"-a >> 1", "-4"},
        {"min(a, b, 3)", "-2"},
        {"max(a, order)", "7"},
        {"abs(b)", "2"},
        {"int(-order)", "-2"},
        {"float(a)", "7.0"},
        {"-float('inf')", "-inf"},
        {"ceil_div(a, 2)", "4"},
        {"ceil_div(-a, 2)", "-3"},
        {"round_up(a, 4)", "8"},
        {"round_up(8, 4)", "8"},
        {" order\n* 2 ", "5.0"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        if (!str_eq(outcome(cases[i][0]), cases[i][1]))
            fail_msg("%s gave %s, not %s", cases[i][0], outcome(cases[i][0]), cases[i][1]);
}

TEST(errors_name_their_cause)
{
    static const char *const cases[][2] = {
        {"a // 0", "division by zero in \"a // 0\""},
        {"a % 0.0", "division by zero"},
        {"a / 0", "division by zero"},
        {"0 ** -1", "division by zero"},
        {"2 ** 127", "overflow"},
        {"1 << 1000", "overflow"},
        {"10.0 ** 400", "overflow"},
        {"int(1e300)", "overflow"},
        {"b ** 0.5", "root of a negative"},
        {"1 << b", "negative shift"},
        {"order & 1", "bit operator"},
        {"type + 1", "arithmetic on text"},
        {"type < 1", "text and a number"},
        {"rows", "unknown name \"rows\" (known: a, b, type, order)"},
        {"ordre", "did you mean \"order\""},
        {"sin(a)", "unknown function \"sin\""},
        {"abs(a, b)", "one argument"},
        {"min(a)", "two or more"},
        {"", "expected a value at the end"},
        {"(a", "expected \")\""},
        {"a b", "expected an operator before \"b\""},
        {"a = 1", "compare with =="},
        {"a ? 1 : 2", "if condition else"},
        {"a if b", "expected \"else\""},
        {"'a", "not closed"},
        {"a in 3", "a list"},
        {"a in range(1, 9, 0)", "step of 0"},
        {"a in range(order)", "integers"},
        {"a in range()", "one to three"},
        {"(a, b)", "a tuple"},
        {"(a, b) == 1", "a tuple"},
        {"1 == (a, b)", "a tuple"},
        {"(a, b) < (1, 2)", "a tuple"},
        {"(a, b) in [(1, 2, 3)]", "a tuple"},
        {"(a, b) in range(3)", "a tuple"},
        {"((a, b), 1) == ((a, b), 1)", "a tuple"},
        {"a in [1] + 1", "expected"},
        {"0x", "malformed"},
        {"999999999999999999999999999999999999999999", "too large"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_contains(outcome(cases[i][0]), cases[i][1]);
}

static const char *outcome_of_repeats(const char *part, size_t count)
{
    AUTO_BUF text = {0};
    for (size_t i = 0; i < count; i++)
        buf_puts(&text, part);
    buf_puts(&text, "1");
    return outcome(text.data);
}

TEST(nesting_is_limited_and_runs_are_not)
{
    static const char *const nesting[] = {"(", "-", "not ", "1**", "abs(", "1 if 1 else ", "1 in ["};
    for (size_t i = 0; i < COUNT(nesting); i++)
        assert_contains(outcome_of_repeats(nesting[i], 1000), "nested");
    assert_string_equal(outcome_of_repeats("1+", 8000), "8001");
    assert_contains(outcome_of_repeats("1+", 9000), "longer than");
}

/* Writes a random sum of products with as few brackets as precedence allows, and returns its value. */
static int64_t write_sum(struct rng *rng, unsigned depth, struct buf *text);

static int64_t write_factor(struct rng *rng, unsigned depth, struct buf *text)
{
    if (depth == 0 || rng_below(rng, 2)) {
        int64_t number = (int64_t)rng_below(rng, 19) - 9;
        buf_printf(text, "%" PRId64, number);
        return number;
    }
    buf_puts(text, "(");
    int64_t sum = write_sum(rng, depth - 1, text);
    buf_puts(text, ")");
    return sum;
}

static int64_t write_product(struct rng *rng, unsigned depth, struct buf *text)
{
    int64_t value = write_factor(rng, depth, text);
    for (uint64_t left = rng_below(rng, 3); left > 0; left--) {
        AUTO_BUF right = {0};
        int64_t factor = write_factor(rng, depth, &right);
        uint64_t op = factor == 0 ? 0 : rng_below(rng, 3);
        if (op == 0 && fabs((double)value * (double)factor) > 1e9)
            continue;
        buf_printf(text, " %s %s", (const char *[]){"*", "//", "%"}[op], right.data);
        int64_t quotient = op ? (int64_t)floor((double)value / (double)factor) : 0;
        value = op == 0 ? value * factor : op == 1 ? quotient : value - quotient * factor;
    }
    return value;
}

static int64_t write_sum(struct rng *rng, unsigned depth, struct buf *text)
{
    int64_t value = write_product(rng, depth, text);
    for (uint64_t left = rng_below(rng, 3); left > 0; left--) {
        bool add = rng_below(rng, 2);
        buf_puts(text, add ? "+" : " - ");
        value += (add ? 1 : -1) * write_product(rng, depth, text);
    }
    return value;
}

TEST(random_arithmetic_matches_a_model)
{
    struct rng rng = {1};
    for (int round = 0; round < 2000; round++) {
        AUTO_BUF text = {0};
        struct shown_value expected = value_show(value_int(write_sum(&rng, 2, &text)));
        if (!str_eq(outcome(text.data), expected.text))
            fail_msg("%s gave %s, not %s", text.data, outcome(text.data), expected.text);
    }
}

TEST(division_keeps_its_identities_at_every_width)
{
    struct rng rng = {2};
    for (int round = 0; round < 2000; round++) {
        struct shown_value operands[2];
        for (size_t i = 0; i < 2; i++) {
            __int128 wide = (__int128)(int64_t)rng_next(&rng) * (1 << 30);
            operands[i] = value_show(value_int(wide >> rng_below(&rng, 92) | 1));
        }
        const char *x = operands[0].text, *y = operands[1].text;
        AUTO(free) char *text = str_format("%s // %s * %s + %s %% %s == %s and 0 <= %s %% %s / %s <= 1", x, y,
                                           y, x, y, x, x, y, y);
        assert_string_equal(outcome(text), "1");
    }
}

TEST(values_survive_text_and_json)
{
    struct rng rng = {3};
    for (int round = 0; round < 2000; round++) {
        struct value values[] = {value_int(rng_next(&rng)), value_int((int64_t)rng_next(&rng)),
                                 value_real(ldexp(rng_unit(&rng) - 0.5, round - 1000))};
        for (size_t i = 0; i < COUNT(values); i++) {
            AUTO_JSON *json = value_to_json(values[i]);
            struct shown_value shown = value_show(values[i]);
            struct value from_json, from_text = value_from_text(shown.text);
            assert_true(value_from_json(json, &from_json));
            assert_true(from_json.kind == values[i].kind && value_equal(from_json, values[i]));
            assert_true(from_text.kind == values[i].kind && value_equal(from_text, values[i]));
        }
    }
}

TEST(a_decimal_comma_changes_nothing)
{
    if (!setlocale(LC_ALL, "de_DE"))
        fail_msg("there is no locale de_DE: run this with ctest, which makes one");
    const char *result = outcome("1.25 * 2");
    setlocale(LC_ALL, "C");
    assert_string_equal(result, "2.5");
}

static bool describe_alike(const char *first, const char *second)
{
    struct arena arena = {0};
    struct error err;
    AUTO_BUF a = {0};
    AUTO_BUF b = {0};
    expr_describe(expr_parse(&arena, first, names, COUNT(names), &err), &a);
    expr_describe(expr_parse(&arena, second, (const char *[]){"b", "a"}, 2, &err), &b);
    arena_clear(&arena);
    return str_eq(a.data, b.data);
}

TEST(descriptions_ignore_spelling_alone)
{
    assert_true(describe_alike("a*b*16", " (a * (b)) * 0x10"));
    assert_true(describe_alike("a && !b", "a and not b"));
    assert_false(describe_alike("a - b - 1", "a - (b - 1)"));
    assert_false(describe_alike("a < b < 1", "(a < b) < 1"));
    assert_false(describe_alike("a // b", "b // a"));
    assert_false(describe_alike("a / b", "a // b"));
}

TEST(uses_reports_slots)
{
    struct arena arena = {0};
    struct error err;
    const struct expr *expr = expr_parse(&arena, "1 if 0 else 2 in [max(b, 3)]", names, COUNT(names), &err);
    assert_true(expr_uses(expr, 1, 1) && expr_uses(expr, 0, 5));
    assert_false(expr_uses(expr, 0, 1) || expr_uses(expr, 2, 3) || expr_uses(expr, 1, 0) ||
                 expr_uses(NULL, 0, 5));
    arena_clear(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_pythons),
        cmocka_unit_test(errors_name_their_cause),
        cmocka_unit_test(nesting_is_limited_and_runs_are_not),
        cmocka_unit_test(random_arithmetic_matches_a_model),
        cmocka_unit_test(division_keeps_its_identities_at_every_width),
        cmocka_unit_test(values_survive_text_and_json),
        cmocka_unit_test(a_decimal_comma_changes_nothing),
        cmocka_unit_test(descriptions_ignore_spelling_alone),
        cmocka_unit_test(uses_reports_slots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
