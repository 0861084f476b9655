/* A kind of knob. To add one, define its row in a kind_*.c file and list it in kinds.c. Nothing else tells
 * the kinds apart. */
#pragma once

#include "daemon/knobs/recipe.h"

/* What decides whether a change is allowed. */
struct grounds {
    const struct job *job;
    const struct facts *facts; /* may be NULL */
    bool may_keep_state;
    bool exact, captured; /* the job's, or stricter */
};

/* A variant in the making. */
struct variant_draft {
    struct variant *variant;
    int *unroll; /* as struct edits takes them */
    struct arg_edit args[JOB_MAX_ARGS];
    size_t arg_count;
    bool edited, is_restructured, is_any_size; /* the last is of the restructuring */
    struct arena arena;
};

struct knob_kind {
    const char *name;    /* as knobs_describe gives it */
    const char *prefix;  /* of its knobs' names; NULL for the job's own parameters */
    const char *job_key; /* the key of a job that turns it on and off, or NULL */
    bool assumes;        /* any value of its knobs but the first adds an assumption */
    bool must_pay;       /* it assumes nothing, and is still not worth keeping without a gain */
    bool together;       /* its knobs make one change between them */
    bool sparse;         /* as in struct axis */
    bool optional;       /* likewise, of its first knob */
    bool restructures;   /* its knobs are fields of a plan */
    bool renamed;        /* its knobs' names change with the source, or with the facts */

    /* Where it applies, and its values: calls knobs_offer. Failures are ERR_BAD_JOB. */
    bool (*find)(struct knobs *knobs, struct error *err);
    /* A sentence on why the knob must stay at its baseline, which the caller frees; or NULL. Optional. */
    char *(*why_not)(const struct grounds *grounds, const struct knob *knob);
    /* Adds the edits, overrides and assumptions of a value other than the baseline. Optional. */
    bool (*apply)(const struct knobs *knobs, const struct knob *knob, choice value,
                  struct variant_draft *draft, struct error *err);
    /* What those overrides do to the launch, quickly enough for listing a space. Optional. */
    void (*resize)(const struct knob *knob, choice value, struct range *range);
    /* Appends the change in the user's terms. Where the knobs go `together`, `knob` is the first. */
    void (*explain)(const struct knob *knob, const choice *values, struct buf *out);
    /* The number that a value which is a word stands for in the search's model, or NAN. Optional. */
    double (*magnitude)(const struct knob *knob, choice value);
    /* After the kernel did not build with this kind's assumptions: changes `kernel` so that the next knobs
     * try another way, or do without. False if there is nothing left to change. Optional. */
    bool (*retreat)(struct kernel_info *kernel);
};

extern const struct knob_kind parameter_kind, local_kind, constant_kind, restrict_kind, unroll_kind,
    option_kind;
extern const struct knob_kind restructure_kind, multiply_kind, spread_kind, swap_kind, jam_kind, stage_kind,
    split_kind;

/* In the order of their knobs. The parameters come first, so that a parameter's slot is also its knob. */
enum { KNOB_KIND_COUNT = 13 };
extern const struct knob_kind *const knob_kinds[KNOB_KIND_COUNT];

/* Asks the knob's kind, after the rule that holds for every kind. */
char *knob_why_not(const struct grounds *grounds, const struct knob *knob);

/* For the kinds' own use. */

struct grounds grounds_of(const struct kernel_info *kernel);
/* NULL if there are no facts on it. */
const struct arg_facts *grounds_arg(const struct grounds *grounds, size_t arg);
/* Why the work-group size must stay as it is, as why_not gives it. */
char *grounds_fix_groups(const struct grounds *grounds);
/* Why hone must change nothing, likewise. */
char *grounds_fix_all(const struct grounds *grounds);

/* Takes `name`. */
struct knob knob_new(struct knobs *knobs, const struct knob_kind *kind, size_t index, char *name);
/* With the values false and true. */
struct knob knob_new_switch(struct knobs *knobs, const struct knob_kind *kind, size_t index, char *name);
/* `word` is the value's name, where it is no plain number. A number that the knob has already is skipped. */
void knob_add_number(struct knob *knob, int number, const char *word);
void knob_clear(struct knob *knob);
/* Takes the knob, and adds it if it is allowed, or else a note on why not. Says whether it was added. */
bool knobs_offer(struct knobs *knobs, struct knob knob);
/* Takes `sentence`. One that is there already is not added again. */
void knobs_note(struct knobs *knobs, char *sentence);

struct arg_edit *draft_edit_arg(struct variant_draft *draft, const struct kernel_info *kernel, size_t arg);
/* Each adds an assumption, unless the variant has it. */
bool assume_constant(const struct job *job, size_t arg, struct variant *variant, struct error *err);
void assume_no_overlap(const struct job *job, const size_t *args, size_t count, struct variant *variant);
