/* The baseline's output, which every variant is compared with, and how far its own reruns are from it. */
#pragma once

#include "daemon/worker/bench.h"

/* Fills the buffers and runs the baseline. ERR_WRONG if its output cannot serve as a reference, and
 * ERR_PROVES_NOTHING if it shows too little. The captured data of a job may show too little, as long as
 * something is written, since perturbing it may help.
 *
 * It may change `benches->default_range`, and on inputs that are not perturbed leave buffers
 * out. Adds sentences for the user to `notes`. */
bool reference_make(struct benches *benches, struct entrant *baseline, struct fill_input inputs,
                    json_t *notes, struct error *err);

/* A sentence about the spread, or NULL if there is none. */
json_t *reference_spread_note(const struct benches *benches);
