/* A fiber for each connection, which knows who is calling. It reads its next call only once the last is
 * answered and written, so a client that floods or stalls holds up only itself. */
#pragma once

#include "common/wire/link.h"
#include "daemon/server/staging.h"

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
    struct staging *staging;    /* the connection's */
};

/* Takes the descriptor, and serves or refuses its caller. */
void connections_admit(int fd);
/* Returns once every connection has closed. */
void connections_stop(void);
/* On clock_now; 0 if none has. */
double connections_last_closed(void);

/* One of several replies. Takes `parameters`. False if the client has gone. */
bool call_continue(const struct call *call, json_t *parameters, struct error *err);
