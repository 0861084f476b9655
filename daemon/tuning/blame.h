/* Tells the user what is wrong with a baseline, in the terms of the job. */
#pragma once

#include "daemon/tuning/task.h"

/* Puts the job, the baseline and any likely cause before a failure that is the kernel's own. `what` is "does
 * not build", "does not run" or the like. Returns false. */
bool blame_baseline(const struct task *task, const char *what, struct error *err);

/* Notes where the source defines one of the job's macros itself. */
void blame_redefinitions(const struct task *task);
