#pragma once

#include "client/core/client.h"

/* Points the client at the daemon that can tune on the target: the usual one, or this user's own where a
 * shared daemon lacks it. Call it before each job or report for a target. */
void client_choose_daemon(struct client *client, const char *target);
