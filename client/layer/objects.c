#include "client/layer/objects.h"

#include "client/layer/signature.h"

struct object {
    struct registered registered;
    enum object_kind kind;
};

static struct registry objects = {PTHREAD_RWLOCK_INITIALIZER};
_Atomic uint64_t objects_released;

enum object_kind object_given(const struct given *given, void **handle)
{
    if (!given->is_set || given->size != sizeof *handle)
        return OBJECT_NONE;
    memcpy(handle, given->bytes, sizeof *handle);
    const struct object *object = registry_find(&objects, *handle);
    return object ? object->kind : OBJECT_NONE;
}

static void add(void *handle, enum object_kind kind)
{
    struct object *object = calloc(1, sizeof *object);
    if (object) {
        object->kind = kind;
        registry_add(&objects, &object->registered, handle);
    }
}

static cl_mem follow_memory(cl_mem handle)
{
    cl_mem_object_type type = 0;
    if (!handle || clGetMemObjectInfo(handle, CL_MEM_TYPE, sizeof type, &type, NULL) != CL_SUCCESS)
        return handle;
    if (type == CL_MEM_OBJECT_BUFFER)
        add(handle, OBJECT_BUFFER);
    else if (image_shape_numbered(type))
        add(handle, OBJECT_IMAGE);
    else
        add(handle, OBJECT_OTHER_MEMORY);
    return handle;
}

static cl_sampler follow_sampler(cl_sampler handle)
{
    if (handle)
        add(handle, OBJECT_SAMPLER);
    return handle;
}

#define MAKER(result, follow, name, count, ...)                \
    static result make_##name(PARAMETERS_##count(__VA_ARGS__)) \
    {                                                          \
        return follow(next.name(ARGUMENTS_##count));           \
    }
#define MEMORY(name, count, ...) MAKER(cl_mem, follow_memory, name, count, __VA_ARGS__, cl_int *)
#define SAMPLER(name, count, ...) MAKER(cl_sampler, follow_sampler, name, count, __VA_ARGS__, cl_int *)
#define FORMAT const cl_image_format *
#define PROPERTIES const cl_mem_properties *

MEMORY(clCreateBuffer, 5, cl_context, cl_mem_flags, size_t, void *)
MEMORY(clCreateBufferWithProperties, 6, cl_context, PROPERTIES, cl_mem_flags, size_t, void *)
MEMORY(clCreateSubBuffer, 5, cl_mem, cl_mem_flags, cl_buffer_create_type, const void *)
MEMORY(clCreateImage, 6, cl_context, cl_mem_flags, FORMAT, const cl_image_desc *, void *)
MEMORY(clCreateImageWithProperties, 7, cl_context, PROPERTIES, cl_mem_flags, FORMAT, const cl_image_desc *,
       void *)
MEMORY(clCreateImage2D, 8, cl_context, cl_mem_flags, FORMAT, size_t, size_t, size_t, void *)
MEMORY(clCreateImage3D, 10, cl_context, cl_mem_flags, FORMAT, size_t, size_t, size_t, size_t, size_t, void *)
MEMORY(clCreatePipe, 6, cl_context, cl_mem_flags, cl_uint, cl_uint, const cl_pipe_properties *)
MEMORY(clCreateFromGLBuffer, 4, cl_context, cl_mem_flags, cl_GLuint)
MEMORY(clCreateFromGLRenderbuffer, 4, cl_context, cl_mem_flags, cl_GLuint)
MEMORY(clCreateFromGLTexture, 6, cl_context, cl_mem_flags, cl_GLenum, cl_GLint, cl_GLuint)
MEMORY(clCreateFromGLTexture2D, 6, cl_context, cl_mem_flags, cl_GLenum, cl_GLint, cl_GLuint)
MEMORY(clCreateFromGLTexture3D, 6, cl_context, cl_mem_flags, cl_GLenum, cl_GLint, cl_GLuint)
MEMORY(clCreateFromEGLImageKHR, 6, cl_context, CLeglDisplayKHR, CLeglImageKHR, cl_mem_flags,
       const cl_egl_image_properties_khr *)
SAMPLER(clCreateSampler, 5, cl_context, cl_bool, cl_addressing_mode, cl_filter_mode)
SAMPLER(clCreateSamplerWithProperties, 3, cl_context, const cl_sampler_properties *)

/* An application may come by a handle in another way, as from an extension or from a sub-buffer whose parent
 * it had released. Once the driver has retained it, it is known to be one. */
static cl_int retain_memory(cl_mem handle)
{
    cl_int status = next.clRetainMemObject(handle);
    if (status != CL_SUCCESS)
        return status;
    struct object *object = registry_find(&objects, handle);
    if (object)
        registry_hold(object);
    else
        follow_memory(handle);
    return status;
}

static cl_int retain_sampler(cl_sampler handle)
{
    registry_hold(registry_find(&objects, handle));
    return next.clRetainSampler(handle);
}

static void drop(void *handle)
{
    objects_released++;
    struct object *object = registry_find(&objects, handle);
    if (registry_drop(&objects, object))
        free(object);
}

static cl_int release_memory(cl_mem handle)
{
    drop(handle);
    return clReleaseMemObject(handle);
}

static cl_int release_sampler(cl_sampler handle)
{
    drop(handle);
    return next.clReleaseSampler(handle);
}

/* An older loader's table lacks the newest. */
#define HOOK(name) table->name = next.name ? make_##name : NULL

void objects_hook(cl_icd_dispatch *table)
{
    HOOK(clCreateBuffer);
    HOOK(clCreateBufferWithProperties);
    HOOK(clCreateSubBuffer);
    HOOK(clCreateImage);
    HOOK(clCreateImageWithProperties);
    HOOK(clCreateImage2D);
    HOOK(clCreateImage3D);
    HOOK(clCreatePipe);
    HOOK(clCreateFromGLBuffer);
    HOOK(clCreateFromGLRenderbuffer);
    HOOK(clCreateFromGLTexture);
    HOOK(clCreateFromGLTexture2D);
    HOOK(clCreateFromGLTexture3D);
    HOOK(clCreateFromEGLImageKHR);
    HOOK(clCreateSampler);
    HOOK(clCreateSamplerWithProperties);
    table->clRetainMemObject = retain_memory;
    table->clRetainSampler = retain_sampler;
}

void releases_hook(cl_icd_dispatch *table)
{
    table->clReleaseMemObject = release_memory;
    table->clReleaseSampler = release_sampler;
}
