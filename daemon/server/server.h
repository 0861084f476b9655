/* The socket: accepting, knowing who is calling, and a fiber for each connection. A connection reads its next
 * call only once the last is answered and written, so a client that floods or stalls holds up only itself. */
#pragma once

#include "common/wire/link.h"
#include "daemon/server/callers.h"

struct peer {
    int64_t uid;
    bool may_submit, is_admin;
    struct caller *caller;
};

struct call {
    const struct peer *peer;
    struct link *link;
    const json_t *parameters;
    const struct buf *attached;
    struct buf *reply_attached; /* NULL unless the caller takes attachments */
    bool more;                  /* it takes several replies */
    /* If nothing but some kernels' results can change its reply, a method puts their keys here, each with
     * its NUL. */
    struct buf *reply_keys;
};

/* Takes the socket that systemd passed, or else makes one. */
bool server_listen(struct error *err);
void server_start(void);
void server_stop_accepting(void);
/* Returns once every connection has closed. */
void server_stop(void);

/* One of several replies. Takes `parameters`. False if the client has gone. */
bool call_continue(const struct call *call, json_t *parameters, struct error *err);

double server_last_active(void);

/* Asks the daemon to stop: sets the flag, and notifies the event. */
void stop_request(void);
extern bool stop_requested;
extern struct event stop_event;
