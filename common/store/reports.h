/* What programs find out while they are served: how variants fare at their sizes, which gave another output
 * than the original, and `hone run`'s notes. A user's report changes only what that user is served. */
#pragma once

#include "common/store/results.h"

/* Of one user: the rows that are kept for a result, and the memos. Beyond these, the oldest go. */
enum { REPORT_MAX_RACED = 512, REPORT_MAX_MEMOS = 4096 };
enum { REPORT_MAX_MEMO_BYTES = 16 << 10, REPORT_MAX_REASON_LENGTH = 1024 };

/* Takes the Report method's parameters. What names a result that is gone is passed over. */
bool store_report(struct store *store, int64_t owner, const json_t *report, struct error *err);

/* [{"class", "rank", "speedup", "watched"}] of a result: its tuning's rows, and those that the caller
 * reported. */
json_t *store_raced(struct store *store, int64_t result, int64_t caller, struct error *err);

/* A list of the configs that were withdrawn for the key's owner, kernel and target, at whatever problem. */
json_t *store_withdrawn_configs(struct store *store, const struct result_key *key, struct error *err);

/* An SQL expression on the variant `v` of the result `r`: why `caller` is not served it, or NULL. The
 * baseline of one result may have the config of another's variant, and is never withdrawn. */
#define SQL_WHY_WITHDRAWN(caller)                                                                            \
    "(SELECT reason FROM withdrawal w WHERE (w.key, w.target_id, w.config) = (r.key, r.target_id, v.config)" \
    " AND (w.owner = " caller " OR w.owner = r.owner)"                                                       \
    " AND v.rank < (SELECT max(rank) FROM variant WHERE result_id = r.id))"
