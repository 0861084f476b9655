/* The methods that look after the daemon and its database. */
#include "common/base/file.h"
#include "common/store/upkeep.h"
#include "daemon/crew/devices.h"
#include "daemon/runtime/db.h"
#include "daemon/runtime/folders.h"
#include "daemon/runtime/log.h"
#include "daemon/runtime/settings.h"
#include "daemon/server/methods.h"
#include "daemon/tuning/queue.h"
#include "daemon/tuning/upgrade.h"

#include <unistd.h>

enum { BACKUP_CHUNK = 4 << 20 };
#define PAUSE_SECONDS 10.0

json_t *method_status(const struct call *call, struct error *err)
{
    (void)call, (void)err;
    const char *unconfined = processes_unconfined();
    return JSON("{s:b, s:i, s:s, s:b, s:i, s:i, s:b, s:s*}", "running", true, "pid", (int)getpid(), "version",
                HONE_VERSION_TEXT, "paused", turns_are_paused(), "jobs", (int)queue_length(), "workers",
                (int)processes_count(), "confined", !unconfined, "unconfined_reason", unconfined);
}

json_t *method_devices(const struct call *call, struct error *err)
{
    (void)call;
    const struct devices *devices = devices_get(DEVICE_LIST_SECONDS, err);
    if (!devices)
        return NULL;
    json_t *list = json_array();
    for (size_t i = 0; i < devices->count; i++)
        json_array_append_new(list, target_to_json(&devices->list[i]));
    return JSON("{s:o, s:s*}", "devices", list, "missing_gpu", devices_missing_gpu());
}

json_t *method_pause(const struct call *call, struct error *err)
{
    (void)call, (void)err;
    log_line(LEVEL_INFO, "paused");
    queue_pause(true);
    /* The caller wants the device, so the answer waits until it is free. */
    for (double until = clock_now() + PAUSE_SECONDS;
         processes_count() && turns_are_paused() && clock_now() < until;)
        event_wait(&stop_event, clock_now() + 0.02);
    return json_object();
}

json_t *method_resume(const struct call *call, struct error *err)
{
    (void)call, (void)err;
    log_line(LEVEL_INFO, "resumed");
    queue_pause(false);
    return json_object();
}

json_t *method_stop(const struct call *call, struct error *err)
{
    (void)call, (void)err;
    stop_request();
    return JSON("{s:i}", "pid", (int)getpid());
}

json_t *method_forget(const struct call *call, struct error *err)
{
    const json_t *in = call->parameters;
    bool published = json_get_bool(in, "published");
    struct selection selection = {published ? OWNER_EVERYONE : call->peer->uid, json_get_int(in, "id"),
                                  json_get_text(in, "kernel"), json_get_text(in, "key")};
    if (published && !call->peer->is_admin) {
        error_set(err, ERR_DENIED, "published results are for root and the daemon's own user to forget");
        return NULL;
    }
    if (!selection.result_id && !selection.kernel && !selection.key && !json_get_bool(in, "all")) {
        error_set(err, ERR_USAGE, "say what to forget: an id, a kernel, a key, or all");
        return NULL;
    }
    int64_t count = 0;
    return DB_WRITE(store_forget(db_writer(), &selection, &count, err), err)
               ? JSON("{s:I}", "forgotten", (json_int_t)count)
               : NULL;
}

static bool publish(int64_t id, int64_t *copy, struct error *err)
{
    struct store *store = db_writer();
    AUTO_JSON *files = store_result_data(store, id, err);
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i);
        if (!folders_publish_data(json_get_int(file, "owner"), json_get_text(file, "hash"), err))
            return false;
    }
    return files && store_publish(store, id, copy, err);
}

json_t *method_publish(const struct call *call, struct error *err)
{
    json_int_t id;
    int64_t copy = 0;
    if (!call_read(call, err, "{s:I}", "id", &id) || !DB_WRITE(publish(id, &copy, err), err))
        return NULL;
    log_line(LEVEL_INFO, "result %lld published as %lld", (long long)id, (long long)copy);
    /* The copy of a result that has not been examined needs that too. */
    upgrade_request();
    return JSON("{s:I}", "id", (json_int_t)copy);
}

json_t *method_collect(const struct call *call, struct error *err)
{
    (void)call;
    int64_t freed;
    if (!queue_prune(err) || !folders_collect(0, &freed, err))
        return NULL;
    return JSON("{s:I}", "freed_bytes", (json_int_t)freed);
}

struct backup {
    struct mapping copy;
    struct error *err;
    bool ok;
};

static void copy_database(void *argument)
{
    struct backup *backup = argument;
    AUTO(free) char *path = places_database(&settings.places),
                    *draft = str_format("%s.backup-%d", path, gettid());
    AUTO(store_close) struct store *store = store_open_reader(path, 5, backup->err);
    unlink(draft);
    backup->ok =
        store && store_backup(store, draft, backup->err) && file_map(draft, &backup->copy, backup->err);
    unlink(draft);
}

/* The daemon opens no path that a client names, so the copy travels over the socket. */
json_t *method_backup(const struct call *call, struct error *err)
{
    if (!call->more || !call->reply_attached) {
        error_set(err, ERR_USAGE, "Backup must be called with \"more\" and \"upgrade\"");
        return NULL;
    }
    struct backup backup = {.err = err};
    fiber_offload(copy_database, &backup);
    AUTO_MAPPING copy = backup.copy;
    for (size_t at = 0; backup.ok && at < copy.size; at += BACKUP_CHUNK) {
        AUTO_JSON *reply =
            JSON("{s:{s:I}, s:b}", "parameters", "size", (json_int_t)copy.size, "continues", true);
        backup.ok = link_send(call->link, reply,
                              &(struct buf){(char *)copy.data + at, MIN(BACKUP_CHUNK, copy.size - at)},
                              INFINITY, err);
        fiber_yield();
    }
    return backup.ok ? JSON("{s:I}", "size", (json_int_t)copy.size) : NULL;
}
