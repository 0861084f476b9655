#include "common/job/launch.h"

#include "common/base/file.h"
#include "common/job/macros.h"

#include <assert.h>
#include <inttypes.h>

/* Far beyond any device, and far enough from SIZE_MAX that callers may add to a size. */
#define MAX_SIZE (SIZE_MAX >> 2)

static bool refuse_problem_name(const struct job *job, const char *name, struct error *err)
{
    AUTO_BUF known = {0};
    for (size_t i = 0; i < job->problem_name_count; i++)
        buf_printf(&known, "%s%s", i ? ", " : "", job->problem_names[i]);
    return FAIL(err, ERR_BAD_JOB, "%s: problem: unknown name \"%s\" (known: %s)", job->name, name,
                known.size ? known.data : "none");
}

static bool check_problem(const struct job *job, const json_t *problem, struct error *err)
{
    const char *name;
    json_t *json;
    json_object_foreach ((json_t *)problem, name, json)
        if (!json_object_get(json_array_get(job->problems, 0), name))
            return refuse_problem_name(job, name, err);
    for (size_t i = 0; i < job->problem_name_count; i++) {
        struct value value;
        if (!value_from_json(json_object_get(problem, job->problem_names[i]), &value) ||
            value.kind == VALUE_TEXT)
            return FAIL(err, ERR_BAD_JOB, "%s: problem: \"%s\" needs a number", job->name,
                        job->problem_names[i]);
    }
    return true;
}

/* Where the parameter has an equal value it gives that, so that 64 / 2 is written 32 as the job writes it. */
static bool eval_baseline(const struct parameter *parameter, const struct scope *scope, struct value *out,
                          struct error *err)
{
    struct value value;
    if (!expr_eval(parameter->baseline_expr, scope->slots, &value, err) || !macro_check_value(value, err))
        return false;
    *out = value;
    for (size_t i = 0; i < parameter->count; i++)
        if (value_equal(parameter->values[i], value))
            *out = parameter->values[i];
    return true;
}

bool scope_init(struct scope *scope, const struct job *job, const json_t *problem,
                const uint64_t limits[LIMIT_COUNT], struct error *err)
{
    if (!check_problem(job, problem, err))
        return false;
    struct value *slot = scope->slots;
    for (size_t i = 0; i < job->parameter_count; i++)
        *slot++ = job->parameters[i].values[job->parameters[i].baseline];
    for (size_t i = 0; i < job->problem_name_count; i++)
        value_from_json(json_object_get(problem, job->problem_names[i]), slot++);
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        *slot++ = value_int(limits[i]);
    *slot = value_int(0);
    for (size_t i = 0; i < job->parameter_count; i++)
        if (job->parameters[i].baseline_expr &&
            !eval_baseline(&job->parameters[i], scope, &scope->slots[i], err))
            return FAIL_AT(err, "%s: baseline.%s", job->name, job->parameters[i].name);
    return true;
}

void scope_set_sample(struct scope *scope, const struct job *job, size_t sample)
{
    assert(sample < job->sample_count);
    for (size_t i = 0; i < job->problem_name_count; i++)
        value_from_json(json_object_get(job->samples[sample].problem, job->problem_names[i]),
                        &scope->slots[job->parameter_count + i]);
}

bool sample_scope(struct scope *scope, const struct job *job, size_t sample, const json_t *problem,
                  const uint64_t limits[LIMIT_COUNT], struct error *err)
{
    if (!scope_init(scope, job, problem, limits, err))
        return false;
    scope_set_sample(scope, job, sample);
    return true;
}

struct scope *scope_dup(const struct scope *scope, const struct job *job)
{
    return memcpy(mem_must(malloc(sizeof *scope)), scope, (scope_index_slot(job) + 1) * sizeof *scope->slots);
}

void scope_set_config(struct scope *scope, const struct job *job, const json_t *config)
{
    for (size_t i = 0; i < job->parameter_count; i++)
        value_from_json(json_object_get(config, job->parameters[i].name), &scope->slots[i]);
}

/* Ends the message with the values that `expr` read. */
static bool fail_with_values(const struct scope *scope, const struct job *job, const struct expr *expr,
                             struct error *err)
{
    AUTO_BUF values = {0};
    size_t limits = scope_limit_slot(job);
    for (size_t slot = 0; slot < scope_index_slot(job); slot++) {
        if (!expr_uses(expr, slot, 1))
            continue;
        const char *name = slot < job->parameter_count ? job->parameters[slot].name
                           : slot < limits             ? job->problem_names[slot - job->parameter_count]
                                                       : device_limit_names[slot - limits];
        buf_printf(&values, "%s%s=%s", values.size ? ", " : " for ", name,
                   value_show(scope->slots[slot]).text);
    }
    return FAIL(err, ERR_BAD_JOB, "%s%s", err->message, buf_text(&values));
}

bool scope_check_one(const struct scope *scope, const struct job *job, size_t constraint, struct error *err)
{
    const struct expr *expr = job->constraints[constraint];
    struct value value;
    bool evaluated = expr_eval(expr, scope->slots, &value, err);
    if (evaluated && expr_is_true(value))
        return true;
    if (!err)
        return false;
    if (evaluated)
        error_set(err, ERR_BAD_JOB, "\"%.200s\" is false", expr_text(expr));
    error_prefix(err, "%s: constraints[%zu]", job->name, constraint);
    return fail_with_values(scope, job, expr, err);
}

bool scope_check(const struct scope *scope, const struct job *job, struct error *err)
{
    for (size_t i = 0; i < job->constraint_count; i++)
        if (!scope_check_one(scope, job, i, err))
            return false;
    return true;
}

bool scope_size(const struct scope *scope, const struct expr *expr, size_t least, size_t *out,
                struct error *err)
{
    struct value value;
    __int128 whole;
    if (!expr_eval(expr, scope->slots, &value, err))
        return false;
    const char *flaw = !value_whole(value, &whole) ? "not a whole number; divide with // or ceil_div"
                       : whole < (__int128)least   ? (least ? "not positive" : "negative")
                       : whole > MAX_SIZE          ? "too large"
                                                   : NULL;
    if (flaw)
        return err && FAIL(err, ERR_BAD_JOB, "\"%.200s\" is %s, which is %s", expr_text(expr),
                           value_show(value).text, flaw);
    *out = (size_t)whole;
    return true;
}

/* Leaves `out` alone for expressions that the job left out. */
static bool eval_sizes(const struct job *job, const struct scope *scope, const char *key,
                       const struct expr *const exprs[3], size_t least, size_t out[3], struct error *err)
{
    for (size_t i = 0; i < 3 && exprs[i]; i++)
        if (!scope_size(scope, exprs[i], least, &out[i], err))
            return err && FAIL_AT(err, "%s: %s[%zu]", job->name, key, i);
    return true;
}

struct range range_from_call(size_t dims, const size_t *offset, const size_t *global, const size_t *local)
{
    struct range range = {dims};
    for (size_t i = 0; i < 3; i++) {
        range.global[i] = i < dims ? global[i] : 1;
        range.offset[i] = i < dims && offset ? offset[i] : 0;
        range.local[i] = !local ? 0 : i < dims ? local[i] : 1;
    }
    return range;
}

bool range_eval(const struct job *job, const struct scope *scope, struct range *out, struct error *err)
{
    size_t unit = job->local[0] != NULL;
    struct range range = {job->dims, .global = {1, 1, 1}, .local = {unit, unit, unit}};
    if (!eval_sizes(job, scope, "global", job->global, 1, range.global, err) ||
        !eval_sizes(job, scope, "local", job->local, 1, range.local, err) ||
        !eval_sizes(job, scope, "offset", job->offset, 0, range.offset, err))
        return false;
    *out = range;
    return true;
}

bool range_check(const struct range *range, const uint64_t limits[LIMIT_COUNT], struct error *err)
{
    uint64_t items = 1;
    for (size_t i = 0; i < range->dims && range->local[i]; i++) {
        size_t local = range->local[i];
        if (local > limits[LIMIT_MAX_WORK_ITEM_SIZE_X + i])
            return err && FAIL(err, ERR_BAD_JOB, "local[%zu] is %zu, but the device allows %" PRIu64, i,
                               local, limits[LIMIT_MAX_WORK_ITEM_SIZE_X + i]);
        if (range->global[i] % local)
            return err && FAIL(err, ERR_BAD_JOB, "local[%zu] is %zu, which does not divide global[%zu], %zu",
                               i, local, i, range->global[i]);
        if (__builtin_mul_overflow(items, local, &items))
            items = UINT64_MAX;
    }
    if (range->local[0] && items > limits[LIMIT_MAX_WORK_GROUP_SIZE])
        return err &&
               FAIL(err, ERR_BAD_JOB, "a work-group has %" PRIu64 " items, but the device allows %" PRIu64,
                    items, limits[LIMIT_MAX_WORK_GROUP_SIZE]);
    return true;
}

bool arg_image_size(const struct job *job, size_t arg, const struct scope *scope, size_t out[3],
                    struct error *err)
{
    size_t sizes[3] = {1, 1, 1};
    for (size_t i = 0; i < job->args[arg].image.dims; i++)
        if (!scope_size(scope, job->args[arg].image.size[i], 1, &sizes[i], err))
            return err && FAIL_AT(err, "%s: args[%zu].image[%zu]", job->name, arg, i);
    memcpy(out, sizes, sizeof sizes);
    return true;
}

bool arg_size(const struct job *job, size_t arg, const struct scope *scope, size_t *out, struct error *err)
{
    const struct arg *given = &job->args[arg];
    size_t counts[3] = {1, 1, 1}, size = given->is_null ? 0 : given->type.size;
    if (given->count && !scope_size(scope, given->count, 1, &counts[0], err))
        return err &&
               FAIL_AT(err, "%s: args[%zu].%s", job->name, arg, given->kind == ARG_LOCAL ? "local" : "count");
    if (given->kind == ARG_IMAGE && !arg_image_size(job, arg, scope, counts, err))
        return false;
    for (size_t i = 0; i < 3; i++)
        if (__builtin_mul_overflow(size, counts[i], &size) || size > MAX_SIZE)
            return err && FAIL(err, ERR_BAD_JOB, "%s: args[%zu]: too large for any device", job->name, arg);
    *out = size;
    return true;
}

bool arg_value(const struct job *job, size_t arg, const struct scope *scope, void *out, struct error *err)
{
    const struct arg *given = &job->args[arg];
    assert(given->kind == ARG_VALUE);
    unsigned char bytes[JOB_MAX_VALUE_BYTES];
    memset(bytes, 0, given->type.size);
    for (size_t i = 0; i < given->type.lane_count; i++) {
        struct lane lane = given->type.lanes[i];
        struct value value;
        if (given->bytes)
            memcpy(bytes + lane.offset, given->bytes + lane.offset, scalar_size(lane.scalar));
        else if (!expr_eval(given->values[i], scope->slots, &value, err) ||
                 !scalar_store(lane.scalar, value, bytes + lane.offset, err))
            return FAIL_AT(err, "%s: args[%zu].value", job->name, arg);
    }
    memcpy(out, bytes, given->type.size);
    return true;
}

static bool any_uses(const struct expr *const *exprs, size_t expr_count, size_t first, size_t count)
{
    for (size_t i = 0; i < expr_count; i++)
        if ((i == 0 || exprs[i] != exprs[i - 1]) && expr_uses(exprs[i], first, count))
            return true;
    return false;
}

bool arg_uses(const struct arg *arg, size_t first, size_t count)
{
    const struct expr *exprs[] = {arg->count, arg->fill.value, arg->fill.min, arg->fill.max,
                                  arg->expect.value};
    return any_uses(exprs, COUNT(exprs), first, count) || any_uses(arg->image.size, 3, first, count) ||
           (arg->values && any_uses(arg->values, arg->type.lane_count, first, count));
}

bool range_uses(const struct job *job, size_t first, size_t count)
{
    return any_uses(job->global, 3, first, count) || any_uses(job->local, 3, first, count) ||
           any_uses(job->offset, 3, first, count);
}

bool arg_is_derived(const struct job *job, size_t arg)
{
    return job->args[arg].kind == ARG_VALUE && arg_uses(&job->args[arg], 0, scope_limit_slot(job));
}

static void add_folder(struct buf *options, const char *folder, bool for_pocl)
{
    /* NVIDIA takes an apostrophe for a quote, and PoCL 3.1 takes quotes as part of the name. */
    buf_printf(options, strpbrk(folder, for_pocl ? " " : " '") ? " -I \"%s\"" : " -I %s", folder);
}

void job_add_include_options(const struct job *job, const char *base, bool for_pocl, struct buf *options)
{
    if (!job->source->headers)
        return;
    for (size_t i = 0; i < job->include_folder_count; i++) {
        AUTO(free) char *path = path_join(base, job->include_folders[i]);
        add_folder(options, path, for_pocl);
    }
    const json_t *sources = json_object_get(job->document, "source");
    for (size_t i = 0; i < MAX(json_array_size(sources), 1); i++) {
        const json_t *source = json_is_array(sources) ? json_array_get(sources, i) : sources;
        AUTO(free) char *folder = path_folder(json_string_value(source)), *path = path_join(base, folder);
        add_folder(options, path, for_pocl);
    }
}
