#include "client/layer/serve.h"

#include "client/layer/classes.h"
#include "client/layer/record.h"
#include "client/layer/schedule.h"
#include "client/layer/wait.h"
#include "client/layer/watch.h"
#include "common/base/clock.h"

#include <stdio.h>

/* What a kernel's first watch is taken to cost beside its two runs: loading the original, and for each byte
 * of its arguments. */
#define LOADING_SECONDS 0.005
#define SECONDS_A_BYTE 2e-9

static struct watch_budget budget;

void serve_start(void)
{
    budget.start = clock_now();
}

/* The choice for one launch, under the function's mutex. */
struct choosing {
    struct serving *serving;
    const struct launch *launch;
    struct pick *pick;
    struct choice *choice;

    struct class_state *state;
    const struct candidate *candidate; /* NULL if the program's own kernel is to run */
    const char *unwatched;             /* why a variant that needs the watch cannot run */
};

/* Another thread may hold the mutex for as long as a build takes, and may be waiting for this callback. */
static bool lock(struct function *function)
{
    if (wait_is_in_callback())
        return pthread_mutex_trylock(&function->mutex) == 0;
    return pthread_mutex_lock(&function->mutex) == 0;
}

/* The guard takes it for granted that each argument is of the result's kind. */
static bool locate_args(const struct serving *serving, struct kernel *kernel)
{
    for (size_t i = 0; i < serving->function->arg_count; i++) {
        const struct arg *arg = &serving->args[i];
        if (!kernel->args[i].is_set || (arg->kind == ARG_VALUE && kernel->slots[i].is_null) ||
            (arg_has_contents(arg) && !kernel_locate(kernel, i, arg->kind == ARG_IMAGE)))
            return false;
    }
    return true;
}

static void note_cover(const struct choosing *choosing)
{
    const struct tuned_kernel *tuned = choosing->serving->tuned;
    const struct launch *launch = choosing->launch;
    const struct tuned_result *exact = NULL;
    for (const struct tuned_result *result = tuned->results; result < tuned->results + tuned->result_count;
         result++)
        if (result->range.global[0] == launch->range.global[0] && !(exact && result_is_final(exact)) &&
            result->arg_count == launch->kernel->function->arg_count &&
            !tuned_other_problem(result, &launch->range, launch->kernel->args))
            exact = result;

    const struct tuned_result *result = exact ? exact : choosing->state->result;
    struct choice *choice = choosing->choice;
    choice->coverage = exact ? COVERAGE_EXACT : choosing->state->coverage;
    if (result) {
        choice->result = result->id;
        choice->is_unfinished = result->unfinished;
        choice->is_final = result_is_final(result);
    }
}

/* NULL if the launch can be watched; or else why it cannot, as the reason for not serving a far size. */
static const char *watch_refusal(const struct serving *serving, const struct class_state *state)
{
    if (!ledger || !ledger->watch)
        return "not raced near this size";
    if (serving->may_print)
        return "not raced near this size, and a kernel that may print cannot be run twice";
    if (state->watch_refusal)
        return state->watch_refusal;
    if (wait_refusal())
        return "not raced near this size, and a callback or a pending user event kept the layer from waiting";
    if (serving->watch_at && clock_now() < serving->watch_at)
        return "not raced near this size, and earlier commands did not end in time";
    return findings_have_room(&ledger->findings, true) ? NULL
                                                       : "not raced near this size, and there are too many";
}

static bool prepare(const struct choosing *choosing, struct candidate *candidate)
{
    const struct launch *launch = choosing->launch;
    struct pick *pick = choosing->pick;
    if (!tuned_launch(candidate->variant, &launch->range, launch->kernel->args, &pick->how)) {
        choosing->choice->why = "its variant has no launch for these sizes";
        return false;
    }
    pick->variant = candidate->variant;
    pick->loaded = serving_load(choosing->serving, candidate->variant);
    if (!(pick->kernel = pick->loaded->kernel)) {
        choosing->choice->why = pick->loaded->has_failed
                                    ? "its tuned variant could not be loaded"
                                    : "it was launched from a callback, where its variant cannot be built";
        return false;
    }
    if (!pick->how.range.local[0])
        memcpy(pick->how.range.local, pick->loaded->required_local, sizeof pick->how.range.local);
    return true;
}

static struct candidate *first_allowed(const struct choosing *choosing, bool only_raced)
{
    const struct launch *launch = choosing->launch;
    return tuned_choose(choosing->state->candidates, choosing->state->candidate_count, only_raced,
                        &launch->range, launch->kernel->args, &choosing->choice->why);
}

/* The best that the guard allows and that can be launched. */
static const struct candidate *best_candidate(const struct choosing *choosing)
{
    struct candidate *candidate = first_allowed(choosing, choosing->unwatched);
    if (!candidate && choosing->unwatched && ledger && first_allowed(choosing, false))
        choosing->choice->why = choosing->unwatched;
    if (!candidate || prepare(choosing, candidate))
        return candidate;
    candidate->is_out = true;
    const struct candidate *other = best_candidate(choosing);
    candidate->is_out = false;
    return other;
}

static bool start_schedule(void *argument, struct error *err)
{
    (void)err;
    const struct choosing *choosing = argument;
    struct serving *serving = choosing->serving;
    const struct tuned_result *result = choosing->candidate->variant->result;
    const struct given *args = choosing->launch->kernel->args;
    double items = (double)range_items(&choosing->launch->range),
           scale = items / (double)range_items(&result->range);
    double original = 1e-3 * result->baseline_ms, variant = original / MAX(choosing->candidate->speedup, 1);
    struct watch_cost guess = {items, LOADING_SECONDS + (original + variant) * MAX(scale, 1),
                               variant * MIN(scale, 1)};
    for (size_t i = 0; i < result->arg_count; i++)
        guess.watch += SECONDS_A_BYTE * (double)(args[i].end - args[i].begin);
    serving->schedule =
        schedule_new(&budget, serving->args, result->arg_count, guess, (uint64_t)(1e9 * clock_now()));
    /* Tuning has tried these. */
    if (choosing->choice->coverage == COVERAGE_EXACT)
        schedule_note_values(serving->schedule, args);
    return true;
}

enum watching { WATCHING_NOT, WATCHING_FIRST, WATCHING_SAMPLE };

static enum watching watching_of(struct choosing *choosing)
{
    struct serving *serving = choosing->serving;
    const struct launch *launch = choosing->launch;
    if (!serving->schedule && guarded(start_schedule, choosing) != CL_SUCCESS)
        return WATCHING_FIRST;
    if (!choosing->candidate->is_timed && !choosing->unwatched)
        return WATCHING_FIRST;
    return schedule_picks(serving->schedule, clock_coarse(), (double)range_items(&launch->range),
                          launch->kernel->args)
               ? WATCHING_SAMPLE
               : WATCHING_NOT;
}

/* Makes the choice afresh. */
static enum watching choose(struct choosing *choosing)
{
    struct serving *serving = choosing->serving;
    const struct launch *launch = choosing->launch;
    struct choice *choice = choosing->choice;
    *choice = (struct choice){.why = serving->trouble};
    if (!serving->classes)
        return WATCHING_NOT;
    if (!locate_args(serving, launch->kernel)) {
        choice->why = "its arguments are not those of its job";
        return WATCHING_NOT;
    }
    if (!(choosing->state = classes_find(serving->classes, &launch->range, launch->kernel->args)))
        return WATCHING_NOT;
    note_cover(choosing);
    choice->why = choosing->state->why;
    /* A variant with a launch of its own would hide the driver's refusal from the program. */
    if (!range_check(&launch->range, serving->target.limits, NULL)) {
        choice->why = "its work-group size does not divide its global size, or is too large";
        return WATCHING_NOT;
    }

    const char *refusal = choosing->unwatched = watch_refusal(serving, choosing->state);
    if (!refusal && !findings_have_room(&ledger->findings, false))
        choosing->unwatched = "not raced near this size, and there are too many";
    const struct candidate *candidate = choosing->candidate = best_candidate(choosing);
    if (!candidate)
        return WATCHING_NOT;
    choice->is_served = true;
    choice->speedup = candidate->speedup;
    choice->bits = candidate->variant->bits;
    choice->why = NULL;
    return refusal ? WATCHING_NOT : watching_of(choosing);
}

struct noting {
    const struct choosing *choosing;
    const struct watched *watched;
};

static bool add_finding(void *argument, struct error *err)
{
    (void)err;
    const struct noting *noting = argument;
    const struct launch *launch = noting->choosing->launch;
    const struct serving *serving = noting->choosing->serving;
    const struct tuned_variant *variant = noting->choosing->pick->variant;
    const struct tuned_result *result = variant->result;
    struct finding finding = {.result = result->id,
                              .rank = variant->rank,
                              .is_wrong = noting->watched->outcome == WATCHED_WRONG,
                              .speedup = noting->watched->speedup,
                              .key = serving->function->key,
                              .target = serving->target.hash};
    finding.size_class = tuned_class(result, &launch->range, launch->kernel->args);

    const char *names[SIZE_CLASS_MAX_SCALARS];
    for (size_t i = 0; i < result->ranking.ranged_count; i++)
        names[i] = result->args[result->ranking.ranged[i]].name;
    AUTO_BUF range = {0};
    size_class_describe(&finding.size_class, names, &range);
    snprintf(finding.range, sizeof finding.range, "%s", buf_text(&range));
    snprintf(finding.kernel, sizeof finding.kernel, "%s", serving->function->name);
    snprintf(finding.reason, sizeof finding.reason, "%s", noting->watched->reason);
    findings_add(&ledger->findings, &finding);
    return true;
}

static void note_watch(const struct choosing *choosing, enum watching watching, const struct watched *watched)
{
    struct serving *serving = choosing->serving;
    const struct launch *launch = choosing->launch;
    const struct given *args = launch->kernel->args;
    bool has_verdict = watched->outcome == WATCHED_RIGHT || watched->outcome == WATCHED_WRONG;
    if (has_verdict &&
        (watching == WATCHING_FIRST || watched->outcome == WATCHED_WRONG || watched->speedup < 1))
        guarded(add_finding, &(struct noting){choosing, watched});
    if (watched->outcome == WATCHED_NO_TURN) {
        serving->watch_at = clock_now() + watched->seconds / WATCH_SHARE;
        return;
    }
    if (serving->schedule && watched->seconds > 0) {
        schedule_note_values(serving->schedule, args);
        schedule_note_cost(serving->schedule,
                           (struct watch_cost){(double)range_items(&launch->range), watched->seconds,
                                               watched->variant_seconds});
    }

    /* Other threads have had the mutex meanwhile. */
    struct class_state *state = classes_find(serving->classes, &launch->range, args);
    if (state && watched->outcome == WATCHED_NOT)
        state->watch_refusal = watched->refusal;
    for (size_t i = 0; state && watched->outcome == WATCHED_NO_LAUNCH && i < state->candidate_count; i++) {
        state->candidates[i].is_out |= state->candidates[i].variant == choosing->pick->variant;
        state->why = "its tuned variant could not be launched";
    }
}

/* Each watch ends in a variant that passed, or in one candidate fewer, or in no more watching. */
static void choose_and_watch(struct choosing *choosing)
{
    pthread_mutex_t *mutex = &choosing->serving->function->mutex;
    const char *difference = NULL;
    enum watching watching;
    for (size_t watches = 0; (watching = choose(choosing)) != WATCHING_NOT; watches++) {
        if (watches == TUNED_MAX_CANDIDATES) {
            choosing->choice->is_served = false;
            choosing->choice->why = "its variants could not be watched";
            return;
        }
        struct watched watched;
        pthread_mutex_unlock(mutex);
        watch_launch(choosing->launch, choosing->pick, watching == WATCHING_FIRST, &watched);
        pthread_mutex_lock(mutex);
        note_watch(choosing, watching, &watched);
        if (watched.outcome == WATCHED_WRONG)
            difference = "its variant gave another output than the original, and was withdrawn";
        if (watched.outcome != WATCHED_RIGHT || watched.speedup < 1)
            continue;
        if (watching == WATCHING_FIRST) {
            choosing->choice->speedup = watched.speedup;
            if (choosing->choice->coverage == COVERAGE_FAR)
                choosing->choice->coverage = COVERAGE_NEAR;
        }
        break;
    }
    if (difference) {
        choosing->choice->is_served = false;
        choosing->choice->why = difference;
    }
}

struct serving *serve_choose(const struct launch *launch, struct pick *pick, struct choice *choice)
{
    struct function *function = launch->kernel->function;
    *choice = (struct choice){.why = kernel_refusal(launch->kernel)};
    choice->is_refused = choice->why;
    if (!lock(function)) {
        choice->is_refused = true;
        choice->why = "it was launched from a callback while another thread launched it";
        return serving_find(function, launch->device);
    }
    struct serving *serving = serving_make(function, launch->device);
    if (serving && serving->recorder && recorder_is_skipped(serving->recorder)) {
        choice->why = "skipped";
    } else if (serving && !choice->is_refused) {
        serving_ask(serving, &launch->range);
        choose_and_watch(&(struct choosing){serving, launch, pick, choice});
    }
    pthread_mutex_unlock(&function->mutex);
    return serving;
}

static bool send_arg(struct loaded *loaded, size_t index, uint64_t mark, size_t size, const void *value)
{
    if (loaded->sent[index] == mark)
        return true;
    bool ok = clSetKernelArg(loaded->kernel, index, size, value) == CL_SUCCESS;
    loaded->sent[index] = ok ? mark : 0;
    return ok;
}

static bool send_args(const struct pick *pick, const struct kernel *kernel)
{
    const struct tuned_result *result = pick->variant->result;
    const struct guarded_launch *how = &pick->how;
    bool ok = true;
    for (size_t i = 0; ok && i < result->arg_count; i++) {
        const struct given *given = &kernel->args[i];
        const struct slot *slot = &kernel->slots[i];
        if (result->args[i].kind == ARG_LOCAL)
            ok = send_arg(pick->loaded, i, how->local_bytes[i] + 1, how->local_bytes[i], NULL);
        else
            ok = send_arg(pick->loaded, i, slot->serial, given->size, slot->is_null ? NULL : given->bytes);
    }
    for (size_t i = 0; ok && i < how->extra.count; i++)
        ok = send_arg(pick->loaded, result->arg_count + i, (uint64_t)(uint32_t)how->extra.at[i] + 1,
                      sizeof(cl_int), &how->extra.at[i]);
    return ok;
}

/* If the fault is the program's, its own kernel reports that next. */
bool serve_launch(const struct launch *launch, const struct pick *pick, cl_event *event,
                  struct choice *choice)
{
    struct function *function = launch->kernel->function;
    choice->is_served = lock(function);
    if (choice->is_served) {
        choice->is_served = send_args(pick, launch->kernel) &&
                            ocl_enqueue(launch->queue, pick->kernel, &pick->how.range, launch->wait_count,
                                        launch->wait_list, event) == CL_SUCCESS;
        pthread_mutex_unlock(&function->mutex);
    }
    if (!choice->is_served)
        choice->why = "its tuned variant could not be launched";
    return choice->is_served;
}
