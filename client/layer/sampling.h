/* Which launches to capture, and which captures to keep once room is short. It knows only the ledger.
 *
 * A kernel may run only once, so its first launch is always copied to memory. Whether that is written down is
 * decided after the launch, when its time is known. So a lighter kernel never takes a heavier one's room. */
#pragma once

#include "client/layer/ledger.h"
#include "common/job/launch.h"

/* A launch that might be captured. */
struct sighting {
    struct ledger_kernel *kernel;
    struct ledger_class *class;
    const struct range *range;
    const json_t *memo; /* in force; may be NULL */
};

uint32_t range_code(const struct range *range);
/* For each dimension, 16 bits that hold the largest power of two, up to 256, that divides its global size.
 * Two of these ORed stand for both launches. */
uint64_t range_divisors(const struct range *range);
/* Whether some work-group size suits `others` and not `divisors`. */
bool divisors_are_fewer(uint64_t divisors, uint64_t others);

/* For each launch that calls for a search. ROLE_NONE if it is not to be captured. */
enum role sampling_for_search(struct ledger *ledger, const struct sighting *sighting);
/* For each launch at which `result`, of other sizes, is used. `hashes` has one for each argument. */
enum role sampling_for_refit(struct ledger *ledger, const struct sighting *sighting, int64_t result,
                             const uint32_t *hashes, size_t count);
/* Counts what a capture cost, kept or not. */
void sampling_note_copy(struct ledger *ledger, const struct sighting *sighting, enum role role,
                        uint64_t bytes);

/* Finds a slot and `capture->bytes` of room, removing captures that are worth less with their folders in
 * `folder`. NULL if this one is worth too little. */
struct ledger_capture *sampling_reserve(struct ledger *ledger, const char *folder,
                                        const struct ledger_capture *capture);
/* Ends a reservation. `written` is NULL if that failed; otherwise it takes the place of an earlier capture of
 * its role, unless that one is better. */
void sampling_commit(struct ledger *ledger, const char *folder, struct ledger_capture *slot,
                     const struct ledger_capture *written);
