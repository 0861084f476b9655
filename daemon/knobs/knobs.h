/* What can vary for one job, problem and target, and the space that this makes. Pure, and immutable once
 * made. common/variant/config.h gives the knobs' names and values. */
#pragma once

#include "common/variant/config.h"
#include "daemon/rewrite/rewrite.h"
#include "daemon/search/space.h"

enum knob_kind { KNOB_MACRO, KNOB_LOCAL, KNOB_UNROLL, KNOB_CONSTANT, KNOB_RESTRICT };

struct knob {
    enum knob_kind kind;
    const char *name;
    size_t index; /* of the parameter, dimension, loop or argument */
    json_t *values;
    int *numbers; /* LOCAL: sizes, 0 for the driver's; UNROLL: as struct edits takes them */
};

/* What is known of the kernel on this target. Everything pointed to must outlive the knobs. */
struct kernel_facts {
    const struct job *job;
    struct scope scope; /* at the baseline */
    const uint64_t *limits;
    const struct rewrite *rewrite; /* resolved; NULL for SPIR-V */
    const json_t *args;            /* as signature_check takes them */
    bool requires_local;           /* it has reqd_work_group_size */
    bool can_unroll, can_restrict, can_fix_scalars;
    bool plain_c;
    enum unroll_hint hint;
};

struct knobs {
    struct kernel_facts facts;
    struct knob *list;
    size_t count;
    choice *baseline;
    struct space *space;
    json_t *notes;
    struct arena arena;
};

/* Slow for a large space. Failures are ERR_BAD_JOB. */
struct knobs *knobs_new(const struct kernel_facts *facts, struct error *err);
void knobs_free(struct knobs *knobs);

/* The caller frees. */
choice *config_dup(const struct knobs *knobs, const choice *config);
bool config_equal(const struct knobs *knobs, const choice *a, const choice *b);

bool knob_is_assumption(const struct knob *knob);
bool config_assumes(const struct knobs *knobs, const choice *config);
/* Whether the two agree in every parameter that the host sees. */
bool config_looks_like(const struct knobs *knobs, const choice *a, const choice *b);
/* Whether the knob is a change that can be taken out. The work-group size is one change, at its
 * first knob. */
bool config_changes(const struct knobs *knobs, const choice *config, size_t knob);
void config_revert(const struct knobs *knobs, choice *config, size_t knob);

/* With `whole`, every knob; otherwise the parameters and the knobs that are not at their baseline. */
json_t *config_to_json(const struct knobs *knobs, const choice *config, bool whole);
/* False if it is not a valid config of this space. */
bool config_from_json(const struct knobs *knobs, const json_t *json, choice *out);
/* The closest that this space has to a config of other knobs, as knobs_describe gave them. */
void config_project(const struct knobs *knobs, const json_t *other_knobs, const json_t *json, choice *out);

/* [{"name", "kind", "values", "baseline"}] */
json_t *knobs_describe(const struct knobs *knobs);
