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
    out->dims = dims;
    for (size_t i = 0; i < 3; i++) {
        out->global[i] = i < dims ? global[i] : 1;
        out->offset[i] = i < dims && offset ? offset[i] : 0;
        out->local[i] = !local ? 0 : i < dims ? local[i] : 1;
        if (!out->global[i] || (local && !out->local[i]))
            return false;
    }
    return true;
}

struct outcome {
    struct site *site;
    bool is_timed, is_served;
    bool is_missed; /* it could be tuned, and no result covers it */
};

/* Points `call->event` at `spare` if the launch is to be timed and the application wants no event. */
static struct outcome try_serving(struct kernel *kernel, cl_device_id device, const struct range *range,
                                  struct enqueue *call, cl_event *spare)
{
    struct spot *spot = spot_find(kernel->routine, device, range);
    if (!spot)
        return (struct outcome){0};
    struct outcome outcome = {spot->site, spot->site && watch_wants_time(spot->site)};
    if (outcome.is_timed && !call->event)
        call->event = spare;
    const char *why = kernel_refusal(kernel);
    if (!why) {
        if (!spot->has_chosen || spot->version != kernel->version) {
            serve_choose(spot, kernel);
            spot->has_chosen = true;
            spot->version = kernel->version;
            if (spot->site)
                watch_args(spot, kernel);
        }
        outcome.is_missed = !spot->offer;
        outcome.is_served = serve_launch(spot, kernel, call);
        why = spot->why;
    }
    if (spot->site && !outcome.is_served && why != spot->told && spot->site->capture != CAPTURE_REFUSED)
        watch_tell(spot->site, spot->told = why);
    return outcome;
}

static cl_int launch(cl_command_queue queue, cl_kernel handle, cl_uint dims, const size_t *offset,
                     const size_t *global, const size_t *local, cl_uint wait_count, const cl_event *wait_list,
                     cl_event *event)
{
    struct kernel *kernel = kernel_find(handle);
    struct enqueue call = {queue, wait_count, wait_list, event};
    struct outcome outcome = {0};
    struct range range;
    cl_device_id device = NULL;
    AUTO(clReleaseEvent) cl_event spare = NULL;
    if (kernel && queue && make_range(dims, offset, global, local, &range) &&
        clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL) == CL_SUCCESS) {
        pthread_mutex_lock(&kernel->routine->mutex);
        outcome = try_serving(kernel, device, &range, &call, &spare);
        pthread_mutex_unlock(&kernel->routine->mutex);
    }

    struct site *site = outcome.site;
    struct snapshot *snapshot =
        site && outcome.is_missed ? snapshot_begin(site, kernel, device, &range, &call) : NULL;
    if (snapshot && !call.event)
        call.event = &spare;
    cl_int status = outcome.is_served ? CL_SUCCESS
                                      : clEnqueueNDRangeKernel(queue, handle, dims, offset, global, local,
                                                               wait_count, wait_list, call.event);
    if (site && status == CL_SUCCESS) {
        site->launches++;
        if (outcome.is_served)
            site->tuned_launches++;
        if (outcome.is_timed)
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
