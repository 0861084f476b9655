/* `hone run`: runs a program under the layer, then tunes what that captured. */
#include "client/cli/run/tell.h"
#include "client/cli/run/tune.h"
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

static bool check_options(const json_t *options, struct error *err)
{
    static const char *const of_tuning[] = {"budget", "total-budget", "trials", "detach"};
    if (json_object_get(options, "rounds") && !json_get_bool(options, "compare"))
        return FAIL(err, ERR_USAGE, "--rounds goes with --compare");
    for (size_t i = 0; json_get_bool(options, "compare") && i < COUNT(of_tuning); i++)
        if (json_object_get(options, of_tuning[i]))
            return FAIL(err, ERR_USAGE,
                        "--compare tunes nothing, so it takes no --%s: tune in a run of its own",
                        of_tuning[i]);
    return true;
}

static json_t *run_and_tune(struct invocation *invocation, const char *parent, struct error *err)
{
    bool tunes = !json_get_bool(invocation->options, "no-tune");
    AUTO_RUN run = {0};
    if (!run_take_options(&run, invocation, err))
        return NULL;
    if (!run_prepare(&run, invocation, parent, RUN_SERVE | RUN_WATCH | (tunes ? RUN_CAPTURE : 0), err))
        say(stderr, "hone: tuned kernels are served, but nothing is captured or counted: %s\n", err->message);
    if (!json_get_bool(invocation->options, "detach"))
        tune_await_refits(&run, invocation);
    if (!run_attend(&run, invocation, err))
        return NULL;

    AUTO_AGENDA agenda = {0};
    agenda_start(&agenda, &run);
    tune_report_findings(&agenda, invocation);
    if (tunes)
        tune_plan(&agenda, invocation);
    AUTO_JSON *before = run_summary(&agenda);
    run_tell(&run, before);
    json_t *jobs = tune_picks(&agenda, invocation), *summary = run_summary(&agenda);
    json_object_set_new(summary, "jobs", jobs);
    return summary;
}

static json_t *run_or_compare(struct invocation *invocation, struct error *err)
{
    struct places places = invocation->client.places;
    AUTO(free) char *parent = path_join(places.state, "runs");
    if (!check_options(invocation->options, err))
        return NULL;
    json_t *summary = json_get_bool(invocation->options, "compare") ? run_compare(invocation, parent, err)
                                                                    : run_and_tune(invocation, parent, err);
    if (summary) {
        run_save_summary(invocation, summary);
        prune_origins(&places);
    }
    return summary;
}

static const struct option run_options[] = {
    {"total-budget", "SECONDS", "time to tune, for the whole run (60, unless --budget is given)",
     OPTION_SECONDS},
    {"no-tune", NULL, "serve what is tuned, and capture nothing", OPTION_FLAG},
    {"compare", NULL, "measure the gain: run the program with and without its variants, in turn",
     OPTION_FLAG},
    {"rounds", "N", "with --compare: runs of each kind (5)", OPTION_COUNT},
    RUN_OPTIONS,
    {0},
};

const struct command run_command = {
    .name = "run",
    .summary = "Run any OpenCL program with its tuned kernels, then tune the rest",
    .operands = "[--] PROGRAM [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .wraps_program = true,
    .shared_options = "budget trials detach",
    .own_options = run_options,
    .run = run_or_compare,
};
