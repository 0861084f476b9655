#include "common/base/error.h"
#include "common/base/hash.h"
#include "common/base/text.h"
#include "tests/unit/unit.h"

TEST(only_bytes_that_are_not_utf8_are_repaired)
{
    char text[] = "caf\xc3\xa9 \xe9 \xc0\xaf \xed\xa0\x80 \xf0\x9f\x98\x80 \xe2\x82";
    assert_string_equal(text_repair(text), "caf\xc3\xa9 ? ?? ??? \xf0\x9f\x98\x80 ??");
}

TEST(hex_goes_both_ways)
{
    AUTO(free) char *hex = text_to_hex("\x00\xff\x10", 3);
    AUTO_BUF bytes = {0};
    assert_string_equal(hex, "00ff10");
    assert_true(text_from_hex("00FF10", &bytes));
    assert_memory_equal(bytes.data, "\x00\xff\x10", 3);
    assert_false(text_from_hex("0", &bytes) || text_from_hex("0g", &bytes));
    assert_int_equal(bytes.size, 3);
}

TEST(a_slip_suggests_a_name_and_a_stranger_none)
{
    const char *names[] = {"global", "local", "budget"};
    assert_string_equal(text_nearest("Locl", names, 3), "local");
    assert_null(text_nearest("parameters", names, 3));
    assert_string_equal(text_nearest("lcoal", names, 3), "local");
    assert_null(text_nearest("total", names, 3));
    assert_null(text_nearest("gadget", names, 3));
    assert_string_equal(text_nearest("wg", (const char *[]){"WG"}, 1), "WG");
    assert_null(text_nearest("VW", (const char *[]){"WG", "V"}, 2));
}

TEST(a_message_cut_short_is_still_utf8_and_may_quote_itself)
{
    AUTO_BUF text = {0};
    for (int i = 0; i < 3000; i++)
        buf_puts(&text, "\xc3\xa9");
    struct error err;
    error_set(&err, ERR_BAD_JOB, "%s", text.data);
    error_prefix(&err, "a.json");
    AUTO_JSON *json = json_string(err.message);
    assert_non_null(json);
    assert_true(str_starts(err.message, "a.json: \xc3\xa9"));
    assert_int_equal(error_exit_status(error_from_name(error_name(err.code))), 2);
}

TEST(a_hash_ignores_the_order_of_keys)
{
    AUTO_JSON *a = JSON("{s:i, s:i}", "m", 1, "n", 2), *b = JSON("{s:i, s:i}", "n", 2, "m", 1);
    assert_string_equal(hash_json(a).hex, hash_json(b).hex);
    /* Keys are stored, so the function must stay XXH3-128. */
    assert_string_equal(hash_bytes("", 0).hex, "99aa06d3014798d86001c324468d497f");
    assert_false(hash_is_valid("../aa06d3014798d86001c324468d497"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_bytes_that_are_not_utf8_are_repaired),
        cmocka_unit_test(hex_goes_both_ways),
        cmocka_unit_test(a_slip_suggests_a_name_and_a_stranger_none),
        cmocka_unit_test(a_message_cut_short_is_still_utf8_and_may_quote_itself),
        cmocka_unit_test(a_hash_ignores_the_order_of_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
