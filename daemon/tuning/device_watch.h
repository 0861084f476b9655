/* Work that is done at the start, again whenever the list of devices has changed, and on request. */
#pragma once

#include "common/base/hash.h"
#include "daemon/runtime/fiber.h"

struct device_watch {
    /* Sets `seen` to the devices_identity that it went by, even if it fails. A failure is logged. */
    bool (*work)(struct hash *seen, struct error *err);
    double rest_seconds; /* after each time */
    bool wanted, stopped;
};

void device_watch_start(struct device_watch *watch, struct team *team);
void device_watch_request(struct device_watch *watch);
void device_watch_stop(struct device_watch *watch);
