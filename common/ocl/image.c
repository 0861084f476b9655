#include "common/ocl/ocl.h"

const struct image_shape *ocl_image_sizes(cl_mem image, size_t sizes[3])
{
    cl_mem_object_type type = 0;
    clGetMemObjectInfo(image, CL_MEM_TYPE, sizeof type, &type, NULL);
    const struct image_shape *shape = image_shape_numbered(type);
    for (size_t i = 0; i < 3; i++) {
        sizes[i] = 0;
        if (!shape || i >= shape->dims)
            continue;
        bool counts_layers = shape->is_array && i == shape->dims - 1;
        clGetImageInfo(image, counts_layers ? CL_IMAGE_ARRAY_SIZE : CL_IMAGE_WIDTH + i, sizeof sizes[i],
                       &sizes[i], NULL);
    }
    return shape;
}

static const size_t corner[3];

struct pixels {
    cl_mem_object_type type;
    cl_mem buffer; /* that an image1d_buffer_t lies in. PoCL 3.1 crashes if such an image itself is copied. */
    size_t size;
};

static struct pixels pixels_of(cl_mem image, const size_t region[3])
{
    struct pixels pixels = {0};
    clGetMemObjectInfo(image, CL_MEM_TYPE, sizeof pixels.type, &pixels.type, NULL);
    if (pixels.type == CL_MEM_OBJECT_IMAGE1D_BUFFER)
        clGetMemObjectInfo(image, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof pixels.buffer, &pixels.buffer, NULL);
    clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof pixels.size, &pixels.size, NULL);
    pixels.size *= region[0] * region[1] * region[2];
    return pixels;
}

/* NVIDIA's driver copies only the first layer of a 1D array to or from a buffer. */
static bool must_cross_host(struct pixels pixels, cl_int status)
{
    return status == CL_INVALID_VALUE && pixels.type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
}

cl_int ocl_copy_from_image(cl_command_queue queue, cl_mem image, const size_t region[3], cl_mem buffer,
                           size_t offset, cl_event *event)
{
    struct pixels pixels = pixels_of(image, region);
    if (pixels.buffer)
        return clEnqueueCopyBuffer(queue, pixels.buffer, buffer, 0, offset, pixels.size, 0, NULL, event);
    cl_int status = clEnqueueCopyImageToBuffer(queue, image, buffer, corner, region, offset, 0, NULL, event);
    if (!must_cross_host(pixels, status))
        return status;
    AUTO(free) void *bytes = mem_array(pixels.size, 1);
    status = clEnqueueReadImage(queue, image, CL_TRUE, corner, region, 0, 0, bytes, 0, NULL, NULL);
    if (status != CL_SUCCESS)
        return status;
    return clEnqueueWriteBuffer(queue, buffer, CL_TRUE, offset, pixels.size, bytes, 0, NULL, event);
}

cl_int ocl_copy_to_image(cl_command_queue queue, cl_mem buffer, size_t offset, cl_mem image,
                         const size_t region[3])
{
    struct pixels pixels = pixels_of(image, region);
    if (pixels.buffer)
        return clEnqueueCopyBuffer(queue, buffer, pixels.buffer, offset, 0, pixels.size, 0, NULL, NULL);
    cl_int status = clEnqueueCopyBufferToImage(queue, buffer, image, offset, corner, region, 0, NULL, NULL);
    if (!must_cross_host(pixels, status))
        return status;
    AUTO(free) void *bytes = mem_array(pixels.size, 1);
    status = clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, pixels.size, bytes, 0, NULL, NULL);
    if (status != CL_SUCCESS)
        return status;
    return clEnqueueWriteImage(queue, image, CL_TRUE, corner, region, 0, 0, bytes, 0, NULL, NULL);
}
