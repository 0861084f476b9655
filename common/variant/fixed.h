/* What a job says of its kernel's arguments and of one launch, in a form that outlasts the job and can be
 * sent to a client that has none. Any JSON is safe to read. */
#pragma once

#include "common/job/launch.h"

/* Borrows its arguments. Those read from JSON have no expressions and no fills. */
struct kernel_args {
    const struct arg *at;
    size_t count;
};

static inline struct kernel_args kernel_args_of_job(const struct job *job)
{
    return (struct kernel_args){job->args, job->arg_count};
}

json_t *kernel_args_to_json(struct kernel_args args);
/* Borrows the JSON's text. */
bool kernel_args_from_json(struct arena *arena, const json_t *json, struct kernel_args *out);

/* The launch that a job gives for one problem and choice of parameters. */
struct fixed_launch {
    struct range range;
    struct fixed_arg {
        size_t size;                /* as arg_size gives it */
        size_t region[3];           /* of an image */
        const unsigned char *value; /* of a scalar that the problem decides; else NULL */
    } * args;
};

bool fixed_launch_of_job(struct arena *arena, const struct job *job, const struct scope *scope,
                         struct fixed_launch *out, struct error *err);
json_t *fixed_launch_to_json(const struct fixed_launch *launch, struct kernel_args args);
bool fixed_launch_from_json(struct arena *arena, const json_t *json, struct kernel_args args,
                            struct fixed_launch *out);

/* From an object's "global", "local" and "offset", as sizes_to_json gives them. */
bool range_from_json(const json_t *json, struct range *out);
/* The `size` bytes that hexadecimal text stands for, or NULL if it is none or has another length. */
const unsigned char *bytes_from_json(struct arena *arena, const json_t *hex, size_t size);
