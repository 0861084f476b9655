/* What a job's samples leave open. A variant runs on all of them, with one binary and one set of overrides.
 */
#pragma once

#include "daemon/knobs/recipe.h"

/* All at the baseline. The sign is an integer's, and the launch includes the sizes of __local arguments. */
bool samples_share_value(const struct kernel_info *kernel, size_t arg);
bool samples_share_sign(const struct kernel_info *kernel, size_t arg);
bool samples_share_launch(const struct kernel_info *kernel);

/* Fails, as ERR_LAUNCH, if one of the variant's assumptions is false of a sample. */
bool samples_allow(const struct job *job, const struct variant *variant, struct error *err);
