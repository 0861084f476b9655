/* Images and samplers. */
#include "common/job/read/reader.h"

#include <CL/cl.h>

/* Leaves `*word` as it is if the object lacks the key. */
static bool read_image_word(struct reader *reader, const json_t *object, const char *place, const char *key,
                            const char *what, const struct image_word *words, const struct image_word **word)
{
    const json_t *json = json_object_get(object, key);
    const char *names[IMAGE_MAX_WORDS] = {0};
    for (size_t i = 0; words[i].name; i++)
        names[i] = words[i].name;
    size_t index = *word - words;
    if (json && !read_word(reader, json, place_of_key(reader, place, key), what, names, &index))
        return false;
    *word = &words[index];
    return true;
}

static bool read_order(struct reader *reader, const json_t *object, const char *place, struct arg *arg)
{
    const struct image_word *order = channel_orders;
    while (order->lanes != arg->type.lane_count)
        order++;
    if (!read_image_word(reader, object, place, "channels", "channel order", channel_orders, &order))
        return false;
    if (order->lanes != arg->type.lane_count)
        return REFUSE(reader, place_of_key(reader, place, "channels"),
                      "%s needs a type with %zu lanes, but %s has %zu", order->name, order->lanes,
                      arg->type.name, arg->type.lane_count);
    arg->image.channel_order = order->number;
    return true;
}

static bool read_flag(struct reader *reader, const json_t *object, const char *place, const char *key,
                      bool *out)
{
    const json_t *json = json_object_get(object, key);
    return !json || read_bool(reader, json, place_of_key(reader, place, key), out);
}

static bool read_shape(struct reader *reader, json_t *object, const char *place, struct arg *arg)
{
    json_t *sizes = json_object_get(object, "image");
    const char *sizes_place = place_of_key(reader, place, "image");
    bool is_array = false, is_buffer = false;
    if (!read_flag(reader, object, place, "array", &is_array) ||
        !read_flag(reader, object, place, "buffer", &is_buffer))
        return false;
    arg->image.dims = list_size(sizes);
    arg->image.shape = image_shape_with(arg->image.dims, is_array, is_buffer);
    if (arg->image.shape)
        return read_sizes(reader, sizes, sizes_place, arg->image.size);
    if (is_buffer)
        return REFUSE(reader, sizes_place, "an image on a buffer is [width], and no array");
    if (is_array)
        return REFUSE(reader, sizes_place,
                      "an array of images is [width, layers] or [width, height, layers]");
    return REFUSE(reader, sizes_place, "expected [width], [width, height] or [width, height, depth]");
}

bool read_arg_image(struct reader *reader, json_t *object, const char *place, struct arg *arg)
{
    if (!read_shape(reader, object, place, arg))
        return false;

    enum scalar scalar = arg->type.lanes[0].scalar;
    size_t lanes = arg->type.lane_count;
    if (arg->type.is_struct || lanes == 3 || lanes > 4 || !channel_types[scalar].plain)
        return REFUSE(reader, place_of_key(reader, place, "type"),
                      "a pixel cannot be %s; use 1, 2 or 4 lanes of at most 32 bits", arg->type.name);
    const char *normalized_place = place_of_key(reader, place, "normalized");
    if (!read_flag(reader, object, place, "normalized", &arg->image.normalized))
        return false;
    arg->image.channel_type =
        arg->image.normalized ? channel_types[scalar].normalized : channel_types[scalar].plain;
    if (!arg->image.channel_type)
        return REFUSE(reader, normalized_place, "applies to 8-bit and 16-bit integers, not to %s",
                      arg->type.name);
    return read_order(reader, object, place, arg);
}

bool read_arg_sampler(struct reader *reader, json_t *object, const char *place, struct arg *arg)
{
    json_t *json = json_object_get(object, "sampler");
    place = place_of_key(reader, place, "sampler");
    if (!read_object(reader, json, place, WORDS("normalized", "addressing", "filter")))
        return false;
    const struct image_word *addressing = sampler_addressings, *filter = sampler_filters;
    if (!read_flag(reader, json, place, "normalized", &arg->sampler.normalized))
        return false;
    if (!read_image_word(reader, json, place, "addressing", "addressing mode", sampler_addressings,
                         &addressing) ||
        !read_image_word(reader, json, place, "filter", "filter", sampler_filters, &filter))
        return false;

    arg->type.name = "sampler_t";
    arg->sampler.addressing = addressing->number;
    arg->sampler.filter = filter->number;
    bool repeats =
        arg->sampler.addressing == CL_ADDRESS_REPEAT || arg->sampler.addressing == CL_ADDRESS_MIRRORED_REPEAT;
    if (repeats && !arg->sampler.normalized)
        return REFUSE(reader, place, "OpenCL repeats only normalized coordinates; add \"normalized\": true");
    return true;
}
