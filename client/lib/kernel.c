/* Launching. Arguments are remembered, and passed on to whichever variant the guard picks. */
#include "client/core/plan_choice.h"
#include "client/lib/loader.h"

#include <assert.h>
#include <limits.h>

enum { NO_VARIANT = RESULT_MAX_VARIANTS };
static_assert(RESULT_MAX_VARIANTS <= CHAR_BIT, "`unsent` has a bit for each variant");

struct hone_kernel {
    pthread_mutex_t mutex; /* nothing that can jump to the rescue runs under it */
    const struct job *job;
    struct loader *loader;
    struct given *args;
    unsigned char *unsent; /* for each argument, a bit for each variant that lacks its latest value */
    struct arena arena;

    struct plan_order order;
    /* The pick for the present arguments and for `range`, or NO_VARIANT; and how that is launched. */
    size_t chosen;
    struct range range;
    struct guarded_launch launch;
    bool has_sent_extra;
    const char *chosen_why, *last_why;
    hone_variant last;

    pthread_mutex_t refreshing; /* taken before `mutex`; `loader` changes only under both */
    hone_config **retired;      /* of earlier loaders, since they may have been handed out */
    size_t retired_count;
};

static const struct plan *plan_of(const hone_kernel *kernel)
{
    return &kernel->loader->config->plan;
}

struct creation {
    cl_context context;
    const hone_config *config;
    hone_kernel *kernel;
};

static bool create(void *argument, struct error *err)
{
    struct creation *creation = argument;
    struct loader *loader = loader_new(creation->config, creation->context, err);
    if (!loader)
        return false;
    const struct job *job = creation->config->request.parsed->job;
    hone_kernel *kernel = creation->kernel = NEW(hone_kernel);
    *kernel = (hone_kernel){PTHREAD_MUTEX_INITIALIZER,
                            job,
                            loader,
                            .chosen = NO_VARIANT,
                            .last_why = "",
                            .refreshing = PTHREAD_MUTEX_INITIALIZER};
    kernel->args = ARENA_ARRAY(&kernel->arena, struct given, job->arg_count);
    kernel->unsent = memset(ARENA_ARRAY(&kernel->arena, unsigned char, job->arg_count), 0xff, job->arg_count);
    for (size_t i = 0; i < job->arg_count; i++) {
        kernel->args[i].bytes =
            ARENA_ARRAY(&kernel->arena, unsigned char, MAX(job->args[i].type.size, sizeof(cl_mem)));
        kernel->args[i].is_set = job->args[i].kind == ARG_LOCAL;
        kernel->args[i].size = creation->config->plan.problem.args[i].size;
    }
    return true;
}

hone_kernel *hone_kernel_from_config(cl_context context, const hone_config *config, cl_int *status)
{
    struct creation creation = {context, config};
    cl_int result = !config    ? refuse_null(HONE_BAD_JOB)
                    : !context ? refuse(CL_INVALID_CONTEXT, "the context is NULL")
                               : guarded(create, &creation);
    return with_status(creation.kernel, result, status);
}

hone_kernel *hone_kernel_create(cl_context context, cl_device_id device, const hone_job *job, cl_int *status)
{
    hone_config *config = hone_lookup(job, device, status);
    hone_kernel *kernel = config ? hone_kernel_from_config(context, config, status) : NULL;
    hone_config_release(config);
    return kernel;
}

void hone_kernel_release(hone_kernel *kernel)
{
    if (!kernel)
        return;
    loader_free(kernel->loader);
    for (size_t i = 0; i < kernel->retired_count; i++)
        hone_config_release(kernel->retired[i]);
    free(kernel->retired);
    arena_clear(&kernel->arena);
    free(kernel);
}

const hone_config *hone_kernel_config(hone_kernel *kernel)
{
    if (!kernel)
        return NULL;
    pthread_mutex_lock(&kernel->mutex);
    const hone_config *config = kernel->loader->config;
    pthread_mutex_unlock(&kernel->mutex);
    return config;
}

cl_int hone_set_arg(hone_kernel *kernel, cl_uint index, size_t size, const void *value)
{
    if (!kernel)
        return refuse_null(CL_INVALID_KERNEL);
    const struct job *job = kernel->job;
    if (index >= job->arg_count)
        return refuse(CL_INVALID_ARG_INDEX, "%s has no argument %u", job->kernel, index);
    const struct arg *arg = &job->args[index];
    size_t wanted = arg->kind == ARG_VALUE ? arg->type.size : arg->kind == ARG_LOCAL ? size : sizeof(cl_mem);
    if (size != wanted || !size)
        return refuse(CL_INVALID_ARG_SIZE, "%s: args[%u]: %s has %zu bytes, not %zu", job->name, index,
                      arg->name, wanted, size);
    if (arg->kind != ARG_BUFFER && !value != (arg->kind == ARG_LOCAL))
        return refuse(CL_INVALID_ARG_VALUE, "%s: args[%u]: the value of %s must %sbe NULL", job->name, index,
                      arg->name, value ? "" : "not ");

    pthread_mutex_lock(&kernel->mutex);
    struct given *given = &kernel->args[index];
    given->is_set = true;
    /* The job's size of a __local argument is the least. */
    given->size = arg->kind == ARG_LOCAL ? MAX(size, plan_of(kernel)->problem.args[index].size) : size;
    if (arg->kind != ARG_LOCAL)
        memcpy(given->bytes, value ? value : &(cl_mem){NULL}, size);
    if (arg_has_contents(arg))
        given_locate(given, arg->kind == ARG_IMAGE);
    kernel->unsent[index] = 0xff;
    kernel->chosen = NO_VARIANT;
    pthread_mutex_unlock(&kernel->mutex);
    return CL_SUCCESS;
}

static bool has_every_arg(const hone_kernel *kernel)
{
    for (size_t i = 0; i < kernel->job->arg_count; i++)
        if (!kernel->args[i].is_set)
            return false;
    return true;
}

/* Works out the chosen variant's launch, which may give its __local arguments other sizes than last time. */
static bool prepare_launch(hone_kernel *kernel)
{
    const struct plan *plan = plan_of(kernel);
    kernel->launch.range = kernel->range;
    kernel->launch.extra.count = 0;
    kernel->has_sent_extra = false;
    for (size_t i = 0; i < kernel->job->arg_count; i++) {
        if (kernel->job->args[i].kind != ARG_LOCAL)
            continue;
        kernel->launch.local_bytes[i] = kernel->args[i].size;
        kernel->unsent[i] = 0xff;
    }
    return kernel->chosen + 1 == plan->count ||
           guard_launch(plan->variants[kernel->chosen].guard, &kernel->range, kernel->args, &kernel->launch);
}

/* `*failed` has a bit for each variant to pass over, and may gain more. */
static void choose(hone_kernel *kernel, unsigned *failed)
{
    const struct plan *plan = plan_of(kernel);
    kernel->chosen = plan->count - 1;
    kernel->chosen_why = kernel->chosen ? "an argument is not set" : "";
    for (bool is_complete = has_every_arg(kernel);; *failed |= 1U << kernel->chosen) {
        if (is_complete)
            kernel->chosen =
                plan_choose(plan, &kernel->order, &kernel->range, kernel->args, *failed, &kernel->chosen_why);
        if (prepare_launch(kernel))
            return;
    }
}

/* Only the baseline's failure is the call's, and so hone_last_error's. */
#define FAILURE(is_baseline, status, ...) ((is_baseline) ? refuse(status, __VA_ARGS__) : (status))

static cl_int send_args(hone_kernel *kernel, size_t variant, cl_kernel target)
{
    const struct job *job = kernel->job;
    bool is_baseline = variant + 1 == kernel->loader->count;
    for (size_t i = 0; i < job->arg_count; i++) {
        const struct given *given = &kernel->args[i];
        bool is_local = job->args[i].kind == ARG_LOCAL;
        if (!(kernel->unsent[i] >> variant & 1))
            continue;
        if (!given->is_set)
            return FAILURE(is_baseline, CL_INVALID_KERNEL_ARGS, "%s: args[%zu]: %s has not been set",
                           job->name, i, job->args[i].name);
        size_t size = is_local ? kernel->launch.local_bytes[i] : given->size;
        cl_int status = clSetKernelArg(target, i, size, is_local ? NULL : given->bytes);
        if (status != CL_SUCCESS)
            return FAILURE(is_baseline, status, "%s: args[%zu]: clSetKernelArg fails for %s with %d",
                           job->name, i, job->args[i].name, status);
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): a loader is never empty
        kernel->unsent[i] &= ~(1U << variant);
    }
    const struct extra_args *extra = &kernel->launch.extra;
    for (size_t i = 0; !kernel->has_sent_extra && i < extra->count; i++) {
        cl_int status = clSetKernelArg(target, job->arg_count + i, sizeof extra->at[i], &extra->at[i]);
        if (status != CL_SUCCESS)
            return status;
    }
    kernel->has_sent_extra = true;
    return CL_SUCCESS;
}

struct launch {
    cl_command_queue queue;
    const struct range *range;
    cl_uint wait_count;
    const cl_event *wait_list;
    cl_event *event;
};

static cl_int launch_chosen(hone_kernel *kernel, const struct launch *launch)
{
    const struct loaded *loaded = loader_get(kernel->loader, kernel->chosen);
    bool is_baseline = kernel->chosen + 1 == kernel->loader->count;
    if (!loaded->kernel)
        return FAILURE(is_baseline, CL_BUILD_PROGRAM_FAILURE, "%s: the baseline does not build",
                       kernel->job->name);
    cl_int status = send_args(kernel, kernel->chosen, loaded->kernel);
    if (status != CL_SUCCESS)
        return status;
    struct range range = kernel->launch.range;
    if (!range.local[0])
        memcpy(range.local, loaded->required.local, sizeof range.local);
    status = ocl_enqueue(launch->queue, loaded->kernel, &range, launch->wait_count, launch->wait_list,
                         launch->event);
    return status == CL_SUCCESS
               ? status
               : FAILURE(is_baseline, status, "clEnqueueNDRangeKernel fails with %d", status);
}

/* A variant that cannot be launched gives way to the next whose assumptions hold. */
static cl_int launch_guarded(hone_kernel *kernel, const struct launch *launch)
{
    size_t baseline = kernel->loader->count - 1;
    unsigned failed = 0;
    if (kernel->chosen == NO_VARIANT || memcmp(launch->range, &kernel->range, sizeof kernel->range) != 0) {
        kernel->range = *launch->range;
        choose(kernel, &failed);
    }
    cl_int status;
    while ((status = launch_chosen(kernel, launch)) != CL_SUCCESS && kernel->chosen < baseline) {
        failed |= 1U << kernel->chosen;
        choose(kernel, &failed);
    }
    kernel->last_why = kernel->chosen_why;
    if (kernel->chosen == baseline)
        kernel->last = HONE_VARIANT_BASELINE;
    else
        kernel->last = kernel->chosen ? HONE_VARIANT_FALLBACK : HONE_VARIANT_TUNED;
    /* The fault may have been this call's own. */
    if (failed)
        kernel->chosen = NO_VARIANT;
    return status;
}

cl_int hone_enqueue(hone_kernel *kernel, cl_command_queue queue, cl_uint wait_count,
                    const cl_event *wait_list, cl_event *event)
{
    if (!kernel)
        return refuse_null(CL_INVALID_KERNEL);
    pthread_mutex_lock(&kernel->mutex);
    struct launch launch = {queue, &plan_of(kernel)->problem.range, wait_count, wait_list, event};
    cl_int status = launch_guarded(kernel, &launch);
    pthread_mutex_unlock(&kernel->mutex);
    return status;
}

/* Where the job leaves the work-group size open, to give the one that the kernel requires is to give none. */
static void drop_required_local(const hone_kernel *kernel, struct range *range)
{
    const struct loaded *first = kernel->loader->variants;
    if (!plan_of(kernel)->problem.range.local[0] &&
        !json_object_get(plan_of(kernel)->variants->overrides, "local") &&
        memcmp(range->local, first->required.local, sizeof range->local) == 0)
        memset(range->local, 0, sizeof range->local);
}

cl_int hone_enqueue_range(hone_kernel *kernel, cl_command_queue queue, cl_uint dims, const size_t *offset,
                          const size_t *global, const size_t *local, cl_uint wait_count,
                          const cl_event *wait_list, cl_event *event)
{
    if (!kernel)
        return refuse_null(CL_INVALID_KERNEL);
    if (dims < 1 || dims > 3 || !global)
        return refuse(global ? CL_INVALID_WORK_DIMENSION : CL_INVALID_GLOBAL_WORK_SIZE,
                      "a launch needs 1 to 3 global sizes");
    struct range range = range_from_call(dims, offset, global, local);
    pthread_mutex_lock(&kernel->mutex);
    drop_required_local(kernel, &range);
    cl_int status = launch_guarded(kernel, &(struct launch){queue, &range, wait_count, wait_list, event});
    pthread_mutex_unlock(&kernel->mutex);
    return status;
}

hone_variant hone_kernel_last_variant(hone_kernel *kernel, const char **why)
{
    if (why)
        *why = "";
    if (!kernel)
        return HONE_VARIANT_BASELINE;
    pthread_mutex_lock(&kernel->mutex);
    hone_variant last = kernel->last;
    if (why)
        *why = kernel->last_why;
    pthread_mutex_unlock(&kernel->mutex);
    return last;
}

static bool is_newer(const struct plan *found, const struct plan *held)
{
    const struct job *job = held->question.job;
    for (size_t i = 0; i < job->parameter_count; i++)
        if (job->parameters[i].visible &&
            !value_equal(found->variants->scope->slots[i], held->variants->scope->slots[i]))
            return false;
    return (found->match == MATCH_EXACT || (found->match == MATCH_NEAREST && held->match != MATCH_EXACT)) &&
           (found->result_id != held->result_id || found->match != held->match);
}

static bool refresh(void *argument, struct error *err)
{
    hone_kernel *kernel = argument;
    struct loader *held = kernel->loader;
    hone_config *found;
    if (!configs_look_up(&held->config->request, 1, held->config->device, &found, err))
        return false;
    struct loader *loader =
        is_newer(&found->plan, &held->config->plan) ? loader_new(found, held->context, err) : NULL;
    hone_config_release(found);
    if (!loader)
        return false;
    /* The launches of a kernel in use must not have to wait for a fallback. */
    for (size_t i = 0; i < loader->count; i++)
        loader_get(loader, i);
    PUSH(kernel->retired, kernel->retired_count) = config_hold(held->config);
    pthread_mutex_lock(&kernel->mutex);
    kernel->loader = loader;
    kernel->order = (struct plan_order){0};
    kernel->chosen = NO_VARIANT;
    memset(kernel->unsent, 0xff, kernel->job->arg_count);
    pthread_mutex_unlock(&kernel->mutex);
    loader_free(held);
    return true;
}

int hone_kernel_refresh(hone_kernel *kernel)
{
    if (!kernel)
        return 0;
    struct error ignored;
    pthread_mutex_lock(&kernel->refreshing);
    bool changed = rescued(refresh, kernel, &ignored);
    pthread_mutex_unlock(&kernel->refreshing);
    return changed;
}
