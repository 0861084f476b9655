#include "client/layer/serving.h"

#include "client/layer/classes.h"
#include "client/layer/record.h"
#include "client/layer/schedule.h"
#include "client/layer/wait.h"
#include "common/base/clock.h"

#include <math.h>

/* A daemon that did not answer in time is left alone for a while, or each kernel would wait for it. */
#define PATIENCE_SECONDS 1.0
#define PATIENCE_UNDER_RUN_SECONDS 10.0
#define SILENT_SECONDS 60.0

static _Atomic double silent_until;

static double deadline(void)
{
    return clock_now() + (ledger ? PATIENCE_UNDER_RUN_SECONDS : PATIENCE_SECONDS);
}

struct serving *serving_find(const struct function *function, cl_device_id device)
{
    struct serving *serving = function->servings;
    while (serving && serving->device != device)
        serving = serving->next;
    return serving;
}

static bool identify(void *argument, struct error *err)
{
    struct serving *serving = argument;
    struct function *function = serving->function;
    const struct origin *origin = function->program->origin;
    bool is_known = ocl_describe(serving->device, &serving->target, err) &&
                    (!origin || origin_key(origin, function->name, &function->key, err));
    if (!is_known)
        serving->trouble = arena_own(&serving->arena, str_dup(err->message));
    if (!is_known || !origin || (ledger && !ledger->serve))
        serving->ask_at = INFINITY;
    if (ledger)
        serving->recorder = recorder_new(function, &serving->target);
    return true;
}

static void serving_free(struct serving *serving)
{
    for (size_t r = 0; serving->loaded && r < serving->tuned->result_count; r++)
        for (size_t v = 0; v < RESULT_MAX_VARIANTS; v++)
            clReleaseKernel_at(&serving->loaded[r][v].kernel);
    recorder_free(serving->recorder);
    schedule_free(serving->schedule);
    classes_free(serving->classes);
    tuned_free(serving->tuned);
    arena_clear(&serving->arena);
    free(serving);
}

struct serving *serving_make(struct function *function, cl_device_id device)
{
    struct serving *serving = serving_find(function, device);
    if (serving || !(serving = malloc(sizeof *serving)))
        return serving;
    *serving = (struct serving){function->servings, function, device, .trouble = "not tuned yet"};
    if (guarded(identify, serving) != CL_SUCCESS) {
        serving_free(serving);
        return NULL;
    }
    function->servings = serving;
    return serving;
}

void function_free(struct function *function)
{
    for (struct serving *serving = function->servings, *after; serving; serving = after) {
        after = serving->next;
        serving_free(serving);
    }
    free(function->name);
    free(function);
}

static void take_answer(struct serving *serving)
{
    const struct tuned_kernel *tuned = serving->tuned;
    const struct function *function = serving->function;
    const struct arg *args = NULL;
    bool is_silent = false;
    for (size_t i = 0; i < tuned->result_count; i++) {
        if (tuned->results[i].arg_count == function->arg_count && !args)
            args = tuned->results[i].args;
        is_silent |= tuned->results[i].is_silent;
    }
    serving->trouble = "not tuned yet";
    if (!args)
        return;
    serving->args = args;
    serving->may_print = !is_silent && strstr(function->program->origin->text, "printf");
    serving->loaded = arena_own(&serving->arena, mem_array(tuned->result_count, sizeof *serving->loaded));
    serving->classes = classes_new(tuned, function->arg_count, ledger ? &ledger->findings : NULL);
}

struct asking {
    struct serving *serving;
    const struct range *range;
};

static bool ask(void *argument, struct error *err)
{
    const struct asking *asking = argument;
    struct serving *serving = asking->serving;
    struct tuned_question question = {serving->function->key, &serving->target, allowed_tolerance,
                                      asking->range};
    serving->ask_at = INFINITY;
    if (clock_now() < silent_until)
        error_set(err, ERR_TIMEOUT, "the daemon does not answer");
    else if (!(serving->tuned = tuned_ask(&question, deadline(), err)) && err->code == ERR_TIMEOUT)
        silent_until = clock_now() + SILENT_SECONDS;

    if (serving->tuned) {
        take_answer(serving);
        if (serving->recorder)
            recorder_learn(serving->recorder, serving->tuned);
    } else if (err->code == ERR_TIMEOUT) {
        serving->ask_at = silent_until;
        serving->trouble = "the daemon does not answer";
    } else {
        serving->trouble = arena_own(&serving->arena, str_dup(err->message));
    }
    return true;
}

void serving_ask(struct serving *serving, const struct range *range)
{
    if (serving->ask_at == INFINITY || clock_now() < serving->ask_at)
        return;
    if (wait_is_in_callback())
        serving->trouble = "it is launched only from callbacks, where nothing may wait";
    else
        guarded(ask, &(struct asking){serving, range});
}

struct loading {
    struct serving *serving;
    const struct tuned_variant *variant;
    struct loaded *loaded;
};

static bool load(void *argument, struct error *err)
{
    const struct loading *loading = argument;
    struct serving *serving = loading->serving;
    const struct function *function = serving->function;
    struct loaded *loaded = loading->loaded;
    loaded->sent = ARENA_ARRAY(&serving->arena, uint64_t, function->arg_count + OVERRIDES_MAX_ARGS);
    loaded->kernel = tuned_build(loading->variant, function->name, function->program->origin->text,
                                 function->program->context, serving->device, deadline(), err);
    if (!loaded->kernel)
        return false;
    struct range open = {0};
    ocl_require_local(loaded->kernel, serving->device, &open);
    memcpy(loaded->required_local, open.local, sizeof open.local);
    return true;
}

struct loaded *serving_load(struct serving *serving, const struct tuned_variant *variant)
{
    const struct tuned_result *result = variant->result;
    struct loaded *loaded = &serving->loaded[result - serving->tuned->results][variant - result->variants];
    if (!loaded->kernel && !loaded->has_failed && !wait_is_in_callback())
        loaded->has_failed = guarded(load, &(struct loading){serving, variant, loaded}) != CL_SUCCESS;
    return loaded;
}
