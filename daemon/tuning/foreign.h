/* Other tuners' trials (see common/wire/foreign.h). They only say what is worth trying. */
#pragma once

#include "daemon/tuning/task.h"

/* Fails for a setting that is not such a list, or is beyond its limits. */
bool foreign_check(const json_t *groups, struct error *err);

/* Has the task try the best of the configs that came with its job. */
void foreign_defer_best(struct task *task);
/* Adds those that came with any job for the kernel to the search's prior, in groups from `first_group` on. */
bool foreign_add_priors(struct task *task, unsigned first_group, struct error *err);
