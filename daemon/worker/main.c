/* hone-worker: answers the requests of protocol.h. common/confine/child.h says how it is started. */
#include "common/confine/child.h"
#include "daemon/worker/worker.h"

#include <math.h>
#include <unistd.h>

static json_t *list_devices(struct device *device, const struct message *request, struct buf *attached,
                            struct error *err)
{
    (void)device, (void)request, (void)attached;
    json_t *devices = ocl_describe_all(err);
    return devices ? JSON("{s:o}", "devices", devices) : NULL;
}

static json_t *open_device(struct device *device, const struct message *request, struct buf *attached,
                           struct error *err)
{
    (void)attached;
    cl_device_id ids[TARGET_MAX_DEVICES];
    size_t count = ocl_list_devices(ids), index = json_get_int(request->json, "device");
    if (index >= count || !ocl_describe(ids[index], &device->target, err) ||
        !str_eq(device->target.hash.hex, json_get_text(request->json, "target"))) {
        error_set(err, ERR_DEVICE, "the device has gone, or its driver has changed");
        return NULL;
    }
    if (!builder_take_headers(json_object_get(request->json, "headers"), err))
        return NULL;
    cl_int status;
    device->id = ids[index];
    device->context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &status);
    if (status == CL_SUCCESS)
        device->queue = clCreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, &status);
    return ocl_check(status, ERR_DEVICE, "opening the device", err) ? json_object() : NULL;
}

static const struct {
    const char *name;
    worker_method *call;
} methods[] = {
    {"devices", list_devices},        {"open", open_device},   {"build", builder_build},
    {"time_load", builder_time_load}, {"setup", runner_setup}, {"load", runner_load},
    {"reference", runner_reference},  {"check", runner_check}, {"time", runner_time},
    {"assemble", runner_assemble},
};

static bool serve_one(struct link *link, struct device *device, struct error *err)
{
    AUTO_MESSAGE request = {0};
    AUTO_BUF attached = {0};
    if (!link_receive(link, &request, INFINITY, err))
        return false;
    json_t *parameters = NULL;
    error_set(err, ERR_USAGE, "unknown request");
    for (size_t i = 0; i < COUNT(methods); i++)
        if (str_eq(methods[i].name, json_get_text(request.json, "method")))
            parameters = methods[i].call(device, &request, &attached, err);
    AUTO_JSON *reply = parameters ? reply_with(parameters) : reply_with_error(err);
    return link_send(link, reply, &attached, INFINITY, err);
}

int main(int argc, char **argv)
{
    int status = child_start(argc, argv, NULL);
    if (status)
        return status;
    struct error err;
    struct link link = {CHILD_FD, LINK_MAX_MESSAGE};
    struct device device = {0};
    while (serve_one(&link, &device, &err))
        continue;
    /* Drivers' exit handlers can hang after a fault. */
    _exit(0);
}
