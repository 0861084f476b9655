/* Where a driver's binary is PTX, an application starts sooner from the machine code that was made of it. */
#pragma once

#include "daemon/tuning/trial.h"

/* Leaves `code` empty where the build's own binary is to be served. The check may rule the trial out, which
 * fails as trial_disqualify does. */
bool machine_code_take(struct task *task, struct trial *trial, const json_t *config,
                       const struct build *build, struct buf *code, struct error *err);
