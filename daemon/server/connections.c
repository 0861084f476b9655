#include "daemon/server/connections.h"

#include "daemon/runtime/parse.h"
#include "daemon/server/methods.h"
#include "daemon/server/peer.h"

#include <sys/socket.h>

enum { LOOKUP_MESSAGE_LIMIT = 1 << 20 /* for those who may not submit */ };
/* For a client to go on with a call, or to take more of a reply. */
#define STALL_SECONDS 30.0
#define IDLE_CONNECTION_SECONDS 600.0

struct connection {
    struct link link; /* first, so that the link's wait finds the connection */
    struct peer peer;
    struct staging staging;
    size_t parsed_bytes, charged_bytes; /* for the call under way */
    const json_t *uncharged;            /* the reply being sent, until its client first stalls */
    struct error refusal;               /* why the link failed, where the link cannot know */
    LIST_ENTRY(connection) entry;
};

static LIST_HEAD(, connection) connections;
static struct team fibers;
static double last_closed;

static bool charge(struct connection *connection, size_t bytes)
{
    return !connection->refusal.code && caller_charge(connection->peer.caller, &connection->charged_bytes,
                                                      connection->parsed_bytes + bytes, &connection->refusal);
}

static bool wait_for_client(struct link *link, bool to_write, double deadline)
{
    struct connection *connection = (struct connection *)link;
    size_t received = link->input.size + link->promised;
    if (!to_write && !charge(connection, received))
        return false;
    /* A reply that is not taken stays in memory, both as values and as text. */
    const json_t *reply = to_write ? TAKE(connection->uncharged) : NULL;
    if (reply &&
        !charge(connection, 2 * json_dumpb(reply, NULL, 0, JSON_COMPACT) + json_get_int(reply, "attached")))
        return false;
    return fiber_wait_fd(link->fd, to_write,
                         received || to_write ? fmin(deadline, clock_now() + STALL_SECONDS) : deadline);
}

static void parse_long_call(void (*work)(void *), void *argument)
{
    struct connection *connection = fiber_argument();
    struct lock *pool = &connection->peer.caller->pool;
    if (!charge(connection, connection->link.input.size))
        return;
    lock_take(pool);
    size_t bytes = stop_requested ? 0 : parse_bounded(work, argument);
    lock_give(pool);
    if (stop_requested)
        error_set(&connection->refusal, ERR_FAILED, "the daemon is stopping");
    else if (bytes == SIZE_MAX)
        error_set(&connection->refusal, ERR_LIMIT, "a message has more values than the limit of about %d",
                  PARSE_MAX_BLOCKS / 2);
    else
        connection->parsed_bytes = bytes + connection->link.input.size;
}

static bool send_reply(struct link *link, json_t *reply, const struct buf *attached, struct error *err)
{
    AUTO_JSON *owned = reply;
    struct connection *connection = (struct connection *)link;
    connection->uncharged = reply;
    bool sent = link_send(link, owned, attached, INFINITY, err);
    connection->uncharged = NULL;
    return sent;
}

bool call_continue(const struct call *call, json_t *parameters, struct error *err)
{
    return send_reply(call->link, JSON("{s:o, s:b}", "parameters", parameters, "continues", true), NULL, err);
}

/* Tells the client why its call was not taken, if that was its fault. */
static bool turn_away(struct connection *connection, const struct error *err)
{
    const struct error *cause = connection->refusal.code ? &connection->refusal : err;
    struct error ignored;
    if (cause->code == ERR_USAGE || cause->code == ERR_LIMIT || connection->refusal.code)
        send_reply(&connection->link, reply_with_error(cause), NULL, &ignored);
    return false;
}

static bool serve_call(struct connection *connection, double deadline, struct error *err)
{
    AUTO_MESSAGE request = {0};
    AUTO_BUF attached = {0};
    if (!link_receive(&connection->link, &request, deadline, err) ||
        !charge(connection, request.attached.size))
        return turn_away(connection, err);
    caller_give_way(connection->peer.caller);
    bool oneway = json_get_bool(request.json, "oneway");
    struct call call = {&connection->peer,
                        &connection->link,
                        json_object_get(request.json, "parameters"),
                        &request.attached,
                        json_get_bool(request.json, "upgrade") ? &attached : NULL,
                        json_get_bool(request.json, "more") && !oneway,
                        &connection->staging};
    AUTO_JSON *reply = methods_answer(json_get_text(request.json, "method"), &call);
    return oneway || send_reply(&connection->link, TAKE(reply), &attached, err);
}

/* Either way the loop turns, so that others are served in between. A client on this core gets its reply only
 * once the daemon sleeps, which a read that finds nothing would put off. */
static bool await_next_call(struct connection *connection, double deadline)
{
    if (!connection->link.input.size)
        return fiber_wait_fd(connection->link.fd, false, deadline);
    fiber_yield();
    return true;
}

static void serve(void *argument)
{
    struct connection *connection = argument;
    struct error err;
    double deadline = clock_now() + IDLE_CONNECTION_SECONDS;
    for (bool open = true; open; open = open && await_next_call(connection, deadline)) {
        open = serve_call(connection, deadline, &err);
        connection->parsed_bytes = 0;
        caller_charge(connection->peer.caller, &connection->charged_bytes, 0, &err);
        deadline = clock_now() + IDLE_CONNECTION_SECONDS;
    }
    staging_clear(&connection->staging);
    LIST_REMOVE(connection, entry);
    caller_leave(connection->peer.caller);
    last_closed = clock_now();
    link_close(&connection->link);
    free(connection);
}

void connections_admit(int fd)
{
    struct link link = {fd, LINK_MAX_MESSAGE, wait_for_client, parse_long_call};
    struct peer peer;
    struct error err;
    if (!peer_identify(fd, &peer, &err) || !(peer.caller = caller_enter(peer.uid, &err))) {
        AUTO_JSON *reply = reply_with_error(&err);
        link.wait = NULL;
        link_send(&link, reply, NULL, 0, &err);
        link_close(&link);
        return;
    }
    if (!peer.may_submit)
        link.limit = LOOKUP_MESSAGE_LIMIT;
    struct connection *connection = NEW(struct connection);
    *connection = (struct connection){link, peer};
    LIST_INSERT_HEAD(&connections, connection, entry);
    fiber_start(&fibers, serve, connection);
}

double connections_last_closed(void)
{
    return last_closed;
}

void connections_stop(void)
{
    /* Replies under way get a moment to be written. */
    for (int how = SHUT_RD; callers_connections(); how = SHUT_RDWR) {
        struct connection *connection;
        LIST_FOREACH (connection, &connections, entry)
            shutdown(connection->link.fd, how);
        for (double until = clock_now() + 0.5; callers_connections() && event_wait(&fibers.ended, until);)
            continue;
    }
    team_join(&fibers);
}
