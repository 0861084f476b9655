/* The way from the kernel's body to a node, as far as it tells anything of the work-items that come there. */
#pragma once

#include "reader/transform/affine.h"

/* The last step is first. */
struct route {
    const struct route *before;
    const struct node *node; /* a counted loop whose body is entered, or else a condition */
    bool holds;              /* of a condition */
    struct counted counted;  /* of a loop */
    bool is_spread;
};

/* The step from a node to its kid, which has no `node` if it tells nothing. Within a switch none is to be
 * taken, since a case may lead past it. */
struct route route_step(const struct uses *uses, const struct route *before, const struct node *node,
                        size_t kid);

/* Notes that the work-item has gone the route, in that turn if it leads into a spread loop. Gives that loop's
 * counter, which is lost if there is none. */
struct linear follow_route(struct affine *affine, const struct route *route, unsigned turn);
