#pragma once

#include "common/source/source.h"

/* Checks the outline of `source->module` and sets `source->constants`, in order of their ids. */
bool spirv_read(struct source *source, struct error *err);
