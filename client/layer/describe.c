#include "client/layer/describe.h"

#include "client/layer/objects.h"
#include "common/base/text.h"
#include "common/type/image.h"

static json_t *describe_buffer(struct content *content)
{
    clGetMemObjectInfo(content->memory, CL_MEM_SIZE, sizeof content->size, &content->size, NULL);
    return content->size ? json_integer((json_int_t)content->size) : NULL;
}

static json_t *describe_image(struct content *content, size_t dims)
{
    cl_image_format format = {0};
    size_t pixel = 0;
    clGetImageInfo(content->memory, CL_IMAGE_FORMAT, sizeof format, &format, NULL);
    clGetImageInfo(content->memory, CL_IMAGE_ELEMENT_SIZE, sizeof pixel, &pixel, NULL);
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
    content->size = pixel;
    content->region[2] = 1;
    for (size_t i = 0; i < dims; i++) {
        clGetImageInfo(content->memory, CL_IMAGE_WIDTH + i, sizeof(size_t), &content->region[i], NULL);
        json_array_append_new(sizes, json_integer((json_int_t)content->region[i]));
        content->size *= content->region[i];
    }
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
    if (!addressing_name || !filter_name)
        return NULL;
    return JSON("{s:b, s:s, s:s}", "normalized", normalized, "addressing", addressing_name, "filter",
                filter_name);
}

/* False if no job can have it. */
static bool describe_object(enum object_kind kind, void *handle, size_t index, json_t *arg,
                            struct description *out)
{
    if (kind == OBJECT_OTHER_MEMORY)
        return false;
    if (kind == OBJECT_SAMPLER)
        return json_object_set_new(arg, "sampler", describe_sampler(handle)) == 0;
    struct content content = {index, handle};
    if (kind == OBJECT_BUFFER)
        json_object_set_new(arg, "buffer", describe_buffer(&content));
    else
        json_object_set_new(arg, "image", describe_image(&content, kind == OBJECT_IMAGE_3D ? 3 : 2));
    PUSH(out->contents, out->content_count) = content;
    return content.size;
}

/* NULL may be a buffer, a __local size or a number. Some drivers tell which, and so spare a capture that
 * could never become a job. */
static bool may_be_usable(const struct kernel *kernel, size_t index, struct error *err)
{
    static const cl_mem none;
    const struct given *given = &kernel->args[index];
    if (given->size != sizeof none || memcmp(given->bytes, &none, sizeof none) != 0)
        return true;
    AUTO_JSON *args = ocl_kernel_args(kernel->registered.handle, err);
    const json_t *arg = json_array_get(args, index);
    const char *space = json_get_text(arg, "space");
    return (!str_eq(space, "global") && !str_eq(space, "constant")) ||
           FAIL(err, ERR_FAILED, "`%s %s` is NULL", json_get_text(arg, "type"), json_get_text(arg, "name"));
}

bool describe_args(const struct kernel *kernel, struct description *out, struct error *err)
{
    out->args = json_array();
    for (size_t i = 0; i < kernel->function->arg_count; i++) {
        const struct given *given = &kernel->args[i];
        if (!given->is_set)
            return FAIL(err, ERR_FAILED, "argument %zu is not set", i);
        if (!may_be_usable(kernel, i, err))
            return false;
        AUTO(free) char *hex = kernel->slots[i].is_null ? NULL : text_to_hex(given->bytes, given->size);
        json_t *arg = JSON("{s:I, s:s*}", "size", (json_int_t)given->size, "bytes", hex);
        json_array_append_new(out->args, arg);
        void *handle = NULL;
        enum object_kind kind = object_given(given, &handle);
        if (kind != OBJECT_NONE && !describe_object(kind, handle, i, arg, out))
            return FAIL(err, ERR_FAILED,
                        "argument %zu is a pipe, an image or a sampler of a kind that no job can have", i);
    }
    return true;
}

void description_clear(struct description *description)
{
    json_decref(description->args);
    free(description->contents);
}
