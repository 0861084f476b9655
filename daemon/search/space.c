/* A space is the product of its parts. Every knob with a choice of values is in exactly one. */
#include "daemon/search/space.h"

#include "daemon/search/configs.h"
#include "daemon/search/part.h"

#include <assert.h>
#include <float.h>
#include <math.h>

/* For all parts together. */
static const struct allowance LISTING = {.steps = 24e6, .cells = 8e6};
/* The mean number of sparse knobs that a sample changes. */
static const double SPARSE_CHANGES = 3;

struct space {
    struct arena arena;
    struct axis *axes;
    choice *baseline;
    size_t knob_count, sparse_count;
    struct part *parts;
    size_t part_count;
    struct part **part_of; /* [knob]; NULL for a knob with one value */
    uint64_t listed;
};

/* The first knob with a choice of values that the rule reads, or SIZE_MAX. */
static size_t first_knob(const struct space *space, const struct rule *rule)
{
    for (size_t i = 0; i < rule->knob_count; i++)
        if (space->axes[rule->knobs[i]].count > 1)
            return rule->knobs[i];
    return SIZE_MAX;
}

static size_t root_of(const size_t *parents, size_t knob)
{
    while (parents[knob] != knob)
        knob = parents[knob];
    return knob;
}

static void divide(struct space *space, const struct rule *rules, size_t rule_count)
{
    size_t parents[SPACE_MAX_KNOBS];
    for (size_t knob = 0; knob < SPACE_MAX_KNOBS; knob++)
        parents[knob] = knob;
    for (const struct rule *rule = rules; rule_count && rule < rules + rule_count; rule++) {
        for (size_t i = 0; i < rule->knob_count; i++) {
            if (space->axes[rule->knobs[i]].count > 1) {
                size_t a = root_of(parents, first_knob(space, rule)), b = root_of(parents, rule->knobs[i]);
                parents[MAX(a, b)] = MIN(a, b);
            }
        }
    }

    for (size_t knob = 0; knob < space->knob_count; knob++) {
        if (space->axes[knob].count == 1)
            continue;
        size_t root = root_of(parents, knob);
        struct part *part = root == knob ? &space->parts[space->part_count++] : space->part_of[root];
        part->axes = space->axes;
        PUSH(part->knobs, part->width) = knob;
        space->part_of[knob] = part;
    }

    /* A rule that reads no varying knob holds everywhere, because it holds for the baseline. */
    for (size_t i = 0; i < rule_count; i++) {
        struct rule rule = rules[i];
        size_t knob = first_knob(space, &rule);
        if (knob == SIZE_MAX)
            continue;
        rule.knobs = arena_own(&space->arena, mem_dup(rule.knobs, rule.knob_count * sizeof *rule.knobs));
        struct part *part = space->part_of[knob];
        PUSH(part->rules, part->rule_count) = rule;
    }
}

/* The knobs from `varying` on stay at their baseline. */
static struct space *make_space(const struct axis *axes, size_t knob_count, size_t varying,
                                const struct rule *rules, size_t rule_count)
{
    assert(knob_count <= SPACE_MAX_KNOBS);
    struct space *space = NEW(struct space);
    space->knob_count = knob_count;
    space->axes = ARENA_ARRAY(&space->arena, struct axis, knob_count);
    space->baseline = ARENA_ARRAY(&space->arena, choice, knob_count);
    space->parts = ARENA_ARRAY(&space->arena, struct part, knob_count);
    space->part_of = ARENA_ARRAY(&space->arena, struct part *, knob_count);
    for (size_t knob = 0; knob < knob_count; knob++) {
        struct axis axis = axes[knob];
        assert(axis.baseline < axis.count && axis.count <= SPACE_MAX_VALUES);
        axis.values = arena_own(&space->arena, mem_dup(axis.values, axis.count * sizeof *axis.values));
        axis.count = knob < varying ? axis.count : 1;
        space->axes[knob] = axis;
        space->baseline[knob] = axis.baseline;
        space->sparse_count += axis.sparse && axis.count > 1;
    }
    divide(space, rules, rule_count);

    struct allowance allowance = LISTING;
    space->listed = 1;
    for (struct part *part = space->parts; part < space->parts + space->part_count; part++) {
        part_build(part, space->baseline, knob_count, &allowance);
        bool fits = part->listed && space->listed <= ((uint64_t)1 << 62) / part->row_count;
        space->listed = fits ? space->listed * part->row_count : 0;
    }
    return space;
}

struct space *space_new(const struct axis *axes, size_t knob_count, const struct rule *rules,
                        size_t rule_count)
{
    return make_space(axes, knob_count, knob_count, rules, rule_count);
}

double space_count_first(const struct space *space, size_t knob_count)
{
    AUTO(free) struct rule *rules = NULL;
    size_t rule_count = 0;
    for (const struct part *part = space->parts; part < space->parts + space->part_count; part++)
        for (size_t i = 0; i < part->rule_count; i++)
            PUSH(rules, rule_count) = part->rules[i];
    AUTO(space_free) struct space *narrow =
        make_space(space->axes, space->knob_count, knob_count, rules, rule_count);
    bool exact;
    double size = space_size(narrow, &exact);
    return exact ? size : NAN;
}

void space_free(struct space *space)
{
    if (!space)
        return;
    for (size_t i = 0; i < space->part_count; i++)
        part_clear(&space->parts[i]);
    arena_clear(&space->arena);
    free(space);
}

bool space_spans(const struct space *space, const choice *config)
{
    for (size_t knob = 0; knob < space->knob_count; knob++)
        if (config[knob] >= space->axes[knob].count)
            return false;
    return true;
}

bool space_holds(const struct space *space, const choice *config)
{
    if (!space_spans(space, config))
        return false;
    for (size_t i = 0; i < space->part_count; i++)
        if (!part_holds(&space->parts[i], config))
            return false;
    return true;
}

double space_size(const struct space *space, bool *exact)
{
    double size = 1;
    bool listed = true;
    for (size_t i = 0; i < space->part_count; i++) {
        size *= space->parts[i].size;
        listed &= space->parts[i].listed;
    }
    if (exact)
        *exact = listed && size <= 0x1p53; /* beyond which a double rounds */
    return MIN(size, DBL_MAX);
}

bool space_size_is_least(const struct space *space)
{
    for (size_t i = 0; i < space->part_count; i++)
        if (!space->parts[i].listed && !space->parts[i].has_estimate)
            return true;
    return false;
}

size_t space_knob_count(const struct space *space)
{
    return space->knob_count;
}

const struct axis *space_axis(const struct space *space, size_t knob)
{
    return &space->axes[knob];
}

const choice *space_baseline(const struct space *space)
{
    return space->baseline;
}

size_t space_sparse_changes(const struct space *space, const choice *config)
{
    size_t changes = 0;
    for (size_t knob = 0; space->sparse_count && knob < space->knob_count; knob++)
        changes += space->axes[knob].sparse && config[knob] != space->baseline[knob];
    return changes;
}

uint64_t space_listed(const struct space *space)
{
    return space->listed;
}

void space_at(const struct space *space, uint64_t index, choice *out)
{
    assert(index < space->listed);
    config_copy(out, space->baseline, space->knob_count);
    for (size_t i = space->part_count; i--;) {
        const struct part *part = &space->parts[i];
        part_put_row(part, index % part->row_count, out);
        index /= part->row_count;
    }
}

void space_sample(const struct space *space, struct rng *rng, choice *out)
{
    config_copy(out, space->baseline, space->knob_count);
    for (const struct part *part = space->parts; part < space->parts + space->part_count; part++) {
        part_sample(part, rng, out);
        for (const size_t *knob = part->knobs; knob < part->knobs + part->width; knob++)
            if (space->axes[*knob].optional && rng_below(rng, 2))
                space_move(space, rng, out, *knob, space->baseline[*knob]);
        for (size_t i = 0; i < part->width; i++) {
            size_t knob = part->knobs[i];
            if (!space->axes[knob].sparse || rng_unit(rng) * (double)space->sparse_count < SPARSE_CHANGES)
                continue;
            choice drawn = out[knob];
            out[knob] = space->baseline[knob];
            if (!part_holds(part, out))
                out[knob] = drawn;
        }
    }
}

void space_move(const struct space *space, struct rng *rng, choice *config, size_t knob, choice value)
{
    if (config[knob] == value)
        return;
    config[knob] = value;
    part_repair(space->part_of[knob], rng, config, knob);
}
