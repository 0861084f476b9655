#include "daemon/tuning/renew.h"

#include "daemon/crew/devices.h"
#include "daemon/runtime/db.h"
#include "daemon/runtime/log.h"
#include "daemon/tuning/device_watch.h"
#include "daemon/tuning/queue.h"
#include "daemon/tuning/upgrade.h"

#define REST_SECONDS 2.0

static bool look(struct hash *seen, struct error *err);
static struct device_watch watch = {look, REST_SECONDS};

/* The latest targets that were listed or asked for. */
static struct hash known[2 * TARGET_MAX_DEVICES];
static size_t known_count;

/* False if it was known already. */
static bool note_target(const char *hash)
{
    for (size_t i = 0; i < MIN(known_count, COUNT(known)); i++)
        if (str_eq(known[i].hex, hash))
            return false;
    memcpy(known[known_count++ % COUNT(known)].hex, hash, sizeof known->hex);
    return true;
}

static void queue_again(int64_t id, const struct target *target, json_t *problems, json_t *configs)
{
    struct error err;
    AUTO_STORED_JOB stored = {0};
    bool ok = store_load_job(db_reader(), id, &stored, &err);
    AUTO_JSON *document = ok ? upgrade_document(&stored.submission) : NULL;
    for (int urgent = 1; ok && urgent >= 0; urgent--) {
        const json_t *old = stored.submission.settings;
        AUTO_JSON *missing = json_array();
        AUTO_JSON *settings = JSON("{s:s, s:O, s:O, s:b, s:b, s:s, s:O*, s:O*}", "device", target->hash.hex,
                                   "problems", problems, "configs", configs, "only", urgent, "urgent", urgent,
                                   "cause", "driver changed", "seconds", json_object_get(old, "seconds"),
                                   "trials", urgent ? NULL : json_object_get(old, "trials"));
        struct submission submission = stored.submission;
        submission.document = document;
        submission.settings = settings;
        int64_t new_id;
        ok = queue_submit(&submission, true, &new_id, missing, &err) &&
             (new_id || FAIL(&err, ERR_NOT_FOUND, "its data files are gone"));
    }
    if (!ok)
        log_line(LEVEL_WARNING, "job %lld cannot be queued for the new driver: %s", (long long)id,
                 err.message);
}

struct renewal {
    const struct target *target;
    const json_t *present;
};

static json_t *read_outdated(struct store *store, void *context, struct error *err)
{
    const struct renewal *renewal = context;
    return store_outdated_jobs(store, renewal->target, renewal->present, err);
}

static bool renew_target(const struct target *target, const json_t *present, struct error *err)
{
    AUTO_JSON *rows = db_read_at_length(read_outdated, &(struct renewal){target, present}, err);
    for (size_t i = 0; i < json_array_size(rows) && !watch.stopped;) {
        int64_t id = json_get_int(json_array_get(rows, i), "id");
        AUTO_JSON *problems = json_array(), *configs = json_array();
        for (; json_get_int(json_array_get(rows, i), "id") == id; i++) {
            json_array_add_once(problems, json_object_get(json_array_get(rows, i), "problem"));
            json_array_add_once(configs, json_object_get(json_array_get(rows, i), "config"));
        }
        queue_again(id, target, problems, configs);
    }
    return rows;
}

static bool look(struct hash *seen, struct error *err)
{
    const struct devices *listed = devices_get(REST_SECONDS, err);
    *seen = devices_identity();
    if (!listed)
        return false;
    AUTO(free) struct devices *devices = mem_dup(listed, sizeof *listed);
    AUTO_JSON *present = json_array();
    for (size_t i = 0; i < devices->count; i++) {
        json_array_append_new(present, json_string(devices->list[i].hash.hex));
        note_target(devices->list[i].hash.hex);
    }
    if (!devices->count)
        log_line(LEVEL_WARNING, "no OpenCL device was found");
    for (size_t i = 0; i < devices->count; i++)
        if (!renew_target(&devices->list[i], present, err))
            return false;
    return true;
}

void renew_start(struct team *team)
{
    device_watch_start(&watch, team);
}

void renew_request(void)
{
    device_watch_request(&watch);
}

void renew_notice(const char *target)
{
    if (hash_is_valid(target) && note_target(target))
        renew_request();
}

void renew_stop(void)
{
    device_watch_stop(&watch);
}
