/* The socket: making it, and accepting callers. */
#pragma once

#include "daemon/server/connections.h"

/* Takes the socket that systemd passed, or else makes one. */
bool server_listen(struct error *err);
void server_start(void);
void server_stop_accepting(void);
/* Returns once every connection has closed. */
void server_stop(void);

double server_last_active(void);

/* Asks the daemon to stop: sets the flag, and notifies the event. */
void stop_request(void);
extern bool stop_requested;
extern struct event stop_event;
