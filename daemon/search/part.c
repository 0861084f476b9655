/* A part is first surveyed, knob by knob, with a bounded population of valid prefixes. That gives a sample
 * and estimates of its size and of the work to list it. If those fit the allowance, backtracking lists it. */
#include "daemon/search/part.h"

#include "daemon/search/configs.h"
#include "daemon/search/shuffle.h"

#include <math.h>

enum {
    SURVEY_ROWS = 2048,
    SURVEY_STEPS = 16384, /* for each knob */
    SPREAD_STEPS = 32768, /* for each knob */
    LEAST_HITS = 4,       /* among the prefixes tried, for an estimate to rest on */
    WALK_STEPS = 16,
    REPAIR_TRIES = 6,
};

static double unset_combinations(const struct part *part, const struct rule *rule, const bool *is_set)
{
    double product = 1;
    for (size_t i = 0; i < rule->knob_count; i++)
        if (!is_set[rule->knobs[i]])
            product *= (double)part->axes[rule->knobs[i]].count;
    return product;
}

/* Takes next the rule that is cheapest to decide, so that backtracking prunes early. */
static void arrange(struct part *part)
{
    bool is_set[SPACE_MAX_KNOBS] = {0};
    size_t depth = 0;
    part->rules_due = NEW_ARRAY(size_t, part->width + 1);
    for (size_t done = 0; done < part->rule_count; done++) {
        size_t next = done;
        double least = INFINITY;
        for (size_t i = done; i < part->rule_count && least > 1; i++) {
            double cost = unset_combinations(part, &part->rules[i], is_set);
            if (cost < least) {
                least = cost;
                next = i;
            }
        }
        struct rule rule = part->rules[next];
        part->rules[next] = part->rules[done];
        part->rules[done] = rule;
        for (size_t i = 0; i < rule.knob_count; i++) {
            size_t knob = rule.knobs[i];
            if (!is_set[knob] && part->axes[knob].count > 1) {
                is_set[knob] = true;
                part->knobs[depth++] = knob;
                part->rules_due[depth] = done;
            }
        }
        part->rules_due[depth] = done + 1;
    }
}

/* Checks the rules that the knob at `depth` is the last to decide. */
static bool holds_at(const struct part *part, size_t depth, const choice *config, double *steps)
{
    ++*steps;
    for (size_t i = part->rules_due[depth]; i < part->rules_due[depth + 1]; i++) {
        ++*steps;
        if (!part->rules[i].holds(part->rules[i].context, config))
            return false;
    }
    return true;
}

static void get_row(const struct part *part, const choice *config, size_t width, choice *row)
{
    for (size_t i = 0; i < width; i++)
        row[i] = config[part->knobs[i]];
}

static void put_row(const struct part *part, const choice *row, size_t width, choice *config)
{
    for (size_t i = 0; i < width; i++)
        config[part->knobs[i]] = row[i];
}

static void take_rows(struct part *part, struct configs *rows)
{
    free(part->rows);
    part->row_count = rows->count;
    part->rows = TAKE(rows->rows);
    configs_clear(rows);
}

/* Returns the estimated steps to list the part, as far as it has an estimate. */
static double survey(struct part *part, const choice *baseline, choice *config, struct rng *rng)
{
    choice row[SPACE_MAX_KNOBS] = {0};
    struct configs prefixes = {0};
    configs_add(&prefixes, row);
    double work = 0;
    part->size = 1;
    part->listed = part->has_estimate = true;
    for (size_t depth = 0; depth < part->width; depth++) {
        size_t knob = part->knobs[depth], values = part->axes[knob].count;
        size_t total = prefixes.count * values, tried = 0;
        struct shuffle order = shuffle_make(total, rng);
        struct configs longer = {.width = depth + 1};
        size_t most = part->rule_count ? SURVEY_ROWS : SPACE_MAX_VALUES;
        double steps = 0;
        for (; tried < total && longer.count < most && steps < SURVEY_STEPS; tried++) {
            size_t pick = shuffle_at(&order, tried);
            put_row(part, configs_at(&prefixes, pick / values), depth, config);
            config[knob] = pick % values;
            if (holds_at(part, depth, config, &steps)) {
                get_row(part, config, depth + 1, row);
                configs_add(&longer, row);
            }
        }
        double scale = part->size * (double)values / (double)MAX(tried, 1);
        work += part->has_estimate ? scale * steps : 0;
        part->size = MAX(1, scale * MAX(0.5, (double)longer.count));
        part->listed &= tried == total;
        part->has_estimate &= part->listed || longer.count >= LEAST_HITS;

        /* The baseline keeps the population alive, however little is valid. */
        get_row(part, baseline, depth + 1, row);
        configs_add(&longer, row);
        configs_clear(&prefixes);
        prefixes = longer;
    }
    take_rows(part, &prefixes);
    return work;
}

/* Leaves the part as it was if the allowance runs out. */
static void list(struct part *part, choice *config, struct allowance *allowance)
{
    AUTO(free) choice *rows = NULL;
    size_t count = 0, depth = 0, width = part->width, next[SPACE_MAX_KNOBS] = {0};
    double steps = 0;
    while (steps < allowance->steps && (double)(count * width) < allowance->cells) {
        size_t knob = part->knobs[depth];
        if (next[depth] == part->axes[knob].count) {
            if (depth == 0) {
                free(part->rows);
                part->rows = TAKE(rows);
                part->row_count = count;
                part->listed = true;
                allowance->cells -= (double)(count * width);
                break;
            }
            next[depth--] = 0;
            continue;
        }
        config[knob] = next[depth]++;
        if (!holds_at(part, depth, config, &steps))
            continue;
        if (depth + 1 < width) {
            depth++;
        } else {
            rows = mem_grow(rows, count, width * sizeof *rows);
            get_row(part, config, width, rows + count++ * width);
        }
    }
    allowance->steps -= steps;
}

/* Changes up to three knobs, as an equality needs more than one, and undoes that if a rule breaks. */
static bool step(const struct part *part, struct rng *rng, choice *config)
{
    size_t knobs[3], count = 1 + rng_below(rng, COUNT(knobs));
    choice old[COUNT(knobs)];
    for (size_t i = 0; i < count; i++) {
        knobs[i] = part->knobs[rng_below(rng, part->width)];
        old[i] = config[knobs[i]];
        config[knobs[i]] = rng_below(rng, part->axes[knobs[i]].count);
    }
    if (part_holds(part, config))
        return true;
    while (count--)
        config[knobs[count]] = old[count];
    return false;
}

/* Grows a thin sample by stepping from its rows. */
static void spread(struct part *part, choice *config, struct rng *rng)
{
    struct configs rows = {.width = part->width};
    for (size_t i = 0; i < part->row_count; i++)
        configs_add(&rows, part->rows + i * part->width);
    size_t tries = SPREAD_STEPS * MIN(part->width, 16) / MAX(part->rule_count, 1);
    while (tries-- && rows.count < SURVEY_ROWS) {
        choice row[SPACE_MAX_KNOBS];
        put_row(part, configs_at(&rows, rng_below(rng, rows.count)), part->width, config);
        if (step(part, rng, config)) {
            get_row(part, config, part->width, row);
            configs_add(&rows, row);
        }
    }
    take_rows(part, &rows);
}

void part_build(struct part *part, const choice *baseline, size_t knob_count, struct allowance *allowance)
{
    choice config[SPACE_MAX_KNOBS];
    config_copy(config, baseline, knob_count);
    struct rng rng = {part->knobs[0]};
    arrange(part);
    double work = survey(part, baseline, config, &rng);
    if (!part->has_estimate)
        part->size = 1;
    /* The estimates are rough, so a part that is near a limit gets its chance. */
    if (!part->listed && work < 2 * allowance->steps &&
        part->size * (double)part->width < 2 * allowance->cells)
        list(part, config, allowance);
    if (!part->listed)
        spread(part, config, &rng);
    part->size = part->listed ? (double)part->row_count : MAX(part->size, (double)part->row_count);
}

void part_clear(struct part *part)
{
    free(part->knobs);
    free(part->rules);
    free(part->rules_due);
    free(part->rows);
}

bool part_holds(const struct part *part, const choice *config)
{
    for (size_t i = 0; i < part->rule_count; i++)
        if (!part->rules[i].holds(part->rules[i].context, config))
            return false;
    return true;
}

void part_put_row(const struct part *part, size_t row, choice *config)
{
    put_row(part, part->rows + row * part->width, part->width, config);
}

void part_sample(const struct part *part, struct rng *rng, choice *config)
{
    part_put_row(part, rng_below(rng, part->row_count), config);
    for (int i = 0; !part->listed && i < WALK_STEPS; i++)
        step(part, rng, config);
}

static bool mend(const struct part *part, struct rng *rng, choice *config, size_t keep)
{
    choice before[SPACE_MAX_KNOBS];
    get_row(part, config, part->width, before);
    for (const struct rule *rule = part->rules; rule < part->rules + part->rule_count; rule++) {
        for (int i = 0; rule->mend && i < REPAIR_TRIES; i++) {
            rule->mend(rule->context, rng, config, keep);
            if (part_holds(part, config))
                return true;
            put_row(part, before, part->width, config);
        }
    }
    return false;
}

void part_repair(const struct part *part, struct rng *rng, choice *config, size_t keep)
{
    if (part_holds(part, config) || mend(part, rng, config, keep))
        return;
    for (int i = 0; i < REPAIR_TRIES; i++) {
        size_t knob = part->knobs[rng_below(rng, part->width)];
        if (knob == keep)
            continue;
        choice old = config[knob];
        config[knob] = rng_below(rng, part->axes[knob].count);
        if (part_holds(part, config))
            return;
        config[knob] = old;
    }

    /* Move towards a valid row a knob at a time, which at worst ends on that row. */
    size_t kept = 0;
    while (kept + 1 < part->width && part->knobs[kept] != keep)
        kept++;
    const choice *goal = part->rows + rng_below(rng, part->row_count) * part->width;
    for (int i = 0; i < 8 * REPAIR_TRIES && goal[kept] != config[keep]; i++)
        goal = part->rows + rng_below(rng, part->row_count) * part->width;
    struct shuffle order = shuffle_make(part->width, rng);
    for (size_t i = 0; i < part->width; i++) {
        size_t at = shuffle_at(&order, i);
        if (config[part->knobs[at]] != goal[at]) {
            config[part->knobs[at]] = goal[at];
            if (part_holds(part, config))
                return;
        }
    }
}
