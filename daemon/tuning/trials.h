/* A task's trials so far, with what it takes to run another.
 *
 * A config has at most one trial, which lives as long as the task. Once the baseline's is there it stays
 * sound: it is never ruled out. */
#pragma once

#include "common/store/trials.h"
#include "daemon/search/search.h"
#include "daemon/tuning/budget.h"
#include "daemon/tuning/runner.h"

struct trial {
    choice *config;
    enum outcome outcome; /* OUTCOME_RUNNING until it has one */
    double ms;            /* INFINITY unless it is sound, or a duplicate of one that is */
    double spread, build_ms;
    int runs;
    struct hash code; /* empty if it never built */
    json_t *resources;
    enum bits bits; /* the worst of its checks */
    bool counted;   /* run by this job's search */
    bool rechecked; /* on the second inputs */
    bool doubted;   /* timed on another host, or while something else used the device */
    const struct runner *runner;
    double timed_at;
    double watts;                         /* its energy over its time; 0 unless the job is for energy */
    double sample_costs[JOB_MAX_SAMPLES]; /* of which its cost is the weighted mean; 0 where not known */
};

/* What so many milliseconds of it cost in the job's objective: those, or their millijoules. */
static inline double trial_cost_of(const struct trial *trial, double ms)
{
    return trial->watts > 0 ? trial->watts * ms : ms;
}

/* Of one launch, which is what the tuning makes small. INFINITY unless it is sound. */
static inline double trial_cost(const struct trial *trial)
{
    return trial_cost_of(trial, trial->ms);
}

struct trials {
    /* Borrowed from the task. */
    const struct knobs *knobs;
    struct builds *builds;
    struct runners *runners;
    struct budget *budget;
    json_t *notes;

    int64_t job_id, study_id; /* without a study, nothing is stored */
    struct search *search;    /* is told of every outcome */
    struct lock searching;

    struct trial **list;
    size_t count;
    struct trial *baseline;
    choice **pending; /* to try, or to time again, before any that the search proposes */
    size_t pending_count;
    int64_t started; /* against the budget's trials */
    size_t reused;
    size_t owed;           /* how many of the next proposals are tried even if the time has run out */
    double runner_seconds; /* to check and time one, as a running mean */
};
void trials_clear(struct trials *trials);

struct trial *trials_add(struct trials *trials, const choice *config);
struct trial *trials_find(const struct trials *trials, const choice *config);
/* Puts a copy of the config on `pending`. */
void trials_defer(struct trials *trials, const choice *config);

static inline bool trial_is_sound(const struct trial *trial)
{
    return trial && isfinite(trial->ms);
}

/* Whether it is slow, and so much slower than `best_ms` that one run of it settles the matter. */
static inline bool trial_lags(const struct trials *trials, const struct trial *trial, double best_ms)
{
    return runners_find_slow(trials->runners, trial->ms) && trial->ms > 2 * best_ms;
}

/* Whether it is restructured, and the kernel as it is written would only take long to show itself slower. */
static inline bool trial_outgrows_baseline(const struct trials *trials, const struct trial *trial)
{
    return config_is_restructured(trials->knobs, trial->config) &&
           trial_lags(trials, trials->baseline, trial->ms);
}

/* The one that costs least, and its time. NULL and INFINITY while none is sound. */
const struct trial *trials_best(const struct trials *trials);
double trials_best_ms(const struct trials *trials);
/* Notes the knobs that changed nothing in the binary wherever two trials differ in them alone. */
void trials_note_idle_knobs(struct trials *trials);
