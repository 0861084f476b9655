#include "client/layer/describe.h"

#include "common/base/text.h"
#include "common/job/image.h"

/* One argument, as declared and as given. */
struct subject {
    size_t index;
    const char *name, *type, *space;
    const struct given *given;
    struct description *description;
    struct arena *arena;
};

/* As ocl_kernel_args gives them; NULL unless the driver tells of every one. */
static json_t *declarations_of(cl_kernel kernel)
{
    struct error ignored;
    AUTO_JSON *declared = ocl_kernel_args(kernel, &ignored);
    for (size_t i = 0; i < json_array_size(declared); i++) {
        const json_t *arg = json_array_get(declared, i);
        const char *name = json_get_text(arg, "name");
        if (!*name || strchr(name, '/') || !*json_get_text(arg, "type") || !*json_get_text(arg, "space"))
            return NULL;
    }
    return TAKE(declared);
}

static cl_kernel make_probe(const struct routine *routine, cl_device_id device, struct error *err)
{
    struct program *program = routine->program;
    if (!program->probe) {
        AUTO(free) char *options =
            str_format("%s -cl-kernel-arg-info -w", json_get_text(program->origin, "options"));
        struct ocl_source source = {.text = json_get_text(program->origin, "source"), .options = options};
        cl_program built = ocl_build(program->context, device, &source, err), none = NULL;
        if (!built)
            return NULL;
        if (!atomic_compare_exchange_strong(&program->probe, &none, built))
            clReleaseProgram(built);
    }
    return ocl_kernel(program->probe, routine->name, err);
}

/* A typedef or a struct is taken as bytes, and so must come out exactly the same. */
static struct type element_type(const struct subject *arg)
{
    struct type type;
    AUTO(free) char *name = mem_dup(arg->type, strcspn(arg->type, "*"));
    if (!type_from_name(arg->arena, name, &type))
        type_from_name(arg->arena, "uchar", &type);
    return type;
}

static json_t *describe_block(const struct subject *arg, const char *key, size_t *size)
{
    struct type type = element_type(arg);
    if (*size % type.size)
        type_from_name(arg->arena, scalar_name(type.lanes[0].scalar), &type);
    *size -= *size % type.size;
    return JSON("{s:s, s:I}", "type", type.name, key, (json_int_t)(*size / type.size));
}

static json_t *describe_buffer(const struct subject *arg, cl_mem memory)
{
    struct content content = {arg->index, memory};
    cl_mem_object_type kind = 0;
    clGetMemObjectInfo(memory, CL_MEM_TYPE, sizeof kind, &kind, NULL);
    clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof content.size, &content.size, NULL);
    AUTO_JSON *json = describe_block(arg, "count", &content.size);
    PUSH(arg->description->contents, arg->description->content_count) = content;
    return kind == CL_MEM_OBJECT_BUFFER && content.size ? TAKE(json) : NULL;
}

static json_t *describe_image(const struct subject *arg, cl_mem memory, size_t dims)
{
    struct content content = {arg->index, memory, .region = {1, 1, 1}};
    cl_image_format format = {0};
    size_t pixel = 0;
    clGetImageInfo(memory, CL_IMAGE_FORMAT, sizeof format, &format, NULL);
    clGetImageInfo(memory, CL_IMAGE_ELEMENT_SIZE, sizeof pixel, &pixel, NULL);
    cl_channel_type channel = format.image_channel_data_type;
    enum scalar scalar = 0;
    while (scalar < SCALAR_KINDS && channel_types[scalar].plain != channel &&
           channel_types[scalar].normalized != channel)
        scalar++;
    const char *order = image_word_name(channel_orders, format.image_channel_order);
    if (!order || scalar == SCALAR_KINDS)
        return NULL;
    size_t lanes = pixel / scalar_size(scalar);
    AUTO(free) char *type = str_format(lanes > 1 ? "%s%zu" : "%s", scalar_name(scalar), lanes);
    json_t *sizes = json_array();
    content.size = pixel;
    for (size_t i = 0; i < dims; i++) {
        clGetImageInfo(memory, CL_IMAGE_WIDTH + i, sizeof(size_t), &content.region[i], NULL);
        json_array_append_new(sizes, json_integer((json_int_t)content.region[i]));
        content.size *= content.region[i];
    }
    PUSH(arg->description->contents, arg->description->content_count) = content;
    return JSON("{s:s, s:o, s:b, s:s}", "type", type, "image", sizes, "normalized",
                channel_types[scalar].normalized == channel, "channels", order);
}

static json_t *describe_sampler(cl_sampler sampler)
{
    cl_bool normalized = CL_FALSE;
    cl_addressing_mode addressing = 0;
    cl_filter_mode filter = 0;
    clGetSamplerInfo(sampler, CL_SAMPLER_NORMALIZED_COORDS, sizeof normalized, &normalized, NULL);
    clGetSamplerInfo(sampler, CL_SAMPLER_ADDRESSING_MODE, sizeof addressing, &addressing, NULL);
    clGetSamplerInfo(sampler, CL_SAMPLER_FILTER_MODE, sizeof filter, &filter, NULL);
    const char *addressing_name = image_word_name(sampler_addressings, addressing);
    const char *filter_name = image_word_name(sampler_filters, filter);
    return addressing_name && filter_name ? JSON("{s:{s:b, s:s, s:s}}", "sampler", "normalized", normalized,
                                                 "addressing", addressing_name, "filter", filter_name)
                                          : NULL;
}

static json_t *describe_value(const struct subject *arg)
{
    struct type type;
    bool is_known = type_from_name(arg->arena, arg->type, &type) && type.size == arg->given->size;
    AUTO(free) char *hex = text_to_hex(arg->given->bytes, arg->given->size);
    return JSON("{s:s*, s:{s:s}}", "type", is_known ? type.name : NULL, "value", "bytes", hex);
}

/* NULL if no job can have it. */
static json_t *describe_arg(const struct subject *arg, bool is_null)
{
    size_t size = arg->given->size;
    if (str_eq(arg->space, "local"))
        return describe_block(arg, "local", &size);
    bool is_sampler = str_eq(arg->type, "sampler_t");
    if (is_null || str_eq(arg->type, "queue_t"))
        return NULL;
    if (str_eq(arg->space, "private") && !is_sampler && !str_starts(arg->type, "image"))
        return describe_value(arg);
    void *handle;
    memcpy(&handle, arg->given->bytes, sizeof handle);
    if (!handle || size != sizeof handle)
        return NULL;
    if (is_sampler)
        return describe_sampler(handle);
    if (str_eq(arg->type, "image2d_t") || str_eq(arg->type, "image3d_t"))
        return describe_image(arg, handle, str_eq(arg->type, "image3d_t") ? 3 : 2);
    return describe_buffer(arg, handle);
}

bool describe_args(const struct kernel *kernel, cl_device_id device, struct description *out,
                   struct error *err)
{
    AUTO_ARENA arena = {0};
    out->args = json_array();
    AUTO_JSON *declared = declarations_of(kernel->registered.handle);
    if (!declared) {
        AUTO(clReleaseKernel) cl_kernel probe = make_probe(kernel->routine, device, err);
        if (!probe)
            return FAIL_AT(err, "its source does not build by itself");
        declared = declarations_of(probe);
    }
    if (json_array_size(declared) != kernel->routine->arg_count)
        return FAIL(err, ERR_FAILED, "the driver does not tell its arguments' types");
    for (size_t i = 0; i < kernel->routine->arg_count; i++) {
        const json_t *declaration = json_array_get(declared, i);
        struct subject arg = {i,
                              json_get_text(declaration, "name"),
                              json_get_text(declaration, "type"),
                              json_get_text(declaration, "space"),
                              &kernel->args[i],
                              out,
                              &arena};
        if (!arg.given->is_set)
            return FAIL(err, ERR_FAILED, "argument %zu is not set", i);
        AUTO_JSON *parts = describe_arg(&arg, kernel->slots[i].is_null);
        if (!parts)
            return FAIL(err, ERR_FAILED, "`%s %s` is NULL, or of a kind that no job can have", arg.type,
                        arg.name);
        json_t *json = JSON("{s:s}", "name", arg.name);
        json_object_update(json, parts);
        json_array_append_new(out->args, json);
    }
    return true;
}

void description_clear(struct description *description)
{
    json_decref(description->args);
    free(description->contents);
}
