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

cl_int ocl_copy_from_image(cl_command_queue queue, cl_mem image, const size_t region[3], cl_mem buffer,
                           size_t offset, cl_event *event)
{
    static const size_t corner[3];
    cl_mem_object_type type = 0;
    clGetMemObjectInfo(image, CL_MEM_TYPE, sizeof type, &type, NULL);
    if (type != CL_MEM_OBJECT_IMAGE1D_BUFFER)
        return clEnqueueCopyImageToBuffer(queue, image, buffer, corner, region, offset, 0, NULL, event);
    /* PoCL 3.1 crashes in that call for an image that lies in a buffer. */
    cl_mem pixels = NULL;
    size_t pixel_size = 0;
    clGetMemObjectInfo(image, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof pixels, &pixels, NULL);
    clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof pixel_size, &pixel_size, NULL);
    return clEnqueueCopyBuffer(queue, pixels, buffer, 0, offset, region[0] * pixel_size, 0, NULL, event);
}
