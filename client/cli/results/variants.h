/* A result's variants in words, for `hone show`. */
#pragma once

#include "client/cli/results/stored.h"

/* Adds "range", a phrase, to each of the result's "raced" rows. `job` names the scalars, and may be NULL. */
void variants_name_ranges(json_t *result, const struct job *job);
/* Prints nothing for a result that has only the baseline. */
void variants_print(const json_t *result);
