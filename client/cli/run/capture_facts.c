#include "client/cli/run/capture_facts.h"

#include "client/cli/reading.h"
#include "client/cli/terminal.h"
#include "common/base/file.h"
#include "common/ocl/ocl.h"
#include "common/source/environment.h"
#include "common/wire/drivers.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define FACTS_ENDING "facts"

DEFINE_AUTO(cl_context, clReleaseContext)

/* The driver's word on the address space is sure. A type's name is not, since it may be any typedef, so it
 * only settles what the layer saw. NULL for a kind that no job can have. */
static const char *kind_of(const json_t *told, const json_t *seen, bool is_number)
{
    const char *space = json_get_text(told, "space"), *type = json_get_text(told, "type");
    if (str_eq(space, "local"))
        return "local";
    if (!is_number && json_object_get(seen, "image"))
        return "image";
    if (!str_eq(space, "private"))
        return "buffer";
    if (!is_number && json_object_get(seen, "sampler"))
        return "sampler";
    return str_eq(type, "queue_t") || str_eq(type, "sampler_t") ? NULL : "value";
}

static json_t *describe_arg(const json_t *told, const json_t *seen)
{
    AUTO_ARENA arena = {0};
    const char *declared = json_get_text(told, "type");
    AUTO(free) char *element = mem_dup(declared, strcspn(declared, "*"));
    struct type type = {0};
    bool is_number = type_from_name(&arena, element, &type);
    return JSON("{s:s, s:s, s:s*, s:s*, s:I, s:i}", "name", json_get_text(told, "name"), "declared", declared,
                "kind", kind_of(told, seen, is_number), "type", type.name, "size", (json_int_t)type.size,
                "uses", USE_READ | USE_WRITTEN);
}

static json_t *build_for_args(const json_t *launch, const char *text, cl_device_id device, struct error *err)
{
    const char *own = json_get_text(launch, "options");
    AUTO(free) char *options = str_format("%s -cl-kernel-arg-info -w", own ? own : "");
    cl_int status;
    AUTO(clReleaseContext) cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    if (!ocl_check(status, ERR_DEVICE, "clCreateContext", err))
        return NULL;
    AUTO(clReleaseProgram) cl_program program =
        ocl_build(context, device, &(struct ocl_source){.text = text, .options = options}, err);
    AUTO(clReleaseKernel) cl_kernel kernel =
        program ? ocl_kernel(program, json_get_text(launch, "kernel"), err) : NULL;
    if (!kernel) {
        error_prefix(err, "its source does not build by itself");
        return NULL;
    }
    return ocl_kernel_args(kernel, err);
}

static struct facts *ask_driver(const json_t *launch, const char *text, cl_device_id device,
                                struct error *err)
{
    const json_t *seen = json_object_get(launch, "args");
    AUTO_JSON *told = build_for_args(launch, text, device, err), *args = json_array();
    if (!told)
        return NULL;
    for (size_t i = 0; i < json_array_size(told) && *json_get_text(json_array_get(told, i), "space"); i++)
        json_array_append_new(args, describe_arg(json_array_get(told, i), json_array_get(seen, i)));
    if (json_array_size(args) != json_array_size(seen)) {
        error_set(err, ERR_FAILED, "neither Clang nor the driver tells its arguments' types");
        return NULL;
    }
    AUTO_JSON *json = JSON("{s:O, s:s}", "args", args, "sees_group", "its source could not be read");
    return facts_from_json(json);
}

static struct facts *ask_reader(const json_t *launch, const char *text, cl_device_id device,
                                const struct target *target, bool with_extents, struct error *err)
{
    const char *own = json_get_text(launch, "options");
    AUTO(free) char *options =
        target_compiler_options(target, own ? own : "", json_object_get(launch, "environment"));
    AUTO_JSON *contents = JSON("{s:o}", SOURCE_FILE, json_from_text(text));
    AUTO(source_free) struct source *source =
        source_assemble(&(struct source_files){contents}, (const char *[]){SOURCE_FILE}, 1, NULL, 0, err);
    AUTO(facts_free) struct facts *facts =
        source ? reading_facts(source, json_get_text(launch, "kernel"), options, device, with_extents, err)
               : NULL;
    size_t count = json_array_size(json_object_get(launch, "args"));
    if (facts && facts->arg_count != count) {
        error_set(err, ERR_FAILED, "Clang finds %zu arguments, and the driver %zu", facts->arg_count, count);
        return NULL;
    }
    return TAKE(facts);
}

static bool open_device(const struct ledger_kernel *kernel, const json_t *launch, cl_device_id *device,
                        struct target *target, struct error *err)
{
    driver_enter(kernel->target.hex);
    environment_apply(json_object_get(launch, "environment"));
    /* The program may have seen devices that this process does not. The daemon reads the kernel again for the
     * one that it tunes on. */
    return ocl_choose_device(kernel->target.hex, device, target, err) ||
           ocl_choose_device(NULL, device, target, err);
}

/* An empty object if they could not be had, and NULL if they were never asked for. */
static json_t *load_kept(const struct run *run, const struct ledger_kernel *kernel)
{
    AUTO(free) char *path = ledger_kernel_file(run->folder, run->ledger, kernel, FACTS_ENDING);
    return json_load_file(path, 0, NULL);
}

struct facts *capture_facts(const struct run *run, const struct ledger_kernel *kernel, const json_t *launch,
                            struct error *err)
{
    AUTO_JSON *kept = load_kept(run, kernel);
    if (json_object_size(kept))
        return facts_from_json(kept);
    AUTO_BUF text = {0};
    cl_device_id device;
    struct target target;
    if (!capture_read_source(run, launch, &text, err) || !open_device(kernel, launch, &device, &target, err))
        return NULL;
    struct facts *facts = ask_reader(launch, buf_text(&text), device, &target, false, err);
    if (facts)
        return facts;
    if (!run->is_quiet)
        say(stderr, "hone: %s could not be read, so only what needs no facts will be tried: %s\n",
            kernel->name, err->message);
    return ask_driver(launch, buf_text(&text), device, err);
}

struct facts *capture_facts_with_extents(const struct run *run, const struct ledger_kernel *kernel,
                                         const json_t *launch, struct error *err)
{
    AUTO_JSON *kept = load_kept(run, kernel);
    if (json_object_size(kept))
        return facts_from_json(kept);
    if (kept) {
        error_set(err, ERR_FAILED, "its source could not be read");
        return NULL;
    }
    AUTO_BUF source = {0};
    cl_device_id device;
    struct target target;
    if (!capture_read_source(run, launch, &source, err) ||
        !open_device(kernel, launch, &device, &target, err))
        return NULL;
    struct facts *facts = ask_reader(launch, buf_text(&source), device, &target, true, err);
    AUTO(free) char *path = ledger_kernel_file(run->folder, run->ledger, kernel, FACTS_ENDING);
    AUTO(free) char *text = facts ? json_compact(facts->json) : str_dup("{}");
    struct error ignored;
    file_write(path, text, strlen(text), &ignored);
    return facts;
}

json_t *capture_read_launch(const char *folder, struct error *err)
{
    AUTO(free) char *path = path_join(folder, LAUNCH_FILE);
    json_error_t slip;
    json_t *launch = json_load_file(path, 0, &slip);
    if (!launch)
        error_set(err, ERR_FAILED, "its capture cannot be read: %s", slip.text);
    return launch;
}

bool capture_read_source(const struct run *run, const json_t *launch, struct buf *out, struct error *err)
{
    AUTO(free) char *path = path_join(run->folder, json_get_text(launch, "source"));
    return file_read(path, SOURCE_MAX_BYTES, out, err);
}

bool capture_in_child(bool (*work)(const void *argument, struct error *err), const void *argument,
                      struct error *err)
{
    struct error *outcome =
        mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (outcome == MAP_FAILED)
        return FAIL_ERRNO(err, "making its job");
    error_set(outcome, ERR_CRASHED, "the driver crashed while its job was being made");
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (work(argument, err))
            outcome->code = ERR_NONE;
        else
            *outcome = *err;
        _exit(0);
    }
    if (child < 0)
        error_set_errno(outcome, "making its job");
    else
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    bool is_made = outcome->code == ERR_NONE;
    if (!is_made)
        *err = *outcome;
    munmap(outcome, sizeof *outcome);
    return is_made;
}
