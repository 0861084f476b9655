#include "client/core/guard.h"

#include <assert.h>

/* An assumption, or what it says of one argument. */
struct condition {
    enum { IS_CONSTANT, IS_APART, IS_ALIGNED, HAS_LOCAL_BYTES, HAS_SIZES, HAS_SIZES_AND_GROUP, HOLDS } kind;
    size_t arg;
    union {
        const unsigned char *value;
        size_t bytes;
        const struct range *range;
        const struct expr *test;
    };
};

struct guard {
    struct kernel_args args;
    struct launch_args named; /* the same, as expressions know them */
    const struct fixed_launch *problem, *original;
    struct overrides overrides;
    struct condition *conditions;
    size_t condition_count;
    size_t *read_args; /* those that an expression reads, and the __local ones */
    size_t read_count;
    bool has_tests;
};

/* Padding may hold anything. */
static bool has_value(const struct type *type, const struct given *given, const unsigned char *value)
{
    if (given->size != type->size)
        return false;
    if (memcmp(given->bytes, value, type->size) == 0)
        return true;
    for (const struct lane *lane = type->lanes; lane < type->lanes + type->lane_count; lane++)
        if (memcmp(given->bytes + lane->offset, value + lane->offset, scalar_size(lane->scalar)) != 0)
            return false;
    return true;
}

static const char *other_arg(const struct arg *arg, const struct fixed_arg *wanted, const struct given *given)
{
    if (arg->kind == ARG_LOCAL && given->size > wanted->size)
        return "a __local argument is larger than the job's";
    if (wanted->value && !has_value(&arg->type, given, wanted->value))
        return "a scalar is not the problem's";
    if (arg->kind == ARG_BUFFER && given->end - given->begin < wanted->size)
        return "a buffer is smaller than the problem's";
    if (arg->kind == ARG_IMAGE &&
        memcmp(given->region, wanted->region, arg->image.dims * sizeof(size_t)) != 0)
        return "an image's size is not the problem's";
    return NULL;
}

const char *guard_other_problem(struct kernel_args args, const struct fixed_launch *problem,
                                const struct range *range, const struct given *given)
{
    if (memcmp(range, &problem->range, sizeof *range) != 0)
        return "the launch sizes are not the job's";
    const char *why = NULL;
    for (size_t i = 0; !why && i < args.count; i++)
        why = other_arg(&args.at[i], &problem->args[i], &given[i]);
    return why;
}

/* ---- Making ---- */

static struct condition *add_condition(struct guard *guard, int kind)
{
    struct condition *condition = &PUSH(guard->conditions, guard->condition_count);
    condition->kind = kind;
    return condition;
}

/* NULL if there is no such argument. */
static struct condition *add_on_arg(struct guard *guard, int kind, const char *name)
{
    for (size_t i = 0; i < guard->args.count; i++) {
        if (!str_eq(guard->args.at[i].name, name))
            continue;
        struct condition *condition = add_condition(guard, kind);
        condition->arg = i;
        return condition;
    }
    return NULL;
}

static bool take_constant(struct arena *arena, struct guard *guard, const json_t *assumption)
{
    struct condition *condition = add_on_arg(guard, IS_CONSTANT, json_get_text(assumption, "arg"));
    if (!condition || guard->args.at[condition->arg].kind != ARG_VALUE)
        return false;
    condition->value = bytes_from_json(arena, json_object_get(assumption, "bytes"),
                                       guard->args.at[condition->arg].type.size);
    return condition->value;
}

static bool take_each(struct guard *guard, int kind, const json_t *names, size_t bytes)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        struct condition *condition = add_on_arg(guard, kind, json_string_value(json_array_get(names, i)));
        if (!condition)
            return false;
        condition->bytes = bytes;
    }
    return json_is_array(names);
}

static bool take_launch(struct arena *arena, struct guard *guard, const json_t *assumption)
{
    struct range *range = ARENA_ARRAY(arena, struct range, 1);
    add_condition(guard, json_object_get(assumption, "local") ? HAS_SIZES_AND_GROUP : HAS_SIZES)->range =
        range;
    const char *name;
    json_t *bytes;
    json_object_foreach (json_object_get(assumption, "local_bytes"), name, bytes) {
        struct condition *condition = add_on_arg(guard, HAS_LOCAL_BYTES, name);
        if (!condition)
            return false;
        condition->bytes = json_integer_value(bytes);
    }
    return range_from_json(assumption, range);
}

static bool take_test(struct arena *arena, struct guard *guard, const json_t *test)
{
    struct error ignored;
    struct condition *condition = add_condition(guard, HOLDS);
    condition->test = launch_expr_parse(arena, test, guard->named, false, &ignored);
    guard->has_tests = true;
    return condition->test;
}

/* An assumption that is not understood cannot be upheld. */
static bool take_assumption(struct arena *arena, struct guard *guard, const json_t *assumption)
{
    const char *kind = json_get_text(assumption, "kind");
    const json_t *names = json_object_get(assumption, "args");
    int64_t bytes = json_get_int(assumption, "bytes");
    if (str_eq(kind, "constant"))
        return take_constant(arena, guard, assumption);
    if (str_eq(kind, "no_overlap"))
        return take_each(guard, IS_APART, names, 0);
    if (str_eq(kind, "aligned"))
        return bytes > 0 && take_each(guard, IS_ALIGNED, names, bytes);
    if (str_eq(kind, "launch"))
        return take_launch(arena, guard, assumption);
    return str_eq(kind, "holds") && take_test(arena, guard, json_object_get(assumption, "test"));
}

static bool any_reads(const struct expr *const *exprs, size_t count, size_t arg)
{
    for (size_t i = 0; i < count; i++)
        if (launch_expr_reads_arg(exprs[i], arg))
            return true;
    return false;
}

static bool is_read(const struct guard *guard, size_t arg)
{
    if (guard->named.at[arg].kind != LAUNCH_ARG_INTEGER)
        return guard->named.at[arg].kind == LAUNCH_ARG_LOCAL;
    for (size_t i = 0; i < guard->condition_count; i++)
        if (guard->conditions[i].kind == HOLDS && launch_expr_reads_arg(guard->conditions[i].test, arg))
            return true;
    const struct overrides *overrides = &guard->overrides;
    return any_reads(overrides->global.at, overrides->global.count, arg) ||
           any_reads(overrides->local.at, overrides->local.count, arg) ||
           any_reads(overrides->offset.at, overrides->offset.count, arg) ||
           any_reads(overrides->args, overrides->arg_count, arg) ||
           (overrides->local_bytes && any_reads(overrides->local_bytes, guard->args.count, arg));
}

const struct guard *guard_new(struct arena *arena, const struct guard_terms *terms, struct error *err)
{
    assert(!terms->problem == !terms->original);
    struct guard *guard = ARENA_ARRAY(arena, struct guard, 1);
    struct job holder = {.args = terms->args.at, .arg_count = terms->args.count};
    *guard = (struct guard){terms->args, launch_args_of_job(arena, &holder), terms->problem, terms->original};
    bool is_known = json_is_array(terms->assumptions);
    for (size_t i = 0; is_known && i < json_array_size(terms->assumptions); i++)
        is_known = take_assumption(arena, guard, json_array_get(terms->assumptions, i));
    if (guard->conditions)
        arena_own(arena, guard->conditions);
    if (!is_known) {
        error_set(err, ERR_FAILED, "the result has an assumption that this library does not know");
        return NULL;
    }
    if (!overrides_parse(arena, terms->overrides, guard->named, &guard->overrides, err))
        return NULL;
    guard->read_args = ARENA_ARRAY(arena, size_t, guard->args.count);
    for (size_t i = 0; i < guard->args.count; i++)
        if (is_read(guard, i))
            guard->read_args[guard->read_count++] = i;
    return guard;
}

/* ---- At a launch ---- */

static size_t original_size(const struct guard *guard, const struct given *given, size_t arg)
{
    return guard->original ? guard->original->args[arg].size : given[arg].size;
}

static bool set_values(const struct guard *guard, const struct range *original, const struct given *given,
                       struct launch_values *values)
{
    launch_values_set_range(values, original);
    for (const size_t *arg = guard->read_args; arg < guard->read_args + guard->read_count; arg++) {
        bool is_local = guard->args.at[*arg].kind == ARG_LOCAL;
        size_t size = is_local ? original_size(guard, given, *arg) : given[*arg].size;
        if (!launch_values_set_arg(values, guard->named, *arg, size, given[*arg].bytes))
            return false;
    }
    return true;
}

static bool is_apart(const struct guard *guard, const struct given *given, size_t arg)
{
    for (size_t i = 0; i < guard->args.count; i++)
        if (i != arg && arg_has_contents(&guard->args.at[i]) && given_overlap(&given[arg], &given[i]))
            return false;
    return true;
}

static bool has_sizes(const struct range *a, const struct range *b)
{
    return a->dims == b->dims && memcmp(a->global, b->global, sizeof a->global) == 0 &&
           memcmp(a->offset, b->offset, sizeof a->offset) == 0;
}

static bool is_met(const struct guard *guard, const struct condition *condition, const struct range *original,
                   const struct given *given, const struct launch_values *values)
{
    switch (condition->kind) {
    case IS_CONSTANT:
        return has_value(&guard->args.at[condition->arg].type, &given[condition->arg], condition->value);
    case IS_APART:
        return is_apart(guard, given, condition->arg);
    case IS_ALIGNED:
        return given[condition->arg].begin % condition->bytes == 0;
    case HAS_LOCAL_BYTES:
        return original_size(guard, given, condition->arg) == condition->bytes;
    case HAS_SIZES:
        return has_sizes(original, condition->range);
    case HAS_SIZES_AND_GROUP:
        return memcmp(original, condition->range, sizeof *original) == 0;
    case HOLDS:
        return launch_expr_holds(condition->test, values);
    }
    return false;
}

static bool groups_divide(const struct range *range)
{
    for (size_t i = 0; i < range->dims && range->local[i]; i++)
        if (range->global[i] % range->local[i])
            return false;
    return true;
}

const char *guard_broken(const struct guard *guard, const struct range *range, const struct given *given)
{
#define RESTRUCTURED "the launch sizes are not those that it was restructured for"
    static const char *const sentences[] = {
        [IS_CONSTANT] = "a scalar is not the constant that was compiled in",
        [IS_APART] = "two buffers overlap",
        [IS_ALIGNED] = "a buffer in the host's memory is not aligned",
        [HAS_LOCAL_BYTES] = RESTRUCTURED,
        [HAS_SIZES] = RESTRUCTURED,
        [HAS_SIZES_AND_GROUP] = RESTRUCTURED,
        [HOLDS] = "the launch's sizes or scalars do not meet the variant's conditions",
    };
#undef RESTRUCTURED
    const char *why = guard->problem ? guard_other_problem(guard->args, guard->problem, range, given) : NULL;
    if (why)
        return why;
    const struct range *original = guard->original ? &guard->original->range : range;
    /* A variant that only regroups the work-items need not state that its groups divide the launch. */
    bool regroups = !guard->original && guard->overrides.local.count && !guard->overrides.global.count;
    struct launch_values values;
    if ((guard->has_tests || regroups) && !set_values(guard, original, given, &values))
        return "a scalar has another size than the kernel's";
    for (size_t i = 0; i < guard->condition_count; i++)
        if (!is_met(guard, &guard->conditions[i], original, given, &values))
            return sentences[guard->conditions[i].kind];
    struct range own = *original;
    if (regroups && !(overrides_range(&guard->overrides, &values, &own, NULL) && groups_divide(&own)))
        return "the tuned work-group size does not divide the launch";
    return NULL;
}

bool guard_launch(const struct guard *guard, const struct range *range, const struct given *given,
                  struct guarded_launch *out)
{
    const struct overrides *overrides = &guard->overrides;
    struct launch_values values;
    out->range = guard->original ? guard->original->range : *range;
    out->extra.count = overrides->arg_count;
    if (!set_values(guard, &out->range, given, &values) ||
        !overrides_range(overrides, &values, &out->range, NULL) ||
        !overrides_args(overrides, &values, out->extra.at, NULL))
        return false;
    for (const size_t *arg = guard->read_args; arg < guard->read_args + guard->read_count; arg++)
        if (guard->args.at[*arg].kind == ARG_LOCAL &&
            !overrides_local_bytes(overrides, &values, *arg, &out->local_bytes[*arg], NULL))
            return false;
    return true;
}
