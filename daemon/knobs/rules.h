/* The rules that say which configs of the knobs are valid. */
#pragma once

#include "daemon/knobs/knobs.h"

/* Allocated in the knobs' arena. Fails if an expression divides by zero near the baseline. */
const struct rule *rules_make(struct knobs *knobs, size_t *count, struct error *err);
