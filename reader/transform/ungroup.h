/* Frees a kernel of its work-group, if all that it does with it is to work out its global id, or to require a
 * size.
 *
 *   a[n * k + 16 * get_group_id(0) + get_local_id(0)]     ─▶     a[n * k + get_global_id(0)]
 *
 * Code from generators and from CUDA is written so. Otherwise it could only be jammed across whole groups.
 *
 * Takes and leaves the plain form. The launch must be of whole groups. */
#pragma once

#include "reader/transform/kernel.h"

/* False if the kernel would still see its group. It is then left as it was. */
bool ungroup(struct kernel *kernel);
