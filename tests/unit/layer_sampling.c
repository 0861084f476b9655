/* The ledger's estimates, and which launches are captured, for programs that exist only as lists of times. */
#include "client/layer/memo.h"
#include "client/layer/sampling.h"
#include "common/base/file.h"
#include "common/base/rng.h"
#include "common/variant/size_class.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

static char folder[32];
static struct ledger *ledger;
static int lock;
static json_t *memo;

static int start(void **state)
{
    (void)state;
    struct error err;
    snprintf(folder, sizeof folder, "/tmp/hone-ledger-XXXXXX");
    ledger = mkdtemp(folder) ? ledger_create(folder, &lock, &err) : NULL;
    if (ledger)
        ledger->most_bytes = 16 * MIB;
    memo = json_object();
    return !ledger;
}

static int end(void **state)
{
    (void)state;
    json_decref(memo);
    ledger_close(ledger);
    close(lock);
    folder_remove(folder);
    return 0;
}

static struct ledger_kernel *kernel_numbered(size_t number)
{
    AUTO(free) char *name = str_format("k%zu", number);
    return ledger_kernel(ledger, name, (struct hash){"key"}, (struct hash){"target"});
}

static struct sighting sight(struct ledger_kernel *kernel, const struct range *range, int flag)
{
    struct size_class sizes = size_class_of(range);
    struct buckets buckets = {sizes.dims, {sizes.global[0]}, {(int16_t)flag}};
    return (struct sighting){kernel, ledger_class(ledger, kernel, &buckets, 1), range, memo};
}

/* Does what the layer does with a launch that has no result, and tells whether it was copied. */
static bool launch(struct ledger_kernel *kernel, size_t global, int flag, double ms, uint64_t bytes)
{
    struct range range = range_from_call(1, NULL, &global, NULL);
    struct sighting sighting = sight(kernel, &range, flag);
    struct ledger_class *class = sighting.class;
    enum role role = sampling_for_search(ledger, &sighting);
    uint64_t stands_for = tally_count(&class->own, role || tally_is_due(&class->own), false);
    tally_add_time(&class->own, (uint64_t)(1e6 * ms), stands_for);
    class->items += global;
    if (role == ROLE_NONE)
        return false;
    struct ledger_capture capture = {.role = role,
                                     .serial = ++ledger->last_serial,
                                     .class = (uint16_t)(class - ledger->classes),
                                     .items = global,
                                     .divisors = range_divisors(&range),
                                     .bytes = bytes};
    sampling_note_copy(ledger, &sighting, role, bytes);
    struct ledger_capture *slot = sampling_reserve(ledger, folder, &capture);
    if (slot)
        sampling_commit(ledger, folder, slot, &capture);
    return true;
}

static const struct ledger_capture *next_capture(const struct ledger_kernel *kernel, size_t *at)
{
    while (*at < LEDGER_CAPTURES) {
        const struct ledger_capture *capture = &ledger->captures[(*at)++];
        if (capture->state == CAPTURE_DONE &&
            (!kernel || &ledger->kernels[ledger->classes[capture->class].kernel] == kernel))
            return capture;
    }
    return NULL;
}

static uint64_t bytes_held(const struct ledger_kernel *kernel)
{
    uint64_t bytes = 0;
    size_t at = 0;
    for (const struct ledger_capture *capture; (capture = next_capture(kernel, &at));)
        bytes += capture->bytes;
    return bytes;
}

TEST(the_time_of_many_different_sizes_is_estimated_from_a_few)
{
    struct ledger_kernel *kernel = kernel_numbered(0);
    double ms = 0;
    uint64_t copies = 0;
    for (size_t size = 100000; size; size--) {
        double one = 1e-3 + 1e-12 * (double)(size * size);
        copies += launch(kernel, size, 0, one, 16 * MIB);
        ms += one;
    }
    assert_int_equal(kernel_launches(ledger, kernel), 100000);
    assert_true(fabs(kernel_ms(ledger, kernel) / ms - 1) < 0.02);
    assert_in_range(copies, 3, 24);
}

TEST(a_loop_in_the_program_does_not_bias_the_estimate)
{
    for (size_t period = 2; period <= 130; period++) {
        struct ledger_kernel *kernel = kernel_numbered(period);
        double ms = 0;
        for (size_t i = 0; i < 40000; i++) {
            double one = i % period < period / 2 ? 0.002 : 0.004;
            launch(kernel, 64, 0, one, 1);
            ms += one;
        }
        assert_true(fabs(kernel_ms(ledger, kernel) / ms - 1) < 0.1);
    }
}

TEST(a_heavy_kernel_that_runs_once_is_kept_wherever_it_comes)
{
    struct rng rng = {1};
    for (size_t i = 0; i < 1000; i++) {
        bool is_heavy = i % 333 == 0;
        for (size_t turn = 0; turn < (is_heavy ? 1 : 3); turn++)
            launch(kernel_numbered(i), 64 << turn, 0, is_heavy ? 1000 : rng_unit(&rng),
                   is_heavy ? 15 * MIB : 1 + rng_below(&rng, i % 7 ? 1000 : 8 * MIB));
        assert_true(bytes_held(NULL) <= 4 * ledger->most_bytes);
    }
    for (size_t i = 0; i < 1000; i += 333)
        assert_int_equal(bytes_held(kernel_numbered(i)), 15 * MIB);
}

TEST(each_flag_and_the_least_divisible_size_are_captured)
{
    struct ledger_kernel *kernel = kernel_numbered(0);
    for (size_t i = 0; i < 300; i++)
        launch(kernel, i < 150 ? 1024 : 1025, (int)(i % 3), 1, 100);
    unsigned odd_flags = 0, late = 0;
    size_t at = 0;
    for (const struct ledger_capture *capture; (capture = next_capture(kernel, &at));) {
        odd_flags |= (capture->items & 1) << ledger->classes[capture->class].buckets.args[0];
        late += capture->role == ROLE_LATE;
    }
    assert_int_equal(odd_flags, 7);
    assert_int_equal(late, 3);
}

TEST(classes_are_bounded_and_every_launch_is_counted)
{
    for (size_t number = 0; number < LEDGER_KERNELS; number++) {
        struct ledger_kernel *kernel = kernel_numbered(number);
        for (int flag = 0; flag < 150; flag++)
            tally_count(&sight(kernel, &(struct range){1, {1U << flag % 20}}, flag).class->own, false, false);
        assert_int_equal(kernel_launches(ledger, kernel), 150);
        assert_true(kernel->class_count <= KERNEL_CLASSES + 20);
    }
    assert_null(kernel_numbered(LEDGER_KERNELS));
    assert_true(ledger->is_full);
}

TEST(what_was_light_is_captured_again_only_once_something_changes)
{
    struct ledger_kernel *kernel = kernel_numbered(0);
    size_t global = 64;
    struct range range = range_from_call(1, NULL, &global, NULL);
    memo_add(memo, "light", sight(kernel, &range, 0).class->code);
    json_object_update_new(memo, JSON("{s:i, s:i}", "launches", 4, "stamp", 1));
    for (size_t i = 0; i < 16; i++)
        assert_false(launch(kernel, global, 0, 1, 1));
    assert_true(launch(kernel, 4 * global, 0, 1, 1));
    for (size_t i = 0; i < 16; i++)
        launch(kernel, global, 0, 1, 1);
    assert_int_equal(bytes_held(kernel), 2);

    AUTO_JSON *same = memo_in_force(memo, 1, false), *other = memo_in_force(memo, 3, false);
    assert_true(json_equal(same, memo));
    assert_null(json_object_get(other, "light"));
}

static bool is_refit(struct ledger_kernel *kernel, size_t global)
{
    struct range range = range_from_call(1, NULL, &global, NULL);
    struct sighting sighting = sight(kernel, &range, 0);
    return sampling_for_refit(ledger, &sighting, 1, NULL, 0) == ROLE_REFIT;
}

TEST(a_size_that_comes_back_is_found_among_many_that_do_not)
{
    struct ledger_kernel *kernel = kernel_numbered(0);
    for (size_t size = 1000; size < 2000; size++) {
        assert_false(is_refit(kernel, size));
        if (size > 1500 && size % 5 == 0)
            assert_int_equal(is_refit(kernel, 777), size == 1515);
    }
    size_t global = 5;
    struct range range = range_from_call(1, NULL, &global, NULL);
    memo_add(memo, "recurring", range_code(&range));
    assert_true(is_refit(kernel_numbered(1), global));
    for (size_t i = 0; i < MEMO_MOST_REFITS; i++)
        memo_add(memo, "refitted", range_code(&range));
    assert_false(is_refit(kernel_numbered(2), global));
}

#define WITH_LEDGER(test) cmocka_unit_test_setup_teardown(test, start, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_LEDGER(the_time_of_many_different_sizes_is_estimated_from_a_few),
        WITH_LEDGER(a_loop_in_the_program_does_not_bias_the_estimate),
        WITH_LEDGER(a_heavy_kernel_that_runs_once_is_kept_wherever_it_comes),
        WITH_LEDGER(each_flag_and_the_least_divisible_size_are_captured),
        WITH_LEDGER(classes_are_bounded_and_every_launch_is_counted),
        WITH_LEDGER(what_was_light_is_captured_again_only_once_something_changes),
        WITH_LEDGER(a_size_that_comes_back_is_found_among_many_that_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
