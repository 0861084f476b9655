#include "common/base/json.h"

#include "common/base/text.h"

#include <math.h>

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

int64_t json_get_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

double json_get_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

double json_get_number_or_nan(const json_t *object, const char *key)
{
    const json_t *number = json_object_get(object, key);
    return json_is_number(number) ? json_number_value(number) : NAN;
}

bool json_get_bool(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

json_t *json_from_text(const char *text)
{
    if (!text)
        return json_null();
    AUTO(free) char *copy = text_repair(str_dup(text));
    return mem_must(json_string_nocheck(copy));
}

json_t *json_from_number(double number)
{
    return isfinite(number) ? mem_must(json_real(number)) : json_null();
}

bool json_array_holds(const json_t *array, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_equal(json_array_get(array, i), value))
            return true;
    return false;
}

bool json_array_add_once(json_t *array, json_t *value)
{
    return !json_array_holds(array, value) && json_array_append(array, value) == 0;
}

json_t *json_array_sorted(const json_t *array, int (*order)(const void *, const void *))
{
    size_t count = json_array_size(array);
    AUTO(free) json_t **items = NEW_ARRAY(json_t *, count);
    for (size_t i = 0; i < count; i++)
        items[i] = json_array_get(array, i);
    qsort(items, count, sizeof *items, order);
    json_t *sorted = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append(sorted, items[i]);
    return sorted;
}

static int append(const char *bytes, size_t size, void *out)
{
    buf_add(out, bytes, size);
    return 0;
}

void json_append(struct buf *out, const json_t *value)
{
    json_dump_callback(value, append, out, JSON_COMPACT | JSON_ENCODE_ANY);
}

char *json_compact(const json_t *value)
{
    return mem_must(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY));
}

char *json_canonical(const json_t *value)
{
    return mem_must(json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_SORT_KEYS));
}
