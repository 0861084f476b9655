#include "daemon/tuning/blame.h"

#include "common/job/macros.h"
#include "daemon/rewrite/clashes.h"
#include "daemon/tuning/notes.h"
#include "daemon/tuning/trial.h"

/* The rest of a message's room is for the compiler's log. */
enum { MOST_CAUSES = 4, MOST_CONFIG_LENGTH = 400 };

struct finding {
    const struct task *task;
    struct clashes clashes;
};

static void find_clashes_now(void *argument)
{
    struct finding *finding = argument;
    const struct task *task = finding->task;
    const char *macros[JOB_MAX_DEFINED];
    size_t count = job_list_macros(task->job, macros);
    AUTO(free) char *own = job_build_options(task->job, &task->kernel.scope);
    AUTO(free) char *all = target_compiler_options(task->target, own, task->job->environment);
    finding->clashes = clashes_find(task->job->source->text, all, macros, count);
}

static struct clashes find_clashes(const struct task *task)
{
    struct finding finding = {task};
    if (task->job->source->text && task->job->parameter_count + task->job->macro_count)
        fiber_offload(find_clashes_now, &finding);
    return finding.clashes;
}

void blame_redefinitions(const struct task *task)
{
    SCOPED(clashes_clear) struct clashes clashes = find_clashes(task);
    notes_add_all(task->notes, clashes.redefinitions);
}

static void add_lines(const json_t *sentences, struct buf *out)
{
    for (size_t i = 0; i < MIN(json_array_size(sentences), MOST_CAUSES); i++)
        buf_printf(out, "\n%s", json_string_value(json_array_get(sentences, i)));
}

static void add_config(const struct task *task, struct buf *out)
{
    const struct job *job = task->job;
    AUTO_BUF config = {0};
    for (size_t i = 0; i < job->parameter_count; i++)
        buf_printf(&config, " %s=%s", job->parameters[i].name, value_show(task->kernel.scope.slots[i]).text);
    if (config.size)
        buf_printf(out, ", with%.*s%s", MOST_CONFIG_LENGTH, config.data,
                   config.size > MOST_CONFIG_LENGTH ? "..." : "");
}

/* Any other config is held against the device before it is built. The baseline is simply launched. */
static void add_misfit(const struct task *task, struct buf *out)
{
    for (size_t i = 0; i < task->job->sample_count; i++) {
        struct scope scope = task->kernel.scope;
        struct range range;
        struct error why;
        scope_set_sample(&scope, task->job, i);
        if (!range_eval(task->job->samples[i].job, &scope, &range, &why) ||
            range_check(&range, task->target->limits, &why))
            continue;
        buf_printf(out, "; %s", why.message);
        if (strstr(why.message, "does not divide"))
            buf_puts(out,
                     ": give another baseline, or use round_up in \"global\" if the kernel guards its index");
        return;
    }
}

static void add_advice_on_running(const struct task *task, const struct error *err, struct buf *out)
{
    if (err->code == ERR_TIMEOUT)
        buf_puts(out, "; make the problem smaller, or raise \"timeout\"");
    else if (err->code == ERR_CRASHED)
        buf_puts(out, "; see whether each \"count\" is large enough, and whether indices have a \"fill\"");
    else if (err->code == ERR_LAUNCH && strstr(err->message, "CL_INVALID_WORK_"))
        add_misfit(task, out);
}

bool blame_baseline(const struct task *task, const char *what, struct error *err)
{
    if (err->code == ERR_BAD_JOB && !str_starts(err->message, task->job->name))
        return FAIL_AT(err, "%s", task->job->name);
    if (!error_is_outcome(err->code) || err->code == ERR_BAD_JOB)
        return false;
    SCOPED(clashes_clear) struct clashes clashes = find_clashes(task);
    AUTO_BUF text = {0};
    buf_printf(&text, "%s: the baseline %s on %s", task->job->name, what, task->target->name);
    add_config(task, &text);
    if (err->code == ERR_BUILD) {
        buf_puts(&text, ":");
        add_lines(clashes.other_uses, &text);
        add_lines(clashes.redefinitions, &text);
        buf_printf(&text, "\n%s", err->message);
    } else {
        buf_printf(&text, ": %s", err->message);
        if (str_eq(what, "does not run"))
            add_advice_on_running(task, err, &text);
        add_lines(clashes.redefinitions, &text);
    }
    return FAIL(err, err->code, "%s", buf_text(&text));
}
