/* What can vary for one job, problem and target, and the space that this makes. Pure, and immutable once
 * made. kind.h has the kinds of knob, and each kind_*.c its knobs' names and values. */
#pragma once

#include "common/facts/facts.h"
#include "common/variant/config.h"
#include "daemon/rewrite/rewrite.h"
#include "daemon/search/space.h"

struct knob_kind;

struct knob {
    const struct knob_kind *kind;
    const char *name;
    size_t index; /* of the parameter, dimension, loop, argument or plan's field */
    json_t *values;
    choice baseline;

    /* For the kinds that need them. */
    int *numbers;                    /* one for each value */
    const struct value *slot_values; /* likewise, as a scope takes them */
    size_t part_count;               /* of the knobs that go together */
    const size_t *args;
    size_t arg_count;
    bool sizes_only_group; /* a parameter, of a kernel that computes the same in any work-group */
};

/* What is known of the kernel on this target. Everything pointed to must outlive the knobs. */
struct kernel_info {
    const struct job *job;
    struct scope scope; /* at the baseline */
    const uint64_t *limits;
    const struct rewrite *rewrite; /* resolved; NULL for SPIR-V */
    const json_t *args;            /* as signature_check takes them */
    bool requires_local;           /* it has reqd_work_group_size */
    bool can_unroll, can_restrict, can_fix_scalars;
    bool plain_c;
    enum unroll_hint hint;
    const struct facts *facts; /* NULL if the kernel could not be read */
    const json_t *offers;      /* the reader's, for the baseline's launch; may be NULL */
    bool may_keep_state;       /* without facts: program-scope variables could not be ruled out */
    bool is_cpu, is_nvidia;
};

struct knobs {
    struct kernel_info kernel;
    struct knob *list;
    size_t count;
    choice *baseline;
    struct space *space;
    struct plans *plans;         /* NULL if nothing is restructured */
    bool builds_for_one_problem; /* the problem reaches the compiler, even at the baseline */
    json_t *notes;               /* on what is not tried, and why */
    struct arena arena;
};

/* Slow for a large space. Failures are ERR_BAD_JOB. */
struct knobs *knobs_new(const struct kernel_info *kernel, struct error *err);
void knobs_free(struct knobs *knobs);

/* The caller frees. */
choice *config_dup(const struct knobs *knobs, const choice *config);
bool config_equal(const struct knobs *knobs, const choice *a, const choice *b);
/* Whether it is in the space, or is the form for any size of a restructuring that is. */
bool config_is_valid(const struct knobs *knobs, const choice *config);

/* Whether a winner keeps a change of this knob only if that gains something, as it does an assumption. */
bool knob_must_pay(const struct knob *knob);
bool config_assumes(const struct knobs *knobs, const choice *config);
bool config_is_restructured(const struct knobs *knobs, const choice *config);
/* The plans that the reader expects most of, from rank 0, each with every assumption on. False past the last.
 */
bool config_proposed(const struct knobs *knobs, size_t rank, choice *out);
/* Whether the two agree in every parameter that the host sees. */
bool config_looks_like(const struct knobs *knobs, const choice *a, const choice *b);
/* Whether the knob is a change that can be taken out. Knobs that go together are one change, at the
 * first of them. */
bool config_changes(const struct knobs *knobs, const choice *config, size_t knob);
void config_revert(const struct knobs *knobs, choice *config, size_t knob);
/* Appends such a change in the user's terms: "loop at matvec.cl:12 unrolled 8 times". */
void config_explain(const struct knobs *knobs, const choice *config, size_t knob, struct buf *out);

/* Turns on every assumption of that kind, or with NULL of any but a restructuring. */
void config_assume(const struct knobs *knobs, const struct knob_kind *kind, choice *config);
void config_drop_assumptions(const struct knobs *knobs, choice *config);
/* Puts every knob at its baseline, but the parameters that the host sees. */
void config_keep_visible(const struct knobs *knobs, choice *config);

/* A sentence on why the config would not be allowed if the facts were these, which the caller frees; or NULL.
 */
char *config_refusal(const struct knobs *knobs, const choice *config, const struct facts *facts,
                     bool may_keep_state);
/* Whether it would be allowed for a program that knows nothing of hone, and with `exact` wants its own bits.
 */
bool config_is_drop_in(const struct knobs *knobs, const choice *config, bool exact);

/* With `whole`, every knob; otherwise the parameters and the knobs that are not at their baseline. */
json_t *config_to_json(const struct knobs *knobs, const choice *config, bool whole);
/* False if it is not a valid config of this space. */
bool config_from_json(const struct knobs *knobs, const json_t *json, choice *out);
/* The closest that these knobs have to a config of others, as knobs_describe gave them. It may break a rule.
 */
void config_project(const struct knobs *knobs, const json_t *other_knobs, const json_t *json, choice *out);
/* The same for a result's variant, as store_result_configs lists it. */
void config_project_stored(const struct knobs *knobs, const json_t *variant, choice *out);

/* Whether it makes every change that a stored config makes, for whatever size. False if that makes none. */
bool config_repeats(const struct knobs *knobs, const choice *config, const json_t *json);

/* Whether a stored config sets a knob that this key of a job governs. */
bool config_needs_job_key(const json_t *json, const char *key);

/* [{"name", "kind", "values", "baseline"}] */
json_t *knobs_describe(const struct knobs *knobs);
