/* Which of a plan's variants a launch gets. Nothing here allocates. */
#pragma once

#include "client/core/plan.h"

/* The plan's variants but for the baseline, in the order to try them in one size class. Starts as {0}. */
struct plan_order {
    struct size_class size_class;
    size_t variants[RESULT_MAX_VARIANTS];
    struct standing standings[RESULT_MAX_VARIANTS]; /* by variant */
};

/* The best variant that is right for the launch and worth running, at worst the baseline. It passes over
 * those that have their bit in `failed`. `*why` becomes a static sentence on why that is not the plan's
 * first, or "". `order` is kept from one launch to the next. */
size_t plan_choose(const struct plan *plan, struct plan_order *order, const struct range *range,
                   const struct given *args, unsigned failed, const char **why);
