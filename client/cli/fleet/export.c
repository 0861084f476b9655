/* `hone export`. */
#include "client/cli/fleet/export.h"

#include "client/cli/output.h"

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
    if (str_eq(format, "t4"))
        return export_t4(invocation, stored_word(invocation), path, err);
    int flags = (json_get_bool(options, "trials") ? EXPORT_TRIALS : 0) |
                (json_get_bool(options, "no-data") ? 0 : EXPORT_DATA);
    return export_bundle(invocation, stored_word(invocation), flags, path, err);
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
