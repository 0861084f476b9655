/* The commands that submit a job or follow one. */
#include "client/cli/fleet/shard.h"
#include "client/cli/output.h"
#include "client/cli/phrases.h"
#include "common/base/file.h"
#include "common/job/document.h"

static bool read_configs(const char *path, json_t *settings, struct error *err)
{
    AUTO_BUF text = {0};
    json_t *configs = NULL;
    if (!file_read(path, 64 << 20, &text, err) ||
        !(configs = document_parse(path, buf_text(&text), text.size, err)))
        return FAIL(err, ERR_USAGE, "--configs: %s", err->message);
    json_object_update_new(settings, JSON("{s:o, s:b}", "configs", configs, "only", true));
    return true;
}

static json_t *make_settings(const struct invocation *invocation, const struct job *job, struct error *err)
{
    const json_t *options = invocation->options;
    AUTO_JSON *problems = cli_problems(invocation, job, err);
    for (size_t i = 0; i < json_array_size(problems); i++)
        if (!job_validate_problem(job, json_array_get(problems, i), err))
            return NULL;
    if (!problems)
        return NULL;
    AUTO_JSON *settings =
        JSON("{s:O, s:O*, s:O*, s:O*, s:O*, s:O*}", "problems", problems, "device",
             json_object_get(options, "device"), "seconds", json_object_get(options, "budget"), "trials",
             json_object_get(options, "trials"), "strategy", json_object_get(options, "strategy"), "seed",
             json_object_get(options, "seed"));
    json_object_update_new(settings, JSON("{s:O*}", "refit", json_object_get(options, "refit")));
    const char *configs = json_get_text(options, "configs");
    return !configs || read_configs(configs, settings, err) ? TAKE(settings) : NULL;
}

static json_t *carry_out(struct invocation *invocation, const struct job *job, json_t *settings,
                         struct error *err)
{
    AUTO(free) char *folder = path_folder(invocation->operands[0]);
    return progress_submit(invocation, &(struct outgoing){job, folder, settings},
                           json_get_bool(invocation->options, "detach"), err);
}

static json_t *carry_out_shard(struct invocation *invocation, const struct job *job, json_t *settings,
                               struct error *err)
{
    struct shard shard;
    if (!shard_start(&shard, invocation, err))
        return NULL;
    json_object_update_new(settings, JSON("{s:I, s:I}", "shard", shard.number, "shards", shard.count));
    return shard_finish(&shard, invocation, carry_out(invocation, job, settings, err), err);
}

static json_t *submit(struct invocation *invocation, bool check, struct error *err)
{
    bool sharded = json_object_get(invocation->options, "shard");
    if (json_object_get(invocation->options, "output") && !sharded) {
        error_set(err, ERR_USAGE, "--output goes with --shard; otherwise `hone export` writes a bundle");
        return NULL;
    }
    AUTO(job_free) struct job *job = job_open(invocation->operands[0], err);
    AUTO_JSON *settings = job ? make_settings(invocation, job, err) : NULL;
    if (!settings)
        return NULL;
    for (size_t i = 0; i < json_array_size(job->notes); i++)
        say(stderr, "hone: note: %s: %s\n", job->name, show_value(json_array_get(job->notes, i)));
    if (check)
        json_object_update_new(settings, JSON("{s:b, s:s}", "check", true, "cause", "check"));
    json_t *output = (sharded ? carry_out_shard : carry_out)(invocation, job, settings, err);
    if (output && check)
        json_object_update_new(output, JSON("{s:s, s:s}", "key", job->key.hex, "shape", job->shape.hex));
    return output;
}

static json_t *run_tune(struct invocation *invocation, struct error *err)
{
    return submit(invocation, false, err);
}

static json_t *run_check(struct invocation *invocation, struct error *err)
{
    return submit(invocation, true, err);
}

static json_t *run_watch(struct invocation *invocation, struct error *err)
{
    json_int_t id = 0;
    if (invocation->operand_count)
        return cli_id(invocation->operands[0], &id, err) ? progress_follow(invocation, id, false, err) : NULL;
    AUTO_JSON *reply = cli_call(invocation, "Jobs", json_object(), false, err);
    const json_t *jobs = json_object_get(reply, "jobs");
    id = json_get_int(json_array_get(jobs, json_array_size(jobs) - 1), "id");
    if (reply && !id)
        error_set(err, ERR_NOT_FOUND, "there is no job to watch");
    return id ? progress_follow(invocation, id, false, err) : NULL;
}

static void print_heading(const json_t *result, bool first)
{
    say(stdout, "%s%s\n", first ? "" : "\n", show_place(result));
    say(stdout, "  baseline  %s\n", show_ms(json_get_number(result, "baseline_ms")));
}

static void print_trials(const json_t *result)
{
    const json_t *counts = json_object_get(result, "trials");
    say(stdout, "  trials    %lld", (long long)outcomes_total(counts));
    if (outcomes_total(counts))
        say(stdout, " (%s)", show_outcomes(counts));
    say(stdout, " in %.1f s", json_get_number(result, "seconds"));
    if (json_get_int(result, "reused"))
        say(stdout, ", and %s from before", show_member(result, "reused"));
    say(stdout, "; %s\n", show_member(result, "stopped"));
}

void summary_print(const json_t *output)
{
    if (json_get_bool(output, "detached"))
        say(stdout, "Job %s is queued: `hone watch %s` follows it\n", show_member(output, "job"),
            show_member(output, "job"));
    const json_t *results = json_object_get(output, "results");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i), *changes = json_object_get(result, "changes");
        print_heading(result, !i);
        say(stdout, "  best      %s\n  speedup   %.2fx\n", show_ms(json_get_number(result, "best_ms")),
            json_get_number(result, "speedup"));
        for (size_t c = 0; c < json_array_size(changes); c++)
            say(stdout, "  %-9s %s\n", c ? "" : "changes", show_member(json_array_get(changes, c), "text"));
        if (!json_array_size(changes))
            puts("  changes   none: nothing beat the kernel as it is written");
        say(stdout, "  bits      %s\n", show_bits_in_full(result));
        if (json_get_bool(result, "reads_parameters"))
            puts("  served    only to callers that read the parameters which the host sees");
        print_trials(result);
    }
    if (json_object_get(output, "bundle"))
        output_print(json_object_get(output, "bundle"));
}

static void print_check(const json_t *output)
{
    const json_t *results = json_object_get(output, "results");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i), *knobs = json_object_get(result, "knobs");
        print_heading(result, !i);
        say(stdout, "  space     %s%.*g configs\n\n", json_get_bool(result, "space_exact") ? "" : "about ",
            json_get_bool(result, "space_exact") ? 16 : 2, json_get_number(result, "space"));
        struct table table = {0};
        table_start(&table, "KNOB\tBASELINE\tVALUES");
        for (size_t k = 0; k < json_array_size(knobs); k++) {
            const json_t *knob = json_array_get(knobs, k), *values = json_object_get(knob, "values");
            AUTO_BUF list = {0};
            for (size_t v = 0; v < json_array_size(values); v++)
                buf_printf(&list, "%s%s", v ? " " : "", show_value(json_array_get(values, v)));
            table_cell(&table, "%s", show_member(knob, "name"));
            table_cell(&table, "%s", show_member(knob, "baseline"));
            table_cell(&table, "%s", buf_text(&list));
        }
        table_print(&table, "  ");
    }
}

static const struct option tune_options[] = {
    {"strategy", "NAME", "model (the default), random or exhaustive"},
    {"seed", "N", "seed of the search", OPTION_WHOLE},
    {"configs", "FILE", "try only the configs in this JSON list"},
    {"refit", "ID", "no search: build that result's winner for this problem, and race it", OPTION_WHOLE},
    {"shard", "K/N", "search only part K of N, with a daemon that ends with the command"},
    {"output", "FILE", "with --shard: write a bundle, and leave your database alone"},
    {0},
};

const struct command tune_command = {
    .name = "tune",
    .summary = "Find a kernel's fastest config, and store it",
    .operands = "JOB",
    .least_operands = 1,
    .most_operands = 1,
    .shared_options = "device budget trials problem detach",
    .own_options = tune_options,
    .run = run_tune,
    .print = summary_print,
};

const struct command check_command = {
    .name = "check",
    .summary = "Validate a job, run its baseline and list its knobs",
    .operands = "JOB",
    .least_operands = 1,
    .most_operands = 1,
    .shared_options = "device problem",
    .run = run_check,
    .print = print_check,
};

const struct command watch_command = {
    .name = "watch",
    .summary = "Follow a job, by default the latest",
    .operands = "[NUMBER]",
    .most_operands = 1,
    .run = run_watch,
    .print = summary_print,
};
