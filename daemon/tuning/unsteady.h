/* Kernels that leave a buffer otherwise at each run, as one does that appends to a list. A captured one is
 * tuned on the outputs that repeat. Only analysis then vouches for the buffers that are left out, so it needs
 * its facts, and gets only the changes that keep every bit. */
#pragma once

#include "daemon/tuning/trials.h"

/* For the worker: an enum leeway for each argument. */
json_t *unsteady_leeways(const struct runners *runners);
/* Takes in the list of arguments that a worker has left out, and notes those that are new. */
void unsteady_take(struct runners *runners, const json_t *left_out);

/* Both fail as ERR_WRONG if a buffer is left out and analysis cannot vouch for it: under any config, and
 * under this one. */
bool unsteady_allows_tuning(const struct runners *runners, struct error *err);
bool unsteady_allows(const struct trials *trials, const choice *config, struct error *err);

/* The names of the arguments that are left out. */
json_t *unsteady_names(const struct runners *runners);
