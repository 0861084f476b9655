/* What the library's files share. */
#pragma once

#include "client/core/plan.h"

#include <hone/hone.h>
#include <pthread.h>
#include <stdatomic.h>

/* A job as it was read, shared by whatever was made from it. */
struct parsed {
    atomic_size_t holders;
    struct job *job;
    char *folder;
};

/* A job with the application's choices, at one moment. */
struct request {
    struct parsed *parsed;
    json_t *problem; /* never changed: a new value makes a new object */
    cl_long timeout_ms;
    bool nearest, reads_parameters, tune_on_miss;
};
void request_copy(const struct request *from, struct request *to);
void request_clear(struct request *request);
void job_snapshot(const hone_job *job, struct request *out);

struct hone_config {
    atomic_size_t holders;
    struct request request;
    cl_device_id device;
    struct target target;
    struct plan plan;
    _Atomic(char *) json; /* made when first asked for */
};
hone_config *config_hold(const hone_config *config);
/* Fills `configs` only on success. */
bool configs_look_up(const struct request *requests, size_t count, cl_device_id device, hone_config **configs,
                     struct error *err);

/* Runs an entry point's work. A failure, or running out of memory, becomes a status and hone_last_error. */
cl_int guarded(bool (*work)(void *argument, struct error *err), void *argument);
/* Sets hone_last_error, and returns `status`. */
cl_int refuse(cl_int status, const char *format, ...) PRINTF(2, 3);
/* For a NULL object: as refuse, but an earlier failure's message stays. */
cl_int refuse_null(cl_int status);

static inline void *with_status(void *object, cl_int status, cl_int *out)
{
    if (out)
        *out = status;
    return status == CL_SUCCESS ? object : NULL;
}

/* Runs `work` on a thread that takes no signals, and that the process waits for when it exits. Where no
 * thread can be had, it runs now. */
void background_run(bool (*work)(void *argument, struct error *err), void *argument);
