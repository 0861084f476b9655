#include "daemon/tuning/admission.h"

#include "daemon/runtime/db.h"
#include "daemon/runtime/fiber.h"
#include "daemon/runtime/folders.h"
#include "daemon/runtime/settings.h"
#include "daemon/tuning/choices.h"

enum {
    /* Each takes four of a process's 65,530 memory mappings. */
    ALL_JOBS = 8192,
    ASSURED_JOBS = 16,
    USER_MIB = 512, /* of the text of one user's queued jobs */
    LONGEST_NAME = 4096,
};
/* So that a job which fails is not queued again at every start of its application. */
#define ONCE_SECONDS 3600.0

struct reading {
    const struct submission *submission;
    struct error *err;
    struct job *job;
    size_t bytes;
};

static void read_now(void *argument)
{
    struct reading *reading = argument;
    const struct submission *submission = reading->submission;
    const json_t *parts[] = {submission->document, submission->files, submission->data, submission->settings};
    for (size_t i = 0; i < COUNT(parts); i++)
        reading->bytes += json_dumpb(parts[i], NULL, 0, JSON_COMPACT);
    reading->job = job_from_json(submission->name, submission->document,
                                 &(struct source_files){submission->files}, reading->err);
    if (reading->job && !job_validate(reading->job, reading->err))
        job_free(TAKE(reading->job));
}

bool admission_read(const struct submission *submission, struct applicant *out, struct error *err)
{
    struct reading reading = {submission, err};
    fiber_offload(read_now, &reading);
    if (!reading.job)
        return false;
    *out = (struct applicant){reading.job, reading.bytes};
    return true;
}

static bool check_file(const struct submission *submission, const char *name, json_t *missing,
                       struct error *err)
{
    const char *hash = json_get_text(submission->data, name);
    if (!hash)
        return FAIL(err, ERR_BAD_JOB, "%s: the data file %s did not come with the job", submission->name,
                    name);
    if (!folders_claim_data(submission->owner, hash))
        json_array_append_new(missing, json_string(hash));
    return true;
}

static bool check_data(const struct submission *submission, const struct job *job, json_t *missing,
                       struct error *err)
{
    const char *name;
    json_t *hash;
    json_object_foreach (submission->data, name, hash)
        if (!hash_is_valid(json_string_value(hash)) ||
            json_object_size(submission->data) > 2 * job->arg_count * job->sample_count)
            return FAIL(err, ERR_USAGE, "data: must map each data file's name to its hash");
    AUTO_JSON *names = job_data_files(job);
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at))
        if (!check_file(submission, json_object_iter_key(at), missing, err))
            return false;
    return true;
}

/* A launch cannot be broken off for another user's turn. */
static bool check_timeouts(const struct job *job, struct error *err)
{
    return !(fmax(job->run_timeout, job->build_timeout) > settings.max_timeout) ||
           FAIL(err, ERR_LIMIT, "%s: timeout: this daemon's limit is %g seconds (max-timeout)", job->name,
                settings.max_timeout);
}

static bool check_choices(const struct submission *submission, const struct job *job, struct hash *identity,
                          struct error *err)
{
    struct choices choices;
    if (!choices_read(submission->settings, job, &choices, err))
        return false;
    AUTO_JSON *what = JSON("[s, s, O, s?, b]", job->key.hex, job->shape.hex, choices.problems, choices.device,
                           choices.only);
    *identity = hash_json(what);
    return true;
}

bool admission_check(const struct submission *submission, struct applicant *out, json_t *missing,
                     struct error *err)
{
    if (strlen(submission->name) > LONGEST_NAME)
        return FAIL(err, ERR_LIMIT, "name: longer than the limit of %d bytes", LONGEST_NAME);
    struct applicant applicant;
    if (!admission_read(submission, &applicant, err))
        return false;
    if (!check_timeouts(applicant.job, err) ||
        !check_choices(submission, applicant.job, &applicant.identity, err) ||
        !check_data(submission, applicant.job, missing, err)) {
        job_free(applicant.job);
        return false;
    }
    *out = applicant;
    return true;
}

static bool check_room(struct queue_usage usage, size_t bytes, struct error *err)
{
    if ((double)usage.own_jobs >= settings.max_jobs)
        return FAIL(err, ERR_LIMIT,
                    "you have %zu jobs in the queue, which is the limit (max-jobs): wait, or cancel some",
                    usage.own_jobs);
    if (usage.all_jobs >= ALL_JOBS && usage.own_jobs >= ASSURED_JOBS)
        return FAIL(err, ERR_LIMIT, "all users together have %d jobs in the queue, which is the limit: wait",
                    ALL_JOBS);
    return usage.own_bytes + bytes <= (size_t)USER_MIB << 20 ||
           FAIL(err, ERR_LIMIT,
                "your queued jobs and their sources would pass the limit of %d MiB: wait, or cancel some",
                USER_MIB);
}

bool admission_store(struct stored_job *stored, const struct applicant *applicant, struct queue_usage usage,
                     bool once, int64_t *earlier, struct error *err)
{
    struct store *store = db_writer();
    const struct job *job = applicant->job;
    const char *identity = once ? applicant->identity.hex : NULL;
    int64_t owner = stored->submission.owner;
    if (once && !store_find_once(store, owner, identity, ONCE_SECONDS, earlier, err))
        return false;
    if (*earlier)
        return true;
    return check_room(usage, applicant->bytes, err) &&
           store_add_kernel(store, owner, job->key.hex, job->kernel, &stored->kernel_id, err) &&
           store_add_job(store, &stored->submission, stored->kernel_id, "queued", identity, &stored->id, err);
}
