/* A kernel's results, as the Variants method describes them: by the position of each argument, and with no
 * job. All of it is immutable once made. Only the functions that take an error allocate or call a driver.
 *
 * At a launch, `range` and `args` are the application's own. `args` has the result's `arg_count`; each must
 * be set, and its buffers and images located. */
#pragma once

#include "client/core/guard.h"
#include "client/core/ranking.h"
#include "common/ocl/ocl.h"
#include "common/store/results.h"
#include "common/wire/link.h"

enum { TUNED_MAX_RESULTS = KERNEL_MAX_RESULTS };
enum { TUNED_MAX_CANDIDATES = TUNED_MAX_RESULTS * RESULT_MAX_VARIANTS };

struct tuned_variant {
    const struct tuned_result *result;
    size_t rank; /* as Report takes it; ranks that were withdrawn are missing */
    bool any_size;
    enum bits bits;

    /* For the functions below. */
    const struct guard *guard;
    const char *options, *load_options, *source, *checksum;
    bool has_source; /* its own, which `source` is only if it came along */
    struct buf binary;
};

struct tuned_result {
    int64_t id;
    struct hash target; /* decides which daemon knows that id */
    double baseline_ms, speedup;
    bool unfinished; /* and the caller's own, so that Continue takes it */
    bool is_silent;  /* the kernel is known not to print; otherwise only its source can tell */
    /* Its job's. A result is `exact` unless it was tuned with a tolerance. */
    bool exact;
    double relative_tolerance, absolute_tolerance;
    bool needs_tolerance; /* some variant may change the output's bits */

    /* With only their name, kind, type, check, specialize, ranged and image format. */
    const struct arg *args;
    size_t arg_count;
    struct range range; /* of the launch that it was tuned for */

    /* Narrowest first. The baseline is not among them, so there are none if nothing beat it. */
    struct tuned_variant variants[RESULT_MAX_VARIANTS];
    size_t variant_count;

    struct fixed_launch problem; /* that launch with its arguments */
    struct ranking ranking;
};

struct tuned_kernel {
    struct tuned_result results[TUNED_MAX_RESULTS]; /* the caller's own first, and then the latest */
    size_t result_count;
    bool has_more; /* asking with another `global` may bring others */
    json_t *memo;  /* NULL if there is none */

    json_t *reply;
    struct buf attached;
    struct arena arena;
};

struct tuned_question {
    struct hash key;
    const struct target *target;
    double tolerance;          /* that the program allows, or 0 */
    const struct range *range; /* a launch whose results must be among those given; may be NULL */
    bool no_binaries;          /* for a caller that launches nothing */
};

/* One call to the daemon, or a read of this user's database while that is down. A result that this version
 * does not understand is left out. */
struct tuned_kernel *tuned_ask(const struct tuned_question *question, double deadline, struct error *err);
/* The two halves of that, around the call. The second takes the reply. */
json_t *tuned_parameters(const struct tuned_question *question);
struct tuned_kernel *tuned_read(struct message *reply);
void tuned_free(struct tuned_kernel *kernel);
DEFINE_AUTO(struct tuned_kernel *, tuned_free)

/* NULL if the launch is the very one that the result was tuned for, but for scalars that varied then; or else
 * a static sentence on what differs. */
const char *tuned_other_problem(const struct tuned_result *result, const struct range *range,
                                const struct given *args);
/* The launch's size class in this result, which is the one that Report takes. */
struct size_class tuned_class(const struct tuned_result *result, const struct range *range,
                              const struct given *args);
/* A variant for one launch has no say in other classes, and none has in another number of dimensions. */
bool tuned_is_for_class(const struct tuned_variant *variant, const struct size_class *size_class);

struct candidate {
    const struct tuned_variant *variant;
    double speedup; /* in the nearest class where it was raced; else the result's */
    bool is_raced;  /* near this class. If not, only a layer that watches it may run it. */
    bool is_timed;  /* in this very class, by the tuning or by a watch */
    bool is_out;    /* for the caller to set, once it has failed or lost: it is then passed over */
};

/* The variants to try at a launch, best first, without those that lost in the nearest class where they were
 * raced. The answer holds for every launch that has the same tuned_class in each result, so keep it. Results
 * whose arguments cannot be these, by their sizes, are passed over. */
size_t tuned_candidates(const struct tuned_kernel *kernel, const struct range *range,
                        const struct given *args, size_t arg_count,
                        struct candidate out[TUNED_MAX_CANDIDATES]);
/* The first whose guard holds, those of a result for this very launch going before the others. If it passes
 * one over, `*why` becomes a static sentence on the cause. NULL if the application's own kernel must run. */
struct candidate *tuned_choose(struct candidate *candidates, size_t count, bool only_raced,
                               const struct range *range, const struct given *args, const char **why);

/* The guard alone: NULL if the variant is right for the launch, or else a static sentence. */
const char *tuned_broken(const struct tuned_variant *variant, const struct range *range,
                         const struct given *args);
/* How to launch a variant whose guard holds. False if its overrides give no launch for these sizes. */
bool tuned_launch(const struct tuned_variant *variant, const struct range *range, const struct given *args,
                  struct guarded_launch *out);

/* From its binary, or else from its source, which may take another call to the daemon. `name` and `source`
 * are the kernel function's and its program's, as they went into the key. Pass ocl_require_local the launch.
 */
cl_kernel tuned_build(const struct tuned_variant *variant, const char *name, const char *source,
                      cl_context context, cl_device_id device, double deadline, struct error *err);
