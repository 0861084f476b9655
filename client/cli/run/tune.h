/* What `hone run` has the daemon do. However that goes, the exit status stays the program's. */
#pragma once

#include "client/cli/run/agenda.h"

/* Before the program starts: gives an earlier run's refits some seconds to end. */
void tune_await_refits(const struct run *run, struct invocation *invocation);

/* Finds out how the jobs of earlier runs ended, and fills the agenda's picks. */
void tune_plan(struct agenda *agenda, struct invocation *invocation);
/* Reports what the watch found. */
void tune_report_findings(const struct agenda *agenda, struct invocation *invocation);
/* Queues the picks, and follows those that are not left to the daemon. Gives what `hone tune` would print for
 * each. Then has the daemon keep the memos. */
json_t *tune_picks(struct agenda *agenda, struct invocation *invocation);
