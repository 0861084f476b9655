/* `hone tune --shard`: a daemon that is this command's child. It inherits the command's environment and
 * control group, so it sees only the GPUs that a scheduler allotted, and it ends when the command does. */
#pragma once

#include "client/cli/cli.h"

#include <sys/types.h>

struct shard {
    json_int_t number, count; /* from 1 */
    const char *output;       /* the bundle to write; with NULL the results go to this user's own database */
    char *folder;
    struct places places;
    pid_t daemon;
};

/* Starts the daemon and points the invocation's client at it. */
bool shard_start(struct shard *shard, struct invocation *invocation, struct error *err);
/* Stops the daemon, and writes the bundle with whatever was measured. Takes the tuning's `outcome`, which is
 * NULL if that failed with `err`, and returns the command's. */
json_t *shard_finish(struct shard *shard, struct invocation *invocation, json_t *outcome, struct error *err);
