/* The power that the device draws under a load.
 *
 * Its energy counter moves in steps, about every 100 ms on an H100, so two readings at any two moments could
 * be wrong by a whole step. A window therefore runs from one step to a later one:
 *
 *   load     ###############################
 *   counter  ...|.........|.........|.........|...
 *             settle      [----- window ------]
 */
#pragma once

#include "daemon/worker/worker.h"

/* Finds the counter, and how often it moves. The failure of a device without one is the user's refusal. */
bool meter_open(const struct device *device, struct error *err);
/* About how long meter_watts takes, if the load's calls are short. */
double meter_seconds(void);

typedef bool meter_load(void *context, struct error *err);
/* Calls `load` again and again until a window of at least `least_seconds` has passed. */
bool meter_watts(meter_load *load, void *context, double least_seconds, double *watts, struct error *err);
