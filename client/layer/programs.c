/* Follows each program from its source, its binary or its parts to its build. */
#include "client/layer/caches.h"
#include "client/layer/driver.h"
#include "client/layer/layer.h"

static struct registry programs = {PTHREAD_RWLOCK_INITIALIZER};

static void forget_build(struct program *program)
{
    for (size_t i = 0; i < FUNCTION_BUCKETS; i++) {
        for (struct function *function = atomic_exchange(&program->functions[i], NULL), *after; function;
             function = after) {
            after = function->next;
            function_free(function);
        }
    }
}

static void drop(struct program *program)
{
    if (!program || !registry_drop(&programs, program))
        return;
    forget_build(program);
    origin_free(program->origin);
    free(program->text);
    free(program->binaries);
    free(program->refusal);
    free(program);
}

static struct program *add_program(cl_program handle, cl_context context)
{
    struct program *program = handle ? calloc(1, sizeof *program) : NULL;
    if (program) {
        program->context = context;
        registry_add(&programs, &program->registered, handle);
    }
    return program;
}

static void refuse_program(struct program *program, const char *why)
{
    origin_free(TAKE(program->origin));
    free(program->refusal);
    program->refusal = strdup(why);
}

struct program *program_hold(cl_program handle)
{
    struct program *program = registry_find(&programs, handle);
    if (program) {
        registry_hold(program);
    } else if ((program = calloc(1, sizeof *program))) {
        /* Its references were never counted, so this record goes by no handle and serves one kernel. */
        registry_add(&programs, &program->registered, program);
        refuse_program(program, "its program is SPIR-V or built in, or it was made in a link's callback");
    }
    if (program)
        program->kernel_count++;
    return program;
}

void program_drop(struct program *program)
{
    if (program)
        program->kernel_count--;
    drop(program);
}

/* The parts of a source, or a binary for each device. */
struct pieces {
    struct program *program;
    size_t count;
    const char *const *bytes;
    const size_t *sizes;
};

static bool keep_source(void *argument, struct error *err)
{
    (void)err;
    const struct pieces *pieces = argument;
    AUTO_BUF text = {0};
    for (size_t i = 0; i < pieces->count; i++) {
        const char *piece = pieces->bytes[i];
        size_t size = pieces->sizes && pieces->sizes[i] ? pieces->sizes[i] : strlen(piece);
        /* Many programs count the last NUL. Drivers differ on any other. */
        while (i + 1 == pieces->count && size && !piece[size - 1])
            size--;
        buf_add(&text, piece, size);
    }
    if (strlen(buf_text(&text)) == text.size)
        pieces->program->text = str_dup(buf_text(&text));
    else
        refuse_program(pieces->program, "its source holds a NUL byte");
    return true;
}

static cl_program create_with_source(cl_context context, cl_uint count, const char **texts,
                                     const size_t *sizes, cl_int *status)
{
    cl_program handle = clCreateProgramWithSource(context, count, texts, sizes, status);
    struct program *program = add_program(handle, context);
    if (program)
        guarded(keep_source, &(struct pieces){program, count, texts, sizes});
    return handle;
}

/* Only under `hone run` are the caches searched. */
static bool recognise(void *argument, struct error *err)
{
    const struct pieces *pieces = argument;
    struct program *program = pieces->program;
    struct hash *hashes = program->binaries = NEW_ARRAY(struct hash, pieces->count);
    program->binary_count = pieces->count;
    bool are_alike = true;
    for (size_t i = 0; i < pieces->count; i++) {
        hashes[i] = hash_bytes(pieces->bytes[i], pieces->sizes[i]);
        are_alike &= str_eq(hashes[i].hex, hashes[0].hex);
    }
    if ((program->origin = origin_of_binaries(hashes, pieces->count, NULL, err)) || !ledger)
        return program->origin;
    SCOPED(cache_entry_clear) struct cache_entry entry = caches_find(pieces->bytes[0], pieces->sizes[0]);
    if (entry.source && are_alike && err->code == ERR_NOT_FOUND) {
        program->text = TAKE(entry.source);
        return true;
    }
    return FAIL(err, ERR_FAILED, "%s: clear %s, so that hone sees its source", err->message,
                entry.folder ? entry.folder : "the program's kernel cache");
}

static cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *sizes, const unsigned char **binaries, cl_int *statuses,
                                     cl_int *status)
{
    cl_program handle = clCreateProgramWithBinary(context, count, devices, sizes, binaries, statuses, status);
    struct program *program = add_program(handle, context);
    struct pieces pieces = {program, count, (const char *const *)binaries, sizes};
    if (program && guarded(recognise, &pieces) != CL_SUCCESS)
        refuse_program(program, hone_last_error());
    return handle;
}

/* A call of clBuildProgram or clCompileProgram. */
struct building {
    struct program *program;
    const char *options;
    cl_uint device_count; /* 0 for all */
    cl_uint header_count;
    const cl_program *headers;
    const char **header_names;
    bool had_kernels;
};

static cl_uint count_devices(const struct program *program)
{
    cl_uint count = 0;
    clGetProgramInfo(program->registered.handle, CL_PROGRAM_NUM_DEVICES, sizeof count, &count, NULL);
    return count;
}

/* Of two with one name, the first counts. */
static json_t *read_headers(const struct building *building, struct error *err)
{
    AUTO_JSON *headers = json_object();
    for (size_t i = building->headers && building->header_names ? building->header_count : 0; i--;) {
        const struct program *header = registry_find(&programs, building->headers[i]);
        AUTO_BUF clean = {0};
        if (header && header->text)
            source_clean(header->text, strlen(header->text), &clean);
        if (!header || !header->text ||
            json_object_set_new(headers, building->header_names[i], json_from_text(buf_text(&clean))) < 0) {
            error_set(err, ERR_FAILED, "the text or the name of an embedded header is not known");
            return NULL;
        }
    }
    return TAKE(headers);
}

static struct origin *read_origin(const struct building *building, struct error *err)
{
    const struct program *program = building->program;
    size_t count = count_devices(program);
    AUTO(free) cl_device_id *devices = NEW_ARRAY(cl_device_id, count + 1);
    clGetProgramInfo(program->registered.handle, CL_PROGRAM_DEVICES, count * sizeof *devices, devices, NULL);
    /* They all have one driver. */
    AUTO_JSON *headers = read_headers(building, err);
    return headers ? origin_of_source(program->text, building->options, headers, devices[0], err) : NULL;
}

static bool take_origin(void *argument, struct error *err)
{
    const struct building *building = argument;
    return (building->program->origin = read_origin(building, err));
}

static bool record_drivers(void *argument, struct error *err)
{
    const struct program *program = argument;
    size_t count = count_devices(program);
    AUTO(free) cl_device_id *devices = NEW_ARRAY(cl_device_id, count + 1);
    clGetProgramInfo(program->registered.handle, CL_PROGRAM_DEVICES, count * sizeof *devices, devices, NULL);
    for (size_t i = 0; i < count; i++)
        if (!driver_note(devices[i], err))
            return false;
    return true;
}

/* Before the driver's build, whose callback may already make kernels. */
static void prepare_build(struct building *building)
{
    struct program *program = building->program;
    AUTO(origin_free) struct origin *earlier = TAKE(program->origin);
    bool was_built = earlier || program->refusal;
    bool is_for_all = !building->device_count || building->device_count == count_devices(program);
    forget_build(program);
    if (guarded(take_origin, building) != CL_SUCCESS)
        refuse_program(program, hone_last_error());
    else if (is_for_all)
        program->doubt = NULL;
    else if (was_built && !origins_equal(earlier, program->origin))
        refuse_program(program, "its program may be built differently for different devices");
}

/* The driver reads the files a moment after the layer does. */
static bool includes_stayed(void *argument, struct error *err)
{
    const struct building *building = argument;
    AUTO(origin_free) struct origin *now = read_origin(building, err);
    return origins_equal(now, building->program->origin) || FAIL(err, ERR_FAILED, "an included file changed");
}

static void finish_build(struct building *building, cl_int status)
{
    struct program *program = building->program;
    /* An earlier build may still stand. */
    if (status != CL_SUCCESS && !program->kernel_count)
        refuse_program(program, "its program's last build failed");
    else if (program->origin && program->origin->has_includes &&
             guarded(includes_stayed, building) != CL_SUCCESS)
        program->doubt = "an included file changed while its program was being built";
}

/* If a source that was built with just these options gave the same binaries. */
static bool take_other_origin(struct program *program, const char *options)
{
    if (!program->binaries || program->kernel_count)
        return false;
    struct error ignored;
    AUTO(origin_free) struct origin *other =
        origin_of_binaries(program->binaries, program->binary_count, options, &ignored);
    if (!other || !str_eq(options, other->options))
        return false;
    forget_build(program);
    origin_free(program->origin);
    program->origin = TAKE(other);
    return true;
}

/* Whether the build asks for nothing that the source's build did not. */
static bool suits_binary(void *argument, struct error *err)
{
    const struct building *building = argument;
    struct program *program = building->program;
    AUTO(free) char *options = origin_own_options(building->options, err);
    return options && (str_eq(options, program->origin->options) || take_other_origin(program, options) ||
                       !*options || FAIL(err, ERR_FAILED, "the options differ"));
}

static bool remember_cached(void *argument, struct error *err)
{
    (void)err;
    const struct program *program = argument;
    origin_remember(program->origin, program->binaries[0]);
    return true;
}

/* Leaves `building->program` held, or NULL if there is nothing to do after the driver's call. */
static void before_build(struct building *building)
{
    struct program *program = building->program;
    if (program && ledger)
        guarded(record_drivers, program);
    if (program && !program->text && program->origin && guarded(suits_binary, building) != CL_SUCCESS)
        program->doubt = "its binary is built with other options than its source was";
    if (!program || !program->text) {
        building->program = NULL;
        return;
    }
    /* OpenCL forbids building a program that has kernels, and a driver may allow it. */
    building->had_kernels = program->kernel_count;
    if (!building->had_kernels)
        prepare_build(building);
    registry_hold(program);
}

static cl_int after_build(struct building *building, cl_int status)
{
    struct program *program = building->program;
    if (!program)
        return status;
    if (!building->had_kernels)
        finish_build(building, status);
    else if (status == CL_SUCCESS)
        program->doubt = "its program was built again after its kernels were made";
    /* From now on it is a binary like any that was noted. */
    if (program->binaries && program->origin && !program->doubt)
        guarded(remember_cached, program);
    if (program->binaries)
        free(TAKE(program->text));
    drop(program);
    return status;
}

static cl_int build(cl_program handle, cl_uint count, const cl_device_id *devices, const char *options,
                    void (*notify)(cl_program, void *), void *data)
{
    struct building building = {registry_find(&programs, handle), options ? options : "", count};
    before_build(&building);
    return after_build(&building, clBuildProgram(handle, count, devices, options, notify, data));
}

static cl_int compile(cl_program handle, cl_uint count, const cl_device_id *devices, const char *options,
                      cl_uint header_count, const cl_program *headers, const char **header_names,
                      void (*notify)(cl_program, void *), void *data)
{
    struct building building = {
        registry_find(&programs, handle), options ? options : "", count, header_count, headers, header_names};
    before_build(&building);
    return after_build(&building, next.clCompileProgram(handle, count, devices, options, header_count,
                                                        headers, header_names, notify, data));
}

/* A call of clLinkProgram. */
struct linking {
    const char *options;
    size_t count;
    const cl_program *parts;
    struct origin *origin;
};

static bool join_parts(void *argument, struct error *err)
{
    struct linking *linking = argument;
    AUTO(free) const struct origin **origins = NEW_ARRAY(const struct origin *, linking->count);
    for (size_t i = 0; i < linking->count; i++) {
        const struct program *part = registry_find(&programs, linking->parts[i]);
        if (!part)
            return FAIL(err, ERR_FAILED, "a part of its program is SPIR-V or built in");
        if (part->doubt)
            return FAIL(err, ERR_FAILED, "%s", part->doubt);
        if (!part->origin)
            return FAIL(err, ERR_FAILED, "%s",
                        part->refusal ? part->refusal : "a part's source is not known");
        origins[i] = part->origin;
    }
    return (linking->origin = origin_of_parts(origins, linking->count, linking->options, err));
}

static cl_program link_parts(cl_context context, cl_uint device_count, const cl_device_id *devices,
                             const char *options, cl_uint count, const cl_program *parts,
                             void (*notify)(cl_program, void *), void *data, cl_int *status)
{
    /* First, since the callback may release the parts. */
    struct linking linking = {options ? options : "", count, parts};
    bool is_known = count && parts && guarded(join_parts, &linking) == CL_SUCCESS;
    char *why = is_known ? NULL : strdup(hone_last_error());
    cl_program handle =
        next.clLinkProgram(context, device_count, devices, options, count, parts, notify, data, status);
    struct program *program = add_program(handle, context);
    if (program) {
        program->origin = TAKE(linking.origin);
        program->refusal = TAKE(why);
    }
    origin_free(linking.origin);
    free(why);
    return handle;
}

static bool remember_binaries(void *argument, struct error *err)
{
    const struct pieces *pieces = argument;
    AUTO(free) size_t *sizes = NEW_ARRAY(size_t, pieces->count);
    cl_int status = clGetProgramInfo(pieces->program->registered.handle, CL_PROGRAM_BINARY_SIZES,
                                     pieces->count * sizeof *sizes, sizes, NULL);
    for (size_t i = 0; status == CL_SUCCESS && i < pieces->count; i++)
        if (pieces->bytes[i] && sizes[i])
            origin_remember(pieces->program->origin, hash_bytes(pieces->bytes[i], sizes[i]));
    return ocl_check(status, ERR_DEVICE, "clGetProgramInfo", err);
}

static cl_int get_info(cl_program handle, cl_program_info what, size_t room, void *value, size_t *size_out)
{
    cl_int status = clGetProgramInfo(handle, what, room, value, size_out);
    struct program *program = status == CL_SUCCESS && what == CL_PROGRAM_BINARIES && value
                                  ? registry_find(&programs, handle)
                                  : NULL;
    if (program && program->origin && !program->doubt)
        guarded(remember_binaries,
                &(struct pieces){program, MIN(count_devices(program), room / sizeof(void *)), value});
    return status;
}

static cl_int retain(cl_program handle)
{
    registry_hold(registry_find(&programs, handle));
    return next.clRetainProgram(handle);
}

static cl_int release(cl_program handle)
{
    drop(registry_find(&programs, handle));
    return clReleaseProgram(handle);
}

void programs_hook(cl_icd_dispatch *table)
{
    table->clCreateProgramWithSource = create_with_source;
    table->clCreateProgramWithBinary = create_with_binary;
    table->clBuildProgram = build;
    table->clCompileProgram = compile;
    table->clLinkProgram = link_parts;
    table->clRetainProgram = retain;
    table->clReleaseProgram = release;
    if (ledger)
        table->clGetProgramInfo = get_info;
}
