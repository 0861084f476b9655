/* A launch's arguments, as the guard sees them. */
#pragma once

#include "common/job/launch.h"

#include <CL/cl.h>

/* An argument as the application last set it. */
struct given {
    bool is_set;
    size_t size;          /* as passed */
    unsigned char *bytes; /* room for the job's type, or for a handle */
    /* Of a buffer or image: where its bytes lie in `root`, the object that holds them; or, if `root` is NULL,
     * in the host's memory. */
    cl_mem root;
    size_t begin, end;
    size_t region[3]; /* of an image */
};

/* Notes where the memory object in `given->bytes` lies. */
void given_locate(struct given *given, bool is_image);

static inline bool given_overlap(const struct given *a, const struct given *b)
{
    return a->root == b->root && a->begin < b->end && b->begin < a->end;
}
