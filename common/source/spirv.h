#pragma once

#include "common/source/source.h"

/* Checks the outline of `source->module` and sets `source->constants`, in order of their ids. */
bool spirv_read(struct source *source, struct error *err);

/* A copy of the module, in this host's byte order, in which these are the constants' defaults. They are as
 * job_constants gives them. The caller frees. */
void *spirv_with_defaults(const void *module, size_t size, const json_t *constants, struct error *err);
