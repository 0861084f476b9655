#include "common/variant/size_class.h"

#include <inttypes.h>

/* A scalar's bucket is its value from FIRST_EXACT to LAST_EXACT. Above, 8-15 is 8, 16-31 is 9 and so on;
 * below, -2 to -3 is -2, -4 to -7 is -3 and so on. */
enum { FIRST_EXACT = -1, LAST_EXACT = 7, ABOVE = LAST_EXACT + 1 - 3, BELOW = 1, MAX_LOG = 63 };
enum { FAR = 1 << 16 };

static int log2_floor(uint64_t number)
{
    return MAX_LOG - __builtin_clzll(number | 1);
}

static bool is_exact(__int128 bucket)
{
    return bucket >= FIRST_EXACT && bucket <= LAST_EXACT;
}

struct size_class size_class_of(const struct range *range)
{
    struct size_class size_class = {(uint8_t)range->dims};
    for (size_t i = 0; i < range->dims; i++)
        size_class.global[i] = (int8_t)log2_floor(range->global[i]);
    return size_class;
}

static int scalar_bucket(__int128 value)
{
    if (is_exact(value))
        return (int)value;
    return value > 0 ? ABOVE + log2_floor((uint64_t)value) : -BELOW - log2_floor((uint64_t)-value);
}

void size_class_add_scalar(struct size_class *size_class, __int128 value)
{
    if (size_class->scalar_count < SIZE_CLASS_MAX_SCALARS)
        size_class->scalars[size_class->scalar_count++] = (int8_t)scalar_bucket(value);
}

static unsigned steps_between(int a, int b, int near)
{
    int steps = abs(a - b);
    return (unsigned)(steps > near ? FAR + steps : steps);
}

unsigned size_class_distance(const struct size_class *a, const struct size_class *b)
{
    if (a->dims != b->dims || a->scalar_count != b->scalar_count)
        return SIZE_CLASS_UNLIKE;
    unsigned distance = 0;
    /* A launch of one dimension often covers an area. */
    for (size_t i = 0; i < a->dims; i++)
        distance += steps_between(a->global[i], b->global[i], a->dims == 1 ? 2 : 1);
    for (size_t i = 0; i < a->scalar_count; i++) {
        bool is_flag = is_exact(a->scalars[i]) || is_exact(b->scalars[i]);
        distance += steps_between(a->scalars[i], b->scalars[i], is_flag ? 0 : 2);
    }
    return distance;
}

bool size_class_is_near(const struct size_class *a, const struct size_class *b)
{
    return size_class_distance(a, b) < FAR;
}

static json_t *buckets_to_json(const int8_t *buckets, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer(buckets[i]));
    return list;
}

json_t *size_class_to_json(const struct size_class *size_class)
{
    return JSON("{s:o, s:o}", "global", buckets_to_json(size_class->global, size_class->dims), "scalars",
                buckets_to_json(size_class->scalars, size_class->scalar_count));
}

static bool buckets_from_json(const json_t *list, size_t most, int lowest, int highest, int8_t *out,
                              uint8_t *count)
{
    if (!json_is_array(list) || json_array_size(list) > most)
        return false;
    for (*count = 0; *count < json_array_size(list); ++*count) {
        const json_t *item = json_array_get(list, *count);
        json_int_t bucket = json_integer_value(item);
        if (!json_is_integer(item) || bucket < lowest || bucket > highest)
            return false;
        out[*count] = (int8_t)bucket;
    }
    return true;
}

bool size_class_from_json(const json_t *json, struct size_class *out)
{
    struct size_class read = {0};
    if (!buckets_from_json(json_object_get(json, "global"), 3, 0, MAX_LOG, read.global, &read.dims) ||
        !buckets_from_json(json_object_get(json, "scalars"), SIZE_CLASS_MAX_SCALARS, -BELOW - MAX_LOG,
                           ABOVE + MAX_LOG, read.scalars, &read.scalar_count) ||
        !read.dims)
        return false;
    *out = read;
    return true;
}

static void describe_span(int log, bool negative, struct buf *out)
{
    uint64_t least = UINT64_C(1) << log, most = least + (least - 1);
    if (negative)
        buf_printf(out, "-%" PRIu64 " to -%" PRIu64, most, least);
    else if (least == most)
        buf_printf(out, "%" PRIu64, least);
    else
        buf_printf(out, "%" PRIu64 "-%" PRIu64, least, most);
}

void size_class_describe(const struct size_class *size_class, const char *const *names, struct buf *out)
{
    for (size_t i = 0; i < size_class->dims; i++) {
        buf_puts(out, i ? " x " : "");
        describe_span(size_class->global[i], false, out);
    }
    for (size_t i = 0; i < size_class->scalar_count; i++) {
        int bucket = (int)size_class->scalars[i];
        buf_printf(out, ", %s%s", names ? names[i] : "", names ? "=" : "");
        if (is_exact(bucket))
            buf_printf(out, "%d", bucket);
        else
            describe_span(bucket > 0 ? bucket - ABOVE : -bucket - BELOW, bucket < 0, out);
    }
}
