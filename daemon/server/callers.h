/* What each connected user has of the daemon, so that nobody can take all of anything. */
#pragma once

#include "common/base/error.h"
#include "daemon/runtime/fiber.h"

struct caller {
    int64_t uid;
    size_t connections;
    size_t bytes;         /* of calls that are being received or answered */
    int64_t staged_bytes; /* of bundles, on disk */
    struct lock pool;     /* held around work on the thread pool, which commits and other users need too */
    uint64_t round;       /* of the loop, in which they last had a call started */
    double since;         /* when that round's first one started */
    LIST_ENTRY(caller) entry;
};

/* Counts a connection, until caller_leave. ERR_LIMIT if there are too many. */
struct caller *caller_enter(int64_t uid, struct error *err);
void caller_leave(struct caller *caller);
size_t callers_connections(void);

/* Before each call. Once a user's calls have kept the loop for a while, their next waits for the others'. */
void caller_give_way(struct caller *caller);

/* Changes `*share`, one connection's part of the caller's bytes. ERR_LIMIT if that makes them too many. */
bool caller_charge(struct caller *caller, size_t *share, size_t bytes, struct error *err);
