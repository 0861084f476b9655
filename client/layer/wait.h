/* When the layer may wait inside a call of the program's, and waiting with a deadline. */
#pragma once

#include "client/layer/launch.h"

/* Whether this thread is inside one of the program's callbacks, where the layer must neither block nor build:
 * the driver's thread may be the one that everything else waits for. */
bool wait_is_in_callback(void);
/* Only with a ledger. NULL if this thread may wait for the device; or else a phrase on why not. */
const char *wait_refusal(void);

/* Each is false if that has not happened after some seconds, or if a command failed. Commands may depend on
 * something that the program does only after the present call. */

/* Until the commands that the launch must follow have ended. */
bool wait_for_turn(const struct launch *launch);
/* Until one of the queue's events has completed. */
bool wait_for_event(cl_command_queue queue, cl_event event);
