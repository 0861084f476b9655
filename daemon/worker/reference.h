/* The baseline's output, which every variant is compared with, and how far its own reruns are from it. */
#pragma once

#include "daemon/worker/bench.h"

/* Fills the buffers and runs the baseline. ERR_WRONG if its output cannot serve as a reference. */
bool reference_make(struct benches *benches, struct entrant *baseline, struct fill_input inputs,
                    struct error *err);

/* Sentences for the user: a list about the inputs, and one about the spread, or NULL if there is none. */
json_t *reference_notes(const struct benches *benches);
json_t *reference_spread_note(const struct benches *benches);
