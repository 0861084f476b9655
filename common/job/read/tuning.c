/* How to tune: `unroll`, `specialize`, `restructure`, `visible`, `tolerance`, `captured`, `objective`,
 * `budget` and `timeout`. */
#include "common/job/read/reader.h"

#include <math.h>

enum { DEFAULT_BUDGET_SECONDS = 60, MAX_UNROLL_FACTOR = 65536, MAX_UNROLL_FACTORS = 256 };

/* About 30 years: every deadline stays far from overflow, in any unit. */
#define MAX_SECONDS 1e9

static bool read_factor(struct reader *reader, const json_t *json, const char *place, int *out)
{
    const char *word = json_string_value(json);
    int64_t factor;
    if (str_eq(word, "full"))
        factor = -1;
    else if (str_eq(word, "none"))
        factor = 0;
    else if (json_is_boolean(json) || !read_count(reader, json, place, MAX_UNROLL_FACTOR, &factor))
        return REFUSE(reader, place, "expected a factor from 1 to %d, \"full\" or \"none\"",
                      MAX_UNROLL_FACTOR);
    *out = (int)factor;
    return true;
}

static bool read_rule(struct reader *reader, json_t *json, const char *place, struct unroll_rule *rule)
{
    if (!json || json_is_boolean(json)) {
        rule->automatic = !json_is_false(json);
        return true;
    }
    if (list_size(json) > MAX_UNROLL_FACTORS)
        return REFUSE(reader, place, "more than %d factors", MAX_UNROLL_FACTORS);
    int *factors = ARENA_ARRAY(&reader->job->arena, int, list_size(json));
    rule->factors = factors;
    for (size_t i = 0; i < list_size(json); i++) {
        if (!read_factor(reader, list_item(json, i), place_of_item(reader, place, json, i),
                         &factors[rule->count]))
            return false;
        size_t first = 0;
        while (factors[first] != factors[rule->count])
            first++;
        rule->count += first == rule->count;
    }
    return true;
}

static bool read_unroll(struct reader *reader, json_t *json)
{
    struct job *job = reader->job;
    struct unroll_rule *rules = ARENA_ARRAY(&job->arena, struct unroll_rule, json_object_size(json) + 1);
    job->unroll = rules;
    if (!json_is_object(json))
        return read_rule(reader, json, "unroll", &rules[job->unroll_count++]);
    const char *loop;
    json_t *factors;
    json_object_foreach (json, loop, factors) {
        if (str_eq(loop, "*"))
            continue;
        if (!strchr(loop, ':'))
            return REFUSE(reader, "unroll", "\"%s\" names no loop; write FILE:LINE, or \"*\" for the rest",
                          loop);
        struct unroll_rule *rule = &rules[job->unroll_count++];
        rule->loop = reader_keep_path(reader, loop);
        if (!read_rule(reader, factors, place_of_key(reader, "unroll", loop), rule))
            return false;
    }
    return read_rule(reader, json_object_get(json, "*"), "unroll.*", &rules[job->unroll_count++]);
}

static bool can_specialize(const struct arg *arg)
{
    return arg->kind == ARG_VALUE || arg->kind == ARG_BUFFER;
}

static bool read_specialize(struct reader *reader, json_t *json)
{
    bool is_list = json && !json_is_boolean(json);
    const char *names[JOB_MAX_ARGS + 1] = {0};
    for (size_t i = 0; i < reader->job->arg_count; i++) {
        names[i] = reader->args[i].name;
        reader->args[i].specialize = !is_list && !json_is_false(json) && can_specialize(&reader->args[i]);
    }
    for (size_t i = 0, index; is_list && i < list_size(json); i++) {
        const char *place = place_of_item(reader, "specialize", json, i);
        if (!read_word(reader, list_item(json, i), place, "argument", names, &index))
            return false;
        if (!can_specialize(&reader->args[index]))
            return REFUSE(reader, place, "\"%s\" is neither a value nor a buffer", names[index]);
        reader->args[index].specialize = true;
    }
    return true;
}

bool job_unrolls(const struct job *job)
{
    return job->unroll_count > 1 || job->unroll->automatic || job->unroll->count;
}

bool job_specializes(const struct job *job)
{
    for (size_t i = 0; i < job->arg_count; i++)
        if (job->args[i].specialize)
            return true;
    return false;
}

const char *const transform_names[] = {
    [TRANSFORM_JAM] = "jam",     [TRANSFORM_STAGE] = "stage", [TRANSFORM_SPREAD] = "spread",
    [TRANSFORM_SPLIT] = "split", [TRANSFORM_SWAP] = "swap",   [TRANSFORM_MULTIPLY] = "multiply",
};

/* A job that turns hone's other changes off is taken to want none. */
static bool read_restructure(struct reader *reader, json_t *json)
{
    struct job *job = reader->job;
    bool is_list = json && !json_is_boolean(json);
    if (json ? json_is_true(json) : job_unrolls(job) || job_specializes(job))
        job->restructure = (1U << TRANSFORM_COUNT) - 1;
    for (size_t i = 0, index; is_list && i < list_size(json); i++) {
        if (!read_word(reader, list_item(json, i), place_of_item(reader, "restructure", json, i), "transform",
                       transform_names, &index))
            return false;
        job->restructure |= 1U << index;
    }
    job->asks_restructure = json && job->restructure;
    return true;
}

static bool read_visible(struct reader *reader, json_t *json)
{
    const struct job *job = reader->job;
    for (size_t slot = 0; slot < job->parameter_count; slot++)
        for (size_t i = 0; i < job->arg_count; i++)
            if (job->args[i].kind != ARG_LOCAL && arg_uses(&job->args[i], slot, 1))
                reader->parameters[slot].visible = true;
    for (size_t i = 0, index; i < list_size(json); i++) {
        const char *place = place_of_item(reader, "visible", json, i), *name;
        if (!read_text(reader, list_item(json, i), place, &name) ||
            !reader_find_parameter(reader, name, place, &index))
            return false;
        reader->parameters[index].visible = true;
    }
    return true;
}

/* Leaves `out` alone where the job gives none. */
static bool read_amount(struct reader *reader, json_t *document, const char *section, const char *key,
                        bool may_be_zero, double *out)
{
    const json_t *json = json_object_get(json_object_get(document, section), key);
    if (!json)
        return true;
    const char *place = place_of_key(reader, section, key);
    struct value value;
    if (!read_number(reader, json, place, &value))
        return false;
    double amount = value_number(value);
    if (amount < 0 || (amount == 0 && !may_be_zero))
        return REFUSE(reader, place, "must be %s, not %s", may_be_zero ? "0 or more" : "above 0",
                      value_show(value).text);
    *out = may_be_zero ? amount : fmin(amount, MAX_SECONDS);
    return true;
}

static bool read_section(struct reader *reader, json_t *document, const char *section,
                         const char *const *keys)
{
    json_t *json = json_object_get(document, section);
    if (json && !json_is_object(json))
        return REFUSE(reader, section, "expected an object with \"%s\", \"%s\" or both", keys[0], keys[1]);
    return !json || read_object(reader, json, section, keys);
}

static bool read_tolerance(struct reader *reader, json_t *document)
{
    struct job *job = reader->job;
    const json_t *json = json_object_get(document, "tolerance");
    job->relative_tolerance = job->absolute_tolerance = NAN;
    job->exact = str_eq(json_string_value(json), "exact");
    if (job->exact)
        return true;
    if (json && !json_is_object(json))
        return REFUSE(reader, "tolerance",
                      "expected an object with \"relative\", \"absolute\" or both, or \"exact\"");
    return read_section(reader, document, "tolerance", WORDS("relative", "absolute")) &&
           read_amount(reader, document, "tolerance", "relative", true, &job->relative_tolerance) &&
           read_amount(reader, document, "tolerance", "absolute", true, &job->absolute_tolerance);
}

static bool read_limits(struct reader *reader, json_t *document)
{
    struct job *job = reader->job;
    job->budget_seconds = DEFAULT_BUDGET_SECONDS;
    const json_t *trials = json_object_get(json_object_get(document, "budget"), "trials");
    return read_section(reader, document, "budget", WORDS("seconds", "trials")) &&
           read_amount(reader, document, "budget", "seconds", false, &job->budget_seconds) &&
           (!trials || read_count(reader, trials, "budget.trials", INT64_MAX, &job->budget_trials)) &&
           read_section(reader, document, "timeout", WORDS("build", "run")) &&
           read_amount(reader, document, "timeout", "build", false, &job->build_timeout) &&
           read_amount(reader, document, "timeout", "run", false, &job->run_timeout);
}

const char *const objective_names[] = {[OBJECTIVE_TIME] = "time", [OBJECTIVE_ENERGY] = "energy"};

static bool read_objective(struct reader *reader, const json_t *json)
{
    size_t index = OBJECTIVE_TIME;
    if (json && !read_word(reader, json, "objective", "objective", objective_names, &index))
        return false;
    reader->job->objective = index;
    return true;
}

bool read_tuning(struct reader *reader, json_t *document)
{
    const json_t *captured = json_object_get(document, "captured");
    return read_unroll(reader, json_object_get(document, "unroll")) &&
           read_specialize(reader, json_object_get(document, "specialize")) &&
           read_restructure(reader, json_object_get(document, "restructure")) &&
           read_visible(reader, json_object_get(document, "visible")) && read_tolerance(reader, document) &&
           (!captured || read_bool(reader, captured, "captured", &reader->job->captured)) &&
           read_objective(reader, json_object_get(document, "objective")) && read_limits(reader, document);
}
