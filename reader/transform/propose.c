#include "reader/transform/propose.h"

#include "reader/transform/operands.h"

enum { LOOP_WEIGHT = 16, ITEMS_TO_FILL_A_UNIT = 512 };
/* In all copies together. A large kernel has work enough of its own, and many copies of it take minutes to
 * build. */
enum { MOST_NODES = 16384 };

/* A load that all neighbours share is as good as one in which they take neighbouring elements. */
static void score_accesses(struct closing closing, const struct node *node, double weight, double scores[3])
{
    if (!node)
        return;
    struct counted counted;
    struct common_loop common = {NULL, closing.loops};
    if (loop_counted(closing.uses, node, &counted)) {
        common.counter = counted.counter;
        closing.loops = &common;
        weight *= LOOP_WEIGHT;
    }
    bool indexes = node->kind == NODE_INDEX && pointer_of(node);
    const struct node *pointer = indexes ? closed_form(&closing, node->kids[0]) : NULL;
    const struct node *index = indexes ? closed_form(&closing, node->kids[1]) : NULL;
    for (size_t dim = 0; pointer && index && dim < 3; dim++)
        if (closed_stride(pointer, closing.ids->of[dim]) + closed_stride(index, closing.ids->of[dim]) <= 4)
            scores[dim] += weight;
    for (size_t i = 0; i < node->count; i++)
        score_accesses(closing, node->kids[i], weight, scores);
}

size_t propose_direction(struct tree *tree, const struct ids *ids, size_t dims)
{
    AUTO_USES uses = uses_find(tree);
    double scores[3] = {0};
    score_accesses((struct closing){tree, &uses, ids}, tree->kernel->body, 1, scores);
    size_t best = 0;
    for (size_t dim = 1; dim < dims; dim++)
        if (scores[dim] > scores[best])
            best = dim;
    return best;
}

/* Along the work-items' direction, and across it. */
struct shape {
    size_t jam[2], group[2], adjacent, stage, fetchers, split;
};

static const struct shape tiled[] = {
    {{8, 8}, {16, 16}, 4, 8},  {{4, 8}, {32, 8}, 4, 32},  {{8, 8}, {16, 16}, 4, 16},
    {{8, 4}, {16, 16}, 4, 32}, {{4, 4}, {16, 16}, 4, 16}, {{8, 4}, {16, 16}, 4, 16},
    {{8, 8}, {32, 8}, 4, 16},  {{4, 8}, {16, 8}, 4, 16},  {{4, 4}, {16, 16}, 4, 32},
    {{2, 2}, {16, 16}, 2, 32}, {{4, 4}, {8, 8}, 4, 16},   {{1, 1}, {16, 16}, 1, 32},
};
static const struct shape blocked[] = {
    {{4, 8}, {32, 4}, 1}, {{4, 4}, {32, 4}, 1}, {{1, 8}, {128, 2}, 1}, {{2, 4}, {32, 4}, 1},
    {{1, 4}, {64, 4}, 1}, {{2, 2}, {32, 8}, 1}, {{1, 1}, {32, 8}, 1},
};
static const struct shape streamed[] = {
    {{1, 8}, {128, 2}, 1}, {{1, 4}, {128, 2}, 1}, {{2, 4}, {64, 4}, 1},
    {{4, 2}, {64, 4}, 4},  {{1, 2}, {32, 8}, 1},  {{1, 1}, {32, 8}, 1},
};
static const struct shape fetched[] = {
    {{1, 1}, {16, 1}, 1, 128, 16}, {{1, 1}, {32, 1}, 1, 256, 8}, {{1, 1}, {32, 1}, 1, 128, 8},
    {{1, 1}, {8, 1}, 1, 128, 16},  {{1, 1}, {64, 1}, 1, 64, 4},  {{1, 1}, {128, 1}, 1, 32},
    {{1, 1}, {256, 1}, 1, 16},
};
static const struct shape broadcast[] = {{{1, 1}, {128, 1}, 1, 128},
                                         {{2, 1}, {128, 1}, 1, 128},
                                         {{4, 1}, {128, 1}, 1, 128},
                                         {{1, 1}, {32, 1}, 1, 256, 4}};
static const struct shape lined[] = {{{4, 1}, {128, 1}, 1},
                                     {{2, 1}, {128, 1}, 1},
                                     {{8, 1}, {64, 1}, 1},
                                     {{4, 1}, {128, 1}, 4},
                                     {{8, 1}, {128, 1}, 4}};
static const struct shape split_along[] = {{{1, 1}, {4, 1}, 1, .split = 64},
                                           {{1, 1}, {8, 1}, 1, .split = 32},
                                           {{1, 1}, {1, 1}, 1, .split = 256},
                                           {{1, 1}, {32, 1}, 1, .split = 8}};
static const struct shape split_across[] = {{{1, 1}, {16, 1}, 1, .split = 32},
                                            {{1, 1}, {32, 1}, 1, .split = 32},
                                            {{1, 1}, {8, 1}, 1, .split = 64},
                                            {{1, 1}, {32, 1}, 1, .split = 8}};
static const struct shape of_groups[] = {{{4, 4}, {1, 1}, 1}, {{2, 2}, {1, 1}, 1}, {{4, 1}, {1, 1}, 1},
                                         {{1, 4}, {1, 1}, 1}, {{2, 4}, {1, 1}, 1}, {{2, 1}, {1, 1}, 1},
                                         {{1, 2}, {1, 1}, 1}};

struct family {
    const struct shape *shapes;
    size_t count, spread;
};
#define FAMILY(shapes, spread) ((struct family){shapes, COUNT(shapes), spread})

static size_t across_of(const struct level *level)
{
    size_t best = level->along == 0;
    for (size_t dim = 0; dim < level->dims; dim++)
        if (dim != level->along && level->sizes[dim] > level->sizes[best])
            best = dim;
    return best;
}

static struct restructuring plan_of(const struct level *level, size_t spread, const struct shape *shape)
{
    struct restructuring plan = {spread,
                                 level->along,
                                 {1, 1, 1},
                                 shape->adjacent,
                                 {1, 1, 1},
                                 shape->stage,
                                 MAX(shape->fetchers, 1),
                                 MAX(shape->split, 1)};
    size_t dims[] = {level->along, across_of(level)};
    for (size_t i = 0; i < MIN(level->dims, 2); i++) {
        plan.jam[dims[i]] = shape->jam[i];
        plan.group[dims[i]] = shape->group[i];
    }
    return plan;
}

static double items_of(const struct level *level)
{
    return (double)level->sizes[0] * (double)level->sizes[1] * (double)level->sizes[2];
}

/* Nearly every compute unit gets a group. */
static bool fills(const struct level *level, const struct restructuring *plan,
                  const struct device_size *device)
{
    double groups = 1;
    for (size_t dim = 0; dim < level->dims; dim++) {
        size_t width = plan->jam[dim] * plan->group[dim];
        if (plan->jam[dim] > level->sizes[dim])
            return false;
        groups *= (double)((level->sizes[dim] + width - 1) / width); // NOLINT(bugprone-integer-division)
    }
    return groups >= 0.9 * (double)device->compute_units;
}

static void add_families(const struct level *level, size_t spread, const struct device_size *device,
                         struct family **families, size_t *count)
{
    const size_t *bytes = level->stage.bytes;
    bool has_plane = level->dims > 1 && level->sizes[across_of(level)] > 1 && level->sizes[level->along] > 1;
    bool is_sparse = items_of(level) < (double)(ITEMS_TO_FILL_A_UNIT * device->compute_units) / 2;
    bool stages = level->stage.loops && !device->is_cpu;
    bool splits = level->split.loops && !device->is_cpu;
    struct family split =
        level->split.along_memory ? FAMILY(split_along, spread) : FAMILY(split_across, spread);
    if (splits && is_sparse)
        PUSH(*families, *count) = split;
    if (stages && has_plane)
        PUSH(*families, *count) = FAMILY(tiled, spread);
    else if (stages)
        PUSH(*families, *count) =
            bytes[1] + bytes[2] + bytes[3] ? FAMILY(fetched, spread) : FAMILY(broadcast, spread);
    if (has_plane)
        PUSH(*families, *count) = level->has_loop ? FAMILY(blocked, spread) : FAMILY(streamed, spread);
    else
        PUSH(*families, *count) = FAMILY(lined, spread);
    if (splits && !is_sparse)
        PUSH(*families, *count) = split;
}

/* Jamming a launch that is too small for the device would only leave more of it idle. */
static json_t *plans_of(const struct level *level, struct family family, const struct device_size *device)
{
    json_t *plans = json_array();
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < family.count; i++) {
            struct restructuring plan = plan_of(level, family.spread, &family.shapes[i]);
            size_t copies = plan.jam[0] * plan.jam[1] * plan.jam[2];
            if (copies > 1 && copies * level->nodes > MOST_NODES)
                continue;
            if (fills(level, &plan, device) ? pass == 0 : pass == 1 && copies == 1)
                json_array_append_new(plans, restructuring_to_json(&plan));
        }
    }
    return plans;
}

/* Each family's best goes before any family's second best. */
void propose_plans(const struct level *levels, size_t count, bool by_groups, const struct device_size *device,
                   json_t *out)
{
    AUTO(free) struct family *families = NULL;
    size_t family_count = 0, first = 0;
    while (!device->is_cpu && first + 1 < count &&
           items_of(&levels[first]) < (double)(ITEMS_TO_FILL_A_UNIT * device->compute_units))
        first++;
    if (by_groups)
        PUSH(families, family_count) = FAMILY(of_groups, 0);
    for (size_t i = 0; !by_groups && i < count; i++)
        add_families(&levels[(first + i) % count], (first + i) % count, device, &families, &family_count);
    AUTO_JSON *lists = json_array();
    for (size_t i = 0; i < family_count; i++)
        json_array_append_new(lists, plans_of(&levels[families[i].spread], families[i], device));
    for (size_t rank = 0; rank < COUNT(tiled); rank++) {
        for (size_t i = 0; i < family_count; i++) {
            json_t *plan = json_array_get(json_array_get(lists, i), rank);
            if (plan)
                json_array_add_once(out, plan);
        }
    }
}
