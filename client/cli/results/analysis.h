/* What a study's trials say about its knobs and its failures. Pure. `study` is one of stored.h. */
#pragma once

#include "common/base/json.h"

/* The study's knobs, those that matter most first: [{"name", "kind", "baseline", "share", "idle", "values"}].
 *
 *   share    the part of the variance in log time that the knob alone accounts for, from 0 to 1
 *   idle     why it did nothing: "same binary", "same time" or "not varied"; else null
 *   values   [{"value", "trials", "failed", "best_ms", "median_ms"}] of those tried, in the job's order */
json_t *analyse_knobs(const json_t *study);

/* The failed trials by cause, the commonest first: [{"outcome", "cause", "count", "shared", "config",
 * "log"}]. `shared` has the values that they all have and some other trial lacks; the last two are of the
 * first. */
json_t *analyse_failures(const json_t *study);

/* Outcome to count. */
json_t *analyse_outcomes(const json_t *study);
