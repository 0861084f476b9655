/* What `hone run` remembers of a kernel on a target, so that it does not capture or queue the same in vain in
 * every run. The daemon keeps it and the layer reads it. Each key may be missing:
 *
 *   stamp      a hash of hone's version and of the flags that decide what can be tuned. Under another stamp,
 *              only the last three keys count.
 *   tuned      the codes of the classes that were there when the kernel was searched
 *   light      those that took too little time,
 *   launches     while the kernel was launched so often
 *   failed     those that could not be captured or tuned,
 *   reason       and why
 *   retries    how often other launches were tried after a check that proved nothing,
 *   skip         and how many launches to let pass before the next capture
 *   recurring  the codes of sizes that are worth a refit when they come again
 *   refitted   a size's code for each refit that it was given
 *   scattered  true if no one size was worth a refit
 *   job        a job that was queued, and not seen to end: its "id"; for a refit its "sizes"; for a search
 * its "classes", how many "launches" called for it, and whether a buffer "is_cut" resumed    {"limits",
 * "count", "speedup"}: how often a search went on under these flags, and from where steady     {"sizes",
 * "values", "varying"}: hashes of the last job's arguments, and which have differed from one run to the next
 */
#pragma once

#include "common/base/json.h"

#define MEMO_ENDING "memo"
enum { MEMO_MOST_REFITS = 2 };

/* What still holds of a memo, which may be NULL, as a new object. */
json_t *memo_in_force(const json_t *memo, uint32_t stamp, bool has_results);

/* How often a list holds the code. */
size_t memo_count(const json_t *memo, const char *list, uint32_t code);
/* Appends to a list, and drops its oldest once it is long. */
void memo_add(json_t *memo, const char *list, uint32_t code);

/* Whether a class is light, unless the kernel has now been launched far more often. */
bool memo_is_light(const json_t *memo, uint32_t class, uint64_t launches);
/* Whether it is that, tuned or failed. */
bool memo_is_settled(const json_t *memo, uint32_t class, uint64_t launches);
