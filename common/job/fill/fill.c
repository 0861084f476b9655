#include "common/base/rng.h"
#include "common/job/fill/kinds.h"

#include <assert.h>

/* Small enough to stay in the cache while it is copied again and again. */
enum { PATTERN_BYTES = 64 << 10 };

/* For long products, for sums that overflow, for functions that need more than 1, and for thresholds. */
const struct fill_range fill_ranges[] = {{0, 1}, {0.99, 1.01}, {0, 0.015625}, {-1, 1}, {1, 4}, {0, 256}};

static bool fill_constant(const struct elements *out, const struct expr *expr, const struct scope *scope,
                          struct error *err)
{
    const struct type *type = out->type;
    struct value value;
    if (!expr_eval(expr, scope->slots, &value, err))
        return false;
    for (size_t i = 0; i < type->lane_count; i++)
        if (!scalar_store(type->lanes[i].scalar, value, out->data + type->lanes[i].offset, err))
            return false;
    size_t size = out->count * type->size;
    for (size_t done = type->size, pattern = done; done < size;) {
        size_t step = MIN(pattern, size - done);
        memcpy(out->data + done, out->data, step);
        done += step;
        if (pattern < PATTERN_BYTES)
            pattern = done;
    }
    return true;
}

static bool fill_by_index(const struct elements *out, const struct expr *expr, const struct scope *scope,
                          size_t index_slot, struct error *err)
{
    const struct type *type = out->type;
    AUTO(free) struct value *slots = mem_dup(scope->slots, (index_slot + 1) * sizeof *slots);
    unsigned char *element = out->data;
    for (size_t index = 0; index < out->count * type->lane_count; element += type->size) {
        for (const struct lane *lane = type->lanes; lane < type->lanes + type->lane_count; lane++, index++) {
            struct value value;
            slots[index_slot] = value_int(index);
            if (!expr_eval(expr, slots, &value, err) ||
                !scalar_store(lane->scalar, value, element + lane->offset, err))
                return FAIL(err, ERR_BAD_JOB, "%s, at i=%zu", err->message, index);
        }
    }
    return true;
}

static bool fill_default(const struct elements *out, const struct arg *arg, uint64_t seed,
                         const struct fill_input *input, struct error *err)
{
    struct fill_range range = input->signed_default ? (struct fill_range){-1, 1} : fill_ranges[input->range];
    if (!arg->image.normalized)
        return fill_random(out, seed, value_real(range.min), value_real(range.max), true, err);
    enum scalar scalar = arg->type.lanes[0].scalar;
    return fill_random(out, seed, value_int(scalar_min(scalar)), value_int(scalar_max(scalar)), false, err);
}

static bool has_default_lanes(const struct arg *arg, bool floating)
{
    if (!arg_has_contents(arg) || arg->is_null || arg->fill.kind != FILL_NONE || arg->image.normalized)
        return false;
    for (size_t i = 0; i < arg->type.lane_count; i++)
        if (scalar_is_float(arg->type.lanes[i].scalar) == floating)
            return true;
    return false;
}

bool fill_takes_range(const struct arg *arg)
{
    return has_default_lanes(arg, true);
}

bool fill_defaults_to_zeros(const struct arg *arg)
{
    return has_default_lanes(arg, false);
}

/* Each argument starts somewhere else in the generator's cycle. */
static uint64_t seed_for(uint64_t seed, size_t arg)
{
    struct rng rng = {seed};
    rng.state = rng_next(&rng) ^ arg;
    return rng_next(&rng);
}

static bool fill_elements(const struct elements *out, const struct job *job, size_t arg,
                          const struct fill *fill, const struct scope *scope, const struct fill_input *input,
                          struct error *err)
{
    struct value min, max;
    switch (fill->kind) {
    case FILL_CONSTANT:
        return fill_constant(out, fill->value, scope, err);
    case FILL_EXPR:
        return fill_by_index(out, fill->value, scope, scope_index_slot(job), err);
    case FILL_RANDOM:
        return expr_eval(fill->min, scope->slots, &min, err) &&
               expr_eval(fill->max, scope->slots, &max, err) &&
               fill_random(out, seed_for(input->seed, arg), min, max, false, err);
    case FILL_FILE:
        if (!input->file)
            return FAIL(err, ERR_BAD_JOB, "%s: its contents were not supplied", fill->file);
        return fill_from_file(out, fill->file, input->file, err) || FAIL_AT(err, "%s", fill->file);
    default:
        return fill_default(out, &job->args[arg], seed_for(input->seed, arg), input, err);
    }
}

bool fill_write(const struct job *job, size_t arg, const struct fill *fill, const struct scope *scope,
                const struct fill_input *input, void *out, size_t size, struct error *err)
{
    const struct type *type = &job->args[arg].type;
    assert(type->size && size && size % type->size == 0);
    if (!type_is_dense(type))
        memset(out, 0, size);
    struct elements elements = {type, out, size / type->size};
    if (!fill_elements(&elements, job, arg, fill, scope, input, err))
        return FAIL_AT(err, "%s: args[%zu].%s", job->name, arg,
                       fill == &job->args[arg].expect ? "expect" : "fill");
    if (input->perturb && fill->kind != FILL_NONE && fill->kind != FILL_RANDOM)
        fill_perturb(&elements, seed_for(input->seed, arg), job->args[arg].image.normalized);
    return true;
}
