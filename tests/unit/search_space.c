#include "daemon/search/configs.h"
#include "daemon/search/shuffle.h"
#include "tests/bench/search_synthetic.h"
#include "tests/unit/unit.h"

static size_t calls;

/* The context is the first of the two knobs' numbers. */
static bool ascends(const void *context, const choice *config)
{
    size_t knob = *(const size_t *)context;
    calls++;
    return config[knob] <= config[knob + 1];
}

static bool equals_next(const void *context, const choice *config)
{
    size_t knob = *(const size_t *)context;
    return config[knob] == config[knob + 1];
}

static struct space *chain(size_t knob_count, size_t values, size_t rule_count,
                           bool (*holds)(const void *, const choice *))
{
    struct axis axes[SPACE_MAX_KNOBS];
    struct rule rules[SPACE_MAX_KNOBS];
    counting_axes(axes, knob_count, values);
    for (size_t i = 0; i < rule_count; i++)
        rules[i] = (struct rule){knobs_from(i), 2, holds, knobs_from(i)};
    return space_new(axes, knob_count, rules, rule_count);
}

static size_t distinct_samples(const struct space *space, size_t draws)
{
    AUTO_CONFIGS seen = {.width = space_knob_count(space)};
    struct rng rng = {1};
    while (draws--) {
        choice config[SPACE_MAX_KNOBS];
        space_sample(space, &rng, config);
        assert_true(space_holds(space, config));
        configs_add(&seen, config);
    }
    return seen.count;
}

static void assert_counted(const struct space *space, size_t count)
{
    bool exact;
    assert_int_equal((size_t)space_size(space, &exact), count);
    assert_true(exact);
    assert_int_equal(space_listed(space), count);
}

TEST(a_shuffle_is_a_permutation)
{
    struct rng rng = {1};
    for (uint64_t count = 1; count <= 70; count++) {
        bool seen[70] = {0};
        struct shuffle order = shuffle_make(count, &rng);
        for (uint64_t i = 0; i < count; i++) {
            uint64_t at = shuffle_at(&order, i);
            assert_true(at < count && !seen[at]);
            seen[at] = true;
        }
    }
}

TEST(lists_each_valid_config_once)
{
    AUTO(space_free) struct space *space = chain(7, 10, 5, ascends);
    assert_counted(space, 5005 * 10); /* 15 choose 6, and a free knob */
    AUTO_CONFIGS seen = {.width = 7};
    for (uint64_t i = 0; i < space_listed(space); i++) {
        choice config[7];
        space_at(space, i, config);
        assert_true(space_holds(space, config));
        assert_int_equal(configs_add(&seen, config), i);
    }
}

TEST(no_knobs_and_fixed_knobs_make_one_config)
{
    AUTO(space_free) struct space *empty = space_new(NULL, 0, NULL, 0);
    assert_counted(empty, 1);
    AUTO(space_free) struct space *fixed = chain(3, 1, 2, ascends);
    assert_counted(fixed, 1);
    assert_false(space_holds(fixed, (choice[]){0, 1, 0}));
}

TEST(a_free_knob_may_have_the_most_values)
{
    AUTO(space_free) struct space *space = chain(2, SPACE_MAX_VALUES, 0, NULL);
    assert_counted(space, SPACE_MAX_VALUES * SPACE_MAX_VALUES);
}

TEST(free_knobs_cost_no_rule_calls)
{
    calls = 0;
    AUTO(space_free) struct space *space = chain(SPACE_MAX_KNOBS, 10, 1, ascends);
    assert_int_equal(calls, 100);
    assert_true(isfinite(space_size(space, NULL)));
    assert_int_equal(space_listed(space), 0);
}

TEST(pruning_lists_a_sliver_of_a_vast_space)
{
    AUTO(space_free) struct space *space = chain(40, 50, 39, equals_next);
    assert_counted(space, 50);
}

TEST(samples_and_estimates_what_it_cannot_list)
{
    calls = 0;
    AUTO(space_free) struct space *space = chain(8, 100, 7, ascends);
    assert_in_range(calls, 1, 1000000);
    bool exact;
    double ratio = space_size(space, &exact) / 3.26e11; /* 107 choose 8 */
    assert_false(exact);
    assert_true(ratio > 0.5 && ratio < 2);
    assert_in_range(distinct_samples(space, 1000), 900, 1000);
}

static bool sums_to_12(const void *context __attribute__((unused)), const choice *config)
{
    int sum = 0;
    for (size_t knob = 0; knob < 12; knob++)
        sum += config[knob];
    return sum == 12;
}

TEST(spreads_from_the_baseline_when_chance_finds_nothing)
{
    struct axis axes[12];
    counting_axes(axes, 12, 20);
    for (size_t knob = 0; knob < 12; knob++)
        axes[knob].baseline = 1;
    AUTO(space_free) struct space *space =
        space_new(axes, 12, &(struct rule){knobs_from(0), 12, sums_to_12}, 1);
    assert_in_range(distinct_samples(space, 1000), 500, 1000);
}

static bool are_all_equal(const void *context __attribute__((unused)), const choice *config)
{
    return memcmp(config, config + 1, 11 * sizeof *config) == 0;
}

TEST(no_estimate_is_made_of_what_chance_never_finds)
{
    struct axis axes[12];
    counting_axes(axes, 12, 16);
    AUTO(space_free) struct space *space =
        space_new(axes, 12, &(struct rule){knobs_from(0), 12, are_all_equal}, 1);
    assert_true(space_size(space, NULL) <= 16 && space_size_is_least(space));
}

TEST(the_first_knobs_are_counted_alone)
{
    AUTO(space_free) struct space *space = chain(40, 10, 1, ascends);
    assert_false(space_size_is_least(space));
    assert_int_equal((size_t)space_count_first(space, 3), 55 * 10);
    assert_int_equal((size_t)space_count_first(space, 1), 1);
}

TEST(samples_change_few_sparse_knobs)
{
    AUTO(space_free) struct space *space = kernel_space();
    struct rng rng = {1};
    size_t changes = 0;
    for (int i = 0; i < 100; i++) {
        choice config[KERNEL_KNOBS];
        space_sample(space, &rng, config);
        changes += space_sparse_changes(space, config);
    }
    assert_in_range(changes, 150, 400);
}

TEST(a_move_takes_tied_knobs_along)
{
    AUTO(space_free) struct space *space = chain(5, 3, 3, equals_next);
    struct rng rng = {1};
    choice config[5] = {0};
    space_move(space, &rng, config, 1, 2);
    assert_memory_equal(config, ((choice[]){2, 2, 2, 2, 0}), sizeof config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shuffle_is_a_permutation),
        cmocka_unit_test(lists_each_valid_config_once),
        cmocka_unit_test(no_knobs_and_fixed_knobs_make_one_config),
        cmocka_unit_test(a_free_knob_may_have_the_most_values),
        cmocka_unit_test(free_knobs_cost_no_rule_calls),
        cmocka_unit_test(pruning_lists_a_sliver_of_a_vast_space),
        cmocka_unit_test(samples_and_estimates_what_it_cannot_list),
        cmocka_unit_test(spreads_from_the_baseline_when_chance_finds_nothing),
        cmocka_unit_test(no_estimate_is_made_of_what_chance_never_finds),
        cmocka_unit_test(the_first_knobs_are_counted_alone),
        cmocka_unit_test(samples_change_few_sparse_knobs),
        cmocka_unit_test(a_move_takes_tied_knobs_along),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
