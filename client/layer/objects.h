/* Only under `hone run`: the memory objects and samplers that the application holds. An argument's bytes may
 * be anything, and a driver follows any pointer that it is asked about, so only these are ever passed to it.
 */
#pragma once

#include "client/layer/layer.h"

enum object_kind {
    OBJECT_NONE, /* a value, or a handle that an extension made */
    OBJECT_BUFFER,
    OBJECT_IMAGE,
    OBJECT_OTHER_MEMORY, /* a pipe */
    OBJECT_SAMPLER,
};

/* What the argument's bytes are the handle of. A number may be that by chance: only the kernel's source
 * tells.
 */
enum object_kind object_given(const struct given *given, void **handle);

static inline bool object_is_image(enum object_kind kind)
{
    return kind == OBJECT_IMAGE;
}
