#include "daemon/search/configs.h"
#include "tests/bench/search_synthetic.h"
#include "tests/unit/unit.h"

enum { KNOBS = 4, SEEDS = 4 };
static const enum strategy STRATEGIES[] = {STRATEGY_MODEL, STRATEGY_RANDOM, STRATEGY_EXHAUSTIVE};

static bool is_ordered(const void *context __attribute__((unused)), const choice *config)
{
    return config[0] <= config[1];
}

static struct space *grid(size_t values)
{
    struct axis axes[KNOBS];
    counting_axes(axes, KNOBS, values);
    return space_new(axes, KNOBS, &(struct rule){knobs_from(0), 2, is_ordered}, 1);
}

/* 1 at the values 3, 7, 11 and 5, none of them a power of two. */
static double valley_ms(const choice *config)
{
    if (config[2] + config[3] > 19)
        return INFINITY;
    return 1 + 0.1 * (abs(config[0] - 2) + abs(config[1] - config[0] - 4) + abs(config[2] - 10) +
                      abs(config[3] - 4));
}

static double flat_ms(const choice *config __attribute__((unused)))
{
    return 1;
}

static double failing_ms(const choice *config __attribute__((unused)))
{
    return INFINITY;
}

static struct search *start(const struct space *space, enum strategy strategy, uint64_t seed)
{
    return search_new(space, &(struct search_settings){strategy, seed});
}

/* Proposes until exhausted, reporting two configs in three, and checks that each is valid and new. */
static void drain(struct search *search, const struct space *space, struct configs *seen)
{
    choice config[KNOBS] = {0};
    while (search_propose(search, config)) {
        size_t count = seen->count;
        assert_true(space_holds(space, config));
        assert_int_equal(configs_add(seen, config), count);
        if (count % 3)
            search_report(search, config, valley_ms(config));
    }
    assert_false(search_propose(search, config));
}

static double best_after(struct search *search, const struct space *space, size_t trials)
{
    struct rehearsal run = {search, space, valley_ms, 4};
    rehearse(&run, trials);
    return run.best_ms;
}

/* A sign of -1 turns the valley upside down. */
static void add_valley_prior(struct search *search, unsigned group, double sign)
{
    struct rng rng = {group};
    for (int i = 0; i < 150; i++) {
        choice config[KNOBS];
        for (size_t knob = 0; knob < KNOBS; knob++)
            config[knob] = rng_below(&rng, 12);
        search_add_prior(search, group, config, 7 * pow(valley_ms(config), sign));
    }
}

TEST(shards_part_the_space_and_each_is_exhausted)
{
    AUTO(space_free) struct space *space = grid(4);
    for (size_t i = 0; i < COUNT(STRATEGIES); i++) {
        for (unsigned count = 1; count <= 3; count += 2) {
            AUTO_CONFIGS seen = {.width = KNOBS};
            for (unsigned shard = 0; shard < count; shard++) {
                struct search_settings settings = {STRATEGIES[i], shard, shard, count};
                AUTO(search_free) struct search *search = search_new(space, &settings);
                drain(search, space, &seen);
            }
            assert_int_equal(seen.count, 160);
        }
    }
}

TEST(a_space_of_one_config_gives_it_once)
{
    AUTO(space_free) struct space *empty = space_new(NULL, 0, NULL, 0);
    AUTO(space_free) struct space *fixed = grid(1);
    for (size_t i = 0; i < 2 * COUNT(STRATEGIES); i++) {
        const struct space *space = i % 2 ? empty : fixed;
        AUTO(search_free) struct search *search = start(space, STRATEGIES[i / 2], 1);
        AUTO_CONFIGS seen = {.width = space_knob_count(space)};
        search_add_prior(search, 0, (choice[KNOBS]){0}, 1);
        drain(search, space, &seen);
        assert_int_equal(seen.count, 1);
    }
}

TEST(every_strategy_runs_in_a_space_too_large_to_list)
{
    AUTO(space_free) struct space *space = kernel_space();
    for (size_t i = 0; i < COUNT(STRATEGIES); i++) {
        AUTO(search_free) struct search *search = start(space, STRATEGIES[i], 1);
        struct rehearsal run = {search, space, kernel_ms, 20};
        rehearse(&run, 20);
        assert_int_equal(run.trials, 20);
    }
}

TEST(a_seed_names_a_run)
{
    AUTO(space_free) struct space *space = grid(3);
    struct configs seen[3] = {{.width = KNOBS}, {.width = KNOBS}, {.width = KNOBS}};
    for (size_t i = 0; i < COUNT(seen); i++) {
        AUTO(search_free) struct search *search = start(space, STRATEGY_MODEL, i / 2);
        drain(search, space, &seen[i]);
    }
    assert_memory_equal(seen[0].rows, seen[1].rows, seen[0].count * KNOBS * sizeof(choice));
    assert_memory_not_equal(seen[0].rows, seen[2].rows, seen[0].count * KNOBS * sizeof(choice));
    for (size_t i = 0; i < COUNT(seen); i++)
        configs_clear(&seen[i]);
}

TEST(suggestions_come_first_unless_invalid_or_known)
{
    AUTO(space_free) struct space *space = grid(3);
    AUTO(search_free) struct search *search = start(space, STRATEGY_MODEL, 1);
    const choice invalid[] = {2, 0, 0, 0}, outside[] = {0, 0, 9, 0}, known[] = {1, 1, 1, 1},
                 good[] = {1, 2, 0, 2};
    search_report(search, known, 1);
    search_report(search, invalid, 0.5);
    search_report(search, outside, 0.5);
    const choice *all[] = {invalid, outside, known, good, good};
    for (size_t i = 0; i < COUNT(all); i++)
        search_suggest(search, all[i]);
    AUTO_CONFIGS seen = {.width = KNOBS};
    drain(search, space, &seen);
    assert_int_equal(configs_find(&seen, good), 0);
    assert_int_equal(configs_find(&seen, known), CONFIGS_NONE);
    assert_int_equal(seen.count, 53);
}

TEST(the_model_finds_the_bottom_of_a_valley)
{
    AUTO(space_free) struct space *space = grid(12);
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        AUTO(search_free) struct search *search = start(space, STRATEGY_MODEL, seed);
        assert_true(best_after(search, space, 100) == 1);
    }
}

TEST(a_good_prior_helps_even_beside_useless_ones)
{
    AUTO(space_free) struct space *space = grid(12);
    double with = 0, without = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        AUTO(search_free) struct search *cold = start(space, STRATEGY_MODEL, seed);
        AUTO(search_free) struct search *warm = start(space, STRATEGY_MODEL, seed);
        add_valley_prior(warm, 5, -1);
        add_valley_prior(warm, 9, 1);
        search_add_prior(warm, 2, (choice[KNOBS]){0}, INFINITY);
        for (unsigned group = 10; group < 20; group++)
            search_add_prior(warm, group, (choice[KNOBS]){0, group - 10}, 1);
        without += best_after(cold, space, 12);
        with += best_after(warm, space, 12);
    }
    assert_true(with < without);
}

TEST(a_misleading_prior_does_no_lasting_harm)
{
    AUTO(space_free) struct space *space = grid(12);
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        AUTO(search_free) struct search *search = start(space, STRATEGY_MODEL, seed);
        add_valley_prior(search, 0, -1);
        assert_true(best_after(search, space, 100) == 1);
    }
}

TEST(the_model_finds_the_few_loops_that_matter)
{
    AUTO(space_free) struct space *space = kernel_space();
    int found = 0;
    for (uint64_t seed = 1; seed <= 2; seed++) {
        AUTO(search_free) struct search *search = start(space, STRATEGY_MODEL, seed);
        struct rehearsal run = {search, space, kernel_ms, 8};
        rehearse(&run, 300);
        found += kernel_loops_found(run.best);
        assert_in_range(run.sparse_changes / run.trials, 2, 9);
    }
    assert_in_range(found, 4, 6);
}

TEST(only_the_model_settles_and_a_gain_unsettles_it)
{
    AUTO(space_free) struct space *space = grid(12);
    for (size_t i = 0; i < COUNT(STRATEGIES); i++) {
        AUTO(search_free) struct search *search = start(space, STRATEGIES[i], 1);
        struct rehearsal run = {search, space, flat_ms, 8};
        rehearse(&run, 100);
        assert_false(search_has_settled(search));
        rehearse(&run, 300);
        assert_int_equal(search_has_settled(search), STRATEGIES[i] == STRATEGY_MODEL);

        search_report(search, run.flying[0], 0.5);
        assert_false(search_has_settled(search));
        search_report(search, run.flying[0], 1);
        assert_int_equal(search_has_settled(search), STRATEGIES[i] == STRATEGY_MODEL);
    }
}

TEST(failures_alone_never_settle_it)
{
    AUTO(space_free) struct space *space = grid(12);
    AUTO(search_free) struct search *search = start(space, STRATEGY_MODEL, 1);
    struct rehearsal run = {search, space, failing_ms, 8};
    rehearse(&run, 300);
    assert_int_equal(run.trials, 300);
    assert_false(search_has_settled(search));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shards_part_the_space_and_each_is_exhausted),
        cmocka_unit_test(a_space_of_one_config_gives_it_once),
        cmocka_unit_test(every_strategy_runs_in_a_space_too_large_to_list),
        cmocka_unit_test(a_seed_names_a_run),
        cmocka_unit_test(suggestions_come_first_unless_invalid_or_known),
        cmocka_unit_test(the_model_finds_the_bottom_of_a_valley),
        cmocka_unit_test(a_good_prior_helps_even_beside_useless_ones),
        cmocka_unit_test(a_misleading_prior_does_no_lasting_harm),
        cmocka_unit_test(the_model_finds_the_few_loops_that_matter),
        cmocka_unit_test(only_the_model_settles_and_a_gain_unsettles_it),
        cmocka_unit_test(failures_alone_never_settle_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
