/* What to run for a job and problem on a target: the daemon's answer to a lookup, held against the job. */
#pragma once

#include "client/core/guard.h"
#include "client/core/question.h"
#include "client/core/ranking.h"
#include "common/ocl/ocl.h"
#include "common/store/results.h"

/* In the order of hone_match. */
enum match { MATCH_NONE, MATCH_EXACT, MATCH_NEAREST, MATCH_BORROWED };
extern const char *const match_names[MATCH_BORROWED + 1];

struct served {
    json_t *config, *assumptions;
    json_t *overrides; /* as common/variant/overrides.h describes them */
    enum bits bits;
    int64_t rank; /* in its result */
    bool any_size;
    const struct guard *guard;
    json_t *whole_config; /* with every knob; NULL if the answer had attachments */
    struct scope *scope;
    struct range range;
    char *source;      /* NULL for the job's own */
    struct buf binary; /* part of the answer's attachment, or empty */
    struct hash checksum;
};

struct plan {
    struct question question;
    enum match match;
    char *reason;
    int64_t result_id;
    double speedup; /* NAN unless exact */
    /* Best first. There is always one, and the last is the baseline. */
    struct served variants[RESULT_MAX_VARIANTS];
    size_t count;
    struct served borrowed;      /* reported, never launched; its `config` is NULL unless MATCH_BORROWED */
    struct fixed_launch problem; /* the baseline's launch */
    struct ranking ranking;
    struct arena arena;
};

/* `answer` is NULL if the daemon could not be asked, and `trouble` then says why. Fails only if the baseline
 * does not suit the problem. `attached` must outlive the plan, which must not be moved. `out` starts as {0}
 * and needs clearing either way. */
bool plan_make(const struct question *question, const json_t *answer, const struct buf *attached,
               const char *trouble, struct plan *out, struct error *err);
void plan_clear(struct plan *plan);

/* NULL if a variant that stands so in a launch's size class is worth running there; or else a static
 * sentence. `is_problem` tells whether the launch is that of the plan's problem. */
const char *plan_why_not_worth(const struct plan *plan, size_t variant, const struct standing *standing,
                               bool is_problem);

/* As `hone lookup --json` prints it. */
json_t *plan_to_json(const struct plan *plan);

/* From its binary, or else from source. */
cl_kernel plan_build(const struct plan *plan, size_t variant, cl_context context, cl_device_id device,
                     struct error *err);
