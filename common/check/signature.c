#include "common/check/signature.h"

#include "common/check/lanes.h"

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
    if (str_eq(space, "private"))
        return ARG_VALUE;
    return str_eq(space, "local") ? ARG_LOCAL : ARG_BUFFER;
}

static void print_arg(const json_t *arg, struct buf *out)
{
    enum arg_kind kind = kind_of(arg);
    if (kind == ARG_BUFFER || kind == ARG_LOCAL)
        buf_printf(out, "__%s ", field(arg, "space"));
    buf_printf(out, "%s %s", field(arg, "type"), field(arg, "name"));
}

/* NULL where the reader could not tell. */
static const struct arg_facts *facts_of(const struct job *job, const struct facts *facts, size_t index)
{
    if (!facts || facts->arg_count != job->arg_count || facts->args[index].is_unsupported)
        return NULL;
    return &facts->args[index];
}

/* One argument, as the job, the driver and the reader have it. */
struct subject {
    size_t index;
    const struct arg *arg;
    const json_t *reported;
    const struct arg_facts *facts; /* or NULL */
    const char *text;              /* its declaration */
    json_t *notes;
};

static bool check_name(const struct subject *subject, const json_t *args, struct error *err)
{
    const struct arg *arg = subject->arg;
    const char *name = field(subject->reported, "name");
    if (!arg->is_named || !*name || str_eq(name, arg->name))
        return true;
    for (size_t other = 0; other < json_array_size(args); other++)
        if (str_eq(field(json_array_get(args, other), "name"), arg->name))
            return FAIL(
                err, ERR_BAD_JOB,
                "%s is the kernel's argument %zu, and here it has `%s`: list them in the kernel's order",
                arg->name, other, subject->text);
    json_array_append_new(subject->notes, json_sprintf("args[%zu] is named %s, and the kernel calls it %s",
                                                       subject->index, arg->name, name));
    return true;
}

static bool check_shape(const struct subject *subject, struct error *err)
{
    const struct arg *arg = subject->arg;
    const struct image_shape *shape =
        image_shape_declared(subject->facts ? subject->facts->declared : field(subject->reported, "type"));
    if (shape == arg->image.shape)
        return true;
    AUTO_BUF advice = {0};
    if (shape)
        buf_printf(&advice, ": give %zu size%s%s%s", shape->dims, shape->dims > 1 ? "s" : "",
                   shape->is_array ? " and \"array\": true" : "",
                   shape->is_buffer ? " and \"buffer\": true" : "");
    const struct image_shape *given = arg->image.shape;
    return FAIL(err, ERR_BAD_JOB, "the job gives %s as a %zuD image%s%s of %s, and the kernel has `%s`%s",
                arg->name, given->dims - given->is_array, given->is_array ? " array" : "",
                given->is_buffer ? " buffer" : "", arg->type.name, subject->text, buf_text(&advice));
}

static bool check_kind(const struct subject *subject, struct error *err)
{
    const struct arg *arg = subject->arg;
    const struct arg_facts *facts = subject->facts;
    enum arg_kind kind = facts ? facts->kind : kind_of(subject->reported);
    if (kind != arg->kind)
        return FAIL(err, ERR_BAD_JOB, "the kernel has `%s`, so %s needs \"%s\", not \"%s\"", subject->text,
                    arg->name, keys[kind], keys[arg->kind]);
    return kind != ARG_IMAGE || check_shape(subject, err);
}

/* For one of OpenCL C's own types. A buffer may be given in scalars where the kernel reads vectors of them,
 * and the sign of an integer is only a reading of it. */
static bool check_plain_type(const struct subject *subject, const struct type *real, struct error *err)
{
    const struct arg *arg = subject->arg;
    enum scalar given = arg->type.lanes[0].scalar, wanted = real->lanes[0].scalar;
    if (scalar_size(given) == scalar_size(wanted) && scalar_is_float(given) == scalar_is_float(wanted) &&
        (arg->kind != ARG_VALUE || real->size == arg->type.size))
        return true;
    return FAIL(err, ERR_BAD_JOB, "the job gives %s as %s, and the kernel has `%s`", arg->name,
                arg->type.name, subject->text);
}

/* Two slips are never another reading of the same bytes: floating numbers of the wrong width, and a struct
 * that lacks a field. Either puts every element after the first in the wrong place. */
static bool is_slip(const struct type *given, const struct type *real)
{
    enum scalar a = given->lanes[0].scalar, b = real->lanes[0].scalar;
    if (scalar_is_float(a) && scalar_is_float(b) && a != b && lanes_are_all(given, a) &&
        lanes_are_all(real, b))
        return true;
    return given->field_count > 1 && real->field_count && given->size < real->size;
}

static bool is_compared_by_element(const struct arg *arg)
{
    return arg->kind == ARG_BUFFER && !arg->is_null && arg->check == CHECK_ELEMENTS;
}

/* For a typedef or a struct. */
static bool check_real_type(const struct subject *subject, struct error *err)
{
    const struct arg *arg = subject->arg;
    const struct arg_facts *facts = subject->facts;
    if (arg->kind == ARG_VALUE && facts->size && facts->size != arg->type.size)
        return FAIL(err, ERR_BAD_JOB,
                    "%s has %zu bytes, and the kernel's argument has another size: `%s` has %zu", arg->name,
                    arg->type.size, subject->text, facts->size);
    AUTO_ARENA arena = {0};
    struct type real;
    if (arg->bytes || !type_from_json(&arena, facts->type, &real) ||
        lanes_match(&arg->type, &real) != LANES_DIFFER)
        return true;
    AUTO(free) char *spelled = json_compact(facts->type);
    if (is_slip(&arg->type, &real))
        return FAIL(
            err, ERR_BAD_JOB,
            "the job gives %s as %s of %zu bytes, and the kernel has `%s`, of %zu: its \"type\" is %s",
            arg->name, arg->type.name, arg->type.size, subject->text, real.size, spelled);
    if (arg->kind != ARG_LOCAL)
        json_array_append_new(
            subject->notes,
            json_sprintf("the job gives %s as %s, and the kernel has `%s`, whose \"type\" is %s%s", arg->name,
                         arg->type.name, subject->text, spelled,
                         is_compared_by_element(arg) ? ": it is compared as that" : ""));
    return true;
}

static bool check_type(const struct subject *subject, struct error *err)
{
    const struct arg *arg = subject->arg;
    if (arg->kind == ARG_IMAGE || arg->kind == ARG_SAMPLER)
        return true;
    AUTO_ARENA arena = {0};
    const char *declared = field(subject->reported, "type");
    AUTO(free) char *name = mem_dup(declared, strcspn(declared, "*"));
    struct type plain;
    if (!arg->type.is_struct && type_from_name(&arena, name, &plain))
        return check_plain_type(subject, &plain, err);
    return !subject->facts || check_real_type(subject, err);
}

static bool check_arg(const struct job *job, size_t index, const json_t *args, const struct facts *facts,
                      json_t *notes, struct error *err)
{
    struct subject subject = {index, &job->args[index], json_array_get(args, index),
                              facts_of(job, facts, index), .notes = notes};
    /* Some drivers report no type for a module's arguments, and then an image looks like a buffer. */
    bool has_space = *field(subject.reported, "space"),
         has_type = has_space && *field(subject.reported, "type");
    AUTO_BUF text = {0};
    if (!has_type && subject.facts)
        buf_printf(&text, "%s %s", subject.facts->declared, subject.facts->name);
    else
        print_arg(subject.reported, &text);
    subject.text = buf_text(&text);
    if (has_space && !check_name(&subject, args, err))
        return false;
    return (!has_type && !subject.facts) || (check_kind(&subject, err) && check_type(&subject, err));
}

bool signature_check(const struct job *job, const json_t *args, const struct facts *facts, json_t *notes,
                     struct error *err)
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
        if (!check_arg(job, i, args, facts, notes, err))
            return FAIL_AT(err, "%s: args[%zu]", job->name, i);
    return true;
}

json_t *signature_real_types(const struct job *job, const struct facts *facts)
{
    AUTO_ARENA arena = {0};
    json_t *types = json_object();
    for (size_t i = 0; i < job->arg_count; i++) {
        const struct arg *arg = &job->args[i];
        const struct arg_facts *known = facts_of(job, facts, i);
        struct type real;
        if (known && is_compared_by_element(arg) && type_from_json(&arena, known->type, &real) &&
            lanes_match(&arg->type, &real) != LANES_SAME)
            json_object_set(types, arg->name, known->type);
    }
    return types;
}
