/* A job, read and checked. docs/jobs.md describes the file. A job is immutable, so any thread may read it.
 *
 * Every failure is ERR_BAD_JOB and reads "FILE: KEY: cause". */
#pragma once

#include "common/expr/expr.h"
#include "common/job/objective.h"
#include "common/source/source.h"
#include "common/type/image.h"

enum {
    JOB_MAX_BYTES = 4 << 20,
    JOB_MAX_ARGS = 256,
    JOB_MAX_PARAMETERS = 128,
    JOB_MAX_MACROS = 128,  /* besides the parameters */
    JOB_MAX_VALUES = 4096, /* of one parameter */
    JOB_MAX_PROBLEMS = 256,
    JOB_MAX_PROBLEM_NAMES = 128,
    JOB_MAX_CONSTRAINTS = 1024,
    JOB_MAX_SAMPLES = 8,        /* with the job's own launch */
    JOB_MAX_VALUE_BYTES = 4096, /* of one element or by-value argument */
};

/* What expressions may know of the device, under these names in lower case. */
enum device_limit {
    LIMIT_MAX_WORK_GROUP_SIZE,
    LIMIT_MAX_WORK_ITEM_SIZE_X,
    LIMIT_MAX_WORK_ITEM_SIZE_Y,
    LIMIT_MAX_WORK_ITEM_SIZE_Z,
    LIMIT_LOCAL_MEM_SIZE,
    LIMIT_MAX_CONSTANT_BUFFER_SIZE,
    LIMIT_GLOBAL_MEM_SIZE,
    LIMIT_MAX_MEM_ALLOC_SIZE,
    LIMIT_COMPUTE_UNITS,
    LIMIT_COUNT
};
extern const char *const device_limit_names[LIMIT_COUNT];

struct fill {
    enum { FILL_NONE, FILL_CONSTANT, FILL_RANDOM, FILL_EXPR, FILL_FILE } kind; /* NONE: the job gave none */
    const struct expr *value;     /* CONSTANT; EXPR, where `i` counts lanes from the buffer's start */
    const struct expr *min, *max; /* RANDOM: [min, max) for floating lanes, [min, max] for integers */
    const char *file;             /* FILE: as the job names it; .npy, or else raw bytes */
};

enum arg_kind { ARG_VALUE, ARG_BUFFER, ARG_LOCAL, ARG_IMAGE, ARG_SAMPLER };

struct arg {
    const char *name;
    bool is_named; /* by the job; otherwise it is "arg0" and so on */
    enum arg_kind kind;
    struct type type; /* of the value, or of one element or pixel */
    bool is_null;     /* a BUFFER that is passed as NULL: it has no count, and a size of 0 */
    bool specialize;
    bool ranged; /* its value is part of a launch's size class */

    const struct expr *count;         /* BUFFER, LOCAL: in elements */
    const struct expr *const *values; /* VALUE: one for each lane, unless `bytes` is set */
    const unsigned char *bytes;       /* VALUE given as {"bytes": HEX}: type.size of them */

    struct fill fill, expect; /* BUFFER, IMAGE */
    enum { CHECK_ELEMENTS, CHECK_SUM, CHECK_SCRATCH } check;

    struct {
        const struct expr *size[3];
        size_t dims;
        const struct image_shape *shape;
        uint32_t channel_order, channel_type; /* CL_RGBA, CL_FLOAT and so on */
        bool normalized;                      /* integer pixels that the kernel reads as fractions */
    } image;
    struct {
        bool normalized;
        uint32_t addressing, filter; /* CL_ADDRESS_*, CL_FILTER_* */
    } sampler;
};

static inline bool arg_has_contents(const struct arg *arg)
{
    return arg->kind == ARG_BUFFER || arg->kind == ARG_IMAGE;
}

static inline bool arg_is_integer(const struct arg *arg)
{
    return arg->kind == ARG_VALUE && !arg->type.is_struct && arg->type.lane_count == 1 &&
           !scalar_is_float(arg->type.lanes[0].scalar);
}

struct parameter {
    const char *name;
    const struct value *values;
    size_t count;
    size_t baseline;                  /* an index; a baseline outside the range is added to it */
    const struct expr *baseline_expr; /* of the problem; if set, it stands in for `baseline` */
    bool any_baseline; /* another value may become the baseline if this one does not build or run */
    bool visible;      /* the host sees it: a buffer's size or contents, or a scalar, depends on it */
    bool is_macro;
};

/* A macro whose value follows from the parameters, the problem and the device. */
struct derived_macro {
    const char *name;
    const struct expr *value;
};

/* The factors to try on loops. 0 is "no hint" and -1 "full"; "as written" is always tried. */
struct unroll_rule {
    const char *loop; /* a loop's name, or NULL for all that no other rule names */
    bool automatic;   /* hone's own factors */
    const int *factors;
    size_t count; /* 0 and not automatic: leave the loop alone */
};

enum transform {
    TRANSFORM_JAM,
    TRANSFORM_STAGE,
    TRANSFORM_SPREAD,
    TRANSFORM_SPLIT,
    TRANSFORM_SWAP,
    TRANSFORM_MULTIPLY,
    TRANSFORM_COUNT
};
/* Ends in NULL. */
extern const char *const transform_names[TRANSFORM_COUNT + 1];

/* One of the launches that a kernel is checked and timed on. */
struct job_sample {
    /* Has the parameters, the problem's names and the kinds of argument of the job that owns it, so that
     * their scopes have the same slots. Has no source or key, unless it is that job. */
    const struct job *job;
    double weight;
    json_t *problem; /* the values that replace the task's; may be NULL. See sample_scope. */
};

struct job {
    const char *name; /* the file's, for messages */
    json_t *document; /* in hone's own format, even if the file was T1 */
    json_t *files;    /* what `source` was assembled from: see struct source_files */
    json_t *notes;    /* sentences for the user on how it was read; may be NULL */
    struct source *source;
    bool is_spirv; /* known even without `source` */

    const char *kernel;
    const char *options; /* without -I, and without -D of a parameter */
    const char *const *include_folders;
    size_t include_folder_count;
    const json_t *environment; /* the document's, or NULL if that is empty: see source/environment.h */

    const struct arg *args;
    size_t arg_count;
    const struct parameter *parameters;
    size_t parameter_count;
    const struct derived_macro *macros;
    size_t macro_count;
    const struct expr *const *constraints;
    size_t constraint_count;

    const char *const *problem_names;
    size_t problem_name_count;
    json_t *problems; /* an array of objects, each with all the names; [{}] if the job has none */

    size_t dims;
    const struct expr *global[3], *local[3], *offset[3]; /* NULL where left out */

    struct job_sample samples[JOB_MAX_SAMPLES]; /* the first is the job itself, with weight 1 */
    size_t sample_count;

    const struct unroll_rule *unroll; /* the last one has a NULL `loop` */
    size_t unroll_count;
    unsigned restructure;  /* a bit for each transform to try */
    bool asks_restructure; /* outright, and not by default */

    double relative_tolerance, absolute_tolerance; /* NAN: the default */
    bool exact;    /* outputs must have the baseline's bits; the two above then play no part */
    bool captured; /* the launch belongs to a program that knows nothing of hone */
    enum objective objective;
    double budget_seconds;
    int64_t budget_trials;             /* 0: no limit */
    double build_timeout, run_timeout; /* 0: adapt to the baseline */

    /* The source, the kernel's name, the options, the derived macros and the environment. */
    struct hash key;
    /* What a served result depends on besides: arguments without their contents, launch expressions,
     * tolerance, `captured`, the objective and the baseline. Not ranges, constraints, problems, samples,
     * budgets, spelling or spacing. */
    struct hash shape;

    struct arena arena;
};

/* Reads a job file, hone's or T1, and the sources that it names. Data files are not touched. A job that
 * states no environment and is not captured gets this process's. */
struct job *job_open(const char *path, struct error *err);
/* The same from text, with paths relative to `folder`. */
struct job *job_parse(const char *name, const char *text, size_t size, const char *folder, struct error *err);
/* The same from a document in hone's format. Keeps references to it and to `files->contents`, and does no I/O
 * unless `files->folder` is set. With NULL `files`, the job has no `source`, `files` or `key`. */
struct job *job_from_json(const char *name, json_t *document, struct source_files *files, struct error *err);
/* The same with a source that is assembled already, which it shares, so that the cost does not depend on the
 * source's size. The job has no `files`. */
struct job *job_from_source(const char *name, json_t *document, struct source *source, struct error *err);
void job_free(struct job *job);
DEFINE_AUTO(struct job *, job_free)

/* As if its file had said so. Only for a job that has not been shared yet. */
void job_set_objective(struct job *job, enum objective objective);

/* Whether it has any loop's hint tuned, and any argument specialized. */
bool job_unrolls(const struct job *job);
bool job_specializes(const struct job *job);

/* Checks each of the job's problems at the baseline: constraints, sizes, values and fills, except those that
 * read a device limit. job_open and job_parse do this themselves; job_from_json does not. */
bool job_validate(const struct job *job, struct error *err);
/* The same for one problem, which need not be among the job's. Both check the samples too. */
bool job_validate_problem(const struct job *job, const json_t *problem, struct error *err);

/* Fails if its options or its environment have the compiler read a file that its key does not cover. Such a
 * job can be launched as it is written, and must not be tuned. */
bool job_key_is_complete(const struct job *job, struct error *err);

/* What decides whether a trial can be reused: the shape, the fills, the expected outputs and the samples.
 * `data` maps each data file's name to the hash of its contents. */
struct hash job_fingerprint(const struct job *job, const json_t *data);

/* The names of the data files that it and its samples read, as the keys of a new object. */
json_t *job_data_files(const struct job *job);
/* The weighted mean of a time for each sample. */
double job_mean_ms(const struct job *job, const double *sample_ms);

/* A "type" as a job gives it, borrowing its text. False if it is none, or NULL. */
bool type_from_json(struct arena *arena, json_t *json, struct type *out);
