/* How hone-worker and hone-reader are started:
 *
 *   PROGRAM PARENT_PID [confine WRITABLE_FOLDER PRIVATE_FOLDER PRIVATE_FOLDER [READABLE_FILE]...]
 *
 * with a socket to the parent on CHILD_FD. */
#pragma once

#include "common/confine/confine.h"

enum { CHILD_FD = 3 };

/* In the child: ties its life to the parent's, and confines it. Returns 0, or prints why not and returns the
 * status to exit with. `compiler` is as in struct confinement. */
int child_start(int argc, char **argv, const char *compiler);
