/* A launch's arguments, as a job has them. */
#pragma once

#include "client/layer/layer.h"

/* A buffer or an image that the launch takes. */
struct content {
    size_t arg;
    cl_mem memory;
    size_t size;      /* in the job: whole elements, or pixels without padding */
    size_t region[3]; /* all 0 for a buffer */
    struct hash before;
};

struct description {
    json_t *args; /* without fills, and with each value as bytes */
    struct content *contents;
    size_t content_count;
};

/* May build the program once more, to learn its arguments' names and types. Fails, saying why, for an
 * argument that no job can describe. `out` starts as {0} and needs clearing either way. */
bool describe_args(const struct kernel *kernel, cl_device_id device, struct description *out,
                   struct error *err);
void description_clear(struct description *description);
