/* A kernel on its way through the transforms, with the launch that it is for. */
#pragma once

#include "common/job/launch.h"
#include "reader/tree/edit.h"

/* A buffer that is assumed to be aligned starts at a multiple of this, which is a GPU's widest load. */
enum { ALIGNED_BYTES = 16 };

struct kernel {
    struct tree *tree; /* from tree_copy_kernel, and changed in place */
    /* With `any_size` these are only typical, but for their number and for the offsets that are zero. */
    struct range range;
    bool any_size;
    const char *sizes[3]; /* with `any_size`, each dimension's, as an expression in the original launch */
    const char **holds;   /* such expressions, which must be true of a launch; the tree's */
    size_t hold_count;
    struct scalar_value {
        bool is_known;   /* may be assumed */
        bool is_typical; /* `value` is that of one launch, whether or not it may be assumed */
        bool is_assumed;
        int64_t value;
    } scalars[JOB_MAX_ARGS];
    size_t local_bytes[JOB_MAX_ARGS];
    bool may_assume_apart, assumes_apart;
    bool may_reorder;
    bool is_for_cpu;
    bool assumes_aligned[JOB_MAX_ARGS];
};

/* Adds to `holds`, unless it is there. A copy of the kernel that was made before is left as it was. */
void kernel_require(struct kernel *kernel, const char *format, ...) PRINTF(2, 3);

/* False, with ERR_BUILD and "FILE:LINE: reason". */
#define REFUSE_AT(err, place, format, ...) \
    FAIL(err, ERR_BUILD, "%s:%u: " format, (place).file, (place).line, ##__VA_ARGS__)
