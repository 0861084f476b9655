/* When a device's driver has changed, queues its stored jobs again: first each earlier winner by itself, so
 * that there is soon a result, then the whole search. The old results stay. */
#pragma once

#include "daemon/runtime/fiber.h"

/* Looks at the devices now, and again whenever their list has changed, until renew_stop. */
void renew_start(struct team *team);
/* Has them listed again within seconds. */
void renew_request(void);
/* The same if a caller's target, a hash or NULL, is new to this daemon. */
void renew_notice(const char *target);
void renew_stop(void);
