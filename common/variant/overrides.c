#include "common/variant/overrides.h"

#include <limits.h>
#include <stdio.h>

struct parsing {
    struct arena *arena;
    struct launch_args args;
    struct error *err;
};

static bool parse_list(const struct parsing *in, const char *key, const json_t *list, const struct expr **out)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!(out[i] = launch_expr_parse(in->arena, json_array_get(list, i), in->args, false, in->err)))
            return FAIL_AT(in->err, "the variant's %s[%zu]", key, i);
    return true;
}

static bool parse_sizes(const struct parsing *in, const char *key, const json_t *list,
                        struct override_sizes *out)
{
    out->count = json_array_size(list);
    if (out->count < 1 || out->count > 3)
        return FAIL(in->err, ERR_BAD_JOB, "the variant's \"%s\" must have 1 to 3 sizes", key);
    return parse_list(in, key, list, out->at);
}

static bool refuse_key(const char *key, struct error *err)
{
    return FAIL(err, ERR_BAD_JOB, "the variant has a \"%s\" that this hone does not know", key);
}

static bool parse_local_bytes(const struct parsing *in, const json_t *sizes, struct overrides *out)
{
    const struct expr **exprs = ARENA_ARRAY(in->arena, const struct expr *, in->args.count);
    size_t known = 0;
    for (size_t i = 0; i < in->args.count; i++) {
        char position[32];
        snprintf(position, sizeof position, "arg%zu", i);
        const char *name = in->args.at[i].name ? in->args.at[i].name : position;
        const json_t *size = json_object_get(sizes, name);
        if (!size || in->args.at[i].kind != LAUNCH_ARG_LOCAL)
            continue;
        if (!(exprs[i] = launch_expr_parse(in->arena, size, in->args, true, in->err)))
            return FAIL_AT(in->err, "the variant's local_bytes.%s", name);
        known++;
    }
    out->local_bytes = exprs;
    return (json_is_object(sizes) && known == json_object_size(sizes)) || refuse_key("local_bytes", in->err);
}

static bool parse_member(const struct parsing *in, const char *key, const json_t *value,
                         struct overrides *out)
{
    if (str_eq(key, "global"))
        return parse_sizes(in, key, value, &out->global);
    if (str_eq(key, "offset"))
        return parse_sizes(in, key, value, &out->offset);
    if (str_eq(key, "local")) {
        out->driver_chooses_local = json_is_null(value);
        return out->driver_chooses_local || parse_sizes(in, key, value, &out->local);
    }
    if (str_eq(key, "local_bytes"))
        return parse_local_bytes(in, value, out);
    if (str_eq(key, "args") && json_is_array(value) && json_array_size(value) <= OVERRIDES_MAX_ARGS) {
        out->arg_count = json_array_size(value);
        return parse_list(in, key, value, out->args);
    }
    return (str_eq(key, "options") && json_is_string(value)) || refuse_key(key, in->err);
}

bool overrides_parse(struct arena *arena, const json_t *json, struct launch_args args, struct overrides *out,
                     struct error *err)
{
    if (json && !json_is_object(json))
        return FAIL(err, ERR_BAD_JOB, "the variant's overrides must be an object");
    const struct parsing in = {arena, args, err};
    struct overrides parsed = {0};
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)json, key, value)
        if (!parse_member(&in, key, value, &parsed))
            return false;
    *out = parsed;
    return true;
}

static bool eval_size(const struct launch_values *values, const struct expr *expr, size_t least, size_t *out,
                      struct error *err)
{
    struct value value;
    if (!expr_eval(expr, values->slots, &value, err))
        return false;
    if (value.kind != VALUE_INT || value.integer < (__int128)least || value.integer > SSIZE_MAX / 2)
        return err && FAIL(err, ERR_BAD_JOB, "\"%.200s\" is %s, which is not whole, %s or too large",
                           expr_text(expr), value_show(value).text, least ? "not positive" : "negative");
    *out = (size_t)value.integer;
    return true;
}

/* Leaves `out` alone if there are no sizes. Those beyond `dims` become `least`. */
static bool eval_sizes(const struct override_sizes *sizes, const char *key,
                       const struct launch_values *values, size_t dims, size_t least, size_t out[3],
                       struct error *err)
{
    if (sizes->count && sizes->count != dims)
        return err && FAIL(err, ERR_BAD_JOB, "the variant's \"%s\" must have %zu sizes", key, dims);
    for (size_t i = 0; sizes->count && i < 3; i++) {
        out[i] = least;
        if (i < dims && !eval_size(values, sizes->at[i], least, &out[i], err))
            return err && FAIL_AT(err, "the variant's %s[%zu]", key, i);
    }
    return true;
}

bool overrides_range(const struct overrides *overrides, const struct launch_values *values,
                     struct range *range, struct error *err)
{
    struct range made = *range;
    if (overrides->global.count)
        made.dims = overrides->global.count;
    if (overrides->driver_chooses_local)
        memset(made.local, 0, sizeof made.local);
    if (!eval_sizes(&overrides->local, "local", values, made.dims, 1, made.local, err) ||
        !eval_sizes(&overrides->global, "global", values, made.dims, 1, made.global, err) ||
        !eval_sizes(&overrides->offset, "offset", values, made.dims, 0, made.offset, err))
        return false;
    for (size_t i = made.dims; i < 3; i++)
        if (made.local[i] > 1 || made.offset[i])
            return err &&
                   FAIL(err, ERR_BAD_JOB, "the variant drops a dimension that has a local size or an offset");
    for (size_t i = 0; i < overrides->local.count; i++)
        if (made.global[i] % made.local[i])
            return err && FAIL(err, ERR_BAD_JOB, "local[%zu] is %zu, which does not divide global[%zu], %zu",
                               i, made.local[i], i, made.global[i]);
    *range = made;
    return true;
}

bool overrides_args(const struct overrides *overrides, const struct launch_values *values,
                    int32_t out[OVERRIDES_MAX_ARGS], struct error *err)
{
    for (size_t i = 0; i < overrides->arg_count; i++) {
        struct value value;
        if (!expr_eval(overrides->args[i], values->slots, &value, err))
            return err && FAIL_AT(err, "the variant's args[%zu]", i);
        if (value.kind != VALUE_INT || value.integer != (int32_t)value.integer)
            return err && FAIL(err, ERR_BAD_JOB, "the variant's args[%zu] is %s, which is no int", i,
                               value_show(value).text);
        out[i] = (int32_t)value.integer;
    }
    return true;
}

bool overrides_local_bytes(const struct overrides *overrides, struct launch_values *values, size_t arg,
                           size_t *out, struct error *err)
{
    struct value bytes = values->slots[LAUNCH_SLOT_ARGS + arg];
    if (!overrides->local_bytes || !overrides->local_bytes[arg]) {
        *out = (size_t)bytes.integer;
        return true;
    }
    values->slots[LAUNCH_SLOT_BYTES] = bytes;
    return eval_size(values, overrides->local_bytes[arg], 1, out, err) ||
           (err && FAIL_AT(err, "the variant's local_bytes of argument %zu", arg));
}
