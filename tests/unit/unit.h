/* cmocka, after the headers that it needs. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_contains(text, part)                                        \
    do {                                                                   \
        const char *whole_ = (text);                                       \
        if (!whole_ || !strstr(whole_, (part)))                            \
            fail_msg("\"%s\" lacks \"%s\"", whole_ ? whole_ : "", (part)); \
    } while (0)
