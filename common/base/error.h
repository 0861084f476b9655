/* The tree's one error convention: a function that can fail returns false or NULL, fills the `struct error`
 * that is its last parameter, and leaves its outputs alone. A message names the place, the cause and the way
 * out, in lower case and without a final stop. */
#pragma once

#include "common/base/mem.h"

/* Code, name on the socket, exit status. */
#define ERROR_CODES(X)                        \
    X(ERR_FAILED, "Failed", 1)                \
    X(ERR_USAGE, "BadRequest", 2)             \
    X(ERR_BAD_JOB, "BadJob", 2)               \
    X(ERR_NOT_FOUND, "NotFound", 1)           \
    X(ERR_DENIED, "Denied", 1)                \
    X(ERR_LIMIT, "LimitExceeded", 1)          \
    X(ERR_STORE, "StoreFailed", 1)            \
    X(ERR_DEVICE, "DeviceFailed", 1)          \
    X(ERR_NO_DAEMON, "NoDaemon", 1)           \
    X(ERR_TIMEOUT, "TimedOut", 1)             \
    X(ERR_CRASHED, "WorkerCrashed", 1)        \
    X(ERR_BUILD, "BuildFailed", 1)            \
    X(ERR_LAUNCH, "LaunchFailed", 1)          \
    X(ERR_WRONG, "WrongOutput", 1)            \
    X(ERR_PROVES_NOTHING, "ProvesNothing", 1) \
    X(ERR_CANCELLED, "Cancelled", 1)

enum error_code {
    ERR_NONE,
#define X(code, name, status) code,
    ERROR_CODES(X)
#undef X
};

struct error {
    enum error_code code;
    char message[4096]; /* room for the head of a compiler's log; always valid UTF-8 */
};

/* The arguments may point into `err` itself. */
void error_set(struct error *err, enum error_code code, const char *format, ...) PRINTF(3, 4);

/* Both are false, for `return FAIL(...)`. FAIL_AT puts "PLACE: " before a message that is already there. */
#define FAIL(err, code, ...) (error_set(err, code, __VA_ARGS__), false)
#define FAIL_AT(err, ...) (error_prefix(err, __VA_ARGS__), false)
void error_prefix(struct error *err, const char *format, ...) PRINTF(2, 3);

const char *error_name(enum error_code code);
/* ERR_FAILED for a name that is not in the table. */
enum error_code error_from_name(const char *name);
int error_exit_status(enum error_code code);
