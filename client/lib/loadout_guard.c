#include "client/lib/loadout_guard.h"

#include "common/base/text.h"
#include "common/variant/launch.h"

#include <assert.h>

struct wanted {
    size_t size, region[3];
    const unsigned char *derived; /* a value that the problem fixes */
    struct {
        size_t local_size;
        const unsigned char *constant;
        bool apart;
    } under[RESULT_MAX_VARIANTS];
};

struct loadout_guard {
    const struct job *job;
    struct wanted *args;
    size_t baseline;
    bool is_for_other_launch[RESULT_MAX_VARIANTS];
    struct arena arena;
};

void loadout_guard_free(struct loadout_guard *guard)
{
    if (guard)
        arena_clear(&guard->arena);
    free(guard);
}

static size_t find_arg(const struct job *job, const json_t *name)
{
    size_t i = 0;
    while (i < job->arg_count && !str_eq(job->args[i].name, json_string_value(name)))
        i++;
    return i;
}

/* Only a launch with the job's own sizes comes before the guard, so this is settled once. */
static bool is_its_launch(const struct job *job, const struct served *served, const json_t *assumption)
{
    struct error ignored;
    AUTO_JSON *own = launch_assumption(job, served->scope, json_object_get(assumption, "local"), &ignored);
    return json_equal(own, assumption);
}

/* An assumption that is not understood cannot be upheld. */
static bool take_assumption(struct loadout_guard *guard, const struct plan *plan, size_t variant,
                            const json_t *assumption)
{
    const struct job *job = guard->job;
    const char *kind = json_get_text(assumption, "kind"), *hex = json_get_text(assumption, "bytes");
    if (str_eq(kind, "launch")) {
        guard->is_for_other_launch[variant] |= !is_its_launch(job, &plan->variants[variant], assumption);
        return true;
    }
    const json_t *names = json_object_get(assumption, "args");
    for (size_t i = 0; i < json_array_size(names); i++) {
        size_t arg = find_arg(job, json_array_get(names, i));
        if (arg == job->arg_count)
            return false;
        guard->args[arg].under[variant].apart = true;
    }
    if (str_eq(kind, "no_overlap"))
        return json_is_array(names);
    size_t arg = find_arg(job, json_object_get(assumption, "arg"));
    AUTO_BUF bytes = {0};
    if (!str_eq(kind, "constant") || arg == job->arg_count || job->args[arg].kind != ARG_VALUE || !hex ||
        !text_from_hex(hex, &bytes) || bytes.size != job->args[arg].type.size)
        return false;
    guard->args[arg].under[variant].constant = arena_own(&guard->arena, buf_take(&bytes));
    return true;
}

static bool take_arg(struct loadout_guard *guard, const struct plan *plan, size_t i, struct error *err)
{
    const struct job *job = guard->job;
    const struct arg *arg = &job->args[i];
    const struct scope *scope = plan->variants->scope;
    struct wanted *wanted = &guard->args[i];
    if (!arg_size(job, i, scope, &wanted->size, err) ||
        (arg->kind == ARG_IMAGE && !arg_image_size(job, i, scope, wanted->region, err)))
        return false;
    for (size_t v = 0; arg->kind == ARG_LOCAL && v < plan->count; v++)
        if (!variant_local_bytes(job, plan->variants[v].overrides, i, plan->variants[v].scope,
                                 &wanted->under[v].local_size, err))
            return false;
    if (arg->kind != ARG_VALUE || !arg_is_derived(job, i))
        return true;
    unsigned char *bytes = ARENA_ARRAY(&guard->arena, unsigned char, arg->type.size);
    wanted->derived = bytes;
    return arg_value(job, i, scope, bytes, err);
}

struct loadout_guard *loadout_guard_new(const struct plan *plan, struct error *err)
{
    struct loadout_guard *guard = NEW(struct loadout_guard);
    guard->job = plan->question.job;
    guard->baseline = plan->count - 1;
    guard->args = ARENA_ARRAY(&guard->arena, struct wanted, guard->job->arg_count);
    bool ok = true;
    for (size_t i = 0; ok && i < guard->job->arg_count; i++)
        ok = take_arg(guard, plan, i, err);
    for (size_t v = 0; v < plan->count; v++)
        for (size_t i = 0; ok && i < json_array_size(plan->variants[v].assumptions); i++)
            ok = take_assumption(guard, plan, v, json_array_get(plan->variants[v].assumptions, i)) ||
                 FAIL(err, ERR_FAILED, "the result has an assumption that this library does not know");
    if (!ok)
        loadout_guard_free(TAKE(guard));
    return guard;
}

size_t guard_local_size(const struct loadout_guard *guard, size_t variant, size_t arg)
{
    return guard->args[arg].under[variant].local_size;
}

/* Padding may hold anything. */
static bool same_value(const struct type *type, const unsigned char *a, const unsigned char *b)
{
    if (memcmp(a, b, type->size) == 0)
        return true;
    for (const struct lane *lane = type->lanes; lane < type->lanes + type->lane_count; lane++)
        if (memcmp(a + lane->offset, b + lane->offset, scalar_size(lane->scalar)) != 0)
            return false;
    return true;
}

const char *guard_problem(const struct loadout_guard *guard, const struct given *args)
{
    for (size_t i = 0; i < guard->job->arg_count; i++) {
        const struct arg *arg = &guard->job->args[i];
        const struct wanted *wanted = &guard->args[i];
        const struct given *given = &args[i];
        if (arg->kind == ARG_LOCAL) {
            if (given->is_set && given->size > wanted->under[guard->baseline].local_size)
                return "a __local argument is larger than the job's";
        } else if (!given->is_set) {
            return "an argument is not set";
        } else if (wanted->derived && !same_value(&arg->type, wanted->derived, given->bytes)) {
            return "a scalar is not the problem's";
        } else if (arg->kind == ARG_BUFFER && given->end - given->begin < wanted->size) {
            return "a buffer is smaller than the problem's";
        } else if (arg->kind == ARG_IMAGE &&
                   memcmp(given->region, wanted->region, arg->image.dims * sizeof(size_t)) != 0) {
            return "an image's size is not the problem's";
        }
    }
    return NULL;
}

static const char *broken_assumption(const struct loadout_guard *guard, size_t variant,
                                     const struct given *args)
{
    if (guard->is_for_other_launch[variant])
        return "the launch sizes are not those that it was restructured for";
    size_t count = guard->job->arg_count;
    for (size_t i = 0; i < count; i++) {
        const unsigned char *constant = guard->args[i].under[variant].constant;
        if (constant && !same_value(&guard->job->args[i].type, constant, args[i].bytes))
            return "a scalar is not the constant that was compiled in";
        for (size_t j = 0; guard->args[i].under[variant].apart && j < count; j++)
            if (j != i && given_overlap(&args[i], &args[j]))
                return "two buffers overlap";
    }
    return NULL;
}

size_t guard_choose_from(const struct loadout_guard *guard, size_t first, const struct given *args,
                         const char **why)
{
    assert(first <= guard->baseline);
    size_t variant = first;
    for (const char *broken; variant < guard->baseline && (broken = broken_assumption(guard, variant, args));
         variant++)
        *why = broken;
    return variant;
}
