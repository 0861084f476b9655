/* Talking to the daemon. One thread at a time. */
#pragma once

#include "common/base/file.h"
#include "common/job/job.h"
#include "common/store/store.h"
#include "common/wire/link.h"
#include "common/wire/places.h"

struct client {
    struct places places;
    struct link link;
    struct store *store; /* this user's own database, while their daemon is down */
};

void client_init(struct client *client);
void client_close(struct client *client);
#define AUTO_CLIENT SCOPED(client_close) struct client

/* Does nothing if it is connected. */
bool client_connect(struct client *client, double deadline, struct error *err);
/* The same, first starting this user's own daemon if that is down. It exits by itself once idle. */
bool client_connect_or_start(struct client *client, struct error *err);
/* The honed beside this program or near this library, or else its bare name. The caller frees. */
char *client_daemon_program(void);

enum { CALL_MORE = 1, CALL_ATTACHMENTS = 2 };

/* Each takes `parameters`. A reply's JSON is its parameters; `more` tells whether another follows. */
bool client_send(struct client *client, const char *method, json_t *parameters, int flags,
                 const struct buf *attached, double deadline, struct error *err);
bool client_receive(struct client *client, struct message *reply, bool *more, double deadline,
                    struct error *err);
/* Connects, sends and receives. While this user's own daemon is down, or if it hangs up, a method that only
 * reads is answered from their database, as if that were empty if there is none. */
bool client_call(struct client *client, const char *method, json_t *parameters, int flags, double deadline,
                 struct message *reply, struct error *err);
/* The same, for parameters that are JSON text already. */
bool client_call_text(struct client *client, const char *method, const struct buf *parameters, int flags,
                      double deadline, struct message *reply, struct error *err);

struct data_file {
    struct hash hash;
    struct mapping bytes;
};

/* Calls a method that may reply with "missing" data files, and if so uploads those and calls again. Starts
 * the daemon if need be. `patience` is for each exchange, in seconds. */
bool client_call_with_data(struct client *client, const char *method, json_t *parameters,
                           const struct data_file *files, size_t file_count, double patience,
                           struct message *reply, struct error *err);

/* A job on its way to the daemon. */
struct outgoing {
    const struct job *job;
    const char *folder; /* that its data files are relative to */
    json_t *settings;   /* this and `once` as the Submit method takes them */
    bool once;
    const json_t *held; /* may map the names of some data files to their bytes, as strings */
};

/* Sends the job with its sources and whatever data the daemon lacks. */
bool client_submit(struct client *client, const struct outgoing *outgoing, double patience, int64_t *id,
                   struct error *err);
