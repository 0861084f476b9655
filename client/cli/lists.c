/* The commands that list results, devices and jobs. */
#include "client/cli/phrases.h"
#include "client/cli/results/stored.h"

#include <time.h>

static json_t *run_list(struct invocation *invocation, struct error *err)
{
    json_t *results = stored_list(invocation, NULL, err);
    return results ? JSON("{s:o}", "results", results) : NULL;
}

static void print_list(const json_t *output)
{
    const json_t *results = json_object_get(output, "results");
    if (!json_array_size(results)) {
        puts("No results. `hone tune JOB` makes one.");
        return;
    }
    struct table table = {0};
    table_start(&table, ">ID\tKERNEL\tPROBLEM\tDEVICE\tDRIVER\tBITS\t>BASELINE\t>BEST\t>SPEEDUP");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        table_cell(&table, "%s", show_member(result, "id"));
        table_cell(&table, "%s%s", show_member(result, "kernel"), show_marks(result));
        table_cell(&table, "%s", show_pairs(json_object_get(result, "problem")));
        table_cell(&table, "%s", show_member(result, "device"));
        table_cell(&table, "%s", show_member(result, "driver"));
        table_cell(&table, "%s", show_bits(result));
        table_cell(&table, "%s", show_ms(json_get_number(result, "baseline_ms")));
        table_cell(&table, "%s", show_ms(json_get_number(result, "best_ms")));
        table_cell(&table, "%.2fx", json_get_number(result, "speedup"));
    }
    table_print(&table, "");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        if (json_get_text(result, "withheld"))
            say(stdout, "Result %s is withheld: %s\n", show_member(result, "id"),
                show_member(result, "withheld"));
    }
}

/* The daemon's, if one runs, since those are the ones that it tunes on. */
static json_t *run_devices(struct invocation *invocation, struct error *err)
{
    AUTO_JSON *output = cli_call(invocation, "Devices", json_object(), false, err);
    json_t *local = !output && err->code == ERR_NO_DAEMON ? ocl_describe_all(err) : NULL;
    if (local)
        output = JSON("{s:o}", "devices", local);
    json_t *list = json_object_get(output, "devices");
    for (size_t i = 0; i < json_array_size(list); i++)
        json_object_set_new(json_array_get(list, i), "index", json_integer((json_int_t)i));
    return TAKE(output);
}

static void print_devices(const json_t *output)
{
    const json_t *devices = json_object_get(output, "devices");
    if (!json_array_size(devices)) {
        puts("No OpenCL device was found. Install the GPU's driver, or pocl-opencl-icd for the CPU.");
        return;
    }
    struct table table = {0};
    table_start(&table, ">INDEX\tTYPE\tDEVICE\tDRIVER\t>UNITS\t>MEMORY");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        const char *const keys[] = {"index", "type", "device", "driver", "compute_units"};
        for (size_t k = 0; k < COUNT(keys); k++)
            table_cell(&table, "%s", show_member(device, keys[k]));
        table_cell(&table, "%.1f GiB", json_get_number(device, "global_mem_size") / (1 << 30));
    }
    table_print(&table, "");
    if (json_get_text(output, "missing_gpu"))
        say(stdout, "Note: %s\n", json_get_text(output, "missing_gpu"));
}

static json_t *run_jobs(struct invocation *invocation, struct error *err)
{
    return cli_call(invocation, "Jobs", json_object(), false, err);
}

static void print_jobs(const json_t *output)
{
    const json_t *jobs = json_object_get(output, "jobs");
    if (!json_array_size(jobs)) {
        puts("No jobs.");
        return;
    }
    struct table table = {0};
    table_start(&table, ">JOB\tSUBMITTED\tKERNEL\tSTATE\t>TRIALS\tNOTE");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        char when[32];
        strftime(when, sizeof when, "%F %R",
                 localtime(&(time_t){(time_t)json_get_number(job, "submitted_at")}));
        const char *note =
            show_member(job, str_eq(json_get_text(job, "state"), "failed") ? "message" : "cause");
        table_cell(&table, "%s", show_member(job, "id"));
        table_cell(&table, "%s", when);
        table_cell(&table, "%s", show_member(job, "kernel"));
        table_cell(&table, "%s", show_member(job, "state"));
        table_cell(&table, "%s", show_member(job, "trials"));
        table_cell(&table, "%.*s", (int)strcspn(note, "\n"), note);
    }
    table_print(&table, "");
}

static const struct option list_options[] = {
    STORED_FILTERS,
    {0},
};

const struct command list_command = {
    .name = "list",
    .summary = "List the stored results",
    .own_options = list_options,
    .run = run_list,
    .print = print_list,
};

const struct command devices_command = {
    .name = "devices",
    .summary = "List the OpenCL devices",
    .run = run_devices,
    .print = print_devices,
};

const struct command jobs_command = {
    .name = "jobs",
    .summary = "List your queued and recent jobs",
    .run = run_jobs,
    .print = print_jobs,
};
