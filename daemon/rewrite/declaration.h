#pragma once

#include "daemon/rewrite/survey.h"

/* Adds to the survey the functions that a run of tokens at file scope defines. If the run ends by opening a
 * body, `body` is the node for what follows, and the result is whether that is a function's. */
bool declaration_read(struct survey *survey, struct expander *expander, const struct pieces *written,
                      uint32_t body);
