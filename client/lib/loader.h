/* A config's variants as cl_kernels. The best is ready when the loader is made, and the others follow on a
 * thread, so that no launch has to build unless it overtakes that thread. */
#pragma once

#include "client/lib/library.h"

struct loader {
    hone_config *config;
    cl_context context;
    size_t count;
    struct loaded {
        atomic_bool settled;   /* the rest is as it will stay */
        cl_kernel kernel;      /* NULL if it did not build */
        struct range required; /* has the work-group size that the kernel requires, if any */
    } variants[RESULT_MAX_VARIANTS];

    pthread_mutex_t building;
    atomic_bool abandoned;
    atomic_size_t holders; /* the owner, and the thread */
};

/* Fails only if no variant builds. */
struct loader *loader_new(const hone_config *config, cl_context context, struct error *err);
/* Waits for a build that is under way. No driver call follows. */
void loader_free(struct loader *loader);

/* Builds it, or waits for it, if it is not there yet. Never jumps to the rescue. */
const struct loaded *loader_get(struct loader *loader, size_t variant);
