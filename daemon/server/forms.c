#include "daemon/server/forms.h"

#include "common/variant/size_class.h"

bool has_form(const json_t *json, struct error *err, const char *format, ...)
{
    json_error_t slip;
    va_list keys;
    va_start(keys, format);
    int status = json_vunpack_ex((json_t *)json, &slip, JSON_VALIDATE_ONLY, format, keys);
    va_end(keys);
    return status == 0 || FAIL(err, ERR_USAGE, "%s", slip.text);
}

bool check_each(const json_t *parent, const char *key, check_item *check, struct error *err)
{
    const json_t *list = json_object_get(parent, key);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!check(json_array_get(list, i), err))
            return FAIL_AT(err, "%s[%zu]", key, i);
    return true;
}

bool check_raced(const json_t *row, struct error *err)
{
    if (!has_form(row, err, "{s:{}, s:I, s:F}", "class", "rank", "speedup"))
        return false;
    struct size_class size_class;
    if (!size_class_from_json(json_object_get(row, "class"), &size_class) ||
        json_object_size(json_object_get(row, "class")) != 2)
        return FAIL(err, ERR_USAGE, "class: is no size class");
    return json_get_number(row, "speedup") >= 0 || FAIL(err, ERR_USAGE, "speedup: must not be negative");
}
