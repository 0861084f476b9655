/* Other tuners' trials. They stay in the settings of the jobs that brought them, apart from what hone
 * measured. */
#pragma once

#include "common/store/store.h"

/* [{"groups"}] of the owner's latest such jobs for a kernel of this one's name; this very kernel's first. */
json_t *store_foreign_trials(struct store *store, int64_t kernel_id, int64_t limit, struct error *err);
