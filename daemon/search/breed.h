/* Makes new valid configs from good ones. */
#pragma once

#include "daemon/search/space.h"

/* Changes a knob or a few, often to a neighbouring value, and takes sparse changes back as readily as it adds
 * them. May leave the config as it was. */
void breed_mutate(const struct space *space, struct rng *rng, choice *config);
/* Takes about half of the differences from `other`, which need not be valid. */
void breed_cross(const struct space *space, struct rng *rng, choice *config, const choice *other);
