#include "client/layer/wait.h"

#include "common/base/clock.h"

#include <unistd.h>

#define WAIT_SECONDS 10.0
enum { NAP_US = 200 };

static _Thread_local unsigned callback_depth;
static atomic_long unset_events;

bool wait_is_in_callback(void)
{
    return callback_depth > 0;
}

const char *wait_refusal(void)
{
    if (wait_is_in_callback())
        return "it was launched from a callback, where nothing may wait";
    return unset_events > 0 ? "a user event was pending" : NULL;
}

/* clWaitForEvents has no deadline. */
bool wait_for_event(cl_command_queue queue, cl_event event)
{
    cl_int state = CL_QUEUED;
    double deadline = clock_now() + WAIT_SECONDS;
    clFlush(queue);
    while (clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL) ==
               CL_SUCCESS &&
           state > CL_COMPLETE && clock_now() < deadline)
        usleep(NAP_US);
    return state == CL_COMPLETE;
}

bool wait_for_turn(const struct launch *launch)
{
    AUTO(clReleaseEvent) cl_event marker = NULL;
    if (clEnqueueMarkerWithWaitList(launch->queue, launch->wait_count, launch->wait_list, &marker) !=
        CL_SUCCESS)
        return false;
    /* The program may flush its other queues only later. */
    for (cl_uint i = 0; i < launch->wait_count; i++) {
        cl_command_queue other = NULL;
        clGetEventInfo(launch->wait_list[i], CL_EVENT_COMMAND_QUEUE, sizeof other, &other, NULL);
        if (other)
            clFlush(other);
    }
    return wait_for_event(launch->queue, marker);
}

/* One of the program's, which the driver calls once. */
struct callback {
    union {
        void (*on_event)(cl_event, cl_int, void *);
        void (*on_memory)(cl_mem, void *);
    };
    void *data;
};

static void call_on_event(cl_event event, cl_int state, void *argument)
{
    AUTO(free) struct callback *callback = argument;
    callback_depth++;
    callback->on_event(event, state, callback->data);
    callback_depth--;
}

static void call_on_memory(cl_mem memory, void *argument)
{
    AUTO(free) struct callback *callback = argument;
    callback_depth++;
    callback->on_memory(memory, callback->data);
    callback_depth--;
}

static cl_int set_event_callback(cl_event event, cl_int state, void (*notify)(cl_event, cl_int, void *),
                                 void *data)
{
    struct callback *callback = notify ? malloc(sizeof *callback) : NULL;
    if (!callback)
        return clSetEventCallback(event, state, notify, data);
    *callback = (struct callback){.on_event = notify, .data = data};
    cl_int status = clSetEventCallback(event, state, call_on_event, callback);
    if (status != CL_SUCCESS)
        free(callback);
    return status;
}

static cl_int set_memory_callback(cl_mem memory, void (*notify)(cl_mem, void *), void *data)
{
    struct callback *callback = notify ? malloc(sizeof *callback) : NULL;
    if (!callback)
        return next.clSetMemObjectDestructorCallback(memory, notify, data);
    *callback = (struct callback){.on_memory = notify, .data = data};
    cl_int status = next.clSetMemObjectDestructorCallback(memory, call_on_memory, callback);
    if (status != CL_SUCCESS)
        free(callback);
    return status;
}

static cl_event create_user_event(cl_context context, cl_int *status)
{
    cl_event event = next.clCreateUserEvent(context, status);
    unset_events += event != NULL;
    return event;
}

static cl_int set_user_event(cl_event event, cl_int state)
{
    cl_int status = next.clSetUserEventStatus(event, state);
    unset_events -= status == CL_SUCCESS;
    return status;
}

void wait_hook(cl_icd_dispatch *table)
{
    table->clSetEventCallback = set_event_callback;
    table->clSetMemObjectDestructorCallback = set_memory_callback;
    if (ledger) {
        table->clCreateUserEvent = create_user_event;
        table->clSetUserEventStatus = set_user_event;
    }
}
