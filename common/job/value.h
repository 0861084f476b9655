/* What an expression yields and a parameter holds. Integers are wide enough for every long and ulong. */
#pragma once

#include "common/base/json.h"

struct value {
    enum { VALUE_INT, VALUE_REAL, VALUE_TEXT } kind;
    union {
        __int128 integer;
        double real;
        const char *text; /* borrowed, as a rule from the job */
    };
};

static inline struct value value_int(__int128 integer)
{
    return (struct value){VALUE_INT, .integer = integer};
}

static inline struct value value_real(double real)
{
    return (struct value){VALUE_REAL, .real = real};
}

/* NAN for text. */
double value_number(struct value value);
/* As in Python, 2 equals 2.0. */
bool value_equal(struct value a, struct value b);

/* Numbers, booleans (as 0 and 1) and strings, whose text stays `json`'s. False for anything else. */
bool value_from_json(const json_t *json, struct value *out);
/* An integer beyond int64_t becomes a string of its digits. */
json_t *value_to_json(struct value value);
/* As it stands after -DNAME=: exact, whatever the locale, and a real always with a point or an exponent. */
void value_print(struct value value, struct buf *out);
