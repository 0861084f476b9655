/* One config built, checked, timed and recorded. */
#pragma once

#include "daemon/tuning/trials.h"

/* How a step ended that runs trials which have passed before. Unless it is done, the error says why. */
enum step {
    STEP_FAILED,    /* the task cannot go on, or (ERR_CANCELLED) has lost its turn */
    STEP_RULED_OUT, /* a trial failed after all, and is no longer sound: choose again without it */
    STEP_DONE,
};

/* Whether an error is one config's own fault, and so a trial's outcome rather than the task's end. */
bool error_is_outcome(enum error_code code);

/* Tries the config, or times it again if it has been tried. A config that fails is a trial too: NULL means
 * that the task cannot go on, or (ERR_CANCELLED) that the turn or the time ran out first and nothing was
 * recorded. */
struct trial *trial_run(struct trials *trials, const choice *config, bool counted, double deadline,
                        struct error *err);
/* The trial of a config, run now if it has no outcome yet. `*out` is NULL if the config is not valid. */
bool trial_for(struct trials *trials, const choice *config, struct trial **out, struct error *err);
/* The same for a config that the result can do without: `*out` is also NULL if the budget has no time for it.
 */
bool trial_if_time(struct trials *trials, const choice *config, struct trial **out, struct error *err);
bool trial_time_baseline(struct trials *trials, struct error *err);

/* Loads its variant into a slot of the runner, runs it once and compares, which may worsen its `bits`. `out`
 * may be NULL. */
bool trial_check(const struct trials *trials, struct runner *runner, size_t slot, struct trial *trial,
                 const struct variant *variant, const struct build *build, struct check *out,
                 struct error *err);

/* Writes it to the database, and tells the search. `detail` may be NULL. */
bool trial_record(struct trials *trials, struct trial *trial, const char *detail, struct error *err);
/* Records that a trial which had passed has now failed with `err`, and its duplicates with it. STEP_FAILED if
 * the error is no outcome, the trial is the baseline, or that cannot be stored. Never STEP_DONE. */
enum step trial_rule_out(struct trials *trials, struct trial *trial, struct error *err);

/* Waits until the runner's device is calm, and queues what it timed while it was not. */
bool trial_await_calm(struct trials *trials, struct runner *runner, double deadline, struct error *err);
