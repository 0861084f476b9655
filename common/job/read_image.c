/* Images and samplers. Only OpenCL's constants are used here, never a driver. */
#include "common/job/reader.h"

#include <CL/cl.h>

/* By scalar; 0 where OpenCL has none. */
static const struct {
    uint32_t plain, normalized;
} channel_types[SCALAR_KINDS] = {
    [SCALAR_CHAR] = {CL_SIGNED_INT8, CL_SNORM_INT8},
    [SCALAR_UCHAR] = {CL_UNSIGNED_INT8, CL_UNORM_INT8},
    [SCALAR_SHORT] = {CL_SIGNED_INT16, CL_SNORM_INT16},
    [SCALAR_USHORT] = {CL_UNSIGNED_INT16, CL_UNORM_INT16},
    [SCALAR_INT] = {CL_SIGNED_INT32},
    [SCALAR_UINT] = {CL_UNSIGNED_INT32},
    [SCALAR_HALF] = {CL_HALF_FLOAT},
    [SCALAR_FLOAT] = {CL_FLOAT},
};

/* The first with each number of lanes is the default for it. */
static const struct {
    const char *name;
    uint32_t order;
    size_t lanes;
} orders[] = {
    {"R", CL_R, 1},
    {"A", CL_A, 1},
    {"INTENSITY", CL_INTENSITY, 1},
    {"LUMINANCE", CL_LUMINANCE, 1},
    {"DEPTH", CL_DEPTH, 1},
    {"RG", CL_RG, 2},
    {"RA", CL_RA, 2},
    {"RGBA", CL_RGBA, 4},
    {"BGRA", CL_BGRA, 4},
    {"ARGB", CL_ARGB, 4},
    {"ABGR", CL_ABGR, 4},
    {"sRGBA", CL_sRGBA, 4},
    {"sBGRA", CL_sBGRA, 4},
};

static bool read_order(struct reader *reader, const json_t *json, const char *place, struct arg *arg)
{
    const char *names[COUNT(orders) + 1] = {0};
    size_t index = 0;
    for (size_t i = COUNT(orders); i-- > 0;) {
        names[i] = orders[i].name;
        if (orders[i].lanes == arg->type.lane_count)
            index = i;
    }
    if (json && !read_word(reader, json, place, "channel order", names, &index))
        return false;
    if (orders[index].lanes != arg->type.lane_count)
        return REFUSE(reader, place, "%s needs a type with %zu lanes, but %s has %zu", names[index],
                      orders[index].lanes, arg->type.name, arg->type.lane_count);
    arg->image.channel_order = orders[index].order;
    return true;
}

bool read_arg_image(struct reader *reader, json_t *object, const char *place, struct arg *arg)
{
    json_t *sizes = json_object_get(object, "image"), *normalized = json_object_get(object, "normalized");
    const char *sizes_place = place_of_key(reader, place, "image");
    arg->image.dims = list_size(sizes);
    if (arg->image.dims != 2 && arg->image.dims != 3)
        return REFUSE(reader, sizes_place, "expected [width, height] or [width, height, depth]");
    if (!read_sizes(reader, sizes, sizes_place, arg->image.size))
        return false;

    enum scalar scalar = arg->type.lanes[0].scalar;
    size_t lanes = arg->type.lane_count;
    if (arg->type.is_struct || lanes == 3 || lanes > 4 || !channel_types[scalar].plain)
        return REFUSE(reader, place_of_key(reader, place, "type"),
                      "a pixel cannot be %s; use 1, 2 or 4 lanes of at most 32 bits", arg->type.name);
    const char *normalized_place = place_of_key(reader, place, "normalized");
    if (normalized && !read_bool(reader, normalized, normalized_place, &arg->image.normalized))
        return false;
    arg->image.channel_type =
        arg->image.normalized ? channel_types[scalar].normalized : channel_types[scalar].plain;
    if (!arg->image.channel_type)
        return REFUSE(reader, normalized_place, "applies to 8-bit and 16-bit integers, not to %s",
                      arg->type.name);
    return read_order(reader, json_object_get(object, "channels"), place_of_key(reader, place, "channels"),
                      arg);
}

bool read_arg_sampler(struct reader *reader, json_t *object, const char *place, struct arg *arg)
{
    static const uint32_t addressings[] = {CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP, CL_ADDRESS_REPEAT,
                                           CL_ADDRESS_MIRRORED_REPEAT, CL_ADDRESS_NONE};
    static const uint32_t filters[] = {CL_FILTER_NEAREST, CL_FILTER_LINEAR};

    json_t *json = json_object_get(object, "sampler");
    place = place_of_key(reader, place, "sampler");
    if (!read_object(reader, json, place, WORDS("normalized", "addressing", "filter")))
        return false;
    const json_t *normalized = json_object_get(json, "normalized");
    const json_t *addressing = json_object_get(json, "addressing"), *filter = json_object_get(json, "filter");
    size_t addressing_index = 0, filter_index = 0;
    if (normalized &&
        !read_bool(reader, normalized, place_of_key(reader, place, "normalized"), &arg->sampler.normalized))
        return false;
    if (addressing &&
        !read_word(reader, addressing, place_of_key(reader, place, "addressing"), "addressing mode",
                   WORDS("clamp_to_edge", "clamp", "repeat", "mirrored_repeat", "none"), &addressing_index))
        return false;
    if (filter && !read_word(reader, filter, place_of_key(reader, place, "filter"), "filter",
                             WORDS("nearest", "linear"), &filter_index))
        return false;

    arg->type.name = "sampler_t";
    arg->sampler.addressing = addressings[addressing_index];
    arg->sampler.filter = filters[filter_index];
    bool repeats =
        arg->sampler.addressing == CL_ADDRESS_REPEAT || arg->sampler.addressing == CL_ADDRESS_MIRRORED_REPEAT;
    if (repeats && !arg->sampler.normalized)
        return REFUSE(reader, place, "OpenCL repeats only normalized coordinates; add \"normalized\": true");
    return true;
}
