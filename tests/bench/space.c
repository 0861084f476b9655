/* bench-space: the CPU time to build large spaces and to propose configs in them, and how well the search
 * finds the few loops that matter among many. Prints one JSON object. */
#include "tests/bench/search_synthetic.h"

#include <stdio.h>
#include <time.h>

enum { BUILDERS = 15, SEEDS = 20 };

static double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

/* Takes about as long as an interpreted expression. */
static void dawdle(void)
{
    volatile uint64_t work = 3;
    for (int i = 0; i < 32; i++)
        work = work * work * work + 1;
}

/* One rule over all 11 knobs, so nothing can be pruned; it passes one config in 42. */
static bool scattered(const void *context __attribute__((unused)), const choice *config)
{
    dawdle();
    unsigned number = 0;
    for (size_t knob = 0; knob < 11; knob++)
        number = 4 * number + config[knob];
    return number % 42 == 0;
}

/* The context is the first of the two knobs' numbers. */
static bool next_is_near(const void *context, const choice *config)
{
    dawdle();
    size_t knob = *(const size_t *)context;
    return abs(config[knob] - config[knob + 1]) <= 2;
}

static struct space *scattered_space(void)
{
    struct axis axes[11];
    counting_axes(axes, COUNT(axes), 4);
    return space_new(axes, COUNT(axes), &(struct rule){knobs_from(0), COUNT(axes), scattered}, 1);
}

static struct space *chain_space(size_t knob_count, size_t values)
{
    struct axis axes[SPACE_MAX_KNOBS];
    struct rule rules[SPACE_MAX_KNOBS];
    counting_axes(axes, knob_count, values);
    for (size_t knob = 0; knob + 1 < knob_count; knob++)
        rules[knob] = (struct rule){knobs_from(knob), 2, next_is_near, knobs_from(knob)};
    return space_new(axes, knob_count, rules, knob_count - 1);
}

static struct space *short_chain_space(void)
{
    return chain_space(12, 10);
}

static struct space *long_chain_space(void)
{
    return chain_space(30, 100);
}

static double bowl_ms(const choice *config)
{
    double ms = 1;
    for (size_t knob = 0; knob < 10; knob++)
        ms += fabs(config[knob] + 0.3 * config[knob + 1] - 0.4 * (double)knob);
    return ms;
}

static const struct {
    const char *name;
    struct space *(*make)(void);
    double (*time)(const choice *config);
    unsigned prior_groups;
} SPACES[] = {
    {"4e6_one_rule", scattered_space, bowl_ms},         {"1e12_chain", short_chain_space, bowl_ms},
    {"1e60_chain", long_chain_space, bowl_ms},          {"100_loops", kernel_space, kernel_ms},
    {"100_loops_8_priors", kernel_space, kernel_ms, 8},
};

/* The rate is the lowest over any stretch of 250 trials. */
static double proposals_a_second(const struct space *space, double (*time)(const choice *),
                                 unsigned prior_groups)
{
    AUTO(search_free) struct search *search = search_new(space, &(struct search_settings){.seed = 1});
    struct rehearsal run = {search, space, time, BUILDERS};
    for (unsigned i = 0; i < 1000 * prior_groups; i++) {
        choice config[SPACE_MAX_KNOBS];
        space_sample(space, &run.rng, config);
        search_add_prior(search, i % prior_groups, config, time(config));
    }
    double longest = 0;
    for (size_t trials = 250; trials <= 5000; trials += 250) {
        double start = cpu_seconds();
        rehearse(&run, trials);
        longest = fmax(longest, cpu_seconds() - start);
    }
    return 250 / longest;
}

static void print_loops_found(void)
{
    static const size_t marks[] = {100, 200, 400};
    double found[COUNT(marks)] = {0}, score[COUNT(marks)] = {0}, changes[COUNT(marks)] = {0};
    AUTO(space_free) struct space *space = kernel_space();
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        AUTO(search_free) struct search *search = search_new(space, &(struct search_settings){.seed = seed});
        struct rehearsal run = {search, space, kernel_ms, BUILDERS, {seed}};
        for (size_t i = 0; i < COUNT(marks); i++) {
            rehearse(&run, marks[i]);
            found[i] += kernel_loops_found(run.best);
            score[i] += 1 / run.best_ms;
            changes[i] += (double)run.sparse_changes / (double)run.trials;
        }
    }
    for (size_t i = 0; i < COUNT(marks); i++)
        printf("  \"100_loops_at%zu\": {\"found_of_3\": %.2f, \"score\": %.3f, \"loops_changed\": %.1f}%s\n",
               marks[i], found[i] / SEEDS, score[i] / SEEDS, changes[i] / SEEDS,
               i + 1 < COUNT(marks) ? "," : "");
}

static double rule_nanoseconds(void)
{
    enum { CALLS = 1000000 };
    double start = cpu_seconds();
    for (int i = 0; i < CALLS; i++)
        dawdle();
    return (cpu_seconds() - start) * 1e9 / CALLS;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        fprintf(stderr, "usage: %s\n", argv[0]);
        return 2;
    }
    printf("{\n  \"rule_ns\": %.0f,\n", rule_nanoseconds());
    for (size_t i = 0; i < COUNT(SPACES); i++) {
        double start = cpu_seconds();
        AUTO(space_free) struct space *space = SPACES[i].make();
        double seconds = cpu_seconds() - start;
        bool exact;
        double size = space_size(space, &exact);
        printf("  \"%s\": {\"valid\": %.6g, \"exact\": %s, \"build_cpu_s\": %.3f, \"proposals_per_cpu_s\": "
               "%.0f},\n",
               SPACES[i].name, size, exact ? "true" : "false", seconds,
               proposals_a_second(space, SPACES[i].time, SPACES[i].prior_groups));
    }
    print_loops_found();
    puts("}");
    return 0;
}
