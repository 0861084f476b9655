#include "daemon/tuning/simplify.h"

#include "daemon/tuning/pace.h"
#include "daemon/tuning/race.h"

#include <assert.h>

enum { MOST_REMOVALS = RACE_MAX_ENTRANTS - 1 };
/* A change that gains this much is plain from the trials' own times, and needs no race. */
#define OBVIOUS_GAIN 1.5

/* The winner without one of its changes. */
struct removal {
    struct removals *all;
    size_t knob;
    bool must_pay;
    choice config[SPACE_MAX_KNOBS];
    struct trial *trial; /* NULL if the config is not valid, or was not tried */
};

struct removals {
    struct trials *trials;
    double explain_until;
    bool
        are_dear; /* each is a slow launch of a new build, so even those that must pay keep to the deadline */
    struct removal list[MOST_REMOVALS];
    size_t count;
    struct error failure;
};

static void add_removals(struct removals *removals, const struct trial *winner, bool must_pay)
{
    const struct knobs *knobs = removals->trials->knobs;
    for (size_t i = 0; i < knobs->count && removals->count < MOST_REMOVALS; i++) {
        if (!config_changes(knobs, winner->config, i) || knob_must_pay(&knobs->list[i]) != must_pay)
            continue;
        struct removal *removal = &removals->list[removals->count++];
        *removal = (struct removal){removals, i, must_pay};
        memcpy(removal->config, winner->config, knobs->count * sizeof(choice));
        config_revert(knobs, removal->config, i);
        if (trial_outgrows_baseline(removals->trials, winner) &&
            !config_is_restructured(knobs, removal->config))
            removals->count--;
    }
}

static void try_removal(void *argument)
{
    struct removal *removal = argument;
    struct trials *trials = removal->all->trials;
    double deadline = fmin(removal->all->explain_until, pace_spare_deadline(trials));
    struct error err;
    if ((removal->must_pay && !removal->all->are_dear) || trials_find(trials, removal->config)) {
        if (!trial_if_time(trials, removal->config, &removal->trial, &err))
            removal->all->failure = err;
    } else if (clock_now() < deadline && config_is_valid(trials->knobs, removal->config)) {
        removal->trial = trial_run(trials, removal->config, false, deadline, &err);
        if (!removal->trial && clock_now() < deadline)
            removal->all->failure = err;
    }
}

/* All at once, so that they build side by side. Those that must pay come first, since they decide something.
 */
static bool try_removals(struct removals *removals, const struct trial *winner, struct error *err)
{
    add_removals(removals, winner, true);
    add_removals(removals, winner, false);
    struct team team = {0};
    for (size_t i = 0; i < removals->count; i++)
        fiber_start(&team, try_removal, &removals->list[i]);
    team_join(&team);
    if (removals->failure.code)
        *err = removals->failure;
    return !removals->failure.code;
}

static bool same_code(const struct trial *a, const struct trial *b)
{
    return trial_is_sound(a) && trial_is_sound(b) && str_eq(a->code.hex, b->code.hex);
}

/* Races the winner, which has entered, against the removals that come close to it. Measuring energy takes so
 * long that only those which decide something are raced for it. */
static enum step race_removals(const struct removals *removals, struct race *race, struct error *err)
{
    const struct trial *winner = race->entrants[0];
    for (size_t i = 0; i < removals->count; i++) {
        struct trial *trial = removals->list[i].trial;
        bool is_worth_it = removals->list[i].must_pay || !runners_meter(removals->trials->runners);
        if (is_worth_it && trial_is_sound(trial) && !same_code(winner, trial) &&
            trial_cost(trial) < OBVIOUS_GAIN * trial_cost(winner))
            race_enter(race, trial);
    }
    if (!race_has_time(removals->trials, race))
        race->count = 1;
    return race->count > 1 ? race_run(removals->trials, race, err) : STEP_DONE;
}

static double gain_of(const struct removal *removal, const struct race *race)
{
    const struct trial *winner = race->entrants[0];
    if (same_code(winner, removal->trial))
        return 1;
    const struct samples *without = race_samples(race, removal->trial);
    if (without)
        return judge_gain(&race->samples[0], without);
    return trial_cost(removal->trial) / trial_cost(winner);
}

static bool is_useless(const struct removal *removal, const struct race *race)
{
    if (same_code(race->entrants[0], removal->trial))
        return true;
    const struct samples *with = &race->samples[0], *without = race_samples(race, removal->trial);
    return without && (removal->must_pay ? !judge_pays(with, without) : judge_beats(without, with));
}

/* Moves `*winner` to the config without these changes, if that is as fast as `first`. */
static enum step try_without(struct trials *trials, struct trial *first, struct trial **winner,
                             const struct removal *const *changes, size_t count, struct error *err)
{
    AUTO(free) choice *config = config_dup(trials->knobs, (*winner)->config);
    for (size_t i = 0; i < count; i++)
        config_revert(trials->knobs, config, changes[i]->knob);
    struct trial *simpler;
    if (!trial_if_time(trials, config, &simpler, err))
        return STEP_FAILED;
    if (!trial_is_sound(simpler))
        return STEP_DONE;
    if (same_code(first, simpler)) {
        *winner = simpler;
        return STEP_DONE;
    }
    struct race race = {{first, simpler}, .count = 2};
    if (!race_has_time(trials, &race))
        return STEP_DONE;
    enum step step = race_run(trials, &race, err);
    if (step == STEP_DONE && !judge_pays(&race.samples[0], &race.samples[1]))
        *winner = simpler;
    return step;
}

/* Changes that are each useless alone may stand in for one another. So they are dropped together if that
 * costs nothing, and otherwise one by one, as far as that costs nothing. */
static enum step drop(struct trials *trials, struct trial **winner, const struct removal *const *useless,
                      size_t count, struct error *err)
{
    if (count == 1)
        *winner = useless[0]->trial;
    if (count <= 1)
        return STEP_DONE;
    struct trial *first = *winner;
    enum step step = try_without(trials, first, winner, useless, count, err);
    if (*winner != first)
        return step;
    for (size_t i = 0; i < count && step == STEP_DONE; i++)
        step = try_without(trials, first, winner, &useless[i], 1, err);
    return step;
}

enum step simplify(struct trials *trials, double explain_until, struct trial **winner, double *gains,
                   struct error *err)
{
    assert(trial_is_sound(*winner));
    bool are_dear = config_is_restructured(trials->knobs, (*winner)->config) &&
                    runners_find_slow(trials->runners, (*winner)->ms);
    struct removals removals = {trials, explain_until, are_dear};
    if (!try_removals(&removals, *winner, err))
        return STEP_FAILED;
    struct race race = {{*winner}, .count = 1};
    enum step step = race_removals(&removals, &race, err);
    if (step != STEP_DONE)
        return step;

    const struct removal *useless[MOST_REMOVALS];
    size_t useless_count = 0;
    for (size_t i = 0; i < removals.count; i++) {
        const struct removal *removal = &removals.list[i];
        if (!trial_is_sound(removal->trial))
            continue;
        gains[removal->knob] = gain_of(removal, &race);
        if (is_useless(removal, &race))
            useless[useless_count++] = removal;
    }
    return drop(trials, winner, useless, useless_count, err);
}
