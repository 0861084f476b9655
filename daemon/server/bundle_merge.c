/* Studies name their jobs in any order, and reading a job costs as much as its sources. So the studies are
 * listed first, and then merged job by job. */
#include "daemon/server/bundle_merge.h"

#include "common/base/sort.h"
#include "common/wire/bundle.h"
#include "daemon/server/bundles.h"

#include <poll.h>

enum { STEPS_BETWEEN_CHECKS = 64 };

struct listed_study {
    int64_t at;
    uint32_t job, index;
};

struct reading {
    struct merging *merging;
    struct json_file *file;
    size_t job_count;
    struct listed_study *studies;
    size_t study_count;
    size_t jobs_done, studies_done;
    struct imported_study study; /* under way */
};

bool merging_check_client(const struct merging *merging, struct error *err)
{
    struct pollfd client = {merging->client};
    return poll(&client, 1, 0) <= 0 ||
           FAIL(err, ERR_CANCELLED, "the client has gone, or the daemon is stopping");
}

static bool step(struct merging *merging, struct error *err)
{
    return ++merging->steps % STEPS_BETWEEN_CHECKS || merging_check_client(merging, err);
}

/* Takes `value`. The caller learns of a failure from the stream. */
static void write_line(FILE *stream, json_t *value)
{
    AUTO_JSON *owned = value;
    AUTO(free) char *text = json_compact(owned);
    fprintf(stream, "%s\n", text);
}

static json_t *describe_place(const struct imported_study *study)
{
    return JSON("{s:s, s:s, s:s, s:O, s:s}", "kernel", study->job->kernel, "device", study->target.name,
                "driver", study->target.driver_version, "problem", study->problem, "objective",
                objective_names[study->job->objective]);
}

static json_t *describe_result(const struct imported_study *study, const json_t *result, const char *action)
{
    json_t *entry = describe_place(study);
    json_object_update_new(
        entry, JSON("{s:s, s:O, s:f, s:O}", "action", action, "config",
                    json_object_get(json_array_get(json_object_get(result, "variants"), 0), "config"),
                    "speedup", json_get_number(result, "baseline_ms") / json_get_number(result, "best_ms"),
                    "reads_parameters", json_object_get(result, "reads_parameters")));
    return entry;
}

static bool merge_trial(void *context, int64_t *at, struct error *err)
{
    struct reading *reading = context;
    struct merging *merging = reading->merging;
    AUTO_JSON *trial = json_file_value(reading->file, at, err);
    return trial && step(merging, err) && bundle_check_trial(trial, err) &&
           store_merge_trial(merging->store, &reading->study, trial, &merging->trial_count, err);
}

static bool merge_result(void *context, int64_t *at, struct error *err)
{
    struct reading *reading = context;
    struct merging *merging = reading->merging;
    AUTO_JSON *result = json_file_value(reading->file, at, err);
    if (!result || !step(merging, err) || !bundle_check_result(result, reading->study.job, err))
        return false;
    const char *action = store_merge_result(merging->store, &reading->study, result, err);
    if (!action)
        return false;
    write_line(merging->results, describe_result(&reading->study, result, action));
    merging->result_count++;
    return true;
}

static bool note_dispute(struct merging *merging, const struct imported_study *study, struct error *err)
{
    bool may_be_disputed;
    if (!store_may_be_disputed(merging->store, study, &may_be_disputed, err))
        return false;
    if (may_be_disputed)
        write_line(merging->disputes,
                   JSON("{s:I, s:I, s:I, s:s, s:o}", "job_id", (json_int_t)study->job_id, "kernel_id",
                        (json_int_t)study->kernel_id, "target_id", (json_int_t)study->target_id, "target",
                        study->target.hash.hex, "race", describe_place(study)));
    return true;
}

enum { TRIALS, RESULTS, NEWER_RESULTS, STUDY_LIST_COUNT };

static json_t *read_study(struct json_file *file, int64_t *at, struct long_list lists[STUDY_LIST_COUNT],
                          struct error *err)
{
    lists[TRIALS] = (struct long_list){"trials"};
    lists[RESULTS] = (struct long_list){"results"};
    lists[NEWER_RESULTS] = (struct long_list){BUNDLE_NEWER_RESULTS};
    return json_file_object(file, at, lists, STUDY_LIST_COUNT, err);
}

static bool merge_study(struct reading *reading, int64_t at, struct error *err)
{
    struct imported_study *study = &reading->study;
    struct long_list lists[STUDY_LIST_COUNT];
    AUTO_JSON *head = read_study(reading->file, &at, lists, err);
    if (!head || !step(reading->merging, err) || !bundle_check_study(head, study->job, err))
        return false;
    study->problem = json_object_get(head, "problem");
    study->knobs = json_object_get(head, "knobs");
    target_from_json(json_object_get(head, "target"), &study->target);
    return store_merge_study(reading->merging->store, study, err) &&
           json_file_each(reading->file, &lists[TRIALS], merge_trial, reading, err) &&
           json_file_each(reading->file, &lists[RESULTS], merge_result, reading, err) &&
           json_file_each(reading->file, &lists[NEWER_RESULTS], merge_result, reading, err) &&
           note_dispute(reading->merging, study, err);
}

static bool merge_job(void *context, int64_t *at, struct error *err)
{
    struct reading *reading = context;
    struct submission sent;
    AUTO_JSON *entry = json_file_value(reading->file, at, err);
    AUTO(job_free) struct job *job =
        entry ? bundle_read_job(entry, reading->merging->owner, &sent, err) : NULL;
    if (!job || !step(reading->merging, err))
        return false;
    reading->study = (struct imported_study){sent, job};
    for (; reading->studies_done < reading->study_count; reading->studies_done++) {
        const struct listed_study *listed = &reading->studies[reading->studies_done];
        if (listed->job != reading->jobs_done)
            break;
        if (!merge_study(reading, listed->at, err))
            return FAIL_AT(err, "studies[%u]", listed->index);
    }
    reading->jobs_done++;
    return true;
}

static bool check_count(size_t count, struct error *err)
{
    return count < BUNDLE_MAX_STUDIES || FAIL(err, ERR_LIMIT, "past the limit of %d", BUNDLE_MAX_STUDIES);
}

static bool count_job(void *context, int64_t *at, struct error *err)
{
    struct reading *reading = context;
    return check_count(reading->job_count++, err) && json_file_skip(reading->file, at, err);
}

static bool list_study(void *context, int64_t *at, struct error *err)
{
    struct reading *reading = context;
    struct listed_study listed = {*at, .index = reading->study_count};
    struct long_list lists[STUDY_LIST_COUNT];
    AUTO_JSON *head = read_study(reading->file, at, lists, err);
    if (!head || !step(reading->merging, err) || !check_count(reading->study_count, err))
        return false;
    if ((size_t)json_get_int(head, "job") >= reading->job_count)
        return FAIL(err, ERR_USAGE, "its job is not in the bundle");
    listed.job = json_get_int(head, "job");
    PUSH(reading->studies, reading->study_count) = listed;
    return true;
}

static int by_job(const void *left, const void *right)
{
    const struct listed_study *a = left, *b = right;
    return a->job != b->job ? ORDER(a->job, b->job) : ORDER(a->index, b->index);
}

bool bundle_merge(struct merging *merging, struct json_file *file, const struct bundle_layout *layout,
                  struct error *err)
{
    struct reading reading = {merging, file};
    bool ok = json_file_each(file, &layout->jobs, count_job, &reading, err) &&
              json_file_each(file, &layout->studies, list_study, &reading, err);
    if (reading.studies)
        qsort(reading.studies, reading.study_count, sizeof *reading.studies, by_job);
    ok = ok && json_file_each(file, &layout->jobs, merge_job, &reading, err);
    free(reading.studies);
    return ok;
}
