/* `hone run`: runs a program under the layer, then tunes what that captured. */
#include "client/cli/run/run.h"
#include "client/cli/run/daemon_choice.h"
#include "client/cli/terminal.h"
#include "common/base/file.h"
#include "common/base/sort.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_ORIGINS = 1000 };

static time_t last_use(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? MAX(status.st_atime, status.st_mtime) : 0;
}

struct note {
    char *path;
    time_t used;
};

static int newer_first(const void *left, const void *right)
{
    const struct note *a = left, *b = right;
    return ORDER(b->used, a->used);
}

static void prune_origins(const struct places *places)
{
    AUTO(free) char *folder = path_join(places->state, ORIGINS_FOLDER);
    AUTO(free) struct note *notes = NULL;
    size_t count = 0;
    DIR *dir = opendir(folder);
    if (!dir)
        return;
    for (const struct dirent *entry; (entry = readdir(dir));) {
        if (str_ends(entry->d_name, ".json")) {
            char *path = path_join(folder, entry->d_name);
            PUSH(notes, count) = (struct note){path, last_use(path)};
        }
    }
    closedir(dir);
    if (count > MOST_ORIGINS)
        qsort(notes, count, sizeof *notes, newer_first);
    for (size_t i = 0; i < count; i++) {
        if (i >= MOST_ORIGINS)
            unlink(notes[i].path);
        free(notes[i].path);
    }
}

/* As `hone tune` prints it. */
static json_t *tune(struct invocation *invocation, const struct pick *pick, bool detach, struct error *err)
{
    AUTO(free) char *path = path_join(pick->folder, JOB_FILE);
    AUTO_BUF text = {0};
    if (!file_read(path, JOB_MAX_BYTES, &text, err))
        return NULL;
    AUTO(free) char *name = str_format("%s (captured)", pick->site->kernel);
    AUTO(job_free) struct job *job = job_parse(name, buf_text(&text), text.size, pick->folder, err);
    AUTO_JSON *settings = JSON("{s:s, s:s, s:O*, s:O*}", "device", pick->site->target.hex, "cause",
                               "hone run", "seconds", json_object_get(invocation->options, "budget"),
                               "trials", json_object_get(invocation->options, "trials"));
    client_choose_daemon(&invocation->client, pick->site->target.hex);
    return job ? progress_submit(invocation, &(struct outgoing){job, pick->folder, settings}, detach, err)
               : NULL;
}

static void tell_of_tolerance(const char *kernel, const json_t *outcome)
{
    if (json_get_bool(json_array_get(json_object_get(outcome, "results"), 0), "tolerance_opens_split"))
        say(stderr,
            "hone: with --tolerance, work-items could share the sums of %s, which changes their rounding\n",
            kernel);
}

/* However tuning goes, the exit status stays the program's. */
static json_t *tune_picks(struct invocation *invocation, const struct run *run)
{
    /* Whoever ended the program does not want to wait. */
    bool detach = run->was_killed || json_get_bool(invocation->options, "detach");
    int status = invocation->exit_status;
    json_t *jobs = json_array();
    for (size_t i = 0; i < run->pick_count; i++) {
        const char *kernel = run->picks[i].site->kernel;
        if (!detach)
            say(stderr, "\nhone: tuning %s for the next run (%zu of %zu; Ctrl-C stops)\n", kernel, i + 1,
                run->pick_count);
        struct error err;
        json_t *outcome = tune(invocation, &run->picks[i], detach, &err);
        if (outcome) {
            run_print_aside(summary_print, outcome);
            tell_of_tolerance(kernel, outcome);
        } else {
            say(stderr, "hone: %s is not tuned: %s\n", kernel, err.message);
            outcome = JSON("{s:s, s:s}", "error", error_name(err.code), "message", err.message);
        }
        json_object_set_new(outcome, "kernel", json_from_text(kernel));
        json_array_append_new(jobs, outcome);
        enum error_code code = error_from_name(json_get_text(outcome, "error"));
        if (code == ERR_CANCELLED || code == ERR_NO_DAEMON || code == ERR_DENIED)
            break;
    }
    invocation->exit_status = status;
    return jobs;
}

static json_t *run_and_tune(struct invocation *invocation, struct error *err)
{
    const struct places *places = &invocation->client.places;
    AUTO_RUN run = {0};
    AUTO(free) char *parent = path_join(places->state, "runs");
    if (!run_take_tolerance(&run, invocation, err))
        return NULL;
    if (!run_prepare(&run, invocation, parent, true, err))
        say(stderr, "hone: tuned kernels are served, but nothing is captured or counted: %s\n", err->message);
    if (!run_program(&run, invocation, err))
        return NULL;
    run_pick(&run);
    json_t *summary = run_tell(&run);
    json_object_set_new(summary, "jobs", tune_picks(invocation, &run));
    run_save_summary(invocation, summary);
    prune_origins(places);
    return summary;
}

static const struct option run_options[] = {RUN_OPTIONS, {0}};

const struct command run_command = {
    .name = "run",
    .summary = "Run any OpenCL program with its tuned kernels, then tune the rest",
    .operands = "[--] PROGRAM [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .wraps_program = true,
    .shared_options = "budget trials detach",
    .own_options = run_options,
    .run = run_and_tune,
};
