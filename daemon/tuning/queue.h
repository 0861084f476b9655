/* The jobs that have not ended. A job is on disk before it is acknowledged, and stays "queued" there until it
 * ends, so a daemon that starts again picks it up. Call from fibers. */
#pragma once

#include "daemon/tuning/run.h"

/* Checks the job, stores it and starts it. If the daemon lacks some of its data files, it only appends their
 * hashes to `missing`, and `*id` is 0. With `once`, the same job stands for this one if it is queued or ended
 * lately. */
bool queue_submit(const struct submission *submission, bool once, int64_t *id, json_t *missing,
                  struct error *err);
/* Starts the jobs that a daemon before this one left. */
bool queue_resume(struct error *err);

/* The owner's job, or NULL if it has ended or is someone else's. It stays valid until released. */
struct run *queue_hold(int64_t owner, int64_t id);
void queue_release(struct run *run);
DEFINE_AUTO(struct run *, queue_release)

/* Returns once it has ended. */
void queue_cancel(struct run *run);
void queue_pause(bool paused);
/* Breaks off every job, leaving it queued, and returns once none is running. */
void queue_stop(void);

/* Removes the jobs that ended over a week ago and left nothing behind. */
bool queue_prune(struct error *err);

size_t queue_length(void);
/* Notified whenever a job ends. */
extern struct event queue_shortened;
