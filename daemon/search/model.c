/* The prior's opinion of a config is one more input, so the trials here decide what it is worth. */
#include "daemon/search/model.h"

#include <math.h>

/* Kernels have more cliffs than a Gaussian process expects, so its variance is widened by this. */
static const float DOUBT = 2;
/* The merit that a config is presumed to lose for each sparse knob that it changes and the best one
 * does not. */
static const float SPARSE_RISK = 0.05F;

struct model {
    const struct space *space;
    const struct features *features;
    struct prior *prior;
    size_t width; /* of an input: the features, then the prior's opinion if there is one */
    struct gauss *gauss;
    choice best[SPACE_MAX_KNOBS];
    float best_merit;
};

struct model *model_new(const struct space *space, const struct features *features, struct prior *prior)
{
    struct model *model = NEW(struct model);
    size_t extra = prior->count > 0;
    *model =
        (struct model){space, features, prior, features->count + extra, .gauss = gauss_new(features, extra)};
    return model;
}

void model_free(struct model *model)
{
    if (!model)
        return;
    gauss_free(model->gauss);
    free(model);
}

static void add_opinion(const struct model *model, float *input)
{
    if (model->prior->count)
        input[model->features->count] = prior_predict(model->prior, input);
}

void model_fit(struct model *model, const struct example *examples, size_t count)
{
    AUTO(free) float *inputs = NEW_ARRAY(float, count * model->width);
    AUTO(free) float *targets = NEW_ARRAY(float, count);
    struct dataset data = {count, model->width, inputs, targets};
    for (size_t i = 0; i < count; i++) {
        features_describe(model->features, examples[i].config, inputs + i * model->width);
        targets[i] = examples[i].merit;
    }
    prior_weigh(model->prior, &data);
    for (size_t i = 0; i < count; i++)
        add_opinion(model, inputs + i * model->width);

    gauss_fit(model->gauss, &data, 1);
    config_copy(model->best, examples[0].config, space_knob_count(model->space));
    model->best_merit = targets[0];
}

void model_expect(struct model *model, const choice *config)
{
    float input[FEATURES_MAX + 1];
    features_describe(model->features, config, input);
    add_opinion(model, input);
    gauss_expect(model->gauss, input);
}

static float expected_gain(struct forecast forecast, float best)
{
    double spread = sqrt(DOUBT * forecast.variance + 1e-6), lead = (forecast.mean - best) / spread;
    return (float)(spread * (lead * erfc(-lead / M_SQRT2) / 2 + exp(-lead * lead / 2) / sqrt(2 * M_PI)));
}

static size_t new_sparse_changes(const struct model *model, const choice *config)
{
    const choice *baseline = space_baseline(model->space);
    size_t changes = 0;
    for (size_t knob = 0, count = space_knob_count(model->space); knob < count; knob++)
        changes += config[knob] != baseline[knob] && model->best[knob] == baseline[knob] &&
                   space_axis(model->space, knob)->sparse;
    return changes;
}

float model_promise(const struct model *model, const choice *config)
{
    float input[FEATURES_MAX + 1];
    features_describe(model->features, config, input);
    add_opinion(model, input);
    struct forecast forecast = gauss_predict(model->gauss, input);
    forecast.mean -= SPARSE_RISK * (float)new_sparse_changes(model, config);
    return expected_gain(forecast, model->best_merit);
}
