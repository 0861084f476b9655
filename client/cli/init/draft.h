#pragma once

#include "client/cli/init/subject.h"

/* Adds a job's keys from "problem" on, with sizes guessed from the kernel's source. */
void draft_write(const struct subject *subject, json_t *document);
