/* Each fiber takes one config after another through trial_run. There are enough fibers to keep every builder
 * and every device busy, so a slow build holds up only the configs that need it. */
#include "daemon/tuning/explore.h"

#include "daemon/tuning/confirm.h"
#include "daemon/tuning/notes.h"
#include "daemon/tuning/pace.h"

#include <assert.h>

enum { MOST_EXTRA_FIBERS = 128 };
#define FIBER_REVIEW_SECONDS 0.05
#define OUT_OF_TIME "the time ran out"
#define OUT_OF_TRIALS "the trials ran out"

struct exploration {
    struct trials *trials;
    const struct choices *choices;
    const char *stopped; /* the first reason */
    struct team fibers;
    struct lock overtime;
    bool is_over;         /* a fiber has found nothing more to do */
    struct error failure; /* the first; it stops every fiber */
};

enum proposed { PROPOSED_NOTHING, PROPOSED_NEW, PROPOSED_AGAIN };

struct proposal {
    struct search *search;
    choice *config;
    bool found;
};

static void ask_search(void *argument)
{
    struct proposal *proposal = argument;
    proposal->found = search_propose(proposal->search, proposal->config);
}

static bool has_tried_a_config(const struct trials *trials)
{
    for (size_t i = 0; i < trials->count; i++)
        if (trials->list[i] != trials->baseline && trials->list[i]->outcome != OUTCOME_RUNNING)
            return true;
    return false;
}

/* What is left of the budget after confirming, which takes more than half of it only for what no result
 * can do without. The first configs are the most promising and often the slowest to build, so they get
 * longer. */
static double search_deadline(const struct trials *trials)
{
    double wanted =
        fmin(confirm_seconds(trials), trials->budget->seconds / (has_tried_a_config(trials) ? 2 : 4));
    return fmin(budget_deadline(trials->budget) - wanted, pace_search_deadline(trials));
}

static bool could_try_all(const struct trials *trials)
{
    bool exact;
    double left = space_size(trials->knobs->space, &exact) - (double)trials->count;
    double each = budget_elapsed(trials->budget) / (double)MAX(trials->started, 1);
    return exact && left * each < search_deadline(trials) - clock_now();
}

static bool has_trials_left(const struct exploration *exploration)
{
    int64_t limit = exploration->choices->trials;
    return !limit || exploration->trials->started < limit;
}

/* A pending config that has been tried is timed again only if its time is in doubt. */
static enum proposed take_pending(struct exploration *exploration, choice *out)
{
    struct trials *trials = exploration->trials;
    while (trials->pending_count) {
        AUTO(free) choice *config = trials->pending[--trials->pending_count];
        memcpy(out, config, trials->knobs->count * sizeof *out);
        const struct trial *trial = trials_find(trials, config);
        if (!trial || trial->outcome == OUTCOME_RUNNING) {
            if (has_trials_left(exploration))
                return PROPOSED_NEW;
        } else if (trial->doubted) {
            return PROPOSED_AGAIN;
        }
    }
    return PROPOSED_NOTHING;
}

static enum proposed stop(struct exploration *exploration, const char *reason)
{
    if (!exploration->stopped)
        exploration->stopped = reason;
    return PROPOSED_NOTHING;
}

static enum proposed choose(struct exploration *exploration, choice *out)
{
    struct trials *trials = exploration->trials;
    const struct choices *choices = exploration->choices;
    if (!trials->owed && clock_now() >= search_deadline(trials))
        return stop(exploration, OUT_OF_TIME);
    enum proposed pending = take_pending(exploration, out);
    if (pending != PROPOSED_NOTHING)
        return pending;
    if (!has_trials_left(exploration))
        return stop(exploration, OUT_OF_TRIALS);
    if (choices->only)
        return stop(exploration, "the given configs were tried");
    if (!choices->trials && search_has_settled(trials->search) && !could_try_all(trials))
        return stop(exploration, "more trials were unlikely to pay");
    struct proposal proposal = {trials->search, out};
    fiber_offload(ask_search, &proposal);
    return proposal.found ? PROPOSED_NEW : stop(exploration, "every config was tried");
}

static enum proposed propose(struct exploration *exploration, choice *out, bool *is_owed)
{
    struct trials *trials = exploration->trials;
    lock_take(&trials->searching);
    if (budget_turn_is_over(trials->budget) && !exploration->failure.code)
        error_set(&exploration->failure, ERR_CANCELLED, "the turn is over");
    enum proposed proposed = exploration->failure.code ? PROPOSED_NOTHING : choose(exploration, out);
    trials->started += proposed == PROPOSED_NEW;
    *is_owed = trials->owed && proposed == PROPOSED_NEW;
    trials->owed -= *is_owed;
    exploration->is_over |= proposed == PROPOSED_NOTHING;
    lock_give(&trials->searching);
    return proposed;
}

/* Spare fibers let builders work ahead of the device, but have the model choose with less to go on. */
static size_t usual_fibers(const struct trials *trials, const struct choices *choices)
{
    const struct runners *runners = trials->runners;
    size_t builders = crew_builder_limit(runners->crew);
    /* Measuring energy takes so long that a few builders can keep up with it. */
    double metering = runners_metering_seconds(runners, 0) / (double)runners->count;
    if (metering > 0)
        builders = (size_t)fmin((double)builders, 1 + builds_mean_seconds(trials->builds) / metering);
    if (runners->target->is_cpu)
        return builders + runners->count;
    bool learns = choices->search.strategy == STRATEGY_MODEL && !choices->only;
    return builders + (learns ? 3 : 2 * builders) * runners->count;
}

/* Configs that share a build could have every fiber wait for one slow one, so those are made up for. */
static size_t fibers_wanted(const struct exploration *exploration)
{
    const struct trials *trials = exploration->trials;
    return usual_fibers(trials, exploration->choices) +
           MIN(builds_followers(trials->builds), MOST_EXTRA_FIBERS);
}

/* Keeps the config for the next turn, and breaks off the other fibers' trials. */
static void fail(struct exploration *exploration, const choice *config, const struct error *err)
{
    struct trials *trials = exploration->trials;
    trials_defer(trials, config);
    if (!exploration->failure.code || exploration->failure.code == ERR_CANCELLED)
        exploration->failure = *err;
    crew_abort(trials->runners->crew);
}

/* False if this fiber has nothing more to do. */
static bool try_config(struct exploration *exploration)
{
    struct trials *trials = exploration->trials;
    choice config[SPACE_MAX_KNOBS];
    bool is_owed;
    enum proposed proposed = propose(exploration, config, &is_owed);
    if (proposed == PROPOSED_NOTHING)
        return false;
    struct error err;
    double deadline = is_owed ? INFINITY : search_deadline(trials);
    if (trial_run(trials, config, true, deadline, &err))
        return true;
    trials->started -= proposed == PROPOSED_NEW;
    assert(trials->started >= 0);
    if (err.code == ERR_CANCELLED && clock_now() >= deadline) {
        exploration->stopped = OUT_OF_TIME;
        exploration->is_over = true;
        return false;
    }
    fail(exploration, config, &err);
    return true;
}

/* Past the deadline, what is owed is tried one config at a time, and only until one has paid. */
static bool try_in_overtime(struct exploration *exploration)
{
    struct trials *trials = exploration->trials;
    lock_take(&exploration->overtime);
    if (trial_outgrows_baseline(trials, trials_best(trials)))
        trials->owed = 0;
    bool goes_on = try_config(exploration);
    lock_give(&exploration->overtime);
    return goes_on;
}

static void try_configs(void *argument)
{
    struct exploration *exploration = argument;
    struct trials *trials = exploration->trials;
    for (bool goes_on = true; goes_on && exploration->fibers.running <= fibers_wanted(exploration);) {
        if (trials->owed && clock_now() >= search_deadline(trials))
            goes_on = try_in_overtime(exploration);
        else
            goes_on = try_config(exploration);
    }
}

static bool search_until_over(struct exploration *exploration, struct error *err)
{
    exploration->is_over = false;
    while (!exploration->is_over) {
        while (exploration->fibers.running < fibers_wanted(exploration))
            fiber_start(&exploration->fibers, try_configs, exploration);
        event_wait(&exploration->fibers.ended, clock_now() + FIBER_REVIEW_SECONDS);
    }
    team_join(&exploration->fibers);
    if (exploration->failure.code)
        *err = exploration->failure;
    return !exploration->failure.code;
}

/* Nothing has shown yet that the devices were calm during the last trials. */
static bool await_calm(struct trials *trials, struct error *err)
{
    for (size_t i = 0; i < trials->runners->count; i++) {
        struct runner *runner = &trials->runners->list[i];
        if (runner->process && !trial_await_calm(trials, runner, search_deadline(trials), err))
            return false;
    }
    return true;
}

static void note_short_budget(struct trials *trials)
{
    const struct budget *budget = trials->budget;
    double needed = budget_elapsed(budget) + confirm_seconds(trials);
    notes_add(trials->notes,
              "the budget of %g s left no time to try a config: this kernel needs about %.0f s",
              ceil(10 * budget->seconds) / 10, ceil(fmax(needed, 2 * budget->seconds)));
}

bool explore(struct trials *trials, const struct choices *choices, const char **stopped, struct error *err)
{
    struct exploration exploration = {trials, choices};
    do {
        if (!search_until_over(&exploration, err) || !await_calm(trials, err))
            return false;
    } while (trials->pending_count && clock_now() < search_deadline(trials));
    assert(exploration.stopped);
    *stopped = exploration.stopped;
    if (str_eq(*stopped, OUT_OF_TIME) && trials->count == 1)
        note_short_budget(trials);
    /* Builders about to finish are kept for confirming, since a new one is slow to start. */
    crew_drop_builds(trials->runners->crew, 2 * builds_mean_seconds(trials->builds));
    return true;
}

bool explore_was_cut_short(const struct trials *trials, const char *stopped)
{
    const struct space *space = trials->knobs->space;
    double tried = 0;
    for (size_t i = 0; i < trials->count; i++)
        tried += trials->list[i]->outcome != OUTCOME_RUNNING && space_spans(space, trials->list[i]->config);
    return (str_eq(stopped, OUT_OF_TIME) || str_eq(stopped, OUT_OF_TRIALS)) &&
           tried < space_size(space, NULL);
}
