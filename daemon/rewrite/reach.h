#pragma once

#include "daemon/rewrite/survey.h"

/* Marks in `survey->uses` what the kernel may run, and keeps only the signatures that are the kernel's and
 * can be edited. Returns whether its definition was found. `kernel_names` may be NULL. */
bool reach_from_kernel(struct survey *survey, const struct program *program, const char *kernel_names);
