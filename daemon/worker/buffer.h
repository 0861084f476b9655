/* One buffer or image argument on the device, with what is needed to restore and to check it there.
 *
 * `work`, `input` and `reference` share one layout: a guard band, the contents, a guard band. The kernel gets
 * `handle`: the contents of `work`, or an image that is copied from `input` and to `work`. */
#pragma once

#include "common/check/compare.h"
#include "common/job/fill/fill.h"
#include "daemon/worker/worker.h"

struct buffer {
    const struct device *device;
    const struct job *job;
    size_t index;
    struct mapping fill_file, expect_file;
    struct type real_type; /* the kernel's, where its lanes are not the job's; otherwise of size 0 */
    struct arg compared;   /* the argument, with the type that it is compared by */

    size_t band, size, total, region[3];
    cl_mem handle, work, input;
    cl_mem pixels; /* that an image1d_buffer_t lies in */
    bool dirty;    /* differs from `input`, or may */

    cl_mem reference; /* what the baseline left; NULL if it wrote nothing here */
    size_t reference_size;
    bool is_left_out; /* it is not compared, since the baseline's own runs differ there */
    struct profile profile;
    struct spread first_spread; /* on the first inputs; the profile of any inputs starts with it */
};

static inline const struct arg *buffer_arg(const struct buffer *buffer)
{
    return &buffer->job->args[buffer->index];
}

static inline bool buffer_is_scratch(const struct buffer *buffer)
{
    return buffer->is_left_out || buffer_arg(buffer)->check == CHECK_SCRATCH;
}

/* Allocates for this scope and fills `input`. Keeps the reference. */
bool buffer_fill(struct buffer *buffer, const struct scope *scope, struct fill_input input,
                 struct error *err);
/* Frees what is on the device. */
void buffer_clear(struct buffer *buffer);

/* Each enqueues a copy, if one is needed: before a launch, and between it and any of the calls below. */
cl_int buffer_restore(struct buffer *buffer);
cl_int buffer_gather(struct buffer *buffer);

/* Takes what the last launch left as the reference. */
bool buffer_adopt(struct buffer *buffer, struct error *err);
/* From now on. */
void buffer_leave_out(struct buffer *buffer);
/* Holds what was adopted against the job's `expect`. With `is_rerun`, that counts as another run of the
 * baseline, and may differ by rounding. */
bool buffer_check_expected(struct buffer *buffer, const struct scope *scope, bool is_rerun,
                           struct error *err);
/* On the host. A difference is ERR_WRONG; a touched guard band also sets `*overran`. A rerun of the baseline
 * widens the profile's spread. */
bool buffer_compare(struct buffer *buffer, bool is_rerun, enum bits *out, bool *overran, struct error *err);
