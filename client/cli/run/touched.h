/* Which of a captured launch's memory its kernel touches. `launch` is as LAUNCH_FILE has it. */
#pragma once

#include "common/facts/facts.h"

/* As TOUCHED_FILE has it. How far the kernel reaches is only a good guess, from the facts' extents: if it is
 * wrong, the job's baseline misses its expected output, and is not tuned. */
json_t *touched_by_launch(const struct facts *facts, const json_t *launch);
/* Takes the contents of large buffers that the kernel never touches out of the launch. */
void touched_drop_others(const struct facts *facts, json_t *launch);
/* For a launch that changed nothing, perhaps because it had run before: takes out the contents of what the
 * kernel only writes, and `even_if_read` the floating numbers that it writes. False if there is no such
 * argument. */
bool touched_clear_outputs(const struct facts *facts, bool even_if_read, json_t *launch);
/* Then, among a job's arguments, fills those buffers with other than zeros, which a kernel may well write. */
void touched_fill_outputs(const struct facts *facts, json_t *args);
