#include "daemon/tuning/queue.h"

#include "common/store/upkeep.h"
#include "daemon/crew/devices.h"
#include "daemon/runtime/db.h"
#include "daemon/runtime/folders.h"
#include "daemon/runtime/log.h"
#include "daemon/runtime/settings.h"

enum {
    /* Each takes four of a process's 65,530 memory mappings. */
    ALL_JOBS = 8192,
    ASSURED_JOBS = 16,
    USER_MIB = 512, /* of the text of one user's queued jobs */
    LONGEST_NAME = 4096,
    JOBS_A_COLLECTION = 16,
    JOBS_A_PRUNING = 256,
};
#define KEPT_JOB_SECONDS (7 * 86400.0)
/* So that a job which fails is not queued again at every start of its application. */
#define ONCE_SECONDS 3600.0
#define STORE_RETRY_SECONDS 2.0

static TAILQ_HEAD(, run) runs = TAILQ_HEAD_INITIALIZER(runs);
static struct team working;
static bool stopping;
struct event queue_shortened;

size_t queue_length(void)
{
    return working.running;
}

struct run *queue_hold(int64_t owner, int64_t id)
{
    struct run *run;
    TAILQ_FOREACH (run, &runs, entry)
        if (run->stored.id == id && run->stored.submission.owner == owner)
            break;
    if (run)
        run->holders++;
    return run;
}

void queue_release(struct run *run)
{
    if (!run || --run->holders)
        return;
    job_free(run->job);
    stored_job_clear(&run->stored);
    json_decref(run->summaries);
    free(run);
}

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

/* `bytes` is the length of the submission as text. */
static struct job *read_job(const struct submission *submission, size_t *bytes, struct error *err)
{
    struct reading reading = {submission, err};
    fiber_offload(read_now, &reading);
    *bytes = reading.bytes;
    return reading.job;
}

bool queue_prune(struct error *err)
{
    return DB_WRITE(store_prune(db_writer(), KEPT_JOB_SECONDS, err), err);
}

static void tidy_after(int64_t id)
{
    struct error err;
    int64_t freed;
    bool ok = id % JOBS_A_PRUNING || queue_prune(&err);
    if (ok && (TAILQ_EMPTY(&runs) || id % JOBS_A_COLLECTION == 0))
        ok = folders_collect(settings.cache_size * (1 << 20), &freed, &err);
    if (!ok)
        log_line(LEVEL_WARNING, "%s", err.message);
}

static bool record_end(const struct run *run, struct error *err)
{
    return DB_WRITE(store_end_job(db_writer(), run->stored.id, run->failure.code ? &run->failure : NULL, err),
                    err);
}

static void work(void *argument)
{
    AUTO(queue_release) struct run *run = argument;
    long long id = run->stored.id;
    struct error err;
    if (!run->failure.code)
        run_work(run);
    bool suspended = run->suspended, recorded = suspended || record_end(run, &err);
    /* A stop that came while the end was being stored changes nothing. */
    run->suspended = suspended;
    if (!recorded)
        log_line(LEVEL_ERROR, "job %lld: its end could not be stored: %s", id, err.message);
    if (suspended)
        error_set(&run->failure, ERR_NO_DAEMON, "the daemon stopped; job %lld goes on when it starts again",
                  id);
    log_line(LEVEL_INFO, "job %lld: %s", id,
             suspended           ? "suspended"
             : run->failure.code ? error_name(run->failure.code)
                                 : "done");
    if (run->failure.code == ERR_STORE || run->failure.code == ERR_DEVICE)
        log_line(LEVEL_ERROR, "%s", run->failure.message);
    run->ended = true;
    event_notify(&run->changed);
    /* Until its end is on disk the job stays here, where its watchers learn the truth. */
    while (!recorded && !stopping) {
        event_wait(&run->changed, clock_now() + STORE_RETRY_SECONDS);
        recorded = record_end(run, &err);
    }
    TAILQ_REMOVE(&runs, run, entry);
    if (!stopping)
        tidy_after(id);
    event_notify(&queue_shortened);
}

/* Takes `stored` and `job`. With a NULL job, the run only records `failure`. */
static void start(struct stored_job stored, struct job *job, size_t bytes, json_t *summaries,
                  const struct error *failure)
{
    struct run *run = NEW(struct run);
    *run = (struct run){stored,
                        job,
                        bytes,
                        .summaries = summaries,
                        .holders = 1,
                        .cancelled = stopping,
                        .suspended = stopping};
    if (!job)
        run->failure = *failure;
    else
        choices_read(stored.submission.settings, job, &run->choices, &run->failure);
    TAILQ_INSERT_TAIL(&runs, run, entry);
    fiber_start(&working, work, run);
}

static bool check_fill(const struct submission *submission, const struct fill *fill, json_t *missing,
                       struct error *err)
{
    if (fill->kind != FILL_FILE)
        return true;
    const char *hash = json_get_text(submission->data, fill->file);
    if (!hash)
        return FAIL(err, ERR_BAD_JOB, "%s: the data file %s did not come with the job", submission->name,
                    fill->file);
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
            json_object_size(submission->data) > 2 * job->arg_count)
            return FAIL(err, ERR_USAGE, "data: must map each data file's name to its hash");
    for (size_t i = 0; i < job->arg_count; i++)
        if (!check_fill(submission, &job->args[i].fill, missing, err) ||
            !check_fill(submission, &job->args[i].expect, missing, err))
            return false;
    return true;
}

static bool check_room(int64_t owner, size_t bytes, struct error *err)
{
    size_t own = 0, all = 0;
    const struct run *run;
    TAILQ_FOREACH (run, &runs, entry) {
        all++;
        if (run->stored.submission.owner == owner) {
            own++;
            bytes += run->bytes;
        }
    }
    if ((double)own >= settings.max_jobs)
        return FAIL(err, ERR_LIMIT,
                    "you have %zu jobs in the queue, which is the limit (max-jobs): wait, or cancel some",
                    own);
    if (all >= ALL_JOBS && own >= ASSURED_JOBS)
        return FAIL(err, ERR_LIMIT, "all users together have %d jobs in the queue, which is the limit: wait",
                    ALL_JOBS);
    return bytes <= (size_t)USER_MIB << 20 ||
           FAIL(err, ERR_LIMIT,
                "your queued jobs and their sources would pass the limit of %d MiB: wait, or cancel some",
                USER_MIB);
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

/* Stores the job, unless `once` names an `earlier` one that stands for it. */
static bool admit(struct stored_job *stored, const struct job *job, size_t bytes, const char *once,
                  int64_t *earlier, struct error *err)
{
    struct store *store = db_writer();
    int64_t owner = stored->submission.owner;
    if (once && !store_find_once(store, owner, once, ONCE_SECONDS, earlier, err))
        return false;
    return *earlier ||
           (check_room(owner, bytes, err) &&
            store_add_kernel(store, owner, job->key.hex, job->kernel, &stored->kernel_id, err) &&
            store_add_job(store, &stored->submission, stored->kernel_id, "queued", once, &stored->id, err));
}

bool queue_submit(const struct submission *submission, bool once, int64_t *id, json_t *missing,
                  struct error *err)
{
    AUTO(job_free) struct job *job = NULL;
    struct hash identity;
    size_t bytes;
    *id = 0;
    if (strlen(submission->name) > LONGEST_NAME)
        return FAIL(err, ERR_LIMIT, "name: longer than the limit of %d bytes", LONGEST_NAME);
    if (!(job = read_job(submission, &bytes, err)) || !check_timeouts(job, err) ||
        !check_choices(submission, job, &identity, err) || !check_data(submission, job, missing, err))
        return false;
    if (json_array_size(missing))
        return true;

    int64_t earlier = 0;
    struct stored_job stored = {.submission = *submission};
    if (!DB_WRITE(admit(&stored, job, bytes, once ? identity.hex : NULL, &earlier, err), err))
        return false;
    *id = earlier ? earlier : stored.id;
    if (earlier)
        return true;
    stored.row = JSON("[s, O, O, O, O]", submission->name, submission->document, submission->files,
                      submission->data, submission->settings);
    stored.submission.name = json_string_value(json_array_get(stored.row, 0));
    log_line(LEVEL_INFO, "job %lld: %s, from user %lld", (long long)*id, job->kernel,
             (long long)submission->owner);
    start(stored, TAKE(job), bytes, json_array(), NULL);
    return true;
}

bool queue_resume(struct error *err)
{
    AUTO_JSON *queued = store_queued_jobs(db_reader(), err);
    for (size_t i = 0; i < json_array_size(queued); i++) {
        struct stored_job stored;
        struct error failure;
        int64_t id = json_get_int(json_array_get(queued, i), "id");
        AUTO_JSON *summaries = store_task_summaries(db_reader(), id, err);
        if (!summaries || !store_load_job(db_reader(), id, &stored, err))
            return false;
        log_line(LEVEL_INFO, "job %lld: resumed", (long long)id);
        size_t bytes;
        struct job *job = read_job(&stored.submission, &bytes, &failure);
        start(stored, job, bytes, TAKE(summaries), &failure);
    }
    return queued;
}

void queue_cancel(struct run *run)
{
    run->cancelled = true;
    run_interrupt(run);
    while (!run->ended)
        event_wait(&run->changed, INFINITY);
}

void queue_pause(bool paused)
{
    turns_pause(paused);
    struct run *run;
    TAILQ_FOREACH (run, &runs, entry)
        if (paused)
            run_interrupt(run);
}

void queue_stop(void)
{
    stopping = true;
    devices_stop();
    struct run *run;
    TAILQ_FOREACH (run, &runs, entry) {
        run->suspended |= !run->cancelled && !run->ended;
        run->cancelled = true;
        run_interrupt(run);
        event_notify(&run->changed);
    }
    team_join(&working);
}
