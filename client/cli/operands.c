/* What several commands do with their operands and options. */
#include "client/cli/cli.h"

#include "client/cli/terminal.h"
#include "common/base/clock.h"
#include "common/base/text.h"

json_t *cli_call(struct invocation *invocation, const char *method, json_t *parameters, bool start,
                 struct error *err)
{
    AUTO_JSON *owned = parameters;
    AUTO_MESSAGE reply = {0};
    bool ok = (!start || client_connect_or_start(&invocation->client, err)) &&
              client_call(&invocation->client, method, TAKE(owned), 0, clock_now() + CLI_ANSWER_SECONDS,
                          &reply, err);
    return ok ? TAKE(reply.json) : NULL;
}

bool cli_id(const char *word, json_int_t *out, struct error *err)
{
    char *end;
    *out = strtoll(word, &end, 10);
    return (!*end && *out > 0) ||
           FAIL(err, ERR_USAGE, "\"%s\" is not a number such as `hone jobs` and `hone list` show", word);
}

static bool read_setting(const char *text, const struct job *job, json_t *into, struct error *err)
{
    AUTO(free) char *name = str_dup(text);
    char *expression = name;
    strsep(&expression, "=");
    if (!expression)
        return FAIL(err, ERR_USAGE, "--problem: \"%s\" is not NAME=VALUE", text);
    if (!json_object_get(json_array_get(job->problems, 0), name)) {
        AUTO_BUF known = {0};
        for (size_t i = 0; i < job->problem_name_count; i++)
            buf_printf(&known, "%s%s", i ? ", " : "", job->problem_names[i]);
        return FAIL(err, ERR_USAGE, "--problem: %s has no \"%s\" (known: %s)", job->name, name,
                    known.size ? known.data : "none");
    }
    AUTO_ARENA arena = {0};
    struct value value;
    const struct expr *expr = expr_parse(&arena, expression, NULL, 0, err);
    bool ok = expr && expr_eval(expr, NULL, &value, err) && value.kind != VALUE_TEXT;
    if (!ok)
        return FAIL(err, ERR_USAGE, "--problem: %s: \"%s\" is not a number", name, expression);
    __int128 whole;
    json_object_set_new(into, name, value_to_json(value_whole(value, &whole) ? value_int(whole) : value));
    return true;
}

json_t *cli_problems(const struct invocation *invocation, const struct job *job, struct error *err)
{
    const json_t *settings = json_object_get(invocation->options, "problem");
    AUTO_JSON *values = json_object(), *problems = json_array();
    for (size_t i = 0; i < json_array_size(settings); i++)
        if (!read_setting(json_string_value(json_array_get(settings, i)), job, values, err))
            return NULL;
    for (size_t i = 0; i < json_array_size(job->problems); i++) {
        AUTO_JSON *problem = json_copy(json_array_get(job->problems, i));
        json_object_update(problem, values);
        json_array_add_once(problems, problem);
    }
    return TAKE(problems);
}

json_t *cli_settings(const struct invocation *invocation, const struct job *job, struct error *err)
{
    const json_t *options = invocation->options;
    AUTO_JSON *problems = cli_problems(invocation, job, err);
    for (size_t i = 0; i < json_array_size(problems); i++)
        if (!job_validate_problem(job, json_array_get(problems, i), err))
            return NULL;
    if (!problems)
        return NULL;
    return JSON("{s:O, s:O*, s:O*, s:O*, s:O*, s:O*}", "problems", problems, "device",
                json_object_get(options, "device"), "seconds", json_object_get(options, "budget"), "trials",
                json_object_get(options, "trials"), "strategy", json_object_get(options, "strategy"), "seed",
                json_object_get(options, "seed"));
}

struct job *cli_open_job(const struct invocation *invocation, const char *path, struct error *err)
{
    const char *name = json_get_text(invocation->options, "objective");
    size_t objective = OBJECTIVE_TIME;
    if (name && !text_choose("objective", name, objective_names, OBJECTIVE_COUNT, "choose time or energy",
                             &objective, err))
        return NULL;
    struct job *job = job_open(path, err);
    if (job && name)
        job_set_objective(job, objective);
    for (size_t i = 0; job && i < json_array_size(job->notes); i++)
        say(stderr, "hone: note: %s: %s\n", path, show_value(json_array_get(job->notes, i)));
    return job;
}

json_t *cli_selection(const char *word, struct error *err)
{
    json_int_t id;
    if (cli_id(word, &id, err))
        return JSON("{s:I}", "id", id);
    if (!strpbrk(word, "./"))
        return JSON("{s:o}", "kernel", json_from_text(word));
    AUTO(job_free) struct job *job = job_open(word, err);
    return job ? JSON("{s:s}", "key", job->key.hex) : NULL;
}
