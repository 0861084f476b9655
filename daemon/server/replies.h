/* Replies to lookups, kept as they were sent. An application makes the same call at every start, which is
 * then answered without SQL or JSON. A reply is given again only to the same user for the very same text, and
 * only while the results of its kernels are unchanged. */
#pragma once

#include "common/base/json.h"

#include <sys/queue.h>

enum { REPLIES_LONGEST_CALL = 1 << 16 };

struct kept_reply {
    uint64_t hash; /* of the call */
    int64_t uid;
    struct buf call, keys, text, attached;
    uint64_t edition;
    size_t holders;
    LIST_ENTRY(kept_reply) in_bucket;
    TAILQ_ENTRY(kept_reply) by_use;
};

/* Both return a reply that lasts until it is released. NULL if there is none for this call. */
struct kept_reply *replies_find(int64_t uid, const struct buf *call);
/* Takes `json` and the buffers' bytes. The reply must depend on nothing but the results, as they are at this
 * moment, of the kernels that have those NUL-ended `keys`. */
struct kept_reply *replies_keep(int64_t uid, struct buf *call, struct buf *keys, json_t *json,
                                struct buf *attached);
void reply_release(struct kept_reply *reply);
DEFINE_AUTO(struct kept_reply *, reply_release)
