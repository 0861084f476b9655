/* What code needs that runs inside an application, and so must never abort it. The layer shares these. */
#pragma once

#include "common/base/error.h"

#include <hone/hone.h>

/* Runs `work`, and fails rather than aborts if memory runs out. */
bool rescued(bool (*work)(void *argument, struct error *err), void *argument, struct error *err);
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

/* Runs `work` on a thread that takes no signals. Where no thread can be had, it returns false and runs
 * nothing. The process's exit waits for work that `uses_driver`, and for a few seconds for the rest. */
bool background_run(bool (*work)(void *argument, struct error *err), void *argument, bool uses_driver);
/* Whether the exit has begun, so that what can be left undone should be. */
bool background_is_ending(void);
