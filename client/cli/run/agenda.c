#include "client/cli/run/agenda.h"

#include "client/cli/run/remember.h"
#include "client/layer/memo.h"
#include "common/base/file.h"
#include "common/base/sort.h"

#include <math.h>

/* Of the run's kernel time. A kernel below the first share is still tuned, down to the second, while it and
 * the lighter ones together have the third. */
#define LEAST_SHARE 0.02
#define LEAST_SHARE_IN_A_CROWD 0.005
#define CROWD_SHARE 0.08
/* Of its kernel's time. */
#define LEAST_SIZE_SHARE 0.1
/* How much of a launch's time a refit, or more of a search, is expected to save, beside a first search. */
#define FURTHER_GAIN 0.3
/* A search goes on twice under the same flags, and then only while it gains so much each time. */
#define GAIN_TO_GO_ON 1.05
enum { SURE_RESUMES = 2, MOST_RESUMES = 6, MOST_LEFT_OUT = 3 };

void state_set_reason(struct kernel_state *state, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    free(state->reason);
    state->reason = str_dup(text);
}

static void pick_clear(struct pick *pick)
{
    json_decref(pick->left_out);
    free(pick->folder);
}

void agenda_clear(struct agenda *agenda)
{
    for (struct kernel_state *state = agenda->states; state < agenda->states + agenda->state_count; state++) {
        json_decref(state->memo);
        json_decref(state->known_memo);
        free(state->reason);
    }
    for (size_t i = 0; i < agenda->pick_count; i++)
        pick_clear(&agenda->picks[i]);
    free(agenda->states);
    free(agenda->picks);
}

static int heavier_first(const void *left, const void *right)
{
    const struct kernel_state *a = left, *b = right;
    int order = ORDER(b->ms, a->ms);
    return order ? order : strncmp(a->kernel->name, b->kernel->name, sizeof a->kernel->name);
}

static json_t *load_memo(const struct run *run, const struct ledger_kernel *kernel)
{
    AUTO(free) char *path = ledger_kernel_file(run->folder, run->ledger, kernel, MEMO_ENDING);
    AUTO_JSON *memo = kernel->has_memo ? json_load_file(path, 0, NULL) : NULL;
    return memo_in_force(memo, run->ledger->stamp, true);
}

void agenda_start(struct agenda *agenda, const struct run *run)
{
    struct ledger *ledger = run->ledger;
    agenda->run = run;
    agenda->states = NEW_ARRAY(struct kernel_state, ledger ? LEDGER_KERNELS : 1);
    for (size_t i = 0; ledger && i < ledger->kernel_count; i++) {
        struct ledger_kernel *kernel = &ledger->kernels[i];
        if (!kernel_launches(ledger, kernel))
            continue;
        struct kernel_state *state = &agenda->states[agenda->state_count++];
        *state = (struct kernel_state){kernel, kernel_ms(ledger, kernel), load_memo(run, kernel)};
        state->known_memo = mem_must(json_deep_copy(state->memo));
        if (kernel->is_skipped)
            state_set_reason(state, "left out by --only or --skip");
    }
    qsort(agenda->states, agenda->state_count, sizeof *agenda->states, heavier_first);
}

double state_searched_ms(const struct agenda *agenda, const struct kernel_state *state, bool *has_any)
{
    double ms = 0;
    const json_t *pending = json_object_get(state->memo, "job");
    FOR_EACH_CLASS (class, agenda->run->ledger, state->kernel) {
        uint64_t launches = class->covered;
        if (memo_count(state->memo, "tuned", class->code) && !memo_count(pending, "classes", class->code))
            launches += class->wanted;
        *has_any |= launches > 0;
        ms += class_part_ms(class, launches);
    }
    return ms;
}

/* The run's kernel time, and that of the kernels from the one at hand down. */
struct shares {
    double total_ms, rest_ms;
};

/* With a `margin` above 1, clearly so. */
static bool is_worth_tuning(const struct shares *shares, double ms, double margin)
{
    double least =
        shares->rest_ms >= margin * CROWD_SHARE * shares->total_ms ? LEAST_SHARE_IN_A_CROWD : LEAST_SHARE;
    return ms >= margin * least * shares->total_ms;
}

static void remember_uncapturable(struct ledger *ledger, struct kernel_state *state)
{
    const struct ledger_kernel *kernel = state->kernel;
    FOR_EACH_CLASS (class, ledger, kernel) {
        if (kernel->is_uncapturable && class->is_refused && class_is_open(state, class)) {
            remember_class(state, "failed", class);
            json_object_set_new(state->memo, "reason", json_from_text(kernel->why_uncaptured));
        }
    }
}

static void remember_light(struct ledger *ledger, struct kernel_state *state)
{
    const struct ledger_kernel *kernel = state->kernel;
    state_set_reason(state, "too little of the time to be worth tuning: --only %s tunes it", kernel->name);
    if (!kernel->copies)
        return;
    json_object_set_new(state->memo, "launches", json_integer((json_int_t)kernel->wanted));
    FOR_EACH_CLASS (class, ledger, kernel)
        if (class_is_open(state, class))
            remember_class(state, "light", class);
}

static void explain_uncaptured(struct kernel_state *state)
{
    const char *why = state->kernel->why_uncaptured;
    json_object_del(state->memo, "light");
    json_object_del(state->memo, "skip");
    state_set_reason(state, "%s", *why ? why : "it matters now, and the next run captures it");
}

/* False if there is nothing to search. */
static bool consider_search(struct agenda *agenda, struct kernel_state *state, const struct shares *shares)
{
    struct ledger *ledger = agenda->run->ledger;
    remember_uncapturable(ledger, state);
    double open_ms = 0, failed_ms = 0;
    bool has_open = false, has_failed = false, was_light = true;
    FOR_EACH_CLASS (class, ledger, state->kernel) {
        if (class_is_open(state, class)) {
            has_open = true;
            was_light &= memo_count(state->memo, "light", class->code) > 0;
            open_ms += class_part_ms(class, class->wanted);
        } else if (class->wanted && memo_count(state->memo, "failed", class->code)) {
            has_failed = true;
            failed_ms += class_part_ms(class, class->wanted);
        }
    }
    struct pick pick = {PICK_SEARCH, state, open_ms};
    if (has_open && !is_worth_tuning(shares, open_ms, was_light ? 2 : 1)) {
        remember_light(ledger, state);
    } else if (has_open) {
        samples_choose(ledger, state->kernel, NULL, &pick.samples);
        if (pick.samples.count)
            PUSH(agenda->picks, agenda->pick_count) = pick;
        else
            explain_uncaptured(state);
    }
    const char *failure = json_get_text(state->memo, "reason");
    if (has_failed && failure && failed_ms >= open_ms) {
        if (json_equal(json_object_get(state->memo, "failed"), json_object_get(state->known_memo, "failed")))
            state_set_reason(state, "%s (as before: `hone forget %s` has it tried again)", failure,
                             state->kernel->name);
        else
            state_set_reason(state, "%s", failure);
    }
    return pick.samples.count;
}

static void consider_refits(struct agenda *agenda, struct kernel_state *state, const struct shares *shares)
{
    struct ledger *ledger = agenda->run->ledger;
    const struct ledger_kernel *kernel = state->kernel;
    bool has_one = false;
    for (const struct ledger_size *size = kernel->sizes; size < kernel->sizes + KERNEL_SIZES; size++) {
        double ms = (double)size->launches * class_launch_ms(&ledger->classes[size->class], size->items);
        if (!size->launches || ms < LEAST_SIZE_SHARE * state->ms || !is_worth_tuning(shares, ms, 1))
            continue;
        if (memo_count(state->memo, "refitted", size->code) >= MEMO_MOST_REFITS)
            continue;
        has_one = true;
        struct pick pick = {PICK_REFIT, state, FURTHER_GAIN * ms, size->result, .size = *size};
        samples_of_size(ledger, kernel, size->code, &pick.samples);
        if (pick.samples.count)
            PUSH(agenda->picks, agenda->pick_count) = pick;
        else if (ledger->classes[size->class].is_refused)
            memo_add(state->memo, "refitted", size->code);
        else if (!memo_count(state->memo, "recurring", size->code))
            memo_add(state->memo, "recurring", size->code);
    }
    if (has_one) {
        json_object_del(state->memo, "scattered");
    } else if (kernel->refit_copies || kernel->is_uncapturable) {
        json_object_set_new(state->memo, "scattered", json_true());
        json_object_del(state->memo, "recurring");
    }
}

bool agenda_may_resume(const struct agenda *agenda, const struct kernel_state *state, double speedup)
{
    const json_t *last = json_object_get(state->memo, "resumed");
    json_int_t count = json_get_int(last, "count");
    if (json_get_int(last, "limits") != agenda->limits || count < SURE_RESUMES)
        return true;
    return count < MOST_RESUMES && !agenda->has_trial_limit &&
           speedup >= GAIN_TO_GO_ON * json_get_number(last, "speedup");
}

static void consider_resuming(struct agenda *agenda, struct kernel_state *state, const struct shares *shares)
{
    const struct ledger_class *heaviest = NULL;
    double ms = 0;
    FOR_EACH_CLASS (class, agenda->run->ledger, state->kernel) {
        if (class->unfinished && (!heaviest || class_ms(class) > class_ms(heaviest)))
            heaviest = class;
        ms += class->unfinished ? class_part_ms(class, class->covered) : 0;
    }
    if (!heaviest || !is_worth_tuning(shares, ms, 1))
        return;
    double speedup = fmax(heaviest->speedup, 1);
    state->is_going_on = agenda_may_resume(agenda, state, speedup);
    if (state->is_going_on)
        PUSH(agenda->picks, agenda->pick_count) =
            (struct pick){PICK_RESUME, state, FURTHER_GAIN * ms, heaviest->unfinished, speedup};
    if (state->reason || heaviest->served.launches)
        return;
    if (state->is_going_on)
        state_set_reason(state, "its search was cut short before a variant won, and goes on");
    else
        state_set_reason(state, "no variant won in the time given: a larger --budget has the search go on");
}

static bool make_job(const struct agenda *agenda, struct pick *pick, struct error *err)
{
    struct arg_history history[JOB_MAX_ARGS];
    remember_history(agenda, pick, history);
    if (!pick->folder)
        pick->folder = str_format("%s/job-%u", agenda->run->folder, pick->samples.list[0].capture.serial);
    return capture_make_job(
        &(struct job_order){agenda->run, pick->state->kernel, &pick->samples, history, pick->folder}, err);
}

/* The sample that a message names, counting the job's own launch as 0. */
static size_t sample_at_fault(const struct pick *pick, const char *message)
{
    static const char mark[] = "samples[";
    const char *named = strstr(message, mark);
    size_t index = named ? strtoul(named + strlen(mark), NULL, 10) + 1 : 0;
    return index < pick->samples.count ? index : 0;
}

static bool leave_out(const struct agenda *agenda, struct pick *pick, const struct error *failure)
{
    if (pick->kind != PICK_SEARCH || json_array_size(pick->left_out) >= MOST_LEFT_OUT)
        return false;
    size_t index = sample_at_fault(pick, failure->message);
    if (!index && failure->code != ERR_PROVES_NOTHING)
        return false;
    if (!pick->left_out)
        pick->left_out = json_array();
    /* A check proves nothing only if none of its launches does. */
    for (size_t i = 0; i < pick->samples.count; i++)
        if (!index || i == index)
            json_array_append_new(pick->left_out, json_integer(pick->samples.list[i].capture.serial));
    struct samples others;
    samples_choose(agenda->run->ledger, pick->state->kernel, pick->left_out, &others);
    if (others.count)
        pick->samples = others;
    return others.count;
}

static bool make_job_of_some_launches(const struct agenda *agenda, struct pick *pick, struct error *err)
{
    while (!make_job(agenda, pick, err))
        if (!leave_out(agenda, pick, err))
            return false;
    return true;
}

bool pick_try_other_launches(const struct agenda *agenda, struct pick *pick, const struct error *failure)
{
    struct error ignored;
    return leave_out(agenda, pick, failure) && make_job_of_some_launches(agenda, pick, &ignored);
}

static bool admit(const struct agenda *agenda, struct pick *pick, bool has_room)
{
    struct kernel_state *state = pick->state;
    bool is_search = pick->kind == PICK_SEARCH;
    struct error err;
    if (!has_room) {
        if (is_search)
            state_set_reason(state, "left for a later run: a larger --total-budget tunes more at once");
        return false;
    }
    if (pick->kind != PICK_RESUME && !make_job_of_some_launches(agenda, pick, &err)) {
        remember_refusal(agenda, pick, &err);
        if (is_search)
            state_set_reason(state, "%s", err.message);
        return false;
    }
    if (is_search && !state->reason)
        state_set_reason(state, CAPTURED);
    return true;
}

static int more_to_save_first(const void *left, const void *right)
{
    const struct pick *a = left, *b = right;
    int order = ORDER(b->ms, a->ms);
    return order ? order : ORDER(a->state, b->state);
}

void agenda_pick(struct agenda *agenda, size_t most_picks)
{
    if (!agenda->state_count)
        return;
    double total_ms = ledger_ms(agenda->run->ledger);
    struct shares shares = {total_ms, total_ms};
    for (struct kernel_state *state = agenda->states; state < agenda->states + agenda->state_count; state++) {
        if (state->kernel->is_skipped)
            continue;
        if (!state->is_pending && !consider_search(agenda, state, &shares)) {
            consider_refits(agenda, state, &shares);
            consider_resuming(agenda, state, &shares);
        }
        shares.rest_ms -= state->ms;
    }
    size_t count = agenda->pick_count;
    if (count)
        qsort(agenda->picks, count, sizeof *agenda->picks, more_to_save_first);
    agenda->pick_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (admit(agenda, &agenda->picks[i], agenda->pick_count < most_picks))
            agenda->picks[agenda->pick_count++] = agenda->picks[i];
        else
            pick_clear(&agenda->picks[i]);
    }
}
