/* `hone lookup`: what an application would be given. Like one, it asks for a device that it sees itself. */
#include "client/cli/cli.h"
#include "client/cli/phrases.h"
#include "client/core/plan.h"
#include "common/base/clock.h"
#include "common/base/file.h"

static json_t *run_lookup(struct invocation *invocation, struct error *err)
{
    AUTO(job_free) struct job *job = cli_open_job(invocation, invocation->operands[0], err);
    AUTO_JSON *problems = job ? cli_problems(invocation, job, err) : NULL;
    struct target target;
    cl_device_id device;
    if (!problems || !ocl_choose_device(json_get_text(invocation->options, "device"), &device, &target, err))
        return NULL;
    AUTO(free) char *given = path_folder(invocation->operands[0]), *folder = realpath(given, NULL);
    struct question question = {job,
                                folder ? folder : given,
                                json_array_get(problems, 0),
                                &target,
                                true,
                                json_get_bool(invocation->options, "reads-parameters")};
    struct error trouble;
    AUTO_BUF parameters = {0};
    questions_write(&question, 1, &parameters);
    AUTO_MESSAGE reply = {0};
    bool answered = client_call_text(&invocation->client, "Lookup", &parameters, 0,
                                     clock_now() + CLI_ANSWER_SECONDS, &reply, &trouble);
    if (!answered && trouble.code != ERR_NO_DAEMON) {
        *err = trouble;
        return NULL;
    }
    struct plan plan = {0};
    const json_t *answer = answered ? json_array_get(json_object_get(reply.json, "answers"), 0) : NULL;
    bool ok = plan_make(&question, answer, NULL, answered ? "" : trouble.message, &plan, err);
    json_t *output = ok ? plan_to_json(&plan) : NULL;
    plan_clear(&plan);
    return output;
}

static void print_lookup(const json_t *output)
{
    say(stdout, "match     %s: %s\n", show_member(output, "match"), show_member(output, "reason"));
    if (str_eq(json_get_text(output, "match"), "nearest"))
        puts("          an application gets this config only if it asks for the nearest; otherwise the "
             "baseline");
    if (str_eq(json_get_text(output, "match"), "borrowed"))
        puts("          an application gets the baseline until this config has been checked");
    say(stdout, "device    %s, driver %s\n", show_member(output, "device"), show_member(output, "driver"));
    say(stdout, "problem   %s\n", show_pairs(json_object_get(output, "problem")));
    if (json_get_number(output, "speedup"))
        say(stdout, "speedup   %.2fx\n", json_get_number(output, "speedup"));
    say(stdout, "config    %s\n", show_pairs(json_object_get(output, "config")));
    say(stdout, "launch    %s\n", show_launch(output));
    if (json_array_size(json_object_get(output, "extra_args")))
        say(stdout, "args      its own, and then the ints %s\n", show_member(output, "extra_args"));
    const json_t *assumptions = json_object_get(output, "assumptions");
    for (size_t i = 0; i < json_array_size(assumptions); i++)
        say(stdout, "%-9s %s\n", i ? "" : "assumes", show_assumption(json_array_get(assumptions, i)));
}

static const struct option lookup_options[] = {
    {"reads-parameters", NULL, "accept other values for the parameters that the host sees", OPTION_FLAG},
    {0},
};

const struct command lookup_command = {
    .name = "lookup",
    .summary = "Show what an application would be served, or why nothing",
    .operands = "JOB",
    .least_operands = 1,
    .most_operands = 1,
    .shared_options = "device problem objective",
    .own_options = lookup_options,
    .run = run_lookup,
    .print = print_lookup,
};
