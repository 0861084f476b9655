#include "daemon/tuning/trial.h"

#include "daemon/runtime/db.h"
#include "daemon/runtime/log.h"
#include "daemon/tuning/pace.h"
#include "daemon/tuning/unsteady.h"

#include <assert.h>

static enum outcome outcome_of(enum error_code code)
{
    switch (code) {
    case ERR_WRONG:
    case ERR_PROVES_NOTHING:
        return OUTCOME_WRONG;
    case ERR_BUILD:
        return OUTCOME_BUILD_FAILED;
    case ERR_LAUNCH:
    case ERR_BAD_JOB: /* a size that cannot be worked out for this config */
        return OUTCOME_LAUNCH_FAILED;
    case ERR_CRASHED:
        return OUTCOME_CRASHED;
    case ERR_TIMEOUT:
        return OUTCOME_TIMED_OUT;
    default:
        return OUTCOME_RUNNING;
    }
}

bool error_is_outcome(enum error_code code)
{
    return outcome_of(code) != OUTCOME_RUNNING;
}

static bool store_trial(const struct trials *trials, const struct trial *trial, enum outcome outcome,
                        const char *detail, struct error *err)
{
    if (!trials->study_id)
        return true;
    AUTO_JSON *config = config_to_json(trials->knobs, trial->config, false);
    bool built = *trial->code.hex;
    double limit_s = built ? trials->runners->run_limit : trials->builds->time_limit;
    struct trial_row row = {trials->study_id,
                            trials->job_id,
                            config,
                            !trial->counted,
                            outcome,
                            .runs = trial->runs,
                            .ms = trial->ms,
                            .spread = trial->spread,
                            .build_ms = trial->build_ms,
                            .limit_s = outcome == OUTCOME_TIMED_OUT ? limit_s : NAN,
                            .elapsed_s = budget_elapsed(trials->budget),
                            .code = built ? trial->code.hex : NULL,
                            .detail = detail,
                            .resources = trial->resources,
                            .bits = trial_is_sound(trial) ? trial->bits : BITS_UNKNOWN,
                            .joules = trial_is_sound(trial) ? 1e-3 * trial->watts * trial->ms : 0};
    return DB_WRITE(store_put_trial(db_writer(), &row, err), err);
}

bool trial_record(struct trials *trials, struct trial *trial, const char *detail, struct error *err)
{
    assert(trial->outcome != OUTCOME_RUNNING);
    log_line(LEVEL_DEBUG, "job %lld at %.2f s: %s, %.4f ms in %d runs, built in %.0f ms %s",
             (long long)trials->job_id, budget_elapsed(trials->budget), outcome_names[trial->outcome],
             trial->ms, trial->runs, trial->build_ms, detail ? detail : "");
    if (!store_trial(trials, trial, trial->outcome, detail, err))
        return false;
    lock_take(&trials->searching);
    search_report(trials->search, trial->config, trial_cost(trial));
    lock_give(&trials->searching);
    return true;
}

enum step trial_rule_out(struct trials *trials, struct trial *trial, struct error *err)
{
    if (!error_is_outcome(err->code) || trial == trials->baseline)
        return STEP_FAILED;
    struct error cause = *err;
    /* Its duplicates are the same code. */
    for (size_t i = 0; i < trials->count; i++) {
        struct trial *other = trials->list[i];
        bool is_alike = *other->code.hex ? str_eq(other->code.hex, trial->code.hex) : other == trial;
        if (!is_alike || other == trials->baseline)
            continue;
        other->outcome = outcome_of(cause.code);
        other->ms = INFINITY;
        if (!trial_record(trials, other, cause.message, err))
            return STEP_FAILED;
    }
    assert(!trial_is_sound(trial));
    return STEP_RULED_OUT;
}

bool trial_await_calm(struct trials *trials, struct runner *runner, double deadline, struct error *err)
{
    double since = runner->calm_at;
    bool disturbed = false;
    if (!runner_await_calm(runner, deadline, &disturbed, err)) {
        /* The worker may have been killed, or harmed by an earlier variant. */
        runner_close(runner);
        if (!error_is_outcome(err->code) || !runner_await_calm(runner, deadline, &disturbed, err))
            return false;
    }
    for (size_t i = 0; disturbed && i < trials->count; i++) {
        struct trial *trial = trials->list[i];
        if (trial->runner == runner && trial->timed_at >= since && trial->outcome == OUTCOME_OK &&
            !trial->doubted) {
            trial->doubted = true;
            trials_defer(trials, trial->config);
        }
    }
    return true;
}

/* Takes its times, and for energy meters what is in the slot once. A failure leaves the trial as it was. */
static bool set_cost(struct trial *trial, struct runner *runner, size_t slot, const struct samples *samples,
                     const struct sample_times *each, struct error *err)
{
    struct samples energy = {0};
    struct sample_times energies;
    if (runners_meter(runner->shared)) {
        if (!runner_measure(runner, &slot, 1, 1, &energy, &energies, &(struct samples){0}, err))
            return false;
        each = &energies;
    }
    for (size_t i = 0; i < runner->shared->job->sample_count; i++)
        trial->sample_costs[i] = samples_median(&each->on[i]);
    trial->outcome = OUTCOME_OK;
    trial->ms = samples_median(samples);
    trial->watts = energy.ms[0] / trial->ms;
    trial->spread = samples_spread(samples);
    trial->runs = (int)samples->count;
    trial->doubted = false;
    trial->runner = runner;
    trial->timed_at = clock_now();
    return true;
}

bool trial_check(const struct trials *trials, struct runner *runner, size_t slot, struct trial *trial,
                 const struct variant *variant, const struct build *build, struct check *out,
                 struct error *err)
{
    bool is_baseline = trial == trials->baseline;
    struct check check;
    if (!unsteady_allows(trials, trial->config, err) ||
        !runner_check(runner, slot, variant, build, is_baseline, &check, err))
        return false;
    if (!is_baseline)
        trial->bits = bits_worst(trial->bits, check.bits);
    if (out)
        *out = check;
    return true;
}

/* Whether a slow kernel must do without so many more runs. */
static bool lacks_time(const struct trials *trials, double ms, size_t runs)
{
    return runners_find_slow(trials->runners, ms) &&
           clock_now() + (double)runs * runners_round_seconds(trials->runners, ms) >
               pace_spare_deadline(trials);
}

static bool measure(struct trials *trials, struct runner *runner, struct trial *trial,
                    const struct variant *variant, const struct build *build, struct error *err)
{
    struct check first;
    double best_ms = trials_best_ms(trials);
    bool on_cpu = trials->runners->target->is_cpu;
    if (!trial_check(trials, runner, TRIAL_SLOT, trial, variant, build, &first, err))
        return false;
    struct samples samples = {{job_mean_ms(trials->runners->job, first.sample_ms)}, 1};
    struct sample_times each = sample_times_of_round(first.sample_ms);
    if (!lacks_time(trials, samples.ms[0], 2)) {
        /* The checked run is the warm-up. Its time counts only if it shows a clear loser. */
        if (!(first.ms > 0) || !judge_is_behind(&samples, best_ms, on_cpu))
            samples.count = 0;
        for (size_t more; (more = judge_more_runs(&samples, best_ms, on_cpu));)
            if (!runner_time(runner, &(size_t){TRIAL_SLOT}, 1, more, &samples, &each, err))
                return false;
    }
    return set_cost(trial, runner, TRIAL_SLOT, &samples, &each, err);
}

static const struct trial *find_twin(const struct trials *trials, const struct trial *trial)
{
    for (size_t i = 0; i < trials->count; i++) {
        const struct trial *other = trials->list[i];
        if (other != trial && other->outcome != OUTCOME_RUNNING && other->outcome != OUTCOME_DUPLICATE &&
            str_eq(other->code.hex, trial->code.hex))
            return other;
    }
    return NULL;
}

/* A failure of the baseline, here, is not the trial's outcome. */
static bool ready_runner(struct trials *trials, struct runner *runner, double deadline, struct error *err)
{
    if (clock_now() >= deadline)
        return FAIL(err, ERR_CANCELLED, "out of time");
    bool due = runner_is_due_for_calm(runner);
    if (due ? trial_await_calm(trials, runner, deadline, err) : runner_prepare(runner, INPUTS_FIRST, err))
        return true;
    return error_is_outcome(err->code) &&
           FAIL(err, ERR_FAILED, "the baseline, which ran before, now fails: %s", err->message);
}

static bool run_on(struct trials *trials, struct runner *runner, struct trial *trial,
                   const struct variant *variant, const struct build *build, double deadline,
                   struct error *err)
{
    bool is_new = trial->outcome == OUTCOME_RUNNING;
    const struct trial *twin = is_new ? find_twin(trials, trial) : NULL;
    if (twin) {
        trial->outcome = OUTCOME_DUPLICATE;
        trial->ms = twin->ms;
        trial->watts = twin->watts;
        memcpy(trial->sample_costs, twin->sample_costs, sizeof trial->sample_costs);
        trial->bits = twin->bits;
        return true;
    }
    /* Noted first, in case it takes the machine down. */
    if (!ready_runner(trials, runner, deadline, err) ||
        (is_new && !store_trial(trials, trial, OUTCOME_RUNNING, NULL, err)))
        return false;
    double start = clock_now();
    if (measure(trials, runner, trial, variant, build, err)) {
        trials->runner_seconds += (clock_now() - start - trials->runner_seconds) / 4;
        return true;
    }
    struct error ignored;
    if (err->code == ERR_CANCELLED)
        (void)DB_WRITE(store_drop_running(db_writer(), trials->study_id, variant->config, &ignored),
                       &ignored);
    return false;
}

/* Before OpenCL 2 the groups must divide the global size, so there is no need to build to find out. */
static bool can_launch(const struct trials *trials, const struct variant *variant, struct error *err)
{
    const struct job *job = trials->runners->job;
    const struct target *target = trials->runners->target;
    AUTO(free) char *options = target_compiler_options(target, job->options, job->environment);
    if (strstr(options, "-cl-std=CL2") || strstr(options, "-cl-std=CL3") ||
        range_check(&variant->range, target->limits, err))
        return true;
    err->code = ERR_LAUNCH;
    return false;
}

static void take_build(const struct trials *trials, struct trial *trial, const struct variant *variant,
                       const struct build *build)
{
    const char *digest = json_get_text(build->reply.json, "digest");
    trial->code = variant_code(trials->knobs, variant, digest ? digest : "");
    trial->build_ms = 1e3 * build->seconds;
    json_decref(trial->resources);
    trial->resources = json_incref(json_object_get(build->reply.json, "resources"));
}

static bool attempt(struct trials *trials, struct trial *trial, double deadline, struct error *err)
{
    AUTO_VARIANT variant = {0};
    if (!builds_make_variant(trials->builds, trials->knobs, trial->config, &variant, err) ||
        !unsteady_allows(trials, trial->config, err) || !can_launch(trials, &variant, err))
        return false;
    AUTO(build_release) struct build *build = build_hold(trials->builds, &variant.recipe);
    if (!build_wait(build, deadline, err)) {
        trial->build_ms = 1e3 * build->seconds;
        if (err->code == ERR_BAD_JOB)
            err->code = ERR_BUILD;
        return false;
    }
    take_build(trials, trial, &variant, build);

    struct runner *runner = runners_take(trials->runners);
    bool ok = run_on(trials, runner, trial, &variant, build, deadline, err);
    lock_give(&runner->lock);
    return ok;
}

struct trial *trial_run(struct trials *trials, const choice *config, bool counted, double deadline,
                        struct error *err)
{
    struct trial *trial = trials_find(trials, config);
    if (!trial)
        trial = trials_add(trials, config);
    if (trial->outcome == OUTCOME_RUNNING)
        trial->counted = counted;
    if (attempt(trials, trial, deadline, err))
        return trial_record(trials, trial, NULL, err) ? trial : NULL;
    if (!error_is_outcome(err->code) || trial == trials->baseline)
        return NULL;
    if (trial_is_sound(trial))
        return trial_rule_out(trials, trial, err) == STEP_RULED_OUT ? trial : NULL;
    trial->outcome = outcome_of(err->code);
    trial->ms = INFINITY;
    AUTO(free) char *detail = str_dup(err->message);
    return trial_record(trials, trial, detail, err) ? trial : NULL;
}

bool trial_for(struct trials *trials, const choice *config, struct trial **out, struct error *err)
{
    *out = trials_find(trials, config);
    if ((*out && (*out)->outcome != OUTCOME_RUNNING) || !config_is_valid(trials->knobs, config))
        return true;
    *out = trial_run(trials, config, false, INFINITY, err);
    return *out;
}

bool trial_if_time(struct trials *trials, const choice *config, struct trial **out, struct error *err)
{
    double deadline = pace_spare_deadline(trials);
    *out = trials_find(trials, config);
    if (*out && (*out)->outcome != OUTCOME_RUNNING)
        return true;
    *out = NULL;
    if (clock_now() >= deadline || !config_is_valid(trials->knobs, config))
        return true;
    *out = trial_run(trials, config, false, deadline, err);
    return *out || (err->code == ERR_CANCELLED && clock_now() >= deadline);
}

bool trial_time_baseline(struct trials *trials, struct error *err)
{
    const struct knobs *knobs = trials->knobs;
    struct runner *runner = trials->runners->list;
    struct samples samples = {0};
    AUTO_VARIANT variant = {0};
    if (!builds_make_variant(trials->builds, knobs, knobs->baseline, &variant, err) ||
        !runner_prepare(runner, INPUTS_FIRST, err))
        return false;
    struct sample_times each = sample_times_of_round(runner->reference_ms);
    if (runners_find_slow(trials->runners, runner->usual_ms))
        samples = (struct samples){{runner->usual_ms}, 1};
    else if (!runner_time(runner, &(size_t){BASELINE_SLOT}, 1, runner->usual_ms > 100 ? 1 : 5, &samples,
                          &each, err))
        return false;
    struct trial *trial = trials_find(trials, knobs->baseline);
    if (!trial) {
        trial = trials_add(trials, knobs->baseline);
        trial->counted = true;
        trials->started++;
    }
    bool is_new = trial->outcome != OUTCOME_OK;
    if (!set_cost(trial, runner, BASELINE_SLOT, &samples, &each, err))
        return false;
    take_build(trials, trial, &variant, trials->runners->baseline_build);
    trial->bits = BITS_IDENTICAL;
    trial->rechecked = true;
    trials->baseline = trial;
    return !is_new || trial_record(trials, trial, NULL, err);
}
