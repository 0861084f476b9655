#include "client/layer/watch.h"

#include "client/layer/copies.h"
#include "client/layer/wait.h"
#include "common/base/clock.h"
#include "common/check/compare.h"
#include "common/check/judge.h"

#include <math.h>
#include <stdio.h>

/* A difference counts only if the original does not show the like in so many reruns. */
enum { LEAST_RERUNS = 2, MOST_RERUNS = 16 };
#define RERUN_SECONDS 0.25
/* Tuning saw the original differ from itself in rounding, which a few reruns here may not show. */
#define KNOWN_SPREAD 1e-4

enum { LEAST_ROUNDS = 3, MOST_ROUNDS = 21 };
/* A kernel's first run also pays for loading it, which matters unless the run is this long. */
#define LONG_RUN_MS 20.0
#define ROUNDS_SECONDS 0.5

/* What one argument held after each kernel, for as long as the two may disagree. */
struct output {
    struct arg arg;
    size_t size;
    unsigned char *got, *expected;
    struct profile profile;
};

/* All that it holds is here, since running out of memory jumps past every cleanup. */
struct watch {
    const struct launch *launch;
    const struct pick *pick;
    bool is_first;
    struct watched *out;

    struct copies copies;
    cl_kernel original, variant;
    struct output *outputs;
    unsigned char *spare; /* room for the largest output that differs */
    double first_original_ms, first_variant_ms;
    struct arena arena;
};

static void settle(struct output *output)
{
    free(TAKE(output->got));
    free(TAKE(output->expected));
    profile_clear(&output->profile);
}

static void watch_clear(struct watch *watch)
{
    for (size_t i = 0; watch->outputs && i < watch->copies.arg_count; i++)
        settle(&watch->outputs[i]);
    copies_clear(&watch->copies);
    clReleaseKernel_at(&watch->original);
    clReleaseKernel_at(&watch->variant);
    arena_clear(&watch->arena);
}

/* Another object of the same kernel function, whose arguments are the copies. `how` is NULL for the original.
 */
static bool make_twin(const struct watch *watch, cl_kernel model, const struct guarded_launch *how,
                      cl_kernel *out, struct error *err)
{
    const struct kernel *kernel = watch->launch->kernel;
    const struct arg *args = watch->pick->variant->result->args;
    size_t count = kernel->function->arg_count;
    cl_program program = NULL;
    cl_int status = clGetKernelInfo(model, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    if (status == CL_SUCCESS)
        *out = clCreateKernel(program, kernel->function->name, &status);
    for (size_t i = 0; status == CL_SUCCESS && i < count; i++) {
        const struct given *given = &kernel->args[i];
        if (watch->copies.args[i].block)
            status = clSetKernelArg(*out, i, sizeof(cl_mem), &watch->copies.args[i].handle);
        else if (how && args[i].kind == ARG_LOCAL)
            status = clSetKernelArg(*out, i, how->local_bytes[i], NULL);
        else
            status = clSetKernelArg(*out, i, given->size, kernel->slots[i].is_null ? NULL : given->bytes);
    }
    for (size_t i = 0; how && status == CL_SUCCESS && i < how->extra.count; i++)
        status = clSetKernelArg(*out, count + i, sizeof(cl_int), &how->extra.at[i]);
    return ocl_check(status, ERR_DEVICE, "making a kernel", err);
}

/* On the launch's input. Fails as ERR_LAUNCH if the driver refuses it. */
static bool run(const struct watch *watch, cl_kernel kernel, double *ms, struct error *err)
{
    const struct range *range = kernel == watch->variant ? &watch->pick->how.range : &watch->launch->range;
    cl_command_queue queue = watch->copies.queue;
    AUTO(clReleaseEvent) cl_event event = NULL;
    cl_ulong times[2] = {0};
    if (!copies_restore(&watch->copies, err) ||
        !ocl_check(ocl_enqueue(queue, kernel, range, 0, NULL, &event), ERR_LAUNCH, "launching", err))
        return false;
    cl_int status = next.clFinish(queue);
    for (size_t i = 0; status == CL_SUCCESS && i < COUNT(times); i++)
        status =
            clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START + i, sizeof *times, &times[i], NULL);
    if (!ocl_check(status, ERR_DEVICE, "running", err))
        return false;
    /* A coarse clock may give no time at all. */
    *ms = 1e-6 * (double)(MAX(times[1], times[0] + 1) - times[0]);
    return true;
}

/* An image need not have the format that it was tuned with. */
static const char *channel_type_name(cl_mem image)
{
    cl_image_format format = {0};
    clGetImageInfo(image, CL_IMAGE_FORMAT, sizeof format, &format, NULL);
    if (format.image_channel_data_type == CL_FLOAT)
        return "float";
    return format.image_channel_data_type == CL_HALF_FLOAT ? "half" : "uchar";
}

/* Tuning left it out, or another that shares its memory. */
static bool is_left_out(const struct watch *watch, size_t arg)
{
    const struct tuned_result *result = watch->pick->variant->result;
    const struct given *given = watch->launch->kernel->args;
    for (size_t i = 0; i < result->arg_count; i++)
        if (watch->copies.args[i].block && result->args[i].check == CHECK_SCRATCH &&
            given_overlap(&given[i], &given[arg]))
            return true;
    return false;
}

static bool run_variant(struct watch *watch, struct error *err)
{
    if (!run(watch, watch->variant, &watch->first_variant_ms, err)) {
        if (err->code == ERR_LAUNCH)
            watch->out->outcome = WATCHED_NO_LAUNCH;
        return false;
    }
    watch->outputs = ARENA_ARRAY(&watch->arena, struct output, watch->copies.arg_count);
    for (size_t i = 0; i < watch->copies.arg_count; i++) {
        const struct copy *copy = &watch->copies.args[i];
        struct output *output = &watch->outputs[i];
        if (!copy->block || is_left_out(watch, i))
            continue;
        output->arg = watch->pick->variant->result->args[i];
        if (output->arg.kind == ARG_IMAGE)
            type_from_name(&watch->arena, channel_type_name(copy->original), &output->arg.type);
        output->size = copy->size - copy->size % output->arg.type.size;
        output->got = mem_must(malloc(copy->size));
        if (!copies_read_output(&watch->copies, i, output->got, err))
            return false;
    }
    return true;
}

/* Settles the outputs that have the same bytes, which is nearly always all of them. */
static bool run_original(struct watch *watch, struct error *err)
{
    size_t largest = 0;
    if (!run(watch, watch->original, &watch->first_original_ms, err))
        return false;
    for (size_t i = 0; i < watch->copies.arg_count; i++) {
        struct output *output = &watch->outputs[i];
        size_t size = watch->copies.args[i].size;
        if (!output->got)
            continue;
        output->expected = mem_must(malloc(size));
        if (!copies_read_output(&watch->copies, i, output->expected, err))
            return false;
        if (memcmp(output->got, output->expected, size) == 0)
            settle(output);
        else
            largest = MAX(largest, size);
    }
    if (largest)
        watch->spare = ARENA_ARRAY(&watch->arena, unsigned char, largest);
    return true;
}

static struct contents contents(const struct output *output, const unsigned char *bytes)
{
    return (struct contents){bytes, output->size};
}

/* Says how far each output that differs may do so. */
static bool make_profiles(struct watch *watch, struct error *err)
{
    const struct tuned_variant *variant = watch->pick->variant;
    const struct job rules = {.exact = variant->result->exact || !allowed_tolerance,
                              .relative_tolerance = allowed_tolerance,
                              .absolute_tolerance = NAN};
    for (size_t i = 0; i < watch->copies.arg_count; i++) {
        struct output *output = &watch->outputs[i];
        if (!output->got)
            continue;
        if (!copies_read_input(&watch->copies, i, watch->spare, err))
            return false;
        profile_make(&rules, &output->arg, contents(output, watch->spare), contents(output, output->expected),
                     &output->profile);
        if (variant->bits == BITS_SPREAD)
            output->profile.spread = (struct spread){true, KNOWN_SPREAD};
    }
    return true;
}

/* Settles those that differ by no more than they may. */
static bool all_agree(struct watch *watch, struct error *difference)
{
    bool agree = true;
    for (struct output *output = watch->outputs; output < watch->outputs + watch->copies.arg_count;
         output++) {
        enum bits bits;
        if (output->got && !compare(&output->arg, &output->profile, contents(output, output->expected),
                                    contents(output, output->got), &bits, difference))
            agree = false;
        else
            settle(output);
    }
    return agree;
}

/* Widens what is allowed by what the original does to itself. An output that it does not repeat even to
 * rounding says nothing of the variant. */
static bool rerun_original(struct watch *watch, struct error *err)
{
    double ms;
    if (!run(watch, watch->original, &ms, err))
        return false;
    for (size_t i = 0; i < watch->copies.arg_count; i++) {
        struct output *output = &watch->outputs[i];
        if (!output->got)
            continue;
        if (!copies_read_output(&watch->copies, i, watch->spare, err))
            return false;
        if (!compare_rerun(&output->arg, &output->profile, contents(output, output->expected),
                           contents(output, watch->spare), err))
            settle(output);
    }
    return true;
}

/* Fails as ERR_WRONG if they differ. */
static bool check_outputs(struct watch *watch, struct error *err)
{
    if (!run_variant(watch, err) || !run_original(watch, err) || !make_profiles(watch, err))
        return false;
    double deadline = clock_now() + RERUN_SECONDS;
    for (size_t reruns = 0; !all_agree(watch, err); reruns++)
        if (reruns == MOST_RERUNS || (reruns >= LEAST_RERUNS && clock_now() > deadline) ||
            !rerun_original(watch, err))
            return false;
    return true;
}

static bool is_decided(const struct samples *variant, const struct samples *original, bool is_late)
{
    size_t rounds = variant->count;
    if (rounds && judge_gain(variant, original) >= 1)
        return rounds >= LEAST_ROUNDS || samples_least(original) >= LONG_RUN_MS;
    /* Short runs are the noisy ones, and get more rounds before a loss counts. */
    if (rounds >= (is_late ? LEAST_ROUNDS : JUDGE_ENOUGH_ROUNDS) && judge_beats(original, variant))
        return true;
    return rounds >= (is_late ? JUDGE_ENOUGH_ROUNDS : MOST_ROUNDS);
}

/* The variant ran first, so whatever was cold has counted against it. */
static bool race(struct watch *watch, struct error *err)
{
    struct samples variant = {{watch->first_variant_ms}, 1}, original = {{watch->first_original_ms}, 1};
    bool needs_rounds = watch->is_first || variant.ms[0] > original.ms[0];
    if (needs_rounds && MAX(original.ms[0], variant.ms[0]) < LONG_RUN_MS)
        variant.count = original.count = 0;
    double deadline = clock_now() + ROUNDS_SECONDS;
    while (needs_rounds && !is_decided(&variant, &original, clock_now() > deadline)) {
        size_t round = variant.count++;
        original.count++;
        for (size_t turn = round; turn < round + 2; turn++) {
            bool ok = turn % 2 ? run(watch, watch->original, &original.ms[round], err)
                               : run(watch, watch->variant, &variant.ms[round], err);
            if (!ok)
                return false;
        }
    }
    double gain = judge_gain(&variant, &original);
    watch->out->speedup = judge_beats(&original, &variant) ? gain : MAX(gain, 1);
    watch->out->variant_seconds = 1e-3 * samples_median(&variant);
    return true;
}

static bool plan(void *argument, struct error *err)
{
    (void)err;
    struct watch *watch = argument;
    struct watched *out = watch->out;
    if (!copies_plan(&watch->copies, watch->launch, watch->pick->variant->result->args)) {
        out->refusal =
            "not raced near this size, and an image that shares its memory cannot be copied to race it";
        return false;
    }
    if (watch->copies.size > ledger->most_bytes) {
        out->refusal = "not raced near this size, and its buffers hold more than --max-capture";
        return false;
    }
    return true;
}

static bool check_and_race(void *argument, struct error *err)
{
    struct watch *watch = argument;
    const struct launch *launch = watch->launch;
    return copies_make(&watch->copies, launch, err) &&
           make_twin(watch, launch->kernel->registered.handle, NULL, &watch->original, err) &&
           make_twin(watch, watch->pick->kernel, &watch->pick->how, &watch->variant, err) &&
           check_outputs(watch, err) && race(watch, err);
}

void watch_launch(const struct launch *launch, const struct pick *pick, bool is_first, struct watched *out)
{
    /* Two at once would spoil each other's times. */
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    *out =
        (struct watched){WATCHED_NOT, "not raced near this size, and the device could not race it on copies"};
    struct watch watch = {launch, pick, is_first, out};
    struct error err;
    if (!rescued(plan, &watch, &err)) {
        watch_clear(&watch);
        return;
    }
    double start = clock_now();
    if (!wait_for_turn(launch)) {
        watch_clear(&watch);
        *out = (struct watched){WATCHED_NO_TURN,
                                "not raced near this size, and earlier commands did not end in time",
                                .seconds = clock_now() - start};
        return;
    }

    pthread_mutex_lock(&mutex);
    start = clock_now();
    if (rescued(check_and_race, &watch, &err)) {
        out->outcome = WATCHED_RIGHT;
    } else if (err.code == ERR_WRONG) {
        out->outcome = WATCHED_WRONG;
        snprintf(out->reason, sizeof out->reason, "%.*s", (int)sizeof out->reason - 1, err.message);
    }
    watch_clear(&watch);
    out->seconds = clock_now() - start;
    pthread_mutex_unlock(&mutex);
}
