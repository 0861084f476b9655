/* Takes each change out of a winner in turn, to learn what it gains and to drop what gains nothing. */
#pragma once

#include "daemon/tuning/trial.h"

/* Replaces `*winner` by the same without the assumptions that do not pay and the changes that do nothing
 * or harm. Sets `gains[knob]`, where that is found, to how many times slower it is without that change. A
 * config that would only explain, and could decide nothing, is not tried past `explain_until`. */
enum step simplify(struct trials *trials, double explain_until, struct trial **winner, double *gains,
                   struct error *err);
