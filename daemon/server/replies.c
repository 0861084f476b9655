#include "daemon/server/replies.h"

#include "common/base/hash.h"
#include "common/wire/link.h"
#include "daemon/runtime/db.h"

enum { KEPT_BYTES = 4 << 20, LARGEST_REPLY = 1 << 20, BUCKETS = 1024 };

static LIST_HEAD(, kept_reply) buckets[BUCKETS];
static TAILQ_HEAD(, kept_reply) by_use = TAILQ_HEAD_INITIALIZER(by_use); /* the least recent first */
static size_t kept_bytes;

void reply_release(struct kept_reply *reply)
{
    if (!reply || --reply->holders)
        return;
    buf_clear(&reply->call);
    buf_clear(&reply->keys);
    buf_clear(&reply->text);
    buf_clear(&reply->attached);
    free(reply);
}

static size_t bytes_of(const struct kept_reply *reply)
{
    return sizeof *reply + reply->call.capacity + reply->keys.capacity + reply->text.capacity +
           reply->attached.capacity;
}

static void drop(struct kept_reply *reply)
{
    TAILQ_REMOVE(&by_use, reply, by_use);
    LIST_REMOVE(reply, in_bucket);
    kept_bytes -= bytes_of(reply);
    reply_release(reply);
}

static bool is_current(const struct kept_reply *reply)
{
    for (size_t at = 0; at < reply->keys.size; at += strlen(reply->keys.data + at) + 1)
        if (!db_is_unchanged(reply->keys.data + at, reply->edition))
            return false;
    return true;
}

static struct kept_reply *find(int64_t uid, const char *call, uint64_t hash)
{
    struct kept_reply *reply;
    LIST_FOREACH (reply, &buckets[hash % BUCKETS], in_bucket)
        if (reply->hash == hash && reply->uid == uid && str_eq(reply->call.data, call))
            break;
    if (reply && !is_current(reply))
        drop(TAKE(reply));
    return reply;
}

struct kept_reply *replies_find(int64_t uid, const struct buf *call)
{
    struct kept_reply *reply = find(uid, call->data, hash_short(call->data, call->size));
    if (!reply)
        return NULL;
    TAILQ_REMOVE(&by_use, reply, by_use);
    TAILQ_INSERT_TAIL(&by_use, reply, by_use);
    reply->holders++;
    return reply;
}

struct kept_reply *replies_keep(int64_t uid, struct buf *call, struct buf *keys, json_t *json,
                                struct buf *attached)
{
    struct kept_reply *reply = NEW(struct kept_reply);
    uint64_t hash = hash_short(call->data, call->size);
    buf_fit(attached);
    *reply = (struct kept_reply){hash, uid, *call, *keys, {0}, *attached, db_edition(), .holders = 1};
    *call = *keys = *attached = (struct buf){0};
    message_write_text(json, &reply->attached, &reply->text);
    json_decref(json);
    /* Another connection may have made the same call since this one looked. */
    if (find(uid, reply->call.data, hash) || bytes_of(reply) > LARGEST_REPLY)
        return reply;
    for (struct kept_reply *oldest = TAILQ_FIRST(&by_use), *next; kept_bytes + bytes_of(reply) > KEPT_BYTES;
         oldest = next) {
        next = TAILQ_NEXT(oldest, by_use);
        drop(oldest);
    }
    LIST_INSERT_HEAD(&buckets[hash % BUCKETS], reply, in_bucket);
    TAILQ_INSERT_TAIL(&by_use, reply, by_use);
    kept_bytes += bytes_of(reply);
    reply->holders++;
    return reply;
}
