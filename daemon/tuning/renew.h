/* After a driver changes, the jobs behind its device's results are queued again: first a short one that
 * checks and races the earlier winners, so that they are served at once, and then the whole search. */
#pragma once

#include "daemon/runtime/fiber.h"

/* Starts looking, in a fiber of `team`, unless it has just looked. */
void renew_soon(struct team *team);
