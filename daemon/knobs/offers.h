/* What a job lets be restructured, and what the reader offers for its launch (reader/transform/transform.h).
 */
#pragma once

#include "common/facts/restructuring.h"
#include "daemon/knobs/knobs.h"

/* The launch with some of the kernel's loops as further dimensions. */
struct level {
    size_t dims;
    size_t sizes[3]; /* in work-items, or `by_groups` in groups; 1 beyond `dims` */
    bool can_split, can_stage;
    size_t stage_bytes[4];
};

struct offers {
    unsigned transforms; /* a bit for each that is both wanted and offered */
    bool by_groups;
    struct level levels[MAX_SPREAD + 1];
    size_t level_count;
};

/* A phrase for what a parameter reaches; NULL if it decides no more than the size of a work-group and of its
 * __local blocks. */
const char *offers_parameter_reach(const struct job *job, size_t parameter);
/* A sentence on why the reader need not be asked, which the caller frees; or NULL. */
char *offers_why_none(const struct kernel_info *kernel);
/* The launch as the reader takes it, with the parameters of `scope`. */
json_t *offers_launch(const struct kernel_info *kernel, const struct scope *scope, const struct range *range,
                      struct error *err);
/* From `kernel->offers`, which may be any JSON. */
struct offers offers_take(const struct kernel_info *kernel);
/* [{"transform", "reason"}] for each that the job wants and does not get. */
json_t *offers_refusals(const struct kernel_info *kernel);
bool offers_want_tolerance(const struct kernel_info *kernel);

static inline bool offers_have(const struct offers *offers, enum transform transform)
{
    return offers->transforms >> transform & 1;
}
