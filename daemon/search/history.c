#include "daemon/search/history.h"

#include "common/base/sort.h"

#include <math.h>

/* Without it, noise would let changes that do nothing pile up in the best configs. */
static const double SPARSE_SURCHARGE = 0.005;

void history_clear(struct history *history)
{
    configs_clear(&history->configs);
    free(history->ms);
    free(history->reported);
}

size_t history_add(struct history *history, const choice *config)
{
    size_t count = history->configs.count, index = configs_add(&history->configs, config);
    if (index == count)
        PUSH(history->ms, count) = NAN;
    return index;
}

void history_report(struct history *history, const choice *config, double ms)
{
    size_t index = history_add(history, config);
    if (isnan(history->ms[index]))
        PUSH(history->reported, history->reported_count) = index;
    history->ms[index] = ms >= 0 ? ms : INFINITY;
}

static int by_cost(const void *left, const void *right)
{
    const struct example *a = left, *b = right;
    return a->cost != b->cost ? ORDER(a->cost, b->cost) : ORDER(a->config, b->config);
}

struct example *history_examples(const struct history *history, const struct space *space, size_t *count)
{
    size_t total = history->reported_count, kept = MIN(total, *count);
    struct example *examples = NEW_ARRAY(struct example, total);
    for (size_t i = 0; i < total; i++) {
        const choice *config = configs_at(&history->configs, history->reported[i]);
        double surcharge = SPARSE_SURCHARGE * (double)space_sparse_changes(space, config);
        examples[i] = (struct example){config, history->ms[history->reported[i]] * (1 + surcharge)};
    }
    qsort(examples, total, sizeof *examples, by_cost);

    size_t top = kept / 3;
    for (size_t i = top; i < kept; i++)
        examples[i] = examples[top + (i - top) * (total - top) / (kept - top)];

    /* Ranks ignore how slow the slow configs are, and the cube spends the model on telling the fast apart. */
    for (size_t first = 0, end = 0; first < kept; first = end) {
        while (end < kept && examples[end].cost == examples[first].cost)
            end++;
        double rank = 1 - (double)(first + end - 1) / 2 / (double)kept;
        for (size_t i = first; i < end; i++)
            examples[i].merit = isinf(examples[i].cost) ? 0 : (float)(rank * rank * rank);
    }
    *count = kept;
    return examples;
}
