/* What this folder's files share. Each part adds keys to the job that is being written. */
#pragma once

#include "common/job/read/reader.h"

#define T1_KERNEL "KernelSpecification"
#define T1_SPACE "ConfigurationSpace"

struct translation {
    struct reader *reader;
    json_t *document;      /* the job */
    json_t *notes;         /* on what the file says and hone does not do */
    json_t *problem_sizes; /* the text that stands for each entry of `ProblemSize` */
    size_t work;           /* spent on the file's Python, which is bounded */
};

/* The member of an object; NULL if it is null, as files write for what they leave out. */
json_t *t1_get(const json_t *object, const char *key);
void t1_note(struct translation *t1, const char *place, const char *format, ...) PRINTF(3, 4);
/* Notes each key that is not among these, which end in NULL. */
void t1_note_other_keys(struct translation *t1, json_t *object, const char *place, const char *const *known);

/* Appends the values of a Python list. */
bool t1_values(struct translation *t1, const char *python, const char *place, json_t *values);
/* A new reference to a number or a Python expression, as hone takes it: with `ProblemSize[n]` replaced, and
 * with lists, comprehensions and the functions of them written out. NULL if it fails or is missing. */
json_t *t1_expression(struct translation *t1, json_t *json, const char *place);

/* `TuningParameters` and `Conditions`. */
bool t1_space(struct translation *t1, json_t *space);
/* T1 has no baseline, and the first values often break a condition. Moves the baseline, as little as it can,
 * to a config that is valid; if it finds none, leaves the complaint to job_validate. `job` is the document's.
 */
void t1_settle_baseline(struct translation *t1, const struct job *job);

/* `Arguments` and `ReferenceArguments`. */
bool t1_args(struct translation *t1, json_t *kernel);

/* `ProblemSize`, which comes before any other expression. */
bool t1_problem(struct translation *t1, json_t *kernel, json_t *space);
/* `GlobalSize`, `LocalSize` and the divisors. */
bool t1_launch(struct translation *t1, json_t *kernel);
/* Defines those of Kernel Tuner's macros that the source uses. `job` is the document's. */
void t1_macros(struct translation *t1, const struct job *job);
/* Notes if Kernel Tuner would launch it otherwise. */
void t1_compare_launch(struct translation *t1, const json_t *kernel, const struct job *job);
