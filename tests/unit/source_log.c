#include "common/base/mem.h"
#include "common/source/log.h"
#include "tests/unit/unit.h"

static const char text[] = "#line 1 \"main.cl\"\n"
                           "first\n"
                           "#line 1 \"sub/part.h\"\n"
                           "/*\n"
                           "#line 90 \"comment\"\n"
                           "*/ third\n"
                           "#line 3 \"main.cl\"\n"
                           "#define inserted\n"
                           "#line 3\n"
                           "third\n";

TEST(nvidias_places_become_the_users)
{
    AUTO(free) char *log = log_relabel("<kernel>:2:1: a\n<kernel>:6:4: b\n<kernel>:10:1: c", text);
    assert_string_equal(log, "main.cl:1:1: a\nsub/part.h:3:4: b\nmain.cl:3:1: c");
}

TEST(other_places_stay)
{
    static const char given[] = "main.cl:2:1: a\n<kernel>:1:1: b <kernel>: c";
    AUTO(free) char *log = log_relabel(given, text);
    AUTO(free) char *plain = log_relabel("<kernel>:2:1: a", "no\ndirective\n");
    assert_string_equal(log, given);
    assert_string_equal(plain, "<kernel>:2:1: a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nvidias_places_become_the_users),
        cmocka_unit_test(other_places_stay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
