/* Gathers the knobs of every kind, and makes their space. */
#include "daemon/knobs/breadth.h"
#include "daemon/knobs/kind.h"
#include "daemon/knobs/plans.h"
#include "daemon/knobs/rules.h"

#include <assert.h>
#include <math.h>

struct knob knob_new(struct knobs *knobs, const struct knob_kind *kind, size_t index, char *name)
{
    return (struct knob){kind, arena_own(&knobs->arena, name), index, json_array()};
}

struct knob knob_new_switch(struct knobs *knobs, const struct knob_kind *kind, size_t index, char *name)
{
    struct knob knob = knob_new(knobs, kind, index, name);
    json_array_append_new(knob.values, json_false());
    json_array_append_new(knob.values, json_true());
    return knob;
}

void knob_add_number(struct knob *knob, int number, const char *word)
{
    size_t count = json_array_size(knob->values);
    for (size_t i = 0; knob->numbers && i < count; i++)
        if (knob->numbers[i] == number)
            return;
    PUSH(knob->numbers, count) = number;
    json_array_append_new(knob->values, word ? json_string(word) : json_integer(number));
}

void knob_clear(struct knob *knob)
{
    json_decref(knob->values);
    free(knob->numbers);
}

void knobs_note(struct knobs *knobs, char *sentence)
{
    AUTO_JSON *note = json_from_text(sentence);
    json_array_add_once(knobs->notes, note);
    free(sentence);
}

bool knobs_offer(struct knobs *knobs, struct knob knob)
{
    struct grounds grounds = grounds_of(&knobs->kernel);
    char *reason = json_array_size(knob.values) > 1 ? knob_why_not(&grounds, &knob) : NULL;
    if (reason) {
        knobs_note(knobs, reason);
        knob_clear(&knob);
        return false;
    }
    PUSH(knobs->list, knobs->count) = knob;
    return true;
}

static double magnitude_of(const struct knob *knob, choice index)
{
    const json_t *value = json_array_get(knob->values, index);
    if (json_is_number(value))
        return json_number_value(value);
    if (json_is_boolean(value))
        return json_is_true(value);
    return knob->kind->magnitude ? knob->kind->magnitude(knob, index) : NAN;
}

static struct axis make_axis(struct knobs *knobs, size_t index)
{
    const struct knob *knob = &knobs->list[index];
    size_t count = json_array_size(knob->values) - plans_keep_from_search(knobs, index);
    double *numbers = ARENA_ARRAY(&knobs->arena, double, count);
    for (size_t i = 0; i < count; i++)
        numbers[i] = magnitude_of(knob, i);
    bool is_first = !index || knob[-1].kind != knob->kind;
    return (struct axis){count, numbers, knob->baseline, knob->kind->sparse,
                         knob->kind->optional && is_first};
}

static bool populate(struct knobs *knobs, struct error *err)
{
    if (!scope_check(&knobs->kernel.scope, knobs->kernel.job, err))
        return false;
    for (size_t i = 0; i < KNOB_KIND_COUNT; i++)
        if (!knob_kinds[i]->find(knobs, err))
            return false;
    assert(knobs->count >= knobs->kernel.job->parameter_count);
    knobs_find_ties(knobs);

    knobs->baseline = ARENA_ARRAY(&knobs->arena, choice, knobs->count);
    struct axis *axes = ARENA_ARRAY(&knobs->arena, struct axis, knobs->count);
    for (size_t i = 0; i < knobs->count; i++) {
        knobs->baseline[i] = knobs->list[i].baseline;
        axes[i] = make_axis(knobs, i);
    }
    size_t rule_count;
    const struct rule *rules = rules_make(knobs, &rule_count, err);
    if (rules)
        knobs->space = space_new(axes, knobs->count, rules, rule_count);
    return rules;
}

struct knobs *knobs_new(const struct kernel_info *kernel, struct error *err)
{
    struct knobs *knobs = NEW(struct knobs);
    knobs->kernel = *kernel;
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
    for (size_t i = 0; i < knobs->count; i++)
        knob_clear(&knobs->list[i]);
    free(knobs->list);
    json_decref(knobs->notes);
    arena_clear(&knobs->arena);
    free(knobs);
}

json_t *knobs_describe(const struct knobs *knobs)
{
    json_t *list = json_array();
    for (size_t i = 0; i < knobs->count; i++) {
        const struct knob *knob = &knobs->list[i];
        json_array_append_new(list, JSON("{s:s, s:s, s:O, s:O}", "name", knob->name, "kind", knob->kind->name,
                                         "values", knob->values, "baseline",
                                         json_array_get(knob->values, knobs->baseline[i])));
    }
    return list;
}
