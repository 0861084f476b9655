/* What several commands say, said one way. The text lasts as that of terminal.h does. */
#pragma once

#include "client/cli/terminal.h"

/* "matvec m=8192 n=8192 on DEVICE, driver VERSION", from an object with those four members. */
const char *show_place(const json_t *object);
/* " (published)" and the like, to follow a result's name. */
const char *show_marks(const json_t *result);
/* Also of a tuning's summary, a study or a trial. */
bool result_is_for_energy(const json_t *result);
/* The joules of such a result and of its baseline. */
const char *show_energy(const json_t *result);
/* Whether a result's output has the baseline's bits: in a word or two for a table, and as a phrase. */
const char *show_bits(const json_t *result);
const char *show_bits_in_full(const json_t *result);
/* "n is 256", or "no other buffer overlaps x, y". */
const char *show_assumption(const json_t *assumption);
/* "global [256], local [16]", from an object with those members. */
const char *show_launch(const json_t *object);

/* From an object of outcomes and their counts: "5 ok, 1 wrong", and 6. */
const char *show_outcomes(const json_t *counts);
int64_t outcomes_total(const json_t *counts);
