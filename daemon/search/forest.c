#include "daemon/search/forest.h"

#include <assert.h>
#include <math.h>

enum { MAX_SPLIT_TRIES = 16, TREES_ABREAST = 8 };

/* An input within [low, high] goes to `child + 1`, any other to `child`. A leaf is its own child and has an
 * empty range, with its value in `low`: so walking needs no branch. */
struct node {
    float low, high;
    uint32_t feature, child;
};

struct forest {
    struct node *nodes; /* the roots come first */
    size_t node_count, tree_count;
};

struct grower {
    struct forest *forest;
    const struct features *features;
    const struct dataset *data;
    struct rng *rng;
    uint32_t *order; /* of the features, shuffled for each tree */
    size_t tries;
};

static unsigned passes(const struct node *node, const float *input)
{
    return (input[node->feature] >= node->low) & (input[node->feature] <= node->high);
}

/* Parts two of the rows on a feature in which they differ, so no try is wasted on a constant one. */
static bool draw_split(const struct grower *grower, const uint32_t *rows, size_t count, struct node *out)
{
    size_t width = grower->data->width, first = rng_below(grower->rng, count);
    size_t second = first + 1 + rng_below(grower->rng, count - 1);
    const float *a = grower->data->inputs + rows[first] * width;
    const float *b = grower->data->inputs + rows[second < count ? second : second - count] * width;
    for (size_t i = 0, at = rng_below(grower->rng, width); i < width; i++, at = at + 1 < width ? at + 1 : 0) {
        uint32_t f = grower->order[at];
        if (a[f] == b[f])
            continue;
        if (f < grower->features->count && grower->features->list[f].nominal)
            *out = (struct node){a[f], a[f], f};
        else
            *out = (struct node){-INFINITY, a[f] + (b[f] - a[f]) * (float)rng_unit(grower->rng), f};
        return true;
    }
    return false;
}

/* Grows with the variance that the split removes; negative if it parts nothing. */
static float gain_of(const struct dataset *data, const struct node *split, const uint32_t *rows, size_t count,
                     float total)
{
    float sum = 0;
    size_t inside = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned in = passes(split, data->inputs + rows[i] * data->width);
        inside += in;
        sum += (float)in * data->targets[rows[i]];
    }
    if (inside == 0 || inside == count)
        return -1;
    return sum * sum / (float)inside + (total - sum) * (total - sum) / (float)(count - inside);
}

static void grow(const struct grower *grower, uint32_t at, uint32_t *rows, size_t count)
{
    const struct dataset *data = grower->data;
    float total = 0, low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        float target = data->targets[rows[i]];
        total += target;
        low = MIN(low, target);
        high = MAX(high, target);
    }

    struct node best = {total / (float)count, -INFINITY, 0, at}, split = {0};
    float best_gain = -1;
    size_t tries = high - low < 0.01F ? 0 : count == 2 ? 1 : grower->tries;
    while (tries--) {
        float gain = draw_split(grower, rows, count, &split) ? gain_of(data, &split, rows, count, total) : -1;
        if (gain > best_gain) {
            best_gain = gain;
            best = split;
            best.child = grower->forest->node_count;
        }
    }
    grower->forest->nodes[at] = best;
    if (best_gain < 0)
        return;

    size_t outside = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows[i];
        rows[i] = rows[outside];
        rows[outside] = row;
        outside += !passes(&best, data->inputs + row * data->width);
    }
    grower->forest->node_count += 2;
    grow(grower, best.child, rows, outside);
    grow(grower, best.child + 1, rows + outside, count - outside);
}

struct forest *forest_fit(const struct features *features, const struct dataset *data, size_t tree_count,
                          struct rng *rng)
{
    assert(data->count && data->width && tree_count <= FOREST_MAX_TREES);
    tree_count = (tree_count + TREES_ABREAST - 1) / TREES_ABREAST * TREES_ABREAST;
    struct forest *forest = NEW(struct forest);
    *forest = (struct forest){NEW_ARRAY(struct node, 2 * data->count * tree_count), tree_count, tree_count};

    AUTO(free) uint32_t *rows = NEW_ARRAY(uint32_t, data->count);
    AUTO(free) uint32_t *order = NEW_ARRAY(uint32_t, data->width);
    struct grower grower = {forest, features, data, rng, order, MIN(data->width / 3 + 1, MAX_SPLIT_TRIES)};
    for (size_t i = 0; i < data->count; i++)
        rows[i] = i;
    for (size_t tree = 0; tree < tree_count; tree++) {
        for (size_t i = 0; i < data->width; i++) {
            size_t other = rng_below(rng, i + 1);
            order[i] = order[other];
            order[other] = i;
        }
        grow(&grower, tree, rows, data->count);
    }
    return forest;
}

void forest_free(struct forest *forest)
{
    if (forest)
        free(forest->nodes);
    free(forest);
}

struct forecast forest_predict(const struct forest *forest, const float *input)
{
    /* Walking several trees in step hides the latency of each one's loads. */
    float sum = 0, squares = 0;
    for (size_t first = 0; first < forest->tree_count; first += TREES_ABREAST) {
        uint32_t at[TREES_ABREAST];
        for (size_t i = 0; i < TREES_ABREAST; i++)
            at[i] = first + i;
        for (uint32_t moved = 1; moved;) {
            moved = 0;
#pragma GCC unroll 8
            for (size_t i = 0; i < TREES_ABREAST; i++) {
                const struct node *node = &forest->nodes[at[i]];
                uint32_t next = node->child + passes(node, input);
                moved |= next ^ at[i];
                at[i] = next;
            }
        }
        for (size_t i = 0; i < TREES_ABREAST; i++) {
            float value = forest->nodes[at[i]].low;
            sum += value;
            squares += value * value;
        }
    }
    float mean = sum / (float)forest->tree_count;
    return (struct forecast){mean, MAX(0, squares / (float)forest->tree_count - mean * mean)};
}
