#include "common/type/image.h"

#include <CL/cl.h>

const struct channel_type channel_types[] = {
    [SCALAR_CHAR] = {CL_SIGNED_INT8, CL_SNORM_INT8},
    [SCALAR_UCHAR] = {CL_UNSIGNED_INT8, CL_UNORM_INT8},
    [SCALAR_SHORT] = {CL_SIGNED_INT16, CL_SNORM_INT16},
    [SCALAR_USHORT] = {CL_UNSIGNED_INT16, CL_UNORM_INT16},
    [SCALAR_INT] = {CL_SIGNED_INT32},
    [SCALAR_UINT] = {CL_UNSIGNED_INT32},
    [SCALAR_HALF] = {CL_HALF_FLOAT},
    [SCALAR_FLOAT] = {CL_FLOAT},
};

const struct image_word channel_orders[] = {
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

const struct image_word sampler_addressings[] = {
    {"clamp_to_edge", CL_ADDRESS_CLAMP_TO_EDGE},
    {"clamp", CL_ADDRESS_CLAMP},
    {"repeat", CL_ADDRESS_REPEAT},
    {"mirrored_repeat", CL_ADDRESS_MIRRORED_REPEAT},
    {"none", CL_ADDRESS_NONE},
};

const struct image_word sampler_filters[] = {{"nearest", CL_FILTER_NEAREST}, {"linear", CL_FILTER_LINEAR}};

const char *image_word_name(const struct image_word *words, uint32_t number)
{
    while (words->name && words->number != number)
        words++;
    return words->name;
}

static const struct image_shape shapes[] = {
    {"image1d_t", CL_MEM_OBJECT_IMAGE1D, 1},
    {"image1d_buffer_t", CL_MEM_OBJECT_IMAGE1D_BUFFER, 1, .is_buffer = true},
    {"image1d_array_t", CL_MEM_OBJECT_IMAGE1D_ARRAY, 2, .is_array = true},
    {"image2d_t", CL_MEM_OBJECT_IMAGE2D, 2},
    {"image2d_array_t", CL_MEM_OBJECT_IMAGE2D_ARRAY, 3, .is_array = true},
    {"image3d_t", CL_MEM_OBJECT_IMAGE3D, 3},
};

const struct image_shape *image_shape_with(size_t dims, bool is_array, bool is_buffer)
{
    for (const struct image_shape *shape = shapes; shape < shapes + COUNT(shapes); shape++)
        if (shape->dims == dims && shape->is_array == is_array && shape->is_buffer == is_buffer)
            return shape;
    return NULL;
}

const struct image_shape *image_shape_numbered(uint32_t number)
{
    for (const struct image_shape *shape = shapes; shape < shapes + COUNT(shapes); shape++)
        if (shape->number == number)
            return shape;
    return NULL;
}

const struct image_shape *image_shape_declared(const char *declared)
{
    for (const struct image_shape *shape = shapes; shape < shapes + COUNT(shapes); shape++)
        if (str_ends(declared, shape->type_name))
            return shape;
    return NULL;
}
