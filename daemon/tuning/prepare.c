#include "daemon/tuning/prepare.h"

#include "common/job/launch.h"
#include "daemon/knobs/kind.h"
#include "daemon/runtime/db.h"
#include "daemon/runtime/settings.h"
#include "daemon/tuning/blame.h"
#include "daemon/tuning/inspect.h"
#include "daemon/tuning/notes.h"
#include "daemon/tuning/recall.h"
#include "daemon/tuning/trial.h"
#include "daemon/tuning/unsteady.h"

#define FIRST_BUILD_SECONDS 600.0
/* A launch is slow if it takes more than both. */
#define SLOW_MS 100.0
#define SLOW_SHARE_OF_BUDGET 0.01
#define LEAST_RERUN_SECONDS 0.5
#define RERUN_SHARE_OF_BUDGET 0.1

static bool add_memory(const struct task *task, size_t sample, double *mib, struct error *err)
{
    const struct job *job = task->job->samples[sample].job;
    const struct target *target = task->target;
    struct scope scope = task->kernel.scope;
    scope_set_sample(&scope, task->job, sample);
    for (size_t i = 0; i < job->arg_count; i++) {
        size_t size = 0;
        if (arg_has_contents(&job->args[i]) && !arg_size(job, i, &scope, &size, err))
            return false;
        if (size > target->limits[LIMIT_MAX_MEM_ALLOC_SIZE])
            return FAIL(err, ERR_LIMIT,
                        "%s: args[%zu]: %s has %zu bytes, and the limit for one buffer on %s is %llu",
                        job->name, i, job->args[i].name, size, target->name,
                        (unsigned long long)target->limits[LIMIT_MAX_MEM_ALLOC_SIZE]);
        *mib += (double)size / (1 << 20);
    }
    return true;
}

/* The buffers of all samples are on the device at once. */
static bool check_memory(const struct task *task, struct error *err)
{
    const struct job *job = task->job;
    double total = 0;
    for (size_t i = 0; i < job->sample_count; i++)
        if (!add_memory(task, i, &total, err))
            return false;
    return total <= settings.max_buffers ||
           FAIL(err, ERR_LIMIT,
                "%s: args: the buffers%s take %.0f MiB, and this daemon's limit is %.0f (max-buffers)",
                job->name, job->sample_count > 1 ? " of all samples" : "", total, settings.max_buffers);
}

static bool honours(struct task *task, enum unroll_hint hint, bool *out, struct error *err)
{
    AUTO_RECIPE rolled = {"probe", rewrite_hint_probe(hint, 1), str_dup("")};
    AUTO_RECIPE unrolled = {"probe", rewrite_hint_probe(hint, 8), str_dup("")};
    AUTO(build_release) struct build *a = build_hold(&task->builds, &rolled);
    AUTO(build_release) struct build *b = build_hold(&task->builds, &unrolled);
    bool a_built, b_built;
    if (!build_attempt(a, &a_built, err) || !build_attempt(b, &b_built, err))
        return false;
    *out = a_built && b_built &&
           !str_eq(json_get_text(a->reply.json, "digest"), json_get_text(b->reply.json, "digest"));
    return true;
}

/* Some drivers parse a hint and ignore it. A target is probed once. */
static bool choose_hint(struct task *task, struct error *err)
{
    size_t loops = 0;
    if (task->rewrite && job_unrolls(task->job))
        rewrite_loops(task->rewrite, &loops);
    char known[16];
    if (!loops || !store_unroll_hint(db_reader(), task->target_id, known, err))
        return !loops;
    const char *hint = known;
    if (!*hint) {
        bool pragma, attribute = false;
        if (!honours(task, HINT_PRAGMA, &pragma, err) ||
            (!pragma && !honours(task, HINT_ATTRIBUTE, &attribute, err)))
            return false;
        hint = "none";
        if (pragma)
            hint = "pragma";
        else if (attribute)
            hint = "attribute";
        /* "none" may have been a passing failure, so it is found anew each time. */
        if ((pragma || attribute) &&
            !DB_WRITE(store_set_unroll_hint(db_writer(), task->target_id, hint, err), err))
            return false;
    }
    task->kernel.hint = str_eq(hint, "attribute") ? HINT_ATTRIBUTE : HINT_PRAGMA;
    task->kernel.can_unroll = !str_eq(hint, "none");
    if (!task->kernel.can_unroll)
        notes_add(
            task->notes,
            "this driver honours neither #pragma unroll nor opencl_unroll_hint, so loops are not tuned");
    return true;
}

struct making {
    struct task *task;
    struct error *err;
    struct knobs *knobs;
};

static void make_knobs_now(void *argument)
{
    struct making *making = argument;
    making->knobs = knobs_new(&making->task->kernel, making->err);
}

static bool make_knobs(struct task *task, struct error *err)
{
    struct making making = {task, err};
    fiber_offload(make_knobs_now, &making);
    knobs_free(task->knobs);
    return (task->knobs = making.knobs);
}

/* With every assumption of the kind, or with NULL of any. */
static bool assumptions_build(struct task *task, const struct knob_kind *kind, bool *built, struct error *err)
{
    const struct knobs *knobs = task->knobs;
    AUTO(free) choice *config = config_dup(knobs, knobs->baseline);
    config_assume(knobs, kind, config);
    AUTO_VARIANT variant = {0};
    if (!builds_make_variant(&task->builds, knobs, config, &variant, err))
        return false;
    AUTO(build_release) struct build *build = build_hold(&task->builds, &variant.recipe);
    return build_attempt(build, built, err);
}

static bool settle_kind(struct task *task, const struct knob_kind *kind, struct error *err)
{
    for (bool built; assumptions_build(task, kind, &built, err);) {
        if (built || !kind->retreat(&task->kernel))
            return true;
        if (!make_knobs(task, err))
            return false;
    }
    return false;
}

/* What does not build is left out, so that it does not cost half of the trials. */
static bool settle_knobs(struct task *task, struct error *err)
{
    bool built;
    if (!make_knobs(task, err) || !assumptions_build(task, NULL, &built, err))
        return false;
    for (size_t i = 0; !built && i < KNOB_KIND_COUNT; i++)
        if (knob_kinds[i]->retreat && !settle_kind(task, knob_kinds[i], err))
            return false;
    return true;
}

struct opening {
    struct runner *runner;
    bool ok;
    struct error err;
};

/* Captured data that proves nothing will do if it proves something once it is perturbed. */
static bool check_hollow_data(struct runner *runner, struct error *err)
{
    const char *hollow = runner->shared->hollow;
    if (!hollow || runner_prepare(runner, INPUTS_SIGNED, err))
        return true;
    return error_is_outcome(err->code) && FAIL(err, ERR_PROVES_NOTHING, "%s", hollow);
}

static void open_first_runner(void *argument)
{
    struct opening *opening = argument;
    bool disturbed = false;
    opening->ok = runner_await_calm(opening->runner, 0, &disturbed, &opening->err) &&
                  check_hollow_data(opening->runner, &opening->err);
}

static double longest_launch_ms(const struct runner *runner)
{
    const struct job *job = runner->shared->job;
    double longest = runner->usual_ms;
    for (size_t i = 0; job->sample_count > 1 && i < job->sample_count; i++)
        longest = fmax(longest, runner->reference_ms[i]);
    return longest;
}

static void set_limits(struct task *task, double baseline_ms)
{
    double build_limit = FIRST_BUILD_SECONDS, run_limit = fmin(60, fmax(10, task->choices->seconds));
    if (baseline_ms > 0) {
        build_limit = fmax(60, 50 * task->runners.baseline_build->seconds);
        run_limit = fmax(2, 1e-3 * baseline_ms * (runners_find_slow(&task->runners, baseline_ms) ? 8 : 30));
    }
    task->builds.time_limit = task->job->build_timeout ? task->job->build_timeout : build_limit;
    task->runners.run_limit = task->job->run_timeout ? task->job->run_timeout : run_limit;
}

/* A compiler may inline, and so round, otherwise once a function has lost its other callers. */
static bool may_miss_what_was_cut(const struct task *task, const struct error *failure)
{
    const struct job *job = task->job;
    bool expects = false;
    for (size_t sample = 0; sample < job->sample_count; sample++)
        for (size_t i = 0; i < job->arg_count; i++)
            expects |= job->samples[sample].job->args[i].expect.kind != FILL_NONE;
    return expects && failure->code == ERR_WRONG && task->runners.is_cut;
}

/* The baseline runs while the builders find out what can vary. */
static bool learn_kernel(struct task *task, struct error *err)
{
    if (!inspect_kernel(task, err))
        return blame_baseline(task, "does not build", err);
    struct team beside = {0};
    struct opening opening = {task->runners.list};
    fiber_start(&beside, open_first_runner, &opening);
    bool ok = choose_hint(task, err) && settle_knobs(task, err);
    team_join(&beside);
    if (ok && !opening.ok && may_miss_what_was_cut(task, &opening.err)) {
        notes_add(task->notes, "the whole source is built, since the kernel gives another output without the "
                               "functions that it does not reach");
        task->needs_whole_source = true;
        runners_close(&task->runners);
        return learn_kernel(task, err);
    }
    if (ok && !opening.ok) {
        *err = opening.err;
        bool ran = err->code == ERR_WRONG || err->code == ERR_PROVES_NOTHING;
        return blame_baseline(task, ran ? "cannot be checked" : "does not run", err);
    }
    const struct facts *assumed = task->kernel.facts;
    if (!ok || !inspect_prove_facts(task, err))
        return false;
    if (!unsteady_allows_tuning(&task->runners, err))
        return blame_baseline(task, "cannot be checked", err);
    return task->kernel.facts == assumed || settle_knobs(task, err);
}

bool task_prepare(struct task *task, struct error *err)
{
    const struct target *target = task->target;
    if (!task->trials.search) {
        task->kernel = (struct kernel_info){task->job, .limits = target->limits, .is_cpu = target->is_cpu,
                                            .is_nvidia = target_is_nvidia(target)};
        if (task->job->source->module && !target->takes_spirv)
            return FAIL(err, ERR_FAILED,
                        "%s: source: %s (driver %s) does not take SPIR-V: give the kernel as OpenCL C, or "
                        "choose another device",
                        task->job->name, target->name, target->driver_version);
        task->runners.slow_ms = fmax(SLOW_MS, 1e3 * SLOW_SHARE_OF_BUDGET * task->choices->seconds);
        if (!task->choices->check)
            task->runners.rerun_seconds =
                fmax(LEAST_RERUN_SECONDS, RERUN_SHARE_OF_BUDGET * task->choices->seconds);
        set_limits(task, 0);
        if (!scope_init(&task->kernel.scope, task->job, task->problem, target->limits, err) ||
            !check_memory(task, err))
            return false;
        if (!DB_WRITE(store_add_target(db_writer(), target, &task->target_id, err), err) ||
            !learn_kernel(task, err))
            return false;
        if (!task->knobs->plans)
            crew_end_reader(task->crew);
        task->trials.knobs = task->knobs;
        notes_add_all(task->notes, task->job->notes);
        blame_redefinitions(task);
        notes_add_all(task->notes, task->knobs->notes);
        set_limits(task, longest_launch_ms(task->runners.list));
        if (!task_recall(task, err))
            return false;
    }
    return trial_time_baseline(&task->trials, err) || blame_baseline(task, "does not run", err);
}
