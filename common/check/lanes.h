/* How a job's type for some memory relates to the kernel's own. Pure. */
#pragma once

#include "common/type/type.h"

enum lanes_match {
    LANES_SAME,    /* at most the signs of integers, or the lanes to an element, differ */
    LANES_PADDING, /* the job also has lanes where the kernel has padding */
    LANES_DIFFER,  /* some lane of the kernel's is something else to the job */
};

/* Lays elements of each type end to end over the same memory. */
enum lanes_match lanes_match(const struct type *given, const struct type *real);
/* Whether every lane is of this scalar. */
bool lanes_are_all(const struct type *type, enum scalar scalar);
