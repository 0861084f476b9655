/* `hone capture`: runs a program under the layer, and keeps a job's folder for each kernel that matters. */
#include "client/cli/run/tell.h"
#include "client/cli/terminal.h"
#include "common/base/file.h"

#include <errno.h>
#include <sys/stat.h>

/* Named for the kernel, and numbered where that name is taken: nothing that is there is replaced. */
static char *keep(const struct pick *pick, const char *output, struct error *err)
{
    AUTO(free) char *first = path_join(output, pick->state->kernel->name);
    AUTO(free) char *folder = str_dup(first);
    for (int number = 2; mkdir(folder, 0700) < 0 && errno == EEXIST; number++) {
        free(folder);
        folder = str_format("%s-%d", first, number);
    }
    if (rename(pick->folder, folder) == 0)
        return path_join(folder, JOB_FILE);
    error_set_errno(err, folder);
    return NULL;
}

static json_t *run_and_keep(struct invocation *invocation, struct error *err)
{
    const char *given = json_get_text(invocation->options, "output"), *output = given ? given : "captured";
    AUTO_RUN run = {0};
    if (!run_take_options(&run, invocation, err) ||
        !run_prepare(&run, invocation, output, RUN_CAPTURE, err) || !run_attend(&run, invocation, err))
        return NULL;
    AUTO_AGENDA agenda = {0};
    agenda_start(&agenda, &run);
    agenda_pick(&agenda, SIZE_MAX);
    AUTO_JSON *summary = run_summary(&agenda);
    run_tell(&run, summary);
    json_t *jobs = json_array();
    json_object_set_new(summary, "jobs", jobs);
    for (size_t i = 0; i < agenda.pick_count; i++) {
        AUTO(free) char *path = keep(&agenda.picks[i], output, err);
        if (!path)
            return NULL;
        if (!run.is_quiet)
            say(stderr, "%shone: wrote %s\n", i ? "" : "\n", path);
        json_array_append_new(jobs, JSON("{s:o, s:o}", "kernel",
                                         json_from_text(agenda.picks[i].state->kernel->name), "path",
                                         json_from_text(path)));
    }
    run_save_summary(invocation, summary);
    return TAKE(summary);
}

static const struct option capture_options[] = {
    {"output", "FOLDER", "where to put a folder for each job (captured)"}, RUN_OPTIONS, {0}};

const struct command capture_command = {
    .name = "capture",
    .summary = "Run any OpenCL program, and write its kernels' launches as jobs",
    .operands = "[--] PROGRAM [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .wraps_program = true,
    .own_options = capture_options,
    .run = run_and_keep,
};
