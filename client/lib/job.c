#include "client/lib/library.h"

#include "common/base/file.h"

#include <math.h>

enum { DEFAULT_TIMEOUT_MS = 200 };

struct hone_job {
    pthread_mutex_t mutex; /* nothing that can jump to the rescue runs under it */
    struct request request;
};

void request_copy(const struct request *from, struct request *to)
{
    *to = *from;
    to->parsed->holders++;
    json_incref(to->problem);
}

void request_clear(struct request *request)
{
    json_decref(request->problem);
    if (request->parsed && --request->parsed->holders == 0) {
        job_free(request->parsed->job);
        free(request->parsed->folder);
        free(request->parsed);
    }
    *request = (struct request){0};
}

void job_snapshot(const hone_job *job, struct request *out)
{
    pthread_mutex_lock((pthread_mutex_t *)&job->mutex);
    request_copy(&job->request, out);
    pthread_mutex_unlock((pthread_mutex_t *)&job->mutex);
}

struct opening {
    const char *path, *text, *folder;
    hone_job *job;
};

static bool open_job(void *argument, struct error *err)
{
    struct opening *opening = argument;
    if (!opening->path && !opening->text)
        return FAIL(err, ERR_USAGE, "the job's path or text is NULL");
    AUTO(free)
    char *given =
        opening->path ? path_folder(opening->path) : str_dup(opening->folder ? opening->folder : ".");
    struct job *job = opening->path ? job_open(opening->path, err)
                                    : job_parse("job", opening->text, strlen(opening->text), given, err);
    if (!job)
        return false;
    struct parsed *parsed = NEW(struct parsed);
    char *real = realpath(given, NULL);
    *parsed = (struct parsed){1, job, real ? real : TAKE(given)};
    opening->job = NEW(hone_job);
    *opening->job = (hone_job){PTHREAD_MUTEX_INITIALIZER,
                               {parsed, json_incref(json_array_get(job->problems, 0)), DEFAULT_TIMEOUT_MS}};
    return true;
}

hone_job *hone_job_open(const char *path, cl_int *status)
{
    struct opening opening = {path};
    cl_int result = guarded(open_job, &opening);
    return with_status(opening.job, result, status);
}

hone_job *hone_job_parse(const char *text, const char *folder, cl_int *status)
{
    struct opening opening = {NULL, text, folder};
    cl_int result = guarded(open_job, &opening);
    return with_status(opening.job, result, status);
}

void hone_job_release(hone_job *job)
{
    if (job)
        request_clear(&job->request);
    free(job);
}

/* Takes `value`. Jansson reports a lack of memory by itself, so this needs no rescue. */
static cl_int set_problem(hone_job *job, const char *name, json_t *value)
{
    AUTO_JSON *owned = value;
    if (!job || !name)
        return refuse_null(CL_INVALID_VALUE);
    pthread_mutex_lock(&job->mutex);
    bool known = json_object_get(job->request.problem, name);
    AUTO_JSON *problem = known ? json_copy(job->request.problem) : NULL;
    bool changed = json_object_set(problem, name, owned) == 0;
    if (changed) {
        json_t *old = job->request.problem;
        job->request.problem = problem;
        problem = old;
    }
    pthread_mutex_unlock(&job->mutex);
    if (!known)
        return refuse(HONE_BAD_JOB, "%s: problem: it has no \"%s\"", job->request.parsed->job->name, name);
    return changed ? CL_SUCCESS : refuse(CL_OUT_OF_HOST_MEMORY, "out of memory");
}

cl_int hone_job_set_problem(hone_job *job, const char *name, cl_long value)
{
    return set_problem(job, name, json_integer(value));
}

cl_int hone_job_set_problem_real(hone_job *job, const char *name, double value)
{
    if (!isfinite(value))
        return refuse(CL_INVALID_VALUE, "a problem's value must be finite");
    /* 1024.0 and 1024 are one problem. */
    return set_problem(job, name,
                       value == floor(value) && fabs(value) < 0x1p63 ? json_integer((json_int_t)value)
                                                                     : json_real(value));
}

cl_int hone_job_set_option(hone_job *job, hone_option option, cl_long value)
{
    if (!job)
        return refuse_null(CL_INVALID_VALUE);
    struct request *request = &job->request;
    bool *flag = option == HONE_ACCEPT_NEAREST     ? &request->nearest
                 : option == HONE_READS_PARAMETERS ? &request->reads_parameters
                 : option == HONE_TUNE_ON_MISS     ? &request->tune_on_miss
                                                   : NULL;
    if (value < 0 || (!flag && option != HONE_TIMEOUT_MS))
        return refuse(CL_INVALID_VALUE, "option %d cannot be set to %lld", (int)option, (long long)value);
    pthread_mutex_lock(&job->mutex);
    if (flag)
        *flag = value;
    else
        request->timeout_ms = value;
    pthread_mutex_unlock(&job->mutex);
    return CL_SUCCESS;
}
