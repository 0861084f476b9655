/* A config's variants as cl_kernels. The best is ready when the loadout is made, and the others follow on a
 * thread, so that no launch has to build unless it overtakes that thread. */
#pragma once

#include "client/lib/library.h"
#include "client/lib/loadout_guard.h"

struct loadout {
    hone_config *config;
    struct loadout_guard *guard;
    cl_context context;
    size_t count;
    struct loaded {
        atomic_bool settled; /* the rest is as it will stay */
        cl_kernel kernel;    /* NULL if it did not build */
        struct range range;
    } variants[RESULT_MAX_VARIANTS];

    pthread_mutex_t building;
    atomic_bool abandoned;
    atomic_size_t holders; /* the owner, and the thread */
};

/* Fails only if no variant builds. */
struct loadout *loadout_new(const hone_config *config, cl_context context, struct error *err);
/* Waits for a build that is under way. No driver call follows. */
void loadout_free(struct loadout *loadout);

/* Builds it, or waits for it, if it is not there yet. Never jumps to the rescue. */
const struct loaded *loadout_get(struct loadout *loadout, size_t variant);
