/* The Import method: check every bundle, merge them in one transaction, then queue the races. */
#include "daemon/runtime/db.h"
#include "daemon/runtime/folders.h"
#include "daemon/runtime/log.h"
#include "daemon/server/bundles.h"
#include "daemon/server/methods.h"
#include "daemon/tuning/contend.h"
#include "daemon/tuning/renew.h"
#include "daemon/tuning/upgrade.h"

struct import {
    const json_t *bundles;
    int64_t owner;
    struct bundle_contents contents;
    json_t *missing, *results, *races;
    int64_t trials;
    struct error *err;
    bool ok;
};

static void note_missing(struct import *import, const json_t *files)
{
    for (size_t i = 0; i < json_array_size(files); i++) {
        json_t *hash = json_object_get(json_array_get(files, i), "hash");
        if (!folders_claim_data(import->owner, json_string_value(hash)))
            json_array_append(import->missing, hash);
    }
}

static void read_bundles(void *argument)
{
    struct import *import = argument;
    import->ok = true;
    for (size_t i = 0; import->ok && i < json_array_size(import->bundles); i++) {
        json_t *bundle = json_array_get(import->bundles, i);
        const char *name = json_get_text(bundle, "name");
        import->ok = bundle_contents_add(&import->contents, bundle, import->owner, import->err) ||
                     FAIL_AT(import->err, "%s", name ? name : "bundle");
        if (import->ok)
            note_missing(import, json_object_get(bundle, "data"));
    }
}

static json_t *describe(const struct imported_study *imported)
{
    return JSON("{s:s, s:s, s:s, s:O}", "kernel", imported->job->kernel, "device", imported->target.name,
                "driver", imported->target.driver_version, "problem", imported->problem);
}

static bool merge_study(struct import *import, struct bundled_study *bundled, struct error *err)
{
    if (!store_merge_study(db_writer(), &bundled->imported, err))
        return false;
    for (size_t i = 0; i < json_array_size(bundled->trials); i++)
        if (!store_merge_trial(db_writer(), &bundled->imported, json_array_get(bundled->trials, i),
                               &import->trials, err))
            return false;
    for (size_t i = 0; i < json_array_size(bundled->results); i++) {
        const json_t *result = json_array_get(bundled->results, i);
        const char *action = store_merge_result(db_writer(), &bundled->imported, result, err);
        if (!action)
            return false;
        json_t *entry = describe(&bundled->imported);
        json_object_update_new(
            entry,
            JSON("{s:s, s:O, s:f, s:O}", "action", action, "config",
                 json_object_get(json_array_get(json_object_get(result, "variants"), 0), "config"), "speedup",
                 json_get_number(result, "baseline_ms") / json_get_number(result, "best_ms"),
                 "reads_parameters", json_object_get(result, "reads_parameters")));
        json_array_append_new(import->results, entry);
    }
    return true;
}

static void merge_now(void *argument)
{
    struct import *import = argument;
    for (size_t i = 0; import->ok && i < import->contents.study_count; i++)
        import->ok = merge_study(import, &import->contents.studies[i], import->err);
}

static bool merge_studies(struct import *import)
{
    fiber_offload(merge_now, import);
    return import->ok;
}

static bool queue_races(struct import *import, struct error *err)
{
    AUTO_JSON *seen = json_object();
    for (size_t i = 0; i < import->contents.study_count; i++) {
        const struct imported_study *imported = &import->contents.studies[i].imported;
        AUTO(free) char *place = str_format("%s %s %s %d", imported->job->key.hex, imported->target.hash.hex,
                                            hash_json(imported->problem).hex, imported->job->objective);
        if (json_object_get(seen, place))
            continue;
        json_object_set_new(seen, place, json_true());
        AUTO_JSON *race = describe(imported);
        if (!contend(imported, race, err))
            return FAIL_AT(err, "the bundles were imported, but a race was not queued");
        if (json_object_get(race, "configs"))
            json_array_append(import->races, race);
        fiber_yield();
    }
    return true;
}

static bool carry_out(struct import *import, struct error *err)
{
    if (!json_is_array(import->bundles))
        return FAIL(err, ERR_USAGE, "bundles: must be a list");
    fiber_offload(read_bundles, import);
    if (!import->ok || json_array_size(import->missing))
        return import->ok;
    if (!DB_WRITE(merge_studies(import), err))
        return false;
    log_line(LEVEL_INFO, "user %lld imported %zu results", (long long)import->owner,
             json_array_size(import->results));
    /* Some may be for this device under another driver. */
    renew_request();
    upgrade_request();
    return queue_races(import, err);
}

json_t *method_import(const struct call *call, struct error *err)
{
    AUTO_JSON *missing = json_array(), *results = json_array(), *races = json_array();
    struct import import = {json_object_get(call->parameters, "bundles"),
                            call->peer->uid,
                            .missing = missing,
                            .results = results,
                            .races = races,
                            .err = err};
    lock_take(&call->peer->caller->pool);
    bool ok = (!stop_requested || FAIL(err, ERR_FAILED, "the daemon is stopping")) && carry_out(&import, err);
    lock_give(&call->peer->caller->pool);
    bundle_contents_clear(&import.contents);
    return ok ? JSON("{s:O, s:O, s:I, s:O}", "missing", missing, "results", results, "trials",
                     (json_int_t)import.trials, "races", races)
              : NULL;
}
