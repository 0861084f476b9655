/* What a job calls OpenCL's image formats and sampler modes. Only the constants are used, never a driver. */
#pragma once

#include "common/type/type.h"

/* For each scalar; 0 where OpenCL has none. */
struct channel_type {
    uint32_t plain, normalized;
};
extern const struct channel_type channel_types[SCALAR_KINDS];

/* A list of these ends with {0}. */
struct image_word {
    const char *name;
    uint32_t number;
    size_t lanes; /* of a channel order */
};
enum { IMAGE_MAX_WORDS = 16 };

/* The first of each list is the default; of the orders, the first with each number of lanes. */
extern const struct image_word channel_orders[IMAGE_MAX_WORDS], sampler_addressings[IMAGE_MAX_WORDS],
    sampler_filters[IMAGE_MAX_WORDS];

struct image_shape {
    const char *type_name; /* "image2d_array_t" */
    uint32_t number;       /* CL_MEM_OBJECT_IMAGE2D_ARRAY */
    size_t dims;           /* how many sizes it has, of which an array's last counts its layers */
    bool is_array, is_buffer;
};

/* Each is NULL where a job has no such image. `declared` may have qualifiers before the type's name. */
const struct image_shape *image_shape_with(size_t dims, bool is_array, bool is_buffer);
const struct image_shape *image_shape_numbered(uint32_t number);
const struct image_shape *image_shape_declared(const char *declared);

/* NULL if the list lacks the number. */
const char *image_word_name(const struct image_word *words, uint32_t number);
