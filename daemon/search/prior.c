#include "daemon/search/prior.h"

#include "common/base/sort.h"

#include <math.h>

enum { MAX_GROUPS = 8, FIT_STEPS = 8, LEADERS = 8, LEADER_PLACES = 64 };
/* Shared among the groups, because every candidate is compared with each. */
enum { ALL_EXAMPLES = 384 };

struct prior_group {
    unsigned id;
    struct history trials;
    struct gauss *gauss;
    float say; /* the groups' sum to 1 */
};

static void drop_last(struct prior *prior)
{
    struct prior_group *group = &prior->groups[--prior->count];
    history_clear(&group->trials);
    gauss_free(group->gauss);
}

void prior_clear(struct prior *prior)
{
    while (prior->count)
        drop_last(prior);
    free(prior->groups);
}

void prior_add(struct prior *prior, const struct space *space, unsigned group, const choice *config,
               double ms)
{
    size_t at = 0;
    while (at < prior->count && prior->groups[at].id != group)
        at++;
    if (at == prior->count)
        PUSH(prior->groups, prior->count) =
            (struct prior_group){group, .trials.configs.width = space_knob_count(space)};
    history_report(&prior->groups[at].trials, config, ms);
}

/* How many trials the group has, or 0 if all of them failed. */
static size_t worth(const struct prior_group *group)
{
    for (size_t i = 0; i < group->trials.reported_count; i++)
        if (isfinite(group->trials.ms[i]))
            return group->trials.reported_count;
    return 0;
}

static int by_worth(const void *left, const void *right)
{
    const struct prior_group *a = left, *b = right;
    return worth(a) != worth(b) ? ORDER(worth(b), worth(a)) : ORDER(a->id, b->id);
}

static struct gauss *learn(const struct features *features, const struct example *examples, size_t count)
{
    AUTO(free) float *inputs = NEW_ARRAY(float, count * features->count);
    AUTO(free) float *targets = NEW_ARRAY(float, count);
    for (size_t i = 0; i < count; i++) {
        features_describe(features, examples[i].config, inputs + i * features->count);
        targets[i] = examples[i].merit;
    }
    struct gauss *gauss = gauss_new(features, 0);
    gauss_fit(gauss, &(struct dataset){count, features->count, inputs, targets}, FIT_STEPS);
    return gauss;
}

/* The best trials of a search are mostly neighbours, and would all fail or succeed together. */
static void nominate(const struct space *space, const choice *best, struct rng *rng, struct configs *leaders)
{
    choice config[SPACE_MAX_KNOBS];
    config_copy(config, space_holds(space, best) ? best : space_baseline(space), leaders->width);
    for (size_t knob = 0; knob < leaders->width; knob++)
        space_move(space, rng, config, knob, best[knob]);

    for (size_t i = 0; i < leaders->count; i++) {
        size_t differences = 0;
        for (size_t knob = 0; knob < leaders->width; knob++)
            differences += configs_at(leaders, i)[knob] != config[knob];
        if (differences < 2)
            return;
    }
    configs_add(leaders, config);
}

void prior_fit(struct prior *prior, const struct space *space, const struct features *features,
               struct rng *rng, struct configs *leaders)
{
    if (prior->count)
        qsort(prior->groups, prior->count, sizeof *prior->groups, by_worth);
    while (prior->count > MAX_GROUPS || (prior->count && !worth(&prior->groups[prior->count - 1])))
        drop_last(prior);

    struct example *examples[MAX_GROUPS];
    size_t counts[MAX_GROUPS], group_count = prior->count;
    for (size_t g = 0; g < group_count; g++) {
        struct prior_group *group = &prior->groups[g];
        counts[g] = MIN(GAUSS_MAX_POINTS, ALL_EXAMPLES / group_count);
        examples[g] = history_examples(&group->trials, space, &counts[g]);
        group->gauss = learn(features, examples[g], counts[g]);
        group->say = 1 / (float)group_count;
    }
    for (size_t place = 0; place < LEADER_PLACES; place++)
        for (size_t g = 0; g < group_count; g++)
            if (leaders->count < LEADERS && place < counts[g] && isfinite(examples[g][place].cost))
                nominate(space, examples[g][place].config, rng, leaders);
    for (size_t g = 0; g < group_count; g++)
        free(examples[g]);
}

static double correlation(const struct gauss *gauss, const struct dataset *data)
{
    double x = 0, y = 0, xx = 0, yy = 0, xy = 0, count = (double)data->count;
    for (size_t i = 0; i < data->count; i++) {
        double said = gauss_mean(gauss, data->inputs + i * data->width), seen = data->targets[i];
        x += said;
        y += seen;
        xx += said * said;
        yy += seen * seen;
        xy += said * seen;
    }
    double spread = (count * xx - x * x) * (count * yy - y * y);
    return spread > 1e-9 ? (count * xy - x * y) / sqrt(spread) : 0;
}

void prior_weigh(struct prior *prior, const struct dataset *data)
{
    if (prior->count < 2)
        return;
    /* A correlation's error is about one over the root of the count. */
    float total = 0;
    for (struct prior_group *group = prior->groups; group < prior->groups + prior->count; group++) {
        group->say = (float)exp(correlation(group->gauss, data) * sqrt((double)data->count));
        total += group->say;
    }
    for (size_t g = 0; g < prior->count; g++)
        prior->groups[g].say /= total;
}

float prior_predict(const struct prior *prior, const float *input)
{
    float merit = 0;
    for (size_t g = 0; g < prior->count; g++)
        merit += prior->groups[g].say * gauss_mean(prior->groups[g].gauss, input);
    return merit;
}
