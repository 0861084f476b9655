/* The forms of a winner that serve launches which it does not: other sizes, other scalars, overlapping
 * buffers. The search does not look for them, since at the job's own launch they are seldom the fastest. */
#pragma once

#include "daemon/tuning/trial.h"

enum { WIDEN_MAX_FORMS = 8 };

struct forms {
    struct trial *list[WIDEN_MAX_FORMS]; /* any may be unsound */
    size_t count;
};

/* Tries those that have not been, side by side. Without `for_other_sizes`, only the one that assumes nothing.
 */
bool widen(struct trials *trials, const struct trial *winner, bool for_other_sizes, struct forms *out,
           struct error *err);
/* How many forms that gives as a rule. */
size_t widen_count(const struct trials *trials, const struct trial *winner);
