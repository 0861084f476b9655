/* The commands that submit a job or follow one. */
#include "client/cli/fleet/shard.h"
#include "client/cli/output.h"
#include "client/cli/phrases.h"
#include "common/base/file.h"
#include "common/job/document.h"

#include <assert.h>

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
    AUTO_JSON *settings = cli_settings(invocation, job, err);
    if (!settings)
        return NULL;
    json_object_update_new(settings, JSON("{s:O*}", "refit", json_object_get(invocation->options, "refit")));
    const char *configs = json_get_text(invocation->options, "configs");
    return !configs || read_configs(configs, settings, err) ? TAKE(settings) : NULL;
}

/* A job file, read and ready to be submitted. */
struct job_file {
    struct job *job;
    json_t *settings;
};

struct job_files {
    struct job_file *list;
    size_t count;
};

static void job_files_clear(struct job_files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        job_free(files->list[i].job);
        json_decref(files->list[i].settings);
    }
    free(files->list);
}

static bool open_all(const struct invocation *invocation, bool check, struct job_files *files,
                     struct error *err)
{
    for (size_t i = 0; i < invocation->operand_count; i++) {
        struct job_file *file = &PUSH(files->list, files->count);
        if (!(file->job = cli_open_job(invocation, invocation->operands[i], err)) ||
            !(file->settings = make_settings(invocation, file->job, err)))
            return false;
        if (check)
            json_object_update_new(file->settings, JSON("{s:b, s:s}", "check", true, "cause", "check"));
    }
    return true;
}

static json_t *carry_out(struct invocation *invocation, const struct job_file *file, struct error *err)
{
    const struct job *job = file->job;
    AUTO(free) char *folder = path_folder(job->name);
    json_t *output = progress_submit(invocation, &(struct outgoing){job, folder, file->settings},
                                     json_get_bool(invocation->options, "detach"), err);
    if (output && json_get_bool(file->settings, "check"))
        json_object_update_new(output, JSON("{s:s, s:s}", "key", job->key.hex, "shape", job->shape.hex));
    return output;
}

static json_t *carry_out_shard(struct invocation *invocation, const struct job_file *file, struct error *err)
{
    struct shard shard;
    if (!shard_start(&shard, invocation, err))
        return NULL;
    json_object_update_new(file->settings, JSON("{s:I, s:I}", "shard", shard.number, "shards", shard.count));
    return shard_finish(&shard, invocation, carry_out(invocation, file, err), err);
}

/* One after another. A job that fails does not cost the others their tuning, but Ctrl-C ends them all. */
static json_t *carry_out_all(struct invocation *invocation, const struct job_files *files)
{
    json_t *jobs = json_array(), *results = json_array();
    bool goes_on = true;
    for (size_t i = 0; goes_on && i < files->count; i++) {
        struct error err;
        json_t *output = carry_out(invocation, &files->list[i], &err);
        if (!output) {
            say(stderr, "hone: %s\n", err.message);
            invocation->exit_status = error_exit_status(err.code);
            output =
                JSON("{s:[], s:s, s:s}", "results", "error", error_name(err.code), "message", err.message);
        }
        json_object_set_new(output, "file", json_from_text(files->list[i].job->name));
        json_array_extend(results, json_object_get(output, "results"));
        json_array_append_new(jobs, output);
        const char *error = json_get_text(output, "error");
        goes_on = !str_eq(error, error_name(ERR_CANCELLED)) && !str_eq(error, error_name(ERR_NO_DAEMON));
    }
    return JSON("{s:o, s:o}", "jobs", jobs, "results", results);
}

static json_t *submit(struct invocation *invocation, bool check, struct error *err)
{
    bool sharded = json_object_get(invocation->options, "shard");
    if (json_object_get(invocation->options, "output") && !sharded) {
        error_set(err, ERR_USAGE, "--output goes with --shard; otherwise `hone export` writes a bundle");
        return NULL;
    }
    if (sharded && invocation->operand_count > 1) {
        error_set(err, ERR_USAGE, "--shard is for one job");
        return NULL;
    }
    SCOPED(job_files_clear) struct job_files files = {0};
    if (!open_all(invocation, check, &files, err))
        return NULL;
    assert(files.list);
    if (files.count > 1)
        return carry_out_all(invocation, &files);
    return (sharded ? carry_out_shard : carry_out)(invocation, files.list, err);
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

static void print_queued(const json_t *output)
{
    if (json_get_bool(output, "detached"))
        say(stdout, "Job %s is queued: `hone watch %s` follows it\n", show_member(output, "job"),
            show_member(output, "job"));
}

void summary_print(const json_t *output)
{
    const json_t *jobs = json_object_get(output, "jobs");
    print_queued(output);
    for (size_t i = 0; i < json_array_size(jobs); i++)
        print_queued(json_array_get(jobs, i));
    const json_t *results = json_object_get(output, "results");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i), *changes = json_object_get(result, "changes");
        print_heading(result, !i);
        say(stdout, "  best      %s\n  speedup   %.2fx\n", show_ms(json_get_number(result, "best_ms")),
            json_get_number(result, "speedup"));
        if (result_is_for_energy(result))
            say(stdout, "  energy    %s\n", show_energy(result));
        for (size_t c = 0; c < json_array_size(changes); c++)
            say(stdout, "  %-9s %s\n", c ? "" : "changes", show_member(json_array_get(changes, c), "text"));
        if (!json_array_size(changes))
            printf("  changes   none: nothing %s the kernel as it is written\n",
                   json_get_bool(result, "unfinished") ? "that was tried beat" : "beat");
        say(stdout, "  bits      %s\n", show_bits_in_full(result));
        if (json_get_bool(result, "reads_parameters"))
            puts("  served    only to callers that read the parameters which the host sees");
        print_trials(result);
    }
    if (json_object_get(output, "bundle"))
        output_print(json_object_get(output, "bundle"));
}

static void print_space(const json_t *result)
{
    double size = json_get_number(result, "space"), own = json_get_number(result, "parameter_space");
    if (json_get_bool(result, "space_exact"))
        say(stdout, "  space     %.0f configs", size);
    else if (json_get_bool(result, "space_at_least"))
        say(stdout, "  space     at least %.6g configs", size);
    else
        say(stdout, "  space     about %.2g configs", size);
    if (own > 1 && own != size)
        say(stdout, " with hone's own knobs; the job's parameters alone make %.0f", own);
    puts("\n");
}

static void print_check(const json_t *output)
{
    const json_t *results = json_object_get(output, "results");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i), *knobs = json_object_get(result, "knobs");
        print_heading(result, !i);
        print_space(result);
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
    .operands = "JOB...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .shared_options = "device budget trials problem objective detach",
    .own_options = tune_options,
    .run = run_tune,
    .print = summary_print,
};

const struct command check_command = {
    .name = "check",
    .summary = "Validate a job, run its baseline and list its knobs",
    .operands = "JOB...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .shared_options = "device problem objective",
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
