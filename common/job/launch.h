/* A job's expressions, evaluated for one problem, device and choice of parameters. Pure. */
#pragma once

#include "common/job/job.h"

/* Expressions read an array of slots: the parameters, the problem's values, the device's limits, then `i`. */
enum { JOB_MAX_SLOTS = JOB_MAX_PARAMETERS + JOB_MAX_PROBLEM_NAMES + LIMIT_COUNT + 1 };

struct scope {
    struct value slots[JOB_MAX_SLOTS];
};

static inline size_t scope_index_slot(const struct job *job)
{
    return job->parameter_count + job->problem_name_count + LIMIT_COUNT;
}

static inline size_t scope_limit_slot(const struct job *job)
{
    return job->parameter_count + job->problem_name_count;
}

/* With every parameter at its baseline. `problem` must give a number for each of the job's names, no more. */
bool scope_init(struct scope *scope, const struct job *job, const json_t *problem,
                const uint64_t limits[LIMIT_COUNT], struct error *err);
/* The same for one of the job's samples, where `problem` is the job's own. Evaluate the expressions of
 * `job->samples[sample].job` in it. */
bool sample_scope(struct scope *scope, const struct job *job, size_t sample, const json_t *problem,
                  const uint64_t limits[LIMIT_COUNT], struct error *err);
/* Turns a scope of the job's own launch into the sample's, and keeps its parameters. */
void scope_set_sample(struct scope *scope, const struct job *job, size_t sample);
/* Touches only the slots that the job has, which are few of them. The caller frees. */
struct scope *scope_dup(const struct scope *scope, const struct job *job);
/* Sets each parameter that `config` names, borrowing its text, and ignores the other keys. */
void scope_set_config(struct scope *scope, const struct job *job, const json_t *config);
/* Fails, naming the constraint, if one is false or cannot be evaluated. */
bool scope_check(const struct scope *scope, const struct job *job, struct error *err);
/* The same for one constraint. */
bool scope_check_one(const struct scope *scope, const struct job *job, size_t constraint, struct error *err);
/* Evaluates a size: a whole number, at least `least`. */
bool scope_size(const struct scope *scope, const struct expr *expr, size_t least, size_t *out,
                struct error *err);

struct range {
    size_t dims;
    size_t global[3], offset[3]; /* beyond `dims`, 1 and 0 */
    size_t local[3];             /* all 0 where the driver chooses; else 1 beyond `dims` */
};

static inline uint64_t range_items(const struct range *range)
{
    return range->global[0] * range->global[1] * range->global[2];
}

/* From the arguments of clEnqueueNDRangeKernel, with 1 to 3 dimensions. `offset` and `local` may be NULL. */
struct range range_from_call(size_t dims, const size_t *offset, const size_t *global, const size_t *local);
/* Sizes must be whole and positive. Whether they suit the device is range_check's question. */
bool range_eval(const struct job *job, const struct scope *scope, struct range *out, struct error *err);
/* Fails if the local size exceeds the device's limits or does not divide the global one. `err` may
 * be NULL. */
bool range_check(const struct range *range, const uint64_t limits[LIMIT_COUNT], struct error *err);

/* The bytes of a value, buffer, __local block or image; 0 for a sampler and a NULL buffer. */
bool arg_size(const struct job *job, size_t arg, const struct scope *scope, size_t *out, struct error *err);
/* An image's sizes, as a region of it is given to OpenCL; 1 beyond its dimensions. */
bool arg_image_size(const struct job *job, size_t arg, const struct scope *scope, size_t out[3],
                    struct error *err);
/* Writes a value's type.size bytes, padding zeroed. */
bool arg_value(const struct job *job, size_t arg, const struct scope *scope, void *out, struct error *err);
/* Whether a value reads the problem or a parameter, so that a launch with another value is
 * another problem. */
bool arg_is_derived(const struct job *job, size_t arg);
/* Whether its size, value or contents read any of `count` slots from `first`. */
bool arg_uses(const struct arg *arg, size_t first, size_t count);
/* The same for the global size, local size and offset. */
bool range_uses(const struct job *job, size_t first, size_t count);

/* The job's options and a -D for each of its macros (none for SPIR-V). The caller frees. A derived macro
 * that fails scope_check_macros is left out. */
char *job_build_options(const struct job *job, const struct scope *scope);
/* Appends an -I for each folder in which a computed include may be, if the job has one. The job's paths are
 * relative to `base`. */
void job_add_include_options(const struct job *job, const char *base, bool for_pocl, struct buf *options);
