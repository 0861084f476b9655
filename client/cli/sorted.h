#pragma once

#include "common/base/json.h"

/* A sorted copy of an array. `order` is given two `json_t *const *`. */
static inline json_t *json_sorted(const json_t *array, int (*order)(const void *, const void *))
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
