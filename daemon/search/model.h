/* Judges how promising an untried config is, from the trials so far and the prior. */
#pragma once

#include "daemon/search/prior.h"

/* Leaves room for the trials in flight. */
enum { MODEL_MAX_EXAMPLES = GAUSS_MAX_POINTS - 48 };

struct model;

/* The space, the features and the fitted prior must outlive the model. There must be a feature. */
struct model *model_new(const struct space *space, const struct features *features, struct prior *prior);
void model_free(struct model *model);

/* Forgets what it was told to expect, and learns from at least one example, given best first. */
void model_fit(struct model *model, const struct example *examples, size_t count);
/* Notes a trial in flight, which makes configs like it less promising. */
void model_expect(struct model *model, const choice *config);
/* The expected gain in merit over the best example. */
float model_promise(const struct model *model, const choice *config);
