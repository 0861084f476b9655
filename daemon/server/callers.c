#include "daemon/server/callers.h"

#include "daemon/runtime/settings.h"

enum {
    /* Each takes two of a process's 65,530 memory mappings. */
    ALL_CONNECTIONS = 8192,
    ASSURED_CONNECTIONS = 16,
    CALLER_MIB = 512,
    ASSURED_BYTES = 1 << 16,
};
#define SLICE_SECONDS 0.01

static LIST_HEAD(, caller) callers;
static size_t connections;

struct caller *caller_enter(int64_t uid, struct error *err)
{
    struct caller *caller;
    LIST_FOREACH (caller, &callers, entry)
        if (caller->uid == uid)
            break;
    if (!caller) {
        caller = NEW(struct caller);
        caller->uid = uid;
        LIST_INSERT_HEAD(&callers, caller, entry);
    } else if ((double)caller->connections >= settings.max_connections) {
        error_set(err, ERR_LIMIT, "you have %zu connections open, which is the limit (max-connections)",
                  caller->connections);
        return NULL;
    } else if (connections >= ALL_CONNECTIONS && caller->connections >= ASSURED_CONNECTIONS) {
        error_set(err, ERR_LIMIT, "all users together have %d connections open, which is the limit",
                  ALL_CONNECTIONS);
        return NULL;
    }
    caller->connections++;
    connections++;
    return caller;
}

void caller_leave(struct caller *caller)
{
    connections--;
    if (--caller->connections)
        return;
    LIST_REMOVE(caller, entry);
    free(caller);
}

size_t callers_connections(void)
{
    return connections;
}

void caller_give_way(struct caller *caller)
{
    while (caller->round == fibers_round() && clock_now() - caller->since > SLICE_SECONDS)
        fiber_yield();
    if (caller->round != fibers_round()) {
        caller->round = fibers_round();
        caller->since = clock_now();
    }
}

bool caller_charge(struct caller *caller, size_t *share, size_t bytes, struct error *err)
{
    size_t total = caller->bytes - *share + bytes;
    if (bytes > MAX(*share, ASSURED_BYTES) && total > (size_t)CALLER_MIB << 20)
        return FAIL(err, ERR_LIMIT, "your unanswered calls together are larger than the limit of %d MiB",
                    CALLER_MIB);
    caller->bytes = total;
    *share = bytes;
    return true;
}
