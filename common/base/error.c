#include "common/base/error.h"

#include "common/base/text.h"

#include <stdio.h>

static const struct {
    const char *name;
    int status;
} codes[] = {
#define X(code, name, status) [code] = {name, status},
    [ERR_NONE] = {"None", 0}, ERROR_CODES(X)
#undef X
};

void error_set(struct error *err, enum error_code code, const char *format, ...)
{
    char message[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    text_repair(message);
    err->code = code;
    memcpy(err->message, message, strlen(message) + 1);
}

void error_prefix(struct error *err, const char *format, ...)
{
    char place[512];
    va_list args;
    va_start(args, format);
    vsnprintf(place, sizeof place, format, args);
    va_end(args);
    error_set(err, err->code, "%s: %s", place, err->message);
}

const char *error_name(enum error_code code)
{
    return codes[code].name;
}

enum error_code error_from_name(const char *name)
{
    for (size_t code = ERR_FAILED; code < COUNT(codes); code++)
        if (str_eq(codes[code].name, name))
            return code;
    return ERR_FAILED;
}

int error_exit_status(enum error_code code)
{
    return codes[code].status;
}
