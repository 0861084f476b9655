#include "client/cli/run/touched.h"

#include "common/base/text.h"
#include "common/facts/extents.h"
#include "common/facts/poly.h"

#include <math.h>

/* A buffer is cut only if that spares half of it, and keeps a margin. */
enum { LARGE_BYTES = 64 << 10, MARGIN_BYTES = 4096 };

struct numbers {
    struct algebra algebra;
    json_t *by_name;
};

static void numbers_clear(struct numbers *numbers)
{
    algebra_clear(&numbers->algebra);
    json_decref(numbers->by_name);
}

static const struct poly *number_named(void *context, const char *name)
{
    struct numbers *numbers = context;
    const json_t *number = json_object_get(numbers->by_name, name);
    return number ? poly_number(&numbers->algebra, json_integer_value(number)) : NULL;
}

static void name_size(json_t *by_name, const char *format, size_t dim, json_int_t size)
{
    char name[32];
    snprintf(name, sizeof name, format, dim);
    json_object_set_new(by_name, name, json_integer(size));
}

static json_int_t size_along(const json_t *launch, const char *key, size_t dim, json_int_t otherwise)
{
    const json_t *size = json_array_get(json_object_get(launch, key), dim);
    return size ? json_integer_value(size) : otherwise;
}

/* False if an integer is negative, since extents then do not hold. */
static bool name_integer(json_t *by_name, const struct arg_facts *declared, const json_t *seen)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF bytes = {0};
    const char *hex = json_get_text(seen, "bytes");
    struct type type;
    if (declared->kind != ARG_VALUE || !hex || !type_from_json(&arena, declared->type, &type) ||
        !text_from_hex(hex, &bytes) || bytes.size != type.size)
        return true;
    for (const struct lane *lane = type.lanes; lane < type.lanes + type.lane_count; lane++) {
        double number = value_number(scalar_load(lane->scalar, bytes.data + lane->offset));
        if (scalar_is_float(lane->scalar) || number >= 0x1p53)
            continue;
        if (number < 0)
            return false;
        if (type.lane_count == 1)
            json_object_set_new(by_name, declared->name, json_integer((json_int_t)number));
    }
    return true;
}

/* NULL if the extents say nothing of this launch. */
static json_t *name_numbers(const struct facts *facts, const json_t *launch)
{
    AUTO_JSON *by_name = json_object();
    if (facts->sees_group && !json_array_size(json_object_get(launch, "local")))
        return NULL;
    for (size_t dim = 0; dim < 3; dim++) {
        json_int_t local = MAX(size_along(launch, "local", dim, 1), 1);
        name_size(by_name, NAME_LOCAL_SIZE, dim, local);
        name_size(by_name, NAME_NUM_GROUPS, dim, (size_along(launch, "global", dim, 1) + local - 1) / local);
        name_size(by_name, NAME_GLOBAL_OFFSET, dim, size_along(launch, "offset", dim, 0));
    }
    for (size_t i = 0; i < facts->arg_count; i++)
        if (!name_integer(by_name, &facts->args[i], json_array_get(json_object_get(launch, "args"), i)))
            return NULL;
    return TAKE(by_name);
}

/* In bytes; infinite if it is not known. */
static double reach(struct numbers *numbers, const json_t *extent)
{
    const json_t *ends = json_object_get(extent, "ends");
    if (!numbers->by_name || !json_array_size(ends) || json_get_bool(extent, "unknown"))
        return INFINITY;
    double farthest = 0;
    for (size_t i = 0; i < json_array_size(ends); i++) {
        const json_t *bound = json_array_get(ends, i);
        double least = INFINITY;
        for (size_t b = 0; b < json_array_size(bound); b++) {
            const struct poly *end =
                poly_from_json(&numbers->algebra, json_array_get(bound, b), number_named, numbers);
            least = fmin(least, poly_evaluate(&numbers->algebra, end, NULL));
        }
        farthest = fmax(farthest, least);
    }
    return farthest;
}

json_t *touched_by_launch(const struct facts *facts, const json_t *launch)
{
    SCOPED(numbers_clear) struct numbers numbers = {.by_name = name_numbers(facts, launch)};
    json_t *answer = json_array();
    for (size_t i = 0; i < facts->arg_count; i++) {
        const struct arg_facts *arg = &facts->args[i];
        const json_t *extent =
            json_object_get(json_array_get(json_object_get(facts->json, "args"), i), "extent");
        json_t *use = JSON("{s:b, s:b}", "is_touched", arg->uses != 0, "is_written",
                           (arg->uses & (USE_WRITTEN | USE_ATOMIC)) != 0);
        double whole = json_get_number(json_array_get(json_object_get(launch, "args"), i), "buffer");
        double element = (double)MAX(arg->size, 1);
        double bytes = ceil((reach(&numbers, extent) + MARGIN_BYTES) / element) * element;
        if (whole >= LARGE_BYTES && bytes <= whole / 2)
            json_object_set_new(use, "bytes", json_integer((json_int_t)bytes));
        json_array_append_new(answer, use);
    }
    return answer;
}

void touched_drop_others(const struct facts *facts, json_t *launch)
{
    for (size_t i = 0; i < facts->arg_count; i++) {
        const struct arg_facts *arg = &facts->args[i];
        json_t *seen = json_array_get(json_object_get(launch, "args"), i);
        if (arg->uses || json_get_int(seen, "buffer") < LARGE_BYTES)
            continue;
        json_object_set_new(seen, "buffer", json_integer((json_int_t)MAX(arg->size, 1)));
        json_object_del(seen, "fill");
        json_object_del(seen, "expect");
    }
}

static bool is_only_written(const struct arg_facts *arg)
{
    return (arg->uses & ~USE_VOLATILE) == USE_WRITTEN;
}

/* Integers might be indices, and other ones could lead the kernel astray. */
static bool is_floating_output(const struct arg_facts *arg)
{
    enum scalar scalar;
    return (arg->uses & USE_WRITTEN) && type_lanes_named(json_string_value(arg->type), &scalar) &&
           scalar_is_float(scalar);
}

bool touched_clear_outputs(const struct facts *facts, bool even_if_read, json_t *launch)
{
    bool has_one = false;
    for (size_t i = 0; i < facts->arg_count; i++)
        if (is_only_written(&facts->args[i]) || (even_if_read && is_floating_output(&facts->args[i])))
            has_one |= json_object_del(json_array_get(json_object_get(launch, "args"), i), "fill") == 0;
    return has_one;
}

void touched_fill_outputs(const struct facts *facts, json_t *args)
{
    for (size_t i = 0; i < facts->arg_count; i++) {
        json_t *arg = json_array_get(args, i);
        if (is_only_written(&facts->args[i]) && json_object_get(arg, "count"))
            json_object_set_new(arg, "fill", JSON("{s:i, s:i}", "min", 1, "max", 100));
    }
}
