/* A T1 file's parameters and conditions. Beyond the schema, it follows Kernel Tuner's files for `Default`. */
#include "common/job/baseline.h"
#include "common/job/t1/parts.h"

static bool is_among(const json_t *values, const json_t *json)
{
    struct value sought, value;
    if (!value_from_json(json, &sought))
        return false;
    if (sought.kind == VALUE_TEXT)
        sought = value_from_text(sought.text);
    for (size_t i = 0; i < json_array_size(values); i++)
        if (value_from_json(json_array_get(values, i), &value) &&
            value_equal(value.kind == VALUE_TEXT ? value_from_text(value.text) : value, sought))
            return true;
    return false;
}

static void translate_default(struct translation *t1, const json_t *parameter, const char *place,
                              const char *name, const json_t *values)
{
    json_t *preferred = list_item(t1_get(parameter, "Default"), 0);
    if (is_among(values, preferred)) {
        json_object_set(json_object_get(t1->document, "baseline"), name, preferred);
    } else if (preferred) {
        AUTO(free) char *text = json_compact(preferred);
        t1_note(t1, place_of_key(t1->reader, place, "Default"),
                "%.100s is not among the Values of %s, and is left out", text, name);
    }
}

static bool translate_parameter(struct translation *t1, json_t *parameter, const char *place)
{
    struct reader *reader = t1->reader;
    json_t *parameters = json_object_get(t1->document, "parameters"), *given = t1_get(parameter, "Values");
    const char *name, *python, *values_place = place_of_key(reader, place, "Values");
    if (!read_text(reader, t1_get(parameter, "Name"), place_of_key(reader, place, "Name"), &name))
        return false;
    if (json_object_get(parameters, name))
        return REFUSE(reader, place, "\"%s\" is listed twice", name);
    AUTO_JSON *values = json_is_array(given) ? json_incref(given) : JSON("[]");
    if (!json_is_array(given) &&
        (!read_text(reader, given, values_place, &python) || !t1_values(t1, python, values_place, values)))
        return false;
    json_object_set(parameters, name, values);
    translate_default(t1, parameter, place, name, values);
    t1_note_other_keys(t1, parameter, place, WORDS("Name", "Type", "Values", "Default"));
    return true;
}

static bool translate_condition(struct translation *t1, json_t *condition, const char *place)
{
    if (!t1_get(condition, "Expression"))
        return REFUSE(t1->reader, place, "lacks its Expression");
    t1_note_other_keys(t1, condition, place, WORDS("Parameters", "Expression"));
    json_t *expression =
        t1_expression(t1, t1_get(condition, "Expression"), place_of_key(t1->reader, place, "Expression"));
    return json_array_append_new(json_object_get(t1->document, "constraints"), expression) == 0;
}

bool t1_space(struct translation *t1, json_t *space)
{
    struct reader *reader = t1->reader;
    json_t *parameters = t1_get(space, "TuningParameters"), *conditions = t1_get(space, "Conditions");
    json_object_update_new(t1->document, JSON("{s:{}, s:{}, s:[]}", "parameters", "baseline", "constraints"));
    if (!read_object(reader, space, T1_SPACE, NULL))
        return false;
    if (list_size(parameters) > JOB_MAX_PARAMETERS || list_size(conditions) > JOB_MAX_CONSTRAINTS)
        return REFUSE(reader, T1_SPACE, "more than %d parameters or %d conditions", JOB_MAX_PARAMETERS,
                      JOB_MAX_CONSTRAINTS);
    t1_note_other_keys(t1, space, T1_SPACE, WORDS("TuningParameters", "Conditions"));
    for (size_t i = 0; i < list_size(parameters); i++)
        if (!translate_parameter(t1, list_item(parameters, i),
                                 place_of_item(reader, T1_SPACE ".TuningParameters", parameters, i)))
            return false;
    for (size_t i = 0; i < list_size(conditions); i++)
        if (!translate_condition(t1, list_item(conditions, i),
                                 place_of_item(reader, T1_SPACE ".Conditions", conditions, i)))
            return false;
    return true;
}

void t1_settle_baseline(struct translation *t1, const struct job *job)
{
    const json_t *defaults = json_object_get(t1->document, "baseline");
    AUTO_JSON *baseline = baseline_find_valid(job), *chosen_here = JSON("[]");
    if (!baseline)
        return;
    for (size_t i = 0; i < job->parameter_count; i++) {
        const struct parameter *parameter = &job->parameters[i];
        AUTO_JSON *first = value_to_json(parameter->values[parameter->baseline]);
        bool is_authors = json_object_get(defaults, parameter->name) &&
                          json_equal(first, json_object_get(baseline, parameter->name));
        if (!is_authors && !parameter->visible && parameter->count > 1)
            json_array_append_new(chosen_here, json_string(parameter->name));
    }
    json_object_set(t1->document, "baseline", baseline);
    if (json_array_size(chosen_here))
        json_object_set(t1->document, "any_baseline", chosen_here);
}
