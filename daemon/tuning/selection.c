#include "daemon/tuning/selection.h"

#include "common/base/sort.h"
#include "daemon/knobs/breadth.h"

#include <assert.h>

/* What a variant must gain over one that serves more launches, to be worth a place and a binary. */
#define LEAST_GAIN 1.03

struct entrant {
    struct trial *trial;
    struct samples times[JOB_MAX_SAMPLES]; /* by class: the weighted sum of its samples' */
    double speedups[JOB_MAX_SAMPLES];
    double served_ms; /* if it were served wherever it wins, and the baseline elsewhere */
    size_t narrowness;
    bool is_kept;
};

struct standings {
    const struct trials *trials;
    size_t class_of[JOB_MAX_SAMPLES], class_count;
    struct entrant entrants[RACE_MAX_ENTRANTS];
    size_t count;
    const struct entrant *baseline;
};

/* Every sample has run, so its sizes and scalars can be worked out. */
static struct size_class class_of_sample(const struct kernel_info *kernel, size_t sample)
{
    const struct job *job = kernel->job->samples[sample].job;
    struct scope scope = kernel->scope;
    scope_set_sample(&scope, kernel->job, sample);
    struct range range = {1};
    struct error ignored;
    range_eval(job, &scope, &range, &ignored);
    struct size_class size_class = size_class_of(&range);
    for (size_t i = 0; i < job->arg_count; i++) {
        unsigned char bytes[sizeof(uint64_t)];
        if (kernel->job->args[i].ranged && arg_value(job, i, &scope, bytes, &ignored))
            size_class_add_scalar(&size_class, scalar_load(job->args[i].type.lanes->scalar, bytes).integer);
    }
    return size_class;
}

static void find_classes(struct standings *standings, struct selection *out)
{
    const struct kernel_info *kernel = &standings->trials->knobs->kernel;
    for (size_t sample = 0; sample < kernel->job->sample_count; sample++) {
        struct size_class own = class_of_sample(kernel, sample);
        size_t at = 0;
        while (at < out->class_count && !size_class_equal(&out->classes[at], &own))
            at++;
        out->classes[at] = own;
        out->class_count = MAX(out->class_count, at + 1);
        standings->class_of[sample] = at;
    }
    standings->class_count = out->class_count;
}

static void add_times(struct samples *sum, const struct samples *times, double weight)
{
    sum->count = times->count;
    for (size_t round = 0; round < times->count; round++)
        sum->ms[round] += weight * times->ms[round];
}

static void add_entrant(struct standings *standings, const struct race *race, struct trial *trial)
{
    const struct trials *trials = standings->trials;
    const struct job *job = trials->knobs->kernel.job;
    struct entrant *entrant = &standings->entrants[standings->count++];
    *entrant = (struct entrant){trial, .narrowness = config_narrowness(trials->knobs, trial->config)};
    if (trial == trials->baseline)
        standings->baseline = entrant;
    double total = 0;
    for (size_t sample = 0; sample < job->sample_count; sample++)
        total += job->samples[sample].weight;
    for (size_t sample = 0; sample < job->sample_count; sample++)
        add_times(&entrant->times[standings->class_of[sample]], race_costs_on(race, trial, sample),
                  job->samples[sample].weight / total);
    for (size_t at = 0; at < standings->class_count; at++)
        entrant->speedups[at] = judge_gain(&entrant->times[at], &standings->baseline->times[at]);
    for (size_t at = 0; at < standings->class_count; at++)
        entrant->served_ms +=
            samples_median(&standings->baseline->times[at]) / fmax(entrant->speedups[at], 1);
}

static bool adds_in(const struct standings *standings, const struct entrant *entrant, size_t at)
{
    if (entrant->speedups[at] <= 1 || !judge_beats(&entrant->times[at], &standings->baseline->times[at]))
        return false;
    for (const struct entrant *other = standings->entrants; other < standings->entrants + standings->count;
         other++) {
        if (!other->is_kept || other->speedups[at] <= 1 ||
            !config_covers(standings->trials->knobs, other->trial->config, entrant->trial->config))
            continue;
        if (!judge_pays(&entrant->times[at], &other->times[at]) ||
            judge_gain(&entrant->times[at], &other->times[at]) < LEAST_GAIN)
            return false;
    }
    return true;
}

static bool adds_anywhere(const struct standings *standings, const struct entrant *entrant)
{
    for (size_t at = 0; at < standings->class_count; at++)
        if (adds_in(standings, entrant, at))
            return true;
    return false;
}

static bool wins_anywhere(const struct standings *standings, const struct entrant *entrant)
{
    for (size_t at = 0; at < standings->class_count; at++)
        if (entrant->speedups[at] > 1)
            return true;
    return false;
}

static int quicker_first(const void *left, const void *right)
{
    const struct entrant *a = *(struct entrant *const *)left, *b = *(struct entrant *const *)right;
    return a->served_ms != b->served_ms ? ORDER(a->served_ms, b->served_ms) : ORDER(a, b);
}

static int wider_first(const void *left, const void *right)
{
    const struct entrant *a = *(struct entrant *const *)left, *b = *(struct entrant *const *)right;
    return a->narrowness != b->narrowness ? ORDER(a->narrowness, b->narrowness) : quicker_first(left, right);
}

/* Each is held against those that serve more, so those are settled first. */
static size_t keep_others(struct standings *standings, size_t room, struct entrant **kept)
{
    struct entrant *order[RACE_MAX_ENTRANTS];
    for (size_t i = 0; i < standings->count; i++)
        order[i] = &standings->entrants[i];
    qsort(order, standings->count, sizeof(struct entrant *), wider_first);
    size_t count = 0;
    for (size_t i = 0; i < standings->count && count < room; i++) {
        if (order[i]->is_kept || !adds_anywhere(standings, order[i]))
            continue;
        order[i]->is_kept = true;
        kept[count++] = order[i];
    }
    qsort(kept, count, sizeof(struct entrant *), quicker_first);
    return count;
}

static void append(struct selection *out, struct trial *trial, const struct entrant *entrant)
{
    assert(out->count < RESULT_MAX_VARIANTS);
    for (size_t at = 0; at < out->class_count; at++)
        out->speedups[out->count][at] = entrant ? entrant->speedups[at] : NAN;
    out->trials[out->count++] = trial;
}

static const struct entrant *served_in(const struct standings *standings, struct entrant *const *kept,
                                       size_t count, size_t at)
{
    if (count && standings->class_count == 1)
        return kept[0];
    const struct entrant *served = standings->baseline;
    for (size_t i = 0; i < count; i++)
        if (kept[i]->speedups[at] > served->speedups[at])
            served = kept[i];
    return served;
}

void selection_make(const struct trials *trials, const struct race *race, struct trial *lead,
                    struct trial *baseline, struct selection *out)
{
    *out = (struct selection){0};
    AUTO(free) struct standings *standings = NEW(struct standings);
    standings->trials = trials;
    find_classes(standings, out);
    add_entrant(standings, race, trials->baseline);
    for (size_t i = 0; i < race->count; i++) {
        struct trial *trial = race->entrants[i];
        if (trial != trials->baseline && (trial != baseline || trial == lead) &&
            config_looks_like(trials->knobs, trial->config, lead->config))
            add_entrant(standings, race, trial);
    }

    struct entrant *kept[RESULT_MAX_VARIANTS];
    size_t count = 0;
    for (struct entrant *entrant = standings->entrants; entrant < standings->entrants + standings->count;
         entrant++) {
        entrant->is_kept = entrant->trial == lead && wins_anywhere(standings, entrant);
        if (entrant->is_kept)
            kept[count++] = entrant;
    }
    /* With one launch, whatever else beats the baseline where the winner did not does so by luck. */
    if (lead != baseline || (lead == trials->baseline && trials->knobs->kernel.job->sample_count > 1))
        count += keep_others(standings, RESULT_MAX_VARIANTS - 1 - count, kept + count);

    for (size_t i = 0; i < count; i++)
        append(out, kept[i]->trial, kept[i]);
    if (!count || kept[0]->trial != baseline)
        append(out, baseline, baseline == trials->baseline ? standings->baseline : NULL);
    for (size_t at = 0; at < out->class_count; at++)
        add_times(&out->served, &served_in(standings, kept, count, at)->times[at], 1);
}

json_t *selection_raced(const struct selection *selection)
{
    json_t *rows = json_array();
    for (size_t at = 0; at < selection->class_count; at++)
        for (size_t rank = 0; rank < selection->count; rank++)
            if (isfinite(selection->speedups[rank][at]))
                json_array_append_new(rows, JSON("{s:o, s:i, s:f}", "class",
                                                 size_class_to_json(&selection->classes[at]), "rank",
                                                 (int)rank, "speedup", selection->speedups[rank][at]));
    return rows;
}
