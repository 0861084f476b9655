/* Which launches count as being of about one size. */
#include "common/variant/size_class.h"
#include "tests/unit/job_fixture.h"

static struct size_class class_of(size_t x, size_t y, __int128 scalar)
{
    struct range range = range_from_call(y ? 2 : 1, NULL, (size_t[]){x, y}, NULL);
    struct size_class size_class = size_class_of(&range);
    size_class_add_scalar(&size_class, scalar);
    return size_class;
}

static bool near(struct size_class a, struct size_class b)
{
    assert_int_equal(size_class_distance(&a, &b), size_class_distance(&b, &a));
    return size_class_is_near(&a, &b);
}

TEST(half_to_twice_a_size_is_near_and_eight_times_is_not)
{
    for (size_t n = 16; n < 5000; n++) {
        assert_true(near(class_of(n, n, n), class_of(n / 2, 2 * n, 2 * n)));
        assert_true(near(class_of(n * n, 0, n), class_of(4 * n * n, 0, n / 2)));
        assert_false(near(class_of(n, n, n), class_of(4 * n, n, n)));
        assert_false(near(class_of(n, 0, n), class_of(8 * n, 0, n)));
        assert_false(near(class_of(n, 0, n), class_of(n, 0, 8 * n)));
        assert_false(near(class_of(n, 0, n), class_of(n, 1, n)));
    }
}

TEST(each_value_of_a_flag_is_apart)
{
    for (int a = -2; a <= 8; a++)
        for (int b = -2; b <= 8; b++)
            assert_int_equal(near(class_of(64, 0, a), class_of(64, 0, b)), a == b);
}

TEST(a_class_is_told_in_words_and_kept_as_json)
{
    const struct {
        struct size_class size_class;
        const char *text;
    } cases[] = {
        {class_of(1000, 1, 2), "512-1023 x 1, n=2"},
        {class_of(64, 0, 8), "64-127, n=8-15"},
        {class_of(1, 0, -5), "1, n=-7 to -4"},
        {class_of(1, 0, UINT64_MAX), "1, n=9223372036854775808-18446744073709551615"},
        {class_of(1, 0, INT64_MIN), "1, n=-18446744073709551615 to -9223372036854775808"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_BUF text = {0};
        size_class_describe(&cases[i].size_class, (const char *[]){"n"}, &text);
        assert_string_equal(text.data, cases[i].text);
        AUTO_JSON *json = size_class_to_json(&cases[i].size_class);
        struct size_class read;
        assert_true(size_class_from_json(json, &read));
        assert_true(size_class_equal(&read, &cases[i].size_class));
    }
    AUTO_JSON *wide = object_of("'global': [64], 'scalars': []"),
              *flat = object_of("'global': [], 'scalars': []");
    struct size_class read;
    assert_false(size_class_from_json(wide, &read) || size_class_from_json(flat, &read));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(half_to_twice_a_size_is_near_and_eight_times_is_not),
        cmocka_unit_test(each_value_of_a_flag_is_apart),
        cmocka_unit_test(a_class_is_told_in_words_and_kept_as_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
