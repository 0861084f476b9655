#include "client/core/client.h"
#include "client/lib/library.h"
#include "common/base/clock.h"

#include <math.h>

enum { BATCH = 1024 };

/* A reply's attachment, shared by the configs that it answers. */
struct parcel {
    atomic_size_t holders;
    struct buf bytes;
};

static void parcel_release(struct parcel *parcel)
{
    if (parcel && --parcel->holders == 0) {
        buf_clear(&parcel->bytes);
        free(parcel);
    }
}
DEFINE_AUTO(struct parcel *, parcel_release)

hone_config *config_hold(const hone_config *config)
{
    hone_config *held = (hone_config *)config;
    held->holders++;
    return held;
}

void hone_config_release(hone_config *config)
{
    if (!config || --config->holders)
        return;
    plan_clear(&config->plan);
    parcel_release(config->parcel);
    request_clear(&config->request);
    free(config->json);
    free(config);
}

static struct question question_of(const hone_config *config)
{
    const struct request *request = &config->request;
    return (struct question){request->parsed->job,   request->parsed->folder, request->problem,
                             &config->target,        request->nearest,        request->reads_parameters,
                             request->binaries_only, .guarded = true};
}

/* `*responsive` turns false if the daemon is there, but stuck or senseless. */
static bool ask(struct client *client, hone_config **configs, size_t count, double deadline, bool *responsive,
                struct error *err)
{
    AUTO(free) struct question *questions = NEW_ARRAY(struct question, count);
    for (size_t i = 0; i < count; i++)
        questions[i] = question_of(configs[i]);
    AUTO_BUF parameters = {0};
    questions_write(questions, count, &parameters);
    AUTO_MESSAGE reply = {0};
    struct error trouble;
    bool answered =
        client_call_text(client, "Lookup", &parameters, CALL_ATTACHMENTS, deadline, &reply, &trouble);
    /* A daemon that starts can upgrade a database that a reader cannot use. */
    *responsive = *responsive && (answered || trouble.code == ERR_STORE);
    AUTO(parcel_release) struct parcel *parcel = NEW(struct parcel);
    *parcel = (struct parcel){1, reply.attached};
    reply.attached = (struct buf){0};
    for (size_t i = 0; i < count; i++) {
        parcel->holders++;
        configs[i]->parcel = parcel;
        const json_t *answer = answered ? json_array_get(json_object_get(reply.json, "answers"), i) : NULL;
        if (!plan_make(&questions[i], answer, &parcel->bytes,
                       answered ? "the daemon's answer is malformed" : trouble.message, &configs[i]->plan,
                       err))
            return false;
    }
    return true;
}

/* NVIDIA takes as long to describe a device as the daemon to answer, and an application has many kernels for
 * one device. Only a sub-device's handle can come to mean another. */
static bool describe(cl_device_id device, struct target *out, struct error *err)
{
    static _Thread_local cl_device_id known;
    static _Thread_local struct target description;
    if (!device || device != known) {
        if (!ocl_describe(device, &description, err))
            return false;
        cl_device_id parent = device;
        clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof parent, &parent, NULL);
        known = parent ? NULL : device;
    }
    *out = description;
    return true;
}

bool configs_look_up(const struct request *requests, size_t count, cl_device_id device, hone_config **configs,
                     struct error *err)
{
    struct target target;
    if (!describe(device, &target, err))
        return false;
    AUTO(free) hone_config **made = NEW_ARRAY(hone_config *, count);
    double seconds = INFINITY;
    for (size_t i = 0; i < count; i++) {
        made[i] = NEW(hone_config);
        made[i]->holders = 1;
        made[i]->device = device;
        made[i]->target = target;
        request_copy(&requests[i], &made[i]->request);
        seconds = fmin(seconds, 1e-3 * (double)requests[i].timeout_ms);
    }
    AUTO_CLIENT client;
    client_init(&client);
    double deadline = clock_now() + seconds;
    bool ok = true, responsive = true;
    for (size_t first = 0; ok && first < count; first += BATCH)
        ok = ask(&client, made + first, MIN(BATCH, count - first), deadline, &responsive, err);
    if (ok && responsive)
        tune_misses(made, count);
    for (size_t i = 0; i < count; i++) {
        if (ok)
            configs[i] = made[i];
        else
            hone_config_release(made[i]);
    }
    return ok;
}

struct lookup {
    const hone_job *const *jobs;
    size_t count;
    cl_device_id device;
    hone_config **configs;
};

static bool look_up(void *argument, struct error *err)
{
    const struct lookup *lookup = argument;
    AUTO(free) struct request *requests = NEW_ARRAY(struct request, lookup->count);
    bool ok = true;
    for (size_t i = 0; ok && i < lookup->count; i++)
        ok = job_snapshot(lookup->jobs[i], &requests[i], err);
    ok = ok && configs_look_up(requests, lookup->count, lookup->device, lookup->configs, err);
    for (size_t i = 0; i < lookup->count; i++)
        request_clear(&requests[i]);
    return ok;
}

cl_int hone_lookup_many(const hone_job *const *jobs, size_t count, cl_device_id device, hone_config **configs)
{
    if (count && (!jobs || !configs))
        return refuse(CL_INVALID_VALUE, "the list of jobs or of configs is NULL");
    for (size_t i = 0; i < count; i++)
        if (!jobs[i])
            return refuse_null(HONE_BAD_JOB);
    return guarded(look_up, &(struct lookup){jobs, count, device, configs});
}

hone_config *hone_lookup(const hone_job *job, cl_device_id device, cl_int *status)
{
    hone_config *config = NULL;
    cl_int result = hone_lookup_many(&job, 1, device, &config);
    return with_status(config, result, status);
}

hone_match hone_config_match(const hone_config *config)
{
    return config ? (hone_match)config->plan.match : HONE_MATCH_NONE;
}

const char *hone_config_reason(const hone_config *config)
{
    return config ? config->plan.reason : hone_last_error();
}

static cl_int find_parameter(const hone_config *config, const char *name, bool whole, struct value *out)
{
    if (!config)
        return refuse_null(HONE_BAD_JOB);
    const struct job *job = config->request.parsed->job;
    for (size_t i = 0; i < job->parameter_count; i++) {
        if (!str_eq(job->parameters[i].name, name))
            continue;
        *out = config->plan.variants->scope->slots[i];
        if (out->kind == VALUE_INT || (out->kind == VALUE_REAL && !whole))
            return CL_SUCCESS;
        return refuse(CL_INVALID_VALUE, "%s: parameters.%s: its value is not %s", job->name, name,
                      whole ? "an integer" : "a number");
    }
    return refuse(CL_INVALID_VALUE, "%s: parameters: it has no \"%s\"", job->name, name ? name : "");
}

cl_int hone_config_int(const hone_config *config, const char *name, cl_long *value)
{
    struct value found = value_int(0);
    cl_int status = find_parameter(config, name, true, &found);
    if (status == CL_SUCCESS && value)
        *value = (cl_long)found.integer;
    return status;
}

cl_int hone_config_real(const hone_config *config, const char *name, double *value)
{
    struct value found = value_int(0);
    cl_int status = find_parameter(config, name, false, &found);
    if (status == CL_SUCCESS && value)
        *value = value_number(found);
    return status;
}

static bool write_json(void *argument, struct error *err)
{
    (void)err;
    hone_config *config = argument;
    AUTO_JSON *json = plan_to_json(&config->plan);
    char *text = json_compact(json), *none = NULL;
    if (!atomic_compare_exchange_strong(&config->json, &none, text))
        free(text);
    return true;
}

const char *hone_config_json(const hone_config *config)
{
    if (config && !config->json)
        guarded(write_json, (hone_config *)config);
    return config && config->json ? config->json : "null";
}
