/* The host's devices, as a worker last listed them, and after those the ones of programs' own drivers (see
 * common/wire/drivers.h). */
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
/* For a target of the last list. NULL unless it is borrowed; else the record of its driver, which the caller
 * frees, and its index among that driver's devices. */
json_t *devices_driver(const struct target *target, size_t *index);
/* Of the last list. `devices_listed` is notified after each listing. */
struct hash devices_identity(void);
extern struct event devices_listed;
/* Makes the next devices_get list them again. */
void devices_doubt(void);
/* Breaks off a listing, and refuses further ones. */
void devices_stop(void);

/* As host_missing_gpu found at the latest listing. */
const char *devices_missing_gpu(void);
