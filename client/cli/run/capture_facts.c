#include "client/cli/run/capture_facts.h"

#include "client/cli/reading.h"
#include "client/cli/terminal.h"
#include "common/ocl/ocl.h"
#include "common/source/environment.h"
#include "common/wire/drivers.h"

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
    return JSON("{s:s, s:s, s:s*, s:s*, s:I}", "name", json_get_text(told, "name"), "declared", declared,
                "kind", kind_of(told, seen, is_number), "type", type.name, "size", (json_int_t)type.size);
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
                                const struct target *target, struct error *err)
{
    const char *own = json_get_text(launch, "options");
    AUTO(free) char *options =
        target_compiler_options(target, own ? own : "", json_object_get(launch, "environment"));
    AUTO_JSON *contents = JSON("{s:o}", SOURCE_FILE, json_from_text(text));
    AUTO(source_free) struct source *source =
        source_assemble(&(struct source_files){contents}, (const char *[]){SOURCE_FILE}, 1, NULL, 0, err);
    AUTO(facts_free) struct facts *facts =
        source ? reading_facts(source, json_get_text(launch, "kernel"), options, device, false, err) : NULL;
    size_t count = json_array_size(json_object_get(launch, "args"));
    if (facts && facts->arg_count != count) {
        error_set(err, ERR_FAILED, "Clang finds %zu arguments, and the driver %zu", facts->arg_count, count);
        return NULL;
    }
    return TAKE(facts);
}

struct facts *capture_facts(const json_t *launch, const char *text, const struct site *site,
                            struct error *err)
{
    driver_enter(site->target.hex);
    environment_apply(json_object_get(launch, "environment"));
    cl_device_id device;
    struct target target;
    /* The program may have seen devices that this process does not. The daemon reads the kernel again for the
     * one that it tunes on. */
    if (!ocl_choose_device(site->target.hex, &device, &target, err) &&
        !ocl_choose_device(NULL, &device, &target, err))
        return NULL;
    struct facts *facts = ask_reader(launch, text, device, &target, err);
    if (facts)
        return facts;
    say(stderr, "hone: %s could not be read, so only what needs no facts will be tried: %s\n", site->kernel,
        err->message);
    return ask_driver(launch, text, device, err);
}
