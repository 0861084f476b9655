#include "daemon/check/signature.h"

static const char *const keys[] = {[ARG_VALUE] = "value",
                                   [ARG_BUFFER] = "count",
                                   [ARG_LOCAL] = "local",
                                   [ARG_IMAGE] = "image",
                                   [ARG_SAMPLER] = "sampler"};

static const char *field(const json_t *arg, const char *key)
{
    const char *text = json_get_text(arg, key);
    return text ? text : "";
}

static enum arg_kind kind_of(const json_t *arg)
{
    const char *type = field(arg, "type"), *space = field(arg, "space");
    if (str_starts(type, "image") && !strchr(type, '*') && !str_eq(space, "local") &&
        (str_ends(type, "d_t") || str_ends(type, "_array_t") || str_ends(type, "_buffer_t")))
        return ARG_IMAGE;
    if (str_eq(type, "sampler_t"))
        return ARG_SAMPLER;
    return str_eq(space, "private") ? ARG_VALUE : str_eq(space, "local") ? ARG_LOCAL : ARG_BUFFER;
}

static void print_arg(const json_t *arg, struct buf *out)
{
    enum arg_kind kind = kind_of(arg);
    if (kind == ARG_BUFFER || kind == ARG_LOCAL)
        buf_printf(out, "__%s ", field(arg, "space"));
    buf_printf(out, "%s %s", field(arg, "type"), field(arg, "name"));
}

/* A typedef or a struct cannot be judged by its name; a value's size is checked when it is set. A buffer may
 * be given in scalars where the kernel reads vectors of them, and the sign of an integer is only a reading of
 * it. */
static bool types_agree(const struct arg *arg, const char *declared)
{
    if (arg->kind == ARG_IMAGE)
        return str_eq(declared, arg->image.dims == 3 ? "image3d_t" : "image2d_t");
    AUTO_ARENA arena = {0};
    AUTO(free) char *name = mem_dup(declared, strcspn(declared, "*"));
    struct type type;
    if (arg->kind == ARG_SAMPLER || arg->type.is_struct || !type_from_name(&arena, name, &type))
        return true;
    enum scalar given = arg->type.lanes[0].scalar, wanted = type.lanes[0].scalar;
    return scalar_size(given) == scalar_size(wanted) && scalar_is_float(given) == scalar_is_float(wanted) &&
           (arg->kind != ARG_VALUE || type.size == arg->type.size);
}

static bool check_arg(const struct job *job, size_t index, const json_t *args, json_t *notes,
                      struct error *err)
{
    const struct arg *arg = &job->args[index];
    const json_t *real = json_array_get(args, index);
    if (!*field(real, "space"))
        return true;
    AUTO_BUF text = {0};
    print_arg(real, &text);
    if (arg->is_named && *field(real, "name") && !str_eq(field(real, "name"), arg->name)) {
        for (size_t other = 0; other < json_array_size(args); other++)
            if (str_eq(field(json_array_get(args, other), "name"), arg->name))
                return FAIL(err, ERR_BAD_JOB,
                            "%s: args[%zu]: %s is the kernel's argument %zu, and here it has `%s`: "
                            "list them in the kernel's order",
                            job->name, index, arg->name, other, text.data);
        json_array_append_new(notes, json_sprintf("args[%zu] is named %s, and the kernel calls it %s", index,
                                                  arg->name, field(real, "name")));
    }
    /* Some drivers report no type for a module's arguments, and then an image looks like a buffer. */
    if (!*field(real, "type"))
        return true;
    if (kind_of(real) != arg->kind)
        return FAIL(err, ERR_BAD_JOB, "%s: args[%zu]: the kernel has `%s`, so %s needs \"%s\", not \"%s\"",
                    job->name, index, text.data, arg->name, keys[kind_of(real)], keys[arg->kind]);
    if (!types_agree(arg, field(real, "type")))
        return FAIL(err, ERR_BAD_JOB, "%s: args[%zu]: the job gives %s as %s%s, and the kernel has `%s`",
                    job->name, index, arg->name,
                    arg->kind != ARG_IMAGE ? ""
                    : arg->image.dims == 3 ? "a 3D image of "
                                           : "a 2D image of ",
                    arg->type.name, text.data);
    return true;
}

bool signature_check(const struct job *job, const json_t *args, json_t *notes, struct error *err)
{
    if (json_array_size(args) != job->arg_count) {
        AUTO_BUF text = {0};
        for (size_t i = 0; i < json_array_size(args); i++) {
            buf_puts(&text, i ? ", " : "");
            print_arg(json_array_get(args, i), &text);
        }
        return FAIL(err, ERR_BAD_JOB, "%s: args: the job has %zu, and the kernel takes %zu arguments: %s(%s)",
                    job->name, job->arg_count, json_array_size(args), job->kernel, buf_text(&text));
    }
    for (size_t i = 0; i < job->arg_count; i++)
        if (!check_arg(job, i, args, notes, err))
            return false;
    return true;
}
