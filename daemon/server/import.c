/* Importing staged bundles: verify each, merge them all in one transaction, queue the races, and reply. The
 * first two run on the thread pool. Whatever grows with the bundles is kept in the staging's folder. */
#include "common/base/file.h"
#include "daemon/runtime/db.h"
#include "daemon/runtime/folders.h"
#include "daemon/runtime/log.h"
#include "daemon/server/bundle_merge.h"
#include "daemon/server/methods.h"
#include "daemon/tuning/contend.h"
#include "daemon/tuning/renew.h"
#include "daemon/tuning/upgrade.h"

enum { PAGE_LINES = 50 };

/* They would queue for the database anyway, and this way only one has a thread and memory. */
static struct lock importing;

struct import {
    const struct call *call;
    struct staging *staging;
    json_t *missing; /* NULL if the data files are in the bundles, and do not come by Upload */
    char *data_folder;
    struct bundle_layout *layouts;
    struct merging merging;
    FILE *races;
};

static void import_clear(struct import *import)
{
    FILE *streams[] = {import->merging.results, import->merging.disputes, import->races};
    for (size_t i = 0; i < COUNT(streams); i++)
        if (streams[i])
            fclose(streams[i]);
    free(import->layouts);
    free(import->data_folder);
    staging_clear(import->staging);
}

static bool open_stream(const struct import *import, const char *name, FILE **out, struct error *err)
{
    AUTO(free) char *path = staging_path(import->staging, name);
    *out = fopen(path, "w+e");
    return *out || FAIL_ERRNO(err, path);
}

/* Turns from writing it to reading it. */
static bool rewind_stream(const struct import *import, FILE *stream, struct error *err)
{
    return (fflush(stream) == 0 && !ferror(stream) && fseek(stream, 0, SEEK_SET) == 0) ||
           FAIL_ERRNO(err, import->staging->folder);
}

/* NULL at the end. */
static json_t *read_line(FILE *stream)
{
    AUTO(free) char *line = NULL;
    return getline(&line, &(size_t){0}, stream) > 0 ? json_loads(line, 0, NULL) : NULL;
}

static bool prepare(struct import *import, struct error *err)
{
    import->merging = (struct merging){db_writer(), import->call->peer->uid, import->call->link->fd};
    import->layouts = NEW_ARRAY(struct bundle_layout, import->staging->bundle_count);
    import->data_folder = staging_path(import->staging, "data");
    return folder_make(import->data_folder, err) &&
           open_stream(import, "results", &import->merging.results, err) &&
           open_stream(import, "disputes", &import->merging.disputes, err) &&
           open_stream(import, "races", &import->races, err);
}

typedef bool bundle_work(struct import *import, struct json_file *file, struct bundle_layout *layout,
                         struct error *err);

static bool for_each_bundle(struct import *import, bundle_work *work, struct error *err)
{
    for (size_t i = 0; i < import->staging->bundle_count; i++) {
        AUTO(free) char *path = staging_bundle_path(import->staging, i),
                        *name = staging_bundle_name(import->staging, i);
        SCOPED(json_file_close) struct json_file file = {-1};
        if (!merging_check_client(&import->merging, err) || !json_file_open(path, &file, err) ||
            !work(import, &file, &import->layouts[i], err))
            return FAIL_AT(err, "%s", name);
    }
    return true;
}

static bool verify_bundle(struct import *import, struct json_file *file, struct bundle_layout *layout,
                          struct error *err)
{
    if (!bundle_file_survey(file, layout, err))
        return false;
    if (import->missing)
        return bundle_file_missing(file, layout, import->merging.owner, import->missing, err);
    return bundle_file_extract(file, layout, import->merging.owner, import->data_folder, err);
}

static bool verify(struct import *import, struct error *err)
{
    if (!prepare(import, err) || !for_each_bundle(import, verify_bundle, err))
        return false;
    int64_t bytes = folders_size(import->data_folder);
    return !bytes || folders_check_data_room(import->merging.owner, bytes, err);
}

static bool merge_bundle(struct import *import, struct json_file *file, struct bundle_layout *layout,
                         struct error *err)
{
    return bundle_merge(&import->merging, file, layout, err);
}

/* The data files go in last, and before the commit: no result may lack them, and a failure leaves none. */
static bool merge(struct import *import, struct error *err)
{
    struct merging *merging = &import->merging;
    return for_each_bundle(import, merge_bundle, err) && rewind_stream(import, merging->results, err) &&
           rewind_stream(import, merging->disputes, err) && merging_check_client(merging, err) &&
           folders_adopt_data(merging->owner, import->data_folder, err);
}

struct stage {
    bool (*run)(struct import *, struct error *);
    struct import *import;
    struct error *err;
    bool ok;
};

static void run_stage(void *argument)
{
    struct stage *stage = argument;
    stage->ok = stage->run(stage->import, stage->err);
}

static bool off_the_loop(bool (*run)(struct import *, struct error *), struct import *import,
                         struct error *err)
{
    struct stage stage = {run, import, err};
    fiber_offload(run_stage, &stage);
    return stage.ok;
}

struct racing {
    struct import *import;
    int64_t job_id;
    struct job *job; /* that one, without its sources */
    json_t *told;    /* the races so far, by hash: several studies can come to the same one */
};

static void racing_clear(struct racing *racing)
{
    job_free(racing->job);
    json_decref(racing->told);
}

static bool load_job(struct racing *racing, int64_t id, struct error *err)
{
    AUTO_STORED_JOB stored = {0};
    if (id == racing->job_id)
        return true;
    if (!store_load_job(db_reader(), id, &stored, err))
        return false;
    job_free(racing->job);
    racing->job = job_from_json(stored.submission.name, stored.submission.document, NULL, err);
    racing->job_id = id;
    return racing->job;
}

static bool queue_race(struct racing *racing, const json_t *dispute, struct error *err)
{
    if (!load_job(racing, json_get_int(dispute, "job_id"), err))
        return false;
    json_t *race = json_object_get(dispute, "race");
    struct imported_study study = {{racing->import->merging.owner},
                                   racing->job,
                                   .problem = json_object_get(race, "problem"),
                                   .kernel_id = json_get_int(dispute, "kernel_id"),
                                   .target_id = json_get_int(dispute, "target_id")};
    snprintf(study.target.hash.hex, sizeof study.target.hash.hex, "%s", json_get_text(dispute, "target"));
    if (!contend(&study, race, err))
        return false;
    AUTO_JSON *what = JSON("[I, I, O]", (json_int_t)study.kernel_id, (json_int_t)study.target_id, race);
    struct hash identity = hash_json(what);
    if (!json_object_get(race, "configs") || json_object_get(racing->told, identity.hex))
        return true;
    json_object_set_new(racing->told, identity.hex, json_true());
    json_dumpf(race, racing->import->races, JSON_COMPACT);
    fputc('\n', racing->import->races);
    return true;
}

static bool queue_races(struct import *import, struct error *err)
{
    SCOPED(racing_clear) struct racing racing = {import, .told = json_object()};
    for (;; fiber_yield()) {
        AUTO_JSON *dispute = read_line(import->merging.disputes);
        if (!dispute)
            return rewind_stream(import, import->races, err);
        if (stop_requested)
            return FAIL(err, ERR_FAILED, "the daemon is stopping");
        if (!queue_race(&racing, dispute, err))
            return false;
    }
}

/* Stores nothing while data files are missing. */
static bool carry_out(struct import *import, struct error *err)
{
    lock_take(&importing);
    bool ok = (!stop_requested || FAIL(err, ERR_FAILED, "the daemon is stopping")) &&
              off_the_loop(verify, import, err) &&
              (json_array_size(import->missing) || DB_WRITE_BULK(off_the_loop(merge, import, err), err));
    lock_give(&importing);
    if (!ok || json_array_size(import->missing))
        return ok;
    log_line(LEVEL_INFO, "user %lld imported %lld results", (long long)import->merging.owner,
             (long long)import->merging.result_count);
    /* Some may be for this device under another driver. */
    renew_request();
    upgrade_request();
    return queue_races(import, err) || FAIL_AT(err, "the bundles were imported, but a race was not queued");
}

/* Appends up to a page of the stream's lines, and says whether there were any. */
static bool read_page(FILE *stream, json_t *list)
{
    size_t count = 0;
    while (stream && count < PAGE_LINES && json_array_append_new(list, read_line(stream)) == 0)
        count++;
    fiber_yield();
    return count;
}

static bool send_pages(const struct call *call, const char *key, FILE *stream, struct error *err)
{
    for (;;) {
        AUTO_JSON *page = json_array();
        if (!read_page(stream, page))
            return true;
        if (!call_continue(call, JSON("{s:O}", key, page), err))
            return false;
    }
}

json_t *method_stage(const struct call *call, struct error *err)
{
    const char *name = json_get_text(call->parameters, "name");
    return staging_add(call->staging, call->peer->caller, name, call->attached, err) ? json_object() : NULL;
}

json_t *method_import_staged(const struct call *call, struct error *err)
{
    SCOPED(import_clear) struct import import = {call, call->staging};
    if (!call->more || !call->staging->bundle_count) {
        error_set(err, ERR_USAGE, "ImportStaged must be called with \"more\", after Stage");
        return NULL;
    }
    bool ok = carry_out(&import, err) && send_pages(call, "results", import.merging.results, err) &&
              send_pages(call, "races", import.races, err);
    return ok ? JSON("{s:I}", "trials", (json_int_t)import.merging.trial_count) : NULL;
}

struct dump {
    const json_t *value;
    struct buf text;
};

static void dump_now(void *argument)
{
    struct dump *dump = argument;
    json_append(&dump->text, dump->value);
}

static bool stage_values(struct staging *staging, struct caller *caller, const json_t *bundles,
                         struct error *err)
{
    if (!json_is_array(bundles))
        return FAIL(err, ERR_USAGE, "bundles: must be a list");
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(bundles); i++) {
        struct dump dump = {json_array_get(bundles, i)};
        const char *name = json_get_text(dump.value, "name");
        lock_take(&caller->pool);
        fiber_offload(dump_now, &dump);
        lock_give(&caller->pool);
        ok = staging_add(staging, caller, name ? name : "bundle", &dump.text, err);
        buf_clear(&dump.text);
    }
    return ok;
}

static json_t *read_all(FILE *stream)
{
    json_t *list = json_array();
    while (read_page(stream, list))
        continue;
    return list;
}

json_t *method_import(const struct call *call, struct error *err)
{
    struct staging staging = {0};
    AUTO_JSON *missing = json_array();
    SCOPED(import_clear) struct import import = {call, &staging, missing};
    if (!stage_values(&staging, call->peer->caller, json_object_get(call->parameters, "bundles"), err) ||
        (staging.bundle_count && !carry_out(&import, err)))
        return NULL;
    return JSON("{s:O, s:o, s:I, s:o}", "missing", missing, "results", read_all(import.merging.results),
                "trials", (json_int_t)import.merging.trial_count, "races", read_all(import.races));
}
