/* Each hash is of a description of what the job means, so that the way it was written plays no part. Any
 * change to a description orphans what users have stored. */
#include "common/job/identity.h"

#include "common/source/environment.h"
#include "common/source/flags.h"

static void add_text(struct buf *out, const char *text)
{
    buf_printf(out, "%zu'%s ", strlen(text), text);
}

static void add_exprs(struct buf *out, const struct expr *const *exprs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (exprs[i])
            expr_describe(exprs[i], out);
        buf_puts(out, ";");
    }
}

/* These belong to the key, since a program that builds the same source without them has another kernel. */
static void add_macros(struct buf *out, const struct job *job)
{
    AUTO_JSON *macros = JSON("{}");
    for (size_t i = 0; i < job->macro_count; i++) {
        AUTO_BUF value = {0};
        expr_describe(job->macros[i].value, &value);
        json_object_set_new(macros, job->macros[i].name, json_from_text(buf_text(&value)));
    }
    if (job->macro_count)
        buf_printf(out, "macros %s", hash_json(macros).hex);
}

struct hash identity_key(const struct job *job)
{
    AUTO_BUF out = {0};
    add_text(&out, job->source->hash.hex);
    add_text(&out, job->kernel);
    add_text(&out, job->options);
    if (job->environment)
        add_text(&out, hash_json(job->environment).hex);
    add_macros(&out, job);
    return hash_bytes(out.data, out.size);
}

bool job_key_is_complete(const struct job *job, struct error *err)
{
    AUTO(free) char *added = environment_flags(job->environment, NULL);
    return flags_name_no_files(job->options, err) &&
           (flags_name_no_files(added, err) || FAIL_AT(err, "in the driver's environment variables"));
}

static void add_arg(struct buf *out, const struct arg *arg)
{
    buf_printf(out, "\narg %d %d %zu ", arg->kind, arg->check, arg->type.size);
    add_text(out, arg->name);
    for (size_t i = 0; i < arg->type.lane_count; i++)
        buf_printf(out, "%s@%zu ", scalar_name(arg->type.lanes[i].scalar), arg->type.lanes[i].offset);
    add_exprs(out, &arg->count, 1);
    if (arg->values)
        add_exprs(out, arg->values, arg->type.lane_count);
    if (arg->bytes)
        buf_add(out, arg->bytes, arg->type.size);
    if (arg->kind == ARG_IMAGE) {
        add_exprs(out, arg->image.size, arg->image.dims);
        buf_printf(out, "%u %u", arg->image.channel_order, arg->image.channel_type);
        if (arg->image.shape->is_array || arg->image.shape->is_buffer)
            add_text(out, arg->image.shape->type_name);
    }
    if (arg->kind == ARG_SAMPLER)
        buf_printf(out, "%d %u %u", arg->sampler.normalized, arg->sampler.addressing, arg->sampler.filter);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct parameter *)a)->name, ((const struct parameter *)b)->name);
}

static void add_baseline(struct buf *out, const struct job *job)
{
    AUTO(free) struct parameter *sorted = mem_dup(job->parameters, job->parameter_count * sizeof *sorted);
    qsort(sorted, job->parameter_count, sizeof *sorted, by_name);
    for (size_t i = 0; i < job->parameter_count; i++) {
        buf_printf(out, "\nparameter %d %s", sorted[i].visible, sorted[i].is_macro ? "" : "no macro ");
        add_text(out, sorted[i].name);
        if (sorted[i].baseline_expr)
            add_exprs(out, &sorted[i].baseline_expr, 1);
        else
            value_print(sorted[i].values[sorted[i].baseline], out);
    }
}

struct hash identity_shape(const struct job *job)
{
    AUTO_BUF out = {0};
    buf_printf(&out, "tolerance %s %s\n", value_show(value_real(job->relative_tolerance)).text,
               value_show(value_real(job->absolute_tolerance)).text);
    if (job->exact)
        buf_puts(&out, "exact\n");
    if (job->captured)
        buf_puts(&out, "captured\n");
    if (job->objective != OBJECTIVE_TIME)
        buf_printf(&out, "objective %s\n", objective_names[job->objective]);
    add_exprs(&out, job->global, 3);
    add_exprs(&out, job->local, 3);
    add_exprs(&out, job->offset, 3);
    for (size_t i = 0; i < job->arg_count; i++)
        add_arg(&out, &job->args[i]);
    add_baseline(&out, job);
    return hash_bytes(out.data, out.size);
}

static void add_fill(struct buf *out, const struct fill *fill, const json_t *data)
{
    buf_printf(out, "\nfill %d ", fill->kind);
    add_exprs(out, (const struct expr *[]){fill->value, fill->min, fill->max}, 3);
    if (fill->file) {
        /* The ending decides how the contents are read; the rest of the name does not matter. */
        const char *contents = json_get_text(data, fill->file);
        buf_printf(out, "%d ", str_ends(fill->file, ".npy"));
        add_text(out, contents ? contents : fill->file);
    }
}

struct hash job_fingerprint(const struct job *job, const json_t *data)
{
    AUTO_BUF out = {0};
    add_text(&out, job->shape.hex);
    for (size_t i = 0; i < job->arg_count; i++) {
        add_fill(&out, &job->args[i].fill, data);
        add_fill(&out, &job->args[i].expect, data);
    }
    for (const struct job_sample *sample = job->samples + 1; sample < job->samples + job->sample_count;
         sample++)
        buf_printf(&out, "\nsample %a %s %s", sample->weight, hash_json(sample->problem).hex,
                   job_fingerprint(sample->job, data).hex);
    return hash_bytes(out.data, out.size);
}
