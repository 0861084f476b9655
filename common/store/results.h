/* Writing results. lookup.c serves them. */
#pragma once

#include "common/job/bits.h"
#include "common/job/objective.h"
#include "common/store/store.h"

enum { RESULT_MAX_VARIANTS = 8 };
enum { KERNEL_MAX_RESULTS = 16 }; /* that the Variants method gives */

struct result_key {
    int64_t owner;
    const char *key;
    int64_t target_id;
    const json_t *problem;
    bool reads_parameters;
    enum objective objective;
};

struct variant_row {
    json_t *config, *assumptions, *launch;
    char *source;             /* NULL where it is the job's own */
    const struct buf *binary; /* may be NULL */
    double load_ms;
    json_t *overrides; /* NULL for those of a variant of hone 0.1 with this config */
    enum bits bits;
    /* Right for every launch of the original kernel that meets its assumptions, and launched as its overrides
     * alone say. Any other variant is served only for its job's problem. */
    bool any_size;
};

struct result_row {
    struct result_key key;
    const char *shape;
    int64_t kernel_id, study_id, job_id;
    double baseline_ms, baseline_spread, best_ms, best_spread;
    json_t *changes;
    struct variant_row variants[RESULT_MAX_VARIANTS]; /* best first, the baseline last */
    size_t variant_count;
    enum bits bits; /* the worst of its variants' */
    /* Whether it may stand in for the kernel of a program that knows nothing of hone, and the relative
     * tolerance that the program's user must then have asked for: 0 if it keeps the bits. */
    bool drop_in;
    double tolerance;
    bool unfinished;  /* its search was cut short by time or trials */
    bool is_silent;   /* the kernel is known not to print */
    json_t *left_out; /* the names of the buffers that differ between the baseline's runs; may be NULL */
    json_t *ranged;   /* the positions of the arguments in its size classes; may be NULL */
    json_t *raced;    /* [{"class", "rank", "speedup"}] from its final race; may be NULL */
    double baseline_joules, best_joules; /* of a launch; 0 unless the objective is energy */
};
/* Frees its JSON, and the variants' JSON and sources. */
void result_row_clear(struct result_row *result);

/* Replaces any result under the same key. */
bool store_put_result(struct store *store, const struct result_row *result, struct error *err);
bool store_drop_result(struct store *store, const struct result_key *key, struct error *err);
/* [{"config", "whole"}] of the result's variants, best first; empty if there is no result. "whole" is the
 * config with every knob. */
json_t *store_result_configs(struct store *store, const struct result_key *key, struct error *err);
/* The same for the result `id`, if the key's owner can see it and it is of the key's kernel and target. */
json_t *store_kindred_configs(struct store *store, int64_t id, const struct result_key *key,
                              struct error *err);
