#include "daemon/tuning/inspect.h"

#include "common/check/signature.h"
#include "common/job/macros.h"
#include "common/source/flags.h"
#include "daemon/tuning/notes.h"
#include "daemon/tuning/trial.h"

/* With OpenCL C 1.2 in the place of the version that they name. NULL if that is no later. */
static char *options_for_version_1(const char *options)
{
    AUTO_ARENA arena = {0};
    AUTO_BUF out = {0};
    struct error ignored;
    for (struct flag flag; flags_remain(options) && flags_next(&options, &arena, &flag, &ignored);) {
        if (str_starts(flag.text, "-cl-std=CL1."))
            return NULL;
        if (!str_starts(flag.text, "-cl-std="))
            buf_printf(&out, "%.*s ", flag.length, flag.written);
    }
    buf_puts(&out, "-cl-std=CL1.2");
    return buf_take(&out);
}

/* OpenCL C 1.2 has no program-scope variables, so a source that builds as that has none, unless it asks which
 * version it is built as. */
static bool rule_out_state(struct task *task, struct error *err)
{
    const struct job *job = task->job;
    AUTO(free) char *own = job_build_options(job, &task->kernel.scope);
    AUTO(free) char *all = target_compiler_options(task->target, own, job->environment);
    AUTO_RECIPE recipe = {job->kernel, NULL, options_for_version_1(all), .inspect = true};
    if (!recipe.options)
        return true;
    AUTO(build_release) struct build *build = build_hold(&task->builds, &recipe);
    bool built;
    if (!build_attempt(build, &built, err))
        return false;
    bool asks = strstr(job->source->text, "__OPENCL_C_VERSION__") ||
                strstr(job->source->text, "__opencl_c_program_scope_global_variables");
    task->kernel.may_keep_state = !built || asks;
    return true;
}

static bool do_without_facts(struct task *task, const char *why, struct error *err)
{
    notes_add(task->notes, "only what needs no analysis is tried: %s", why);
    task->kernel.facts = task->runners.facts = NULL;
    build_release(TAKE(task->printed_build));
    return rule_out_state(task, err);
}

static void scan(void *argument)
{
    struct task *task = argument;
    const struct job *job = task->job;
    const char *macros[JOB_MAX_DEFINED];
    size_t count = job_list_macros(job, macros);
    rewrite_free(task->rewrite);
    task->rewrite = rewrite_scan(task->builds.text, job->kernel, macros, count);
}

static void take_signature(struct task *task, json_t *signature, bool tells_branches)
{
    json_decref(task->signature);
    task->signature = json_incref(signature);
    task->kernel.args = json_object_get(signature, "args");
    task->kernel.requires_local = json_get_bool(signature, "requires_local");
    if (task->kernel.requires_local && !task->job->local[0])
        notes_add(task->notes,
                  "the kernel has reqd_work_group_size: give that size as \"local\", or `hone lookup` "
                  "cannot report it");
    if (!task->rewrite)
        return;
    rewrite_resolve(task->rewrite, tells_branches ? json_get_text(signature, "kernels") : NULL);
    size_t count;
    const char *const *notes = rewrite_notes(task->rewrite, &count);
    for (size_t i = 0; i < count; i++)
        notes_add(task->notes, "%s", notes[i]);
    task->kernel.rewrite = task->rewrite;
    task->kernel.can_restrict = task->kernel.can_fix_scalars = rewrite_can_specialize(task->rewrite);
}

/* Beside the baseline, a probe tells the signature and which #if branches are live. The printed tree is not
 * waited for. */
static bool build_baseline(struct task *task, const char *text, struct error *err)
{
    const struct job *job = task->job;
    task->builds.text = text;
    task->runners.is_cut = text && !str_eq(text, job->source->text);
    AUTO_RECIPE recipe = {0};
    if (!recipe_unedited(job, &task->kernel.scope, &recipe, err))
        return false;
    build_release(task->runners.baseline_build);
    task->runners.baseline_build = build_hold(&task->builds, &recipe);
    if (text && (job_unrolls(job) || job_specializes(job))) {
        fiber_offload(scan, task);
        recipe.text = rewrite_probe(task->rewrite);
    }
    recipe.inspect = true;
    AUTO(build_release) struct build *probe = build_hold(&task->builds, &recipe);
    if (task->reading.printed && !task->printed_build)
        task->printed_build =
            build_hold(&task->builds, &(struct recipe){job->kernel, task->reading.printed, recipe.options});
    bool probed;
    if (!build_wait(task->runners.baseline_build, INFINITY, err) || !build_attempt(probe, &probed, err))
        return false;
    if (!probed) {
        free(TAKE(recipe.text));
        build_release(probe);
        probe = build_hold(&task->builds, &recipe);
        if (!build_wait(probe, INFINITY, err))
            return false;
    }
    take_signature(task, probe->reply.json, probed);
    return true;
}

/* Only what the kernel reaches is built, unless the driver misses something that Clang did not. */
static bool build_what_was_read(struct task *task, struct error *err)
{
    const char *whole = task->job->source->text;
    task->kernel.facts = task->runners.facts = task->reading.facts;
    if (task->needs_whole_source)
        return build_baseline(task, whole, err);
    if (build_baseline(task, task->reading.cut, err))
        return true;
    if (!error_is_outcome(err->code) || str_eq(task->reading.cut, whole))
        return false;
    return build_baseline(task, whole, err) &&
           do_without_facts(task, "the driver needs functions that Clang finds the kernel not to reach", err);
}

static bool read_and_build(struct task *task, struct error *err)
{
    const struct job *job = task->job;
    if (!job->source->text)
        return build_baseline(task, NULL, err);
    AUTO(free) char *options = job_build_options(job, &task->kernel.scope);
    if (!reader_read(&task->builds, task->target, options, job->restructure, &task->reading, err))
        return false;
    if (task->reading.facts)
        return build_what_was_read(task, err);
    AUTO(free) char *why = str_dup(err->message);
    return build_baseline(task, job->source->text, err) && do_without_facts(task, why, err);
}

bool inspect_kernel(struct task *task, struct error *err)
{
    task->runners.facts = NULL;
    build_release(TAKE(task->printed_build));
    reading_clear(&task->reading);
    if (!read_and_build(task, err))
        return false;
    AUTO_JSON *doubts = json_array();
    bool matches = signature_check(task->job, task->kernel.args, task->kernel.facts, doubts, err);
    notes_add_all(task->notes, doubts);
    json_decref(TAKE(task->offers));
    if (!matches || !reader_offers(&task->builds, &task->kernel, &task->offers, err))
        return false;
    task->kernel.offers = task->offers;
    return true;
}

/* A restructured kernel is printed from the tree too, and proves as much in a fraction of the time. */
static bool proposal_gives_baselines_bits(struct task *task)
{
    struct runner *runner = task->runners.list;
    choice config[SPACE_MAX_KNOBS];
    AUTO_VARIANT variant = {0};
    struct error ignored;
    if (!runners_find_slow(&task->runners, runner->usual_ms) || !config_proposed(task->knobs, 0, config) ||
        !config_is_restructured(task->knobs, config) || !space_holds(task->knobs->space, config) ||
        !builds_make_variant(&task->builds, task->knobs, config, &variant, &ignored))
        return false;
    AUTO(build_release) struct build *build = build_hold(&task->builds, &variant.recipe);
    struct check check;
    return build_wait(build, INFINITY, &ignored) && runner_revive(runner, &ignored) &&
           runner_check(runner, TRIAL_SLOT, &variant, build, false, &check, &ignored) &&
           bits_match(check.bits);
}

static bool gives_baselines_bits(struct task *task, struct error *err)
{
    struct runner *runner = task->runners.list;
    AUTO_VARIANT unchanged = {.config = json_object()};
    struct check printed, rerun;
    if (!build_wait(task->printed_build, INFINITY, err) || !runner_revive(runner, err) ||
        !runner_check(runner, TRIAL_SLOT, &unchanged, task->printed_build, false, &printed, err))
        return false;
    if (bits_match(printed.bits))
        return true;
    /* Under a tolerance, the baseline may not give its own bits twice either. */
    return runner_check(runner, BASELINE_SLOT, &unchanged, task->runners.baseline_build, true, &rerun, err) &&
           (rerun.bits != BITS_IDENTICAL || FAIL(err, ERR_WRONG, "its bits differ"));
}

bool inspect_prove_facts(struct task *task, struct error *err)
{
    if (!task->kernel.facts || proposal_gives_baselines_bits(task) || gives_baselines_bits(task, err)) {
        build_release(TAKE(task->printed_build));
        return true;
    }
    if (!error_is_outcome(err->code))
        return false;
    AUTO(free) char *why = str_format("the kernel as hone understands it is not the driver's (%.*s)",
                                      (int)strcspn(err->message, "\n"), err->message);
    return do_without_facts(task, why, err);
}
