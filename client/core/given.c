#include "client/core/given.h"

#include "common/ocl/ocl.h"

void given_locate(struct given *given, bool is_image)
{
    cl_mem memory, parent = NULL;
    void *host = NULL;
    size_t size = 0, offset = 0;
    memcpy(&memory, given->bytes, sizeof memory);
    if (memory)
        clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof size, &size, NULL);
    if (is_image)
        ocl_image_sizes(memory, given->region);
    /* With a row pitch, an image reaches further into what it was made of than its own size says. */
    cl_mem whole = NULL;
    if (is_image)
        clGetMemObjectInfo(memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof whole, &whole, NULL);
    if (whole)
        clGetMemObjectInfo(whole, CL_MEM_SIZE, sizeof size, &size, NULL);
    /* A sub-buffer lies in a buffer, and an image may lie in either. */
    for (given->root = memory; memory; memory = parent) {
        size_t step = 0;
        given->root = memory;
        parent = NULL;
        clGetMemObjectInfo(memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, NULL);
        if (parent)
            clGetMemObjectInfo(memory, CL_MEM_OFFSET, sizeof step, &step, NULL);
        offset += step;
    }
    cl_mem_flags flags = 0;
    if (given->root)
        clGetMemObjectInfo(given->root, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    if ((flags & CL_MEM_USE_HOST_PTR) &&
        clGetMemObjectInfo(given->root, CL_MEM_HOST_PTR, sizeof host, &host, NULL) == CL_SUCCESS && host)
        given->root = NULL;
    given->begin = (uintptr_t)host + offset;
    given->end = given->begin + size;
}
