/* The methods that submit, watch and cancel jobs. */
#include "daemon/runtime/db.h"
#include "daemon/server/methods.h"
#include "daemon/tuning/queue.h"
#include "daemon/tuning/upgrade.h"

#define PROGRESS_SECONDS 0.25

/* Varlink clients send null for what they leave out. */
static json_t *object_or_empty(json_t *object)
{
    json_t *kept = json_object(), *value;
    const char *key;
    json_object_foreach (object, key, value)
        if (!json_is_null(value))
            json_object_set(kept, key, value);
    return kept;
}

static bool submit_for(const struct call *call, const struct submission *submission, bool once, int64_t *id,
                       json_t *missing, struct error *err)
{
    lock_take(&call->peer->caller->pool);
    bool ok = (!stop_requested || FAIL(err, ERR_FAILED, "the daemon is stopping")) &&
              queue_submit(submission, once, id, missing, err);
    lock_give(&call->peer->caller->pool);
    return ok;
}

json_t *method_submit(const struct call *call, struct error *err)
{
    json_t *document, *files;
    if (!call_read(call, err, "{s:o, s:o}", "job", &document, "files", &files))
        return NULL;
    if (!json_is_object(document) || !json_is_object(files)) {
        error_set(err, ERR_USAGE, "job and files must be objects");
        return NULL;
    }
    const char *name = json_get_text(call->parameters, "name");
    AUTO_JSON *data = object_or_empty(json_object_get(call->parameters, "data"));
    AUTO_JSON *settings = object_or_empty(json_object_get(call->parameters, "settings"));
    AUTO_JSON *missing = json_array();
    struct submission submission = {call->peer->uid, name ? name : "job", document, files, data, settings};
    int64_t id;
    bool ok = submit_for(call, &submission, json_get_bool(call->parameters, "once"), &id, missing, err);
    return ok ? JSON("{s:o*, s:O}", "id", id ? json_integer(id) : NULL, "missing", missing) : NULL;
}

/* Of the old settings, only those that say how to search: the rest chose other targets, problems or configs.
 */
static json_t *settings_to_continue(const json_t *old, const json_t *parameters, const json_t *place)
{
    static const char *const kept[] = {"seconds", "trials", "strategy", "seed"};
    json_t *settings = JSON("{s:O, s:[O], s:s}", "device", json_object_get(place, "target"), "problems",
                            json_object_get(place, "problem"), "cause", "going on with a search");
    for (size_t i = 0; i < COUNT(kept); i++) {
        json_t *value = json_object_get(parameters, kept[i]);
        if (!value || json_is_null(value))
            value = json_object_get(old, kept[i]);
        if (value)
            json_object_set(settings, kept[i], value);
    }
    return settings;
}

json_t *method_continue(const struct call *call, struct error *err)
{
    json_int_t result;
    if (!call_read(call, err, "{s:I}", "result", &result))
        return NULL;
    AUTO_JSON *place = store_result_place(db_reader(), call->peer->uid, result, err);
    AUTO_STORED_JOB stored = {0};
    if (!place || !store_load_job(db_reader(), json_get_int(place, "job"), &stored, err))
        return NULL;
    AUTO_JSON *document = upgrade_document(&stored.submission), *missing = json_array();
    AUTO_JSON *settings = settings_to_continue(stored.submission.settings, call->parameters, place);
    struct submission submission = stored.submission;
    submission.document = document;
    submission.settings = settings;
    int64_t id;
    bool ok = submit_for(call, &submission, false, &id, missing, err) &&
              (id || FAIL(err, ERR_NOT_FOUND,
                          "the data files of result %lld are not on this host: tune its job again",
                          (long long)result));
    return ok ? JSON("{s:I}", "id", (json_int_t)id) : NULL;
}

static json_t *find_job(const struct call *call, int64_t id, struct error *err)
{
    AUTO_JSON *reply = id > 0 ? call_query(call, "Jobs", err) : json_object();
    json_t *job = json_array_get(json_object_get(reply, "jobs"), 0);
    if (reply && !job)
        error_set(err, ERR_NOT_FOUND, "you have no job %lld: `hone jobs` lists them", (long long)id);
    return json_incref(job);
}

static json_t *final_report(const char *state, const char *error, const char *message, json_t *results)
{
    return JSON("{s:s, s:[], s:o, s:s*, s:s*}", "state", state, "tasks", "results", results, "error", error,
                "message", message);
}

static json_t *report_stored(const struct call *call, int64_t id, struct error *err)
{
    AUTO_JSON *job = find_job(call, id, err);
    json_t *results = job ? store_task_summaries(db_reader(), id, err) : NULL;
    if (!results)
        return NULL;
    return final_report(json_get_text(job, "state"), json_get_text(job, "error"),
                        json_get_text(job, "message"), results);
}

static json_t *report_live(const struct run *run)
{
    enum error_code code = run->failure.code;
    if (!run->ended)
        return JSON("{s:s, s:o, s:O}", "state", run_is_working(run) ? "running" : "queued", "tasks",
                    run_progress(run), "results", run->summaries);
    const char *state = run->suspended ? "queued" : job_state_after(code);
    return final_report(state, code ? error_name(code) : NULL, code ? run->failure.message : NULL,
                        json_incref(run->summaries));
}

json_t *method_watch(const struct call *call, struct error *err)
{
    json_int_t id;
    if (!call_read(call, err, "{s:I}", "id", &id))
        return NULL;
    AUTO(queue_release) struct run *run = queue_hold(call->peer->uid, id);
    if (!run)
        return report_stored(call, id, err);
    while (call->more && !run->ended) {
        if (!call_continue(call, report_live(run), err))
            return NULL;
        if (!run->ended)
            event_wait(&run->changed, clock_now() + PROGRESS_SECONDS);
    }
    return report_live(run);
}

json_t *method_cancel(const struct call *call, struct error *err)
{
    json_int_t id;
    if (!call_read(call, err, "{s:I}", "id", &id))
        return NULL;
    AUTO(queue_release) struct run *run = queue_hold(call->peer->uid, id);
    if (!run && call->peer->is_admin)
        run = queue_hold(OWNER_EVERYONE, id);
    AUTO_JSON *job = run ? NULL : find_job(call, id, err);
    if (run)
        queue_cancel(run);
    return run || job ? JSON("{s:b}", "cancelled", run && run->failure.code == ERR_CANCELLED) : NULL;
}

json_t *method_jobs(const struct call *call, struct error *err)
{
    json_t *reply = call_query(call, "Jobs", err);
    const json_t *jobs = json_object_get(reply, "jobs");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        AUTO(queue_release) struct run *run = queue_hold(call->peer->uid, json_get_int(job, "id"));
        if (run && run_is_working(run))
            json_object_set_new(job, "state", json_string("running"));
    }
    return reply;
}
