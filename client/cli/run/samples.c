/* Each class's time goes to its nearest captures. Every sample makes each trial longer, so the capture that
 * would be missed least is dropped, again and again, for as long as that is little. */
#include "client/cli/run/samples.h"

#include "client/layer/sampling.h"
#include "common/base/sort.h"

#include <math.h>

/* Distances between launches. One step in a size is 2. */
#define SAME_CLASS 1.0
#define OTHER_FLAG 1000.0
#define MOST_FOR_A_SCALAR 2.0
/* Dropping a capture costs its share of the time, and this much more, times the distance to the next. */
#define SHARE_OF_ANY 0.02
#define WORTH_A_SAMPLE 0.3
/* Below this share, a launch may not narrow the work-group sizes that are tried. */
#define SLIGHT_SHARE 0.01
#define LEAST_WEIGHT 1e-6

struct choosing {
    struct ledger *ledger;
    const struct ledger_kernel *kernel;
    uint64_t launches;
    struct contender {
        struct ledger_capture capture;
        double ms;
    } list[LEDGER_CAPTURES];
    size_t count;
    double ms;
};

static const struct ledger_class *class_of(const struct choosing *choosing, size_t index)
{
    return &choosing->ledger->classes[choosing->list[index].capture.class];
}

static double distance(const struct choosing *choosing, const struct ledger_class *a,
                       const struct ledger_class *b)
{
    if (a->buckets.dims != b->buckets.dims)
        return INFINITY;
    double sum = a == b ? 0 : SAME_CLASS;
    for (size_t i = 0; i < COUNT(a->buckets.global); i++)
        sum += 2 * abs(a->buckets.global[i] - b->buckets.global[i]);
    for (size_t i = 0; i < CLASS_ARGS; i++) {
        int steps = abs(a->buckets.args[i] - b->buckets.args[i]);
        if (steps && kernel_arg_is_flag(choosing->kernel, i, choosing->launches))
            sum += OTHER_FLAG;
        else
            sum += fmin(steps / 4.0, MOST_FOR_A_SCALAR);
    }
    return sum;
}

/* Where the driver gave no times, work-items stand in for them. */
static double wanted_ms(const struct ledger_class *class)
{
    if (class->is_refused || !class->wanted)
        return 0;
    return class_ms(class) > 0 ? class_part_ms(class, class->wanted) : 1e-9 * (double)class->items;
}

static void share_time_out(struct choosing *choosing)
{
    choosing->ms = 0;
    for (size_t i = 0; i < choosing->count; i++)
        choosing->list[i].ms = 0;
    FOR_EACH_CLASS (class, choosing->ledger, choosing->kernel) {
        double distances[LEDGER_CAPTURES], least = INFINITY, ties = 0;
        for (size_t i = 0; i < choosing->count; i++)
            least = fmin(least, distances[i] = distance(choosing, class, class_of(choosing, i)));
        if (isinf(least))
            continue;
        for (size_t i = 0; i < choosing->count; i++)
            ties += distances[i] == least;
        for (size_t i = 0; i < choosing->count; i++)
            choosing->list[i].ms += distances[i] == least ? wanted_ms(class) / ties : 0;
        choosing->ms += wanted_ms(class);
    }
}

static size_t find_heaviest(const struct choosing *choosing)
{
    size_t heaviest = 0;
    for (size_t i = 1; i < choosing->count; i++)
        if (choosing->list[i].ms > choosing->list[heaviest].ms)
            heaviest = i;
    return heaviest;
}

static void drop(struct choosing *choosing, size_t index)
{
    memmove(&choosing->list[index], &choosing->list[index + 1],
            (--choosing->count - index) * sizeof *choosing->list);
}

/* Whether it changed nothing, and one with the same sizes and flags did. */
static bool has_busier_twin(const struct choosing *choosing, size_t index)
{
    const struct ledger_capture *capture = &choosing->list[index].capture;
    for (size_t i = 0; capture->is_idle && i < choosing->count; i++)
        if (!choosing->list[i].capture.is_idle && choosing->list[i].capture.sizes == capture->sizes &&
            distance(choosing, class_of(choosing, i), class_of(choosing, index)) < OTHER_FLAG)
            return true;
    return false;
}

/* A job has one number of dimensions. Launches with another are left for a later run. */
static void drop_unfit(struct choosing *choosing)
{
    share_time_out(choosing);
    int dims = class_of(choosing, find_heaviest(choosing))->buckets.dims;
    for (size_t i = choosing->count; i--;)
        if (class_of(choosing, i)->buckets.dims != dims || has_busier_twin(choosing, i))
            drop(choosing, i);
}

static double cost_of_dropping(const struct choosing *choosing, size_t index)
{
    const struct contender *contender = &choosing->list[index];
    double nearest = INFINITY, share = choosing->ms > 0 ? contender->ms / choosing->ms : 0;
    uint64_t divisors = 0;
    for (size_t i = 0; i < choosing->count; i++) {
        if (i == index)
            continue;
        nearest = fmin(nearest, distance(choosing, class_of(choosing, index), class_of(choosing, i)));
        divisors |= choosing->list[i].capture.divisors;
    }
    double cost = (share + SHARE_OF_ANY) * fmax(nearest, SAME_CLASS);
    if (nearest >= OTHER_FLAG || !divisors_are_fewer(contender->capture.divisors, divisors))
        return cost;
    /* Without it, a work-group size could win that its launches cannot have. */
    return share < SLIGHT_SHARE ? 0 : cost + 4 * share;
}

static uint64_t input_bytes(const struct choosing *choosing)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < choosing->count; i++)
        bytes += choosing->list[i].capture.input_bytes;
    return bytes;
}

/* False once all that remain are needed. */
static bool drop_least_missed(struct choosing *choosing)
{
    share_time_out(choosing);
    size_t cheapest = 0;
    double least = INFINITY;
    for (size_t i = 0; i < choosing->count; i++) {
        double cost = cost_of_dropping(choosing, i);
        if (cost <= least) {
            least = cost;
            cheapest = i;
        }
    }
    bool fits = choosing->count <= JOB_MAX_SAMPLES && input_bytes(choosing) <= choosing->ledger->most_bytes;
    if (choosing->count == 1 || (fits && least >= WORTH_A_SAMPLE))
        return false;
    drop(choosing, cheapest);
    return true;
}

/* The earliest that did something, at the sizes that take most time. */
static size_t find_own_launch(const struct choosing *choosing)
{
    size_t heaviest = find_heaviest(choosing);
    for (size_t i = 0; i < choosing->count; i++)
        if (choosing->list[i].capture.sizes == choosing->list[heaviest].capture.sizes &&
            !choosing->list[i].capture.is_idle)
            return i;
    return heaviest;
}

static double launches_stood_for(const struct choosing *choosing, size_t index)
{
    const struct contender *contender = &choosing->list[index];
    double ms = class_launch_ms(class_of(choosing, index), contender->capture.items);
    return fmax(ms > 0 ? contender->ms / ms : 1, LEAST_WEIGHT);
}

static int earlier_first(const void *left, const void *right)
{
    return ORDER(((const struct contender *)left)->capture.serial,
                 ((const struct contender *)right)->capture.serial);
}

static bool is_of(const struct ledger *ledger, const struct ledger_capture *capture,
                  const struct ledger_kernel *kernel)
{
    return capture->state == CAPTURE_DONE &&
           &ledger->kernels[ledger->classes[capture->class].kernel] == kernel;
}

static void add_sample(struct samples *samples, const struct ledger_capture *capture, double weight)
{
    samples->are_all_idle = capture->is_idle && (samples->are_all_idle || !samples->count);
    samples->list[samples->count++] = (struct sample){*capture, weight};
}

void samples_choose(struct ledger *ledger, const struct ledger_kernel *kernel, const json_t *left_out,
                    struct samples *out)
{
    struct choosing choosing = {ledger, kernel, kernel_launches(ledger, kernel)};
    *out = (struct samples){0};
    for (const struct ledger_capture *capture = ledger->captures;
         capture < ledger->captures + LEDGER_CAPTURES; capture++) {
        AUTO_JSON *serial = json_integer(capture->serial);
        if (is_of(ledger, capture, kernel) && capture->role != ROLE_REFIT &&
            !json_array_holds(left_out, serial))
            choosing.list[choosing.count++].capture = *capture;
    }
    if (!choosing.count)
        return;
    qsort(choosing.list, choosing.count, sizeof *choosing.list, earlier_first);
    drop_unfit(&choosing);
    while (drop_least_missed(&choosing))
        continue;

    size_t first = find_own_launch(&choosing);
    add_sample(out, &choosing.list[first].capture, 1);
    for (size_t i = 0; i < choosing.count; i++) {
        double weight = launches_stood_for(&choosing, i) / launches_stood_for(&choosing, first);
        if (i != first)
            add_sample(out, &choosing.list[i].capture, fmin(fmax(weight, LEAST_WEIGHT), 1 / LEAST_WEIGHT));
    }
}

void samples_of_size(struct ledger *ledger, const struct ledger_kernel *kernel, uint32_t sizes,
                     struct samples *out)
{
    *out = (struct samples){0};
    for (size_t i = 0; i < LEDGER_CAPTURES && !out->count; i++) {
        const struct ledger_capture *capture = &ledger->captures[i];
        if (is_of(ledger, capture, kernel) && capture->role == ROLE_REFIT && capture->sizes == sizes)
            add_sample(out, capture, 1);
    }
}

bool samples_cover(const struct ledger *ledger, const struct samples *samples,
                   const struct ledger_class *class)
{
    return !class->code ||
           class->buckets.dims == ledger->classes[samples->list[0].capture.class].buckets.dims;
}
