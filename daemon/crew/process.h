/* A hone-worker or hone-reader process, as the daemon sees it. */
#pragma once

#include "common/wire/link.h"
#include "daemon/worker/protocol.h"

/* What a worker may touch. */
struct sandbox {
    const char *cache;         /* its writable folder */
    const json_t *data;        /* name to path of the files that it may read; may be NULL */
    const json_t *headers;     /* what computed includes may name, as in struct source; may be NULL */
    bool cold;                 /* the drivers start with empty caches */
    const json_t *environment; /* the job's, as in common/source/environment.h; may be NULL */
    const char *program;       /* NULL for hone-worker */
    const json_t *driver;      /* a record, as in common/wire/drivers.h; NULL for the daemon's own drivers */
    /* Optional. Called when a signal ends the worker, unless that was the daemon's or a deadline's. */
    void (*on_death)(void *owner, int signal);
    void *owner;
};

struct process;

/* A pausable process is stopped while a CPU device is being timed. */
struct process *process_start(const struct sandbox *sandbox, bool pausable, struct error *err);
/* Keeps a new process, with the threads that its driver will start, off the first of the daemon's cores. */
void process_spare_core(struct process *process);
/* Kills the process and its children, and waits until it has gone. No call may be under way. */
void process_end(struct process *process);
DEFINE_AUTO(struct process *, process_end)

/* Takes `request`. Fails with the worker's own error, or else with ERR_TIMEOUT, ERR_CRASHED or ERR_CANCELLED,
 * after which the process is dead. Time spent paused does not count. */
bool process_call(struct process *process, json_t *request, const struct buf *attached, double seconds,
                  struct message *reply, struct error *err);
/* Makes the call under way, and every later one, fail as ERR_CANCELLED. */
void process_abort(struct process *process);
bool process_is_alive(const struct process *process);

size_t processes_count(void);

/* Stops, and continues, every pausable process. */
void processes_pause(bool paused);
/* A clock that stands while they are paused. */
double processes_clock(void);

/* What this host can confine workers with; NULL if all of it, or else a sentence on what is missing. */
const char *processes_unconfined(void);
