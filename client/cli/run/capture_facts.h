/* What is known of a captured launch's kernel. `launch` is as LAUNCH_FILE has it, and the facts have as many
 * arguments as it has. Getting them loads the driver, under the launch's environment, so it belongs in
 * capture_in_child. */
#pragma once

#include "client/cli/run/run.h"
#include "common/facts/facts.h"

/* Calls `work` in a process of its own, since a driver reads its environment once, takes over signals, and
 * may crash on the source; and this process must still end as the program did. */
bool capture_in_child(bool (*work)(const void *argument, struct error *err), const void *argument,
                      struct error *err);

json_t *capture_read_launch(const char *folder, struct error *err);
bool capture_read_source(const struct run *run, const json_t *launch, struct buf *out, struct error *err);

/* Where Clang refuses the source, this says so on standard error, and gives only what the driver tells of the
 * arguments, with `uses` and a `sees_group` that allow nothing. */
struct facts *capture_facts(const struct run *run, const struct ledger_kernel *kernel, const json_t *launch,
                            struct error *err);
/* Only Clang's. The run's folder keeps them, or the lack of them, for later calls of either function. */
struct facts *capture_facts_with_extents(const struct run *run, const struct ledger_kernel *kernel,
                                         const json_t *launch, struct error *err);
