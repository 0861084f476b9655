/* Records a real launch in a folder of its own: what it was given, and what it made of that. */
#pragma once

#include "client/layer/launch.h"

struct snapshot;

/* Call it for each launch that is missed, holding no lock. NULL if this one is not to be recorded.
 * Otherwise it has waited for the commands before the launch, and saved the launch's inputs. */
struct snapshot *snapshot_begin(struct site *site, struct kernel *kernel, const struct range *range,
                                const struct launch *call);
/* Waits for the launch and saves its outputs. `launch` is NULL if the driver refused it. Frees
 * the snapshot. */
void snapshot_end(struct snapshot *snapshot, cl_event launch);
