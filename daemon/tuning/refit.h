/* Building a result's winner for another launch, without a search. */
#pragma once

#include "daemon/tuning/task.h"

/* Puts the few configs that are worth a race on the trials' `pending`. */
bool task_refit(struct task *task, struct error *err);
