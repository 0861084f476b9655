/* Handing jobs to the daemon: at the application's word, or after a miss. */
#include "client/core/client.h"
#include "client/lib/library.h"
#include "common/base/clock.h"

/* For each exchange. A cancel waits for a trial to be broken off, and an upload for the disk. */
#define PATIENCE_SECONDS 60.0

/* The request's job, with a data file for each argument whose contents the application gave. */
static struct job *job_with_data(const struct request *request, json_t *files, struct error *err)
{
    const struct job *job = request->parsed->job;
    AUTO_JSON *document = mem_must(json_deep_copy(job->document));
    for (size_t i = 0; i < job->arg_count; i++) {
        json_t *bytes = json_object_get(request->data, job->args[i].name);
        if (!bytes)
            continue;
        AUTO(free) char *file = str_format("%s (from the application)", job->args[i].name);
        json_object_set(files, file, bytes);
        json_object_set_new(json_array_get(json_object_get(document, "args"), i), "fill",
                            JSON("{s:s}", "file", file));
    }
    AUTO(job_free) struct job *made =
        job_from_json(job->name, document, &(struct source_files){job->files}, err);
    if (made && !str_eq(made->shape.hex, job->shape.hex)) {
        error_set(err, ERR_BAD_JOB, "%s: data cannot stand for a fill that reads a parameter", job->name);
        return NULL;
    }
    return TAKE(made);
}

static bool submit(struct client *client, const struct request *request, json_t *settings, bool once,
                   int64_t *number, struct error *err)
{
    AUTO_JSON *files = json_object();
    AUTO(job_free) struct job *filled = request->data ? job_with_data(request, files, err) : NULL;
    struct outgoing outgoing = {filled ? filled : request->parsed->job, request->parsed->folder, settings,
                                once, files};
    return (filled || !request->data) && client_submit(client, &outgoing, PATIENCE_SECONDS, number, err);
}

/* Takes a list of held configs that ends in NULL. */
static void release_all(hone_config **configs)
{
    for (hone_config **config = configs; *config; config++)
        hone_config_release(*config);
    free(configs);
}
DEFINE_AUTO(hone_config **, release_all)

static bool queue_misses(void *argument, struct error *err)
{
    AUTO(release_all) hone_config **configs = argument;
    AUTO_CLIENT client;
    client_init(&client);
    for (hone_config **config = configs; *config; config++) {
        if (!client_connect_or_start(&client, err))
            return false;
        const struct request *request = &(*config)->request;
        AUTO_JSON *settings = JSON("{s:s, s:[O], s:s}", "device", (*config)->target.hash.hex, "problems",
                                   request->problem, "cause", "first launch");
        int64_t number;
        /* A daemon checks borrowed results by itself as it starts. */
        if ((*config)->plan.match != MATCH_BORROWED)
            submit(&client, request, settings, true, &number, err);
    }
    return true;
}

void tune_misses(hone_config *const *configs, size_t count)
{
    hone_config **missed = NULL;
    size_t missed_count = 0;
    for (size_t i = 0; i < count; i++)
        if (configs[i]->request.tune_on_miss && configs[i]->plan.match != MATCH_EXACT)
            PUSH(missed, missed_count) = config_hold(configs[i]);
    if (!missed_count)
        return;
    PUSH(missed, missed_count) = NULL;
    if (!background_run(queue_misses, missed, false))
        release_all(missed);
}

struct submission {
    const hone_job *job;
    cl_device_id device;
    const char *settings;
    int64_t number;
};

static bool tune(void *argument, struct error *err)
{
    struct submission *submission = argument;
    AUTO_REQUEST request = {0};
    struct target target;
    if (!job_snapshot(submission->job, &request, err) ||
        (submission->device && !ocl_describe(submission->device, &target, err)))
        return false;
    json_error_t slip;
    AUTO_JSON *settings =
        json_loads(submission->settings ? submission->settings : "{}", JSON_REJECT_DUPLICATES, &slip);
    if (!json_is_object(settings))
        return FAIL(err, ERR_USAGE, "settings: %s", settings ? "must be an object" : slip.text);
    if (submission->device)
        json_object_set_new(settings, "device", json_string(target.hash.hex));
    const struct job *job = request.parsed->job;
    if (request.problem != json_array_get(job->problems, 0))
        json_object_set_new(settings, "problems", JSON("[O]", request.problem));
    AUTO_CLIENT client;
    client_init(&client);
    return job_validate_problem(job, request.problem, err) &&
           submit(&client, &request, settings, false, &submission->number, err);
}

cl_int hone_tune(const hone_job *job, cl_device_id device, const char *settings, cl_long *number)
{
    struct submission submission = {job, device, settings};
    cl_int status = job ? guarded(tune, &submission) : refuse_null(HONE_BAD_JOB);
    if (status == CL_SUCCESS && number)
        *number = submission.number;
    return status;
}

struct job_call {
    const char *method;
    cl_long number;
    char **reply; /* may be NULL */
};

static bool call_on_job(void *argument, struct error *err)
{
    const struct job_call *call = argument;
    AUTO_CLIENT client;
    client_init(&client);
    AUTO_MESSAGE reply = {0};
    if (!client_connect_or_start(&client, err) ||
        !client_call(&client, call->method, JSON("{s:I}", "id", (json_int_t)call->number), 0,
                     clock_now() + PATIENCE_SECONDS, &reply, err))
        return false;
    if (call->reply)
        *call->reply = json_compact(reply.json);
    return true;
}

cl_int hone_watch(cl_long number, char **report)
{
    return guarded(call_on_job, &(struct job_call){"Watch", number, report});
}

cl_int hone_cancel(cl_long number)
{
    return guarded(call_on_job, &(struct job_call){"Cancel", number});
}
