/* Writing a bundle, with one result or one page of trials in memory at a time. docs/fleet.md describes the
 * format. The studies come first, since they decide which jobs and data files follow. */
#include "client/cli/fleet/export.h"
#include "client/cli/output.h"
#include "client/cli/terminal.h"
#include "common/base/clock.h"
#include "common/store/released.h"
#include "common/wire/bundle.h"

/* A result or a trial travels with every member that Show or Trials gives it, but for these, which its study
 * or its variants have too, or which hold only on this host. */
static const char *const not_of_result[] = {
    "id",       "kernel",     "key",      "device",      "driver",           "target",  "problem",
    "study",    "job",        "config",   "assumptions", "load_ms",          "speedup", "published",
    "imported", "unexamined", "withheld", "notes",       "not_restructured", NULL};
static const char *const not_of_trial[] = {"id", "job", "imported", NULL};
static const char *const not_of_study[] = {"id", "device", "driver", "results", NULL};

struct packer {
    struct invocation *invocation;
    int flags;
    struct output output;
    struct hasher *hasher; /* of all that was written */
    struct packed_job {
        json_int_t id;
        bool has_results;
    } * jobs;
    size_t job_count;
    json_t *job_index; /* by id */
    json_t *data;      /* each data file's size, by its hash */
    json_int_t study_count, result_count, trial_count;
};

static void packer_clear(struct packer *packer)
{
    output_clear(&packer->output);
    hasher_free(packer->hasher);
    free(packer->jobs);
    json_decref(packer->job_index);
    json_decref(packer->data);
}

static void write_text(struct packer *packer, const char *text)
{
    hasher_add(packer->hasher, text, strlen(text));
    fputs(text, packer->output.stream);
}

/* `index` is its place in a list. */
static void write_item(struct packer *packer, json_int_t index, const json_t *value)
{
    AUTO(free) char *text = json_compact(value);
    write_text(packer, index ? "," : "");
    write_text(packer, text);
}

/* Removes those members, and any that are null. `keys` ends in NULL. */
static void strip(json_t *object, const char *const *keys)
{
    for (; *keys; keys++)
        json_object_del(object, *keys);
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe (object, next, key, value) {
        if (json_is_null(value))
            json_object_del(object, key);
    }
}

/* Takes a variant out, and moves the later ranks up. */
static void remove_variant(json_t *result, size_t rank)
{
    json_t *raced = json_object_get(result, "raced");
    json_array_remove(json_object_get(result, "variants"), rank);
    for (size_t i = json_array_size(raced); i-- > 0;) {
        json_t *own = json_object_get(json_array_get(raced, i), "rank");
        if ((size_t)json_integer_value(own) == rank)
            json_array_remove(raced, i);
        else if ((size_t)json_integer_value(own) > rank)
            json_integer_set(own, json_integer_value(own) - 1);
    }
}

/* False if the best was withdrawn: the result's times and changes are that variant's. */
static bool remove_withdrawn(json_t *result)
{
    const json_t *variants = json_object_get(result, "variants");
    if (json_get_text(json_array_get(variants, 0), "withdrawn"))
        return false;
    for (size_t rank = json_array_size(variants); rank-- > 0;)
        if (json_get_text(json_array_get(variants, rank), "withdrawn"))
            remove_variant(result, rank);
    return true;
}

static json_t *pack_results(struct packer *packer, const json_t *ids, struct error *err)
{
    AUTO_JSON *results = json_array();
    for (size_t i = 0; i < json_array_size(ids); i++) {
        AUTO_JSON *result = stored_result(packer->invocation, json_array_get(ids, i), true, err);
        if (!result)
            return NULL;
        if (!remove_withdrawn(result)) {
            say(stderr,
                "hone: note: result %s of %s is left out, since its best variant was withdrawn: tune it "
                "again\n",
                show_member(result, "id"), show_member(result, "kernel"));
            continue;
        }
        /* Without these, the importer examines it. */
        if (json_get_bool(result, "unexamined"))
            strip(result, (const char *const[]){"drop_in", "tolerance", NULL});
        strip(result, not_of_result);
        json_array_append(results, result);
    }
    return TAKE(results);
}

static bool is_served(const json_t *trial, const json_t *results)
{
    for (size_t r = 0; r < json_array_size(results); r++) {
        const json_t *variants = json_object_get(json_array_get(results, r), "variants");
        for (size_t v = 0; v < json_array_size(variants); v++)
            if (json_equal(json_object_get(json_array_get(variants, v), "config"),
                           json_object_get(trial, "config")))
                return true;
    }
    return false;
}

static bool suits_release(const json_t *result)
{
    const json_t *variants = json_object_get(result, "variants");
    for (size_t i = 0; i < json_array_size(variants); i++) {
        const json_t *variant = json_array_get(variants, i),
                     *overrides = json_object_get(variant, "overrides");
        if (overrides && !released_can_launch(json_object_get(variant, "config"), overrides,
                                              json_object_get(variant, "assumptions")))
            return false;
    }
    return json_array_size(variants) <= RELEASED_MAX_VARIANTS;
}

/* hone 0.1 would drop a variant's overrides and launch it wrongly, so such results go where it does not look.
 */
static void add_results(json_t *study, const json_t *results)
{
    json_t *plain = json_array(), *newer = json_array();
    for (size_t i = 0; i < json_array_size(results); i++)
        json_array_append(suits_release(json_array_get(results, i)) ? plain : newer,
                          json_array_get(results, i));
    json_object_update_new(study, JSON("{s:o, s:o}", "results", plain, BUNDLE_NEWER_RESULTS, newer));
}

/* Gives its index in the bundle. */
static json_int_t add_job(struct packer *packer, json_int_t id, bool has_results)
{
    AUTO(free) char *key = str_format("%lld", (long long)id);
    if (!json_object_get(packer->job_index, key)) {
        json_object_set_new(packer->job_index, key, json_integer((json_int_t)packer->job_count));
        PUSH(packer->jobs, packer->job_count) = (struct packed_job){id};
    }
    json_int_t index = json_get_int(packer->job_index, key);
    packer->jobs[index].has_results |= has_results;
    return index;
}

/* A study is written only once it turns out to have a result or a trial that goes. */
struct packed_study {
    struct packer *packer;
    const json_t *study, *results;
    bool is_started;
    json_int_t trial_count;
};

/* Writes all of it up to its first trial. */
static void start_study(struct packed_study *packed)
{
    struct packer *packer = packed->packer;
    AUTO_JSON *head = json_copy((json_t *)packed->study);
    strip(head, not_of_study);
    json_int_t job = add_job(packer, json_get_int(head, "job"), json_array_size(packed->results));
    json_object_set_new(head, "job", json_integer(job));
    add_results(head, packed->results);
    AUTO(free) char *text = json_compact(head);
    text[strlen(text) - 1] = ',';
    write_text(packer, packer->study_count++ ? "," : "");
    write_text(packer, text);
    write_text(packer, "\"trials\":[");
    packed->is_started = true;
}

/* The variants' own trials always go, since they are what makes a result a prior for other targets. */
static bool write_trial(void *context, json_t *trial, struct error *err)
{
    struct packed_study *packed = context;
    if (!(packed->packer->flags & EXPORT_TRIALS) && !is_served(trial, packed->results))
        return true;
    if (!packed->is_started)
        start_study(packed);
    strip(trial, not_of_trial);
    write_item(packed->packer, packed->trial_count++, trial);
    return output_check(&packed->packer->output, err);
}

static bool write_study_with(struct packer *packer, const json_t *study, const json_t *results,
                             struct error *err)
{
    if (!json_get_int(study, "job") || !(json_array_size(results) || packer->flags & EXPORT_TRIALS))
        return true;
    struct packed_study packed = {packer, study, results};
    if (json_array_size(results))
        start_study(&packed);
    if (!stored_each_trial(packer->invocation, study, SIZE_MAX, write_trial, &packed, err))
        return false;
    write_text(packer, packed.is_started ? "]}" : "");
    packer->result_count += (json_int_t)json_array_size(results);
    packer->trial_count += packed.trial_count;
    if (packer->study_count > BUNDLE_MAX_STUDIES)
        return FAIL(err, ERR_LIMIT,
                    "a bundle holds at most %d problems: export a kernel or a device at a time",
                    BUNDLE_MAX_STUDIES);
    return output_check(&packer->output, err);
}

/* A job that ends replaces its result. A long export on a busy host would never finish if it began anew. */
static bool write_study(void *context, json_t *study, struct error *err)
{
    struct packer *packer = context;
    AUTO_JSON *results = pack_results(packer, json_object_get(study, "results"), err);
    if (results || !packer->invocation->outdated)
        return results && write_study_with(packer, study, results, err);
    AUTO_JSON *now = stored_study_again(packer->invocation, study, err);
    results = now ? pack_results(packer, json_object_get(now, "results"), err) : NULL;
    return results && write_study_with(packer, now, results, err);
}

static bool download(struct packer *packer, const char *hash, json_int_t at, struct message *reply,
                     struct error *err)
{
    return client_call(&packer->invocation->client, "Download",
                       JSON("{s:s, s:I}", "hash", hash, "offset", at), CALL_ATTACHMENTS,
                       clock_now() + CLI_ANSWER_SECONDS, reply, err);
}

static bool add_data_of(struct packer *packer, const json_t *job, struct error *err)
{
    const char *name;
    json_t *hash;
    json_object_foreach (json_object_get(job, "data"), name, hash) {
        AUTO_MESSAGE reply = {0};
        if (download(packer, json_string_value(hash), INT64_MAX, &reply, err))
            json_object_set(packer->data, json_string_value(hash), json_object_get(reply.json, "size"));
        else if (err->code == ERR_NOT_FOUND)
            say(stderr, "hone: note: %s: this host does not have the data file %s, so the bundle lacks it\n",
                show_member(job, "name"), name);
        else
            return false;
    }
    return true;
}

static bool write_job(struct packer *packer, size_t index, struct error *err)
{
    const struct packed_job *packed = &packer->jobs[index];
    AUTO_JSON *job = cli_call(packer->invocation, "Submission", JSON("{s:I}", "id", packed->id), false, err);
    packer->invocation->outdated = !job && err->code == ERR_NOT_FOUND;
    if (!job)
        return false;
    /* The budget serves when a driver changes. The rest was for this host. */
    const json_t *old = json_object_get(job, "settings");
    json_t *settings = JSON("{s:O*, s:O*, s:s}", "seconds", json_object_get(old, "seconds"), "trials",
                            json_object_get(old, "trials"), "cause", "imported");
    strip(settings, (const char *const[]){NULL});
    json_object_set_new(job, "settings", settings);
    write_item(packer, (json_int_t)index, job);
    /* Only the job of a result is ever run again, so trials alone need no data. */
    return output_check(&packer->output, err) &&
           (!(packer->flags & EXPORT_DATA) || !packed->has_results || add_data_of(packer, job, err));
}

static bool write_object(struct packer *packer, const char *word, struct error *err)
{
    AUTO(free) char *start =
        str_format("{\"format\":\"%s\",\"version\":%d,\"studies\":[", BUNDLE_FORMAT, BUNDLE_VERSION);
    write_text(packer, start);
    if (!stored_each_study(packer->invocation, word, write_study, packer, err))
        return false;
    write_text(packer, "],\"jobs\":[");
    for (size_t i = 0; i < packer->job_count; i++)
        if (!write_job(packer, i, err))
            return false;
    write_text(packer, "],\"data\":[");
    const char *hash;
    json_t *size;
    json_int_t index = 0;
    json_object_foreach (packer->data, hash, size) {
        AUTO_JSON *entry = JSON("{s:s, s:O}", "hash", hash, "size", size);
        write_item(packer, index++, entry);
    }
    write_text(packer, "],");
    fprintf(packer->output.stream, BUNDLE_CHECKSUM_LINE "\n", hasher_sum(packer->hasher).hex);
    return true;
}

static bool write_data_file(struct packer *packer, const char *hash, json_int_t size, struct error *err)
{
    AUTO(hasher_free) struct hasher *hasher = hasher_new();
    for (json_int_t at = 0, got = 1; at < size && got; at += got) {
        AUTO_MESSAGE reply = {0};
        if (!download(packer, hash, at, &reply, err))
            return false;
        got = (json_int_t)reply.attached.size;
        hasher_add(hasher, buf_text(&reply.attached), got);
        fwrite(buf_text(&reply.attached), 1, got, packer->output.stream);
        if (!output_check(&packer->output, err))
            return false;
    }
    return str_eq(hasher_sum(hasher).hex, hash) ||
           FAIL(err, ERR_FAILED, "this host's copy of the data file %s is damaged: export with --no-data",
                hash);
}

static bool write_data(struct packer *packer, struct error *err)
{
    if (json_object_size(packer->data))
        fputc('\0', packer->output.stream);
    const char *hash;
    json_t *size;
    json_object_foreach (packer->data, hash, size)
        if (!write_data_file(packer, hash, json_integer_value(size), err))
            return false;
    return true;
}

json_t *export_bundle(struct invocation *invocation, const char *word, int flags, const char *path,
                      struct error *err)
{
    SCOPED(packer_clear) struct packer packer = {invocation, flags, .hasher = hasher_new(),
                                                 .job_index = json_object(), .data = json_object()};
    if (!output_open(&packer.output, path, err) || !write_object(&packer, word, err) ||
        !write_data(&packer, err) || !output_commit(&packer.output, err))
        return NULL;
    return JSON("{s:o, s:I, s:I, s:I}", "output", json_from_text(path), "results", packer.result_count,
                "trials", packer.trial_count, "data_files", (json_int_t)json_object_size(packer.data));
}
