#include "client/layer/classes.h"

enum { SLOTS = 1024, MOST_CLASSES = SLOTS * 3 / 4 };

struct classes {
    const struct tuned_kernel *tuned;
    size_t arg_count;
    const struct findings *findings;

    /* One result for each choice of ranged scalars. A launch's key is made of its class in each. */
    const struct tuned_result *keyed[TUNED_MAX_RESULTS];
    size_t keyed_count;

    struct class_state *slots[SLOTS];
    size_t count;
};

static bool range_alike(const struct tuned_result *a, const struct tuned_result *b)
{
    const struct ranking *x = &a->ranking, *y = &b->ranking;
    return x->ranged_count == y->ranged_count &&
           memcmp(x->ranged, y->ranged, x->ranged_count * sizeof *x->ranged) == 0;
}

struct classes *classes_new(const struct tuned_kernel *tuned, size_t arg_count,
                            const struct findings *findings)
{
    struct classes *classes = NEW(struct classes);
    classes->tuned = tuned;
    classes->arg_count = arg_count;
    classes->findings = findings;
    for (const struct tuned_result *result = tuned->results; result < tuned->results + tuned->result_count;
         result++) {
        bool is_new = result->arg_count == arg_count;
        for (size_t i = 0; is_new && i < classes->keyed_count; i++)
            is_new = !range_alike(result, classes->keyed[i]);
        if (is_new)
            classes->keyed[classes->keyed_count++] = result;
    }
    return classes;
}

static void forget_all(struct classes *classes)
{
    for (size_t i = 0; i < SLOTS; i++) {
        if (classes->slots[i])
            free(classes->slots[i]->candidates);
        free(TAKE(classes->slots[i]));
    }
    classes->count = 0;
}

void classes_free(struct classes *classes)
{
    if (classes)
        forget_all(classes);
    free(classes);
}

/* A class that is to be worked out, from one of its launches. */
struct class_work {
    const struct classes *classes;
    const struct range *range;
    const struct given *args;
    struct class_state *state;
};

static bool is_of(const struct finding *finding, const struct tuned_kernel *tuned)
{
    for (size_t i = 0; i < tuned->result_count; i++)
        if (tuned->results[i].id == finding->result)
            return true;
    return false;
}

static void apply_finding(const struct class_work *work, const struct finding *finding,
                          struct candidate *candidate)
{
    const struct tuned_variant *variant = candidate->variant;
    bool is_its_own = finding->result == variant->result->id && finding->rank == variant->rank;
    if (finding->is_wrong) {
        /* The kernel's other variants may well share the fault, so none is trusted until it is watched. */
        candidate->is_timed = candidate->is_raced = false;
        candidate->is_out |= is_its_own;
        work->state->why = "its variant gave another output than the original, and was withdrawn";
        return;
    }
    if (!is_its_own)
        return;
    struct size_class size_class = tuned_class(variant->result, work->range, work->args);
    if (size_class_equal(&size_class, &finding->size_class)) {
        candidate->is_timed = candidate->is_raced = true;
        candidate->speedup = finding->speedup;
        candidate->is_out |= finding->speedup < 1;
        work->state->has_lost |= finding->speedup < 1;
    } else if (finding->speedup >= 1 && size_class_is_near(&size_class, &finding->size_class)) {
        candidate->is_raced = true;
    }
}

static void apply_findings(const struct class_work *work)
{
    const struct classes *classes = work->classes;
    struct class_state *state = work->state;
    size_t at = 0;
    for (const struct finding *finding;
         classes->findings && (finding = findings_next(classes->findings, &at));)
        for (size_t i = 0; i < state->candidate_count && is_of(finding, classes->tuned); i++)
            apply_finding(work, finding, &state->candidates[i]);
}

/* A result from before size classes has no rows. */
static bool was_tuned_near(const struct class_work *work, const struct tuned_result *result)
{
    const struct ranking *ranking = &result->ranking;
    struct size_class here = tuned_class(result, work->range, work->args);
    for (const struct raced *row = ranking->rows; row < ranking->rows + ranking->row_count; row++)
        if (!row->watched && size_class_is_near(&row->size_class, &here))
            return true;
    struct size_class tuned = size_class_of(&result->range), sizes = size_class_of(work->range);
    return !ranking->row_count && size_class_is_near(&tuned, &sizes);
}

/* That nothing beat the kernel holds at other sizes as well as a variant does. A class is searched only once,
 * so its other sizes are refitted from a winner that is for one size. */
static enum coverage coverage_of(const struct class_work *work, const struct tuned_result *result)
{
    const struct class_state *state = work->state;
    bool is_general = !result->variant_count;
    for (size_t i = 0; i < result->variant_count; i++)
        is_general |= result->variants[i].any_size;
    if (!is_general) {
        struct size_class here = tuned_class(result, work->range, work->args);
        return ranking_race_distance(&result->ranking, &here) ? COVERAGE_NONE : COVERAGE_NEAR;
    }

    for (const struct candidate *at = state->candidates; at < state->candidates + state->candidate_count;
         at++)
        if (at->variant->result == result && at->is_raced && !at->is_out)
            return COVERAGE_NEAR;
    return was_tuned_near(work, result) ? COVERAGE_NEAR : COVERAGE_FAR;
}

static void find_cover(const struct class_work *work)
{
    const struct tuned_kernel *tuned = work->classes->tuned;
    struct class_state *state = work->state;
    for (const struct tuned_result *result = tuned->results; result < tuned->results + tuned->result_count;
         result++) {
        if (result->arg_count != work->classes->arg_count)
            continue;
        enum coverage coverage = coverage_of(work, result);
        bool is_freer = state->result && result_is_final(result) && !result_is_final(state->result);
        if (coverage > state->coverage || (coverage == state->coverage && is_freer)) {
            state->coverage = coverage;
            state->result = result;
        }
    }
}

static const char *why_none_runs(const struct class_state *state)
{
    if (state->has_lost)
        return "its variants are slower than the original at this size";
    if (state->result && state->result->unfinished)
        return "its search was cut short before a variant won";
    return state->result ? "nothing beat the kernel as it is written" : "it was tuned only for other sizes";
}

static bool work_out(void *argument, struct error *err)
{
    (void)err;
    const struct class_work *work = argument;
    const struct tuned_kernel *tuned = work->classes->tuned;
    struct class_state *state = work->state;
    struct candidate found[TUNED_MAX_CANDIDATES];
    size_t count = tuned_candidates(tuned, work->range, work->args, work->classes->arg_count, found);
    struct candidate *candidates = mem_dup(found, count * sizeof *found);
    free(state->candidates);
    *state = (struct class_state){state->key, state->findings_version, .watch_refusal = state->watch_refusal};
    state->candidates = candidates;
    state->candidate_count = count;

    struct size_class sizes = size_class_of(work->range);
    size_t variant_count = 0;
    for (size_t i = 0; i < tuned->result_count; i++)
        for (size_t v = 0; v < tuned->results[i].variant_count; v++)
            variant_count += tuned_is_for_class(&tuned->results[i].variants[v], &sizes);
    state->has_lost = count < variant_count;
    apply_findings(work);
    find_cover(work);
    if (!state->why)
        state->why = why_none_runs(state);
    return true;
}

/* Two classes with one key would only share an order of variants: the guard sees each launch. */
static uint64_t key_of(const struct classes *classes, const struct range *range, const struct given *args)
{
    struct size_class each[TUNED_MAX_RESULTS];
    for (size_t i = 0; i < classes->keyed_count; i++)
        each[i] = tuned_class(classes->keyed[i], range, args);
    return hash_short(each, classes->keyed_count * sizeof *each);
}

struct class_state *classes_find(struct classes *classes, const struct range *range, const struct given *args)
{
    uint64_t key = key_of(classes, range, args);
    size_t version = classes->findings ? classes->findings->version : 0, at = key % SLOTS;
    while (classes->slots[at] && classes->slots[at]->key != key)
        at = (at + 1) % SLOTS;
    struct class_state *state = classes->slots[at];
    if (state && state->candidates && state->findings_version == version)
        return state;

    if (!state) {
        if (classes->count == MOST_CLASSES) {
            forget_all(classes);
            at = key % SLOTS;
        }
        if (!(state = classes->slots[at] = calloc(1, sizeof *state)))
            return NULL;
        state->key = key;
        classes->count++;
    }
    if (guarded(work_out, &(struct class_work){classes, range, args, state}) != CL_SUCCESS)
        return NULL;
    state->findings_version = version;
    return state;
}
