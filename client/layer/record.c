#include "client/layer/record.h"

#include "client/core/tuned.h"
#include "client/layer/memo.h"
#include "client/layer/objects.h"
#include "client/layer/snapshot.h"
#include "client/layer/wait.h"
#include "common/base/clock.h"
#include "common/base/file.h"

#include <assert.h>
#include <stdio.h>
#include <unistd.h>

#define LAST_CALLBACKS_SECONDS 0.05
enum { MOST_FLAG_VALUE = 1 << 14 };

struct recorder {
    struct ledger_kernel *entry; /* NULL if the ledger is full */
    _Atomic(json_t *) memo;      /* NULL until the daemon has answered; then it never changes */
    atomic_bool has_variants;
    _Atomic(const char *) told;
    _Atomic uint64_t overlaps_version;
};

struct recorder *recorder_new(const struct function *function, const struct target *target)
{
    struct ledger_kernel *entry = ledger_kernel(ledger, function->name, function->key, target->hash);
    struct recorder *recorder = NEW(struct recorder);
    recorder->entry = entry;
    return recorder;
}

void recorder_free(struct recorder *recorder)
{
    if (recorder)
        json_decref(recorder->memo);
    free(recorder);
}

/* So that `hone run` need not ask again for each kernel. */
static void pass_memo_on(struct ledger_kernel *entry, const json_t *memo)
{
    AUTO(free) char *path = ledger_kernel_file(ledger_folder, ledger, entry, MEMO_ENDING);
    AUTO(free) char *text = json_compact(memo);
    struct error ignored;
    entry->has_memo = file_write(path, text, strlen(text), &ignored);
}

void recorder_learn(struct recorder *recorder, const struct tuned_kernel *tuned)
{
    for (size_t i = 0; i < tuned->result_count; i++)
        if (tuned->results[i].variant_count)
            recorder->has_variants = true;
    if (recorder->memo || !recorder->entry)
        return;
    json_t *memo = memo_in_force(tuned->memo, ledger->stamp, tuned->result_count);
    /* A kernel's share is then of fewer kernels' time. */
    if (*ledger->only)
        json_object_del(memo, "light");
    recorder->memo = memo;
    if (tuned->memo && !recorder->entry->has_memo)
        pass_memo_on(recorder->entry, memo);
}

bool recorder_is_skipped(const struct recorder *recorder)
{
    return recorder->entry && recorder->entry->is_skipped;
}

static void add_trait(struct ledger_kernel *entry, size_t arg, unsigned char trait)
{
    if (!(entry->traits[arg] & trait))
        entry->traits[arg] |= trait;
}

bool record_overlaps(struct ledger_kernel *entry, struct kernel *kernel)
{
    const struct given *args = kernel->args;
    bool overlaps = false;
    pthread_mutex_lock(&kernel->function->mutex);
    for (size_t i = 0; i < kernel->function->arg_count; i++) {
        void *handle;
        enum object_kind kind = object_given(&args[i], &handle);
        if (kind != OBJECT_BUFFER && !object_is_image(kind))
            continue;
        kernel_locate(kernel, i, object_is_image(kind));
        for (size_t j = 0; j < i; j++) {
            if (given_overlap(&args[i], &args[j])) {
                add_trait(entry, i, TRAIT_OVERLAPS);
                add_trait(entry, j, TRAIT_OVERLAPS);
                overlaps = true;
            }
        }
    }
    pthread_mutex_unlock(&kernel->function->mutex);
    return overlaps;
}

/* False for what has not the size of an integer. */
static bool read_integer(const struct given *given, int64_t *out)
{
    if (given->size > sizeof *out || (given->size & (given->size - 1)))
        return false;
    /* A kernel keeps room for a handle, whatever the argument. */
    union {
        int8_t byte;
        int16_t half;
        int32_t word;
        int64_t whole;
    } number;
    memcpy(&number, given->bytes, sizeof number);
    const int64_t by_size[] = {(int64_t)number.byte, number.half, number.word, number.whole};
    *out = by_size[__builtin_ctzll(given->size | sizeof *out)];
    return true;
}

static int16_t bucket_of(int64_t value, bool may_be_flag)
{
    if (value >= HUGE_SCALAR || value <= -HUGE_SCALAR)
        return BUCKET_HUGE;
    struct size_class one = {0};
    size_class_add_scalar(&one, value);
    /* Modes such as 111 and 112 would share a bucket. */
    if (may_be_flag && value > one.scalars[0] && value < MOST_FLAG_VALUE)
        return (int16_t)(BUCKET_FLAG + value);
    return one.scalars[0];
}

/* Notes the value, and gives its hash and its bucket. */
static int16_t note_arg(struct ledger_kernel *entry, size_t arg, const struct given *given, uint32_t *hash)
{
    int64_t value = 0;
    bool is_integer = read_integer(given, &value);
    bool is_small = is_integer && value > -HUGE_SCALAR && value < HUGE_SCALAR;
    uint64_t mixed =
        is_integer ? (uint64_t)value * 0x9e3779b97f4a7c15U : hash_short(given->bytes, given->size);
    *hash = (uint32_t)(mixed >> 32) | 1U << 31;

    uint32_t first = entry->first[arg];
    bool differs =
        (first || !atomic_compare_exchange_strong(&entry->first[arg], &first, *hash)) && first != *hash;
    if (differs)
        add_trait(entry, arg, TRAIT_VARIES);
    if (!is_small || value < -1 || value > 1)
        add_trait(entry, arg, TRAIT_BEYOND_ONE);
    /* Small numbers that follow one another get bits of their own. */
    uint64_t bit = 1ULL << (is_small ? (uint64_t)value % 61 : mixed >> 58), values = entry->values[arg];
    if (!(values & bit))
        values = atomic_fetch_or(&entry->values[arg], bit) | bit;
    if (!is_integer)
        return BUCKET_NONE;
    return bucket_of(value, differs && __builtin_popcountll(values) <= FLAG_MOST_VALUES / 2);
}

/* `hashes` gets one for each argument. */
static struct ledger_class *classify(struct ledger_kernel *entry, const struct launch *launch, size_t count,
                                     uint32_t *hashes)
{
    const struct kernel *kernel = launch->kernel;
    struct size_class sizes = size_class_of(&launch->range);
    struct buckets buckets = {sizes.dims, {sizes.global[0], sizes.global[1], sizes.global[2]}};
    for (size_t i = 0; i < count; i++) {
        int16_t bucket = BUCKET_NONE;
        hashes[i] = 0;
        if (kernel->args[i].is_set && !kernel->slots[i].is_null)
            bucket = note_arg(entry, i, &kernel->args[i], &hashes[i]);
        if (i < CLASS_ARGS)
            buckets.args[i] = bucket;
    }
    return ledger_class(ledger, entry, &buckets, MIN(count, CLASS_ARGS));
}

static bool calls_for_search(const struct choice *choice)
{
    return choice->coverage == COVERAGE_NONE || !choice->is_final ||
           (choice->coverage == COVERAGE_FAR && !choice->is_served);
}

void record_begin(struct record *out, struct recorder *recorder, const struct launch *launch,
                  const struct choice *choice)
{
    struct ledger_kernel *entry = recorder->entry;
    *out = (struct record){.recorder = recorder, .items = range_items(&launch->range)};
    if (!entry)
        return;
    struct kernel *kernel = launch->kernel;
    bool is_tunable = *entry->key.hex && !entry->is_skipped && !choice->is_refused;
    size_t count = MIN(kernel->function->arg_count, JOB_MAX_ARGS);
    uint32_t hashes[JOB_MAX_ARGS];
    out->class = classify(entry, launch, count, hashes);
    out->wants_search = is_tunable && calls_for_search(choice);

    struct sighting sighting = {entry, out->class, &launch->range, recorder->memo};
    enum role role = ROLE_NONE;
    if (out->wants_search && ledger->capture)
        role = sampling_for_search(ledger, &sighting);
    else if (is_tunable && ledger->capture && choice->coverage != COVERAGE_EXACT && recorder->has_variants)
        role = sampling_for_refit(ledger, &sighting, choice->result, hashes, count);
    if (role != ROLE_NONE)
        out->snapshot = snapshot_begin(&sighting, role, launch);
    else if (is_tunable && (entry->copies || entry->refit_copies) && !wait_is_in_callback() &&
             atomic_exchange(&recorder->overlaps_version, kernel->version) != kernel->version)
        record_overlaps(entry, kernel);

    out->wants_original = entry->is_skipped || (out->snapshot && choice->bits != BITS_IDENTICAL);
    bool is_served = choice->is_served && !out->wants_original;
    out->wants_event = out->snapshot || tally_is_due(is_served ? &out->class->served : &out->class->own);
}

static atomic_size_t awaited;

/* A callback's argument holds the tally's place in the ledger, and above that what the launch stands for. */
enum { PLACE_BITS = 24 };
static_assert(offsetof(struct ledger, kernels) < 1 << PLACE_BITS, "a tally's place must fit");

static void add_time(struct tally *tally, cl_event event, uint64_t stands_for)
{
    cl_ulong start, end;
    if (clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL) ==
            CL_SUCCESS &&
        clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL) == CL_SUCCESS &&
        end >= start)
        tally_add_time(tally, end - start, stands_for);
}

static void on_complete(cl_event event, cl_int state, void *argument)
{
    uintptr_t packed = (uintptr_t)argument;
    if (state == CL_COMPLETE)
        add_time((struct tally *)((char *)ledger + packed % (1 << PLACE_BITS)), event, packed >> PLACE_BITS);
    awaited--;
}

/* A driver may call back some time after clFinish has returned. */
static void await_callbacks(void)
{
    for (double deadline = clock_now() + LAST_CALLBACKS_SECONDS; awaited && clock_now() < deadline;)
        usleep(500);
}

/* A callback slows every later launch on NVIDIA's driver. Polling would not, but it would hold events that
 * the program has released, and lose their times if the program crashes. */
static void time_later(struct tally *tally, cl_event event, uint64_t stands_for)
{
    static atomic_flag has_handler = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_handler))
        atexit(await_callbacks);
    uintptr_t packed = (uintptr_t)((char *)tally - (char *)ledger) | (uintptr_t)stands_for << PLACE_BITS;
    awaited++;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (clSetEventCallback(event, CL_COMPLETE, on_complete, (void *)packed) != CL_SUCCESS)
        awaited--;
}

static void note_choice(const struct record *record, const struct choice *choice)
{
    struct ledger_kernel *entry = record->recorder->entry;
    struct ledger_class *class = record->class;
    class->items += record->items;
    if (record->wants_search)
        class->wanted++;
    else if (choice->coverage != COVERAGE_NONE)
        class->covered++;
    if (!record->wants_search && choice->is_unfinished)
        atomic_store_explicit(&class->unfinished, choice->result, memory_order_relaxed);
    if (!choice->is_served) {
        if (choice->why && record->recorder->told != choice->why) {
            record->recorder->told = choice->why;
            snprintf(entry->why, sizeof entry->why, "%s", choice->why);
        }
        return;
    }
    if (choice->speedup > 0)
        atomic_store_explicit(&class->speedup, choice->speedup, memory_order_relaxed);
    enum bits seen = entry->bits, worst = bits_worst(seen, choice->bits);
    while (worst != seen && !atomic_compare_exchange_weak(&entry->bits, &seen, worst))
        worst = bits_worst(seen, worst);
}

void record_end(struct record *record, const struct choice *choice, bool is_enqueued, cl_event event)
{
    struct snapshot *snapshot = record->snapshot;
    /* Whether a capture is kept depends on this launch's own time. */
    bool has_ended = snapshot && is_enqueued && snapshot_await(snapshot, event);
    if (record->class && is_enqueued) {
        note_choice(record, choice);
        struct tally *tally = choice->is_served ? &record->class->served : &record->class->own;
        uint64_t stands_for = tally_count(tally, event, ledger->times_all);
        if (stands_for && has_ended)
            add_time(tally, event, stands_for);
        else if (stands_for)
            time_later(tally, event, stands_for);
    }
    if (snapshot)
        snapshot_end(snapshot, is_enqueued);
}
