/* Follows each kernel object, and keeps a copy of its arguments for the guard and the variants. */
#include "client/layer/layer.h"

static struct registry kernels = {PTHREAD_RWLOCK_INITIALIZER};
static _Atomic uint64_t last_serial;
/* The application holds an extension's function that sets arguments where the layer cannot see it. */
static atomic_bool has_side_door;

struct kernel *kernel_find(cl_kernel handle)
{
    return registry_find(&kernels, handle);
}

const char *kernel_refusal(const struct kernel *kernel)
{
    const struct program *program = kernel->function->program;
    if (!program->origin)
        return program->refusal ? program->refusal : "its source is not known";
    if (program->doubt)
        return program->doubt;
    return has_side_door ? "the program may set arguments through an extension" : kernel->refusal;
}

bool kernel_locate(struct kernel *kernel, size_t arg, bool is_image)
{
    if (!kernel->args[arg].is_set || kernel->args[arg].size != sizeof(cl_mem))
        return false;
    if (!kernel->slots[arg].is_located)
        given_locate(&kernel->args[arg], is_image);
    return kernel->slots[arg].is_located = true;
}

/* Two threads may each add a function of one name, which does no harm. */
static struct function *find_function(struct program *program, const char *name, size_t arg_count)
{
    _Atomic(struct function *) *bucket =
        &program->functions[hash_short(name, strlen(name)) % FUNCTION_BUCKETS];
    for (struct function *function = *bucket; function; function = function->next)
        if (str_eq(function->name, name))
            return function;
    struct function *function = NEW(struct function);
    *function =
        (struct function){*bucket, program, str_dup(name), arg_count, PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};
    while (!atomic_compare_exchange_weak(bucket, &function->next, function))
        continue;
    return function;
}

struct arrival {
    cl_kernel handle;
    struct program *program;
};

static bool add_kernel(void *argument, struct error *err)
{
    const struct arrival *arrival = argument;
    size_t size = 0;
    cl_uint count = 0;
    clGetKernelInfo(arrival->handle, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);
    AUTO(free) char *name = mem_array(size + 1, 1);
    if (!ocl_check(clGetKernelInfo(arrival->handle, CL_KERNEL_FUNCTION_NAME, size, name, NULL), ERR_DEVICE,
                   "its name", err) ||
        !ocl_check(clGetKernelInfo(arrival->handle, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL),
                   ERR_DEVICE, "its arguments", err))
        return false;
    struct kernel *kernel = NEW(struct kernel);
    kernel->function = find_function(arrival->program, name, count);
    kernel->args = NEW_ARRAY(struct given, kernel->function->arg_count);
    kernel->slots = NEW_ARRAY(struct slot, kernel->function->arg_count);
    kernel->refusal = count > JOB_MAX_ARGS ? "it has more arguments than a job may" : NULL;
    registry_add(&kernels, &kernel->registered, arrival->handle);
    return true;
}

static cl_kernel follow(cl_kernel handle, cl_program program)
{
    struct arrival arrival = {handle, handle ? program_hold(program) : NULL};
    if (arrival.program && guarded(add_kernel, &arrival) != CL_SUCCESS)
        program_drop(arrival.program);
    return handle;
}

static cl_kernel create(cl_program program, const char *name, cl_int *status)
{
    return follow(clCreateKernel(program, name, status), program);
}

static cl_int create_all(cl_program program, cl_uint room, cl_kernel *handles, cl_uint *count_out)
{
    cl_uint count = 0;
    cl_uint *made = count_out ? count_out : &count;
    cl_int status = next.clCreateKernelsInProgram(program, room, handles, made);
    for (cl_uint i = 0; status == CL_SUCCESS && handles && i < MIN(room, *made); i++)
        follow(handles[i], program);
    return status;
}

/* Programs set every argument before each launch. One that stays need not be located or sent again. */
static bool is_unchanged(const struct given *given, const struct slot *slot, size_t size, const void *value)
{
    return given->is_set && given->size == size && slot->is_null == !value &&
           slot->releases == objects_released && (!value || memcmp(given->bytes, value, size) == 0);
}

static void keep_arg(struct kernel *kernel, size_t index, size_t size, const void *value)
{
    struct given *given = &kernel->args[index];
    struct slot *slot = &kernel->slots[index];
    if (is_unchanged(given, slot, size, value))
        return;
    size_t room = value ? MAX(size, sizeof(cl_mem)) : sizeof(cl_mem);
    unsigned char *bytes = given->bytes;
    if (room > slot->room && (room > JOB_MAX_VALUE_BYTES || !(bytes = realloc(bytes, room)))) {
        kernel->refusal = "an argument is too large to keep";
        return;
    }
    memset(bytes, 0, sizeof(cl_mem));
    if (value)
        memcpy(bytes, value, size);
    *given = (struct given){.is_set = true, .size = size, .bytes = bytes};
    *slot = (struct slot){kernel->version = ++last_serial, MAX(room, slot->room),
                          .releases = objects_released, .is_null = !value};
}

static cl_int set_arg(cl_kernel handle, cl_uint index, size_t size, const void *value)
{
    cl_int status = clSetKernelArg(handle, index, size, value);
    struct kernel *kernel = status == CL_SUCCESS ? kernel_find(handle) : NULL;
    if (kernel && index < kernel->function->arg_count)
        keep_arg(kernel, index, size, value);
    return status;
}

static cl_kernel clone_kernel(cl_kernel original, cl_int *status)
{
    cl_kernel handle = next.clCloneKernel(original, status);
    const struct kernel *from = handle ? kernel_find(original) : NULL;
    struct kernel *to = from ? kernel_find(follow(handle, from->function->program->registered.handle)) : NULL;
    if (!to)
        return handle;
    to->refusal = from->refusal;
    for (size_t i = 0; i < to->function->arg_count; i++)
        if (from->args[i].is_set)
            keep_arg(to, i, from->args[i].size, from->slots[i].is_null ? NULL : from->args[i].bytes);
    return handle;
}

static void refuse_shared_memory(cl_kernel handle)
{
    struct kernel *kernel = kernel_find(handle);
    if (kernel)
        kernel->refusal = "it uses shared virtual memory";
}

static cl_int set_pointer(cl_kernel handle, cl_uint index, const void *pointer)
{
    refuse_shared_memory(handle);
    return next.clSetKernelArgSVMPointer(handle, index, pointer);
}

static cl_int set_exec_info(cl_kernel handle, cl_kernel_exec_info what, size_t size, const void *value)
{
    refuse_shared_memory(handle);
    return next.clSetKernelExecInfo(handle, what, size, value);
}

static void *note_extension(const char *name, void *function)
{
    if (function && str_starts(name, "clSetKernel"))
        has_side_door = true;
    return function;
}

static void *get_extension(const char *name)
{
    return note_extension(name, next.clGetExtensionFunctionAddress(name));
}

static void *get_platform_extension(cl_platform_id platform, const char *name)
{
    return note_extension(name, next.clGetExtensionFunctionAddressForPlatform(platform, name));
}

static cl_int retain(cl_kernel handle)
{
    registry_hold(kernel_find(handle));
    return next.clRetainKernel(handle);
}

static cl_int release(cl_kernel handle)
{
    struct kernel *kernel = kernel_find(handle);
    if (registry_drop(&kernels, kernel)) {
        for (size_t i = 0; i < kernel->function->arg_count; i++)
            free(kernel->args[i].bytes);
        program_drop(kernel->function->program);
        free(kernel->args);
        free(kernel->slots);
        free(kernel);
    }
    return clReleaseKernel(handle);
}

void kernels_hook(cl_icd_dispatch *table)
{
    table->clCreateKernel = create;
    table->clCreateKernelsInProgram = create_all;
    table->clCloneKernel = clone_kernel;
    table->clSetKernelArg = set_arg;
    table->clSetKernelArgSVMPointer = set_pointer;
    table->clSetKernelExecInfo = set_exec_info;
    table->clGetExtensionFunctionAddress = get_extension;
    table->clGetExtensionFunctionAddressForPlatform = get_platform_extension;
    table->clRetainKernel = retain;
    table->clReleaseKernel = release;
}
