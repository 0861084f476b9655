#include "daemon/worker/reference.h"

#include "common/base/clock.h"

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

static bool check_expected(struct bench *bench, struct error *err)
{
    for (size_t i = 0; bench->inputs.seed == 0 && i < bench->job->arg_count; i++)
        if (bench->buffers[i].handle && !buffer_check_expected(&bench->buffers[i], &bench->baseline, err))
            return false;
    return true;
}

/* It is enough that one sample shows something: a program may well launch a kernel with nothing to do. */
static bool check_substance(const struct benches *benches, struct error *err)
{
    size_t changed = 0, not_numbers = 0;
    for (size_t sample = 0; sample < benches->count; sample++) {
        const struct buffer *buffers = benches->list[sample].buffers;
        for (const struct buffer *buffer = buffers; buffer < buffers + benches->job->arg_count; buffer++) {
            if (buffer->reference) {
                changed += buffer->profile.changed;
                not_numbers += buffer->profile.changed_to_nan;
            }
        }
    }
    if (!changed)
        return FAIL(err, ERR_WRONG,
                    "it writes nothing that can be checked, so every config would pass: see whether "
                    "the scalars, the launch sizes and the fills give it work to do");
    if (changed == not_numbers)
        return FAIL(err, ERR_WRONG,
                    "it writes only NaN, so every config would pass: give its inputs a \"fill\" "
                    "that it can work on");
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

static bool measure_spread(struct bench *bench, struct entrant *baseline, bool as_expected, struct error *err)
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
        enum bits bits;
        if (!bench_run(bench, baseline, err))
            return false;
        if (!bench_compare(bench, true, &bits, err))
            return refuse_unsteady(bench->job, err);
    }
}

static bool take_output(struct bench *bench, struct entrant *baseline, struct fill_input inputs,
                        struct error *err)
{
    if (!bench_fill(bench, inputs, err) || !bench_run(bench, baseline, err) || !adopt_outputs(bench, err))
        return false;
    if (check_expected(bench, err))
        return measure_spread(bench, baseline, true, err);
    /* In an exact job the reruns may yet excuse the difference. */
    return bench->job->exact && err->code == ERR_WRONG && measure_spread(bench, baseline, false, err) &&
           check_expected(bench, err);
}

bool reference_make(struct benches *benches, struct entrant *baseline, struct fill_input inputs,
                    struct error *err)
{
    for (size_t i = 0; i < benches->count; i++)
        if (!take_output(&benches->list[i], &baseline[i], inputs, err))
            return benches_blame(i, err);
    return check_substance(benches, err);
}

json_t *reference_notes(const struct benches *benches)
{
    const struct bench *bench = benches->list;
    json_t *notes = json_array();
    for (size_t i = 0; i < bench->job->arg_count; i++) {
        const struct arg *arg = &bench->job->args[i];
        if (fill_defaults_to_zeros(arg) && arg->check != CHECK_SCRATCH && !bench->buffers[i].profile.changed)
            json_array_append_new(
                notes, json_sprintf("the integer input %s is left at its default of zeros, which "
                                    "tests little and may time unlike real data: give it a \"fill\"",
                                    arg->name));
    }
    return notes;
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
