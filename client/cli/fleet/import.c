/* `hone import`: sends the bundles' bytes to the daemon, which reads them, and follows the races that they
 * start. */
#include "client/cli/fleet/foreign.h"
#include "client/cli/fleet/foreign_file.h"
#include "client/cli/fleet/import_report.h"
#include "common/base/clock.h"
#include "common/wire/bundle.h"

#include <math.h>

enum { PART_BYTES = 1 << 20 };

DEFINE_AUTO(FILE *, fclose)

/* So that a file which is something else is refused before it is sent. */
static bool check_start(const char *path, const struct buf *start, struct error *err)
{
    const char *text = buf_text(start);
    text += str_starts(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    if (!start->size)
        return FAIL(err, ERR_USAGE, "%s: empty, so cut short or " BUNDLE_IS_NONE, path);
    if (foreign_file_detect((struct mapping){(const unsigned char *)start->data, start->size}))
        return FAIL(err, ERR_USAGE, "%s holds a tuner's trials, and no job: name theirs with --job", path);
    return text[strspn(text, " \t\r\n")] == '{' || FAIL(err, ERR_USAGE, "%s: " BUNDLE_IS_NONE, path);
}

static bool read_part(FILE *file, const char *path, struct buf *part, struct error *err)
{
    part->size = 0;
    buf_commit(part, fread(buf_reserve(part, PART_BYTES), 1, PART_BYTES, file));
    return !ferror(file) || FAIL_ERRNO(err, path);
}

/* Takes `parameters`. */
static bool stage_part(struct client *client, json_t *parameters, const struct buf *part, struct error *err)
{
    AUTO_MESSAGE reply = {0};
    double deadline = clock_now() + CLI_ANSWER_SECONDS;
    return client_send(client, "Stage", parameters, CALL_ATTACHMENTS, part, deadline, err) &&
           client_receive(client, &reply, NULL, deadline, err);
}

static bool stage_file(struct client *client, const char *path, struct error *err)
{
    AUTO(fclose) FILE *file = fopen(path, "re");
    AUTO_BUF part = {0};
    if (!file)
        return FAIL_ERRNO(err, path);
    bool ok = read_part(file, path, &part, err) && check_start(path, &part, err) &&
              client_connect_or_start(client, err) &&
              stage_part(client, JSON("{s:o}", "name", json_from_text(path)), &part, err);
    while (ok && !feof(file))
        ok = read_part(file, path, &part, err) && stage_part(client, json_object(), &part, err);
    return ok;
}

/* The races that were queued go to `queued` instead of the report. The wait has no end, since the time
 * grows with the bundles. */
static bool import_staged(struct client *client, struct import_report *report, json_t *queued,
                          struct error *err)
{
    if (!client_send(client, "ImportStaged", json_object(), CALL_MORE, NULL, INFINITY, err))
        return false;
    for (bool more = true; more;) {
        AUTO_MESSAGE page = {0};
        if (!client_receive(client, &page, &more, INFINITY, err))
            return err->code == ERR_NO_DAEMON &&
                   FAIL(err, err->code, "%s; it has stored all or nothing, so import again", err->message);
        const json_t *results = json_object_get(page.json, "results"),
                     *races = json_object_get(page.json, "races");
        for (size_t i = 0; i < json_array_size(results); i++)
            packed_list_add(&report->results, json_array_get(results, i));
        for (size_t i = 0; i < json_array_size(races); i++) {
            if (json_get_int(json_array_get(races, i), "job"))
                json_array_append(queued, json_array_get(races, i));
            else
                packed_list_add(&report->races, json_array_get(races, i));
        }
        report->trials = json_get_int(page.json, "trials");
    }
    return true;
}

/* The import itself is done by now, so a race that fails is only part of the report. */
static void await_race(struct invocation *invocation, json_t *race)
{
    struct error err;
    AUTO_JSON *outcome = progress_follow(invocation, json_get_int(race, "job"), false, &err);
    json_t *result = json_array_get(json_object_get(outcome, "results"), 0);
    if (result) {
        json_object_set(race, "result", result);
    } else {
        json_object_set_new(race, "reason", json_string(outcome ? "it came to no result" : err.message));
        invocation->exit_status = 1;
    }
}

static bool import_bundles(struct invocation *invocation, struct error *err)
{
    for (size_t i = 0; i < invocation->operand_count; i++)
        if (!stage_file(&invocation->client, invocation->operands[i], err))
            return false;
    SCOPED(import_report_clear) struct import_report report = {0};
    AUTO_JSON *queued = json_array();
    if (!import_staged(&invocation->client, &report, queued, err))
        return false;
    for (size_t i = 0; i < json_array_size(queued); i++) {
        if (!json_get_bool(invocation->options, "detach"))
            await_race(invocation, json_array_get(queued, i));
        packed_list_add(&report.races, json_array_get(queued, i));
    }
    if (invocation->json)
        import_report_print_json(&report);
    else
        import_report_print(&report);
    invocation->has_printed = true;
    return true;
}

static json_t *run_import(struct invocation *invocation, struct error *err)
{
    const json_t *options = invocation->options;
    if (json_get_text(options, "job"))
        return foreign_import(invocation, json_get_text(options, "job"), err);
    if (json_object_get(options, "device") || json_object_get(options, "budget") ||
        json_object_get(options, "problem")) {
        error_set(err, ERR_USAGE, "--device, --budget and --problem go with --job");
        return NULL;
    }
    return import_bundles(invocation, err) ? json_null() : NULL;
}

static const struct option import_options[] = {
    {"job", "JOB", "the files are Kernel Tuner's caches or T4 files, for this job"},
    {"detach", NULL, "do not wait for the races", OPTION_FLAG},
    {0},
};

const struct command import_command = {
    .name = "import",
    .summary = "Merge in other hosts' bundles, or other tuners' trials",
    .operands = "FILE...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .shared_options = "device budget problem",
    .own_options = import_options,
    .run = run_import,
    .print = foreign_print,
};
