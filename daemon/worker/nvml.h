/* The energy counter of an NVIDIA GPU, through the management library that comes with its driver. Nothing
 * here changes a setting of the GPU. Every failure is ERR_DEVICE. */
#pragma once

#include "common/ocl/ocl.h"

/* Loads the library, and finds the counter of this very card. */
bool nvml_open(cl_device_id device, struct error *err);
/* What the card has used since its driver was loaded. Any thread may call it. */
bool nvml_read(uint64_t *millijoules, struct error *err);
