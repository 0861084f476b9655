/* Records a real launch in a folder of its own: what it was given, and what it made of that. */
#pragma once

#include "client/layer/launch.h"
#include "client/layer/sampling.h"

struct snapshot;

/* Waits for the commands before the launch, and copies its inputs to memory. Call it holding no lock. NULL,
 * with the reason in the ledger, if that cannot be done. `launch` must outlive the snapshot. */
struct snapshot *snapshot_begin(const struct sighting *sighting, enum role role, const struct launch *launch);
/* Waits for the launch, whose event may be NULL. False if it takes too long. */
bool snapshot_await(struct snapshot *snapshot, cl_event event);
/* Writes the launch down if it is worth its room, and frees the snapshot. */
void snapshot_end(struct snapshot *snapshot, bool is_enqueued);
