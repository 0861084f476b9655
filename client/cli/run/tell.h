/* Telling the user what a run did. Standard output is the program's, so all goes to standard error. */
#pragma once

#include "client/cli/run/agenda.h"

/* {"kernels", "layer_loaded"}, and the totals if a kernel ran. */
json_t *run_summary(const struct agenda *agenda);
/* Prints its table, unless the run is quiet, and what was withdrawn. */
void run_tell(const struct run *run, const json_t *summary);
/* Acts on --summary. */
void run_save_summary(struct invocation *invocation, const json_t *summary);
/* Calls a function that prints on standard output. */
void run_print_aside(void (*print)(const json_t *), const json_t *value);
