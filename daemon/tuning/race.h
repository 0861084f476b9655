/* Sound trials, measured again side by side, and checked again on other inputs. An entrant that fails here is
 * ruled out. */
#pragma once

#include "daemon/tuning/trial.h"

enum { RACE_MAX_ENTRANTS = WORKER_SLOTS - FIRST_RACE_SLOT };

struct race {
    struct trial *entrants[RACE_MAX_ENTRANTS];
    struct samples samples[RACE_MAX_ENTRANTS]; /* costs: see trial_cost */
    size_t count;
    struct sample_times each[RACE_MAX_ENTRANTS]; /* of which `samples` are the weighted means */
    struct samples times[RACE_MAX_ENTRANTS];     /* from the same rounds, whatever the objective */
    bool is_hurried;
    bool only_ranks; /* it need prove nothing, so dear rounds can be few */
};

/* Ignores a trial that is NULL, unsound, already there or one too many. */
void race_enter(struct race *race, struct trial *trial);
/* Its costs, and its times. NULL for one that did not enter. */
const struct samples *race_samples(const struct race *race, const struct trial *trial);
const struct samples *race_times(const struct race *race, const struct trial *trial);
/* Its costs on one of the job's samples, from the same rounds. NULL for one that did not enter. */
const struct samples *race_costs_on(const struct race *race, const struct trial *trial, size_t sample);
/* False unless both entered. */
bool race_beats(const struct race *race, const struct trial *a, const struct trial *b);

/* Runs as many rounds as the budget bears. An entrant that lags runs once. Calling it again adds rounds.
 * After STEP_RULED_OUT the samples mean nothing.
 *
 * Where the rounds do not fit in what is left of the budget, a further call adds none, and the first is
 * hurried: a slow entrant runs at most once, and only a plain gain can win. */
enum step race_run(struct trials *trials, struct race *race, struct error *err);
/* Whether the budget has time for a race that the result can do without. */
bool race_has_time(const struct trials *trials, const struct race *race);
/* What one call takes for entrants whose times add up to `ms`. */
double race_seconds(const struct trials *trials, double ms);
/* What measuring the energy of each entrant of that time adds. */
double race_metering_seconds(const struct trials *trials, double ms, bool only_ranks);

/* Checks each entrant that has not been, on a second set of inputs. It goes on past one that fails. */
enum step race_recheck(struct trials *trials, const struct race *race, struct error *err);
