/* Configs of the knobs: comparing them, and reading and writing them as JSON. */
#include "daemon/knobs/knobs.h"

#include <math.h>

choice *config_dup(const struct knobs *knobs, const choice *config)
{
    return mem_dup(config, knobs->count * sizeof *config);
}

bool config_equal(const struct knobs *knobs, const choice *a, const choice *b)
{
    return memcmp(a, b, knobs->count * sizeof *a) == 0;
}

bool knob_is_assumption(const struct knob *knob)
{
    return knob->kind == KNOB_CONSTANT || knob->kind == KNOB_RESTRICT;
}

bool config_assumes(const struct knobs *knobs, const choice *config)
{
    for (size_t i = 0; i < knobs->count; i++)
        if (knob_is_assumption(&knobs->list[i]) && config[i])
            return true;
    return false;
}

bool config_looks_like(const struct knobs *knobs, const choice *a, const choice *b)
{
    const struct job *job = knobs->facts.job;
    for (size_t i = 0; i < job->parameter_count; i++)
        if (job->parameters[i].visible && a[i] != b[i])
            return false;
    return true;
}

bool config_changes(const struct knobs *knobs, const choice *config, size_t knob)
{
    return config[knob] != knobs->baseline[knob] &&
           (knobs->list[knob].kind != KNOB_LOCAL || !knobs->list[knob].index);
}

void config_revert(const struct knobs *knobs, choice *config, size_t knob)
{
    for (size_t i = 0; i < knobs->count; i++)
        if (i == knob || (knobs->list[i].kind == KNOB_LOCAL && knobs->list[knob].kind == KNOB_LOCAL))
            config[i] = knobs->baseline[i];
}

json_t *config_to_json(const struct knobs *knobs, const choice *config, bool whole)
{
    json_t *json = json_object();
    for (size_t i = 0; i < knobs->count; i++) {
        const struct knob *knob = &knobs->list[i];
        if (whole || knob->kind == KNOB_MACRO || config[i] != knobs->baseline[i])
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
    return json_is_object(json) && named == json_object_size(json) && space_holds(knobs->space, out);
}

void config_project(const struct knobs *knobs, const json_t *other_knobs, const json_t *json, choice *out)
{
    /* An edit moves loops to other lines. If there are as many as before, they are taken to be the same. */
    const char *their_loops[SPACE_MAX_KNOBS];
    size_t theirs = 0, ours = 0, loop = 0;
    for (size_t i = 0; i < MIN(json_array_size(other_knobs), SPACE_MAX_KNOBS); i++) {
        const char *name = json_get_text(json_array_get(other_knobs, i), "name");
        if (name && str_starts(name, KNOB_UNROLL_PREFIX))
            their_loops[theirs++] = name;
    }
    for (size_t i = 0; i < knobs->count; i++)
        ours += knobs->list[i].kind == KNOB_UNROLL;
    for (size_t i = 0; i < knobs->count; i++) {
        const struct knob *knob = &knobs->list[i];
        const char *name =
            knob->kind == KNOB_UNROLL && ours == theirs && loop < theirs ? their_loops[loop++] : knob->name;
        const json_t *value = json_object_get(json, name);
        int index = value ? find_value(knob, value, true) : -1;
        out[i] = index < 0 ? knobs->baseline[i] : (choice)index;
    }
}
