#include "client/layer/sampling.h"

#include "client/layer/memo.h"
#include "common/base/file.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

/* Copies that a kernel gets without having shown that it matters. */
enum { FREE_COPIES = 3, CHEAP_COPIES = 24, CHEAP_KERNEL_MIB = 128, CHEAP_RUN_MIB = 2048 };
enum { MOST_IDLE_LAUNCHES = 64, REFIT_LAUNCHES = 3, MOST_REFIT_COPIES = 4 };
enum { ROOM_IN_LAUNCHES = 4, SMALL_BYTES = 1 << 20, MOST_DIVISOR = 256, DIVISOR_BITS = 16 };
/* Of the run's time so far, and of the kernel's. */
#define LEAST_KERNEL_SHARE 0.004
#define LEAST_CLASS_SHARE 0.03
#define LATE_CLASS_SHARE 0.2
#define COPIED_BYTES_PER_MS 1e6

uint32_t range_code(const struct range *range)
{
    return (uint32_t)hash_short(range, sizeof *range) | 1;
}

static uint64_t lowest_bit(uint64_t number)
{
    return number & -number;
}

uint64_t range_divisors(const struct range *range)
{
    uint64_t divisors = 0;
    for (size_t i = 0; i < 3; i++)
        divisors |= lowest_bit(range->global[i] | MOST_DIVISOR) << i * DIVISOR_BITS;
    return divisors;
}

bool divisors_are_fewer(uint64_t divisors, uint64_t others)
{
    for (size_t shift = 0; shift < 3 * DIVISOR_BITS; shift += DIVISOR_BITS)
        if (lowest_bit(divisors >> shift & UINT16_MAX) < lowest_bit(others >> shift & UINT16_MAX))
            return true;
    return false;
}

static struct ledger_kernel *kernel_of(struct ledger *ledger, const struct ledger_capture *capture)
{
    return &ledger->kernels[ledger->classes[capture->class].kernel];
}

/* The finished capture that has the same place as this one, or NULL. */
static struct ledger_capture *find_rival(struct ledger *ledger, const struct ledger_capture *capture)
{
    for (struct ledger_capture *other = ledger->captures; other < ledger->captures + LEDGER_CAPTURES; other++)
        if (other->state == CAPTURE_DONE && other->role == capture->role &&
            (capture->role == ROLE_REFIT
                 ? other->sizes == capture->sizes && kernel_of(ledger, other) == kernel_of(ledger, capture)
                 : other->class == capture->class))
            return other;
    return NULL;
}

static size_t count_captures(struct ledger *ledger, const struct ledger_kernel *kernel)
{
    size_t count = 0;
    for (size_t i = 0; i < LEDGER_CAPTURES; i++)
        count +=
            ledger->captures[i].state != CAPTURE_FREE && kernel_of(ledger, &ledger->captures[i]) == kernel;
    return count;
}

static bool kernel_matters(struct ledger *ledger, const struct ledger_kernel *kernel)
{
    return kernel_ms(ledger, kernel) >= LEAST_KERNEL_SHARE * ledger_ms(ledger);
}

/* By work-items too, since the times come late in a program that does not wait for its launches. */
static double class_share(struct ledger *ledger, const struct sighting *sighting)
{
    double items = 0, ms = kernel_ms(ledger, sighting->kernel);
    FOR_EACH_CLASS (class, ledger, sighting->kernel)
        items += (double)class->items;
    return fmax(ms > 0 ? class_ms(sighting->class) / ms : 0, (double)sighting->class->items / fmax(items, 1));
}

static bool copy_is_cheap(const struct ledger *ledger, const struct ledger_kernel *kernel)
{
    return kernel->copies < FREE_COPIES ||
           (kernel->copies < CHEAP_COPIES && kernel->copied_bytes >> 20 < CHEAP_KERNEL_MIB &&
            ledger->copied_bytes >> 20 < CHEAP_RUN_MIB);
}

/* The 2nd, 16th, 128th and so on. */
static bool is_time_for_late(uint64_t count)
{
    return !(count & (count - 1)) && __builtin_ctzll(count) % 3 == 1;
}

/* `count` is this launch's place among those of its class. */
static enum role choose_role(struct ledger *ledger, const struct sighting *sighting, uint64_t count)
{
    struct ledger_kernel *kernel = sighting->kernel;
    bool is_cheap = copy_is_cheap(ledger, kernel);
    if (count == 1)
        return is_cheap || range_items(sighting->range) / 2 >= kernel->most_items ? ROLE_EARLY : ROLE_NONE;

    double share = kernel_matters(ledger, kernel) ? class_share(ledger, sighting) : 0;
    const struct ledger_capture *early =
        find_rival(ledger, &(struct ledger_capture){.role = ROLE_EARLY,
                                                    .class = (uint16_t)(sighting->class - ledger->classes)});
    bool lacks_one = !early || (early->is_idle && count <= MOST_IDLE_LAUNCHES) ||
                     divisors_are_fewer(range_divisors(sighting->range), early->divisors);
    if (lacks_one)
        return share >= LEAST_CLASS_SHARE || (is_cheap && early) ? ROLE_EARLY : ROLE_NONE;
    bool pays = is_cheap || kernel_ms(ledger, kernel) * COPIED_BYTES_PER_MS >= (double)kernel->copied_bytes;
    return is_time_for_late(count) && share >= LATE_CLASS_SHARE && pays ? ROLE_LATE : ROLE_NONE;
}

enum role sampling_for_search(struct ledger *ledger, const struct sighting *sighting)
{
    struct ledger_class *class = sighting->class;
    uint64_t wanted = ++sighting->kernel->wanted;
    if (!class->code || class->is_refused || wanted <= (uint64_t)json_get_int(sighting->memo, "skip"))
        return ROLE_NONE;
    /* A work-group size has to suit the least divisible launch, so that is the one to tune on. Otherwise only
     * each doubling is looked at, and a launch that is never captured costs next to nothing. */
    uint64_t count = ++class->offered, divisors = range_divisors(sighting->range);
    if (!divisors_are_fewer(divisors, class->divisors) && (count & (count - 1)))
        return ROLE_NONE;
    class->divisors |= divisors;
    if (memo_is_settled(sighting->memo, class->code, wanted))
        return ROLE_NONE;
    ledger_lock(ledger);
    enum role role = choose_role(ledger, sighting, count);
    ledger_unlock(ledger);
    return role;
}

/* A new size takes the slot with the fewest launches, and of those the one that has gone unused longest. */
static struct ledger_size *find_size(struct ledger_kernel *kernel, uint32_t code)
{
    struct ledger_size *least = kernel->sizes;
    for (struct ledger_size *size = kernel->sizes; size < kernel->sizes + KERNEL_SIZES; size++) {
        if (size->code == code)
            return size;
        if (size->launches < least->launches ||
            (size->launches == least->launches && size->last_use < least->last_use))
            least = size;
    }
    *least = (struct ledger_size){code};
    return least;
}

enum role sampling_for_refit(struct ledger *ledger, const struct sighting *sighting, int64_t result,
                             const uint32_t *hashes, size_t count)
{
    struct ledger_kernel *kernel = sighting->kernel;
    uint32_t code = range_code(sighting->range);
    /* A launch that goes uncounted here does no harm, and one that waited might wait for the dead. */
    if (atomic_flag_test_and_set(&kernel->sizes_are_busy))
        return ROLE_NONE;
    struct ledger_size *size = find_size(kernel, code);
    uint64_t launches = ++size->launches;
    size->last_use = ++kernel->size_uses;
    size->class = (uint16_t)(sighting->class - ledger->classes);
    size->items = range_items(sighting->range);
    size->result = result;
    for (size_t i = 0; i < MIN(count, SIZE_ARGS); i++) {
        if (launches == 1)
            size->first[i] = (uint16_t)hashes[i];
        size->varying |= (uint32_t)(size->first[i] != (uint16_t)hashes[i]) << i;
    }
    atomic_flag_clear(&kernel->sizes_are_busy);

    if ((launches != 1 && launches != REFIT_LAUNCHES) || sighting->class->is_refused)
        return ROLE_NONE;
    const json_t *memo = sighting->memo;
    bool is_wanted = launches == 1;
    if (!memo_count(memo, "recurring", code))
        is_wanted =
            launches > 1 && kernel->refit_copies < MOST_REFIT_COPIES && !json_get_bool(memo, "scattered");
    return is_wanted && memo_count(memo, "refitted", code) < MEMO_MOST_REFITS ? ROLE_REFIT : ROLE_NONE;
}

void sampling_note_copy(struct ledger *ledger, const struct sighting *sighting, enum role role,
                        uint64_t bytes)
{
    struct ledger_kernel *kernel = sighting->kernel;
    if (role == ROLE_REFIT) {
        kernel->refit_copies++;
        return;
    }
    kernel->copies++;
    kernel->copied_bytes += bytes;
    kernel->most_items = MAX(kernel->most_items, range_items(sighting->range));
    ledger->copied_bytes += bytes;
}

/* A kernel's only capture is worth all of its time, and a further one a part of its class's. */
static double worth(struct ledger *ledger, const struct ledger_capture *capture, size_t others)
{
    if (!others)
        return kernel_ms(ledger, kernel_of(ledger, capture));
    return class_ms(&ledger->classes[capture->class]) / (capture->role == ROLE_LATE ? 16 : 4);
}

/* It allocates nothing, as the ledger is locked. */
static void discard(const char *folder, struct ledger_capture *capture)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%u", folder, capture->serial) < (int)sizeof path)
        folder_remove(path);
    capture->state = CAPTURE_FREE;
}

/* The finished capture that is worth least, if that is less than `most`. */
static struct ledger_capture *find_cheapest(struct ledger *ledger, double most)
{
    uint16_t held[LEDGER_KERNELS] = {0};
    struct ledger_capture *cheapest = NULL, *end = ledger->captures + LEDGER_CAPTURES;
    for (const struct ledger_capture *capture = ledger->captures; capture < end; capture++)
        held[ledger->classes[capture->class].kernel] += capture->state == CAPTURE_DONE;
    for (struct ledger_capture *capture = ledger->captures; capture < end; capture++) {
        if (capture->state != CAPTURE_DONE)
            continue;
        double ms = worth(ledger, capture, held[ledger->classes[capture->class].kernel] - 1U);
        if (ms < most) {
            most = ms;
            cheapest = capture;
        }
    }
    return cheapest;
}

static struct ledger_capture *find_room(struct ledger *ledger, uint64_t bytes)
{
    struct ledger_capture *slot = NULL;
    for (size_t i = 0; i < LEDGER_CAPTURES; i++) {
        if (ledger->captures[i].state == CAPTURE_FREE)
            slot = &ledger->captures[i];
        else
            bytes += ledger->captures[i].bytes;
    }
    return bytes <= ROOM_IN_LAUNCHES * ledger->most_bytes ? slot : NULL;
}

struct ledger_capture *sampling_reserve(struct ledger *ledger, const char *folder,
                                        const struct ledger_capture *capture)
{
    const struct ledger_kernel *kernel = kernel_of(ledger, capture);
    if (capture->bytes > SMALL_BYTES && !kernel_matters(ledger, kernel))
        return NULL;
    ledger_lock(ledger);
    double ms = worth(ledger, capture, count_captures(ledger, kernel));
    struct ledger_capture *slot, *cheapest;
    while (!(slot = find_room(ledger, capture->bytes)) && (cheapest = find_cheapest(ledger, ms)))
        discard(folder, cheapest);
    if (slot) {
        *slot = *capture;
        slot->state = CAPTURE_WRITING;
    }
    ledger_unlock(ledger);
    return slot;
}

void sampling_commit(struct ledger *ledger, const char *folder, struct ledger_capture *slot,
                     const struct ledger_capture *written)
{
    ledger_lock(ledger);
    struct ledger_capture *rival = written ? find_rival(ledger, written) : NULL;
    if (!written || (written->is_idle && (written->role == ROLE_LATE || (rival && !rival->is_idle)))) {
        discard(folder, slot);
    } else {
        if (rival)
            discard(folder, rival);
        *slot = *written;
        slot->state = CAPTURE_DONE;
    }
    ledger_unlock(ledger);
}
