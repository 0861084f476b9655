/* A Gaussian process that learns how much each feature matters. It adds up effects that it saw apart, and
 * knows what has not been tried, trials in flight included. */
#pragma once

#include "daemon/search/features.h"

/* Fitting is cubic in the number of points, and forecasting quadratic. */
enum { GAUSS_MAX_POINTS = 256 };

struct dataset {
    size_t count, width;
    const float *inputs; /* [count][width] */
    const float *targets;
};

struct forecast {
    float mean, variance;
};

struct gauss;

/* Inputs have one number for each feature and then `extra` more, which span about 1. */
struct gauss *gauss_new(const struct features *features, size_t extra);
void gauss_free(struct gauss *gauss);

/* Replaces the points, after moving the features' weights `steps` steps towards those that explain them best.
 * The weights carry over from one fit to the next. */
void gauss_fit(struct gauss *gauss, const struct dataset *data, unsigned steps);
/* Supposes that a trial at `input` turns out as forecast, which lowers the variance around it. Does nothing
 * once there are GAUSS_MAX_POINTS. */
void gauss_expect(struct gauss *gauss, const float *input);

struct forecast gauss_predict(const struct gauss *gauss, const float *input);
/* The forecast's mean alone, in linear time. */
float gauss_mean(const struct gauss *gauss, const float *input);
