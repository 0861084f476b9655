/* Who is at the other end of a connection, and what they may do. */
#pragma once

#include "daemon/server/server.h"

/* Looks the group up, once. */
void peers_start(void);
bool peer_identify(int fd, struct peer *out, struct error *err);
