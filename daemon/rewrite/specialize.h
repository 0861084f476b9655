#pragma once

#include "daemon/rewrite/patch.h"
#include "daemon/rewrite/rewrite.h"
#include "daemon/rewrite/survey.h"

/* Adds the edits to arguments, in each of the survey's signatures that allows them. */
void specialize_arguments(const struct survey *survey, const struct edits *edits, struct patch *patch);
