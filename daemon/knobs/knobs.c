/* Finds the knobs and their values. */
#include "daemon/knobs/knobs.h"

#include "daemon/knobs/rules.h"

#include <math.h>

enum { MAX_LOOPS = 200, MAX_CONSTANTS = 128, MAX_LOCAL = 4096 };
#define FULL_UNROLL_AS_NUMBER 1024.0

static struct knob *add_knob(struct knobs *knobs, enum knob_kind kind, size_t index, char *name)
{
    PUSH(knobs->list, knobs->count) =
        (struct knob){kind, arena_own(&knobs->arena, name), index, json_array()};
    return &knobs->list[knobs->count - 1];
}

/* `word` is the value's name, where it is no plain number. */
static void add_number(struct knob *knob, int number, const char *word)
{
    size_t count = json_array_size(knob->values);
    for (size_t i = 0; knob->numbers && i < count; i++)
        if (knob->numbers[i] == number)
            return;
    PUSH(knob->numbers, count) = number;
    json_array_append_new(knob->values, word ? json_string(word) : json_integer(number));
}

static void add_macros(struct knobs *knobs)
{
    const struct job *job = knobs->facts.job;
    for (size_t i = 0; i < job->parameter_count; i++) {
        struct knob *knob = add_knob(knobs, KNOB_MACRO, i, str_dup(job->parameters[i].name));
        for (size_t v = 0; v < job->parameters[i].count; v++)
            json_array_append_new(knob->values, value_to_json(job->parameters[i].values[v]));
    }
}

/* Powers of two, and three times those. A size that few of them divide gets its own divisors as well. */
static void add_local(struct knobs *knobs, const struct range *range)
{
    const struct job *job = knobs->facts.job;
    for (size_t dim = 0; dim < range->dims; dim++) {
        struct knob *knob = add_knob(knobs, KNOB_LOCAL, dim, str_dup(knob_local_names[dim]));
        add_number(knob, 0, "driver");
        size_t global = range->global[dim];
        size_t most = MIN(MAX_LOCAL, MIN(knobs->facts.limits[LIMIT_MAX_WORK_ITEM_SIZE_X + dim],
                                         knobs->facts.limits[LIMIT_MAX_WORK_GROUP_SIZE]));
        bool varies = expr_uses(job->global[dim], 0, job->parameter_count);
        for (size_t size = 1; size <= most; size++) {
            size_t odd = size >> __builtin_ctzll(size);
            bool divides = global % size == 0;
            /* A lone dimension under 8 wide leaves most of any device idle. */
            if (range->dims == 1 && size < 8 && global % 256 == 0)
                continue;
            if ((odd == 1 && (divides || varies)) || (divides && ((odd == 3 && size >= 24) || global % 64)))
                add_number(knob, (int)size, NULL);
        }
    }
}

static bool names_loop(const struct unroll_rule *rule, const struct loop *loop)
{
    AUTO(free) char *in_folder = str_format("/%s", rule->loop);
    return str_eq(rule->loop, loop->name) || str_ends(loop->name, in_folder);
}

static void add_factors(struct knob *knob, const struct unroll_rule *rule, bool has_hint)
{
    static const int automatic[] = {0, 1, 2, 4, 8, 16, 32, -1};
    add_number(knob, UNROLL_AS_WRITTEN, "default");
    for (size_t i = 0; i < (rule->automatic ? COUNT(automatic) : rule->count); i++) {
        int factor = rule->automatic ? automatic[i] : rule->factors[i];
        if (factor > 0)
            add_number(knob, factor, NULL);
        else if (factor < 0)
            add_number(knob, UNROLL_FULL, "full");
        else if (has_hint)
            add_number(knob, UNROLL_NO_HINT, "none");
    }
}

static bool check_named_loops(const struct job *job, const struct loop *loops, size_t count,
                              struct error *err)
{
    for (const struct unroll_rule *rule = job->unroll; rule->loop; rule++) {
        AUTO_BUF known = {0};
        size_t i = 0;
        for (; i < count && !names_loop(rule, &loops[i]); i++)
            buf_printf(&known, "%s%s", i ? ", " : "", loops[i].name);
        if (i == count)
            return FAIL(err, ERR_BAD_JOB, "%s: unroll: the kernel reaches no loop at %s (its loops: %s)",
                        job->name, rule->loop, count ? known.data : "none");
    }
    return true;
}

static bool add_loops(struct knobs *knobs, struct error *err)
{
    const struct job *job = knobs->facts.job;
    size_t count, added = 0;
    const struct loop *loops = rewrite_loops(knobs->facts.rewrite, &count);
    if (!check_named_loops(job, loops, count, err))
        return false;
    for (size_t i = 0; i < count && knobs->facts.can_unroll; i++) {
        const struct unroll_rule *rule = job->unroll;
        while (rule->loop && !names_loop(rule, &loops[i]))
            rule++;
        if ((rule->automatic || rule->count) && added++ < MAX_LOOPS)
            add_factors(add_knob(knobs, KNOB_UNROLL, i, str_format(KNOB_UNROLL_PREFIX "%s", loops[i].name)),
                        rule, loops[i].has_hint);
    }
    if (added > MAX_LOOPS)
        json_array_append_new(knobs->notes,
                              json_sprintf("only the first %d of %zu loops are tuned: name the ones that "
                                           "matter under \"unroll\"",
                                           MAX_LOOPS, added));
    return true;
}

static void add_switch(struct knobs *knobs, enum knob_kind kind, size_t index, char *name)
{
    struct knob *knob = add_knob(knobs, kind, index, name);
    json_array_append_new(knob->values, json_false());
    json_array_append_new(knob->values, json_true());
}

static void add_specializations(struct knobs *knobs)
{
    const struct job *job = knobs->facts.job;
    size_t constants = 0, buffers = 0, restrictable = 0;
    for (size_t i = 0; i < job->arg_count; i++) {
        const struct arg *arg = &job->args[i];
        if (arg->kind == ARG_VALUE && arg->specialize && knobs->facts.can_fix_scalars &&
            constants++ < MAX_CONSTANTS)
            add_switch(knobs, KNOB_CONSTANT, i, str_format(KNOB_CONSTANT_PREFIX "%s", arg->name));
        buffers += arg->kind == ARG_BUFFER;
        restrictable += arg->kind == ARG_BUFFER && arg->specialize;
    }
    if (knobs->facts.can_restrict && restrictable && buffers > 1)
        add_switch(knobs, KNOB_RESTRICT, 0, str_dup(KNOB_RESTRICT_NAME));
}

static struct axis make_axis(struct knobs *knobs, size_t index)
{
    const struct knob *knob = &knobs->list[index];
    size_t count = json_array_size(knob->values);
    double *numbers = ARENA_ARRAY(&knobs->arena, double, count);
    for (size_t v = 0; v < count; v++) {
        const json_t *value = json_array_get(knob->values, v);
        numbers[v] = json_is_number(value)    ? json_number_value(value)
                     : json_is_boolean(value) ? json_is_true(value)
                                              : NAN;
        if (knob->kind == KNOB_UNROLL && knob->numbers[v] == UNROLL_FULL)
            numbers[v] = FULL_UNROLL_AS_NUMBER;
    }
    return (struct axis){count, numbers, knobs->baseline[index], knob->kind == KNOB_UNROLL};
}

static bool populate(struct knobs *knobs, struct error *err)
{
    const struct kernel_facts *facts = &knobs->facts;
    const struct job *job = facts->job;
    struct range range;
    if (!scope_check(&facts->scope, job, err) || !range_eval(job, &facts->scope, &range, err))
        return false;
    add_macros(knobs);
    if (!range.local[0] && !facts->requires_local)
        add_local(knobs, &range);
    if (facts->rewrite) {
        add_specializations(knobs);
        if (!add_loops(knobs, err))
            return false;
    }

    knobs->baseline = ARENA_ARRAY(&knobs->arena, choice, knobs->count);
    struct axis *axes = ARENA_ARRAY(&knobs->arena, struct axis, knobs->count);
    for (size_t i = 0; i < knobs->count; i++) {
        knobs->baseline[i] = i < job->parameter_count ? job->parameters[i].baseline : 0;
        axes[i] = make_axis(knobs, i);
    }
    size_t rule_count;
    const struct rule *rules = rules_make(knobs, &rule_count, err);
    if (rules)
        knobs->space = space_new(axes, knobs->count, rules, rule_count);
    return rules;
}

struct knobs *knobs_new(const struct kernel_facts *facts, struct error *err)
{
    struct knobs *knobs = NEW(struct knobs);
    knobs->facts = *facts;
    knobs->notes = json_array();
    if (populate(knobs, err))
        return knobs;
    knobs_free(knobs);
    return NULL;
}

void knobs_free(struct knobs *knobs)
{
    if (!knobs)
        return;
    space_free(knobs->space);
    for (size_t i = 0; i < knobs->count; i++) {
        json_decref(knobs->list[i].values);
        free(knobs->list[i].numbers);
    }
    free(knobs->list);
    json_decref(knobs->notes);
    arena_clear(&knobs->arena);
    free(knobs);
}

json_t *knobs_describe(const struct knobs *knobs)
{
    static const char *const kinds[] = {"parameter", "local", "unroll", "constant", "restrict"};
    json_t *list = json_array();
    for (size_t i = 0; i < knobs->count; i++) {
        const struct knob *knob = &knobs->list[i];
        json_array_append_new(list, JSON("{s:s, s:s, s:O, s:O}", "name", knob->name, "kind",
                                         kinds[knob->kind], "values", knob->values, "baseline",
                                         json_array_get(knob->values, knobs->baseline[i])));
    }
    return list;
}
