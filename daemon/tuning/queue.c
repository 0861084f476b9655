#include "daemon/tuning/queue.h"

#include "daemon/crew/devices.h"
#include "daemon/runtime/db.h"
#include "daemon/runtime/folders.h"
#include "daemon/runtime/log.h"
#include "daemon/runtime/settings.h"

#include <fcntl.h>
#include <sys/stat.h>

/* So that a job which fails is not queued again at every start of its application. */
#define ONCE_SECONDS 3600.0
#define UPLOAD_GRACE_SECONDS 3600.0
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
    struct job *job;
    struct error *err;
};

static void read_now(void *argument)
{
    struct reading *reading = argument;
    const struct submission *submission = reading->submission;
    reading->job = job_from_json(submission->name, submission->document,
                                 &(struct source_files){submission->files}, reading->err);
    if (reading->job && !job_validate(reading->job, reading->err))
        job_free(TAKE(reading->job));
}

static struct job *read_job(const struct submission *submission, struct error *err)
{
    struct reading reading = {submission, NULL, err};
    fiber_offload(read_now, &reading);
    return reading.job;
}

static bool record_end(const struct run *run, struct error *err)
{
    struct store *store = db_begin(err);
    return store &&
           db_end(store_end_job(store, run->stored.id, run->failure.code ? &run->failure : NULL, err), err);
}

static void work(void *argument)
{
    AUTO(queue_release) struct run *run = argument;
    long long id = run->stored.id;
    struct error err;
    if (!run->failure.code)
        run_work(run);
    bool recorded = run->suspended || record_end(run, &err);
    if (!recorded)
        log_line(LEVEL_ERROR, "job %lld: its end could not be stored: %s", id, err.message);
    if (run->suspended)
        error_set(&run->failure, ERR_NO_DAEMON, "the daemon stopped; job %lld goes on when it starts again",
                  id);
    log_line(run->failure.code == ERR_STORE || run->failure.code == ERR_DEVICE ? LEVEL_ERROR : LEVEL_INFO,
             "job %lld: %s", id, run->failure.code ? error_name(run->failure.code) : "done");
    run->ended = true;
    event_notify(&run->changed);
    /* Until its end is on disk the job stays here, where its watchers learn the truth. */
    while (!recorded && !stopping) {
        event_wait(&run->changed, clock_now() + STORE_RETRY_SECONDS);
        recorded = record_end(run, &err);
    }
    TAILQ_REMOVE(&runs, run, entry);
    int64_t freed;
    if (TAILQ_EMPTY(&runs) || id % 16 == 0)
        folders_collect(settings.cache_size * (1 << 20), UPLOAD_GRACE_SECONDS, &freed, &err);
    event_notify(&queue_shortened);
}

/* Takes `stored` and `job`. With a NULL job, the run only records `failure`. */
static void start(struct stored_job stored, struct job *job, json_t *summaries, const struct error *failure)
{
    struct run *run = NEW(struct run);
    *run = (struct run){
        stored, job, .summaries = summaries, .holders = 1, .cancelled = stopping, .suspended = stopping};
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
    AUTO(free) char *path = folders_data_path(submission->owner, hash);
    /* Touched, so that it is not collected before the job is stored. */
    if (utimensat(AT_FDCWD, path, NULL, 0) < 0)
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

static bool check_room(int64_t owner, struct error *err)
{
    double queued = 0;
    const struct run *run;
    TAILQ_FOREACH (run, &runs, entry)
        queued += run->stored.submission.owner == owner;
    return queued < settings.max_jobs ||
           FAIL(err, ERR_LIMIT,
                "you have %.0f jobs in the queue, which is the limit (max-jobs): wait, or cancel some",
                queued);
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

bool queue_submit(const struct submission *submission, bool once, int64_t *id, json_t *missing,
                  struct error *err)
{
    AUTO(job_free) struct job *job = NULL;
    struct hash identity;
    *id = 0;
    if (!(job = read_job(submission, err)) || !check_choices(submission, job, &identity, err) ||
        !check_data(submission, job, missing, err))
        return false;
    if (json_array_size(missing))
        return true;

    struct store *store = db_begin(err);
    if (!store)
        return false;
    int64_t earlier = 0;
    struct stored_job stored = {.submission = *submission};
    bool ok = !once || store_find_once(store, submission->owner, identity.hex, ONCE_SECONDS, &earlier, err);
    ok = ok && (earlier || (check_room(submission->owner, err) &&
                            store_add_kernel(store, submission->owner, job->key.hex, job->kernel,
                                             &stored.kernel_id, err) &&
                            store_add_job(store, submission, stored.kernel_id, "queued",
                                          once ? identity.hex : NULL, &stored.id, err)));
    if (!db_end(ok, err))
        return false;
    *id = earlier ? earlier : stored.id;
    if (earlier)
        return true;
    stored.row = JSON("[s, O, O, O, O]", submission->name, submission->document, submission->files,
                      submission->data, submission->settings);
    stored.submission.name = json_string_value(json_array_get(stored.row, 0));
    log_line(LEVEL_INFO, "job %lld: %s, from user %lld", (long long)*id, job->kernel,
             (long long)submission->owner);
    start(stored, TAKE(job), json_array(), NULL);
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
        struct job *job = read_job(&stored.submission, &failure);
        start(stored, job, TAKE(summaries), &failure);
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
        run->suspended = !run->cancelled;
        run->cancelled = true;
        run_interrupt(run);
        event_notify(&run->changed);
    }
    team_join(&working);
}
