/* clEnqueueNDRangeKernel and clEnqueueTask: serve the launch if a variant may run, and otherwise pass it on.
 */
#include "client/layer/record.h"
#include "client/layer/serve.h"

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

/* A call as the program made it. */
struct call {
    cl_command_queue queue;
    cl_kernel kernel;
    bool is_task;
    cl_uint dims;
    const size_t *offset, *global, *local;
    cl_uint wait_count;
    const cl_event *wait_list;
};

static cl_int pass_on(const struct call *call, cl_event *event)
{
    if (call->is_task)
        return next.clEnqueueTask(call->queue, call->kernel, call->wait_count, call->wait_list, event);
    return clEnqueueNDRangeKernel(call->queue, call->kernel, call->dims, call->offset, call->global,
                                  call->local, call->wait_count, call->wait_list, event);
}

static cl_int enqueue(const struct call *call, cl_event *event)
{
    struct launch launch = {kernel_find(call->kernel), call->queue, .wait_count = call->wait_count,
                            .wait_list = call->wait_list};
    if (!launch.kernel || !call->queue ||
        !make_range(call->dims, call->offset, call->global, call->local, &launch.range) ||
        clGetCommandQueueInfo(call->queue, CL_QUEUE_DEVICE, sizeof launch.device, &launch.device, NULL) !=
            CL_SUCCESS)
        return pass_on(call, event);

    struct pick pick;
    struct choice choice;
    const struct serving *serving = serve_choose(&launch, &pick, &choice);
    if (!serving || !serving->recorder)
        return choice.is_served && serve_launch(&launch, &pick, event, &choice) ? CL_SUCCESS
                                                                                : pass_on(call, event);

    struct record record;
    AUTO(clReleaseEvent) cl_event spare = NULL;
    record_begin(&record, serving->recorder, &launch, &choice);
    if (record.wants_event && !event)
        event = &spare;
    choice.is_served &= !record.wants_original;
    cl_int status = CL_SUCCESS;
    if (!choice.is_served || !serve_launch(&launch, &pick, event, &choice))
        status = pass_on(call, event);
    record_end(&record, &choice, status == CL_SUCCESS,
               status == CL_SUCCESS && record.wants_event ? *event : NULL);
    return status;
}

static cl_int enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dims, const size_t *offset,
                            const size_t *global, const size_t *local, cl_uint wait_count,
                            const cl_event *wait_list, cl_event *event)
{
    return enqueue(&(struct call){queue, kernel, false, dims, offset, global, local, wait_count, wait_list},
                   event);
}

/* OpenCL defines a task as a range of one work-item. */
static cl_int enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
                           const cl_event *wait_list, cl_event *event)
{
    static const size_t one = 1;
    return enqueue(&(struct call){queue, kernel, true, 1, NULL, &one, &one, wait_count, wait_list}, event);
}

void launch_hook(cl_icd_dispatch *table)
{
    serve_start();
    table->clEnqueueNDRangeKernel = enqueue_range;
    table->clEnqueueTask = enqueue_task;
}
