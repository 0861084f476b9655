/* A job's arguments on a device, as an application would make them. */
#pragma once

#include "client/core/plan.h"

#include <stdio.h>

struct argument {
    size_t size;
    void *value; /* NULL for a __local block */
};

/* Both end the program with the message, unless all is well. */
static inline void need(bool ok, const struct error *err)
{
    if (!ok) {
        fprintf(stderr, "bench-launch: %s\n", err->message);
        exit(1);
    }
}
void need_cl(cl_int status, const char *what);

/* They last as long as the program. Buffers that no parameter affects are shared with `like`, unless NULL. */
struct argument *arguments_make(const struct question *question, const struct scope *scope,
                                cl_command_queue queue, const struct argument *like);
