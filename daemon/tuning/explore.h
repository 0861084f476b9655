/* The search: one config after another is proposed, and then built, checked, timed and recorded. */
#pragma once

#include "daemon/tuning/choices.h"
#include "daemon/tuning/trials.h"

/* Goes on until the budget has only enough left for confirming, or there is nothing more to try. Sets
 * `*stopped` to the reason. Fails with ERR_CANCELLED when the turn is over, and may then be called again. */
bool explore(struct trials *trials, const struct choices *choices, const char **stopped, struct error *err);
/* Whether it stopped for lack of time or trials, with configs left to try. */
bool explore_was_cut_short(const struct trials *trials, const char *stopped);
