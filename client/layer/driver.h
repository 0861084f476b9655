#pragma once

#include "common/ocl/ocl.h"

/* Records which driver has the device, once in a process, so that it can be tuned on. */
bool driver_note(cl_device_id device, struct error *err);
