#include "daemon/tuning/pace.h"

#include <assert.h>

/* Of the budget. Half of what may be overrun is planned with, and half is left for wrong estimates. */
#define GRACE 0.1
/* On a CPU, builders may have run beside the launch that gave a slow kernel's time. */
#define FAR_BEHIND_ON_CPU 4.0
/* The winner and one variant behind it. */
enum { SERVED = 2 };
/* A check, and enough rounds to show a small gain. */
enum { FULL_RACE_ROUNDS = 2 + JUDGE_ENOUGH_ROUNDS };

bool pace_is_far_behind(const struct trials *trials, const struct trial *trial, double best_ms)
{
    if (!trial->runner || trial->doubted || !trial_lags(trials, trial, best_ms))
        return false;
    return !trials->runners->target->is_cpu || trial->ms > FAR_BEHIND_ON_CPU * best_ms;
}

static double best_seconds(const struct trials *trials)
{
    assert(trials->baseline);
    return runners_round_seconds(trials->runners, trials_best_ms(trials));
}

static double race_round_seconds(const struct trials *trials, double ms)
{
    return runners_round_seconds(trials->runners, ms) + runners_metering_seconds(trials->runners, ms);
}

double pace_race_deadline(const struct trials *trials)
{
    const struct runners *runners = trials->runners;
    /* On a GPU the machine code is checked too. */
    double checks = runners->target->is_cpu ? SERVED : 2 * SERVED;
    return budget_deadline(trials->budget) + GRACE * trials->budget->seconds - runners->reference_seconds -
           checks * best_seconds(trials);
}

double pace_spare_deadline(const struct trials *trials)
{
    double baseline = race_round_seconds(trials, trials->baseline->ms);
    if (!trial_lags(trials, trials->baseline, trials_best_ms(trials)))
        baseline *= FULL_RACE_ROUNDS;
    return pace_race_deadline(trials) - baseline -
           FULL_RACE_ROUNDS * SERVED * race_round_seconds(trials, trials_best_ms(trials));
}

double pace_search_deadline(const struct trials *trials)
{
    double baseline = runners_round_seconds(trials->runners, trials->baseline->ms);
    if (pace_is_far_behind(trials, trials->baseline, trials_best_ms(trials)))
        baseline = 0;
    return pace_race_deadline(trials) - baseline - best_seconds(trials);
}
