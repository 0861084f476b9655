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
#define AUTO_CLIENT __attribute__((cleanup(client_close))) struct client

/* Does nothing if it is connected. */
bool client_connect(struct client *client, double deadline, struct error *err);
/* The same, first starting this user's own daemon if that is down. It exits by itself once idle. */
bool client_connect_or_start(struct client *client, struct error *err);

enum { CALL_MORE = 1, CALL_ATTACHMENTS = 2 };

/* Each takes `parameters`. A reply's JSON is its parameters; `more` tells whether another follows. */
bool client_send(struct client *client, const char *method, json_t *parameters, int flags,
                 const struct buf *attached, double deadline, struct error *err);
bool client_receive(struct client *client, struct message *reply, bool *more, double deadline,
                    struct error *err);
/* Connects, sends and receives. While this user's own daemon is down, a method that only reads is answered
 * from their database, as if that were empty if there is none. */
bool client_call(struct client *client, const char *method, json_t *parameters, int flags, double deadline,
                 struct message *reply, struct error *err);

/* Sends the job with its sources and whatever data the daemon lacks. Data files are relative to `folder`.
 * `settings` and `once` are those of the Submit method. */
bool client_submit(struct client *client, const struct job *job, const char *folder, json_t *settings,
                   bool once, double patience, int64_t *id, struct error *err);
/* The same, where `held` maps the names of some data files to their bytes, as strings. */
bool client_submit_held(struct client *client, const struct job *job, const char *folder, const json_t *held,
                        json_t *settings, bool once, double patience, int64_t *id, struct error *err);
/* Sends one data file, over a connection that is open. */
bool client_upload(struct client *client, const struct mapping *file, const char *hash, double patience,
                   struct error *err);
