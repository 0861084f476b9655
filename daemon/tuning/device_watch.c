#include "daemon/tuning/device_watch.h"

#include "daemon/crew/devices.h"
#include "daemon/runtime/log.h"

static void watch_devices(void *argument)
{
    struct device_watch *watch = argument;
    struct hash seen = {0};
    while (!watch->stopped) {
        if (!watch->wanted && str_eq(seen.hex, devices_identity().hex)) {
            event_wait(&devices_listed, INFINITY);
            continue;
        }
        struct error err;
        watch->wanted = false;
        if (!watch->work(&seen, &err) && err.code != ERR_CANCELLED)
            log_line(LEVEL_WARNING, "%s", err.message);
        double until = clock_now() + watch->rest_seconds;
        while (!watch->stopped && clock_now() < until && event_wait(&devices_listed, until))
            continue;
    }
}

void device_watch_start(struct device_watch *watch, struct team *team)
{
    watch->wanted = true;
    fiber_start(team, watch_devices, watch);
}

void device_watch_request(struct device_watch *watch)
{
    watch->wanted = true;
    event_notify(&devices_listed);
}

void device_watch_stop(struct device_watch *watch)
{
    watch->stopped = true;
    event_notify(&devices_listed);
}
