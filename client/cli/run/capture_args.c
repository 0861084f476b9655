#include "client/cli/run/capture_args.h"

#include "common/base/file.h"

#include <stdio.h>
#include <unistd.h>

/* One argument, as declared and as seen. */
struct subject {
    const struct arg_facts *declared;
    const json_t *seen;
    const char *name, *folder;
};

/* What a job says that a block of memory holds. */
struct layout {
    json_t *type; /* the holder's to free */
    size_t count, size;
};

/* Where the block ends in a part of an element, a vector goes by its lanes, and a struct by its bytes, since
 * it may be a header before something else. What no job's type fits is bytes too. */
static struct layout lay_out(const struct arg_facts *declared, size_t size)
{
    if (declared->type && declared->size && size % declared->size == 0)
        return (struct layout){json_incref(declared->type), size / declared->size, size};
    enum scalar scalar = SCALAR_UCHAR;
    type_lanes_named(json_string_value(declared->type), &scalar);
    size_t count = size / scalar_size(scalar);
    return (struct layout){JSON("s", scalar_name(scalar)), count, count * scalar_size(scalar)};
}

/* `size` is what to keep of each file, or 0 for all. */
static bool take_contents(const struct subject *subject, size_t size, json_t *arg, struct error *err)
{
    static const struct {
        const char *key, *ending;
    } files[] = {{"fill", ".bin"}, {"expect", ".expected.bin"}};
    for (size_t i = 0; i < COUNT(files); i++) {
        const char *saved = json_get_text(subject->seen, files[i].key);
        if (!saved)
            continue;
        AUTO(free) char *name = str_format("%s%s", subject->name, files[i].ending);
        AUTO(free) char *from = path_join(subject->folder, saved), *to = path_join(subject->folder, name);
        if ((size && truncate(from, (off_t)size) < 0) || rename(from, to) < 0)
            return FAIL_ERRNO(err, to);
        json_object_set_new(arg, files[i].key, JSON("{s:s}", "file", name));
    }
    return true;
}

static bool refuse(const struct subject *subject, const char *why, struct error *err)
{
    return FAIL(err, ERR_FAILED, "`%s %s` %s", subject->declared->declared, subject->name, why);
}

static bool is_null(const struct subject *subject)
{
    const char *hex = json_get_text(subject->seen, "bytes");
    return !hex || !hex[strspn(hex, "0")];
}

static bool refuse_handle(const struct subject *subject, struct error *err)
{
    if (is_null(subject))
        return refuse(subject, "is NULL", err);
    return refuse(subject, "was made by an extension, is already released, or is of another kind", err);
}

static bool add_block(const struct subject *subject, const char *key, size_t size, json_t *arg,
                      struct error *err)
{
    struct layout layout = lay_out(subject->declared, size);
    json_object_set_new(arg, "type", layout.type);
    json_object_set_new(arg, key, json_integer((json_int_t)layout.count));
    return layout.count ? take_contents(subject, layout.size, arg, err)
                        : refuse(subject, "is smaller than one number", err);
}

/* A job would take {"bytes": ...} for the value of that field. */
static bool has_field_named_bytes(const json_t *type)
{
    for (size_t i = 0; i < json_array_size(type); i++)
        if (str_eq(json_get_text(json_array_get(type, i), "name"), "bytes"))
            return true;
    return false;
}

static bool add_value(const struct subject *subject, json_t *arg, struct error *err)
{
    const struct arg_facts *declared = subject->declared;
    const char *hex = json_get_text(subject->seen, "bytes");
    if (!hex)
        return refuse_handle(subject, err);
    if (declared->type && 2 * declared->size == strlen(hex) && !has_field_named_bytes(declared->type))
        json_object_set(arg, "type", declared->type);
    json_object_set_new(arg, "value", JSON("{s:s}", "bytes", hex));
    return true;
}

static bool fill_arg(const struct subject *subject, json_t *arg, struct error *err)
{
    json_t *buffer = json_object_get(subject->seen, "buffer"),
           *image = json_object_get(subject->seen, "image"),
           *sampler = json_object_get(subject->seen, "sampler");
    if (subject->declared->is_unsupported)
        return refuse(subject, "is of a kind that no job can have", err);
    switch (subject->declared->kind) {
    case ARG_VALUE:
        return add_value(subject, arg, err);
    case ARG_LOCAL:
        return add_block(subject, "local", json_get_int(subject->seen, "size"), arg, err);
    case ARG_BUFFER:
        if (is_null(subject))
            return json_object_update_new(arg, JSON("{s:o, s:b}", "type", lay_out(subject->declared, 0).type,
                                                    "null", true)) == 0;
        return buffer ? add_block(subject, "count", json_integer_value(buffer), arg, err)
                      : refuse_handle(subject, err);
    case ARG_IMAGE:
        json_object_update(arg, image);
        return image ? take_contents(subject, 0, arg, err) : refuse_handle(subject, err);
    case ARG_SAMPLER:
        json_object_set(arg, "sampler", sampler);
        return sampler || refuse_handle(subject, err);
    }
    return refuse_handle(subject, err);
}

json_t *capture_args(const json_t *seen, const struct facts *facts, const char *folder, struct error *err)
{
    AUTO_JSON *args = json_array();
    for (size_t i = 0; i < facts->arg_count; i++) {
        /* It also names a file. */
        const char *given = facts->args[i].name;
        AUTO(free) char *name = *given && !strpbrk(given, "/.") ? str_dup(given) : str_format("arg%zu", i);
        json_t *arg = JSON("{s:s}", "name", name);
        json_array_append_new(args, arg);
        if (!fill_arg(&(struct subject){&facts->args[i], json_array_get(seen, i), name, folder}, arg, err))
            return NULL;
    }
    return TAKE(args);
}
