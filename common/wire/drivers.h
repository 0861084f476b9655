/* A program may bring its own driver, or set its driver up in its own way, and then has a target that the
 * daemon does not see. So under `hone run` the layer writes a record of each target's driver into the user's
 * state folder, and a daemon borrows the drivers that are recorded in its own. No client can write to that of
 * the system service, and no method of the socket takes a driver.
 *
 * A record is {"library": PATH, "folders", "variables": {NAME: VALUE}}, in DRIVERS_FOLDER/TARGET.json.
 * "folders" are those in which the library seeks what it links, with colons between them. */
#pragma once

#include "common/base/json.h"
#include "common/wire/places.h"

#define DRIVERS_FOLDER "drivers"

/* Whether NAME=VALUE is of the kind that a driver or a loader reads. */
bool driver_reads(const char *variable);

/* Records the library, with this process's variables. */
bool driver_record(const char *state, const char *target, const char *library, const char *folders,
                   struct error *err);
/* NULL if there is no sound record. */
json_t *driver_find(const char *state, const char *target);
/* The variables under which a loader has this driver alone, as the program had it. They replace all that
 * driver_reads. */
json_t *driver_variables(const json_t *record);

/* Gives this process those of the target's record, if there is one. It must have one thread and no driver
 * loaded yet. */
void driver_enter(const char *target);

/* Remembers whether the shared daemon lacks the target, so that this user's own daemon has its results. */
void driver_set_private(const struct places *places, const char *target, bool is_private);
/* Turns a client's places into those of the daemon that has the target's results. */
void places_for_target(struct places *places, const char *target);
