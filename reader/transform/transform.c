#include "reader/transform/transform.h"

#include "reader/facts/builtins.h"
#include "reader/facts/flow.h"
#include "reader/transform/multiply.h"
#include "reader/transform/nodes.h"
#include "reader/transform/plain.h"
#include "reader/transform/promote.h"
#include "reader/transform/propose.h"
#include "reader/transform/spread.h"
#include "reader/transform/ungroup.h"
#include "reader/tree/print.h"

enum { MOST_SLOTS = 64, MOST_FIRST = 24 };

struct work {
    struct kernel kernel;
    struct device_size device;
    bool by_groups;
    struct ids ids;
};

static void work_free(struct work *work)
{
    tree_free(work->kernel.tree);
    free(work);
}
DEFINE_AUTO(struct work *, work_free)

static void read_launch(const json_t *launch, struct work *work)
{
    struct kernel *kernel = &work->kernel;
    kernel->range = (struct range){MIN(json_array_size(json_object_get(launch, "global")), 3), {1, 1, 1}};
    bool has_local = json_is_array(json_object_get(launch, "local"));
    for (size_t dim = 0; dim < 3; dim++) {
        size_t global = json_integer_value(json_array_get(json_object_get(launch, "global"), dim));
        size_t local = json_integer_value(json_array_get(json_object_get(launch, "local"), dim));
        kernel->range.global[dim] = MAX(global, 1);
        kernel->range.local[dim] = has_local ? MAX(local, 1) : kernel->tree->required_local[dim];
        kernel->range.offset[dim] =
            json_integer_value(json_array_get(json_object_get(launch, "offset"), dim));
    }
    for (size_t i = 0; i < JOB_MAX_ARGS; i++) {
        const json_t *scalar = json_array_get(json_object_get(launch, "scalars"), i);
        const json_t *typical =
            json_is_integer(scalar) ? scalar : json_array_get(json_object_get(launch, "typical"), i);
        kernel->scalars[i] = (struct scalar_value){json_is_integer(scalar), json_is_integer(typical), false,
                                                   json_integer_value(typical)};
        kernel->local_bytes[i] =
            json_integer_value(json_array_get(json_object_get(launch, "local_bytes"), i));
    }
    kernel->any_size = json_get_bool(launch, "any_size");
    for (size_t dim = 0; dim < kernel->range.dims; dim++)
        kernel->sizes[dim] = TEXT(kernel->tree, "global_%c", tiling_letter(dim));
    if (kernel->any_size)
        kernel_require(kernel, "dims == %zu", kernel->range.dims);
    kernel->may_assume_apart = json_get_bool(launch, "apart");
    kernel->is_for_cpu = json_get_bool(launch, "is_cpu");
    kernel->may_reorder = json_get_bool(launch, "reorder");
    work->device =
        (struct device_size){json_get_int(launch, "most_items"), json_get_int(launch, "most_local_bytes"),
                             json_get_int(launch, "compute_units"), json_get_bool(launch, "is_cpu")};
}

static bool refuse_finding(struct finding finding, struct error *err)
{
    return REFUSE_AT(err, finding.place, "it %s%s%s", finding.what, finding.name ? " " : "",
                     finding.name ? finding.name : "");
}

/* What relies on more than barriers promise, or cannot be copied. */
static bool has_no_obstacle(const struct node *node, struct error *err)
{
    if (!node)
        return true;
    bool is_builtin = node->kind == NODE_CALL && !node->function;
    if (is_builtin && (builtin_traits(node->text) & BUILTIN_SEES_GROUP) && !is_barrier(node) &&
        !str_starts(node->text, "get_local_") && !str_eq(node->text, "get_group_id") &&
        !str_eq(node->text, "get_num_groups"))
        return REFUSE_AT(err, node->place, "it calls %s", node->text);
    if (node->type && node->type->is_volatile && (node->kind == NODE_VARIABLE || pointer_of(node)))
        return REFUSE_AT(err, node->place, "it uses volatile memory");
    const char *pragmas = node->kind == NODE_TEXT ? node->text : node->hints;
    if (pragmas && (strstr(pragmas, "FP_CONTRACT") || strstr(pragmas, "clang fp")))
        return REFUSE_AT(err, node->place, "it has a pragma on floating arithmetic");
    for (size_t i = 0; i < node->count; i++)
        if (!has_no_obstacle(node->kids[i], err))
            return false;
    return true;
}

static bool can_restructure(const struct tree *tree, struct work *work, struct error *err)
{
    AUTO(free) struct effects *effects = NEW(struct effects);
    flow_follow(tree, effects);
    const struct finding obstacles[] = {effects->state, effects->strays, effects->in_turn};
    for (size_t i = 0; i < COUNT(obstacles); i++)
        if (obstacles[i].what)
            return refuse_finding(obstacles[i], err);
    for (size_t i = 0; i < tree->function_count; i++)
        if (!has_no_obstacle(tree->functions[i]->body, err))
            return false;
    work->by_groups = effects->sees_group.what || tree->required_local[0];
    const struct range *range = &work->kernel.range;
    for (size_t dim = 0; work->by_groups && dim < 3; dim++)
        if (!range->local[dim] || range->global[dim] % range->local[dim])
            return REFUSE_AT(err, tree->kernel->place,
                             "it sees its work-group, whose size is left open or uneven");
    return range->dims || FAIL(err, ERR_BUILD, "the launch has no sizes");
}

static void apply_hints(struct node *node, const json_t *unroll, struct tree *tree)
{
    if (!node)
        return;
    const char *hint = loop_body(node)
                           ? json_get_text(unroll, TEXT(tree, "%s:%u", node->place.file, node->place.line))
                           : NULL;
    if (hint)
        node->hints = *hint ? TEXT(tree, "%s", hint) : NULL;
    for (size_t i = 0; i < node->count; i++)
        apply_hints(node->kids[i], unroll, tree);
}

/* In the plain form. */
static struct work *work_new(const struct tree *tree, const json_t *launch, struct error *err)
{
    AUTO(work_free) struct work *work = NEW(struct work);
    work->kernel.tree = tree_copy_kernel(tree);
    read_launch(launch, work);
    if (!can_restructure(tree, work, err) || !plain_form(work->kernel.tree, err))
        return NULL;
    work->by_groups = work->by_groups && !ungroup(&work->kernel);
    return TAKE(work);
}

/* Of one whose ids are not yet replaced, and which must outlast the copy. */
static struct work *work_copy(const struct work *work)
{
    struct work *copy = mem_dup(work, sizeof *work);
    copy->kernel.tree = tree_copy_kernel(work->kernel.tree);
    return copy;
}

static bool spread_further(struct work *work, struct error *err)
{
    if (work->by_groups)
        return REFUSE_AT(err, work->kernel.tree->kernel->place, "it sees its work-group");
    return spread_loop(&work->kernel, err);
}

static bool replace_ids(struct work *work, struct error *err)
{
    return ids_replace(&work->kernel, work->by_groups, &work->ids, err);
}

/* As far as jamming. */
static struct work *prepare(const struct tree *tree, const json_t *launch, const struct restructuring *plan,
                            struct error *err)
{
    AUTO(work_free) struct work *work = work_new(tree, launch, err);
    if (!work)
        return NULL;
    for (size_t i = 0; i < plan->spread; i++)
        if (!spread_further(work, err))
            return NULL;
    promote_cells(&work->kernel);
    if (plan->multiply && !multiply_plainly(&work->kernel, &(size_t){0}, err))
        return NULL;
    return replace_ids(work, err) ? TAKE(work) : NULL;
}

/* Both take buffers that the kernel does not write for unchanging, and make work-items of their own. */
static bool can_cooperate(struct work *work, struct error *err)
{
    struct place place = work->kernel.tree->kernel->place;
    if (work->by_groups)
        return REFUSE_AT(err, place, "it sees its work-group");
    work->kernel.assumes_apart = true;
    return work->kernel.may_assume_apart || REFUSE_AT(err, place, "its buffers may overlap");
}

static bool fits(const struct jammer *jammer, const struct device_size *device, struct error *err)
{
    if (jammer->tiling->items > device->most_items)
        return FAIL(err, ERR_BUILD, "a group would have %zu work-items, too many for the device",
                    jammer->tiling->items);
    if (jammer->local_bytes > device->most_local_bytes)
        return FAIL(err, ERR_BUILD, "a group would have %zu bytes of __local memory, too much for the device",
                    jammer->local_bytes);
    return jammer->most_slots <= MOST_SLOTS ||
           FAIL(err, ERR_BUILD, "a work-item would fetch more than %d elements of a strip", MOST_SLOTS);
}

static bool carry_out(struct work *work, const struct restructuring *plan, struct level *level,
                      struct tiling *tiling, struct error *err)
{
    struct kernel *kernel = &work->kernel;
    if ((plan->stage || plan->split > 1) && !can_cooperate(work, err))
        return false;
    if (plan->split > 1 && !split_loops(kernel, &work->ids, plan->split, &level->split, err))
        return false;
    if (!tiling_make(kernel, plan, work->by_groups, level->split.along_memory, tiling, err))
        return false;
    AUTO_USES uses = uses_find(kernel->tree);
    if (plan->stage && !stage_mark(kernel, &uses, &work->ids, tiling_flat(tiling), &level->stage, err))
        return false;
    SCOPED(jammer_clear) struct jammer jammer = {
        kernel, kernel->tree, plan, tiling, &uses, work->ids, work->device.most_local_bytes};
    return jam_kernel(&jammer, err) && fits(&jammer, &work->device, err);
}

static json_t *list_sizes(const size_t *sizes, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer((json_int_t)sizes[i]));
    return list;
}

json_t *transform_apply(const struct tree *tree, const json_t *launch, const json_t *plan_json,
                        const json_t *unroll, struct error *err)
{
    struct restructuring plan = restructuring_from_json(plan_json);
    AUTO(work_free) struct work *work = prepare(tree, launch, &plan, err);
    if (!work)
        return NULL;
    struct kernel *kernel = &work->kernel;
    apply_hints(kernel->tree->kernel->body, unroll, kernel->tree);
    struct tiling tiling;
    if (!carry_out(work, &plan, &(struct level){0}, &tiling, err))
        return NULL;
    const struct range *range = &tiling.launch;
    json_t *answer = kernel->any_size ? tiling_open_sizes(&tiling, kernel)
                                      : JSON("{s:o}", "global", list_sizes(range->global, range->dims));
    json_t *holds = json_array();
    for (size_t i = 0; i < kernel->hold_count; i++)
        json_array_append_new(holds, json_string(kernel->holds[i]));
    AUTO_BUF source = {0};
    print_tree(kernel->tree, &source);
    json_t *fixed = json_array(), *aligned = json_array(), *local_bytes = json_array();
    for (size_t i = 0; i < tree->kernel->parameter_count; i++) {
        if (kernel->assumes_aligned[i])
            json_array_append_new(aligned, json_integer((json_int_t)i));
        if (kernel->scalars[i].is_assumed)
            json_array_append_new(fixed, json_integer((json_int_t)i));
        json_array_append_new(local_bytes, kernel->local_bytes[i]
                                               ? json_integer((json_int_t)kernel->local_bytes[i])
                                               : json_null());
    }
    json_object_update_new(
        answer, JSON("{s:o, s:o, s:o, s:o, s:o, s:o, s:b}", "source", json_from_text(source.data), "local",
                     list_sizes(range->local, range->dims), "local_bytes", local_bytes, "holds", holds,
                     "aligned", aligned, "fixed", fixed, "apart", kernel->assumes_apart));
    return answer;
}

struct survey {
    json_t *refused;
    struct work *promoted[MAX_SPREAD + 1]; /* for each level, what its plans are tried on copies of */
    struct level levels[MAX_SPREAD + 1];
    size_t level_count;
    size_t multiplications; /* that can be made plain */
    bool by_groups;
    struct device_size device;
};

static void survey_clear(struct survey *survey)
{
    for (size_t i = 0; i < COUNT(survey->promoted); i++)
        work_free_at(&survey->promoted[i]);
}

/* A transform is offered if a small plan with it can be carried out. */
static bool try_plan(const struct survey *survey, const struct restructuring *plan, struct level *level,
                     struct error *err)
{
    AUTO(work_free) struct work *work = work_copy(survey->promoted[plan->spread]);
    return replace_ids(work, err) && carry_out(work, plan, level, &(struct tiling){0}, err);
}

static void refuse(const struct survey *survey, const char *transform, const char *reason)
{
    if (!json_object_get(survey->refused, transform))
        json_object_set_new(survey->refused, transform, json_from_text(reason));
}

static void try_cooperating(struct survey *survey, size_t spread)
{
    struct level *level = &survey->levels[spread];
    struct restructuring plan = {spread, 0, {1, 1, 1}, 1, {1, 1, 1}, 2, 1, 1};
    for (size_t dim = 0; dim < MIN(level->dims, 2); dim++)
        plan.group[dim] = 2;
    struct error err;
    struct level tried = {0};
    if (try_plan(survey, &plan, &tried, &err))
        level->stage = tried.stage;
    else
        refuse(survey, "stage", err.message);
    plan.stage = 0;
    plan.split = 2;
    bool splits = try_plan(survey, &plan, &tried, &err);
    level->split = tried.split;
    level->split.loops *= splits;
    if (!splits)
        refuse(survey, "split", err.message);
}

/* Spreads `plain` once more, unless this is the first. */
static bool add_level(struct survey *survey, struct work *plain, struct error *err)
{
    size_t spread = survey->level_count;
    if (spread && !spread_further(plain, err))
        return false;
    survey->promoted[spread] = work_copy(plain);
    promote_cells(&survey->promoted[spread]->kernel);
    AUTO(work_free) struct work *work = work_copy(survey->promoted[spread]);
    if (!replace_ids(work, err))
        return false;
    const struct range *range = &work->kernel.range;
    struct level *level = &survey->levels[survey->level_count++];
    survey->by_groups = work->by_groups;
    survey->device = work->device;
    level->dims = range->dims;
    level->nodes = count_nodes(work->kernel.tree->kernel->body);
    level->has_loop = holds_loop(work->kernel.tree->kernel->body);
    level->along = work->by_groups ? 0 : propose_direction(work->kernel.tree, &work->ids, range->dims);
    for (size_t dim = 0; dim < 3; dim++)
        level->sizes[dim] = range->global[dim] / (work->by_groups ? range->local[dim] : 1);
    try_cooperating(survey, spread);
    return true;
}

static void try_jamming(struct survey *survey)
{
    struct error err;
    for (size_t dim = 0; dim < survey->levels->dims; dim++) {
        struct restructuring plan = {0, 0, {1, 1, 1}, 1, {1, 1, 1}, 0, 1, 1};
        plan.jam[dim] = 2;
        if (try_plan(survey, &plan, &(struct level){0}, &err))
            return;
    }
    refuse(survey, "jam", err.message);
}

static void try_multiplying(struct survey *survey)
{
    struct error err;
    AUTO(work_free) struct work *work = work_copy(survey->promoted[0]);
    if (!multiply_plainly(&work->kernel, &survey->multiplications, &err))
        refuse(survey, "multiply", err.message);
}

/* A CPU's driver multiplies plainly as it is. */
static json_t *first_plans(const struct survey *survey)
{
    AUTO_JSON *proposed = json_array();
    propose_plans(survey->levels, survey->level_count, survey->by_groups, &survey->device, proposed);
    json_t *valid = json_array();
    for (size_t i = 0; i < json_array_size(proposed) && json_array_size(valid) < MOST_FIRST; i++) {
        struct restructuring plan = restructuring_from_json(json_array_get(proposed, i));
        struct error ignored;
        bool changes = !survey->by_groups || plan.jam[0] * plan.jam[1] * plan.jam[2] > 1;
        plan.multiply = survey->multiplications && !survey->device.is_cpu;
        if (changes && try_plan(survey, &plan, &(struct level){0}, &ignored))
            json_array_append_new(valid, restructuring_to_json(&plan));
    }
    return valid;
}

static json_t *describe_levels(struct survey *survey, bool *tolerance_opens_split)
{
    json_t *levels = json_array();
    for (const struct level *level = survey->levels; level < survey->levels + survey->level_count; level++) {
        json_array_append_new(levels,
                              JSON("{s:o, s:b, s:o}", "sizes", list_sizes(level->sizes, level->dims), "split",
                                   level->split.loops > 0, "stage",
                                   level->stage.loops ? list_sizes(level->stage.bytes, 4) : json_null()));
        if (level->stage.loops)
            json_object_del(survey->refused, "stage");
        if (level->split.loops)
            json_object_del(survey->refused, "split");
        *tolerance_opens_split |= level->split.needs_reorder;
    }
    return levels;
}

json_t *transform_offers(const struct tree *tree, const json_t *launch)
{
    static const char *const transforms[] = {"jam", "swap", "spread", "stage", "split", "multiply"};
    struct error err;
    AUTO(work_free) struct work *plain = work_new(tree, launch, &err);
    SCOPED(survey_clear) struct survey survey = {json_object()};
    while (plain && survey.level_count <= MAX_SPREAD && add_level(&survey, plain, &err))
        continue;
    for (size_t i = 0; !survey.level_count && i < COUNT(transforms); i++)
        refuse(&survey, transforms[i], err.message);
    if (survey.level_count == 1)
        refuse(&survey, "spread", err.message);
    if (survey.level_count) {
        try_jamming(&survey);
        try_multiplying(&survey);
        error_set(&err, ERR_BUILD, "%s:%u: %s", tree->kernel->place.file, tree->kernel->place.line,
                  survey.by_groups ? "it sees its work-group" : "its launch has one dimension");
        if (survey.by_groups || survey.levels[survey.level_count - 1].dims == 1)
            refuse(&survey, "swap", err.message);
    }
    bool tolerance_opens_split = false;
    json_t *levels = describe_levels(&survey, &tolerance_opens_split);
    return JSON("{s:o, s:b, s:b, s:b, s:o, s:o}", "refused", survey.refused, "multiplies",
                survey.multiplications > 0, "tolerance_opens_split", tolerance_opens_split, "by_groups",
                survey.by_groups, "levels", levels, "first", first_plans(&survey));
}
