#include "common/variant/fixed.h"

#include "common/base/text.h"
#include "common/variant/config.h"

static const char *const kind_names[] = {[ARG_VALUE] = "value",
                                         [ARG_BUFFER] = "buffer",
                                         [ARG_LOCAL] = "local",
                                         [ARG_IMAGE] = "image",
                                         [ARG_SAMPLER] = "sampler"};
static const char *const check_names[] = {
    [CHECK_ELEMENTS] = "elements", [CHECK_SUM] = "sum", [CHECK_SCRATCH] = "scratch"};

/* `count` if it is none of them. */
static size_t find_name(const char *name, const char *const *names, size_t count)
{
    size_t i = 0;
    while (i < count && !str_eq(name, names[i]))
        i++;
    return i;
}

/* As a job writes it. */
static json_t *type_to_json(const struct type *type)
{
    if (!type->is_struct)
        return json_string(type->name);
    if (!type->field_count)
        return json_integer((json_int_t)type->size);
    json_t *fields = json_array();
    for (const struct field *field = type->fields; field < type->fields + type->field_count; field++)
        json_array_append_new(fields, JSON("{s:s, s:o, s:I}", "name", field->name, "type",
                                           type_to_json(&field->type), "count", (json_int_t)field->count));
    return fields;
}

json_t *kernel_args_to_json(struct kernel_args args)
{
    json_t *list = json_array();
    for (const struct arg *arg = args.at; arg < args.at + args.count; arg++) {
        json_t *json = JSON("{s:s, s:s, s:o, s:s, s:b, s:b}", "name", arg->name, "kind",
                            kind_names[arg->kind], "type", type_to_json(&arg->type), "check",
                            check_names[arg->check], "specialize", arg->specialize, "ranged", arg->ranged);
        if (arg->kind == ARG_IMAGE)
            json_object_set_new(json, "image",
                                JSON("{s:i, s:i, s:i, s:b}", "dims", (int)arg->image.dims, "channel_order",
                                     (int)arg->image.channel_order, "channel_type",
                                     (int)arg->image.channel_type, "normalized", arg->image.normalized));
        json_array_append_new(list, json);
    }
    return list;
}

static bool read_type(struct arena *arena, json_t *json, struct type *out)
{
    if (!json_is_integer(json))
        return type_from_json(arena, json, out);
    json_int_t size = json_integer_value(json);
    if (size < 1 || size > JOB_MAX_VALUE_BYTES)
        return false;
    *out = type_opaque(arena, size);
    return true;
}

static bool read_arg(struct arena *arena, const json_t *json, struct arg *arg)
{
    size_t kind = find_name(json_get_text(json, "kind"), kind_names, COUNT(kind_names));
    size_t check = find_name(json_get_text(json, "check"), check_names, COUNT(check_names));
    const json_t *image = json_object_get(json, "image");
    *arg = (struct arg){.name = json_get_text(json, "name"),
                        .kind = kind,
                        .check = check,
                        .specialize = json_get_bool(json, "specialize"),
                        .ranged = json_get_bool(json, "ranged"),
                        .image = {.dims = json_get_int(image, "dims"),
                                  .channel_order = json_get_int(image, "channel_order"),
                                  .channel_type = json_get_int(image, "channel_type"),
                                  .normalized = json_get_bool(image, "normalized")}};
    return arg->name && kind < COUNT(kind_names) && check < COUNT(check_names) && arg->image.dims <= 3 &&
           (kind == ARG_SAMPLER || read_type(arena, json_object_get(json, "type"), &arg->type));
}

bool kernel_args_from_json(struct arena *arena, const json_t *json, struct kernel_args *out)
{
    size_t count = json_array_size(json);
    if (!json_is_array(json) || count > JOB_MAX_ARGS)
        return false;
    struct arg *args = ARENA_ARRAY(arena, struct arg, count);
    for (size_t i = 0; i < count; i++)
        if (!read_arg(arena, json_array_get(json, i), &args[i]))
            return false;
    *out = (struct kernel_args){args, count};
    return true;
}

static bool fix_arg(struct arena *arena, const struct job *job, size_t i, const struct scope *scope,
                    struct fixed_arg *out, struct error *err)
{
    const struct arg *arg = &job->args[i];
    if (!arg_size(job, i, scope, &out->size, err))
        return false;
    if (arg->kind == ARG_IMAGE)
        return arg_image_size(job, i, scope, out->region, err);
    if (!arg_is_derived(job, i))
        return true;
    unsigned char *value = ARENA_ARRAY(arena, unsigned char, arg->type.size);
    out->value = value;
    return arg_value(job, i, scope, value, err);
}

bool fixed_launch_of_job(struct arena *arena, const struct job *job, const struct scope *scope,
                         struct fixed_launch *out, struct error *err)
{
    struct fixed_launch launch = {.args = ARENA_ARRAY(arena, struct fixed_arg, job->arg_count)};
    if (!range_eval(job, scope, &launch.range, err))
        return false;
    for (size_t i = 0; i < job->arg_count; i++)
        if (!fix_arg(arena, job, i, scope, &launch.args[i], err))
            return false;
    *out = launch;
    return true;
}

json_t *fixed_launch_to_json(const struct fixed_launch *launch, struct kernel_args args)
{
    json_t *list = json_array();
    for (size_t i = 0; i < args.count; i++) {
        const struct fixed_arg *arg = &launch->args[i];
        AUTO(free) char *hex = arg->value ? text_to_hex(arg->value, args.at[i].type.size) : NULL;
        json_array_append_new(list,
                              JSON("{s:I, s:o*, s:s*}", "size", (json_int_t)arg->size, "region",
                                   arg->region[0] ? sizes_to_json(arg->region, 3) : NULL, "bytes", hex));
    }
    const struct range *range = &launch->range;
    return JSON("{s:o, s:o, s:o, s:o}", "global", sizes_to_json(range->global, range->dims), "local",
                sizes_to_json(range->local, range->dims), "offset", sizes_to_json(range->offset, range->dims),
                "args", list);
}

/* Takes a list of `count`, or none. */
static bool read_sizes(const json_t *list, size_t count, size_t out[3])
{
    if (!list || json_is_null(list))
        return true;
    for (size_t i = 0; i < count; i++) {
        const json_t *size = json_array_get(list, i);
        if (!json_is_integer(size) || json_integer_value(size) < 0)
            return false;
        out[i] = json_integer_value(size);
    }
    return json_array_size(list) == count;
}

bool range_from_json(const json_t *json, struct range *out)
{
    size_t dims = json_array_size(json_object_get(json, "global")), global[3], local[3] = {0},
           offset[3] = {0};
    if (dims < 1 || dims > 3 || !read_sizes(json_object_get(json, "global"), dims, global) ||
        !read_sizes(json_object_get(json, "local"), dims, local) ||
        !read_sizes(json_object_get(json, "offset"), dims, offset))
        return false;
    *out = range_from_call(dims, offset, global, local[0] ? local : NULL);
    return true;
}

const unsigned char *bytes_from_json(struct arena *arena, const json_t *hex, size_t size)
{
    AUTO_BUF bytes = {0};
    if (!json_is_string(hex) || !text_from_hex(json_string_value(hex), &bytes) || bytes.size != size)
        return NULL;
    return arena_own(arena, buf_take(&bytes));
}

bool fixed_launch_from_json(struct arena *arena, const json_t *json, struct kernel_args args,
                            struct fixed_launch *out)
{
    const json_t *list = json_object_get(json, "args");
    struct fixed_launch launch = {.args = ARENA_ARRAY(arena, struct fixed_arg, args.count)};
    if (!range_from_json(json, &launch.range) || json_array_size(list) != args.count)
        return false;
    for (size_t i = 0; i < args.count; i++) {
        const json_t *given = json_array_get(list, i), *hex = json_object_get(given, "bytes");
        struct fixed_arg *arg = &launch.args[i];
        arg->size = json_get_int(given, "size");
        arg->value = args.at[i].kind == ARG_VALUE ? bytes_from_json(arena, hex, args.at[i].type.size) : NULL;
        if ((hex && !arg->value) || !read_sizes(json_object_get(given, "region"), 3, arg->region))
            return false;
    }
    *out = launch;
    return true;
}
