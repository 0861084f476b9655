/* Chooses the variant for a launch, has the watch look at it where that is due, and launches it. Each takes
 * the kernel function's mutex itself. */
#pragma once

#include "client/layer/serving.h"

/* A variant that may run at one launch. Large, and not to be zeroed. */
struct pick {
    const struct tuned_variant *variant;
    struct loaded *loaded;
    cl_kernel kernel;
    struct guarded_launch how;
};

/* Call it once, as the program starts. */
void serve_start(void);

/* Fills `pick` if `choice->is_served`. It may ask the daemon, build, and wait for the device, but does none
 * of that in a callback. NULL if the layer can keep nothing of the kernel function on this device. */
struct serving *serve_choose(const struct launch *launch, struct pick *pick, struct choice *choice);
/* False, with `choice` changed to say so, if the program's own kernel must run after all. */
bool serve_launch(const struct launch *launch, const struct pick *pick, cl_event *event,
                  struct choice *choice);
