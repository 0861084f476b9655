#include "daemon/worker/reference.h"

#include "common/base/clock.h"
#include "daemon/worker/substance.h"

#include <assert.h>
#include <math.h>

/* Reruns past `least` are made only while they are cheap. */
struct reruns {
    int least, most;
    double seconds;
};

/* An exact job has no tolerance to fall back on: it must find out whether the baseline varies, and if it
 * does, how far. */
static const struct reruns first_reruns = {2, 2}, second_reruns = {1, 1}, exact_reruns = {2, 8, 0.1},
                           varying_reruns = {5, 24, 2.0};

static bool adopt_outputs(struct bench *bench, struct error *err)
{
    for (size_t i = 0; i < bench->job->arg_count; i++)
        if (bench->buffers[i].handle && !buffer_adopt(&bench->buffers[i], err))
            return false;
    return true;
}

static void leave_out(struct benches *benches, size_t arg)
{
    assert(benches->leeways[arg] != LEEWAY_NONE);
    benches->leeways[arg] = LEEWAY_LEFT_OUT;
    for (size_t i = 0; i < benches->count; i++)
        buffer_leave_out(&benches->list[i].buffers[arg]);
}

/* With `may_excuse`, the reruns have been made. */
static bool check_expected(struct benches *benches, struct bench *bench, bool may_excuse, struct error *err)
{
    for (size_t i = 0; bench->inputs.seed == 0 && i < bench->job->arg_count; i++) {
        struct buffer *buffer = &bench->buffers[i];
        if (!buffer->handle || buffer_check_expected(buffer, &bench->baseline, false, err))
            continue;
        if (err->code != ERR_WRONG || !may_excuse || benches->leeways[i] != LEEWAY_EXPECTED)
            return false;
        if (!buffer_check_expected(buffer, &bench->baseline, true, err))
            leave_out(benches, i);
    }
    return true;
}

static bool varies(const struct bench *bench)
{
    for (size_t i = 0; i < bench->job->arg_count; i++)
        if (bench->buffers[i].profile.spread.differs)
            return true;
    return false;
}

static bool varied_at_first(const struct bench *bench)
{
    for (size_t i = 0; i < bench->job->arg_count; i++)
        if (bench->buffers[i].first_spread.differs)
            return true;
    return false;
}

static struct reruns reruns_due(const struct bench *bench, const struct entrant *baseline, bool as_expected)
{
    /* A slow baseline that gives the same bits twice is taken to be steady. If it is not, a variant is held
     * to more than it need be, and never to less. */
    if (baseline->ms > bench->slow_ms && as_expected && !varies(bench) &&
        (bench->inputs.seed == 0 || !varied_at_first(bench)))
        return (struct reruns){.least = bench->inputs.seed == 0, .most = bench->inputs.seed == 0};
    if (!bench->job->exact)
        return bench->inputs.seed == 0 ? first_reruns : second_reruns;
    return as_expected && !varies(bench) ? exact_reruns : varying_reruns;
}

static bool refuse_unsteady(const struct job *job, struct error *err)
{
    if (err->code != ERR_WRONG)
        return false;
    if (job->exact)
        return FAIL(err, ERR_WRONG,
                    "it differs from its own rerun by more than rounding (%s): it has a race or its order "
                    "matters, so a wrong variant could not be told from a right one; if that argument's "
                    "order or contents do not matter, set its \"check\" to \"sum\" or \"scratch\"",
                    err->message);
    return FAIL(err, ERR_WRONG,
                "it differs from its own rerun by more than the tolerance (%s): it has a race "
                "or its order matters; raise \"tolerance\", or set that argument's \"check\" to "
                "\"sum\" or \"scratch\"",
                err->message);
}

/* What varies only on perturbed data is still checked on the program's own. */
static bool compare_rerun_leaving_out(struct benches *benches, struct bench *bench, struct error *err)
{
    for (enum bits bits; !bench_compare(bench, true, &bits, err);) {
        enum leeway leeway = benches->leeways[bench->culprit];
        if (err->code != ERR_WRONG || bench->overran || bench->inputs.perturb ||
            (leeway != LEEWAY_RERUNS && leeway != LEEWAY_EXPECTED))
            return refuse_unsteady(bench->job, err);
        leave_out(benches, bench->culprit);
    }
    return true;
}

static bool measure_spread(struct benches *benches, struct bench *bench, struct entrant *baseline,
                           bool as_expected, struct error *err)
{
    double start = clock_now();
    for (int done = 0;; done++) {
        struct reruns due = reruns_due(bench, baseline, as_expected);
        if (done >= due.most || (done >= due.least && clock_now() - start > due.seconds))
            return true;
        /* Fewer reruns show a narrower spread, so variants are then held to more. */
        bool is_needed = !done && !as_expected;
        if (!is_needed && baseline->ms > bench->slow_ms &&
            clock_now() - start + 1e-3 * baseline->ms > bench->rerun_seconds)
            return true;
        if (!bench_run(bench, baseline, err) || !compare_rerun_leaving_out(benches, bench, err))
            return false;
    }
}

static bool check_steadiness(struct benches *benches, struct bench *bench, struct entrant *baseline,
                             struct error *err)
{
    if (check_expected(benches, bench, false, err))
        return measure_spread(benches, bench, baseline, true, err);
    /* The reruns may yet excuse the difference. */
    return (bench->job->exact || bench->job->captured) && err->code == ERR_WRONG &&
           measure_spread(benches, bench, baseline, false, err) && check_expected(benches, bench, true, err);
}

static bool take_outputs(struct benches *benches, struct entrant *baseline, struct fill_input inputs,
                         struct error *err)
{
    inputs.range = benches->default_range;
    for (size_t i = 0; i < benches->count; i++) {
        struct bench *bench = &benches->list[i];
        if (!bench_fill(bench, inputs, err) || !bench_run(bench, &baseline[i], err) ||
            !adopt_outputs(bench, err))
            return benches_blame(i, err);
    }
    return true;
}

/* What a job expects, it expects of the usual defaults. */
static bool can_change_range(const struct benches *benches)
{
    bool takes_range = false;
    for (size_t sample = 0; sample < benches->count; sample++) {
        const struct job *job = benches->list[sample].job;
        for (size_t i = 0; i < job->arg_count; i++) {
            if (job->args[i].expect.kind != FILL_NONE)
                return false;
            takes_range |= fill_takes_range(&job->args[i]);
        }
    }
    return takes_range;
}

static bool is_full(struct substance substance)
{
    return substance.telling && !substance.hollow;
}

/* Moves on from the usual range to the first in which the most outputs show something. */
static bool choose_range(struct benches *benches, struct entrant *baseline, json_t *notes, struct error *err)
{
    struct substance best = substance_measure(benches);
    if (is_full(best) || !can_change_range(benches) ||
        (best.telling && baseline->ms > benches->list->slow_ms))
        return true;
    AUTO_BUF cause = {0};
    substance_describe(benches, &cause);
    size_t chosen = 0;
    while (!is_full(best) && benches->default_range + 1 < FILL_RANGE_COUNT) {
        benches->default_range++;
        if (!take_outputs(benches, baseline, (struct fill_input){0}, err))
            return FAIL_AT(err, "on the default inputs %s, and on others", cause.data);
        struct substance found = substance_measure(benches);
        if (found.telling > best.telling) {
            best = found;
            chosen = benches->default_range;
        }
    }
    if (chosen)
        json_array_append_new(
            notes, json_sprintf("floating buffers without a \"fill\" are drawn from [%g, %g), since on "
                                "the usual [0, 1) %s",
                                fill_ranges[chosen].min, fill_ranges[chosen].max, cause.data));
    if (chosen == benches->default_range)
        return true;
    benches->default_range = chosen;
    return take_outputs(benches, baseline, (struct fill_input){0}, err);
}

static bool refuse_left_out(const struct benches *benches, struct error *err)
{
    AUTO_BUF names = {0};
    for (size_t i = 0; i < benches->job->arg_count; i++)
        if (benches->leeways[i] == LEEWAY_LEFT_OUT)
            buf_printf(&names, "%s%s", names.size ? ", " : "", benches->job->args[i].name);
    return !names.size || FAIL(err, ERR_WRONG,
                               "all that it writes (%s) differs between its own runs: it has a race or its "
                               "order matters, so a wrong "
                               "variant could not be told from a right one",
                               names.data);
}

static bool check_substance(const struct benches *benches, struct fill_input inputs, json_t *notes,
                            struct error *err)
{
    struct substance substance = substance_measure(benches);
    if (!substance.telling && !substance.hollow)
        return refuse_left_out(benches, err) && substance_refuse(benches, err);
    /* The unsigned second inputs are like the first, which have passed. */
    if (inputs.seed)
        return substance.telling || !inputs.signed_default || substance_refuse(benches, err);
    if (!substance.telling)
        return benches->job->captured || substance_refuse(benches, err);
    if (substance.hollow && !benches->job->captured) {
        AUTO_BUF cause = {0};
        substance_describe(benches, &cause);
        json_array_append_new(
            notes, json_sprintf("the baseline's output tests little in part, since %s", cause.data));
    }
    return true;
}

static void note_zero_inputs(const struct bench *bench, json_t *notes)
{
    for (size_t i = 0; i < bench->job->arg_count; i++) {
        const struct arg *arg = &bench->job->args[i];
        if (fill_defaults_to_zeros(arg) && arg->check != CHECK_SCRATCH && !bench->buffers[i].profile.changed)
            json_array_append_new(
                notes, json_sprintf("the integer input %s is left at its default of zeros, which "
                                    "tests little and may time unlike real data: give it a \"fill\"",
                                    arg->name));
    }
}

bool reference_make(struct benches *benches, struct entrant *baseline, struct fill_input inputs,
                    json_t *notes, struct error *err)
{
    for (size_t i = 0; i < benches->job->arg_count; i++)
        if (benches->leeways[i] == LEEWAY_LEFT_OUT)
            leave_out(benches, i);
    if (!take_outputs(benches, baseline, inputs, err) ||
        (benches->may_change_range && !choose_range(benches, baseline, notes, err)))
        return false;
    for (size_t i = 0; i < benches->count; i++)
        if (!check_steadiness(benches, &benches->list[i], &baseline[i], err))
            return benches_blame(i, err);
    /* A captured job leaves out only what the kernel does not read. */
    if (!benches->job->captured)
        note_zero_inputs(benches->list, notes);
    return check_substance(benches, inputs, notes, err);
}

json_t *reference_spread_note(const struct benches *benches)
{
    const struct job *job = benches->job;
    AUTO_BUF names = {0};
    double widest = 0, limit = 0;
    for (size_t i = 0; i < job->arg_count; i++) {
        bool differs = false;
        for (size_t sample = 0; sample < benches->count; sample++) {
            const struct profile *profile = &benches->list[sample].buffers[i].profile;
            if (!profile->spread.differs)
                continue;
            differs = true;
            widest = fmax(widest, profile->spread.relative);
            limit = fmax(limit, profile_spread_limit(profile));
        }
        if (differs)
            buf_printf(&names, "%s%s", names.size ? ", " : "", job->args[i].name);
    }
    if (!names.size || (!job->exact && widest == 0))
        return NULL;
    if (!job->exact)
        return json_sprintf(
            "the baseline differs from its own rerun by up to %.1e (relative), within the tolerance", widest);
    return json_sprintf("the baseline differs from its own rerun by up to %.1e (relative) in %s, so there "
                        "variants are held to that spread (%.1e with its margin) and not to the same bits",
                        widest, names.data, limit);
}
