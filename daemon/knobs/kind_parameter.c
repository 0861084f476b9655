/* The job's own parameters, each under its own name: ROWS = 4 is built with -DROWS=4. */
#include "daemon/knobs/kind.h"

/* A captured job has its work-group size as parameters. Those are hone's choice, and not the author's. */
static char *why_not(const struct grounds *grounds, const struct knob *knob)
{
    bool sizes_groups = false;
    for (size_t dim = 0; dim < grounds->job->dims; dim++)
        sizes_groups |= expr_uses(grounds->job->local[dim], knob->index, 1);
    if (!grounds->captured || !sizes_groups)
        return NULL;
    char *reason = grounds_fix_all(grounds);
    return reason ? reason : grounds_fix_groups(grounds);
}

/* A baseline that the problem gives need not be among the values, and is then added to them. */
static struct knob knob_of(struct knobs *knobs, size_t index, const struct value *given, size_t count)
{
    const struct parameter *parameter = &knobs->kernel.job->parameters[index];
    struct knob knob = knob_new(knobs, &parameter_kind, index, str_dup(parameter->name));
    struct value *values = ARENA_ARRAY(&knobs->arena, struct value, count + 1);
    memcpy(values, given, count * sizeof *values);
    values[count] = knobs->kernel.scope.slots[index];
    while (!value_equal(values[knob.baseline], values[count]) && knob.baseline < count)
        knob.baseline++;
    knob.slot_values = values;
    for (size_t i = 0; i < count + (knob.baseline == count); i++)
        json_array_append_new(knob.values, value_to_json(values[i]));
    return knob;
}

/* Every parameter needs its knob, so one that may not vary gets one with a single value. */
static bool find(struct knobs *knobs, struct error *err)
{
    const struct job *job = knobs->kernel.job;
    for (size_t i = 0; i < job->parameter_count; i++) {
        const struct parameter *parameter = &job->parameters[i];
        if (!knobs_offer(knobs, knob_of(knobs, i, parameter->values, parameter->count)))
            PUSH(knobs->list, knobs->count) = knob_of(knobs, i, parameter->values, 0);
        if (json_array_size(knobs->list[i].values) > SPACE_MAX_VALUES)
            return FAIL(err, ERR_BAD_JOB, "%s: parameters.%s: with its baseline, more than %d values",
                        job->name, parameter->name, SPACE_MAX_VALUES);
    }
    return true;
}

static void explain(const struct knob *knob, const choice *values, struct buf *out)
{
    buf_printf(out, "%s = ", knob->name);
    value_print(knob->slot_values[*values], out);
}

const struct knob_kind parameter_kind = {
    .name = "parameter",
    .find = find,
    .why_not = why_not,
    .explain = explain,
};
