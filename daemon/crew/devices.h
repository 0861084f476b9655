/* The host's devices, as a worker last listed them. */
#pragma once

#include "common/target/target.h"
#include "daemon/runtime/fiber.h"

/* How old a list will do where nothing suggests that it has changed. */
#define DEVICE_LIST_SECONDS 60.0

struct devices {
    struct target list[TARGET_MAX_DEVICES];
    size_t count;
};

/* Lists them again if the list is older than `seconds`. The result lasts until the caller next waits. */
const struct devices *devices_get(double seconds, struct error *err);
/* Of the last list. `devices_listed` is notified after each listing. */
struct hash devices_identity(void);
extern struct event devices_listed;
/* Makes the next devices_get list them again. */
void devices_doubt(void);
/* Breaks off a listing, and refuses further ones. */
void devices_stop(void);
