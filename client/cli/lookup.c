/* `hone lookup`: what an application would be given. Like one, it asks for the devices that it sees itself.
 */
#include "client/cli/cli.h"
#include "client/cli/terminal.h"
#include "client/core/plan.h"
#include "common/base/file.h"

static json_t *run_lookup(struct invocation *invocation, struct error *err)
{
    AUTO(job_free) struct job *job = job_open(invocation->operands[0], err);
    AUTO_JSON *problems = job ? cli_problems(invocation, job, err) : NULL;
    struct target devices[TARGET_MAX_DEVICES];
    size_t count;
    uint64_t selected;
    if (!problems || !cli_local_devices(devices, &count, err) ||
        !targets_select(devices, count, json_get_text(invocation->options, "device"), &selected, err))
        return NULL;
    AUTO(free) char *given = path_folder(invocation->operands[0]), *folder = realpath(given, NULL);
    struct question question = {job,
                                folder ? folder : given,
                                json_array_get(problems, 0),
                                &devices[__builtin_ctzll(selected)],
                                true,
                                json_get_bool(invocation->options, "reads-parameters")};
    struct error trouble;
    AUTO_JSON *reply = cli_call(invocation, "Lookup", JSON("{s:[o]}", "kernels", question_to_json(&question)),
                                false, &trouble);
    if (!reply && trouble.code != ERR_NO_DAEMON) {
        *err = trouble;
        return NULL;
    }
    struct plan plan = {0};
    bool ok = plan_make(&question, json_array_get(json_object_get(reply, "answers"), 0), NULL,
                        reply ? "" : trouble.message, &plan, err);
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
    say(stdout, "global    %s\n", show_member(output, "global"));
    say(stdout, "local     %s\n",
        json_is_array(json_object_get(output, "local")) ? show_member(output, "local")
                                                        : "the driver's choice");
    const json_t *assumptions = json_object_get(output, "assumptions");
    for (size_t i = 0; i < json_array_size(assumptions); i++) {
        const json_t *assumption = json_array_get(assumptions, i);
        if (json_object_get(assumption, "args"))
            say(stdout, "assumes   no overlap of %s with any buffer\n", show_member(assumption, "args"));
        else
            say(stdout, "assumes   %s = %s\n", show_member(assumption, "arg"),
                show_member(assumption, json_object_get(assumption, "value") ? "value" : "bytes"));
    }
}

static const struct option lookup_options[] = {
    {"reads-parameters", NULL, "accept other values for the parameters that the host sees", OPTION_FLAG},
    {0},
};

const struct command lookup_command = {"lookup",
                                       "JOB",
                                       "Show what an application would be served, or why nothing",
                                       1,
                                       1,
                                       "device problem",
                                       run_lookup,
                                       print_lookup,
                                       lookup_options};
