/* The trials of a small job on the fake device, as a task has them once it is prepared. Nothing is stored.
 *
 * The kernel reads the macros A and B, but not IDLE. Its scalars are n and m. */
#pragma once

#include "daemon/tuning/trial.h"
#include "tests/unit/fake_device.h"

#ifndef KERNEL
#define KERNEL "'k.cl': 'kernel void k(global int *y, int n, int m) { y[0] = n * A + m * B; }'"
#endif
#define BASE_JOB                                                                                   \
    "'args': [{'name': 'y', 'type': 'int', 'count': 8}, {'name': 'n', 'type': 'int', 'value': 7}," \
    " {'name': 'm', 'type': 'int', 'value': 9}], 'local': [8]"

static struct job *job;
static struct rewrite *rewrite;
static struct knobs *knobs;
static struct target target;
static struct builds builds;
static struct runners runners;
static struct turn turn;
static bool cancelled;
static struct budget budget;
static struct trials trials;
/* What the reader would say, if a test sets them before it prepares. */
static struct facts *facts;
static json_t *offers;

/* cmocka's assertions jump, which they must not do out of a fiber. So a test runs each step with this, and
 * asserts afterwards. */
static void in_fiber(void (*step)(void *), void *argument)
{
    fiber_start(NULL, step, argument);
    uv_run(fibers_loop(), UV_RUN_DEFAULT);
}

static void clear_now(void *unused)
{
    (void)unused;
    runners_clear(&runners);
    builds_clear(&builds);
}

static int clear(void **state)
{
    (void)state;
    in_fiber(clear_now, NULL);
    json_decref(trials.notes);
    trials_clear(&trials);
    knobs_free(TAKE(knobs));
    rewrite_free(TAKE(rewrite));
    job_free(TAKE(job));
    return 0;
}

static void time_baseline(void *argument)
{
    bool *ok = argument;
    AUTO_VARIANT variant = {0};
    if (!variant_make(knobs, knobs->baseline, &variant, &err))
        return;
    runners.baseline_build = build_hold(&builds, &variant.recipe);
    *ok = trial_await_calm(&trials, runners.list, 0, &err) && trial_time_baseline(&trials, &err);
}

/* `members` of the job must say what to specialize. With a `slow_ms` of 0 no launch is slow. */
static void prepare_within(double seconds, double slow_ms, const char *members, struct behaviour *behaviours)
{
    clear(NULL);
    device = (__typeof__(device)){.now = 1000, behaviours, .build_seconds = 0.1, .noise = 0.002};
    AUTO(free) char *all = str_format(BASE_JOB ", %s", members);
    job = must(try_job_with(KERNEL, all));
    rewrite = rewrite_scan(job->source->text, "k", NULL, 0);
    rewrite_resolve(rewrite, NULL);
    knobs = knobs_new(&(struct kernel_info){.job = job,
                                            .scope = *baseline_of(job),
                                            .limits = limits,
                                            .rewrite = rewrite,
                                            .can_unroll = true,
                                            .can_fix_scalars = true,
                                            .facts = facts,
                                            .offers = offers},
                      &err);
    assert_non_null(knobs);

    memcpy(target.limits, limits, sizeof limits);
    builds = (struct builds){.job = job};
    runners = (struct runners){.target = &target,
                               .job = job,
                               .problem = json_array_get(job->problems, 0),
                               .data_paths = json_null(),
                               .notes = json_array(),
                               .slow_ms = slow_ms};
    runners_add(&runners, 1);
    turn = (struct turn){.held = true};
    cancelled = false;
    budget = (struct budget){.seconds = seconds, .turn = &turn, .cancelled = &cancelled};
    assert_true(budget_start(&budget));
    trials = (struct trials){
        .knobs = knobs,
        .builds = &builds,
        .runners = &runners,
        .budget = &budget,
        .notes = runners.notes,
        .search = search_new(knobs->space, &(struct search_settings){STRATEGY_EXHAUSTIVE}),
    };
    bool ok = false;
    in_fiber(time_baseline, &ok);
    assert_true(ok);
}

static inline void prepare(const char *members, struct behaviour *behaviours)
{
    prepare_within(60, 0, members, behaviours);
}

/* What `members` leaves out is at its baseline. Lasts until the next call. */
static inline const choice *config_of(const char *members)
{
    static choice config[SPACE_MAX_KNOBS];
    AUTO_JSON *json = object_of(members);
    assert_true(config_from_json(knobs, json, config));
    return config;
}

/* NULL if it has not been tried. */
static inline struct trial *trial_of(const char *members)
{
    return trials_find(&trials, config_of(members));
}

static inline void run_trial_now(void *config)
{
    if (trial_run(&trials, config, true, INFINITY, &err))
        err.code = ERR_NONE;
}

static inline struct trial *run_trial(const char *members)
{
    in_fiber(run_trial_now, (void *)config_of(members));
    assert_int_equal(err.code, ERR_NONE);
    return trial_of(members);
}

/* One after another, so that the order is always the same. */
static inline void try_every_config(void)
{
    choice config[SPACE_MAX_KNOBS];
    while (search_propose(trials.search, config)) {
        in_fiber(run_trial_now, config);
        assert_int_equal(err.code, ERR_NONE);
    }
}

static inline bool has_note(const char *part)
{
    AUTO(free) char *all = json_compact(trials.notes);
    return strstr(all, part);
}

#define assert_trial(trial, members)                \
    do {                                            \
        assert_non_null(trial);                     \
        assert_ptr_equal(trial, trial_of(members)); \
    } while (0)
#define assert_near(value, wanted) assert_true(fabs((value) / (wanted)-1) < 0.01)

static int start_loop(void **state)
{
    (void)state;
    fibers_start(uv_default_loop());
    return 0;
}

static int close_loop(void **state)
{
    clear(state);
    fibers_stop();
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    return uv_loop_close(uv_default_loop());
}
