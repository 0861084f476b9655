/* Takes each change out of a winner in turn, to learn what it gains and to drop what gains nothing. */
#pragma once

#include "daemon/tuning/race.h"

/* Replaces `*winner` by the same without the assumptions that do not pay and the changes that do nothing.
 * Sets `gains[knob]` to how many times slower it is without that change; NAN where that is not known. */
bool simplify(struct task *task, struct trial **winner, double *gains, struct error *err);

/* The trial of a config, run now if need be. `*out` is NULL if the config is not valid. */
bool trial_for(struct task *task, const choice *config, struct trial **out, struct error *err);
