#include "daemon/tuning/race.h"

#include "daemon/tuning/notes.h"
#include "daemon/tuning/pace.h"
#include "daemon/tuning/reader.h"

#include <assert.h>

enum { MOST_ROUNDS = 21, FEWEST_ROUNDS = 3 };
/* A race that takes no more than this share of the budget is run in full even if the time is out. */
#define CHEAP_SHARE 0.03

const struct samples *race_samples(const struct race *race, const struct trial *trial)
{
    for (size_t i = 0; i < race->count; i++)
        if (race->entrants[i] == trial)
            return &race->samples[i];
    return NULL;
}

const struct samples *race_times(const struct race *race, const struct trial *trial)
{
    const struct samples *costs = race_samples(race, trial);
    return costs ? &race->times[costs - race->samples] : NULL;
}

const struct samples *race_costs_on(const struct race *race, const struct trial *trial, size_t sample)
{
    const struct samples *means = race_samples(race, trial);
    return means ? &race->each[means - race->samples].on[sample] : NULL;
}

void race_enter(struct race *race, struct trial *trial)
{
    if (trial_is_sound(trial) && !race_samples(race, trial) && race->count < RACE_MAX_ENTRANTS)
        race->entrants[race->count++] = trial;
}

bool race_beats(const struct race *race, const struct trial *a, const struct trial *b)
{
    return race_samples(race, a) && race_samples(race, b) &&
           judge_beats(race_samples(race, a), race_samples(race, b));
}

/* `seconds` are those of one round. */
static size_t rounds_for(const struct budget *budget, double seconds)
{
    if (seconds * JUDGE_ENOUGH_ROUNDS > CHEAP_SHARE * budget->seconds)
        return FEWEST_ROUNDS + 1;
    double allowed = fmin(0.015 * budget->seconds, 0.3);
    return (size_t)fmin(fmax(allowed / seconds, JUDGE_ENOUGH_ROUNDS), MOST_ROUNDS);
}

/* A round that measures energy is never cheap, so there are just enough of them. */
static size_t rounds_of(const struct trials *trials, double seconds, bool only_ranks)
{
    size_t rounds = rounds_for(trials->budget, seconds);
    if (!runners_meter(trials->runners))
        return rounds;
    return only_ranks ? FEWEST_ROUNDS : MIN(rounds, JUDGE_ENOUGH_ROUNDS);
}

double race_metering_seconds(const struct trials *trials, double ms, bool only_ranks)
{
    size_t rounds = rounds_of(trials, runners_round_seconds(trials->runners, ms), only_ranks);
    return (double)rounds * runners_metering_seconds(trials->runners, ms);
}

double race_seconds(const struct trials *trials, double ms)
{
    double seconds = runners_round_seconds(trials->runners, ms);
    return seconds * (double)(rounds_of(trials, seconds, false) + 1);
}

/* The time that an entrant is up against. */
static double best_ms_of(const struct race *race)
{
    double best_ms = INFINITY;
    for (size_t i = 0; i < race->count; i++)
        best_ms = fmin(best_ms, race->entrants[i]->ms);
    return race->count > 1 ? best_ms : 0;
}

/* Whether one run of it stands for every round. */
static bool runs_once(const struct trials *trials, const struct race *race, size_t i)
{
    return trial_lags(trials, race->entrants[i], race->is_hurried ? 0 : best_ms_of(race));
}

/* Of the entrants that run in each. */
static double round_seconds(const struct trials *trials, const struct race *race)
{
    double seconds = 0;
    for (size_t i = 0; i < race->count; i++)
        if (!runs_once(trials, race, i))
            seconds += runners_round_seconds(trials->runners, race->entrants[i]->ms);
    return seconds;
}

static bool fits(const struct trials *trials, const struct race *race, double deadline)
{
    bool is_new = !race->samples[0].count;
    double round = round_seconds(trials, race);
    double rounds = (double)rounds_of(trials, round, race->only_ranks), seconds = round * (rounds + is_new);
    for (size_t i = 0; i < race->count; i++) {
        double ms = race->entrants[i]->ms, metering = runners_metering_seconds(trials->runners, ms);
        if (!runs_once(trials, race, i))
            seconds += rounds * metering;
        else if (is_new)
            seconds += runners_round_seconds(trials->runners, ms) + metering;
    }
    return seconds <= CHEAP_SHARE * trials->budget->seconds || clock_now() + seconds <= deadline;
}

bool race_has_time(const struct trials *trials, const struct race *race)
{
    return fits(trials, race, pace_spare_deadline(trials));
}

/* What a runner needs of each entrant. */
struct entrant_builds {
    struct build *builds[RACE_MAX_ENTRANTS];
    struct variant variants[RACE_MAX_ENTRANTS];
};

static void entrant_builds_clear(struct entrant_builds *built)
{
    for (size_t i = 0; i < RACE_MAX_ENTRANTS; i++) {
        build_release(built->builds[i]);
        variant_clear(&built->variants[i]);
    }
}
#define AUTO_ENTRANT_BUILDS SCOPED(entrant_builds_clear) struct entrant_builds

/* All at once. What the search built is mostly still there. */
static enum step build_entrants(struct trials *trials, const struct race *race, struct entrant_builds *built,
                                struct error *err)
{
    for (size_t i = 0; i < race->count; i++) {
        assert(trial_is_sound(race->entrants[i]));
        struct variant *variant = &built->variants[i];
        if (!builds_make_variant(trials->builds, trials->knobs, race->entrants[i]->config, variant, err))
            return STEP_FAILED;
        built->builds[i] = build_hold(trials->builds, &variant->recipe);
    }
    for (size_t i = 0; i < race->count; i++)
        if (!build_wait(built->builds[i], INFINITY, err))
            return trial_rule_out(trials, race->entrants[i], err);
    return STEP_DONE;
}

static bool load_and_check(const struct trials *trials, const struct race *race,
                           const struct entrant_builds *built, size_t i, struct check *out, struct error *err)
{
    return trial_check(trials, trials->runners->list, FIRST_RACE_SLOT + i, race->entrants[i],
                       &built->variants[i], built->builds[i], out, err);
}

/* After a round has failed with `err`, runs the entrants one by one. If each then passes, the first is ruled
 * out all the same, so that a kernel which fails only now and then cannot keep the race from ending. */
static enum step find_culprit(struct trials *trials, const struct race *race,
                              const struct entrant_builds *built, struct error *err)
{
    struct runner *runner = trials->runners->list;
    struct error cause = *err;
    struct trial *suspect = NULL;
    for (size_t i = 0; i < race->count; i++) {
        if (!runner_prepare(runner, INPUTS_FIRST, err))
            return STEP_FAILED;
        if (!load_and_check(trials, race, built, i, NULL, err) ||
            !runner_time(runner, &(size_t){FIRST_RACE_SLOT + i}, 1, FEWEST_ROUNDS, &(struct samples){0}, NULL,
                         err))
            return trial_rule_out(trials, race->entrants[i], err);
        if (!suspect && race->entrants[i] != trials->baseline)
            suspect = race->entrants[i];
    }
    *err = cause;
    return suspect ? trial_rule_out(trials, suspect, err) : STEP_FAILED;
}

/* A slow baseline is timed where it is loaded already, which saves the run that checks a new load. */
static size_t slot_of(const struct trials *trials, const struct race *race, size_t i)
{
    const struct trial *trial = race->entrants[i];
    if (trial == trials->baseline && runners_find_slow(trials->runners, trial->ms))
        return BASELINE_SLOT;
    return FIRST_RACE_SLOT + i;
}

static void set_only_round(const struct trials *trials, struct race *race, size_t i,
                           const double *sample_costs, double ms)
{
    race->samples[i] = (struct samples){{job_mean_ms(trials->runners->job, sample_costs)}, 1};
    race->each[i] = sample_times_of_round(sample_costs);
    race->times[i] = (struct samples){{ms}, 1};
}

/* Loads and checks it. Where it runs once, the check gives its time, though not its energy. */
static bool ready_entrant(const struct trials *trials, struct race *race, const struct entrant_builds *built,
                          size_t i, struct error *err)
{
    const struct trial *trial = race->entrants[i];
    if (race->is_hurried && pace_is_far_behind(trials, trial, best_ms_of(race))) {
        set_only_round(trials, race, i, trial->sample_costs, trial->ms);
        return true;
    }
    if (slot_of(trials, race, i) == BASELINE_SLOT)
        return true;
    struct check check;
    if (!load_and_check(trials, race, built, i, &check, err))
        return false;
    /* A time that is not what was expected is taken again, and held against the host's clock. */
    double ms = job_mean_ms(trials->runners->job, check.sample_ms);
    if (runs_once(trials, race, i) && ms > trial->ms / 2 && !runners_meter(trials->runners))
        set_only_round(trials, race, i, check.sample_ms, ms);
    return true;
}

static void repeat_first(struct samples *times, size_t count)
{
    while (times->count < count)
        times->ms[times->count++] = times->ms[0];
}

static bool time_entrants(const struct trials *trials, struct race *race, struct error *err)
{
    struct runner *runner = trials->runners->list;
    struct samples samples[RACE_MAX_ENTRANTS], times[RACE_MAX_ENTRANTS];
    struct sample_times each[RACE_MAX_ENTRANTS];
    size_t slots[RACE_MAX_ENTRANTS], count = 0;
    for (size_t i = 0; i < race->count; i++) {
        size_t slot = slot_of(trials, race, i);
        if (!runs_once(trials, race, i)) {
            samples[count] = race->samples[i];
            each[count] = race->each[i];
            times[count] = race->times[i];
            slots[count++] = slot;
        } else if (!race->samples[i].count && !runner_measure(runner, &slot, 1, 1, &race->samples[i],
                                                              &race->each[i], &race->times[i], err)) {
            return false;
        }
    }
    /* So few rounds show only a plain gain, which is all that one run can show. */
    size_t rounds = FEWEST_ROUNDS + 1;
    if (count && !race->is_hurried)
        rounds = rounds_of(trials, round_seconds(trials, race), race->only_ranks);
    if (count && !runner_measure(runner, slots, count, rounds, samples, each, times, err))
        return false;
    size_t total = count ? samples->count : rounds;
    for (size_t i = 0, timed = 0; i < race->count; i++) {
        if (!runs_once(trials, race, i)) {
            race->samples[i] = samples[timed];
            race->times[i] = times[timed];
            race->each[i] = each[timed++];
        }
        repeat_first(&race->samples[i], total);
        repeat_first(&race->times[i], total);
        for (size_t sample = 0; sample < trials->runners->job->sample_count; sample++)
            repeat_first(&race->each[i].on[sample], total);
    }
    return true;
}

static enum step run_rounds(struct trials *trials, struct race *race, struct error *err)
{
    struct runner *runner = trials->runners->list;
    AUTO_ENTRANT_BUILDS built = {0};
    enum step step = build_entrants(trials, race, &built, err);
    if (step != STEP_DONE)
        return step;
    if (!runner_prepare(runner, INPUTS_FIRST, err))
        return STEP_FAILED;
    bool is_new = !race->samples[0].count;
    for (size_t i = 0; is_new && i < race->count; i++)
        if (!ready_entrant(trials, race, &built, i, err))
            return trial_rule_out(trials, race->entrants[i], err);
    if (time_entrants(trials, race, err))
        return STEP_DONE;
    return error_is_outcome(err->code) ? find_culprit(trials, race, &built, err) : STEP_FAILED;
}

enum step race_run(struct trials *trials, struct race *race, struct error *err)
{
    assert(race->count);
    /* They are compared round by round. */
    for (size_t i = 0; i < race->count; i++)
        assert(race->samples[i].count == race->samples[0].count);
    bool has_time = !race->is_hurried && fits(trials, race, pace_race_deadline(trials));
    if (!has_time && race->samples[0].count)
        return STEP_DONE;
    /* Hurrying saves next to nothing where no entrant is slow. */
    for (size_t i = 0; !has_time && i < race->count; i++)
        race->is_hurried |= runners_find_slow(trials->runners, race->entrants[i]->ms);
    enum step step = run_rounds(trials, race, err);
    if (step != STEP_FAILED || !error_is_outcome(err->code))
        return step;
    /* It was the baseline that failed, which is more likely the worker's fault. */
    runner_close(trials->runners->list);
    memset(race->samples, 0, sizeof race->samples);
    memset(race->times, 0, sizeof race->times);
    return run_rounds(trials, race, err);
}

/* Signed or perturbed inputs find more, but some kernels cannot take them. */
static bool prepare_second_inputs(struct runners *runners, struct error *err)
{
    if (!runners->fails_on_signed) {
        if (runner_prepare(runners->list, INPUTS_SIGNED, err))
            return true;
        if (!error_is_outcome(err->code) || runners->hollow)
            return false;
        if (runners->job->captured)
            notes_add(
                runners->notes,
                "only the captured data was checked, since the baseline fails when that is perturbed: %s",
                err->message);
        else
            notes_add(runners->notes,
                      "the second check used unsigned inputs, since the baseline fails on signed ones: %s",
                      err->message);
        runners->fails_on_signed = true;
    }
    if (runner_prepare(runners->list, INPUTS_SECOND, err))
        return true;
    if (error_is_outcome(err->code))
        error_prefix(err, "%s: the baseline fails on a second set of inputs", runners->job->name);
    return false;
}

enum step race_recheck(struct trials *trials, const struct race *race, struct error *err)
{
    AUTO_ENTRANT_BUILDS built = {0};
    enum step step = build_entrants(trials, race, &built, err);
    if (step != STEP_DONE)
        return step;
    for (size_t i = 0; i < race->count && step != STEP_FAILED; i++) {
        struct trial *trial = race->entrants[i];
        /* It may have been ruled out with an earlier one, as its duplicate. */
        if (trial->rechecked || !trial_is_sound(trial))
            continue;
        if (!reader_allows(trials->builds, trials->runners->target, trials->knobs, trial->config,
                           &built.variants[i], err)) {
            step = trial_rule_out(trials, trial, err);
            continue;
        }
        if (!prepare_second_inputs(trials->runners, err))
            return STEP_FAILED;
        trial->rechecked = load_and_check(trials, race, &built, i, NULL, err);
        if (!trial->rechecked) {
            error_prefix(err, "on a second set of inputs");
            step = trial_rule_out(trials, trial, err);
        }
    }
    return step;
}
