/* Follows each program from its source or binary to its build. */
#include "client/layer/layer.h"
#include "client/layer/origin.h"

static struct registry programs = {PTHREAD_RWLOCK_INITIALIZER};

static void forget_build(struct program *program)
{
    for (struct routine *routine = atomic_exchange(&program->routines, NULL), *after; routine;
         routine = after) {
        after = routine->next;
        routine_free(routine);
    }
    cl_program probe = atomic_exchange(&program->probe, NULL);
    if (probe)
        clReleaseProgram(probe);
}

static void drop(struct program *program)
{
    if (!program || !registry_drop(&programs, program))
        return;
    forget_build(program);
    json_decref(program->origin);
    free(program->text);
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
    json_decref(TAKE(program->origin));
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
        refuse_program(program, "its program is linked from parts, SPIR-V or built in");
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

static bool recognise(void *argument, struct error *err)
{
    (void)err;
    const struct pieces *pieces = argument;
    AUTO_JSON *origin = origin_of_binary(pieces->bytes[0], pieces->sizes[0]);
    for (size_t i = 1; origin && i < pieces->count; i++) {
        AUTO_JSON *other = origin_of_binary(pieces->bytes[i], pieces->sizes[i]);
        if (!json_equal(origin, other))
            json_decref(TAKE(origin));
    }
    if (!(pieces->program->origin = TAKE(origin)))
        refuse_program(pieces->program, "loaded as a binary: clear the program's kernel cache, so that hone "
                                        "sees its source");
    return true;
}

static cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *sizes, const unsigned char **binaries, cl_int *statuses,
                                     cl_int *status)
{
    cl_program handle = clCreateProgramWithBinary(context, count, devices, sizes, binaries, statuses, status);
    struct program *program = add_program(handle, context);
    if (program)
        guarded(recognise, &(struct pieces){program, count, (const char *const *)binaries, sizes});
    return handle;
}

struct building {
    struct program *program;
    const char *options;
};

static bool read_origin(void *argument, struct error *err)
{
    const struct building *building = argument;
    struct program *program = building->program;
    return (program->origin = origin_of_source(program->text, building->options, err));
}

/* Before the driver's build, whose callback may already make kernels. */
static void prepare_build(struct program *program, bool every_device, const char *options)
{
    AUTO_JSON *earlier = TAKE(program->origin);
    forget_build(program);
    if (guarded(read_origin, &(struct building){program, options ? options : ""}) != CL_SUCCESS)
        refuse_program(program, hone_last_error());
    else if (!every_device && (earlier ? !json_equal(earlier, program->origin) : program->refusal != NULL))
        refuse_program(program, "its program may be built differently for different devices");
}

static cl_int build(cl_program handle, cl_uint count, const cl_device_id *devices, const char *options,
                    void (*notify)(cl_program, void *), void *data)
{
    struct program *program = registry_find(&programs, handle);
    /* A driver refuses to build a program that has kernels. */
    bool is_followed = program && program->text && !program->kernel_count;
    cl_uint all = 0;
    if (is_followed) {
        clGetProgramInfo(handle, CL_PROGRAM_NUM_DEVICES, sizeof all, &all, NULL);
        prepare_build(program, !count || count == all, options);
        registry_hold(program);
    }
    cl_int status = clBuildProgram(handle, count, devices, options, notify, data);
    if (program && !is_followed && program->text && status == CL_SUCCESS)
        program->is_stale = true;
    if (is_followed) {
        /* An earlier build may still stand. */
        if (status != CL_SUCCESS && !program->kernel_count)
            refuse_program(program, "its program's last build failed");
        drop(program);
    }
    return status;
}

static bool remember_binaries(void *argument, struct error *err)
{
    const struct pieces *pieces = argument;
    AUTO(free) size_t *sizes = NEW_ARRAY(size_t, pieces->count);
    cl_int status = clGetProgramInfo(pieces->program->registered.handle, CL_PROGRAM_BINARY_SIZES,
                                     pieces->count * sizeof *sizes, sizes, NULL);
    for (size_t i = 0; status == CL_SUCCESS && i < pieces->count; i++)
        if (pieces->bytes[i] && sizes[i])
            origin_remember(pieces->program->origin, pieces->bytes[i], sizes[i]);
    return ocl_check(status, ERR_DEVICE, "clGetProgramInfo", err);
}

static cl_int get_info(cl_program handle, cl_program_info what, size_t room, void *value, size_t *size_out)
{
    cl_int status = clGetProgramInfo(handle, what, room, value, size_out);
    struct program *program = status == CL_SUCCESS && what == CL_PROGRAM_BINARIES && value
                                  ? registry_find(&programs, handle)
                                  : NULL;
    cl_uint count;
    if (program && program->origin && !program->is_stale &&
        clGetProgramInfo(handle, CL_PROGRAM_NUM_DEVICES, sizeof count, &count, NULL) == CL_SUCCESS)
        guarded(remember_binaries, &(struct pieces){program, MIN(count, room / sizeof(void *)), value});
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
    table->clRetainProgram = retain;
    table->clReleaseProgram = release;
    if (ledger)
        table->clGetProgramInfo = get_info;
}
