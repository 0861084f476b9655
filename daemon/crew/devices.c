#include "daemon/crew/devices.h"

#include "common/base/file.h"
#include "common/base/sort.h"
#include "common/target/host.h"
#include "common/wire/drivers.h"
#include "daemon/crew/process.h"
#include "daemon/runtime/folders.h"
#include "daemon/runtime/log.h"
#include "daemon/runtime/settings.h"

#include <dirent.h>

enum { MOST_BORROWED = 8 };
#define LISTING_SECONDS 60.0

static struct devices devices, own;
static double listed_at = -INFINITY;
static struct lock listing;
static struct process *lister;
static struct hash identity;
static bool stopped;
static char *missing_gpu;
struct event devices_listed;

/* By target, the record of its driver with what that was found to have: "device" and "index", or neither. */
static json_t *borrowed;
static bool doubts_borrowed;

/* `driver` is NULL for the daemon's own drivers. */
static json_t *ask_worker(const json_t *driver, struct error *err)
{
    char *cache = folders_hold_cache(0, hash_bytes("", 0).hex, err);
    AUTO_MESSAGE reply = {0};
    lister = cache && !stopped ? process_start(&(struct sandbox){cache, .driver = driver}, true, err) : NULL;
    bool ok = lister &&
              process_call(lister, JSON("{s:s}", "method", "devices"), NULL, LISTING_SECONDS, &reply, err);
    process_end(TAKE(lister));
    folders_release_cache(cache);
    if (stopped)
        error_set(err, ERR_CANCELLED, "the daemon is stopping");
    else if (!ok)
        error_set(err, ERR_DEVICE, "the devices could not be listed: %s", err->message);
    else
        return JSON("{s:O*}", "devices", json_object_get(reply.json, "devices"));
    return NULL;
}

static void read_list(const json_t *answer, struct devices *out)
{
    const json_t *found = json_object_get(answer, "devices");
    out->count = MIN(json_array_size(found), TARGET_MAX_DEVICES);
    for (size_t i = 0; i < out->count; i++)
        target_from_json(json_array_get(found, i), &out->list[i]);
}

/* The count, if it is not there. */
static size_t index_of(const struct devices *among, const char *target)
{
    size_t index = 0;
    while (index < among->count && !str_eq(among->list[index].hash.hex, target))
        index++;
    return index;
}

static int newer_first(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    return ORDER(json_get_int(b, "time"), json_get_int(a, "time"));
}

/* [{"target", "time"}] of the records whose targets the daemon's own drivers lack. */
static json_t *list_records(void)
{
    AUTO(free) char *folder = path_join(settings.places.state, DRIVERS_FOLDER);
    AUTO_JSON *records = json_array();
    DIR *dir = opendir(folder);
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        AUTO(free) char *target = mem_dup(entry->d_name, strcspn(entry->d_name, "."));
        struct stat status;
        if (hash_is_valid(target) && str_ends(entry->d_name, ".json") &&
            index_of(&own, target) == own.count && fstatat(dirfd(dir), entry->d_name, &status, 0) == 0)
            json_array_append_new(records,
                                  JSON("{s:s, s:I}", "target", target, "time", (json_int_t)status.st_mtime));
    }
    if (dir)
        closedir(dir);
    return json_array_sorted(records, newer_first);
}

static json_t *try_driver(const char *target, json_t *record)
{
    struct error err;
    AUTO_JSON *answer = ask_worker(record, &err);
    AUTO(free) struct devices *found = NEW(struct devices);
    read_list(answer, found);
    size_t index = index_of(found, target);
    if (index < found->count)
        return JSON("{s:O, s:o, s:i}", "record", record, "device", target_to_json(&found->list[index]),
                    "index", (int)index);
    log_line(LEVEL_INFO, "a program's driver, %s, cannot be used: %s", json_get_text(record, "library"),
             answer ? "in a worker it does not have the program's device" : err.message);
    return JSON("{s:O}", "record", record);
}

/* Starts a worker only for a record that is new. */
static void borrow(void)
{
    AUTO_JSON *records = list_records(), *earlier = doubts_borrowed ? NULL : json_incref(borrowed);
    doubts_borrowed = false;
    json_t *now = json_object();
    for (size_t i = 0; i < MIN(json_array_size(records), MOST_BORROWED); i++) {
        const char *target = json_get_text(json_array_get(records, i), "target");
        AUTO_JSON *record = driver_find(settings.places.state, target);
        json_t *known = json_object_get(earlier, target);
        if (record && json_equal(record, json_object_get(known, "record")))
            json_object_set(now, target, known);
        else if (record)
            json_object_set_new(now, target, try_driver(target, record));
    }
    json_decref(borrowed);
    borrowed = now;
}

static void append_borrowed(const char *target)
{
    const json_t *device = json_object_get(json_object_get(borrowed, target), "device");
    if (!device || devices.count == TARGET_MAX_DEVICES || index_of(&devices, target) < devices.count)
        return;
    target_from_json(device, &devices.list[devices.count]);
    devices.list[devices.count++].is_borrowed = true;
}

/* Borrowed devices keep their order, since turns go by a device's index. */
static void publish(bool is_fresh)
{
    AUTO(free) struct devices *before = mem_dup(&devices, sizeof devices);
    devices = own;
    for (size_t i = 0; i < before->count; i++)
        append_borrowed(before->list[i].hash.hex);
    const char *target;
    json_t *unused;
    json_object_foreach (borrowed, target, unused)
        append_borrowed(target);

    AUTO_JSON *described = json_array();
    for (size_t i = 0; i < devices.count; i++)
        json_array_append_new(described, target_to_json(&devices.list[i]));
    struct hash earlier = identity;
    identity = hash_json(described);
    if (is_fresh || !str_eq(earlier.hex, identity.hex))
        event_notify(&devices_listed);
}

static bool list_own(struct error *err)
{
    AUTO_JSON *answer = ask_worker(NULL, err);
    /* The worker may have been killed. */
    if (!answer && strstr(err->message, "SIGKILL"))
        answer = ask_worker(NULL, err);
    if (!answer)
        return false;
    read_list(answer, &own);
    AUTO(free) char *missing = host_missing_gpu(PCI_FOLDER, own.list, own.count);
    if (missing && !missing_gpu)
        log_line(LEVEL_WARNING, "%s", missing);
    free(missing_gpu);
    missing_gpu = TAKE(missing);
    /* With no device, look again each time: someone may be installing a driver. */
    listed_at = own.count ? clock_now() : -INFINITY;
    return true;
}

const struct devices *devices_get(double seconds, struct error *err)
{
    double asked_at = clock_now();
    lock_take(&listing);
    bool is_stale = !isfinite(listed_at) || listed_at < asked_at - seconds;
    bool ok = !is_stale || list_own(err);
    if (ok) {
        borrow();
        publish(is_stale);
    }
    lock_give(&listing);
    return ok ? &devices : NULL;
}

json_t *devices_driver(const struct target *target, size_t *index)
{
    const json_t *found = target->is_borrowed ? json_object_get(borrowed, target->hash.hex) : NULL;
    *index = json_get_int(found, "index");
    return json_incref(json_object_get(found, "record"));
}

const char *devices_missing_gpu(void)
{
    return missing_gpu;
}

struct hash devices_identity(void)
{
    return identity;
}

void devices_doubt(void)
{
    listed_at = -INFINITY;
    doubts_borrowed = true;
}

void devices_stop(void)
{
    stopped = true;
    if (lister)
        process_abort(lister);
}
