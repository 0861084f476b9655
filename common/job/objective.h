/* What a tuning makes as small as it can. docs/energy.md describes the second. */
#pragma once

enum objective { OBJECTIVE_TIME, OBJECTIVE_ENERGY, OBJECTIVE_COUNT };
/* As jobs, JSON and the database have them. Ends in NULL. */
extern const char *const objective_names[OBJECTIVE_COUNT + 1];
