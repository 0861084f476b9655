#include "common/variant/launch_expr.h"

#include <assert.h>

static bool is_integer(const struct type *type)
{
    return !type->is_struct && type->lane_count == 1 && !scalar_is_float(type->lanes->scalar);
}

struct launch_args launch_args_of_job(struct arena *arena, const struct job *job)
{
    struct launch_arg *args = ARENA_ARRAY(arena, struct launch_arg, job->arg_count);
    for (size_t i = 0; i < job->arg_count; i++) {
        const struct arg *arg = &job->args[i];
        if (arg->kind == ARG_LOCAL)
            args[i].kind = LAUNCH_ARG_LOCAL;
        else if (arg->kind == ARG_VALUE && is_integer(&arg->type))
            args[i] = (struct launch_arg){LAUNCH_ARG_INTEGER, arg->type.lanes->scalar};
        args[i].name = arg->name;
    }
    return (struct launch_args){args, job->arg_count};
}

void launch_values_set_range(struct launch_values *values, const struct range *range)
{
    values->slots[LAUNCH_SLOT_DIMS] = value_int(range->dims);
    for (size_t i = 0; i < 3; i++) {
        values->slots[LAUNCH_SLOT_GLOBAL + i] = value_int(range->global[i]);
        values->slots[LAUNCH_SLOT_LOCAL + i] = value_int(range->local[i]);
        values->slots[LAUNCH_SLOT_OFFSET + i] = value_int(range->offset[i]);
    }
}

bool launch_values_set_arg(struct launch_values *values, struct launch_args args, size_t arg, size_t size,
                           const void *bytes)
{
    assert(arg < args.count);
    struct value *slot = &values->slots[LAUNCH_SLOT_ARGS + arg];
    if (args.at[arg].kind == LAUNCH_ARG_LOCAL) {
        *slot = value_int(size);
    } else if (args.at[arg].kind == LAUNCH_ARG_INTEGER) {
        if (!bytes || size != scalar_size(args.at[arg].scalar))
            return false;
        *slot = scalar_load(args.at[arg].scalar, bytes);
    }
    return true;
}

bool launch_values_of_job(struct launch_values *values, const struct job *job, const struct scope *scope,
                          struct error *err)
{
    struct range range;
    if (!range_eval(job, scope, &range, err))
        return false;
    launch_values_set_range(values, &range);
    AUTO_ARENA arena = {0};
    struct launch_args args = launch_args_of_job(&arena, job);
    for (size_t i = 0, size; i < args.count; i++) {
        unsigned char bytes[sizeof(uint64_t)];
        if (args.at[i].kind == LAUNCH_ARG_OTHER)
            continue;
        if (!arg_size(job, i, scope, &size, err) ||
            (args.at[i].kind == LAUNCH_ARG_INTEGER && !arg_value(job, i, scope, bytes, err)))
            return false;
        launch_values_set_arg(values, args, i, size, bytes);
    }
    return true;
}

const struct expr *launch_expr_parse(struct arena *arena, const json_t *json, struct launch_args args,
                                     bool with_bytes, struct error *err)
{
    if (json_is_integer(json))
        return expr_constant(arena, value_int(json_integer_value(json)));
    if (!json_is_string(json)) {
        error_set(err, ERR_BAD_JOB, "must be a whole number or an expression");
        return NULL;
    }
    assert(args.count <= JOB_MAX_ARGS);
    const char *names[LAUNCH_SLOT_COUNT] = {"dims",    "global_x", "global_y", "global_z", "local_x",
                                            "local_y", "local_z",  "offset_x", "offset_y", "offset_z"};
    if (with_bytes)
        names[LAUNCH_SLOT_BYTES] = "bytes";
    AUTO_ARENA spelled = {0};
    for (size_t i = 0; i < args.count; i++)
        if (args.at[i].kind != LAUNCH_ARG_OTHER)
            names[LAUNCH_SLOT_ARGS + i] = arena_own(&spelled, str_format("arg%zu", i));
    return expr_parse(arena, json_string_value(json), names, LAUNCH_SLOT_ARGS + args.count, err);
}

bool launch_expr_reads_arg(const struct expr *expr, size_t arg)
{
    return expr_uses(expr, LAUNCH_SLOT_ARGS + arg, 1);
}

bool launch_expr_holds(const struct expr *test, const struct launch_values *values)
{
    struct value value;
    return expr_eval(test, values->slots, &value, NULL) && expr_is_true(value);
}
