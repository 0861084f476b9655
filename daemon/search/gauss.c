/* The covariance of two points falls with a weighted sum of their features' differences. The inverse of its
 * Cholesky factor is kept, and grows a row with each point.
 *
 * Vectors are padded to whole blocks, so that the compiler turns the loops over a block into SIMD. */
#include "daemon/search/gauss.h"

#include <assert.h>
#include <math.h>

enum { BLOCK = 8, STRIDE = GAUSS_MAX_POINTS + BLOCK }; /* rows a power of two apart would fight for cache */
typedef float vector[STRIDE];

/* Each weight, and the noise, has a log-normal prior. */
static const float USUAL_DISTANCE = 1.25F, USUAL_NOISE = 0.05F, PRIOR_VARIANCE = 1;
static const float EXTRA_WEIGHT = 0.25F;
/* Keeps the factor sound in single precision. */
static const float LEAST_NOISE = 0.002F;
static const float FIRST_STRIDE = 0.3F;

struct weight {
    float value, usual;
    float stride, slope; /* of the last step, in the logarithm */
};

struct gauss {
    size_t width, count;
    struct weight *weights; /* [width], then the noise */
    vector *columns;        /* [width]: each feature's value at each point */
    vector from_origin;     /* each point's distance from the input that is all zeros */
    vector inverse[GAUSS_MAX_POINTS];
    vector whitened; /* the inverse times the centred targets */
    vector solved;   /* each point's share in a forecast's mean */
    float centre, scale;
};

static float dot(const float *restrict a, const float *restrict b, size_t count)
{
    float low[BLOCK / 2] = {0}, high[BLOCK / 2] = {0};
    for (size_t i = 0; i < count; i += BLOCK) {
        for (size_t j = 0; j < BLOCK / 2; j++) {
            low[j] += a[i + j] * b[i + j];
            high[j] += a[i + j + BLOCK / 2] * b[i + j + BLOCK / 2];
        }
    }
    return (low[0] + high[0]) + (low[1] + high[1]) + ((low[2] + high[2]) + (low[3] + high[3]));
}

static void add_scaled(float *restrict to, const float *restrict from, float factor, size_t count)
{
    for (size_t i = 0; i < count; i += BLOCK)
        for (size_t j = 0; j < BLOCK; j++)
            to[i + j] += factor * from[i + j];
}

static float difference(float a, float b)
{
    float gap = fabsf(a - b);
    return gap < 1 ? gap : 1;
}

/* Adds what moving a feature from 0 to `value` does to the distance from each point. */
static void add_move(float *restrict distances, const float *restrict column, float value, float weight,
                     size_t count)
{
    for (size_t i = 0; i < count; i += BLOCK)
        for (size_t j = 0; j < BLOCK; j++)
            distances[i + j] += weight * (difference(column[i + j], value) - difference(column[i + j], 0));
}

/* The covariance is this to the fourth power: like exp(-distance), with a longer tail and cheaper. */
static float closeness(float distance)
{
    return 4 / (4 + fabsf(distance)); /* padding may hold anything, and must not divide by 0 */
}

static size_t padded(size_t count)
{
    return (count + BLOCK - 1) / BLOCK * BLOCK;
}

/* Features at 0 cost nothing, which is most of them when there are many sparse knobs. */
static void distances_to(const struct gauss *gauss, const float *input, float *out)
{
    memcpy(out, gauss->from_origin, padded(gauss->count) * sizeof *out);
    for (size_t f = 0; f < gauss->width; f++)
        if (input[f] != 0)
            add_move(out, gauss->columns[f], input[f], gauss->weights[f].value, gauss->count);
}

static void covariances_with(const struct gauss *gauss, const float *input, float *out)
{
    distances_to(gauss, input, out);
    for (size_t i = 0, count = gauss->count; i < count; i += BLOCK) {
        for (size_t j = 0; j < BLOCK; j++) {
            float near = closeness(out[i + j]);
            out[i + j] = (near * near) * (near * near);
        }
    }
}

/* The inverse times the input's covariance with each point. */
static void whiten(const struct gauss *gauss, const float *input, float *out)
{
    vector covariances;
    covariances_with(gauss, input, covariances);
    for (size_t i = 0; i < padded(gauss->count); i++)
        out[i] = i < gauss->count ? dot(gauss->inverse[i], covariances, i + 1) : 0;
}

static void add_point(struct gauss *gauss, const float *input)
{
    vector whitened;
    whiten(gauss, input, whitened);
    size_t count = gauss->count++;
    float noise = gauss->weights[gauss->width].value + LEAST_NOISE;
    float spread = sqrtf(noise + fmaxf(0, 1 - dot(whitened, whitened, count)));

    float *row = gauss->inverse[count];
    memset(row, 0, padded(count + 1) * sizeof *row);
    for (size_t i = 0; i < count; i++)
        add_scaled(row, gauss->inverse[i], -whitened[i] / spread, i + 1);
    row[count] = 1 / spread;

    gauss->from_origin[count] = 0;
    for (size_t f = 0; f < gauss->width; f++) {
        gauss->columns[f][count] = input[f];
        gauss->from_origin[count] += gauss->weights[f].value * difference(input[f], 0);
    }
}

static void factor(struct gauss *gauss, const struct dataset *data)
{
    vector targets = {0}, ones = {0}, whitened_ones = {0};
    gauss->count = 0;
    for (size_t i = 0; i < data->count; i++) {
        add_point(gauss, data->inputs + i * data->width);
        targets[i] = data->targets[i];
        ones[i] = 1;
    }
    memset(gauss->whitened, 0, sizeof gauss->whitened);
    for (size_t i = 0; i < data->count; i++) {
        gauss->whitened[i] = dot(gauss->inverse[i], targets, i + 1);
        whitened_ones[i] = dot(gauss->inverse[i], ones, i + 1);
    }
    /* Trials crowd where times are good, so their plain mean would flatter the rest of the space. */
    gauss->centre =
        dot(whitened_ones, gauss->whitened, data->count) / dot(whitened_ones, whitened_ones, data->count);
    add_scaled(gauss->whitened, whitened_ones, -gauss->centre, data->count);
    gauss->scale = dot(gauss->whitened, gauss->whitened, data->count) / (float)data->count + 1e-4F;

    memset(gauss->solved, 0, sizeof gauss->solved);
    for (size_t i = 0; i < data->count; i++)
        add_scaled(gauss->solved, gauss->inverse[i], gauss->whitened[i], i + 1);
}

static float weighted_differences(const float *restrict factors, const float *restrict column, float value,
                                  size_t count)
{
    float sums[BLOCK / 2] = {0};
    for (size_t i = 0; i < count; i += BLOCK / 2)
        for (size_t j = 0; j < BLOCK / 2; j++)
            sums[j] += factors[i + j] * difference(column[i + j], value);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* The slope of the data's log likelihood in each weight, and last in the noise. */
static void likelihood_slopes(const struct gauss *gauss, const struct dataset *data, float *slopes)
{
    for (size_t i = 0; i < gauss->count; i++) {
        /* The slope in this point's covariance with each earlier one, then in its distance from it. */
        const float *input = data->inputs + i * data->width;
        vector pairs = {0}, distances;
        add_scaled(pairs, gauss->solved, gauss->solved[i] / gauss->scale, i + 1);
        for (size_t k = i; k < gauss->count; k++)
            add_scaled(pairs, gauss->inverse[k], -gauss->inverse[k][i], i + 1);
        slopes[gauss->width] += pairs[i] / 2;

        distances_to(gauss, input, distances);
        for (size_t j = 0; j < padded(i + 1); j++) {
            float near = j < i ? closeness(distances[j]) : 0;
            pairs[j] *= -(near * near) * (near * near) * near;
        }
        for (size_t f = 0; f < gauss->width; f++)
            slopes[f] += weighted_differences(pairs, gauss->columns[f], input[f], i);
    }
}

/* Resilient propagation: each weight follows the sign of its slope, slowing when that flips. */
static void climb(struct gauss *gauss, const struct dataset *data)
{
    AUTO(free) float *slopes = NEW_ARRAY(float, gauss->width + 1);
    likelihood_slopes(gauss, data, slopes);
    for (size_t f = 0; f <= gauss->width; f++) {
        struct weight *weight = &gauss->weights[f];
        float slope = slopes[f] * weight->value - logf(weight->value / weight->usual) / PRIOR_VARIANCE;
        weight->stride *= slope * weight->slope < 0 ? 0.5F : 1.2F;
        weight->stride = fminf(fmaxf(weight->stride, FIRST_STRIDE / 4), 2 * FIRST_STRIDE);
        weight->value *= expf(copysignf(weight->stride, slope));
        weight->slope = slope;
    }
}

struct gauss *gauss_new(const struct features *features, size_t extra)
{
    struct gauss *gauss = NEW(struct gauss);
    gauss->width = features->count + extra;
    gauss->columns = mem_array(gauss->width, sizeof(vector));
    gauss->weights = NEW_ARRAY(struct weight, gauss->width + 1);
    for (size_t f = 0; f < gauss->width; f++) {
        float usual = USUAL_DISTANCE * (f < features->count ? features->list[f].weight : EXTRA_WEIGHT);
        gauss->weights[f] = (struct weight){usual, usual, FIRST_STRIDE};
    }
    gauss->weights[gauss->width] = (struct weight){USUAL_NOISE, USUAL_NOISE, FIRST_STRIDE};
    return gauss;
}

void gauss_free(struct gauss *gauss)
{
    if (!gauss)
        return;
    free(gauss->columns);
    free(gauss->weights);
    free(gauss);
}

void gauss_fit(struct gauss *gauss, const struct dataset *data, unsigned steps)
{
    assert(data->count && data->count <= GAUSS_MAX_POINTS && data->width == gauss->width);
    factor(gauss, data);
    while (steps--) {
        climb(gauss, data);
        factor(gauss, data);
    }
}

void gauss_expect(struct gauss *gauss, const float *input)
{
    if (gauss->count < GAUSS_MAX_POINTS)
        add_point(gauss, input);
}

struct forecast gauss_predict(const struct gauss *gauss, const float *input)
{
    vector whitened;
    whiten(gauss, input, whitened);
    return (struct forecast){gauss->centre + dot(whitened, gauss->whitened, gauss->count),
                             gauss->scale * fmaxf(0, 1 - dot(whitened, whitened, gauss->count))};
}

float gauss_mean(const struct gauss *gauss, const float *input)
{
    vector covariances;
    covariances_with(gauss, input, covariances);
    return gauss->centre + dot(covariances, gauss->solved, gauss->count);
}
