/* How a kernel is restructured: what the daemon chooses and the reader carries out. docs/restructuring.md has
 * an example of each transform.
 *
 * A dimension is one of the original launch's or, after those, a loop that is spread. */
#pragma once

#include "common/base/json.h"

enum { MAX_SPREAD = 2 };
/* Raise it when a plan comes to give other code, so that the trials of the old code are not reused. */
enum { RESTRUCTURING_VERSION = 3 };

struct restructuring {
    size_t spread;   /* how many nested loops become dimensions */
    size_t swap;     /* the dimension along which neighbouring work-items lie */
    size_t jam[3];   /* how many work-items, or groups, one does the work of */
    size_t adjacent; /* how many of those are neighbours; the runs of neighbours are a group's width apart */
    size_t
        group[3]; /* the new work-group, without fetchers and parts; ignored if the kernel sees its group */
    size_t stage; /* the turns in a strip, or 0 */
    size_t fetchers; /* with `stage`, the group is this many times as large, and the others only fetch */
    size_t split;    /* how many work-items share each sum. Not with `stage`. */
    size_t multiply; /* 1 to write mul24 and mad24 as plain arithmetic */
};

/* A key that is left out, or a number that is not valid, has the value that changes nothing. */
struct restructuring restructuring_from_json(const json_t *json);
json_t *restructuring_to_json(const struct restructuring *plan);
