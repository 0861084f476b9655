#include "daemon/worker/buffer.h"

#include "daemon/worker/screen.h"

enum { LEAST_BAND = 4096 };

/* A device buffer mapped into this process. */
struct view {
    cl_command_queue queue;
    cl_mem memory;
    unsigned char *bytes;
};

static void view_close(struct view *view)
{
    if (view->bytes)
        clEnqueueUnmapMemObject(view->queue, view->memory, view->bytes, 0, NULL, NULL);
}
#define AUTO_VIEW SCOPED(view_close) struct view

static bool view_open(const struct buffer *buffer, cl_mem memory, cl_map_flags flags, size_t size,
                      struct view *out, struct error *err)
{
    cl_int status;
    *out = (struct view){buffer->device->queue, memory};
    out->bytes = clEnqueueMapBuffer(out->queue, memory, CL_TRUE, flags, 0, size, 0, NULL, NULL, &status);
    return ocl_check(status, ERR_CRASHED, "reading a buffer", err);
}

static struct contents contents_of(const struct buffer *buffer, const struct view *view, size_t size)
{
    return (struct contents){view->bytes + buffer->band, size};
}

/* Each argument has its own pattern, or copying one's band into another's would go unseen. As a float it is
 * about 100,000, which a stray read carries into the output. */
static unsigned char band_byte(const struct buffer *buffer, size_t at)
{
    return (const unsigned char[]){buffer->index, 0x5a, 0xc3, 0x47}[at % 4];
}

static void release(cl_mem *memory)
{
    if (*memory)
        clReleaseMemObject(TAKE(*memory));
}

static void release_contents(struct buffer *buffer)
{
    release(&buffer->handle);
    release(&buffer->pixels);
    release(&buffer->work);
    release(&buffer->input);
}

void buffer_clear(struct buffer *buffer)
{
    release_contents(buffer);
    release(&buffer->reference);
    profile_clear(&buffer->profile);
}

static cl_mem create_handle(struct buffer *buffer, cl_int *status)
{
    const struct arg *arg = buffer_arg(buffer);
    if (arg->kind == ARG_BUFFER)
        return clCreateSubBuffer(buffer->work, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION,
                                 &(cl_buffer_region){buffer->band, buffer->size}, status);
    const struct image_shape *shape = arg->image.shape;
    cl_image_desc desc = {shape->number, buffer->region[0], buffer->region[1], buffer->region[2]};
    if (shape->is_array)
        desc.image_array_size = buffer->region[shape->dims - 1];
    if (shape->is_buffer) {
        desc.buffer = buffer->pixels =
            clCreateBuffer(buffer->device->context, CL_MEM_READ_WRITE, buffer->size, NULL, status);
        if (!buffer->pixels)
            return NULL;
    }
    return clCreateImage(buffer->device->context, CL_MEM_READ_WRITE,
                         &(cl_image_format){arg->image.channel_order, arg->image.channel_type}, &desc, NULL,
                         status);
}

static bool allocate(struct buffer *buffer, const struct scope *scope, struct error *err)
{
    const struct arg *arg = buffer_arg(buffer);
    const struct device *device = buffer->device;
    if (!arg_size(buffer->job, buffer->index, scope, &buffer->size, err) ||
        (arg->kind == ARG_IMAGE && !arg_image_size(buffer->job, buffer->index, scope, buffer->region, err)))
        return false;
    cl_uint alignment_bits = 0;
    clGetDeviceInfo(device->id, CL_DEVICE_MEM_BASE_ADDR_ALIGN, sizeof alignment_bits, &alignment_bits, NULL);
    buffer->band = MAX(LEAST_BAND, alignment_bits / 8);
    buffer->total = (buffer->size + 15) / 16 * 16 + 2 * buffer->band;

    release_contents(buffer);
    cl_int status;
    buffer->work = clCreateBuffer(device->context, CL_MEM_READ_WRITE, buffer->total, NULL, &status);
    if (status == CL_SUCCESS)
        buffer->input = clCreateBuffer(device->context, CL_MEM_READ_WRITE, buffer->total, NULL, &status);
    if (status == CL_SUCCESS)
        buffer->handle = create_handle(buffer, &status);
    return ocl_check(status, ERR_LAUNCH, "allocating it", err) ||
           FAIL_AT(err, "%s (%zu bytes)", arg->name, buffer->size);
}

static cl_int copy_whole(const struct buffer *buffer, cl_mem from, cl_mem to)
{
    return clEnqueueCopyBuffer(buffer->device->queue, from, to, 0, 0, buffer->total, 0, NULL, NULL);
}

bool buffer_fill(struct buffer *buffer, const struct scope *scope, struct fill_input input, struct error *err)
{
    if (buffer_arg(buffer)->is_null)
        return true;
    if (!allocate(buffer, scope, err))
        return false;
    AUTO(free) unsigned char *bytes = mem_array(buffer->total, 1);
    for (size_t at = 0; at < buffer->total;
         at = at + 1 == buffer->band ? buffer->band + buffer->size : at + 1)
        bytes[at] = band_byte(buffer, at);
    input.file = &buffer->fill_file;
    if (!fill_write(buffer->job, buffer->index, &buffer_arg(buffer)->fill, scope, &input,
                    bytes + buffer->band, buffer->size, err))
        return false;
    cl_int status = clEnqueueWriteBuffer(buffer->device->queue, buffer->input, CL_TRUE, 0, buffer->total,
                                         bytes, 0, NULL, NULL);
    buffer->dirty = true;
    if (status == CL_SUCCESS && buffer_arg(buffer)->kind == ARG_IMAGE)
        status = copy_whole(buffer, buffer->input, buffer->work);
    return ocl_check(status, ERR_LAUNCH, "filling it", err) || FAIL_AT(err, "%s", buffer_arg(buffer)->name);
}

cl_int buffer_restore(struct buffer *buffer)
{
    bool needed = buffer->dirty;
    buffer->dirty = buffer->reference || buffer_is_scratch(buffer);
    if (!needed)
        return CL_SUCCESS;
    if (buffer_arg(buffer)->kind == ARG_BUFFER)
        return copy_whole(buffer, buffer->input, buffer->work);
    return ocl_copy_to_image(buffer->device->queue, buffer->input, buffer->band, buffer->handle,
                             buffer->region);
}

cl_int buffer_gather(struct buffer *buffer)
{
    if (buffer_arg(buffer)->kind == ARG_BUFFER)
        return CL_SUCCESS;
    return ocl_copy_from_image(buffer->device->queue, buffer->handle, buffer->region, buffer->work,
                               buffer->band, NULL);
}

static bool check_bands(const struct buffer *buffer, const struct view *work, struct error *err)
{
    size_t end = buffer->band + buffer->size;
    for (size_t at = 0; at < buffer->total; at = at + 1 == buffer->band ? end : at + 1)
        if (work->bytes[at] != band_byte(buffer, at))
            return FAIL(err, ERR_WRONG, "it writes outside %s, %zu bytes %s", buffer_arg(buffer)->name,
                        at < end ? buffer->band - at : at - end,
                        at < end ? "before the start" : "past the end");
    return true;
}

static bool survey(struct buffer *buffer, struct error *err)
{
    /* Most of a launch's bytes are only read, and need not cross to the host to show that. */
    enum bits beside_input;
    screen_buffers(buffer->device, buffer, 1, &beside_input);
    if (beside_input == BITS_IDENTICAL) {
        struct contents none = {(const unsigned char *)"", 0};
        profile_make(buffer->job, &buffer->compared, none, none, &buffer->profile);
        return true;
    }
    AUTO_VIEW work = {0}, input = {0};
    if (!view_open(buffer, buffer->work, CL_MAP_READ, buffer->total, &work, err) ||
        !view_open(buffer, buffer->input, CL_MAP_READ, buffer->total, &input, err) ||
        !check_bands(buffer, &work, err))
        return false;
    struct contents after = contents_of(buffer, &work, buffer->size);
    profile_make(buffer->job, &buffer->compared, contents_of(buffer, &input, buffer->size), after,
                 &buffer->profile);
    if (buffer->profile.changed && !buffer->is_left_out)
        buffer->profile.spread = buffer->first_spread;
    return true;
}

/* A buffer that is no whole number of the kernel's elements is compared as bytes, so that none goes unseen.
 */
static struct type compared_type(const struct buffer *buffer)
{
    static const struct lane byte = {SCALAR_UCHAR};
    if (!buffer->real_type.size)
        return buffer_arg(buffer)->type;
    if (buffer->size % buffer->real_type.size == 0)
        return buffer->real_type;
    return (struct type){"uchar", .size = 1, .alignment = 1, .lanes = &byte, .lane_count = 1};
}

bool buffer_adopt(struct buffer *buffer, struct error *err)
{
    buffer->compared = *buffer_arg(buffer);
    buffer->compared.type = compared_type(buffer);
    if (buffer->is_left_out)
        buffer->compared.check = CHECK_SCRATCH;
    buffer->dirty = true;
    if (!survey(buffer, err))
        return false;
    if (!buffer->profile.changed || buffer_is_scratch(buffer))
        return true;
    cl_int status;
    buffer->reference_size = buffer->size;
    buffer->reference =
        clCreateBuffer(buffer->device->context, CL_MEM_READ_WRITE, buffer->total, NULL, &status);
    if (status == CL_SUCCESS)
        status = copy_whole(buffer, buffer->work, buffer->reference);
    return ocl_check(status, ERR_LAUNCH, "keeping the baseline's output", err);
}

void buffer_leave_out(struct buffer *buffer)
{
    buffer->is_left_out = buffer->dirty = true;
    buffer->compared.check = CHECK_SCRATCH;
    buffer->first_spread = buffer->profile.spread = (struct spread){0};
    release(&buffer->reference);
}

/* What the baseline left. */
static bool view_reference(const struct buffer *buffer, struct view *view, struct contents *out,
                           struct error *err)
{
    size_t size = buffer->reference ? buffer->reference_size : buffer->size;
    if (!view_open(buffer, buffer->reference ? buffer->reference : buffer->input, CL_MAP_READ,
                   buffer->band + size, view, err))
        return false;
    *out = contents_of(buffer, view, size);
    return true;
}

bool buffer_check_expected(struct buffer *buffer, const struct scope *scope, bool is_rerun, struct error *err)
{
    const struct arg *arg = buffer_arg(buffer);
    if (arg->expect.kind == FILL_NONE || buffer->is_left_out)
        return true;
    AUTO(free) unsigned char *expected = mem_array(buffer->size, 1);
    AUTO_VIEW view = {0};
    struct contents reference;
    if (!fill_write(buffer->job, buffer->index, &arg->expect, scope,
                    &(struct fill_input){.file = &buffer->expect_file}, expected, buffer->size, err) ||
        !view_reference(buffer, &view, &reference, err))
        return false;
    buffer->profile.spread.differs |= is_rerun && buffer->reference;
    return compare_expected(buffer->job, &buffer->compared, &buffer->profile,
                            (struct contents){expected, buffer->size}, reference, err) ||
           FAIL_AT(err, "its output is not what the job expects");
}

bool buffer_compare(struct buffer *buffer, bool is_rerun, enum bits *out, bool *overran, struct error *err)
{
    const struct arg *arg = &buffer->compared;
    AUTO_VIEW work = {0}, view = {0};
    struct contents reference;
    if (!view_open(buffer, buffer->work, CL_MAP_READ, buffer->total, &work, err) ||
        !view_reference(buffer, &view, &reference, err))
        return false;
    if (!check_bands(buffer, &work, err)) {
        *overran = true;
        return false;
    }
    struct contents got = contents_of(buffer, &work, buffer->size);
    if (!buffer->reference)
        return compare(arg, NULL, reference, got, out, err) ||
               FAIL_AT(err, "it changes a buffer that the baseline only reads");
    if (!is_rerun)
        return compare(arg, &buffer->profile, reference, got, out, err);
    if (!compare_rerun(arg, &buffer->profile, reference, got, err))
        return false;
    *out = buffer->profile.spread.differs ? BITS_SPREAD : BITS_IDENTICAL;
    return true;
}
