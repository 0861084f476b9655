/* constant:n compiles the scalar n in, and assumes that a launch passes the same bytes. */
#include "common/base/text.h"
#include "daemon/knobs/kind.h"
#include "daemon/knobs/samples.h"

enum { MAX_CONSTANTS = 128 };

static bool find(struct knobs *knobs, struct error *err)
{
    (void)err;
    const struct kernel_info *kernel = &knobs->kernel;
    if (!kernel->rewrite || !rewrite_can_specialize(kernel->rewrite))
        return true;
    for (size_t i = 0, added = 0; i < kernel->job->arg_count && added < MAX_CONSTANTS; i++) {
        const struct arg *arg = &kernel->job->args[i];
        if (arg->kind != ARG_VALUE || !arg->specialize)
            continue;
        if (!kernel->can_fix_scalars) {
            knobs_note(knobs, str_dup("the kernel does not build with its scalars as constants, so that is "
                                      "not tried"));
            break;
        }
        if (!samples_share_value(kernel, i)) {
            knobs_note(knobs,
                       str_format("%s is not compiled in, since it differs among the samples", arg->name));
            continue;
        }
        char *name = str_format("%s%s", constant_kind.prefix, arg->name);
        added += knobs_offer(knobs, knob_new_switch(knobs, &constant_kind, i, name));
    }
    return true;
}

static bool is_integer(const struct type *type)
{
    for (size_t i = 0; i < type->lane_count; i++)
        if (scalar_is_float(type->lanes[i].scalar))
            return false;
    return true;
}

/* A compiler may fold or fuse around a constant, and checking one input does not show that it never matters.
 */
static char *why_not(const struct grounds *grounds, const struct knob *knob)
{
    const struct arg *arg = &grounds->job->args[knob->index];
    const struct arg_facts *facts = grounds_arg(grounds, knob->index);
    const char *cause = facts ? facts->rounds : NULL;
    if (!facts && !is_integer(&arg->type))
        cause = "it is a floating number, and the kernel could not be read";
    if (!grounds->exact || !cause)
        return NULL;
    return str_format("%s is not compiled in without a tolerance, since that may change rounding: %s",
                      arg->name, cause);
}

bool assume_constant(const struct job *job, size_t index, struct variant *variant, struct error *err)
{
    const struct arg *arg = &job->args[index];
    unsigned char bytes[JOB_MAX_VALUE_BYTES];
    if (!arg_value(job, index, &variant->scope, bytes, err))
        return false;
    AUTO(free) char *hex = text_to_hex(bytes, arg->type.size);
    json_t *number =
        arg->type.lane_count == 1 ? value_to_json(scalar_load(arg->type.lanes[0].scalar, bytes)) : NULL;
    AUTO_JSON *assumption =
        JSON("{s:s, s:s, s:s, s:o*}", "kind", "constant", "arg", arg->name, "bytes", hex, "value", number);
    json_array_add_once(variant->assumptions, assumption);
    return true;
}

static bool apply(const struct knobs *knobs, const struct knob *knob, choice value,
                  struct variant_draft *draft, struct error *err)
{
    (void)value;
    const struct arg *arg = &knobs->kernel.job->args[knob->index];
    unsigned char *bytes = ARENA_ARRAY(&draft->arena, unsigned char, arg->type.size);
    if (!arg_value(knobs->kernel.job, knob->index, &draft->variant->scope, bytes, err))
        return false;
    struct arg_edit *edit = draft_edit_arg(draft, &knobs->kernel, knob->index);
    edit->bytes = bytes;
    edit->size = arg->type.size;
    return assume_constant(knobs->kernel.job, knob->index, draft->variant, err);
}

static void explain(const struct knob *knob, const choice *values, struct buf *out)
{
    (void)values;
    buf_printf(out, "%s compiled in as a constant", knob->name + strlen(constant_kind.prefix));
}

static bool retreat(struct kernel_info *kernel)
{
    if (!kernel->can_fix_scalars)
        return false;
    if (kernel->plain_c)
        kernel->can_fix_scalars = false;
    kernel->plain_c = true;
    return true;
}

const struct knob_kind constant_kind = {
    .name = "constant",
    .prefix = "constant:",
    .job_key = "specialize",
    .assumes = true,
    .find = find,
    .why_not = why_not,
    .apply = apply,
    .explain = explain,
    .retreat = retreat,
};
