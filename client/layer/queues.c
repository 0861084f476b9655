/* Only under `hone run`: has every queue record times without the application seeing it. */
#include "client/layer/layer.h"

enum { MOST_PROPERTIES = 32 };

/* A queue that records times only because the layer asked. */
struct queue {
    struct registered registered;
    size_t size; /* of the application's own properties, in bytes */
    cl_queue_properties properties[MOST_PROPERTIES];
};

static struct registry queues = {PTHREAD_RWLOCK_INITIALIZER};

static cl_command_queue adopt(cl_command_queue handle, struct queue *queue)
{
    if (handle)
        registry_add(&queues, &queue->registered, handle);
    else
        free(queue);
    return handle;
}

static cl_command_queue create(cl_context context, cl_device_id device, cl_command_queue_properties bits,
                               cl_int *status)
{
    struct queue *queue = bits & CL_QUEUE_PROFILING_ENABLE ? NULL : calloc(1, sizeof *queue);
    cl_command_queue handle =
        queue ? adopt(next.clCreateCommandQueue(context, device, bits | CL_QUEUE_PROFILING_ENABLE, status),
                      queue)
              : NULL;
    return handle ? handle : next.clCreateCommandQueue(context, device, bits, status);
}

/* False if the queue is better left as it is. `*count` is of the given ones, without their last 0. */
static bool add_profiling(const cl_queue_properties *given, cl_queue_properties out[MOST_PROPERTIES],
                          size_t *count)
{
    size_t at = 2;
    out[0] = CL_QUEUE_PROPERTIES;
    out[1] = 0;
    for (*count = 0; given && given[*count]; *count += 2) {
        if (*count + 4 >= MOST_PROPERTIES)
            return false;
        if (given[*count] == CL_QUEUE_PROPERTIES) {
            out[1] |= given[*count + 1];
        } else {
            out[at++] = given[*count];
            out[at++] = given[*count + 1];
        }
    }
    out[at] = 0;
    bool wanted = !(out[1] & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
    out[1] |= CL_QUEUE_PROFILING_ENABLE;
    return wanted;
}

static cl_command_queue create_with_properties(cl_context context, cl_device_id device,
                                               const cl_queue_properties *given, cl_int *status)
{
    cl_queue_properties widened[MOST_PROPERTIES];
    size_t count;
    struct queue *queue = add_profiling(given, widened, &count) ? calloc(1, sizeof *queue) : NULL;
    if (queue && given)
        memcpy(queue->properties, given, queue->size = (count + 1) * sizeof *given);
    cl_command_queue handle =
        queue ? adopt(next.clCreateCommandQueueWithProperties(context, device, widened, status), queue)
              : NULL;
    return handle ? handle : next.clCreateCommandQueueWithProperties(context, device, given, status);
}

static cl_int get_info(cl_command_queue handle, cl_command_queue_info what, size_t room, void *value,
                       size_t *size_out)
{
    const struct queue *queue = registry_find(&queues, handle);
    if (queue && what == CL_QUEUE_PROPERTIES_ARRAY &&
        clGetCommandQueueInfo(handle, what, 0, NULL, &(size_t){0}) == CL_SUCCESS) {
        if (value && room < queue->size)
            return CL_INVALID_VALUE;
        if (value)
            memcpy(value, queue->properties, queue->size);
        if (size_out)
            *size_out = queue->size;
        return CL_SUCCESS;
    }
    cl_int status = clGetCommandQueueInfo(handle, what, room, value, size_out);
    if (queue && what == CL_QUEUE_PROPERTIES && value && status == CL_SUCCESS)
        *(cl_command_queue_properties *)value &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
    return status;
}

static cl_int get_time(cl_event event, cl_profiling_info what, size_t room, void *value, size_t *size_out)
{
    cl_command_queue queue = NULL;
    if (event)
        clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof queue, &queue, NULL);
    return registry_find(&queues, queue) ? CL_PROFILING_INFO_NOT_AVAILABLE
                                         : clGetEventProfilingInfo(event, what, room, value, size_out);
}

static cl_int retain(cl_command_queue handle)
{
    registry_hold(registry_find(&queues, handle));
    return next.clRetainCommandQueue(handle);
}

static cl_int release(cl_command_queue handle)
{
    struct queue *queue = registry_find(&queues, handle);
    if (registry_drop(&queues, queue))
        free(queue);
    return next.clReleaseCommandQueue(handle);
}

void queues_hook(cl_icd_dispatch *table)
{
    table->clCreateCommandQueue = create;
    table->clCreateCommandQueueWithProperties = create_with_properties;
    table->clGetCommandQueueInfo = get_info;
    table->clGetEventProfilingInfo = get_time;
    table->clRetainCommandQueue = retain;
    table->clReleaseCommandQueue = release;
}
