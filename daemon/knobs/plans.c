#include "daemon/knobs/plans.h"

#include "daemon/knobs/kind.h"
#include "daemon/knobs/samples.h"

enum {
    LEAST_ITEMS = 32, /* a warp */
    LEAST_CPU_ITEMS = 8,
    USUAL_ITEMS = 128,
    MOST_ACROSS = 64, /* work-items of a group along a dimension where they are not neighbours */
    MOST_COPIES = 64,
    MOST_FETCHED_BYTES = 256, /* of one strip by one work-item, which holds them in registers */
    MOST_GROUP_COPIES = 16,
    USUAL_STAGE = 32,
    LEAST_STAGE = 8,
    ITEMS_TO_FILL_A_UNIT = 2048,
    FEW_ITEMS = 65536,
};

struct plan {
    size_t of[FIELD_COUNT];
};

static const struct plan unchanged = {{0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1}};

struct plans *plans_new(struct knobs *knobs)
{
    const struct kernel_info *kernel = &knobs->kernel;
    struct offers offers = offers_take(kernel);
    if (!offers.transforms)
        return NULL;
    struct plans *plans = ARENA_ARRAY(&knobs->arena, struct plans, 1);
    size_t most_items = MIN(PLAN_MOST_ITEMS, MIN(kernel->limits[LIMIT_MAX_WORK_GROUP_SIZE],
                                                 kernel->limits[LIMIT_MAX_WORK_ITEM_SIZE_X]));
    *plans = (struct plans){offers,
                            .least_items = kernel->is_cpu ? LEAST_CPU_ITEMS : LEAST_ITEMS,
                            .most_items = most_items,
                            .most_copies = offers.by_groups ? MOST_GROUP_COPIES : MOST_COPIES,
                            .most_bytes = kernel->limits[LIMIT_LOCAL_MEM_SIZE],
                            .only_any_size = !samples_share_launch(kernel)};
    for (size_t field = 0; field < FIELD_COUNT; field++)
        plans->knobs[field] = SIZE_MAX;
    return plans;
}

static size_t power_of_two_from(size_t least)
{
    return least <= 1 ? 1 : (size_t)2 << (63 - __builtin_clzll(least - 1));
}

size_t plans_widest(const struct plans *plans, size_t dim)
{
    size_t widest = 1;
    for (size_t i = 0; i < plans->offers.level_count; i++)
        widest = MAX(widest, power_of_two_from(plans->offers.levels[i].sizes[dim]));
    return widest;
}

bool plans_want_fetchers(const struct knobs *knobs)
{
    const struct offers *offers = &knobs->plans->offers;
    double few = MAX(FEW_ITEMS, ITEMS_TO_FILL_A_UNIT * (double)knobs->kernel.limits[LIMIT_COMPUTE_UNITS]);
    for (const struct level *level = offers->levels; level < offers->levels + offers->level_count; level++)
        if (level->can_stage &&
            (double)level->sizes[0] * (double)level->sizes[1] * (double)level->sizes[2] <= few)
            return true;
    return false;
}

/* With the fields from `end` on unchanged. */
static struct plan read_plan(const struct knobs *knobs, const choice *config, size_t end)
{
    struct plan plan = unchanged;
    for (size_t field = 0; field < end; field++) {
        size_t knob = knobs->plans->knobs[field];
        if (knob != SIZE_MAX)
            plan.of[field] = (size_t)knobs->list[knob].numbers[config[knob]];
    }
    return plan;
}

/* A number that a knob lacks becomes the next below. */
static void write_plan(const struct knobs *knobs, const struct plan *plan, choice *config)
{
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        size_t at = knobs->plans->knobs[field];
        if (at == SIZE_MAX)
            continue;
        const struct knob *knob = &knobs->list[at];
        config[at] = 0;
        for (size_t i = 0; i < json_array_size(knob->values); i++)
            if ((size_t)knob->numbers[i] <= plan->of[field])
                config[at] = (choice)i;
    }
}

static const struct level *level_of(const struct plans *plans, const struct plan *plan)
{
    return &plans->offers.levels[plan->of[FIELD_SPREAD]];
}

static size_t product_of(const struct plan *plan, enum plan_field first)
{
    return plan->of[first] * plan->of[first + 1] * plan->of[first + 2];
}

static size_t items_of(const struct plan *plan)
{
    return product_of(plan, FIELD_GROUP) * plan->of[FIELD_FETCHERS] * plan->of[FIELD_SPLIT];
}

static size_t longest_jam(const struct plan *plan)
{
    return MAX(plan->of[FIELD_JAM], MAX(plan->of[FIELD_JAM + 1], plan->of[FIELD_JAM + 2]));
}

static size_t widest_group(const struct plans *plans, const struct plan *plan, size_t dim)
{
    if (plans->knobs[FIELD_GROUP + dim] == SIZE_MAX)
        return 1;
    size_t useful = power_of_two_from(level_of(plans, plan)->sizes[dim]) / plan->of[FIELD_JAM + dim];
    return MAX(1, MIN(useful, dim == plan->of[FIELD_SWAP] ? plans->most_items : MOST_ACROSS));
}

static bool has_too_many_copies(const struct plans *plans, const struct plan *plan)
{
    return product_of(plan, FIELD_JAM) > plans->most_copies;
}

static size_t strip_bytes(const struct plans *plans, const struct plan *plan)
{
    const size_t *each = level_of(plans, plan)->stage_bytes;
    size_t turn = each[0];
    for (size_t dim = 0; dim < 3; dim++)
        turn += each[1 + dim] * plan->of[FIELD_GROUP + dim] * plan->of[FIELD_JAM + dim];
    return turn * plan->of[FIELD_STAGE];
}

static bool has_too_many_bytes(const struct plans *plans, const struct plan *plan)
{
    return strip_bytes(plans, plan) > plans->most_bytes;
}

static bool has_too_much_to_fetch(const struct plans *plans, const struct plan *plan)
{
    return strip_bytes(plans, plan) > MOST_FETCHED_BYTES * items_of(plan);
}

/* A dimension along which the group can be twice as wide, the neighbours' first; or 3. */
static size_t room_to_grow(const struct plans *plans, const struct plan *plan, size_t kept_field)
{
    for (size_t i = 0; i < 3 && 2 * items_of(plan) <= plans->most_items; i++) {
        size_t dim = (plan->of[FIELD_SWAP] + i) % 3;
        struct plan wider = *plan;
        wider.of[FIELD_GROUP + dim] *= 2;
        if (FIELD_GROUP + dim != kept_field &&
            wider.of[FIELD_GROUP + dim] <= widest_group(plans, plan, dim) &&
            !has_too_many_bytes(plans, &wider))
            return dim;
    }
    return 3;
}

/* Where this fails, so does any plan that changes the later fields too. */
static bool is_within_limits(const struct plans *plans, const struct plan *plan)
{
    if (!plan->of[FIELD_VERSION])
        return memcmp(plan, &unchanged, sizeof *plan) == 0;
    if (plans->only_any_size && !plan->of[FIELD_ANY_SIZE])
        return false;
    const struct level *level = level_of(plans, plan);
    bool stages = plan->of[FIELD_STAGE], splits = plan->of[FIELD_SPLIT] > 1;
    if ((plan->of[FIELD_SWAP] && level->sizes[plan->of[FIELD_SWAP]] == 1) || (stages && !level->can_stage) ||
        (splits && (stages || !level->can_split)) || (plan->of[FIELD_FETCHERS] > 1 && !stages) ||
        plan->of[FIELD_ADJACENT] > longest_jam(plan))
        return false;
    for (size_t dim = 0; dim < 3; dim++)
        if (plan->of[FIELD_JAM + dim] > level->sizes[dim] ||
            plan->of[FIELD_GROUP + dim] > widest_group(plans, plan, dim))
            return false;
    return items_of(plan) <= plans->most_items && !has_too_many_copies(plans, plan) &&
           !has_too_many_bytes(plans, plan);
}

static bool is_needlessly_small(const struct plans *plans, const struct plan *plan)
{
    return plan->of[FIELD_VERSION] && items_of(plan) < plans->least_items &&
           room_to_grow(plans, plan, FIELD_COUNT) < 3;
}

static bool is_valid(const struct plans *plans, const struct plan *plan)
{
    return is_within_limits(plans, plan) && !is_needlessly_small(plans, plan) &&
           !has_too_much_to_fetch(plans, plan);
}

/* Of the fields from `first` to before `end`. False if none can be. */
static bool halve_largest(struct plan *plan, enum plan_field first, enum plan_field end, size_t kept_field)
{
    size_t *largest = NULL;
    for (size_t field = first; field < end; field++) {
        size_t least = field == FIELD_STAGE ? LEAST_STAGE : 1;
        if (field != kept_field && plan->of[field] > least && (!largest || plan->of[field] > *largest))
            largest = &plan->of[field];
    }
    if (largest)
        *largest /= 2;
    return largest;
}

static void drop_meaningless(const struct plans *plans, struct plan *plan, size_t kept_field)
{
    const struct level *level = level_of(plans, plan);
    if (kept_field == FIELD_FETCHERS && plan->of[FIELD_FETCHERS] > 1 && !plan->of[FIELD_STAGE])
        plan->of[FIELD_STAGE] = USUAL_STAGE;
    if (!level->can_stage || (kept_field == FIELD_SPLIT && plan->of[FIELD_SPLIT] > 1))
        plan->of[FIELD_STAGE] = 0;
    if (!level->can_split || plan->of[FIELD_STAGE])
        plan->of[FIELD_SPLIT] = 1;
    if (!plan->of[FIELD_STAGE])
        plan->of[FIELD_FETCHERS] = 1;
    if (level->sizes[plan->of[FIELD_SWAP]] == 1)
        plan->of[FIELD_SWAP] = 0;
    if (kept_field == FIELD_ADJACENT && longest_jam(plan) < plan->of[FIELD_ADJACENT])
        plan->of[FIELD_JAM + plan->of[FIELD_SWAP]] = plan->of[FIELD_ADJACENT];
    for (size_t dim = 0; dim < 3; dim++)
        while (plan->of[FIELD_JAM + dim] > level->sizes[dim])
            plan->of[FIELD_JAM + dim] /= 2;
}

static void grow_if_small(const struct plans *plans, struct plan *plan, size_t kept_field)
{
    size_t wanted = is_needlessly_small(plans, plan) ? USUAL_ITEMS : 0;
    for (size_t dim; items_of(plan) < wanted && (dim = room_to_grow(plans, plan, kept_field)) < 3;)
        plan->of[FIELD_GROUP + dim] *= 2;
}

static void fit_level(const struct plans *plans, struct plan *plan, size_t kept_field)
{
    drop_meaningless(plans, plan, kept_field);
    while (has_too_many_copies(plans, plan) && halve_largest(plan, FIELD_JAM, FIELD_ADJACENT, kept_field))
        continue;
    for (size_t dim = 0; dim < 3; dim++)
        plan->of[FIELD_GROUP + dim] = MIN(plan->of[FIELD_GROUP + dim], widest_group(plans, plan, dim));
    while (items_of(plan) > plans->most_items && (halve_largest(plan, FIELD_GROUP, FIELD_COUNT, kept_field) ||
                                                  halve_largest(plan, FIELD_FETCHERS, FIELD_JAM, kept_field)))
        continue;
    while (has_too_many_bytes(plans, plan) && (halve_largest(plan, FIELD_STAGE, FIELD_FETCHERS, kept_field) ||
                                               halve_largest(plan, FIELD_JAM, FIELD_COUNT, kept_field)))
        continue;
    grow_if_small(plans, plan, kept_field);
    while (has_too_much_to_fetch(plans, plan) &&
           (halve_largest(plan, FIELD_STAGE, FIELD_FETCHERS, kept_field) ||
            halve_largest(plan, FIELD_JAM, FIELD_ADJACENT, kept_field)))
        continue;
    grow_if_small(plans, plan, kept_field);
    plan->of[FIELD_ADJACENT] = MIN(plan->of[FIELD_ADJACENT], longest_jam(plan));
}

/* Makes it a valid plan with the same value in one field, or with FIELD_COUNT in none, if there is one near.
 */
static void fit(const struct plans *plans, struct plan *plan, size_t kept_field)
{
    plan->of[FIELD_ANY_SIZE] |= plans->only_any_size;
    for (size_t i = 0; i < plans->offers.level_count; i++) {
        struct plan fitted = *plan;
        fitted.of[FIELD_SPREAD] = (plan->of[FIELD_SPREAD] + i) % plans->offers.level_count;
        fit_level(plans, &fitted, kept_field);
        if (is_valid(plans, &fitted) &&
            (kept_field == FIELD_COUNT || fitted.of[kept_field] == plan->of[kept_field])) {
            *plan = fitted;
            return;
        }
    }
}

static void settle(const struct knobs *knobs, choice *config, size_t kept_field)
{
    struct plan plan = read_plan(knobs, config, FIELD_COUNT);
    if (plan.of[FIELD_VERSION])
        fit(knobs->plans, &plan, kept_field);
    else
        plan = unchanged;
    write_plan(knobs, &plan, config);
}

void plans_settle(const struct knobs *knobs, choice *config, size_t knob)
{
    settle(knobs, config, knobs->list[knob].index);
}

/* A plan has its own work-group, which leaves these nothing to say. A job with any other parameter that
 * matters is not restructured. */
static bool is_displaced(const struct knobs *knobs, size_t knob)
{
    const struct knob_kind *kind = knobs->list[knob].kind;
    return !knobs->plans->offers.by_groups && (kind == &parameter_kind || kind == &local_kind);
}

static void reset_displaced(const struct knobs *knobs, choice *config)
{
    for (size_t i = 0; i < knobs->count; i++)
        if (is_displaced(knobs, i))
            config[i] = knobs->baseline[i];
}

void plans_fit(const struct knobs *knobs, choice *config)
{
    if (!knobs->plans)
        return;
    if (config_is_restructured(knobs, config))
        reset_displaced(knobs, config);
    settle(knobs, config, FIELD_COUNT);
}

void plans_set_group(const struct knobs *knobs, choice *config, const size_t group[3])
{
    struct plan plan = unchanged;
    plan.of[FIELD_VERSION] = RESTRUCTURING_VERSION;
    memcpy(&plan.of[FIELD_GROUP], group, 3 * sizeof *group);
    write_plan(knobs, &plan, config);
    plans_fit(knobs, config);
}

bool plans_halve_jam(const struct knobs *knobs, choice *config)
{
    if (!config_is_restructured(knobs, config))
        return false;
    struct plan plan = read_plan(knobs, config, FIELD_COUNT);
    if (!halve_largest(&plan, FIELD_JAM, FIELD_ADJACENT, FIELD_COUNT))
        return false;
    write_plan(knobs, &plan, config);
    plans_fit(knobs, config);
    return true;
}

bool plans_differ_only_in_group(const struct knobs *knobs, const choice *a, const choice *b)
{
    struct plan one = read_plan(knobs, a, FIELD_COUNT), other = read_plan(knobs, b, FIELD_COUNT);
    memcpy(&other.of[FIELD_GROUP], &one.of[FIELD_GROUP], 3 * sizeof *one.of);
    other.of[FIELD_ANY_SIZE] = one.of[FIELD_ANY_SIZE];
    return memcmp(&one, &other, sizeof one) == 0;
}

bool plans_need_strides(const struct knobs *knobs, const choice *config)
{
    struct plan plan = read_plan(knobs, config, FIELD_COUNT);
    return !knobs->kernel.is_cpu && plan.of[FIELD_ADJACENT] > 1 && !plan.of[FIELD_STAGE];
}

bool plans_serve_any_size(const struct knobs *knobs, const choice *config)
{
    return knobs->plans && config[knobs->plans->knobs[FIELD_ANY_SIZE]];
}

void plans_set_any_size(const struct knobs *knobs, choice *config, bool any_size)
{
    if (config_is_restructured(knobs, config))
        config[knobs->plans->knobs[FIELD_ANY_SIZE]] = any_size || knobs->plans->only_any_size;
}

bool plans_keep_from_search(const struct knobs *knobs, size_t knob)
{
    return knobs->plans && !knobs->plans->only_any_size && knob == knobs->plans->knobs[FIELD_ANY_SIZE];
}

/* The space has thousands of plans for each work-group size of the kernel as it is, so it would seldom find
 * its way to one of those by chance. */
static void draw_displaced(const struct knobs *knobs, struct rng *rng, choice *config, size_t kept)
{
    bool is_drivers = knobs->list[kept].kind == &local_kind && config[kept] == knobs->baseline[kept];
    for (size_t i = 0; i < knobs->count; i++) {
        if (i == kept || !is_displaced(knobs, i))
            continue;
        if (is_drivers && knobs->list[i].kind == &local_kind)
            config[i] = knobs->baseline[i];
        else if (rng_below(rng, 4))
            config[i] = rng_below(rng, json_array_size(knobs->list[i].values));
    }
}

static void mend(const void *context, struct rng *rng, choice *config, size_t kept)
{
    const struct knobs *knobs = context;
    const struct knob *knob = &knobs->list[kept];
    if (!knob->kind->restructures || (knob->index <= FIELD_ANY_SIZE && !config[kept])) {
        write_plan(knobs, &unchanged, config);
        draw_displaced(knobs, rng, config, kept);
        return;
    }
    reset_displaced(knobs, config);
    config[knobs->plans->knobs[FIELD_VERSION]] = 1;
    plans_settle(knobs, config, kept);
}

static bool displaced_rest(const void *context, const choice *config)
{
    const struct knobs *knobs = context;
    for (size_t i = 0; config_is_restructured(knobs, config) && i < knobs->plans->knobs[FIELD_VERSION]; i++)
        if (is_displaced(knobs, i) && config[i] != knobs->baseline[i])
            return false;
    return true;
}

struct prefix {
    const struct knobs *knobs;
    size_t end;
};

static bool prefix_holds(const void *context, const choice *config)
{
    const struct prefix *prefix = context;
    struct plan plan = read_plan(prefix->knobs, config, prefix->end);
    const struct plans *plans = prefix->knobs->plans;
    if (prefix->end <= FIELD_ANY_SIZE)
        return true;
    return prefix->end == FIELD_COUNT ? is_valid(plans, &plan) : is_within_limits(plans, &plan);
}

/* One for each knob with those before it, so that listing gives up on a plan as early as it can. */
size_t plans_rules(struct knobs *knobs, struct rule *out)
{
    if (!knobs->plans)
        return 0;
    size_t *displaced = ARENA_ARRAY(&knobs->arena, size_t, knobs->count), count = 0;
    displaced[count++] = knobs->plans->knobs[FIELD_VERSION];
    for (size_t i = 0; i < knobs->count; i++)
        if (is_displaced(knobs, i))
            displaced[count++] = i;
    out[0] = (struct rule){displaced, count, displaced_rest, knobs, mend};

    size_t *read = ARENA_ARRAY(&knobs->arena, size_t, FIELD_COUNT), read_count = 0;
    struct prefix *prefixes = ARENA_ARRAY(&knobs->arena, struct prefix, FIELD_COUNT);
    for (size_t field = 0; field < FIELD_COUNT; field++) {
        if (knobs->plans->knobs[field] == SIZE_MAX)
            continue;
        struct prefix *prefix = &prefixes[read_count];
        *prefix = (struct prefix){knobs, field + 1};
        read[read_count++] = knobs->plans->knobs[field];
        out[read_count] = (struct rule){read, read_count, prefix_holds, prefix};
    }
    prefixes[read_count - 1].end = FIELD_COUNT;
    return 1 + read_count;
}

bool config_is_restructured(const struct knobs *knobs, const choice *config)
{
    return knobs->plans && config[knobs->plans->knobs[FIELD_VERSION]];
}

struct restructuring config_plan(const struct knobs *knobs, const choice *config)
{
    struct plan plan = read_plan(knobs, config, FIELD_COUNT);
    struct restructuring out = {.spread = plan.of[FIELD_SPREAD],
                                .swap = plan.of[FIELD_SWAP],
                                .adjacent = plan.of[FIELD_ADJACENT],
                                .stage = plan.of[FIELD_STAGE],
                                .fetchers = plan.of[FIELD_FETCHERS],
                                .split = plan.of[FIELD_SPLIT],
                                .multiply = plan.of[FIELD_MULTIPLY]};
    memcpy(out.jam, &plan.of[FIELD_JAM], sizeof out.jam);
    memcpy(out.group, &plan.of[FIELD_GROUP], sizeof out.group);
    return out;
}

bool config_proposed(const struct knobs *knobs, size_t rank, choice *out)
{
    const json_t *json = json_array_get(json_object_get(knobs->kernel.offers, "first"), rank);
    if (!knobs->plans || !json)
        return false;
    struct restructuring given = restructuring_from_json(json);
    struct plan plan = {{RESTRUCTURING_VERSION, false, given.multiply, given.spread, given.swap, given.stage,
                         given.fetchers, given.split, given.jam[0], given.jam[1], given.jam[2],
                         given.adjacent, given.group[0], given.group[1], given.group[2]}};
    memcpy(out, knobs->baseline, knobs->count * sizeof *out);
    config_assume(knobs, NULL, out);
    /* This leaves out what the job does not want. */
    write_plan(knobs, &plan, out);
    plans_fit(knobs, out);
    return true;
}
