#include "client/layer/copies.h"

static const size_t corner[3];

static void release(cl_mem memory)
{
    if (memory)
        clReleaseMemObject(memory);
}

void copies_clear(struct copies *copies)
{
    if (copies->queue)
        next.clFinish(copies->queue);
    for (const struct copy *copy = copies->args; copy < copies->args + copies->arg_count; copy++)
        if (copy->block && copy->handle != copy->block->work)
            release(copy->handle);
    for (const struct block *block = copies->blocks; block < copies->blocks + copies->block_count; block++) {
        release(block->before);
        release(block->work);
        release(block->pixels);
    }
    if (copies->queue)
        next.clReleaseCommandQueue(copies->queue);
    free(copies->args);
    free(copies->blocks);
    *copies = (struct copies){0};
}

static size_t image_number(cl_mem image, cl_image_info what)
{
    size_t number = 0;
    clGetImageInfo(image, what, sizeof number, &number, NULL);
    return number;
}

static cl_image_desc image_shape(cl_mem image)
{
    cl_image_desc shape = {.image_width = image_number(image, CL_IMAGE_WIDTH),
                           .image_height = image_number(image, CL_IMAGE_HEIGHT),
                           .image_depth = image_number(image, CL_IMAGE_DEPTH),
                           .image_array_size = image_number(image, CL_IMAGE_ARRAY_SIZE)};
    clGetMemObjectInfo(image, CL_MEM_TYPE, sizeof shape.image_type, &shape.image_type, NULL);
    return shape;
}

static void measure_image(struct block *block, cl_mem image)
{
    cl_image_desc shape = image_shape(image);
    block->region[0] = shape.image_width;
    block->region[1] = MAX(shape.image_height, 1);
    block->region[2] = MAX(shape.image_depth, 1);
    if (shape.image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
        block->region[1] = shape.image_array_size;
    if (shape.image_type == CL_MEM_OBJECT_IMAGE2D_ARRAY)
        block->region[2] = shape.image_array_size;
    block->size = image_number(image, CL_IMAGE_ELEMENT_SIZE);
    for (size_t i = 0; i < 3; i++)
        block->size *= block->region[i];
}

/* Gives the block of argument `first` every later one that overlaps it, directly or through another. */
static bool gather(struct copies *copies, size_t first, const struct given *given, const struct arg *args)
{
    struct block *block = copies->args[first].block;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = first + 1; i < copies->arg_count; i++) {
            struct copy *copy = &copies->args[i];
            if (!copy->original || copy->block || !given_overlap(&block->extent, &given[i]))
                continue;
            if ((args[i].kind == ARG_IMAGE || args[first].kind == ARG_IMAGE) &&
                copy->original != copies->args[first].original)
                return false;
            copy->block = block;
            block->extent.begin = MIN(block->extent.begin, given[i].begin);
            block->extent.end = MAX(block->extent.end, given[i].end);
            has_grown = true;
        }
    }
    return true;
}

bool copies_plan(struct copies *copies, const struct launch *launch, const struct arg *args)
{
    const struct given *given = launch->kernel->args;
    size_t count = launch->kernel->function->arg_count;
    copies->blocks = NEW_ARRAY(struct block, count);
    copies->args = NEW_ARRAY(struct copy, count);
    copies->arg_count = count;
    for (size_t i = 0; i < count; i++)
        if (arg_has_contents(&args[i]))
            memcpy(&copies->args[i].original, given[i].bytes, sizeof(cl_mem));

    for (size_t i = 0; i < count; i++) {
        struct copy *copy = &copies->args[i];
        if (copy->original && !copy->block) {
            struct block *block = copy->block = &copies->blocks[copies->block_count++];
            block->extent = given[i];
            if (!gather(copies, i, given, args))
                return false;
            block->size = block->extent.end - block->extent.begin;
            if (args[i].kind == ARG_IMAGE)
                measure_image(block, copy->original);
            copies->size += block->size;
        }
        if (copy->original) {
            copy->offset = given[i].begin - copy->block->extent.begin;
            copy->size = args[i].kind == ARG_IMAGE ? copy->block->size : given[i].end - given[i].begin;
        }
    }
    return true;
}

static cl_int make_image(struct block *block, cl_mem original, cl_context context)
{
    cl_image_desc shape = image_shape(original);
    cl_image_format format = {0};
    cl_mem_flags flags = 0;
    cl_int status = CL_SUCCESS;
    clGetImageInfo(original, CL_IMAGE_FORMAT, sizeof format, &format, NULL);
    clGetMemObjectInfo(original, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    if (shape.image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER)
        shape.buffer = block->pixels = clCreateBuffer(context, 0, block->size, NULL, &status);
    /* A device may take a format only for reading, or only for writing. */
    flags &= CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY | CL_MEM_READ_WRITE;
    if (status == CL_SUCCESS)
        block->work = next.clCreateImage(context, flags, &format, &shape, NULL, &status);
    return status;
}

static cl_int make_block(struct block *block, cl_mem original, cl_context context)
{
    cl_int status;
    block->before = clCreateBuffer(context, 0, block->size, NULL, &status);
    if (status != CL_SUCCESS)
        return status;
    if (block->region[0])
        return make_image(block, original, context);
    block->work = clCreateBuffer(context, 0, block->size, NULL, &status);
    return status;
}

static cl_int make_copy(struct copy *copy, cl_context context, cl_command_queue queue)
{
    struct block *block = copy->block;
    cl_int status = block->before ? CL_SUCCESS : make_block(block, copy->original, context);
    if (status != CL_SUCCESS)
        return status;
    copy->handle = block->work;
    if (block->region[0])
        return ocl_copy_from_image(queue, copy->original, block->region, block->before, 0, NULL);
    if (copy->size < block->size)
        copy->handle = next.clCreateSubBuffer(block->work, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                              &(cl_buffer_region){copy->offset, copy->size}, &status);
    if (status != CL_SUCCESS)
        return status;
    return clEnqueueCopyBuffer(queue, copy->original, block->before, 0, copy->offset, copy->size, 0, NULL,
                               NULL);
}

bool copies_make(struct copies *copies, const struct launch *launch, struct error *err)
{
    cl_context context = launch->kernel->function->program->context;
    cl_int status;
    copies->queue = next.clCreateCommandQueue(context, launch->device, CL_QUEUE_PROFILING_ENABLE, &status);
    for (size_t i = 0; status == CL_SUCCESS && i < copies->arg_count; i++)
        if (copies->args[i].block)
            status = make_copy(&copies->args[i], context, copies->queue);
    return ocl_check(status, ERR_DEVICE, "copying its arguments", err);
}

bool copies_restore(const struct copies *copies, struct error *err)
{
    cl_int status = CL_SUCCESS;
    for (size_t i = 0; status == CL_SUCCESS && i < copies->block_count; i++) {
        const struct block *block = &copies->blocks[i];
        if (block->region[0])
            status = ocl_copy_to_image(copies->queue, block->before, 0, block->work, block->region);
        else
            status = clEnqueueCopyBuffer(copies->queue, block->before, block->work, 0, 0, block->size, 0,
                                         NULL, NULL);
    }
    return ocl_check(status, ERR_DEVICE, "restoring a copy", err);
}

static bool read_part(const struct copies *copies, const struct copy *copy, cl_mem buffer, void *out,
                      struct error *err)
{
    return ocl_check(
        clEnqueueReadBuffer(copies->queue, buffer, CL_TRUE, copy->offset, copy->size, out, 0, NULL, NULL),
        ERR_DEVICE, "reading a copy", err);
}

bool copies_read_input(const struct copies *copies, size_t arg, void *out, struct error *err)
{
    return read_part(copies, &copies->args[arg], copies->args[arg].block->before, out, err);
}

bool copies_read_output(const struct copies *copies, size_t arg, void *out, struct error *err)
{
    const struct block *block = copies->args[arg].block;
    if (!block->region[0])
        return read_part(copies, &copies->args[arg], block->work, out, err);
    return ocl_check(clEnqueueReadImage(copies->queue, block->work, CL_TRUE, corner, block->region, 0, 0, out,
                                        0, NULL, NULL),
                     ERR_DEVICE, "reading a copy", err);
}
