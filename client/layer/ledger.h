/* What the layer tells `hone run`: a file that every process of the program maps, so that it holds the truth
 * however they end. It lies in a private folder that HONE_RUN names, beside a folder for each captured
 * launch, one copy of the source of each of their programs, and the memos that the daemon gave.
 *
 * Counting takes no lock. Adding a kernel, a class or a capture takes ledger_lock. */
#pragma once

#include "client/layer/findings.h"
#include "common/job/bits.h"
#include "common/job/job.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#define LEDGER_VARIABLE "HONE_RUN"
#define LAYER_FILE "libhone-layer.so"
/* The relative tolerance within which a variant's output may differ. Without it, the bits must match. */
#define TOLERANCE_VARIABLE "HONE_TOLERANCE"
#define SOURCE_FILE "program.cl"
/* In a captured launch's folder: a job, but for two keys. "source" names a file in the run's folder. Each of
 * "args" has the "size" that it was set with, and its "bytes" unless the value was NULL. Where those are the
 * handle of a live object, it also has "buffer" (a size in bytes), "image" (an image's keys in a job) or
 * "sampler", and may have "fill" and "expect" (names of files beside it). */
#define LAUNCH_FILE "launch.json"
/* Beside it, `hone run`'s answer to a question about it: for each argument {"is_touched", "is_written"}, and
 * "bytes" where the kernel reaches only so far into a buffer. */
#define TOUCHED_FILE "touched.json"
/* Starts the parameters that stand for a work-group size which the program gave. */
#define LOCAL_PARAMETER "HONE_LOCAL_"
/* Below the user's state folder: the source of each binary that a program took, by the binary's hash. */
#define ORIGINS_FOLDER "programs"

enum {
    LEDGER_KERNELS = 2048,
    LEDGER_CLASSES = 8192, /* one is set aside for each kernel */
    LEDGER_CAPTURES = 256,
    KERNEL_CLASSES = 96, /* then scalars are no longer told apart; at twice that, nor are sizes */
    KERNEL_SIZES = 16,
    CLASS_ARGS = 60,
    SIZE_ARGS = 32,
};

/* What launches of one class share. It is finer than a size class, since nothing is yet known of the
 * arguments: any of them may be an integer. It has no padding. */
struct buckets {
    int16_t dims, global[3];
    int16_t args[CLASS_ARGS];
};
/* Beside the buckets of size_class.h: no number; a float, a seed or a handle; and added to a flag's value. */
enum { BUCKET_NONE = -1000, BUCKET_HUGE = 500, BUCKET_FLAG = 1000 };
/* From here on, a scalar's bits are more likely a float's, a seed's or a handle's than a size's. */
enum { HUGE_SCALAR = 1 << 27 };

/* Only some launches are timed, and each of those stands for the ones since the last. */
struct tally {
    _Atomic uint64_t launches;
    _Atomic uint64_t last_timed, due; /* as counts of launches */
    _Atomic uint64_t timed, ns;       /* the launches that are stood for, and their time */
};

struct ledger_class {
    uint32_t code; /* a hash of `buckets`, which are the same in every run; 0 for launches without a class */
    uint16_t kernel;
    uint16_t next; /* the kernel's class before this one, plus 1; or 0 */
    struct buckets buckets;

    struct tally own, served;
    _Atomic uint64_t items;     /* work-items, of all launches */
    _Atomic uint64_t covered;   /* launches that a result stands for, whether or not a variant won */
    _Atomic uint64_t wanted;    /* launches that call for a search */
    _Atomic int64_t unfinished; /* a result that covers them, if its search was cut short */
    _Atomic double speedup;

    /* For sampling.c. */
    _Atomic uint64_t offered, divisors;
    atomic_bool is_refused;
};

/* One set of launch sizes, at which a result of other sizes was used. */
struct ledger_size {
    uint32_t code; /* a hash of the sizes; 0 while the slot is free */
    uint16_t class;
    uint64_t launches, items, last_use;
    int64_t result;
    uint16_t first[SIZE_ARGS]; /* a hash of each argument's first value */
    uint32_t varying;          /* a bit for each that then had another */
};

enum { TRAIT_VARIES = 1, TRAIT_OVERLAPS = 2, TRAIT_BEYOND_ONE = 4 /* was other than -1, 0 or 1 */ };

/* One kernel function on one target. */
struct ledger_kernel {
    uint64_t id;
    char name[128];
    struct hash key, target;                  /* `key` is empty where the source is not known */
    bool is_skipped;                          /* by --only or --skip */
    uint16_t other_class;                     /* for the launches that there is no class for */
    _Atomic uint16_t last_class, class_count; /* the first is an index plus 1 */

    _Atomic(enum bits) bits; /* the worst of the variants that ran */
    char why[512];           /* the program's own kernel ran, the last time that it did */
    char why_uncaptured[256];
    atomic_bool is_uncapturable; /* and another run would fail in the same way */
    atomic_bool has_memo;

    /* For sampling.c. */
    _Atomic uint64_t wanted, copies, refit_copies, copied_bytes, most_items;

    atomic_flag sizes_are_busy;
    uint64_t size_uses;
    struct ledger_size sizes[KERNEL_SIZES];

    _Atomic uint32_t first[JOB_MAX_ARGS];  /* a hash of each argument's first value */
    _Atomic uint64_t values[JOB_MAX_ARGS]; /* a bit for each value that it had, of which many share one */
    atomic_uchar traits[JOB_MAX_ARGS];
};

/* A class has at most one capture of each of the first two roles, and a set of sizes one of the last. */
enum role { ROLE_NONE, ROLE_EARLY, ROLE_LATE, ROLE_REFIT };

struct ledger_capture {
    enum { CAPTURE_FREE, CAPTURE_WRITING, CAPTURE_DONE } state;
    enum role role;
    uint32_t serial; /* names its folder, and rises from one capture to the next */
    uint16_t class;
    uint32_t sizes; /* as ledger_size's code */
    uint64_t items, divisors;
    uint64_t input_bytes, bytes;
    bool is_idle; /* it changed no buffer */
    bool is_cut;  /* it holds only the start of some buffer */
};

enum { LEDGER_PATTERNS = 4096 };

struct ledger {
    uint64_t size; /* of this struct, so that another version's layer leaves it alone */

    /* Set before the program starts. */
    bool serve, watch, capture;
    bool times_all;
    uint64_t most_bytes;                               /* of one captured launch */
    uint32_t stamp;                                    /* see memo.h */
    char only[LEDGER_PATTERNS], skip[LEDGER_PATTERNS]; /* shell patterns, with commas between them */

    atomic_bool unstarted, attached, is_full;

    /* To ask what a launch touches, the layer puts its folder's serial in `question` and posts `asked`. `hone
     * run` clears it once it has answered. */
    atomic_bool takes_questions;
    _Atomic uint32_t question, question_kernel;
    sem_t asked;

    struct findings findings;

    pthread_mutex_t mutex;
    _Atomic uint32_t kernel_count, class_count, last_serial;
    _Atomic uint64_t copied_bytes;
    struct ledger_capture captures[LEDGER_CAPTURES];
    _Atomic uint16_t class_index[2 * LEDGER_CLASSES]; /* a hash table of indexes plus 1 */
    struct ledger_class classes[LEDGER_CLASSES];
    struct ledger_kernel kernels[LEDGER_KERNELS];
};

/* Leaves `*lock` open and locked, which tells that the folder is in use. */
struct ledger *ledger_create(const char *folder, int *lock, struct error *err);
/* NULL if there is none. */
struct ledger *ledger_open(const char *folder);
void ledger_close(struct ledger *ledger);
/* Whether the `hone run` that made the folder is gone. */
bool ledger_is_abandoned(const char *folder);

/* A process that dies gives the lock up. */
void ledger_lock(struct ledger *ledger);
void ledger_unlock(struct ledger *ledger);

/* Each finds or makes one. The first is NULL if there is no room. Once room is short, the second gives a
 * coarser class; `arg_count` is of the buckets that may differ from 0. */
struct ledger_kernel *ledger_kernel(struct ledger *ledger, const char *name, struct hash key,
                                    struct hash target);
struct ledger_class *ledger_class(struct ledger *ledger, struct ledger_kernel *kernel,
                                  const struct buckets *buckets, size_t arg_count);

/* The kernel's classes, latest first. `after` is NULL for the first; NULL comes after the last. */
struct ledger_class *ledger_next_class(struct ledger *ledger, const struct ledger_kernel *kernel,
                                       const struct ledger_class *after);
/* NOLINTBEGIN(bugprone-macro-parentheses): `class` is declared */
#define FOR_EACH_CLASS(class, ledger, kernel) \
    for (struct ledger_class *class = NULL; (class = ledger_next_class(ledger, kernel, class));)
/* NOLINTEND(bugprone-macro-parentheses) */

/* In the run's folder. The caller frees. */
char *ledger_capture_folder(const char *folder, uint32_t serial);
char *ledger_kernel_file(const char *folder, const struct ledger *ledger, const struct ledger_kernel *kernel,
                         const char *ending);

/* A number above 0 and below 1, in any locale. 0 for NULL or anything else. */
double tolerance_from_text(const char *text);

/* Counts a launch. If it is to be timed, returns how many launches it stands for; else 0. */
uint64_t tally_count(struct tally *tally, bool can_time, bool times_all);
static inline bool tally_is_due(const struct tally *tally)
{
    return tally->launches >= tally->due;
}
void tally_add_time(struct tally *tally, uint64_t ns, uint64_t stands_for);

static inline uint64_t class_launches(const struct ledger_class *class)
{
    return class->own.launches + class->served.launches;
}
uint64_t kernel_launches(struct ledger *ledger, const struct ledger_kernel *kernel);

/* Device time, estimated from the launches that were timed. The last leaves out the skipped kernels. */
double tally_ms(const struct tally *tally);
double class_ms(const struct ledger_class *class);
double kernel_ms(struct ledger *ledger, const struct ledger_kernel *kernel);
double ledger_ms(const struct ledger *ledger);
/* Of so many of a class's launches, and of one with so many work-items. */
double class_part_ms(const struct ledger_class *class, uint64_t launches);
double class_launch_ms(const struct ledger_class *class, uint64_t items);

/* Whether the argument has taken several values, but few, as a flag does and a counter does not. */
bool kernel_arg_is_flag(const struct ledger_kernel *kernel, size_t arg, uint64_t launches);
enum { FLAG_MOST_VALUES = 8 };
