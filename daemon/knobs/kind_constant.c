/* constant:n compiles the scalar n in, and assumes that a launch passes the same bytes. */
#include "common/base/text.h"
#include "daemon/knobs/kind.h"
#include "daemon/knobs/samples.h"

enum { MAX_CONSTANTS = 128 };

static bool is_integer(const struct type *type)
{
    for (size_t i = 0; i < type->lane_count; i++)
        if (scalar_is_float(type->lanes[i].scalar))
            return false;
    return true;
}

/* A compiler may fold or fuse around a constant, and checking one input does not show that it never matters.
 */
static const char *why_it_rounds(const struct grounds *grounds, size_t index)
{
    const struct arg_facts *facts = grounds_arg(grounds, index);
    if (!grounds->exact)
        return NULL;
    if (facts)
        return facts->rounds;
    return is_integer(&grounds->job->args[index].type)
               ? NULL
               : "it is a floating number, and the kernel could not be read";
}

/* Scalars that share one note. */
struct scalars {
    size_t list[JOB_MAX_ARGS], count;
};

/* Such as "a, b and c are". */
static char *as_subject(const struct job *job, const struct scalars *scalars)
{
    AUTO_BUF text = {0};
    for (size_t i = 0; i < scalars->count; i++) {
        if (i)
            buf_puts(&text, i + 1 < scalars->count ? ", " : " and ");
        buf_puts(&text, job->args[scalars->list[i]].name);
    }
    buf_puts(&text, scalars->count > 1 ? " are" : " is");
    return buf_take(&text);
}

static char *say_rounding(const struct grounds *grounds, const struct scalars *scalars)
{
    size_t first = scalars->list[0];
    AUTO(free) char *subject = as_subject(grounds->job, scalars),
                    *example = str_format(" (%s, for one)", grounds->job->args[first].name);
    return str_format("%s not compiled in without a tolerance, since that may change rounding%s: %s", subject,
                      scalars->count > 1 ? example : "", why_it_rounds(grounds, first));
}

static char *why_not(const struct grounds *grounds, const struct knob *knob)
{
    return why_it_rounds(grounds, knob->index) ? say_rounding(grounds, &(struct scalars){{knob->index}, 1})
                                               : NULL;
}

static bool find(struct knobs *knobs, struct error *err)
{
    (void)err;
    const struct kernel_info *kernel = &knobs->kernel;
    if (!kernel->rewrite || !rewrite_can_specialize(kernel->rewrite))
        return true;
    struct grounds grounds = grounds_of(kernel);
    AUTO(free) char *all_are_fixed = grounds_fix_all(&grounds);
    struct scalars differing = {0}, rounding = {0};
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
            differing.list[differing.count++] = i;
        } else if (!all_are_fixed && why_it_rounds(&grounds, i)) {
            rounding.list[rounding.count++] = i;
        } else {
            char *name = str_format("%s%s", constant_kind.prefix, arg->name);
            added += knobs_offer(knobs, knob_new_switch(knobs, &constant_kind, i, name));
        }
    }
    if (differing.count) {
        AUTO(free) char *subject = as_subject(kernel->job, &differing);
        knobs_note(knobs, str_format("%s not compiled in, since %s among the samples", subject,
                                     differing.count > 1 ? "they differ" : "it differs"));
    }
    if (rounding.count)
        knobs_note(knobs, say_rounding(&grounds, &rounding));
    return true;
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
