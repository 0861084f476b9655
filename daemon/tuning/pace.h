/* Keeps a task to its budget. What a result cannot do without is set aside first: the final race, the check
 * on the second inputs, and the binaries. Everything else is done only as far as the rest allows.
 *
 * The times are on clock_now, and move as the best trial changes. */
#pragma once

#include "daemon/tuning/trials.h"

/* When the final race must be over. */
double pace_race_deadline(const struct trials *trials);
/* When whatever only improves or explains the result must be over, for the final race to have all its rounds.
 */
double pace_spare_deadline(const struct trials *trials);
/* When the search must end, for a winner to be confirmed at all. */
double pace_search_deadline(const struct trials *trials);

/* Whether the trial is slow and was timed by this task, at so much more than `best_ms` that a race which is
 * short of time need not run it. */
bool pace_is_far_behind(const struct trials *trials, const struct trial *trial, double best_ms);
