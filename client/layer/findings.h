/* What the watch found, as a part of the ledger. Every process of the program adds to it without locks and
 * acts on what the others found, and `hone run` reports it to the daemon. It starts as zeros. */
#pragma once

#include "common/base/hash.h"
#include "common/variant/size_class.h"

#include <stdatomic.h>

enum { FINDINGS_MOST = 1024 };

/* How one variant fared at one launch. */
struct finding {
    int64_t result;
    size_t rank;
    struct size_class size_class;
    bool is_wrong;  /* its output differed, so it is withdrawn for good */
    double speedup; /* unless it is wrong. Below 1, it is withdrawn for this size class. */

    char kernel[128];
    struct hash key, target;
    char range[96];   /* the size class, as text */
    char reason[256]; /* how it is wrong */
};

struct findings {
    atomic_size_t taken;   /* slots, which may be more than there are */
    atomic_size_t version; /* changes once a finding has been added */
    atomic_bool is_written[FINDINGS_MOST];
    struct finding slots[FINDINGS_MOST];
};

/* Whether another can be added. The last slots are kept for wrong variants. */
bool findings_have_room(const struct findings *findings, bool is_wrong);
/* Does nothing if there is no room. */
void findings_add(struct findings *findings, const struct finding *finding);

/* Oldest first. Start with `*at` 0; NULL after the last. */
const struct finding *findings_next(const struct findings *findings, size_t *at);

/* {"raced", "withdrawn"} on the target of this hash, as the Report method takes them. */
json_t *findings_report(const struct findings *findings, const char *target);
/* For the user: the variants that were withdrawn, as [{"kernel", "key", "target", "result", "rank", "range",
 * "for_good", "speedup", "reason"}]. "speedup" is null for one that is withdrawn for good. */
json_t *findings_withdrawn(const struct findings *findings);
