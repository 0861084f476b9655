#include "client/cli/run/tune.h"

#include "client/cli/run/daemon_choice.h"
#include "client/cli/run/remember.h"
#include "client/cli/run/tell.h"
#include "client/cli/terminal.h"
#include "common/base/clock.h"
#include "common/base/file.h"

#include <math.h>
#include <unistd.h>

#define SEARCH_CAUSE "hone run"
#define REFIT_CAUSE "hone run, for a new size"
#define TOTAL_SECONDS 60.0
/* A job needs so long for its first builds. Those shares take up at most half of the total. */
#define LEAST_SECONDS 4.0
#define MOST_REFIT_SECONDS 20.0
#define SUBMIT_SECONDS 600.0
#define ASKING_SECONDS 1.0
enum { MOST_PICKS = 16, NAP_US = 100000 };

static bool is_unended(const json_t *job)
{
    const char *state = json_get_text(job, "state");
    return str_eq(state, "queued") || str_eq(state, "running");
}

static bool has_refit_under_way(struct client *client)
{
    AUTO_MESSAGE reply = {0};
    struct error ignored;
    double deadline = clock_now() + ASKING_SECONDS;
    if (!client_connect(client, deadline, &ignored) ||
        !client_call(client, "Jobs", json_object(), 0, deadline, &reply, &ignored))
        return false;
    const json_t *jobs = json_object_get(reply.json, "jobs");
    bool has_refit = false;
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        /* Behind any other job, it would take too long. */
        if (is_unended(job) && !str_eq(json_get_text(job, "cause"), REFIT_CAUSE))
            return false;
        has_refit |= is_unended(job);
    }
    return has_refit;
}

/* The program would spoil their race, and go without what they find. */
void tune_await_refits(const struct run *run, struct invocation *invocation)
{
    double deadline = clock_now() + MOST_REFIT_SECONDS;
    for (bool has_told = run->is_quiet; clock_now() < deadline && has_refit_under_way(&invocation->client);
         has_told = true) {
        if (!has_told)
            say(stderr,
                "hone: waiting for the last run's kernels to be built for their new size (--detach does "
                "not wait)\n");
        usleep(NAP_US);
    }
    client_close(&invocation->client);
    client_init(&invocation->client);
}

static void check_earlier_job(struct kernel_state *state, struct invocation *invocation)
{
    json_t *id = json_object_get(json_object_get(state->memo, "job"), "id");
    if (!id)
        return;
    struct error err;
    client_choose_daemon(&invocation->client, state->kernel->target.hex);
    AUTO_JSON *reply = cli_call(invocation, "Jobs", JSON("{s:O}", "id", id), true, &err);
    const json_t *job = json_array_get(json_object_get(reply, "jobs"), 0);
    state->is_pending = reply ? is_unended(job) : err.code != ERR_NOT_FOUND;
    if (state->is_pending) {
        state_set_reason(state, "job %s is tuning it: `hone watch %s` follows that", show_value(id),
                         show_value(id));
        return;
    }
    /* One that is gone left nothing behind, and is tried again as a cancelled one is. */
    const char *error = job ? json_get_text(job, "error") : error_name(ERR_CANCELLED);
    if (str_eq(json_get_text(job, "state"), "cancelled"))
        error = error_name(ERR_CANCELLED);
    if (error)
        error_set(&err, error_from_name(error), "%s", show_member(job, "message"));
    remember_end(state, error ? &err : NULL);
}

/* Infinite if only each job has a budget. */
static double total_seconds(const json_t *options)
{
    double total = json_get_number(options, "total-budget");
    if (total)
        return total;
    return json_object_get(options, "budget") ? INFINITY : TOTAL_SECONDS;
}

void tune_plan(struct agenda *agenda, struct invocation *invocation)
{
    const json_t *options = invocation->options;
    double total = total_seconds(options);
    AUTO(free) char *limits =
        str_format("%a %a %a", total, json_get_number(options, "budget"), json_get_number(options, "trials"));
    agenda->limits = (uint32_t)hash_short(limits, strlen(limits));
    agenda->has_trial_limit = json_object_get(options, "trials");
    for (size_t i = 0; i < agenda->state_count; i++)
        check_earlier_job(&agenda->states[i], invocation);
    agenda_pick(agenda, (size_t)fmax(1, fmin(total / 2 / LEAST_SECONDS, MOST_PICKS)));
}

/* Takes `parameters`. */
static void report(struct invocation *invocation, const char *target, json_t *parameters, const char *what)
{
    struct error err;
    client_choose_daemon(&invocation->client, target);
    AUTO_JSON *reply = cli_call(invocation, "Report", parameters, true, &err);
    if (!reply)
        say(stderr, "hone: %s could not be stored: %s\n", what, err.message);
}

/* The targets that had a launch, as the keys of an object whose values are empty lists. */
static json_t *list_targets(const struct agenda *agenda)
{
    json_t *targets = json_object();
    for (size_t i = 0; i < agenda->state_count; i++)
        json_object_set_new(targets, agenda->states[i].kernel->target.hex, json_array());
    return targets;
}

void tune_report_findings(const struct agenda *agenda, struct invocation *invocation)
{
    AUTO_JSON *targets = list_targets(agenda);
    for (void *at = json_object_iter(targets); at; at = json_object_iter_next(targets, at)) {
        const char *target = json_object_iter_key(at);
        AUTO_JSON *found = findings_report(&agenda->run->ledger->findings, target);
        if (json_array_size(json_object_get(found, "raced")) ||
            json_array_size(json_object_get(found, "withdrawn")))
            report(invocation, target, TAKE(found), "what the watch found");
    }
}

static void report_memos(struct agenda *agenda, struct invocation *invocation)
{
    AUTO_JSON *targets = list_targets(agenda);
    for (struct kernel_state *state = agenda->states; state < agenda->states + agenda->state_count; state++) {
        const struct ledger_kernel *kernel = state->kernel;
        if (json_equal(state->memo, state->known_memo))
            continue;
        json_decref(state->known_memo);
        state->known_memo = mem_must(json_deep_copy(state->memo));
        json_array_append_new(json_object_get(targets, kernel->target.hex),
                              JSON("{s:s, s:s, s:o, s:O}", "key", kernel->key.hex, "target",
                                   kernel->target.hex, "kernel", json_from_text(kernel->name), "memo",
                                   state->memo));
    }
    const char *target;
    json_t *memos;
    json_object_foreach (targets, target, memos)
        if (json_array_size(memos))
            report(invocation, target, JSON("{s:O}", "memos", memos), "what this run learnt");
}

struct tuning {
    struct agenda *agenda;
    struct invocation *invocation;
    bool is_detached;
    double seconds_left, ms_left; /* of the total budget, and of the picks that are still to come */
    size_t picks_left;
};

/* Each pick has the least, and the rest goes by the time that it might save. */
static double seconds_for(const struct tuning *tuning, const struct pick *pick)
{
    double count = (double)tuning->picks_left, each = json_get_number(tuning->invocation->options, "budget");
    double least = fmin(LEAST_SECONDS, tuning->seconds_left / count);
    double share = tuning->ms_left > pick->ms ? pick->ms / tuning->ms_left : 1;
    if (isinf(tuning->seconds_left))
        return each;
    double seconds = least + share * (tuning->seconds_left - count * least);
    if (pick->kind == PICK_REFIT)
        seconds = fmin(seconds, MOST_REFIT_SECONDS);
    return each ? fmin(seconds, each) : seconds;
}

static bool submit(const struct tuning *tuning, const struct pick *pick, double seconds, int64_t *id,
                   struct error *err)
{
    struct invocation *invocation = tuning->invocation;
    const struct ledger_kernel *kernel = pick->state->kernel;
    AUTO_JSON *settings =
        JSON("{s:f, s:O*}", "seconds", seconds, "trials",
             pick->kind == PICK_REFIT ? NULL : json_object_get(invocation->options, "trials"));
    client_choose_daemon(&invocation->client, kernel->target.hex);
    if (pick->kind == PICK_RESUME) {
        json_object_set_new(settings, "result", json_integer(pick->result));
        AUTO_JSON *reply = cli_call(invocation, "Continue", TAKE(settings), true, err);
        *id = json_get_int(reply, "id");
        return reply;
    }
    json_object_update_new(settings, JSON("{s:s, s:s}", "device", kernel->target.hex, "cause", SEARCH_CAUSE));
    if (pick->kind == PICK_REFIT)
        json_object_update_new(settings,
                               JSON("{s:I, s:s}", "refit", (json_int_t)pick->result, "cause", REFIT_CAUSE));
    AUTO(free) char *path = path_join(pick->folder, JOB_FILE),
                    *name = str_format("%s (captured)", kernel->name);
    AUTO_BUF text = {0};
    AUTO(job_free) struct job *job = file_read(path, JOB_MAX_BYTES, &text, err)
                                         ? job_parse(name, buf_text(&text), text.size, pick->folder, err)
                                         : NULL;
    return job && client_submit(&invocation->client, &(struct outgoing){job, pick->folder, settings},
                                SUBMIT_SECONDS, id, err);
}

/* As `hone tune` prints it. A failure that says nothing of the kernel is remembered as a cancelled job is. */
static json_t *follow(const struct tuning *tuning, struct pick *pick, int64_t id, bool *has_others,
                      struct error *err)
{
    json_t *outcome = progress_follow(tuning->invocation, id, true, err);
    if (outcome && !json_object_get(outcome, "error")) {
        remember_end(pick->state, NULL);
        return outcome;
    }
    if (err->code == ERR_NO_DAEMON)
        return outcome;
    *has_others = !outcome && pick_try_other_launches(tuning->agenda, pick, err);
    bool is_passing = *has_others || err->code == ERR_STORE || err->code == ERR_DENIED;
    remember_end(pick->state, is_passing ? &(struct error){ERR_CANCELLED} : err);
    return outcome;
}

/* Refits run in the background. */
static json_t *carry_out(struct tuning *tuning, struct pick *pick, struct error *err)
{
    for (;;) {
        double seconds = seconds_for(tuning, pick), start = clock_now();
        int64_t id;
        if (!submit(tuning, pick, seconds, &id, err))
            return NULL;
        remember_job(tuning->agenda, pick, id);
        if (tuning->is_detached || pick->kind == PICK_REFIT) {
            tuning->seconds_left -= seconds;
            return JSON("{s:I, s:[], s:b}", "job", (json_int_t)id, "results", "detached", true);
        }
        /* In case this process does not live to see the end. */
        report_memos(tuning->agenda, tuning->invocation);
        client_choose_daemon(&tuning->invocation->client, pick->state->kernel->target.hex);
        bool has_others = false;
        json_t *outcome = follow(tuning, pick, id, &has_others, err);
        tuning->seconds_left -= fmin(clock_now() - start, outcome ? INFINITY : seconds / 2);
        if (!has_others)
            return outcome;
        if (!tuning->agenda->run->is_quiet)
            say(stderr, "hone: %s; trying other launches\n", err->message);
    }
}

static void announce(const struct tuning *tuning, const struct pick *pick)
{
    const char *kernel = pick->state->kernel->name;
    size_t count = tuning->agenda->pick_count, number = count - tuning->picks_left + 1;
    if (pick->kind == PICK_REFIT)
        say(stderr, "\nhone: building %s for a size that keeps coming back\n", kernel);
    else if (!tuning->is_detached)
        say(stderr, "\nhone: %s %s for the next run (%zu of %zu; Ctrl-C stops)\n",
            pick->kind == PICK_RESUME ? "going on with the search of" : "tuning", kernel, number, count);
}

static void tell_outcome(const struct agenda *agenda, const struct kernel_state *state, const json_t *outcome)
{
    const char *kernel = state->kernel->name;
    const json_t *result = json_array_get(json_object_get(outcome, "results"), 0);
    run_print_aside(summary_print, outcome);
    if (json_get_bool(result, "unfinished"))
        say(stderr, "hone: the search of %s was cut short; %s\n", kernel,
            agenda_may_resume(agenda, state, json_get_number(result, "speedup"))
                ? "the next run goes on with it"
                : "it goes on under another --budget");
    if (json_get_bool(result, "tolerance_opens_split"))
        say(stderr,
            "hone: with --tolerance, work-items could share the sums of %s, which changes their rounding\n",
            kernel);
}

static json_t *tune(struct tuning *tuning, struct pick *pick)
{
    const char *kernel = pick->state->kernel->name;
    bool is_quiet = tuning->agenda->run->is_quiet;
    struct error err;
    if (!is_quiet)
        announce(tuning, pick);
    json_t *outcome = carry_out(tuning, pick, &err);
    if (outcome && !is_quiet)
        tell_outcome(tuning->agenda, pick->state, outcome);
    if (!outcome && !is_quiet)
        say(stderr, "hone: %s is not tuned: %s\n", kernel, err.message);
    if (!outcome)
        outcome = JSON("{s:s, s:s}", "error", error_name(err.code), "message", err.message);
    json_object_set_new(outcome, "kernel", json_from_text(kernel));
    if (pick->kind != PICK_SEARCH)
        json_object_set_new(outcome, pick->kind == PICK_REFIT ? "refit" : "resumed",
                            json_integer(pick->result));
    return outcome;
}

/* False if no more should be queued. */
static bool tune_next(struct tuning *tuning, struct pick *pick, json_t *jobs)
{
    if (json_array_size(jobs) && tuning->seconds_left < LEAST_SECONDS / 4) {
        if (!tuning->agenda->run->is_quiet)
            say(stderr, "\nhone: --total-budget is spent; the rest is left for a later run\n");
        return false;
    }
    json_t *outcome = tune(tuning, pick);
    json_array_append_new(jobs, outcome);
    tuning->ms_left -= pick->ms;
    tuning->picks_left--;
    enum error_code code = error_from_name(json_get_text(outcome, "error"));
    return code != ERR_CANCELLED && code != ERR_NO_DAEMON && code != ERR_DENIED;
}

json_t *tune_picks(struct agenda *agenda, struct invocation *invocation)
{
    /* Whoever ended the program does not want to wait. */
    bool is_detached = agenda->run->was_killed || json_get_bool(invocation->options, "detach");
    struct tuning tuning = {agenda, invocation, is_detached, total_seconds(invocation->options),
                            .picks_left = agenda->pick_count};
    int status = invocation->exit_status;
    json_t *jobs = json_array();
    for (size_t i = 0; i < agenda->pick_count; i++)
        tuning.ms_left += agenda->picks[i].ms;
    /* Refits go first, since a search that goes on replaces the result that they start from. */
    bool goes_on = true;
    for (int refits = 1; refits >= 0; refits--)
        for (size_t i = 0; goes_on && i < agenda->pick_count; i++)
            if ((agenda->picks[i].kind == PICK_REFIT) == refits)
                goes_on = tune_next(&tuning, &agenda->picks[i], jobs);
    report_memos(agenda, invocation);
    invocation->exit_status = status;
    return jobs;
}
