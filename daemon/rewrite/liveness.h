/* Which #if branches the compiler enters. Only the driver knows its own macros, so it is asked: the probe
 * defines a marker in each branch that matters, and spells the markers out in the name of an empty kernel. */
#pragma once

#include "daemon/rewrite/program.h"

/* Numbers the markers, settles what needs no probe, and returns how many markers there are. */
uint32_t liveness_plan(struct program *program);
/* The caller frees. */
char *liveness_probe(const struct program *program, uint32_t marker_count);
/* Settles every branch, from the probe's kernel names or from NULL. */
void liveness_resolve(struct program *program, uint32_t marker_count, const char *kernel_names);
