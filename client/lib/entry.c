/* What every entry point needs: errors, and surviving a lack of memory. */
#include "client/lib/entry.h"

#include <stdio.h>

static _Thread_local struct error last_error;

const char *hone_version(void)
{
    return HONE_VERSION_TEXT;
}

const char *hone_last_error(void)
{
    return last_error.message;
}

cl_int refuse(cl_int status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(last_error.message, sizeof last_error.message, format, args);
    va_end(args);
    return status;
}

cl_int refuse_null(cl_int status)
{
    return *last_error.message ? status : refuse(status, "an argument is NULL");
}

static cl_int status_of(enum error_code code)
{
    switch (code) {
    case ERR_NONE:
        return CL_OUT_OF_HOST_MEMORY;
    case ERR_BAD_JOB:
        return HONE_BAD_JOB;
    case ERR_BUILD:
        return CL_BUILD_PROGRAM_FAILURE;
    case ERR_DEVICE:
        return CL_INVALID_DEVICE;
    case ERR_USAGE:
        return CL_INVALID_VALUE;
    default:
        return HONE_DAEMON_FAILED;
    }
}

bool rescued(bool (*work)(void *argument, struct error *err), void *argument, struct error *err)
{
    jmp_buf rescue, *outer = mem_rescue;
    if (setjmp(rescue)) {
        mem_rescue = outer;
        err->code = ERR_NONE;
        snprintf(err->message, sizeof err->message, "out of memory");
        return false;
    }
    mem_rescue = &rescue;
    bool ok = work(argument, err);
    mem_rescue = outer;
    return ok;
}

cl_int guarded(bool (*work)(void *argument, struct error *err), void *argument)
{
    struct error err;
    return rescued(work, argument, &err) ? CL_SUCCESS : refuse(status_of(err.code), "%s", err.message);
}
