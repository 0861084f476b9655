#include "daemon/tuning/upgrade.h"

#include "common/store/unexamined.h"
#include "daemon/crew/devices.h"
#include "daemon/runtime/db.h"
#include "daemon/runtime/log.h"
#include "daemon/tuning/device_watch.h"
#include "daemon/tuning/queue.h"

/* The job ends when its few configs have been tried, so this only has to be enough. */
#define EXAMINING_SECONDS 300.0

static bool examine_all(struct hash *seen, struct error *err);
static struct device_watch watch = {examine_all};

/* An import or a new driver changes the cause, and publishing changes the name. */
json_t *upgrade_document(const struct submission *submission)
{
    json_t *document = mem_must(json_copy(submission->document));
    bool was_captured = str_eq(json_get_text(submission->settings, "cause"), "hone run") ||
                        str_ends(submission->name, " (captured)");
    if (was_captured && !json_object_get(document, "captured"))
        json_object_update_missing_new(document, JSON("{s:b, s:s}", "captured", true, "tolerance", "exact"));
    return document;
}

/* `row` is one of store_unexamined's. */
static bool submit(const json_t *row, int64_t *id, struct error *err)
{
    AUTO_STORED_JOB stored = {0};
    if (!store_load_job(db_reader(), json_get_int(row, "job"), &stored, err))
        return false;
    AUTO_JSON *document = upgrade_document(&stored.submission), *missing = json_array();
    AUTO_JSON *settings =
        JSON("{s:O, s:[O], s:O, s:b, s:b, s:f, s:i, s:s}", "device", json_object_get(row, "target"),
             "problems", json_object_get(row, "problem"), "examine", json_object_get(row, "results"), "only",
             true, "urgent", json_get_bool(row, "withheld"), "seconds", EXAMINING_SECONDS, "trials", 0,
             "cause", "examining an old result");
    struct submission submission = stored.submission;
    submission.document = document;
    submission.settings = settings;
    return queue_submit(&submission, false, id, missing, err) &&
           (*id || FAIL(err, ERR_NOT_FOUND, "its data files are not on this host"));
}

static bool examine(const json_t *row, struct error *err)
{
    int64_t id = json_get_int(row, "examiner");
    if (!id && !submit(row, &id, err))
        return false;
    AUTO(queue_release) struct run *run = queue_hold(json_get_int(row, "owner"), id);
    while (run && !run->ended)
        event_wait(&run->changed, INFINITY);
    if (run && run->failure.code)
        *err = run->failure;
    return !run || !run->failure.code;
}

static bool is_present(const struct devices *devices, const char *target)
{
    for (size_t i = 0; i < devices->count; i++)
        if (str_eq(devices->list[i].hash.hex, target))
            return true;
    return false;
}

static bool note_obstacle(const json_t *row, const struct error *obstacle, struct error *err)
{
    log_line(LEVEL_WARNING, "a result of job %lld cannot be examined: %s",
             (long long)json_get_int(row, "job"), obstacle->message);
    return DB_WRITE(store_set_obstacle(db_writer(), json_object_get(row, "results"), obstacle, err), err);
}

static json_t *read_unexamined(struct store *store, void *context, struct error *err)
{
    (void)context;
    return store_unexamined(store, err);
}

static bool examine_all(struct hash *seen, struct error *err)
{
    AUTO_JSON *rows = db_read_at_length(read_unexamined, NULL, err);
    const struct devices *listed = json_array_size(rows) ? devices_get(DEVICE_LIST_SECONDS, err) : NULL;
    *seen = devices_identity();
    if (!listed)
        return rows && !json_array_size(rows);
    AUTO(free) struct devices *devices = mem_dup(listed, sizeof *listed);
    /* What an import brings may be more pressing than what is left here. */
    for (size_t i = 0; i < json_array_size(rows) && !watch.stopped && !watch.wanted; i++) {
        const json_t *row = json_array_get(rows, i);
        struct error obstacle;
        if (!is_present(devices, json_get_text(row, "target")) || examine(row, &obstacle))
            continue;
        if (!watch.stopped && obstacle.code != ERR_CANCELLED && !note_obstacle(row, &obstacle, err))
            return false;
    }
    return true;
}

void upgrade_start(struct team *team)
{
    device_watch_start(&watch, team);
}

void upgrade_request(void)
{
    device_watch_request(&watch);
}

void upgrade_stop(void)
{
    device_watch_stop(&watch);
}
