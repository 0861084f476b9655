/* `parameters`, `baseline` and `any_baseline`. */
#include "common/job/macros.h"
#include "common/job/read/reader.h"

#include <math.h>

struct values {
    struct value *items;
    size_t count;
};

static void values_clear(struct values *values)
{
    free(values->items);
}

static size_t index_of(const struct values *values, struct value value)
{
    size_t i = 0;
    while (i < values->count && !value_equal(values->items[i], value))
        i++;
    return i;
}

static bool append(struct reader *reader, struct values *values, struct value value, const char *place)
{
    if (values->count == JOB_MAX_VALUES)
        return REFUSE(reader, place, "more than %d values; narrow the range or widen its step",
                      JOB_MAX_VALUES);
    PUSH(values->items, values->count) = value;
    return true;
}

/* Reads a value, and adds it unless it is there. */
static bool include(struct reader *reader, struct values *values, const json_t *json, const char *place,
                    size_t *index)
{
    struct value value;
    if (!value_from_json(json, &value))
        return REFUSE(reader, place, "expected a number, a string, true or false");
    if (value.kind == VALUE_TEXT) {
        if (!macro_check_text(value.text, reader->err))
            return FAIL_AT(reader->err, "%s", place);
        value = value_from_text(arena_own(&reader->job->arena, str_dup(value.text)));
    }
    *index = index_of(values, value);
    return *index < values->count || append(reader, values, value, place);
}

struct series {
    struct value from, to, by;
    bool geometric;
};

static bool read_series(struct reader *reader, json_t *json, const char *place, struct series *out)
{
    if (!read_object(reader, json, place, WORDS("from", "to", "step", "times")))
        return false;
    struct series series = {.by = value_int(1), .geometric = json_object_get(json, "times")};
    if (series.geometric && json_object_get(json, "step"))
        return REFUSE(reader, place, "give \"step\" or \"times\", not both");
    const char *key = series.geometric ? "times" : "step";
    const json_t *by = json_object_get(json, key);
    if (!read_number(reader, json_object_get(json, "from"), place_of_key(reader, place, "from"),
                     &series.from) ||
        !read_number(reader, json_object_get(json, "to"), place_of_key(reader, place, "to"), &series.to) ||
        (by && !read_number(reader, by, place_of_key(reader, place, key), &series.by)))
        return false;
    if (series.geometric && (value_number(series.from) <= 0 || value_number(series.by) <= 1))
        return REFUSE(reader, place, "\"times\" must be above 1, and \"from\" above 0");
    if (value_number(series.by) == 0)
        return REFUSE(reader, place, "\"step\" must not be 0");
    *out = series;
    return true;
}

/* The term after the last of `values`. One that overflows is infinite, and so beyond any end. */
static struct value next_term(const struct series *series, const struct values *values)
{
    double from = value_number(series->from), by = value_number(series->by), n = (double)values->count;
    bool integers = series->from.kind == VALUE_INT && series->by.kind == VALUE_INT;
    if (!values->count)
        return integers ? series->from : value_real(from);
    if (integers) {
        __int128 last = values->items[values->count - 1].integer;
        if (fabs(series->geometric ? (double)last * by : (double)last + by) >= 0x1p126)
            return value_real(copysign(INFINITY, by));
        return value_int(series->geometric ? last * series->by.integer : last + series->by.integer);
    }
    if (series->geometric)
        return value_real(value_round_decimal(from * pow(by, n)));
    /* Rounded on the scale of the summands, so that -0.3 + 3 * 0.1 is 0. */
    double scale = pow(10, 14 - floor(log10(fmax(fabs(from), fabs(n * by))))), term = from + n * by;
    return value_real(isnormal(scale) ? value_round_decimal(round(term * scale) / scale) + 0.0 : term);
}

static bool read_range(struct reader *reader, json_t *json, const char *place, struct values *values)
{
    struct series series;
    if (!read_series(reader, json, place, &series))
        return false;
    enum order beyond = value_number(series.by) > 0 ? ORDER_GREATER : ORDER_LESS;
    for (struct value term; value_compare(term = next_term(&series, values), series.to) != beyond;) {
        if (values->count && value_equal(term, values->items[values->count - 1]))
            return REFUSE(reader, place, "the step is too small to tell the values apart");
        if (!append(reader, values, term, place))
            return false;
    }
    return true;
}

static bool read_values(struct reader *reader, json_t *json, const char *place, struct values *values)
{
    if (json_is_object(json))
        return read_range(reader, json, place, values);
    size_t index;
    for (size_t i = 0; i < list_size(json); i++)
        if (!include(reader, values, list_item(json, i), place_of_item(reader, place, json, i), &index))
            return false;
    return true;
}

static bool read_parameter(struct reader *reader, json_t *json, const json_t *baselines,
                           struct parameter *parameter)
{
    const char *name = parameter->name, *place = place_of_key(reader, "parameters", name);
    if (!*name || (!reader->job->is_spirv && name[expr_name_length(name)]))
        return REFUSE(reader, "parameters", "\"%s\" cannot name a macro; use a C identifier", name);
    SCOPED(values_clear) struct values values = {0};
    if (!reader_add_name(reader, name, place) || !read_values(reader, json, place, &values))
        return false;
    if (!values.count)
        return REFUSE(reader, place, "has no values");

    const json_t *given = json_object_get(baselines, name);
    const json_t *baseline = given ? given : json_object_get(reader->defines, name);
    if (baseline && !json_is_object(baseline) &&
        !include(reader, &values, baseline, given ? place_of_key(reader, "baseline", name) : "options",
                 &parameter->baseline))
        return false;
    parameter->count = values.count;
    parameter->values = arena_own(&reader->job->arena, TAKE(values.items));
    return true;
}

bool read_parameters(struct reader *reader, json_t *document)
{
    struct job *job = reader->job;
    json_t *parameters = json_object_get(document, "parameters");
    json_t *baselines = json_object_get(document, "baseline");
    if ((parameters && !read_object(reader, parameters, "parameters", NULL)) ||
        (baselines && !read_object(reader, baselines, "baseline", NULL)))
        return false;
    if (json_object_size(parameters) > JOB_MAX_PARAMETERS)
        return REFUSE(reader, "parameters", "more than %d of them", JOB_MAX_PARAMETERS);
    job->parameters = reader->parameters =
        ARENA_ARRAY(&job->arena, struct parameter, json_object_size(parameters));

    const char *name;
    json_t *json;
    json_object_foreach (parameters, name, json) {
        struct parameter *parameter = &reader->parameters[job->parameter_count++];
        *parameter = (struct parameter){name, .is_macro = true};
        if (!read_parameter(reader, json, baselines, parameter))
            return false;
    }
    size_t index;
    json_object_foreach (baselines, name, json)
        if (!reader_find_parameter(reader, name, "baseline", &index))
            return false;
    return true;
}

static bool read_baseline_expr(struct reader *reader, json_t *json, struct parameter *parameter)
{
    const struct job *job = reader->job;
    const char *place = place_of_key(reader, "baseline", parameter->name);
    if (!read_object(reader, json, place, WORDS("expr")) ||
        !read_expr(reader, json_object_get(json, "expr"), place_of_key(reader, place, "expr"),
                   &parameter->baseline_expr))
        return false;
    return (!expr_uses(parameter->baseline_expr, 0, job->parameter_count) &&
            !expr_uses(parameter->baseline_expr, scope_limit_slot(job), LIMIT_COUNT)) ||
           REFUSE(reader, place, "may read only the problem's names");
}

bool read_baselines(struct reader *reader, json_t *document)
{
    for (size_t i = 0; i < reader->job->parameter_count; i++) {
        json_t *json = json_object_get(json_object_get(document, "baseline"), reader->parameters[i].name);
        if (json_is_object(json) && !read_baseline_expr(reader, json, &reader->parameters[i]))
            return false;
    }
    json_t *list = json_object_get(document, "any_baseline");
    for (size_t i = 0, index; i < list_size(list); i++) {
        const char *place = place_of_item(reader, "any_baseline", list, i), *name;
        if (!read_text(reader, list_item(list, i), place, &name) ||
            !reader_find_parameter(reader, name, place, &index))
            return false;
        struct parameter *parameter = &reader->parameters[index];
        if (parameter->visible)
            return REFUSE(reader, place, "the host sees %s, so its baseline cannot move", name);
        if (parameter->baseline_expr)
            return REFUSE(reader, place, "the baseline of %s is an expression, so it cannot move", name);
        parameter->any_baseline = true;
    }
    return true;
}
