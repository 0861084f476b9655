/* `hone import`: sends bundles to the daemon in one call, and follows the races that they start. */
#include "client/cli/fleet/foreign.h"
#include "client/cli/fleet/foreign_file.h"
#include "client/cli/phrases.h"
#include "client/cli/results/stored.h"
#include "common/base/file.h"
#include "common/wire/bundle.h"

#define IMPORT_SECONDS 600.0

struct shipment {
    json_t *bundles;
    struct mapping *files;
    size_t file_count;
    struct data_file *data; /* parts of `files` */
    size_t data_count;
};

static void shipment_clear(struct shipment *shipment)
{
    for (size_t i = 0; i < shipment->file_count; i++)
        file_unmap(&shipment->files[i]);
    free(shipment->files);
    free(shipment->data);
    json_decref(shipment->bundles);
}

static bool find_data(struct shipment *shipment, const json_t *listed, struct mapping rest, struct error *err)
{
    for (size_t i = 0; i < json_array_size(listed); i++) {
        size_t size = json_get_int(json_array_get(listed, i), "size");
        struct hash hash = hash_bytes(rest.data, MIN(size, rest.size));
        if (size > rest.size || !str_eq(hash.hex, json_get_text(json_array_get(listed, i), "hash")))
            return FAIL(err, ERR_USAGE, "a data file in it is cut short or damaged: copy or export it again");
        PUSH(shipment->data, shipment->data_count) = (struct data_file){hash, {rest.data, size}};
        rest = (struct mapping){rest.data + size, rest.size - size};
    }
    return true;
}

static bool add_bundle(struct shipment *shipment, const char *path, struct error *err)
{
    struct mapping file;
    if (!file_map(path, &file, err))
        return false;
    PUSH(shipment->files, shipment->file_count) = file;
    if (foreign_file_detect(file))
        return FAIL(err, ERR_USAGE, "%s holds a tuner's trials, and no job: name theirs with --job", path);
    const char *text = file.size ? (const char *)file.data : "";
    size_t length = strnlen(text, file.size), skipped = MIN(length + 1, file.size);
    json_error_t slip;
    json_t *bundle = json_loadb(text, length, JSON_REJECT_DUPLICATES, &slip);
    if (!bundle)
        return FAIL(err, ERR_USAGE, "%s: not a bundle, or cut short (%s): `hone export` makes one", path,
                    slip.text);
    json_array_append_new(shipment->bundles, bundle);
    struct mapping rest = {(const unsigned char *)text + skipped, file.size - skipped};
    if (!bundle_check_version(bundle, err) ||
        !find_data(shipment, json_object_get(bundle, "data"), rest, err))
        return FAIL_AT(err, "%s", path);
    json_object_set_new(bundle, "name", json_from_text(path));
    return true;
}

static json_t *send_shipment(struct client *client, const struct shipment *shipment, struct error *err)
{
    AUTO_MESSAGE reply = {0};
    if (!client_call_with_data(client, "Import", JSON("{s:O}", "bundles", shipment->bundles), shipment->data,
                               shipment->data_count, IMPORT_SECONDS, &reply, err))
        return NULL;
    json_object_del(reply.json, "missing");
    return TAKE(reply.json);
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
    SCOPED(shipment_clear) struct shipment shipment = {json_array()};
    for (size_t i = 0; i < invocation->operand_count; i++)
        if (!add_bundle(&shipment, invocation->operands[i], err))
            return NULL;
    json_t *output = send_shipment(&invocation->client, &shipment, err);
    if (!output && err->code == ERR_LIMIT)
        error_set(err, ERR_LIMIT, "%s; import fewer files at once, or export fewer kernels or no trials",
                  err->message);
    const json_t *races = json_object_get(output, "races");
    for (size_t i = 0; !json_get_bool(invocation->options, "detach") && i < json_array_size(races); i++)
        if (json_get_int(json_array_get(races, i), "job"))
            await_race(invocation, json_array_get(races, i));
    return output;
}

static void print_race(const json_t *race)
{
    const json_t *result = json_object_get(race, "result");
    say(stdout, "\n%zu configs contend for %s\n", json_array_size(json_object_get(race, "configs")),
        show_place(race));
    if (result)
        say(stdout, "  raced here: %s won, at %s (%.2fx)\n", show_pairs(json_object_get(result, "config")),
            show_ms(json_get_number(result, "best_ms")), json_get_number(result, "speedup"));
    else if (json_get_text(race, "reason"))
        say(stdout, "  not raced: %s\n", show_member(race, "reason"));
    else
        say(stdout, "  `hone watch %s` follows the race\n", show_member(race, "job"));
}

static void print_import(const json_t *output)
{
    if (json_object_get(output, "read")) {
        foreign_print(output);
        return;
    }
    const json_t *results = json_object_get(output, "results"), *races = json_object_get(output, "races");
    struct table table = {0};
    if (json_array_size(results))
        table_start(&table, "KERNEL\tPROBLEM\tDEVICE\tDRIVER\t>SPEEDUP\tACTION");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        const char *action = json_get_text(result, "action");
        table_cell(&table, "%s%s", show_member(result, "kernel"), show_marks(result));
        table_cell(&table, "%s", show_pairs(json_object_get(result, "problem")));
        table_cell(&table, "%s", show_member(result, "device"));
        table_cell(&table, "%s", show_member(result, "driver"));
        table_cell(&table, "%.2fx", json_get_number(result, "speedup"));
        table_cell(&table, "%s",
                   str_eq(action, "kept")      ? "kept the result that was here"
                   : str_eq(action, "refused") ? "refused: its output was wrong here"
                                               : action);
    }
    table_print(&table, "");
    say(stdout, "Read %s, and stored %s.\n", show_count((int64_t)json_array_size(results), "result"),
        show_count(json_get_int(output, "trials"), "trial"));
    for (size_t i = 0; i < json_array_size(races); i++)
        print_race(json_array_get(races, i));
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
    .print = print_import,
};
