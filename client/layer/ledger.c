#include "client/layer/ledger.h"

#include "common/base/file.h"
#include "common/base/rng.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_in(const char *folder, int flags)
{
    AUTO(free) char *path = path_join(folder, "ledger");
    return open(path, O_RDWR | O_CLOEXEC | flags, 0600);
}

static struct ledger *map(int fd)
{
    void *mapped = mmap(NULL, sizeof(struct ledger), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return mapped == MAP_FAILED ? NULL : mapped;
}

struct ledger *ledger_create(const char *folder, int *lock, struct error *err)
{
    struct ledger *ledger = NULL;
    *lock = open_in(folder, O_CREAT | O_EXCL);
    /* Allocated now, since a full disk under a sparse mapping would kill the program. */
    if (*lock < 0 || flock(*lock, LOCK_EX) < 0 || (errno = posix_fallocate(*lock, 0, sizeof *ledger)) ||
        !(ledger = map(*lock))) {
        error_set_errno(err, folder);
        return NULL;
    }
    pthread_mutexattr_t shared;
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&shared, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&ledger->mutex, &shared);
    pthread_mutexattr_destroy(&shared);
    sem_init(&ledger->asked, true, 0);
    ledger->size = sizeof *ledger;
    return ledger;
}

struct ledger *ledger_open(const char *folder)
{
    AUTO_FD fd = open_in(folder, 0);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_size != sizeof(struct ledger))
        return NULL;
    struct ledger *ledger = map(fd);
    if (ledger && ledger->size != sizeof *ledger)
        ledger_close(TAKE(ledger));
    return ledger;
}

void ledger_close(struct ledger *ledger)
{
    if (ledger)
        munmap(ledger, sizeof *ledger);
}

bool ledger_is_abandoned(const char *folder)
{
    AUTO_FD fd = open_in(folder, 0);
    return fd < 0 || flock(fd, LOCK_EX | LOCK_NB) == 0;
}

void ledger_lock(struct ledger *ledger)
{
    /* Whatever is added is published by one last store, so the dead leave nothing half done. */
    if (pthread_mutex_lock(&ledger->mutex) == EOWNERDEAD)
        pthread_mutex_consistent(&ledger->mutex);
}

void ledger_unlock(struct ledger *ledger)
{
    pthread_mutex_unlock(&ledger->mutex);
}

static bool matches_any(const char *patterns, const char *name)
{
    char copy[LEDGER_PATTERNS];
    snprintf(copy, sizeof copy, "%s", patterns);
    for (char *rest = copy, *pattern; (pattern = strsep(&rest, ","));)
        if (fnmatch(pattern, name, 0) == 0)
            return true;
    return false;
}

static struct ledger_class *add_class(struct ledger *ledger, struct ledger_kernel *kernel, uint32_t code,
                                      const struct buckets *buckets)
{
    assert(ledger->class_count < LEDGER_CLASSES);
    uint32_t index = ledger->class_count++;
    struct ledger_class *class = &ledger->classes[index];
    class->code = code;
    class->kernel = (uint16_t)(kernel - ledger->kernels);
    class->next = kernel->last_class;
    class->buckets = *buckets;
    kernel->class_count++;
    kernel->last_class = (uint16_t)(index + 1);
    return class;
}

static struct ledger_kernel *add_kernel(struct ledger *ledger, uint64_t id, const char *name, struct hash key,
                                        struct hash target)
{
    if (ledger->kernel_count == LEDGER_KERNELS || ledger->class_count == LEDGER_CLASSES) {
        ledger->is_full = true;
        return NULL;
    }
    struct ledger_kernel *kernel = &ledger->kernels[ledger->kernel_count];
    kernel->id = id;
    snprintf(kernel->name, sizeof kernel->name, "%s", name);
    kernel->key = key;
    kernel->target = target;
    kernel->is_skipped =
        (*ledger->only && !matches_any(ledger->only, name)) || matches_any(ledger->skip, name);
    kernel->other_class = (uint16_t)(add_class(ledger, kernel, 0, &(struct buckets){0}) - ledger->classes);
    ledger->kernel_count++;
    return kernel;
}

struct ledger_kernel *ledger_kernel(struct ledger *ledger, const char *name, struct hash key,
                                    struct hash target)
{
    AUTO(free) char *text = str_format("%s %s %s", name, key.hex, target.hex);
    uint64_t id = hash_short(text, strlen(text));
    ledger_lock(ledger);
    size_t at = 0;
    while (at < ledger->kernel_count && ledger->kernels[at].id != id)
        at++;
    struct ledger_kernel *kernel =
        at < ledger->kernel_count ? &ledger->kernels[at] : add_kernel(ledger, id, name, key, target);
    ledger_unlock(ledger);
    return kernel;
}

/* Or NULL, with `*slot` where it would go. */
static struct ledger_class *find_class(struct ledger *ledger, size_t kernel, uint32_t code, size_t *slot)
{
    for (*slot = code + kernel * 7919;; ++*slot) {
        *slot %= COUNT(ledger->class_index);
        size_t entry = ledger->class_index[*slot];
        if (!entry)
            return NULL;
        struct ledger_class *class = &ledger->classes[entry - 1];
        if (class->code == code && class->kernel == kernel)
            return class;
    }
}

static bool has_room_for_class(const struct ledger *ledger, const struct ledger_kernel *kernel, size_t most)
{
    return kernel->class_count < most &&
           ledger->class_count + (LEDGER_KERNELS - ledger->kernel_count) < LEDGER_CLASSES;
}

static struct ledger_class *find_or_add_class(struct ledger *ledger, struct ledger_kernel *kernel,
                                              const struct buckets *buckets, size_t arg_count, size_t most)
{
    size_t index = (size_t)(kernel - ledger->kernels), slot;
    uint32_t code =
        (uint32_t)hash_short(buckets, offsetof(struct buckets, args) + arg_count * sizeof *buckets->args) |
        1U << 31;
    struct ledger_class *class = find_class(ledger, index, code, &slot);
    if (class || !has_room_for_class(ledger, kernel, most))
        return class;
    ledger_lock(ledger);
    class = find_class(ledger, index, code, &slot);
    if (!class && has_room_for_class(ledger, kernel, most)) {
        class = add_class(ledger, kernel, code, buckets);
        ledger->class_index[slot] = kernel->last_class;
    }
    ledger_unlock(ledger);
    return class;
}

struct ledger_class *ledger_class(struct ledger *ledger, struct ledger_kernel *kernel,
                                  const struct buckets *buckets, size_t arg_count)
{
    assert(arg_count <= CLASS_ARGS);
    struct ledger_class *class = find_or_add_class(ledger, kernel, buckets, arg_count, KERNEL_CLASSES);
    if (class)
        return class;
    struct buckets sizes = {0};
    memcpy(&sizes, buckets, offsetof(struct buckets, args));
    class = find_or_add_class(ledger, kernel, &sizes, 0, 2 * KERNEL_CLASSES);
    return class ? class : &ledger->classes[kernel->other_class];
}

struct ledger_class *ledger_next_class(struct ledger *ledger, const struct ledger_kernel *kernel,
                                       const struct ledger_class *after)
{
    size_t entry = after ? after->next : kernel->last_class;
    return entry ? &ledger->classes[entry - 1] : NULL;
}

char *ledger_capture_folder(const char *folder, uint32_t serial)
{
    return str_format("%s/%u", folder, serial);
}

char *ledger_kernel_file(const char *folder, const struct ledger *ledger, const struct ledger_kernel *kernel,
                         const char *ending)
{
    return str_format("%s/kernel-%td.%s", folder, kernel - ledger->kernels, ending);
}

double tolerance_from_text(const char *text)
{
    if (!text)
        return 0;
    char *end;
    locale_t plain = mem_must(newlocale(LC_ALL_MASK, "C", (locale_t)0));
    double tolerance = strtod_l(text, &end, plain);
    freelocale(plain);
    return !*end && tolerance > 0 && tolerance < 1 ? tolerance : 0;
}

/* Timing a launch costs some microseconds, so it is done about once in this much of the device's time. */
#define TIMING_EVERY_NS 2e6
enum { TIMED_AT_FIRST = 16, MOST_STEP = 128 };

/* Uneven, so as not to keep time with a loop in the program. */
static uint64_t step_to_next_timing(const struct tally *tally, uint64_t launches)
{
    if (launches < TIMED_AT_FIRST)
        return 1;
    /* The times come late in a program that does not wait for its launches. */
    double step = (double)launches / TIMED_AT_FIRST;
    if (tally->ns)
        step = fmin(step, TIMING_EVERY_NS * (double)tally->timed / (double)tally->ns);
    uint64_t mean = (uint64_t)fmax(1, fmin(step, MOST_STEP));
    return 1 + rng_below(&(struct rng){launches}, 2 * mean - 1);
}

uint64_t tally_count(struct tally *tally, bool can_time, bool times_all)
{
    uint64_t launches = ++tally->launches;
    if (!can_time)
        return 0;
    tally->due = times_all ? 0 : launches + step_to_next_timing(tally, launches) - 1;
    uint64_t last = atomic_exchange(&tally->last_timed, launches);
    return launches > last ? launches - last : 1;
}

void tally_add_time(struct tally *tally, uint64_t ns, uint64_t stands_for)
{
    tally->ns += ns * stands_for;
    tally->timed += stands_for;
}

uint64_t kernel_launches(struct ledger *ledger, const struct ledger_kernel *kernel)
{
    uint64_t launches = 0;
    FOR_EACH_CLASS (class, ledger, kernel)
        launches += class_launches(class);
    return launches;
}

double tally_ms(const struct tally *tally)
{
    uint64_t timed = tally->timed;
    return timed ? 1e-6 * (double)tally->ns / (double)timed * (double)tally->launches : 0;
}

double class_ms(const struct ledger_class *class)
{
    return tally_ms(&class->own) + tally_ms(&class->served);
}

double kernel_ms(struct ledger *ledger, const struct ledger_kernel *kernel)
{
    double ms = 0;
    FOR_EACH_CLASS (class, ledger, kernel)
        ms += class_ms(class);
    return ms;
}

double ledger_ms(const struct ledger *ledger)
{
    double ms = 0;
    for (size_t i = 0; i < ledger->class_count; i++)
        if (!ledger->kernels[ledger->classes[i].kernel].is_skipped)
            ms += class_ms(&ledger->classes[i]);
    return ms;
}

double class_part_ms(const struct ledger_class *class, uint64_t launches)
{
    uint64_t all = class_launches(class);
    return all ? class_ms(class) * (double)MIN(launches, all) / (double)all : 0;
}

double class_launch_ms(const struct ledger_class *class, uint64_t items)
{
    return class->items ? class_ms(class) * (double)items / (double)class->items : 0;
}

bool kernel_arg_is_flag(const struct ledger_kernel *kernel, size_t arg, uint64_t launches)
{
    uint64_t count = (uint64_t)__builtin_popcountll(kernel->values[arg]);
    if (!(kernel->traits[arg] & TRAIT_VARIES) || count > FLAG_MOST_VALUES)
        return false;
    return 2 * count <= launches || !(kernel->traits[arg] & TRAIT_BEYOND_ONE);
}
