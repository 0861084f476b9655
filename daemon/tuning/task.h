/* Tuning one problem of a job on one target:
 *
 *   prepare   read the kernel, run the baseline, find the knobs, recall trials        prepare.c, inspect.c
 *   explore   propose, build, check, time and record, many configs at once            explore.c, trial.c
 *   confirm   race the best, simplify the winner, check it again, store the result    confirm.c, result.c
 *
 * Preparing fills the task in. Exploring and confirming know only its trials.
 *
 * A stage that loses its turn fails with ERR_CANCELLED and is called again at the next, so each picks up from
 * what the task holds. */
#pragma once

#include "common/store/results.h"
#include "daemon/tuning/choices.h"
#include "daemon/tuning/reader.h"
#include "daemon/tuning/trials.h"

struct task {
    /* Given by the caller, and borrowed. The rest starts as {0}. */
    int64_t owner, job_id, kernel_id;
    const struct job *job;
    const struct choices *choices;
    const json_t *data_hashes, *data_paths; /* of the job's data files, by name */
    json_t *problem;
    const struct target *target;
    struct crew *crew;
    struct budget budget;

    int64_t target_id;
    struct rewrite *rewrite;
    json_t *signature, *offers;
    struct reading reading;
    struct build *printed_build; /* until it has proved the facts */
    bool needs_whole_source;     /* the cut one does not give what the job expects */
    struct kernel_info kernel;
    struct knobs *knobs;

    struct builds builds;
    struct runners runners;
    struct trials trials;

    const char *stage;
    const char *stopped; /* why the search ended */
    bool stands;         /* the results that it examined need no race */
    json_t *notes, *summary;
};

/* Sets `summary`, which is on disk unless the job only checks. Call task_clear afterwards. */
bool task_work(struct task *task, struct error *err);
/* Waits for its workers to end. */
void task_clear(struct task *task);

static inline struct result_key task_result_key(const struct task *task, bool reads_parameters)
{
    return (struct result_key){task->owner,   task->job->key.hex, task->target_id,
                               task->problem, reads_parameters,   task->job->objective};
}
