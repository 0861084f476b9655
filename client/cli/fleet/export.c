/* `hone export`, and writing a bundle. docs/fleet.md describes the format. */
#include "client/cli/fleet/export.h"

#include "client/cli/output.h"
#include "client/cli/terminal.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/store/released.h"
#include "common/wire/bundle.h"

struct packer {
    struct invocation *invocation;
    int flags;
    json_t *jobs, *studies, *data;
    json_t *packed; /* a job's number to its index, and a data file's hash to true */
    struct buf bytes;
    json_int_t result_count, trial_count;
};

/* A copy of those of these members that are not null. `keys` ends in NULL. */
static json_t *members(const json_t *object, const char *const *keys)
{
    json_t *copy = json_object();
    for (; *keys; keys++)
        if (json_object_get(object, *keys) && !json_is_null(json_object_get(object, *keys)))
            json_object_set(copy, *keys, json_object_get(object, *keys));
    return copy;
}
#define MEMBERS(object, ...) members(object, (const char *const[]){__VA_ARGS__, NULL})

static bool pack_data(struct packer *packer, const char *hash, struct error *err)
{
    if (json_object_get(packer->packed, hash))
        return true;
    json_int_t size = 1, at = 0;
    while (at < size) {
        AUTO_MESSAGE reply = {0};
        if (!client_call(&packer->invocation->client, "Download",
                         JSON("{s:s, s:I}", "hash", hash, "offset", at), CALL_ATTACHMENTS,
                         clock_now() + CLI_ANSWER_SECONDS, &reply, err))
            return false;
        buf_add(&packer->bytes, buf_text(&reply.attached), reply.attached.size);
        size = json_get_int(reply.json, "size");
        at += (json_int_t)reply.attached.size;
    }
    json_object_set_new(packer->packed, hash, json_true());
    json_array_append_new(packer->data, JSON("{s:s, s:I}", "hash", hash, "size", size));
    return true;
}

static bool pack_job_data(struct packer *packer, const json_t *job, struct error *err)
{
    const char *name;
    json_t *hash;
    json_object_foreach (json_object_get(job, "data"), name, hash) {
        if (pack_data(packer, json_string_value(hash), err))
            continue;
        if (err->code != ERR_NOT_FOUND)
            return false;
        say(stderr, "hone: note: %s: this host does not have the data file %s, so the bundle lacks it\n",
            show_member(job, "name"), name);
    }
    return true;
}

/* Gives its index in the bundle. */
static json_t *pack_job(struct packer *packer, json_t *id, struct error *err)
{
    AUTO(free) char *key = json_compact(id);
    if (json_object_get(packer->packed, key))
        return json_object_get(packer->packed, key);
    json_t *job = cli_call(packer->invocation, "Submission", JSON("{s:O}", "id", id), false, err);
    if (!job)
        return NULL;
    /* The budget serves when a driver changes. The rest was for this host. */
    json_t *settings = MEMBERS(json_object_get(job, "settings"), "seconds", "trials");
    json_object_set_new(settings, "cause", json_string("imported"));
    json_object_set_new(job, "settings", settings);
    json_object_set_new(packer->packed, key, json_integer((json_int_t)json_array_size(packer->jobs)));
    json_array_append_new(packer->jobs, job);
    return json_object_get(packer->packed, key);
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
        AUTO_JSON *result = stored_whole_result(packer->invocation, json_array_get(ids, i), err);
        if (!result)
            return NULL;
        if (!remove_withdrawn(result)) {
            say(stderr,
                "hone: note: result %s of %s is left out, since its best variant was withdrawn: tune it "
                "again\n",
                show_member(result, "id"), show_member(result, "kernel"));
            continue;
        }
        json_t *packed =
            MEMBERS(result, "reads_parameters", "shape", "baseline_ms", "baseline_spread", "best_ms",
                    "best_spread", "confirmed_at", "changes", "variants", "bits", "unfinished", "silent",
                    "ranged", "left_out", "raced", "baseline_joules", "best_joules");
        /* Without these, the importer examines it. */
        if (!json_get_bool(result, "unexamined"))
            json_object_update_new(packed, MEMBERS(result, "drop_in", "tolerance"));
        json_array_append_new(results, packed);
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

/* The variants' own trials always go, since they are what makes a result a prior for other targets. */
static json_t *pack_trials(const struct packer *packer, const json_t *trials, const json_t *results)
{
    json_t *packed = json_array();
    for (size_t i = 0; i < json_array_size(trials); i++) {
        const json_t *trial = json_array_get(trials, i);
        if (packer->flags & EXPORT_TRIALS || is_served(trial, results))
            json_array_append_new(packed, MEMBERS(trial, "config", "stage", "outcome", "ms", "spread", "runs",
                                                  "build_ms", "limit_s", "code", "resources", "detail",
                                                  "elapsed_s", "ended_at", "bits", "joules"));
    }
    return packed;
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

static bool pack_study(struct packer *packer, const json_t *study, struct error *err)
{
    AUTO_JSON *results = pack_results(packer, json_object_get(study, "results"), err);
    AUTO_JSON *trials = pack_trials(packer, json_object_get(study, "trials"), results);
    if (!results || !json_get_int(study, "job") || !(json_array_size(results) + json_array_size(trials)))
        return results;
    json_t *index = pack_job(packer, json_object_get(study, "job"), err);
    /* Only the job of a result is ever run again, so trials alone need no data. */
    if (!index || (packer->flags & EXPORT_DATA && json_array_size(results) &&
                   !pack_job_data(packer, json_array_get(packer->jobs, json_integer_value(index)), err)))
        return false;
    json_t *packed = MEMBERS(study, "kernel", "key", "target", "problem", "knobs");
    json_object_update_new(packed, JSON("{s:O, s:O}", "job", index, "trials", trials));
    add_results(packed, results);
    json_array_append_new(packer->studies, packed);
    packer->result_count += (json_int_t)json_array_size(results);
    packer->trial_count += (json_int_t)json_array_size(trials);
    return true;
}

json_t *export_bundle(struct invocation *invocation, const json_t *studies, int flags, const char *path,
                      struct error *err)
{
    AUTO_JSON *packed = json_object();
    struct packer packer = {invocation, flags, json_array(), json_array(), json_array(), packed};
    AUTO_JSON *bundle = JSON("{s:s, s:i, s:o, s:o, s:o}", "format", BUNDLE_FORMAT, "version", BUNDLE_VERSION,
                             "jobs", packer.jobs, "studies", packer.studies, "data", packer.data);
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(studies); i++)
        ok = pack_study(&packer, json_array_get(studies, i), err);
    AUTO_BUF file = {0};
    json_append(&file, bundle);
    buf_add(&file, "\n", json_array_size(packer.data) ? 2 : 1);
    buf_add(&file, buf_text(&packer.bytes), packer.bytes.size);
    buf_clear(&packer.bytes);
    if (!ok || !output_write(path, &file, err))
        return NULL;
    return JSON("{s:o, s:I, s:I, s:I}", "output", json_from_text(path), "results", packer.result_count,
                "trials", packer.trial_count, "data_files", (json_int_t)json_array_size(packer.data));
}

static json_t *run_export(struct invocation *invocation, struct error *err)
{
    const json_t *options = invocation->options;
    const char *path = json_get_text(options, "output"), *format = json_get_text(options, "format");
    if (format && !str_eq(format, "bundle") && !str_eq(format, "t4")) {
        error_set(err, ERR_USAGE, "--format: unknown name \"%s\" (known: bundle, t4)", format);
        return NULL;
    }
    if (!path) {
        error_set(err, ERR_USAGE, "export: name the file to write with --output FILE");
        return NULL;
    }
    AUTO_JSON *studies = stored_studies(invocation, stored_word(invocation), err);
    int flags = (json_get_bool(options, "trials") ? EXPORT_TRIALS : 0) |
                (json_get_bool(options, "no-data") ? 0 : EXPORT_DATA);
    return !studies               ? NULL
           : str_eq(format, "t4") ? export_t4(studies, path, err)
                                  : export_bundle(invocation, studies, flags, path, err);
}

static const struct option export_options[] = {
    {"output", "FILE", "the file to write"},
    {"format", "NAME", "bundle (the default), for `hone import`; or t4, for other tuners"},
    {"trials", NULL, "put every trial in the bundle", OPTION_FLAG},
    {"no-data", NULL, "leave out the jobs' data files", OPTION_FLAG},
    STORED_FILTERS,
    {0},
};

const struct command export_command = {
    .name = "export",
    .summary = "Write results and their jobs to a file",
    .operands = STORED_OPERAND,
    .most_operands = 1,
    .own_options = export_options,
    .run = run_export,
    .print = output_print,
};
