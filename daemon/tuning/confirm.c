/* The best of many noisy times is too good, so a contest races the finalists to pick a winner, and then races
 * the winner afresh against the baseline, the current result, and what could serve where the winner does not:
 *
 *   PICKING -> SIMPLIFYING -> RACING -> RECHECKING -> DECIDED
 *      ^            |            |           |
 *      +- SWEEPING <+------------+-----------+    whenever a trial is ruled out, in PICKING too
 *
 * Each time round has one sound trial fewer, and the baseline is never ruled out, so a contest ends.
 *
 * If the host sees some parameters there are two contests: for callers that leave those at the baseline, and
 * for callers that read them. */
#include "daemon/tuning/confirm.h"

#include "daemon/knobs/breadth.h"
#include "daemon/tuning/notes.h"
#include "daemon/tuning/simplify.h"
#include "daemon/tuning/widen.h"

#include <assert.h>

enum { FINALISTS = 6, EXTRA_RACES = 2, SAMPLE_WINNERS = 2 };
#define FINALIST_MARGIN 1.25
#define PLAIN_GAIN 1.5
/* Over the winner, on one sample. */
#define SAMPLE_GAIN 1.1
/* What a launch costs besides its work changes by this much from one moment to the next, so only a race can
 * tell closer times apart. */
#define OVERHEAD_MS 0.03

enum state { PICKING, SIMPLIFYING, RACING, RECHECKING, SWEEPING, DECIDED };

/* The last try takes only trials that have passed the second check, and makes no new ones from its winner. */
enum attempt { FIRST_TRY, SECOND_TRY, LAST_TRY };

struct contest {
    struct trials *trials;
    bool reads_parameters;
    enum scrutiny scrutiny;
    struct trial *rival;                        /* the other contest's best, which this one's must beat */
    struct trial *current[RESULT_MAX_VARIANTS]; /* the variants of the result that is stored */

    enum attempt attempt;
    struct trial *winner; /* of the finalists; NULL if no trial is eligible */
    struct verdict verdict;
};

static bool is_eligible(const struct contest *contest, const struct trial *trial)
{
    const struct knobs *knobs = contest->trials->knobs;
    if (!trial_is_sound(trial) || (contest->attempt == LAST_TRY && !trial->rechecked))
        return false;
    return config_looks_like(knobs, trial->config, knobs->baseline) != contest->reads_parameters;
}

typedef bool trial_filter(const struct contest *contest, const struct trial *trial);

/* An earlier tuning's forms for any size are not, since a job's own launch is to keep the kernel's signature.
 */
static bool can_be_finalist(const struct contest *contest, const struct trial *trial)
{
    return trial->outcome == OUTCOME_OK &&
           (contest->scrutiny != SCRUTINY_ALL || space_spans(contest->trials->knobs->space, trial->config));
}

static bool can_be_fallback(const struct contest *contest, const struct trial *trial)
{
    const struct knobs *knobs = contest->trials->knobs;
    return !config_assumes(knobs, trial->config) &&
           config_looks_like(knobs, trial->config, contest->winner->config);
}

static bool serves_any_size(const struct contest *contest, const struct trial *trial)
{
    struct ties ties = config_ties(contest->trials->knobs, trial->config);
    return !ties.one_launch && !ties.macros && !ties.group && !ties.constants &&
           trial->outcome == OUTCOME_OK && trial_cost(trial) < trial_cost(contest->trials->baseline);
}

/* The one that costs least, is eligible, passes the filter and has not entered; NULL if there is none. */
static struct trial *next_best(const struct contest *contest, const struct race *race, trial_filter *fits)
{
    const struct trials *trials = contest->trials;
    struct trial *best = NULL;
    for (size_t i = 0; i < trials->count; i++) {
        struct trial *trial = trials->list[i];
        if ((!best || trial_cost(trial) < trial_cost(best)) && is_eligible(contest, trial) &&
            !race_samples(race, trial) && fits(contest, trial))
            best = trial;
    }
    return best;
}

/* Enters up to `count`, none of them over `margin` times the first's cost. */
static void enter_best(const struct contest *contest, struct race *race, size_t count, double margin)
{
    double limit = INFINITY;
    for (size_t i = 0; i < count; i++) {
        struct trial *trial = next_best(contest, race, can_be_finalist);
        if (!trial || trial_cost(trial) >= limit)
            return;
        limit = fmin(limit, trial_cost_of(trial, margin * trial->ms + OVERHEAD_MS));
        race_enter(race, trial);
    }
}

static void forget_gains(struct verdict *verdict)
{
    for (size_t i = 0; i < COUNT(verdict->gains); i++)
        verdict->gains[i] = NAN;
}

static enum step pick_winner(struct contest *contest, struct error *err)
{
    contest->verdict = (struct verdict){contest->reads_parameters};
    forget_gains(&contest->verdict);
    struct race race = {.only_ranks = true};
    enter_best(contest, &race, FINALISTS, FINALIST_MARGIN);
    if (race.count > 1 && race_has_time(contest->trials, &race)) {
        enum step step = race_run(contest->trials, &race, err);
        if (step != STEP_DONE)
            return step;
    }
    size_t best = 0;
    for (size_t i = 1; i < race.count; i++)
        if (judge_gain(&race.samples[i], &race.samples[best]) > 1)
            best = i;
    contest->winner = race.entrants[best];
    return STEP_DONE;
}

static enum step simplify_winner(struct contest *contest, struct error *err)
{
    struct trials *trials = contest->trials;
    if (!contest->winner || contest->attempt == LAST_TRY || contest->scrutiny == SCRUTINY_NONE)
        return STEP_DONE;
    double explain_until = -INFINITY;
    if (contest->scrutiny == SCRUTINY_ALL)
        explain_until = budget_deadline(trials->budget) - confirm_seconds(trials) / 2;
    return simplify(trials, explain_until, &contest->winner, contest->verdict.gains, err);
}

/* The baseline, with those of the trial's parameters that the host sees. */
static bool baseline_like(struct trials *trials, const struct trial *trial, struct trial **out,
                          struct error *err)
{
    AUTO(free) choice *config = config_dup(trials->knobs, trial->config);
    config_keep_visible(trials->knobs, config);
    return trial_for(trials, config, out, err);
}

/* One that lags is run only once, which can show no less than a plain gain. */
static void enter_alternative(const struct contest *contest, struct race *race, struct trial *trial)
{
    const struct trials *trials = contest->trials;
    if (trial && (!trial_lags(trials, trial, contest->winner->ms) ||
                  PLAIN_GAIN * trial_cost(trial) < trial_cost(trials->baseline)))
        race_enter(race, trial);
}

/* The weighted cost that it would save, on the samples where it is clearly better than every entrant. */
static double saving_of(const struct job *job, const struct race *race, const struct trial *trial)
{
    double saving = 0;
    for (size_t sample = 0; sample < job->sample_count; sample++) {
        double least = INFINITY, own = trial->sample_costs[sample];
        for (size_t i = 0; i < race->count; i++)
            if (race->entrants[i]->sample_costs[sample] > 0)
                least = fmin(least, race->entrants[i]->sample_costs[sample]);
        if (own > 0 && SAMPLE_GAIN * own < least)
            saving += job->samples[sample].weight * (least - own);
    }
    return saving;
}

/* NULL if no trial would save anything. */
static struct trial *next_sample_winner(const struct contest *contest, const struct race *race)
{
    const struct trials *trials = contest->trials;
    const struct job *job = trials->knobs->kernel.job;
    struct trial *best = NULL;
    double most = 0;
    for (size_t i = 0; job->sample_count > 1 && i < trials->count; i++) {
        double saving = is_eligible(contest, trials->list[i]) ? saving_of(job, race, trials->list[i]) : 0;
        if (saving > most) {
            most = saving;
            best = trials->list[i];
        }
    }
    return best;
}

/* Enters the trial, and what could serve where it does not. */
static bool enter_with_forms(const struct contest *contest, struct race *race, struct trial *trial,
                             struct error *err)
{
    struct trials *trials = contest->trials;
    race_enter(race, trial);
    if (trial == trials->baseline)
        return true;
    struct forms forms = {0};
    if (contest->attempt != LAST_TRY && !widen(trials, trial, !contest->reads_parameters, &forms, err))
        return false;
    for (size_t i = 0; i < forms.count; i++)
        enter_alternative(contest, race, forms.list[i]);
    if (config_assumes(trials->knobs, trial->config))
        enter_alternative(contest, race, next_best(contest, race, can_be_fallback));
    if (!contest->reads_parameters)
        enter_alternative(contest, race, next_best(contest, &(struct race){0}, serves_any_size));
    return true;
}

/* The baseline, whoever stands already, the winner, and the winners on single samples. */
static bool enter_final(const struct contest *contest, struct race *race, struct error *err)
{
    struct trials *trials = contest->trials;
    race_enter(race, trials->baseline);
    race_enter(race, contest->rival);
    for (size_t i = 0; i < COUNT(contest->current); i++)
        if (is_eligible(contest, contest->current[i]))
            race_enter(race, contest->current[i]);
    if (!is_eligible(contest, contest->winner))
        return true;
    if (!enter_with_forms(contest, race, contest->winner, err))
        return false;
    for (size_t i = 0; !contest->reads_parameters && i < SAMPLE_WINNERS; i++) {
        struct trial *other = next_sample_winner(contest, race);
        race_enter(race, other);
        /* Forms take builds, so only one trial gets them. */
        if (other && !i && contest->winner == trials->baseline &&
            !enter_with_forms(contest, race, other, err))
            return false;
    }
    return true;
}

struct lead {
    struct trial *trial;
    bool is_clear; /* more rounds would not change it */
};

/* A few rounds show only a plain gain. The winner's forms for other launches often have a smaller one. */
static bool others_are_clear(const struct contest *contest, const struct race *race)
{
    const struct samples *baseline = race_samples(race, contest->trials->baseline);
    for (size_t i = 0; baseline->count < JUDGE_ENOUGH_ROUNDS && i < race->count; i++)
        if (!judge_is_clear(&race->samples[i], baseline))
            return false;
    return true;
}

/* Each in turn takes the lead only by beating both the leader and the baseline. */
static struct lead find_lead(const struct contest *contest, const struct race *race)
{
    struct trial *baseline = contest->trials->baseline;
    struct trial *challengers[] = {contest->rival, contest->current[0], contest->winner};
    struct lead lead = {baseline, true};
    for (size_t i = 0; i < COUNT(challengers); i++) {
        const struct samples *samples = race_samples(race, challengers[i]);
        if (!samples || challengers[i] == lead.trial)
            continue;
        lead.is_clear &= judge_is_clear(samples, race_samples(race, lead.trial));
        if (race_beats(race, challengers[i], lead.trial) && race_beats(race, challengers[i], baseline))
            lead.trial = challengers[i];
    }
    lead.is_clear &= lead.trial == baseline || others_are_clear(contest, race);
    return lead;
}

/* Leaves the verdict without a best if reading the parameters gains nothing, or has nothing to end on. */
static bool write_verdict(struct contest *contest, const struct race *race, struct trial *best,
                          struct error *err)
{
    struct trials *trials = contest->trials;
    struct verdict *verdict = &contest->verdict;
    if (contest->reads_parameters && (best == contest->rival || best == trials->baseline))
        return true;
    struct trial *baseline;
    if (!baseline_like(trials, best, &baseline, err))
        return false;
    if (!trial_is_sound(baseline))
        return true;
    selection_make(trials, race, best, baseline, &verdict->selection);
    verdict->best = verdict->selection.trials[0];
    if (verdict->best != contest->winner)
        forget_gains(verdict);
    verdict->baseline_samples = *race_samples(race, trials->baseline);
    verdict->baseline_times = verdict->best_times = *race_times(race, trials->baseline);
    if (race_times(race, verdict->best))
        verdict->best_times = *race_times(race, verdict->best);
    return true;
}

static enum step race_final(struct contest *contest, struct error *err)
{
    struct race race = {0};
    if (!enter_final(contest, &race, err))
        return STEP_FAILED;
    struct lead lead = {0};
    for (int races = 0; races <= EXTRA_RACES && !lead.is_clear; races++) {
        enum step step = race_run(contest->trials, &race, err);
        if (step != STEP_DONE)
            return step;
        lead = find_lead(contest, &race);
    }
    return write_verdict(contest, &race, lead.trial, err) ? STEP_DONE : STEP_FAILED;
}

static enum step recheck_verdict(struct contest *contest, struct error *err)
{
    struct race served = {0};
    for (size_t i = 0; i < contest->verdict.selection.count; i++)
        race_enter(&served, contest->verdict.selection.trials[i]);
    return race_recheck(contest->trials, &served, err);
}

/* Where one config fails the second check, those like it tend to, so the next best are checked in one go.
 * That some of them are ruled out is what it is for. */
static enum step sweep(struct contest *contest, struct error *err)
{
    if (contest->attempt == LAST_TRY)
        return STEP_DONE;
    struct race race = {0};
    for (size_t i = 0; i < COUNT(contest->current); i++)
        race_enter(&race, contest->current[i]);
    enter_best(contest, &race, RACE_MAX_ENTRANTS / 2, INFINITY);
    contest->attempt++;
    return race_recheck(contest->trials, &race, err) == STEP_FAILED ? STEP_FAILED : STEP_DONE;
}

static const struct {
    enum step (*work)(struct contest *contest, struct error *err);
    enum state next;
} states[] = {
    [PICKING] = {pick_winner, SIMPLIFYING}, [SIMPLIFYING] = {simplify_winner, RACING},
    [RACING] = {race_final, RECHECKING},    [RECHECKING] = {recheck_verdict, DECIDED},
    [SWEEPING] = {sweep, PICKING},
};

static bool find_current(struct contest *contest, const json_t *stored, struct error *err)
{
    struct trials *trials = contest->trials;
    choice config[SPACE_MAX_KNOBS];
    for (size_t i = 0; i < MIN(json_array_size(stored), COUNT(contest->current)); i++)
        if (config_from_json(trials->knobs, json_object_get(json_array_get(stored, i), "config"), config) &&
            !trial_for(trials, config, &contest->current[i], err))
            return false;
    return true;
}

static bool hold_contest(struct contest *contest, const json_t *stored, struct verdict *out,
                         struct error *err)
{
    if (!find_current(contest, stored, err))
        return false;
    enum state state = PICKING;
    while (state != DECIDED) {
        switch (states[state].work(contest, err)) {
        case STEP_DONE:
            state = states[state].next;
            break;
        case STEP_RULED_OUT:
            confirm_note_ruled_out(contest->trials, err);
            state = SWEEPING;
            break;
        case STEP_FAILED:
            return false;
        }
    }
    *out = contest->verdict;
    return true;
}

static bool has_visible_parameter(const struct job *job)
{
    for (size_t i = 0; i < job->parameter_count; i++)
        if (job->parameters[i].visible && job->parameters[i].count > 1)
            return true;
    return false;
}

static bool stands(const struct verdict *verdict)
{
    for (size_t i = 0; i < verdict->selection.count; i++)
        if (!trial_is_sound(verdict->selection.trials[i]))
            return false;
    return true;
}

bool confirm(struct trials *trials, const json_t *const stored[2], enum scrutiny scrutiny,
             struct verdict verdicts[2], struct error *err)
{
    assert(trial_is_sound(trials->baseline) && trials->baseline->rechecked);
    verdicts[1] = (struct verdict){.reads_parameters = true};
    /* The first winner races in the second contest too, and may be ruled out there. */
    do {
        struct contest first = {trials, .reads_parameters = false, scrutiny};
        if (!hold_contest(&first, stored[0], &verdicts[0], err))
            return false;
        assert(verdicts[0].best && stands(&verdicts[0]));
        struct contest second = {trials, .reads_parameters = true, scrutiny, .rival = verdicts[0].best};
        if (has_visible_parameter(trials->knobs->kernel.job) &&
            !hold_contest(&second, stored[1], &verdicts[1], err))
            return false;
    } while (!stands(&verdicts[0]));
    assert(stands(&verdicts[1]));
    return true;
}

void confirm_note_ruled_out(struct trials *trials, const struct error *cause)
{
    assert(error_is_outcome(cause->code));
    notes_add(trials->notes, "a config that had passed was then ruled out: %s", cause->message);
}

static double final_race_seconds(const struct trials *trials, double best_ms, double entrants)
{
    double baseline_ms = trials->baseline->ms;
    if (trial_lags(trials, trials->baseline, best_ms))
        return runners_round_seconds(trials->runners, baseline_ms) + race_seconds(trials, entrants * best_ms);
    return race_seconds(trials, baseline_ms + entrants * best_ms);
}

/* What measuring energy adds to the three races. Of the winner's changes, only its assumptions are raced. */
static double metering_seconds(const struct trials *trials, const struct trial *best, double forms)
{
    const struct knobs *knobs = trials->knobs;
    double assumptions = 0;
    for (size_t i = 0; i < knobs->count; i++)
        assumptions += config_changes(knobs, best->config, i) && knob_must_pay(&knobs->list[i]);
    double entrants = assumptions + (assumptions > 0) + forms + 2;
    return FINALISTS * race_metering_seconds(trials, best->ms, true) +
           entrants * race_metering_seconds(trials, best->ms, false);
}

double confirm_seconds(const struct trials *trials)
{
    const struct knobs *knobs = trials->knobs;
    const struct runners *runners = trials->runners;
    const struct trial *best = trials_best(trials);
    assert(best);
    double changes = 0;
    for (size_t i = 0; i < knobs->count; i++)
        changes += config_changes(knobs, best->config, i);
    changes = fmin(changes, RACE_MAX_ENTRANTS);
    double forms = (double)widen_count(trials, best), builders = (double)crew_builder_limit(runners->crew);
    /* The removals together, the slowest taking about twice the mean; then what is left of the winner; then
     * its wider forms together. */
    double builds =
        2 * ceil(changes / builders) + config_assumes(knobs, best->config) + ceil(forms / builders);
    double build = fmax(builds_mean_seconds(trials->builds), 1e-3 * best->build_ms);
    double races = race_seconds(trials, FINALISTS * best->ms) +
                   race_seconds(trials, (changes + 1) * best->ms) +
                   final_race_seconds(trials, best->ms, forms + 2) + metering_seconds(trials, best, forms);
    /* What is served is checked again, and on a GPU so is its machine code. */
    double served = forms + 2, checks = changes + forms + served * (runners->target->is_cpu ? 1 : 2);
    double contest = builds * build + checks * trials->runner_seconds + races + runners->reference_seconds;
    return (1 + has_visible_parameter(runners->job)) * contest + 0.5;
}
