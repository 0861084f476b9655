/* Decides at each launch which of a plan's variants may run. Once made, it allocates nothing. */
#pragma once

#include "client/core/given.h"
#include "client/core/plan.h"

struct loadout_guard;

/* The plan must outlive the guard. */
struct loadout_guard *loadout_guard_new(const struct plan *plan, struct error *err);
void loadout_guard_free(struct loadout_guard *guard);

/* The bytes of a __local argument under a variant. */
size_t guard_local_size(const struct loadout_guard *guard, size_t variant, size_t arg);

/* NULL if the arguments are those of the plan's problem; or else a static sentence on what differs. */
const char *guard_problem(const struct loadout_guard *guard, const struct given *args);
/* For arguments that are the problem's: the first variant from `first` on whose assumptions hold, at worst
 * the baseline. If it passes one over, `*why` becomes a static sentence on the last assumption that failed.
 */
size_t guard_choose_from(const struct loadout_guard *guard, size_t first, const struct given *args,
                         const char **why);

static inline size_t guard_choose(const struct loadout_guard *guard, const struct given *args,
                                  const char **why)
{
    return guard_choose_from(guard, 0, args, why);
}
