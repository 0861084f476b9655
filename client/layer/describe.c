#include "client/layer/describe.h"

#include "client/layer/objects.h"
#include "common/base/text.h"
#include "common/type/image.h"

static json_t *describe_buffer(struct content *content)
{
    clGetMemObjectInfo(content->memory, CL_MEM_SIZE, sizeof content->size, &content->size, NULL);
    return content->size ? json_integer((json_int_t)content->size) : NULL;
}

static json_t *describe_image(struct content *content)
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
    const struct image_shape *shape = ocl_image_sizes(content->memory, content->region);
    json_t *sizes = json_array();
    content->size = pixel;
    for (size_t i = 0; i < COUNT(content->region); i++) {
        if (i < shape->dims)
            json_array_append_new(sizes, json_integer((json_int_t)content->region[i]));
        else
            content->region[i] = 1;
        content->size *= content->region[i];
    }
    return JSON("{s:s, s:o, s:o*, s:o*, s:b, s:s}", "type", type, "image", sizes, "array",
                shape->is_array ? json_true() : NULL, "buffer", shape->is_buffer ? json_true() : NULL,
                "normalized", channel_types[scalar].normalized == channel, "channels", order);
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
        json_object_set_new(arg, "image", describe_image(&content));
    PUSH(out->contents, out->content_count) = content;
    return content.size;
}

bool describe_args(const struct kernel *kernel, struct description *out, struct error *err)
{
    out->args = json_array();
    for (size_t i = 0; i < kernel->function->arg_count; i++) {
        const struct given *given = &kernel->args[i];
        if (!given->is_set)
            return FAIL(err, ERR_FAILED, "argument %zu is not set", i);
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
