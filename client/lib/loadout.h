/* A config's variants as cl_kernels. The best is ready when the loadout is made, and the others follow on a
 * thread, so that no launch has to build. */
#pragma once

#include "client/core/guard.h"
#include "client/lib/library.h"

struct loadout {
    hone_config *config;
    struct guard *guard;
    cl_context context;
    size_t count;
    struct loaded {
        cl_kernel kernel; /* NULL if it did not build */
        struct range range;
    } variants[RESULT_MAX_VARIANTS];

    atomic_size_t settled; /* the variants before this one are as they will stay */
    atomic_bool abandoned;
    pthread_mutex_t mutex;
    pthread_cond_t moved;
    struct loadout *older; /* kept, since its config may have been handed out */
};

/* Fails only if no variant builds. */
struct loadout *loadout_new(const hone_config *config, cl_context context, struct error *err);
/* Frees the older ones too. */
void loadout_free(struct loadout *loadout);

/* Waits for it if it is still loading. */
const struct loaded *loadout_get(struct loadout *loadout, size_t variant);
