#include "client/layer/memo.h"

/* Enough for all of a kernel's classes. Six such lists fit in the daemon's limit for a memo. */
enum { MOST_CODES = 200 };

json_t *memo_in_force(const json_t *memo, uint32_t stamp, bool has_results)
{
    json_t *kept = json_is_object(memo) ? mem_must(json_deep_copy(memo)) : json_object();
    if (json_get_int(kept, "stamp") != stamp) {
        AUTO_JSON *old = kept;
        kept = JSON("{s:O*, s:O*, s:O*}", "job", json_object_get(old, "job"), "resumed",
                    json_object_get(old, "resumed"), "steady", json_object_get(old, "steady"));
    }
    json_object_set_new(kept, "stamp", json_integer(stamp));
    /* Its result has been removed. */
    if (!has_results && !json_object_get(kept, "job"))
        json_object_del(kept, "tuned");
    return kept;
}

size_t memo_count(const json_t *memo, const char *list, uint32_t code)
{
    const json_t *codes = json_object_get(memo, list);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(codes); i++)
        count += json_integer_value(json_array_get(codes, i)) == code;
    return count;
}

void memo_add(json_t *memo, const char *list, uint32_t code)
{
    if (!json_is_array(json_object_get(memo, list)))
        json_object_set_new(memo, list, json_array());
    json_t *codes = json_object_get(memo, list);
    json_array_append_new(codes, json_integer(code));
    if (json_array_size(codes) > MOST_CODES)
        json_array_remove(codes, 0);
}

bool memo_is_light(const json_t *memo, uint32_t class, uint64_t launches)
{
    return memo_count(memo, "light", class) && launches / 4 <= (uint64_t)json_get_int(memo, "launches");
}

bool memo_is_settled(const json_t *memo, uint32_t class, uint64_t launches)
{
    return memo_count(memo, "tuned", class) || memo_count(memo, "failed", class) ||
           memo_is_light(memo, class, launches);
}
