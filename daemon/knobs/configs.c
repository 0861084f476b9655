/* Configs of the knobs: comparing them, and reading and writing them as JSON. */
#include "daemon/knobs/kind.h"
#include "daemon/knobs/plans.h"

#include <assert.h>
#include <math.h>

choice *config_dup(const struct knobs *knobs, const choice *config)
{
    return mem_dup(config, knobs->count * sizeof *config);
}

bool config_equal(const struct knobs *knobs, const choice *a, const choice *b)
{
    return memcmp(a, b, knobs->count * sizeof *a) == 0;
}

bool config_is_valid(const struct knobs *knobs, const choice *config)
{
    choice searched[SPACE_MAX_KNOBS];
    memcpy(searched, config, knobs->count * sizeof *config);
    plans_set_any_size(knobs, searched, false);
    return space_holds(knobs->space, searched);
}

bool knob_must_pay(const struct knob *knob)
{
    return knob->kind->assumes || knob->kind->must_pay;
}

bool config_assumes(const struct knobs *knobs, const choice *config)
{
    for (size_t i = 0; i < knobs->count; i++)
        if (knobs->list[i].kind->assumes && config[i])
            return true;
    return false;
}

bool config_looks_like(const struct knobs *knobs, const choice *a, const choice *b)
{
    const struct job *job = knobs->kernel.job;
    for (size_t i = 0; i < job->parameter_count; i++)
        if (job->parameters[i].visible && a[i] != b[i])
            return false;
    return true;
}

bool config_changes(const struct knobs *knobs, const choice *config, size_t knob)
{
    const struct knob_kind *kind = knobs->list[knob].kind;
    if (!kind->together)
        return config[knob] != knobs->baseline[knob];
    if (knob && knobs->list[knob - 1].kind == kind)
        return false;
    for (size_t i = knob; i < knobs->count && knobs->list[i].kind == kind; i++)
        if (config[i] != knobs->baseline[i])
            return true;
    return false;
}

void config_revert(const struct knobs *knobs, choice *config, size_t knob)
{
    const struct knob_kind *kind = knobs->list[knob].kind;
    for (size_t i = 0; i < knobs->count; i++)
        if (i == knob || (kind->together && knobs->list[i].kind == kind))
            config[i] = knobs->baseline[i];
    if (kind->restructures)
        plans_settle(knobs, config, knob);
}

void config_explain(const struct knobs *knobs, const choice *config, size_t knob, struct buf *out)
{
    assert(config_changes(knobs, config, knob));
    knobs->list[knob].kind->explain(&knobs->list[knob], &config[knob], out);
}

void config_assume(const struct knobs *knobs, const struct knob_kind *kind, choice *config)
{
    for (size_t i = 0; i < knobs->count; i++)
        if (knobs->list[i].kind->assumes && !knobs->list[i].kind->restructures &&
            (!kind || knobs->list[i].kind == kind))
            config[i] = true;
}

void config_drop_assumptions(const struct knobs *knobs, choice *config)
{
    for (size_t i = 0; i < knobs->count; i++)
        if (knobs->list[i].kind->assumes || knobs->list[i].kind->restructures)
            config[i] = knobs->baseline[i];
}

void config_keep_visible(const struct knobs *knobs, choice *config)
{
    const struct job *job = knobs->kernel.job;
    for (size_t i = 0; i < knobs->count; i++)
        if (i >= job->parameter_count || !job->parameters[i].visible)
            config[i] = knobs->baseline[i];
}

static char *refusal(const struct knobs *knobs, const choice *config, const struct grounds *grounds)
{
    char *reason = NULL;
    for (size_t i = 0; !reason && i < knobs->count; i++)
        if (config[i] != knobs->baseline[i])
            reason = knob_why_not(grounds, &knobs->list[i]);
    return reason;
}

char *config_refusal(const struct knobs *knobs, const choice *config, const struct facts *facts,
                     bool may_keep_state)
{
    struct grounds grounds = grounds_of(&knobs->kernel);
    grounds.facts = facts;
    grounds.may_keep_state = may_keep_state;
    return refusal(knobs, config, &grounds);
}

bool config_is_drop_in(const struct knobs *knobs, const choice *config, bool exact)
{
    struct grounds grounds = grounds_of(&knobs->kernel);
    grounds.captured = true;
    grounds.exact = exact;
    AUTO(free) char *reason = refusal(knobs, config, &grounds);
    return !reason;
}

json_t *config_to_json(const struct knobs *knobs, const choice *config, bool whole)
{
    json_t *json = json_object();
    for (size_t i = 0; i < knobs->count; i++) {
        const struct knob *knob = &knobs->list[i];
        if (whole || knob->kind == &parameter_kind || config[i] != knobs->baseline[i])
            json_object_set(json, knob->name, json_array_get(knob->values, config[i]));
    }
    return json;
}

/* The index of the value, or with `or_nearest` of the closest number; -1 if there is none. */
static int find_value(const struct knob *knob, const json_t *value, bool or_nearest)
{
    int found = -1;
    double least = INFINITY;
    for (size_t i = 0; i < json_array_size(knob->values); i++) {
        const json_t *candidate = json_array_get(knob->values, i);
        if (json_equal(candidate, value))
            return (int)i;
        double apart = fabs(json_number_value(candidate) - json_number_value(value));
        if (or_nearest && json_is_number(candidate) && json_is_number(value) && apart < least) {
            least = apart;
            found = (int)i;
        }
    }
    return found;
}

bool config_from_json(const struct knobs *knobs, const json_t *json, choice *out)
{
    size_t named = 0;
    for (size_t i = 0; i < knobs->count; i++) {
        const json_t *value = json_object_get(json, knobs->list[i].name);
        int index = value ? find_value(&knobs->list[i], value, false) : knobs->baseline[i];
        if (index < 0)
            return false;
        out[i] = (choice)index;
        named += value != NULL;
    }
    plans_set_any_size(knobs, out, plans_serve_any_size(knobs, out));
    return json_is_object(json) && named == json_object_size(json) && config_is_valid(knobs, out);
}

/* An edit moves loops to other lines. If a kind has as many knobs as before, they are taken to be the same.
 */
static void match_names(const struct knobs *knobs, const struct knob_kind *kind, const json_t *other_knobs,
                        const char **names)
{
    const char *theirs[SPACE_MAX_KNOBS];
    size_t their_count = 0, our_count = 0;
    for (size_t i = 0; i < MIN(json_array_size(other_knobs), SPACE_MAX_KNOBS); i++) {
        const char *name = json_get_text(json_array_get(other_knobs, i), "name");
        if (name && str_starts(name, kind->prefix))
            theirs[their_count++] = name;
    }
    for (size_t i = 0; i < knobs->count; i++)
        our_count += knobs->list[i].kind == kind;
    for (size_t i = 0, next = 0; our_count == their_count && i < knobs->count && next < their_count; i++)
        if (knobs->list[i].kind == kind)
            names[i] = theirs[next++];
}

void config_project(const struct knobs *knobs, const json_t *other_knobs, const json_t *json, choice *out)
{
    const char *names[SPACE_MAX_KNOBS];
    for (size_t i = 0; i < knobs->count; i++)
        names[i] = knobs->list[i].name;
    for (size_t i = 0; i < KNOB_KIND_COUNT; i++)
        if (knob_kinds[i]->renamed)
            match_names(knobs, knob_kinds[i], other_knobs, names);
    for (size_t i = 0; i < knobs->count; i++) {
        const json_t *value = json_object_get(json, names[i]);
        int index = value ? find_value(&knobs->list[i], value, true) : -1;
        out[i] = index < 0 ? knobs->baseline[i] : (choice)index;
    }
    plans_set_any_size(knobs, out, false);
}

void config_project_stored(const struct knobs *knobs, const json_t *variant, choice *out)
{
    AUTO_JSON *its_knobs = json_array();
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(variant, "whole"), name, value)
        json_array_append_new(its_knobs, JSON("{s:s}", "name", name));
    config_project(knobs, its_knobs, json_object_get(variant, "config"), out);
}

bool config_repeats(const struct knobs *knobs, const choice *config, const json_t *json)
{
    size_t named = 0, changes = 0;
    for (size_t i = 0; i < knobs->count; i++) {
        const struct knob *knob = &knobs->list[i];
        const json_t *value = json_object_get(json, knob->name);
        named += value != NULL;
        if (!value || str_eq(knob->name, ANY_SIZE_KNOB) || find_value(knob, value, false) == knob->baseline)
            continue;
        if (find_value(knob, value, false) != config[i])
            return false;
        changes++;
    }
    return changes && named == json_object_size(json);
}

bool config_needs_job_key(const json_t *json, const char *key)
{
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)json, name, value)
        for (size_t i = 0; i < KNOB_KIND_COUNT; i++)
            if (str_eq(knob_kinds[i]->job_key, key) && str_starts(name, knob_kinds[i]->prefix))
                return true;
    return false;
}
