/* clEnqueueNDRangeKernel: serve the launch if a variant may run, and otherwise pass it on, perhaps capturing
 * it. */
#include "client/layer/snapshot.h"
#include "client/layer/watch.h"

/* False for sizes that no job could have. */
static bool make_range(cl_uint dims, const size_t *offset, const size_t *global, const size_t *local,
                       struct range *out)
{
    if (dims < 1 || dims > 3 || !global)
        return false;
    *out = range_from_call(dims, offset, global, local);
    for (size_t i = 0; i < dims; i++)
        if (!global[i] || (local && !local[i]))
            return false;
    return true;
}

/* What becomes of one launch. */
struct fate {
    struct spot *spot;
    struct site *site;
    bool is_timed, is_served;
    bool is_missed;    /* it is to be tuned, if it can be captured */
    bool is_held_back; /* it has a variant, which must not run if the launch is captured */
};

static void choose(struct spot *spot, struct kernel *kernel)
{
    if (spot->has_chosen && spot->version == kernel->version)
        return;
    serve_choose(spot, kernel);
    spot->has_chosen = true;
    spot->version = kernel->version;
    if (spot->site)
        watch_args(spot, kernel);
}

static void tell(struct spot *spot, const char *why)
{
    if (spot->site && why != spot->told && spot->site->capture != CAPTURE_REFUSED)
        watch_tell(spot->site, spot->told = why);
}

static bool serve(struct spot *spot, struct kernel *kernel, const struct enqueue *call)
{
    choose(spot, kernel);
    if (serve_launch(spot, kernel, call))
        return true;
    tell(spot, spot->why);
    return false;
}

/* Points `call->event` at `spare` if the launch is to be timed and the application wants no event. */
static struct fate try_serving(struct kernel *kernel, cl_device_id device, const struct range *range,
                               struct enqueue *call, cl_event *spare)
{
    struct spot *spot = spot_find(kernel->function, device, range);
    if (!spot)
        return (struct fate){0};
    struct fate fate = {spot, spot->site, spot->site && watch_wants_time(spot->site)};
    if (fate.is_timed && !call->event)
        call->event = spare;
    const char *refusal = kernel_refusal(kernel);
    if (refusal) {
        tell(spot, refusal);
        return fate;
    }
    choose(spot, kernel);
    fate.is_missed = spot->site && spot->is_missed;
    fate.is_held_back = fate.is_missed && spot->offer;
    fate.is_served = !fate.is_held_back && serve(spot, kernel, call);
    return fate;
}

static cl_int launch(cl_command_queue queue, cl_kernel handle, cl_uint dims, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint wait_count, const cl_event *wait_list,
                     cl_event *event)
{
    struct kernel *kernel = kernel_find(handle);
    struct enqueue call = {queue, wait_count, wait_list, event};
    struct fate fate = {0};
    struct range range;
    cl_device_id device = NULL;
    AUTO(clReleaseEvent) cl_event spare = NULL;
    if (kernel && queue && make_range(dims, offset, global, local, &range) &&
        clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL) == CL_SUCCESS) {
        pthread_mutex_lock(&kernel->function->mutex);
        fate = try_serving(kernel, device, &range, &call, &spare);
        pthread_mutex_unlock(&kernel->function->mutex);
    }

    struct site *site = fate.site;
    struct snapshot *snapshot = fate.is_missed ? snapshot_begin(site, kernel, &range, &call) : NULL;
    if (fate.is_held_back && !snapshot) {
        pthread_mutex_lock(&kernel->function->mutex);
        fate.is_served = serve(fate.spot, kernel, &call);
        pthread_mutex_unlock(&kernel->function->mutex);
    }
    if (snapshot && !call.event)
        call.event = &spare;
    cl_int status = fate.is_served ? CL_SUCCESS
                                   : clEnqueueNDRangeKernel(queue, handle, dims, offset, global, local,
                                                            wait_count, wait_list, call.event);
    if (site && status == CL_SUCCESS) {
        site->launches++;
        if (fate.is_served)
            site->tuned_launches++;
        if (fate.is_timed)
            watch_time(site, *call.event);
    }
    if (snapshot)
        snapshot_end(snapshot, status == CL_SUCCESS ? *call.event : NULL);
    return status;
}

void launch_hook(cl_icd_dispatch *table)
{
    table->clEnqueueNDRangeKernel = launch;
}
