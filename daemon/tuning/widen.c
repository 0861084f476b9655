#include "daemon/tuning/widen.h"

#include "daemon/knobs/breadth.h"
#include "daemon/knobs/plans.h"

#include <assert.h>

enum { OTHER_PLANS = 2 };
/* A winner that loses more than this by serving any size may not be the best plan for that. */
#define USUAL_LOSS 1.25
/* A form is checked, timed, raced and checked again. */
#define LEAST_RUNS 4
/* Of the budget, for the one form that serves other sizes at all. */
#define MOST_OVERRUN 0.1

struct form {
    struct widening *widening;
    choice config[SPACE_MAX_KNOBS];
    bool is_needed; /* even if the time is out */
    struct trial *trial;
};

struct widening {
    struct trials *trials;
    const struct trial *winner;
    struct form forms[WIDEN_MAX_FORMS];
    size_t count, tried;
    struct error failure;
};

/* Unless it is the winner or the baseline, or is there already, or is no config. */
static void add_form(struct widening *widening, const choice *config, bool is_needed)
{
    const struct trials *trials = widening->trials;
    const struct knobs *knobs = trials->knobs;
    if (config_equal(knobs, widening->winner->config, config) ||
        config_equal(knobs, knobs->baseline, config) || !config_is_valid(knobs, config))
        return;
    struct form *form = widening->forms, *end = form + widening->count;
    while (form < end && !config_equal(knobs, form->config, config))
        form++;
    if (form == end) {
        assert(widening->count < WIDEN_MAX_FORMS);
        widening->count++;
        form->widening = widening;
        memcpy(form->config, config, knobs->count * sizeof *config);
    }
    double seconds = LEAST_RUNS * runners_round_seconds(trials->runners, widening->winner->ms);
    form->is_needed |= is_needed && seconds <= MOST_OVERRUN * trials->budget->seconds;
}

/* A factor that cost nothing on a loop of a few known turns is paid in full once the constant is gone, times
 * the work of a restructured item. No deadline ends a needed build, so that one goes without the factors. */
static void add_widened(struct widening *widening, const choice *narrow, enum kept_constants kept,
                        bool is_needed)
{
    const struct knobs *knobs = widening->trials->knobs;
    AUTO(free) choice *config = config_dup(knobs, narrow);
    config_widen(knobs, config, kept);
    AUTO(free) choice *rolled = config_dup(knobs, config);
    if (is_needed && config_is_restructured(knobs, narrow) && config_ties(knobs, narrow).constants &&
        config_drop_unroll_factors(knobs, rolled)) {
        add_form(widening, rolled, true);
        is_needed = false;
    }
    add_form(widening, config, is_needed);
}

static void add_unassuming(struct widening *widening)
{
    const struct trials *trials = widening->trials;
    AUTO(free) choice *config = config_dup(trials->knobs, widening->winner->config);
    config_drop_assumptions(trials->knobs, config);
    if (!trial_outgrows_baseline(trials, widening->winner))
        add_form(widening, config, false);
}

static void add_for_other_sizes(struct widening *widening)
{
    const struct trials *trials = widening->trials;
    const struct trial *winner = widening->winner;
    AUTO(free) choice *masked = config_dup(trials->knobs, winner->config);
    bool has_group = config_mask_group(trials->knobs, masked);
    if (has_group)
        add_widened(widening, masked, KEEP_NO_CONSTANT, true);
    add_widened(widening, winner->config, KEEP_NO_CONSTANT, !has_group);
    if (!runners_find_slow(trials->runners, winner->ms))
        add_widened(widening, winner->config, KEEP_OTHER_CONSTANTS, false);
}

static void try_form(void *argument)
{
    struct form *form = argument;
    struct error err;
    if (!(form->is_needed ? trial_for : trial_if_time)(form->widening->trials, form->config, &form->trial,
                                                       &err))
        form->widening->failure = err;
}

static bool try_new_forms(struct widening *widening, struct error *err)
{
    struct team team = {0};
    for (; widening->tried < widening->count; widening->tried++)
        fiber_start(&team, try_form, &widening->forms[widening->tried]);
    team_join(&team);
    if (widening->failure.code)
        *err = widening->failure;
    return !widening->failure.code;
}

/* Of the best form that is restructured for any size; INFINITY if none is sound. */
static double any_size_cost(const struct widening *widening)
{
    double cost = INFINITY;
    for (const struct form *form = widening->forms; form < widening->forms + widening->count; form++)
        if (trial_is_sound(form->trial) && plans_serve_any_size(widening->trials->knobs, form->config))
            cost = fmin(cost, trial_cost(form->trial));
    return cost;
}

/* Plans that differ only in their group lose alike by serving any size. */
static bool has_form_like(const struct widening *widening, const choice *config)
{
    for (const struct form *form = widening->forms; form < widening->forms + widening->count; form++)
        if (plans_differ_only_in_group(widening->trials->knobs, form->config, config))
            return true;
    return false;
}

/* The best trial under `limit` with a plan that no form has, which spreads at most `spread` loops. */
static const struct trial *next_plan(const struct widening *widening, size_t spread, double limit)
{
    const struct trials *trials = widening->trials;
    const struct trial *next = NULL;
    for (size_t i = 0; i < trials->count; i++) {
        const struct trial *trial = trials->list[i];
        if (trial_cost(trial) >= (next ? trial_cost(next) : limit) ||
            !config_is_restructured(trials->knobs, trial->config))
            continue;
        if (config_plan(trials->knobs, trial->config).spread <= spread &&
            !plans_need_strides(trials->knobs, trial->config) && !has_form_like(widening, trial->config))
            next = trial;
    }
    return next;
}

/* The proof that a loop can be spread may hold only for the job's sizes. */
static void add_other_plans(struct widening *widening)
{
    const struct trials *trials = widening->trials;
    const struct trial *winner = widening->winner;
    double cost = any_size_cost(widening);
    if (!config_ties(trials->knobs, winner->config).one_launch || cost <= USUAL_LOSS * trial_cost(winner))
        return;
    size_t spread = config_plan(trials->knobs, winner->config).spread;
    if (spread && !isfinite(cost))
        spread--;
    for (size_t i = 0; i < OTHER_PLANS; i++) {
        const struct trial *other = next_plan(widening, spread, fmin(cost, trial_cost(trials->baseline)));
        if (other)
            add_widened(widening, other->config, KEEP_NO_CONSTANT, !i && !isfinite(cost));
    }
}

static void add_usual(struct widening *widening, bool for_other_sizes)
{
    add_unassuming(widening);
    if (for_other_sizes)
        add_for_other_sizes(widening);
}

bool widen(struct trials *trials, const struct trial *winner, bool for_other_sizes, struct forms *out,
           struct error *err)
{
    struct widening widening = {trials, winner};
    add_usual(&widening, for_other_sizes);
    if (!try_new_forms(&widening, err))
        return false;
    if (for_other_sizes)
        add_other_plans(&widening);
    if (!try_new_forms(&widening, err))
        return false;
    for (out->count = 0; out->count < widening.count; out->count++)
        out->list[out->count] = widening.forms[out->count].trial;
    return true;
}

size_t widen_count(const struct trials *trials, const struct trial *winner)
{
    struct widening widening = {(struct trials *)trials, winner};
    add_usual(&widening, true);
    return widening.count;
}
